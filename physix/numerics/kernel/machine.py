"""A register machine that evaluates an equation's rates, with forward-mode differentiation.

One compiled interpreter serves every equation, so a new equation needs no compiling. An instruction
is a row (operation, target, left, right), of which the last three are register numbers. The first
registers hold the state, and the next one the time.

Each register has a row of `tangents`: its derivatives, in as many directions as the caller seeds.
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

Machine = tuple[Instructions, RegisterNumbers, Vector, Matrix]
"""The instructions, the register of each variable's rate, the registers and their tangents."""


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
        takes_a = math.isnan(a) or (a < b if operation == MIN else a > b)
        return (a, 1.0, 0.0) if takes_a else (b, 0.0, 1.0)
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
def execute(code: Instructions, registers: Vector, tangents: Matrix) -> None:
    """Run the instructions in order, and carry the tangents along by the chain rule."""
    directions = tangents.shape[1]
    for i in range(len(code)):
        operation = code[i, 0]
        target = code[i, 1]
        left = code[i, 2]
        right = code[i, 3]
        a = registers[left]
        b = registers[right]
        # Each case gives the value, and its derivatives by a and by b.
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
    code: Instructions,
    outputs: RegisterNumbers,
    registers: Vector,
    tangents: Matrix,
    t: float,
    y: Vector,
    out: Vector,
) -> None:
    """Write dy/dt at (t, y) to `out`. Both hold the n values, then each one's row of tangents."""
    n = len(outputs)
    directions = tangents.shape[1]
    registers[n] = t
    for i in range(n):
        registers[i] = y[i]
        for d in range(directions):
            tangents[i, d] = y[n + i * directions + d]
    execute(code, registers, tangents)
    for i in range(n):
        out[i] = registers[outputs[i]]
        for d in range(directions):
            out[n + i * directions + d] = tangents[outputs[i], d]


@entry
def evaluate_rows(
    setup: Instructions,
    code: Instructions,
    outputs: RegisterNumbers,
    registers: Vector,
    tangents: Matrix,
    table: Matrix,
    out: Matrices,
) -> None:
    """out[row, i] becomes output i and its tangents, with table[row] in the first registers."""
    execute(setup, registers, tangents)
    for row in range(len(table)):
        for i in range(table.shape[1]):
            registers[i] = table[row, i]
        execute(code, registers, tangents)
        for i in range(len(outputs)):
            out[row, i, 0] = registers[outputs[i]]
            for d in range(tangents.shape[1]):
                out[row, i, d + 1] = tangents[outputs[i], d]
