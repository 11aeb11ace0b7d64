"""Rates that jump: event location and Filippov's sliding motion, for each `sign(g)` in a law.

Each `sign(g)` is a switch: a row (register of the sign, register of g). The sign is held through a
step, so the rates stay smooth, and changed where the integrator lands on the surface g = 0. If the
flow on both sides points at that surface, the state slides along it. This is how dry friction
sticks.

Near a surface, dg/dt = drift + gain * sign.
"""

import numpy as np

from physix.numerics.kernel.arrays import Instructions, Matrices, Matrix, Vector
from physix.numerics.kernel.jit import inlined, inner
from physix.numerics.kernel.machine import Machine, execute, rates

Switches = tuple[Instructions, Matrices, Matrix]
"""The switches; a surface for each; and room for each register's gradient by state and time."""

# The rows of a surface:
#   NORMAL   the gradient of g, by the state and then by the time
#   FORCE    the derivative of each rate by the sign, and then the gain
#   SLIDING  in its first column, whether the state is sliding
NORMAL, FORCE, SLIDING = range(3)


@inner
def _drift_and_gain(machine: Machine, switching: Switches, j: int) -> tuple[float, float]:
    """Of switch `j`, at the state last evaluated. Also fills in its surface's normal and force."""
    code, outputs, registers, _ = machine
    switches, surfaces, gradients = switching
    n = len(outputs)
    sign = switches[j, 0]
    g = switches[j, 1]
    for i in range(n + 1):
        gradients[i, i] = 1.0

    # The mean of the rates at sign = -1 and +1 gives the drift, and half their gap the force.
    drift = 0.0
    for side in range(2):
        registers[sign] = 2.0 * side - 1.0
        execute(code, registers, gradients)
        for i in range(n):
            half = 0.5 * registers[outputs[i]]
            surfaces[j, FORCE, i] = surfaces[j, FORCE, i] + half if side else -half
            drift += gradients[g, i] * half

    for i in range(n + 1):
        surfaces[j, NORMAL, i] = gradients[g, i]
    gain = 0.0
    for i in range(n):
        gain += gradients[g, i] * surfaces[j, FORCE, i]
    surfaces[j, FORCE, n] = gain
    return drift + gradients[g, n], gain


@inlined
def first_crossed(registers: Vector, switches: Instructions, surfaces: Matrices) -> int:
    """The first switch whose sign no longer suits the state last evaluated, or -1."""
    for j in range(len(switches)):
        sign = registers[switches[j, 0]]
        g = registers[switches[j, 1]]
        if surfaces[j, SLIDING, 0]:
            # While sliding, the sign takes whatever value in [-1, 1] keeps g at zero.
            has_crossed = abs(sign) > 1
        else:
            has_crossed = (sign * g < 0) | ((sign == 0) & (g != 0))
        if has_crossed:
            return j
    return -1


@inner
def slide(machine: Machine, switching: Switches, t: float, y: Vector, slope: Vector) -> None:
    """Project `slope`, the rates just evaluated, onto each surface on which the state slides."""
    code, outputs, registers, tangents = machine
    switches, surfaces, _ = switching
    n = len(outputs)
    directions = tangents.shape[1]
    for j in range(len(switches)):
        if surfaces[j, SLIDING, 0]:
            drift, gain = _drift_and_gain(machine, switching, j)
            registers[switches[j, 0]] = -drift / gain
    rates(code, outputs, registers, tangents, t, y, slope)

    for j in range(len(switches)):
        if not surfaces[j, SLIDING, 0]:
            continue
        # d = -1 stands for the values, and the others for each direction of the tangents.
        for d in range(-1, directions):
            if d < 0:
                first = 0
                stride = 1
                leaving = surfaces[j, NORMAL, n]
            else:
                first = n + d
                stride = directions
                leaving = 0.0
            for i in range(n):
                leaving += surfaces[j, NORMAL, i] * slope[first + i * stride]
            for i in range(n):
                force = surfaces[j, FORCE, i]
                slope[first + i * stride] -= force * leaving / surfaces[j, FORCE, n]
                if (d < 0) & (abs(slope[i]) < 1e-12 * abs(force)):
                    slope[i] = 0.0  # Otherwise the rounding error would shrink the step size.


@inner
def cross(machine: Machine, switching: Switches, j: int, y: Vector) -> bool:
    """Set the sign for a state `y` that has reached surface `j`. Returns whether it slides."""
    _, outputs, registers, tangents = machine
    switches, surfaces, _ = switching
    n = len(outputs)
    directions = tangents.shape[1]
    sign = switches[j, 0]
    g = switches[j, 1]
    old_sign = registers[sign]
    overshoot = registers[g]
    drift, gain = _drift_and_gain(machine, switching, j)

    slides = abs(drift) < -gain
    if slides:
        new_sign = -drift / gain
        for i in range(n):
            y[i] -= surfaces[j, FORCE, i] * overshoot / gain
    elif abs(drift) > gain:
        new_sign = np.sign(drift)
    else:  # Both sides lead away, or neither does.
        new_sign = np.sign(overshoot) if old_sign == 0 else -old_sign
    registers[sign] = new_sign
    surfaces[j, SLIDING, 0] = slides

    # The saltation matrix: a nearby trajectory crosses earlier or later, so the tangents jump.
    approach_speed = drift + gain * old_sign
    if (approach_speed != 0) & (old_sign != 0):
        for i in range(n):
            jump = (new_sign - old_sign) * surfaces[j, FORCE, i]
            for d in range(directions):
                y[n + i * directions + d] += jump * tangents[g, d] / approach_speed
    return slides
