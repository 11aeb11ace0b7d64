"""Translating an equation's tree into a `Program`.

Repeated subexpressions are computed once, and what depends only on constants is moved out of the
loop. The assembler also notes where the integrator must take care: at each `sign`, and where a
function of time could hold a short pulse.
"""

from __future__ import annotations

import math
from functools import lru_cache
from itertools import count

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import PI, TIME, Call, Expr, Name, Number
from physix.numerics.integration.program import Program
from physix.numerics.kernel.machine import OPERATIONS, SIGN

_OPCODES = {name: code for code, name in enumerate(OPERATIONS)}
# Bits that say what a register depends on. With neither, it is constant.
_ON_STATE = 1
_ON_TIME = 2
# Functions of time that are built from these alone hold no sudden pulse.
_SMOOTH_FUNCTIONS = {"+", "-", "*", "neg", "sin", "cos"}
# Of a linear function of time these are monotonic, and hold no pulse either.
_MONOTONIC_FUNCTIONS = {"exp", "sign", "min", "max"}
# These exponents are quicker as repeated products.
_SMALL_EXPONENTS = frozenset(range(1, 9))
# Unsigned, which spares the kernel a check for negative indices.
_INDEX_TYPE = np.dtype(np.uint32)
_EMPTY_TABLES = {columns: np.empty((0, columns), _INDEX_TYPE) for columns in (2, 4)}

_Instruction = tuple[int, int, int, int]


def assemble(equation: Equation) -> Program:
    """`compile_equation`, with no cache."""
    if not equation.outputs:
        return _program_for(equation, equation.rates)
    # An output is carried as a variable whose rate is zero, and filled in afterwards.
    readout = _program_for(equation, tuple(equation.outputs.values()))
    rates = (*equation.rates, *[Number(0.0)] * len(equation.outputs))
    return _program_for(equation, rates, readout)


compile_equation = lru_cache(maxsize=512)(assemble)


def _program_for(
    equation: Equation, formulas: tuple[Expr, ...], readout: Program | None = None
) -> Program:
    variables = (*equation.variables, *equation.outputs)
    assembler = _Assembler(variables, equation)
    outputs = [assembler.visit(formula) for formula in formulas]
    if assembler.has_events:
        assembler.add_event_switches()

    code = _table(assembler.loop, 4)
    switches = [(target, g) for operation, target, g, _ in assembler.loop if operation == SIGN]
    # While a block sticks nothing moves, so a long step could pass over the push that frees it.
    may_stick = any(assembler.depends[g] & _ON_STATE for _, g in switches)
    may_break_free = may_stick and any(assembler.depends[rate] & _ON_TIME for rate in outputs)
    delays = tuple(map(assembler.delays.get, equation.inputs)) if equation.delays else ()
    return Program(
        variables=variables,
        constants=equation.constants,
        inputs=equation.inputs,
        first_constant=assembler.first_constant,
        registers=np.array(assembler.values),
        setup=_table(assembler.setup, 4),
        code=code[code[:, 0] != SIGN] if switches else code,
        code_with_signs=code,
        outputs=np.array(outputs, _INDEX_TYPE),
        switches=_table(switches, 2),
        may_pulse=assembler.may_pulse or may_break_free,
        readout=readout,
        between=equation.between,
        delays=delays,
    )


def _table(rows: list, columns: int) -> np.ndarray:
    return np.array(rows, _INDEX_TYPE) if rows else _EMPTY_TABLES[columns]


