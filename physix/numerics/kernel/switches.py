"""Discontinuities: what `sign(g)` does at g = 0.

A switch is a row (register of the sign, register of g). Its sign is held through a step, so the
rates stay smooth, and changed where the integrator lands on g = 0. If the flow on both sides
points at that surface, the state slides along it (Filippov): this is how dry friction sticks.
"""

import numpy as np

from physix.numerics.kernel.jit import hot, inner
from physix.numerics.kernel.machine import Machine, rates, run

Switches = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The switches; a surface for each; and room for each register's gradient by state and time."""

# A surface's rows: the gradient of g by state and time; that of the rates by the sign, and then
# the grip; and, first in its row, whether the state slides along it.
NORMAL, PUSH, SLIDING = range(3)


@inner
def _survey(machine: Machine, switching: Switches, j: int) -> tuple[float, float]:
    """(drift, grip) in dg/dt = drift + grip * sign, at the state last evaluated.

    Fills in the surface's normal and push.
    """
    code, outputs, registers, _ = machine
    switches, surfaces, gradients = switching
    n, sign, g = len(outputs), switches[j, 0], switches[j, 1]
    for i in range(n + 1):
        gradients[i, i] = 1.0
    drift = grip = 0.0
    for side in range(2):
        registers[sign] = 2.0 * side - 1.0
        run(code, registers, gradients)
        for i in range(n):
            half = 0.5 * registers[outputs[i]]
            surfaces[j, PUSH, i] = surfaces[j, PUSH, i] + half if side else -half
            drift += gradients[g, i] * half
    for i in range(n + 1):
        surfaces[j, NORMAL, i] = gradients[g, i]
    for i in range(n):
        grip += gradients[g, i] * surfaces[j, PUSH, i]
    surfaces[j, PUSH, n] = grip
    return drift + gradients[g, n], grip


@hot
def tripped(registers: np.ndarray, switches: np.ndarray, surfaces: np.ndarray) -> int:
    """The first switch whose sign no longer suits the state last evaluated, or -1."""
    for j in range(len(switches)):
        sign, g = registers[switches[j, 0]], registers[switches[j, 1]]
        if abs(sign) > 1 if surfaces[j, SLIDING, 0] else (sign * g < 0) | ((sign == 0) & (g != 0)):
            return j
    return -1


@inner
def slide(
    machine: Machine, switching: Switches, t: float, y: np.ndarray, slope: np.ndarray
) -> None:
    """Take from `slope`, the rates just evaluated, whatever would leave a sliding surface."""
    code, outputs, registers, tangents = machine
    switches, surfaces, _ = switching
    n, directions = len(outputs), tangents.shape[1]
    for j in range(len(switches)):
        if surfaces[j, SLIDING, 0]:
            drift, grip = _survey(machine, switching, j)
            registers[switches[j, 0]] = -drift / grip
    rates(code, outputs, registers, tangents, t, y, slope)
    for j in range(len(switches)):
        # The values, then each tangent.
        for d in range(-1, directions if surfaces[j, SLIDING, 0] else -1):
            first, stride = (0, 1) if d < 0 else (n + d, directions)
            leaving = surfaces[j, NORMAL, n] if d < 0 else 0.0
            for i in range(n):
                leaving += surfaces[j, NORMAL, i] * slope[first + i * stride]
            for i in range(n):
                push = surfaces[j, PUSH, i]
                slope[first + i * stride] -= push * leaving / surfaces[j, PUSH, n]
                if (d < 0) & (abs(slope[i]) < 1e-12 * abs(push)):
                    slope[i] = 0.0  # Step control would chase the rounding error.


@inner
def cross(machine: Machine, switching: Switches, j: int, y: np.ndarray) -> bool:
    """Set the sign for a state `y` that has reached the surface. Returns whether it slides."""
    _, outputs, registers, tangents = machine
    switches, surfaces, _ = switching
    n, directions, sign, g = len(outputs), tangents.shape[1], switches[j, 0], switches[j, 1]
    before, miss = registers[sign], registers[g]
    drift, grip = _survey(machine, switching, j)
    slides = abs(drift) < -grip
    if slides:
        after = -drift / grip
        for i in range(n):
            y[i] -= surfaces[j, PUSH, i] * miss / grip
    elif abs(drift) > grip:
        after = np.sign(drift)
    else:  # Both sides lead away, or neither does.
        after = np.sign(miss) if before == 0 else -before
    registers[sign], surfaces[j, SLIDING, 0] = after, slides
    # A nearby trajectory crosses a little earlier or later, and so is pushed for longer or less.
    speed = drift + grip * before
    if (speed != 0) & (before != 0):
        for i in range(n):
            jump = (after - before) * surfaces[j, PUSH, i]
            for d in range(directions):
                y[n + i * directions + d] += jump * tangents[g, d] / speed
    return slides
