"""A register machine that evaluates an equation's rates and their derivatives, and its switches.

An instruction is (operation, target, left, right). The first registers hold the state, and the
next one the time. Each register has a row of `tangents`: its forward-mode derivatives, in as many
directions as the caller seeds.

Each `sign(g)` is a switch: a row (register of the sign, register of g). The sign is held through a
step, so the rates stay smooth, and changed where the integrator lands on g = 0. If the flow on both
sides points at that surface, the state slides along it (Filippov): this is how dry friction sticks.
"""

from __future__ import annotations

import math

import numpy as np

from physix.numerics.kernel.arrays import Instructions, Matrices, Matrix, RegisterNumbers, Vector
from physix.numerics.kernel.jit import entry, inlined, inner

OPERATIONS = (
    "*", "+", "-", "/", "neg", "abs", "sin", "cos", "exp", "**", "sqrt", "log", "tanh",
    "min", "max", "sign", "tan", "asin", "acos", "atan", "sinh", "cosh",
)  # fmt: skip
(
    MUL, ADD, SUB, DIV, NEG, ABS, SIN, COS, EXP, POW, SQRT, LOG, TANH,
    MIN, MAX, SIGN, TAN, ASIN, ACOS, ATAN, SINH, COSH,
) = range(len(OPERATIONS))  # fmt: skip

Machine = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""Instructions, the register of each variable's rate, registers and tangents."""
Switches = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The switches; a surface for each; and room for each register's gradient by state and time."""

# The rows of a surface. NORMAL: the gradient of g by state and time. FORCE: the derivative of each
# rate by the sign, and then that of dg/dt. SLIDING: first in its row, whether the state slides.
NORMAL, FORCE, SLIDING = range(3)


@inner
def _apply(operation: int, a: float, b: float, derive: bool) -> tuple[float, float, float]:
    """The value of a less common operation, and its derivatives by `a` and by `b`."""
    if operation == SIN:
        return math.sin(a), math.cos(a) if derive else 0.0, 0.0
    if operation == COS:
        return math.cos(a), -math.sin(a) if derive else 0.0, 0.0
    if operation == EXP:
        value = math.exp(a)
        return value, value, 0.0
    if operation == POW:
        value = a**b
        # At 0 the slope may be infinite, and 0 * inf would spoil directions that do not move `a`.
        if not derive or a == 0:
            return value, 0.0, 0.0
        return value, b * value / a, value * math.log(abs(a))
    if operation == SQRT:
        value = math.sqrt(a)
        return value, 0.5 / value if value > 0 else 0.0, 0.0
    if operation == LOG:
        return math.log(a), 1 / a, 0.0
    if operation == TANH:
        value = math.tanh(a)
        return value, 1 - value * value, 0.0
    if (operation == MIN) | (operation == MAX):
        first = math.isnan(a) or (a < b if operation == MIN else a > b)
        return (a, 1.0, 0.0) if first else (b, 0.0, 1.0)
    if operation == SIGN:
        return np.sign(a), 0.0, 0.0
    if operation == TAN:
        value = math.tan(a)
        return value, 1 + value * value, 0.0
    if operation == ASIN:
        return math.asin(a), 1 / math.sqrt(1 - a * a), 0.0
    if operation == ACOS:
        return math.acos(a), -1 / math.sqrt(1 - a * a), 0.0
    if operation == ATAN:
        return math.atan(a), 1 / (1 + a * a), 0.0
    if operation == SINH:
        return math.sinh(a), math.cosh(a), 0.0
    return math.cosh(a), math.sinh(a), 0.0


@inlined
def run(code: np.ndarray, registers: np.ndarray, tangents: np.ndarray) -> None:
    directions = tangents.shape[1]
    for i in range(len(code)):
        operation, target, left, right = code[i, 0], code[i, 1], code[i, 2], code[i, 3]
        a, b = registers[left], registers[right]
        if operation == MUL:
            value, by_a, by_b = a * b, b, a
        elif operation == ADD:
            value, by_a, by_b = a + b, 1.0, 1.0
        elif operation == SUB:
            value, by_a, by_b = a - b, 1.0, -1.0
        elif operation == DIV:
            value = a / b
            by_a, by_b = 1 / b, -value / b
        elif operation == NEG:
            value, by_a, by_b = -a, -1.0, 0.0
        elif operation == ABS:
            value, by_a, by_b = abs(a), math.copysign(1.0, a), 0.0
        else:
            value, by_a, by_b = _apply(operation, a, b, directions > 0)
        registers[target] = value
        for d in range(directions):
            tangents[target, d] = by_a * tangents[left, d] + by_b * tangents[right, d]


