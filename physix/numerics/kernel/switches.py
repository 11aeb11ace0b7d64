"""Discontinuities: what `sign(g)` does at g = 0.

A switch is a row (register of the sign, register of g). Its sign is held through a step, so the
rates stay smooth, and changed where the integrator lands on g = 0. If the flow on both sides
points at that surface, the state slides along it (Filippov): this is how dry friction sticks.
"""

import numpy as np

from physix.numerics.kernel.jit import inner, jit
from physix.numerics.kernel.machine import Machine, rates, run


@jit
def _survey(
    machine: Machine, sign: int, g: int, normal: np.ndarray, push: np.ndarray
) -> tuple[float, float]:
    """(drift, grip) in dg/dt = drift + grip * sign, at the state last evaluated.

    Fills `normal`, the gradient of g by state and time, and `push`, that of the rates by the sign.
    """
    code, outputs, registers, _ = machine
    n = len(outputs)
    gradients = np.zeros((len(registers), n + 1))
    for i in range(n + 1):
        gradients[i, i] = 1.0
    drift = grip = 0.0
    for side in (-1.0, 1.0):
        registers[sign] = side
        run(code, registers, gradients)
        for i in range(n):
            half = 0.5 * registers[outputs[i]]
            push[i] = -half if side < 0 else push[i] + half
            drift += gradients[g, i] * half
    for i in range(n + 1):
        normal[i] = gradients[g, i]
    for i in range(n):
        grip += normal[i] * push[i]
    return drift + normal[n], grip


@inner
def tripped(registers: np.ndarray, switches: np.ndarray, sliding: np.ndarray) -> int:
    """The first switch whose sign no longer suits the state last evaluated, or -1."""
    for j in range(len(switches)):
        sign, g = registers[switches[j, 0]], registers[switches[j, 1]]
        if abs(sign) > 1 if sliding[j] else (sign * g < 0 or (sign == 0 and g != 0)):
            return j
    return -1


@jit
def slide(
    machine: Machine,
    switches: np.ndarray,
    sliding: np.ndarray,
    t: float,
    y: np.ndarray,
    slope: np.ndarray,
) -> None:
    """Take from `slope`, the rates just evaluated, whatever would leave a sliding surface."""
    code, outputs, registers, tangents = machine
    n, directions = len(outputs), tangents.shape[1]
    normals, pushes = np.zeros((len(switches), n + 1)), np.zeros((len(switches), n + 1))
    for j in range(len(switches)):
        if sliding[j]:
            drift, grip = _survey(machine, switches[j, 0], switches[j, 1], normals[j], pushes[j])
            registers[switches[j, 0]], pushes[j, n] = -drift / grip, grip
    rates(code, outputs, registers, tangents, t, y, slope)
    for j in range(len(switches)):
        for d in range(-1, directions if sliding[j] else -1):  # The values, then each tangent.
            first, stride = (0, 1) if d < 0 else (n + d, directions)
            leaving = normals[j, n] if d < 0 else 0.0
            for i in range(n):
                leaving += normals[j, i] * slope[first + i * stride]
            for i in range(n):
                slope[first + i * stride] -= pushes[j, i] * leaving / pushes[j, n]
                if d < 0 and abs(slope[i]) < 1e-12 * abs(pushes[j, i]):
                    slope[i] = 0.0  # Step control would chase the rounding error.


@jit
def cross(machine: Machine, sign: int, g: int, y: np.ndarray) -> bool:
    """Set the sign for a state `y` that has reached the surface. Returns whether it slides."""
    _, outputs, registers, tangents = machine
    n, directions = len(outputs), tangents.shape[1]
    before, miss = registers[sign], registers[g]
    push = np.empty(n)
    drift, grip = _survey(machine, sign, g, np.empty(n + 1), push)
    slides = abs(drift) < -grip
    if slides:
        after = -drift / grip
        for i in range(n):
            y[i] -= push[i] * miss / grip
    elif abs(drift) > grip:
        after = np.sign(drift)
    else:  # Both sides lead away, or neither does.
        after = np.sign(miss) if before == 0 else -before
    registers[sign] = after
    # A nearby trajectory crosses a little earlier or later, and so is pushed for longer or less.
    speed = drift + grip * before
    if speed != 0 and before != 0:
        for i in range(n):
            for d in range(directions):
                y[n + i * directions + d] += (after - before) * push[i] * tangents[g, d] / speed
    return slides