class _Assembler:
    """Each method that builds an expression returns the number of the register that holds it."""

    def __init__(self, variables: tuple[str, ...], equation: Equation) -> None:
        time = len(variables)
        # A piece holds each input's value, each one's slope, and the time at which it begins.
        # The integrator lands wherever an input bends, so an input hides no pulse, as time may.
        piece = [_ON_STATE] * (2 * len(equation.inputs) + 1) if equation.inputs else []
        self.first_constant = time + 1 + len(piece)
        self.depends = [_ON_STATE] * time + [_ON_TIME] + piece + [0] * len(equation.constants)
        self.values = [0.0] * len(self.depends)
        self.register_of: dict[object, int] = dict(zip((*variables, TIME), count()))
        """By a name, a literal number, or an operation with its operands."""
        self.register_of.update(zip(equation.constants, count(self.first_constant)))
        self.setup: list[_Instruction] = []
        self.loop: list[_Instruction] = []
        self.may_pulse = False
        self.has_events = False
        """Whether something may happen suddenly where some `t - t0` is zero."""
        self.linear_in_time = {time}
        self.delays: dict[str, tuple[int, int]] = {}
        for value, name in enumerate(equation.inputs, time + 1):
            self._add_input(name, equation, time, value)

    def _add_input(self, name: str, equation: Equation, time: int, value: int) -> None:
        """As value + slope * (t - beginning), for the piece that is in the registers."""
        slope = value + len(equation.inputs)
        beginning = self.first_constant - 1
        elapsed = self.emit("-", time, beginning)
        if name in equation.delays:
            # The pieces are shifted already. This difference is 0, and carries the derivative.
            delay = self.visit(equation.delays[name])
            copy = self._new_register(0.0, depends=0)
            self.delays[name] = delay, copy
            elapsed = self.emit("-", elapsed, self.emit("-", delay, copy))
        register = self.emit("+", value, self.emit("*", slope, elapsed))
        self.register_of[name] = register
        self.depends[register] = _ON_STATE

    def _new_register(self, value: float, depends: int) -> int:
        self.values.append(value)
        self.depends.append(depends)
        return len(self.values) - 1

    def visit(self, expr: Expr) -> int:
        if isinstance(expr, Name):
            return self.number(math.pi) if expr.name == PI else self.register_of[expr.name]
        if isinstance(expr, Number):
            return self.number(expr.value)

        function = expr.function
        if function == "cot":
            return self.emit("/", self.number(1.0), self.emit("tan", self.visit(*expr.arguments)))
        if len(expr.arguments) == 1:
            return self.emit(function, self.visit(expr.arguments[0]))

        left, right = expr.arguments
        if function == "**" and isinstance(right, Number) and right.value in _SMALL_EXPONENTS:
            return self.power(self.visit(left), int(right.value))
        as_sign = _as_sign(left, right) if function == "/" else None
        if as_sign is not None:
            return self.visit(as_sign)
        return self.emit(function, self.visit(left), self.visit(right))

    def number(self, value: float) -> int:
        if value not in self.register_of:
            self.register_of[value] = self._new_register(value, depends=0)
        return self.register_of[value]

    def power(self, base: int, exponent: int) -> int:
        """By repeated squaring."""
        if exponent == 1:
            return base
        half = self.power(base, exponent // 2)
        square = self.emit("*", half, half)
        return self.emit("*", square, base) if exponent % 2 else square

    def emit(self, function: str, left: int, right: int | None = None) -> int:
        """Add an instruction, unless the same one is there already."""
        if right is None:
            right = left
        key = (function, left, right)
        if key in self.register_of:
            return self.register_of[key]

        depends = self.depends[left] | self.depends[right]
        target = self._new_register(0.0, depends)
        self.register_of[key] = target
        instructions = self.loop if depends else self.setup
        instructions.append((_OPCODES[function], target, left, right))
        if depends == _ON_TIME or (function == "/" and self.depends[right] == _ON_TIME):
            self._note_function_of_time(function, target, left, right)
        return target

    def _note_function_of_time(self, function: str, target: int, left: int, right: int) -> None:
        varying = [register for register in {left, right} if self.depends[register]]
        is_of_linear = self.linear_in_time.issuperset(varying)
        is_scaling = function in ("*", "/") and not self.depends[right]
        is_scaling |= function == "*" and not self.depends[left]
        if is_of_linear and (is_scaling or function in ("+", "-", "neg")):
            self.linear_in_time.add(target)
        if is_scaling or function in _SMOOTH_FUNCTIONS:
            return
        self.has_events = True
        if not (is_of_linear and function in _MONOTONIC_FUNCTIONS):
            self.may_pulse = True

    def add_event_switches(self) -> None:
        """Make the integrator land where each `t - t0` is zero, the centre of any narrow pulse."""
        for operation, target, _, _ in list(self.loop):
            if OPERATIONS[operation] in ("+", "-") and self.depends[target] == _ON_TIME:
                self.emit("sign", target)


def _as_sign(numerator: Expr, denominator: Expr) -> Expr | None:
    """`c*v/abs(v)` and `c*abs(v)/v` as `c*sign(v)`, which is defined at rest. Otherwise None."""
    match numerator, denominator:
        case (v, Call("abs", (w,))) | (Call("abs", (w,)), v) if v == w:
            return Call("sign", (v,))
        case Call("neg" | "*" as function, (*others, last)), _:
            sign = _as_sign(last, denominator)
            return None if sign is None else Call(function, (*others, sign))
    return None