@inlined
def rates(
    code: np.ndarray,
    outputs: np.ndarray,
    registers: np.ndarray,
    tangents: np.ndarray,
    t: float,
    y: np.ndarray,
    out: np.ndarray,
) -> None:
    """The rates at (t, y). `y` and `out` hold the n values, then each one's row of tangents."""
    n, directions = len(outputs), tangents.shape[1]
    registers[n] = t
    for i in range(n):
        registers[i] = y[i]
        for d in range(directions):
            tangents[i, d] = y[n + i * directions + d]
    run(code, registers, tangents)
    for i in range(n):
        out[i] = registers[outputs[i]]
        for d in range(directions):
            out[n + i * directions + d] = tangents[outputs[i], d]


@entry
def along(
    setup: Instructions,
    code: Instructions,
    outputs: RegisterNumbers,
    registers: Vector,
    tangents: Matrix,
    table: Matrix,
    out: Matrices,
) -> None:
    """out[row, i] is output i and its tangents, with table[row] in the first registers."""
    run(setup, registers, tangents)
    for row in range(len(table)):
        for i in range(table.shape[1]):
            registers[i] = table[row, i]
        run(code, registers, tangents)
        for i in range(len(outputs)):
            out[row, i, 0] = registers[outputs[i]]
            for d in range(tangents.shape[1]):
                out[row, i, d + 1] = tangents[outputs[i], d]


@inner
def _surface_rates(machine: Machine, switching: Switches, j: int) -> tuple[float, float]:
    """(drift, gain) in dg/dt = drift + gain * sign, at the state last evaluated.

    Fills in the surface's normal and force.
    """
    code, outputs, registers, _ = machine
    switches, surfaces, gradients = switching
    n, sign, g = len(outputs), switches[j, 0], switches[j, 1]
    for i in range(n + 1):
        gradients[i, i] = 1.0
    drift = gain = 0.0
    for side in range(2):
        registers[sign] = 2.0 * side - 1.0
        run(code, registers, gradients)
        for i in range(n):
            half = 0.5 * registers[outputs[i]]
            surfaces[j, FORCE, i] = surfaces[j, FORCE, i] + half if side else -half
            drift += gradients[g, i] * half
    for i in range(n + 1):
        surfaces[j, NORMAL, i] = gradients[g, i]
    for i in range(n):
        gain += gradients[g, i] * surfaces[j, FORCE, i]
    surfaces[j, FORCE, n] = gain
    return drift + gradients[g, n], gain


@inlined
def first_crossed(registers: np.ndarray, switches: np.ndarray, surfaces: np.ndarray) -> int:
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
            drift, gain = _surface_rates(machine, switching, j)
            registers[switches[j, 0]] = -drift / gain
    rates(code, outputs, registers, tangents, t, y, slope)
    for j in range(len(switches)):
        # The values, then each tangent.
        for d in range(-1, directions if surfaces[j, SLIDING, 0] else -1):
            first, full_step = (0, 1) if d < 0 else (n + d, directions)
            leaving = surfaces[j, NORMAL, n] if d < 0 else 0.0
            for i in range(n):
                leaving += surfaces[j, NORMAL, i] * slope[first + i * full_step]
            for i in range(n):
                force = surfaces[j, FORCE, i]
                slope[first + i * full_step] -= force * leaving / surfaces[j, FORCE, n]
                if (d < 0) & (abs(slope[i]) < 1e-12 * abs(force)):
                    slope[i] = 0.0  # Step control would chase the rounding error.


@inner
def cross(machine: Machine, switching: Switches, j: int, y: np.ndarray) -> bool:
    """Set the sign for a state `y` that has reached the surface. Returns whether it slides."""
    _, outputs, registers, tangents = machine
    switches, surfaces, _ = switching
    n, directions, sign, g = len(outputs), tangents.shape[1], switches[j, 0], switches[j, 1]
    before, miss = registers[sign], registers[g]
    drift, gain = _surface_rates(machine, switching, j)
    slides = abs(drift) < -gain
    if slides:
        after = -drift / gain
        for i in range(n):
            y[i] -= surfaces[j, FORCE, i] * miss / gain
    elif abs(drift) > gain:
        after = np.sign(drift)
    else:  # Both sides lead away, or neither does.
        after = np.sign(miss) if before == 0 else -before
    registers[sign], surfaces[j, SLIDING, 0] = after, slides
    # A nearby trajectory crosses earlier or later, and so keeps the old rates for another time.
    speed = drift + gain * before
    if (speed != 0) & (before != 0):
        for i in range(n):
            jump = (after - before) * surfaces[j, FORCE, i]
            for d in range(directions):
                y[n + i * directions + d] += jump * tangents[g, d] / speed
    return slides
