"""An equation as instructions for the register machine."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import numpy as np

from physix.equations.equation import RAMP, Equation
from physix.equations.tree import PI, TIME, Call, Expr, Name, Number
from physix.numerics.kernel.machine import OPERATIONS, SIGN, along

_CODES = {name: code for code, name in enumerate(OPERATIONS)}
# What a register depends on.
_STATE, _TIME = 1, 2
# Functions of time built from these alone hold no sudden pulse.
_GENTLE = {"+", "-", "*", "neg", "sin", "cos"}
# Of a linear function of time these are monotonic, and hold no pulse either.
_MONOTONIC = {"exp", "sign", "min", "max"}
# Powers that are quicker as products.
_MULTIPLIED = frozenset(range(1, 9))
# Where a pulse may hide, no step is longer than this share of the whole span.
_CAUTIOUS_STEP = 1 / 400
# Unsigned, which spares the kernel a check for negative indices.
_INDEX = np.dtype(np.uint32)
_EMPTY = {columns: np.empty((0, columns), _INDEX) for columns in (2, 4)}

_Instruction = tuple[int, int, int, int]


@dataclass(eq=False, slots=True)
class Program:
    """Registers hold the variables, the time, a piece of the drive, the constants, and the rest."""

    variables: tuple[str, ...]
    """The equation's, and then its outputs, which stand still until `readout` fills them in."""
    constants: tuple[str, ...]
    inputs: tuple[str, ...]
    first_constant: int
    registers: np.ndarray
    setup: np.ndarray
    """Instructions that involve only constants, and so run once."""
    code: np.ndarray
    """The rest, but for `sign`, which the integrator sets."""
    plain_code: np.ndarray
    """The rest, with `sign`."""
    outputs: np.ndarray
    switches: np.ndarray
    may_pulse: bool
    readout: Program | None = None
    """Gives the equation's outputs in place of its rates."""
    between: str = RAMP
    delays: tuple[tuple[int, int] | None, ...] = ()
    """For each input, the register of its dead time and of a copy of that with no tangent."""

    def dead_times(self, values: np.ndarray | list[float]) -> list[float]:
        registers = self.loaded(values)
        return [registers[pair[0]] if pair else 0.0 for pair in self.delays]

    def loaded(self, values: np.ndarray | list[float]) -> np.ndarray:
        """Fresh registers, with `values` for the constants."""
        registers = self.registers.copy()
        registers[self.first_constant : self.first_constant + len(self.constants)] = values
        for delay, copy in filter(None, self.delays):
            registers[copy] = registers[delay]
        return registers

    def along(
        self,
        constants: np.ndarray | list[float],
        t: np.ndarray,
        states: np.ndarray,
        inputs: Mapping[str, np.ndarray] | None = None,
        by_state: bool = False,
    ) -> np.ndarray:
        """At each time and state: each rate, and then its slope by each constant.

        With `by_state`, the slopes by the variables come before those by the constants.
        """
        table = np.column_stack([states, t, *((inputs or {})[name] for name in self.inputs)])
        tangents = self.seeds(by_state)
        out = np.empty((len(t), len(self.outputs), 1 + tangents.shape[1]))
        registers = self.loaded(constants)
        along(self.setup, self.plain_code, self.outputs, registers, tangents, table, out)
        return out

    def seeds(self, by_state: bool) -> np.ndarray:
        """Each register's tangents, before any instruction has run."""
        n = len(self.variables) * by_state
        tangents = np.zeros((len(self.registers), n + len(self.constants)))
        np.fill_diagonal(tangents[:n], 1.0)
        np.fill_diagonal(tangents[self.first_constant :, n:], 1.0)
        return tangents

    def longest_step(self, span: float, samples: int) -> float:
        return span * min(_CAUTIOUS_STEP, 1 / samples) if self.may_pulse else span


class _Assembler:
    def __init__(self, variables: tuple[str, ...], equation: Equation) -> None:
        inputs, constants = equation.inputs, equation.constants
        n, k = len(variables), len(inputs)
        # The integrator lands wherever an input bends, so one hides no pulse, as time may.
        piece = [_STATE] * (2 * k + 1 if inputs else 0)
        self.depends = [_STATE] * n + [_TIME] + piece + [0] * len(constants)
        self.values = [0.0] * len(self.depends)
        self.first_constant = n + 1 + len(piece)
        self.known: dict[object, int] = dict(zip((*variables, TIME), count()))
        self.known.update(zip(constants, count(self.first_constant)))
        self.setup: list[_Instruction] = []
        self.varying: list[_Instruction] = []
        self.may_pulse = False
        self.has_moments = False
        """Whether something may happen suddenly where `t - t0` is zero."""
        self.linear_in_time = {n}
        self.delays: dict[str, tuple[int, int]] = {}
        for i, name in enumerate(inputs, n + 1):
            elapsed = self.emit("-", n, self.first_constant - 1)
            if name in equation.delays:
                # The drive is shifted already. This difference is 0, and carries the derivative.
                self.delays[name] = self.visit(equation.delays[name]), len(self.values)
                self.values.append(0.0)
                self.depends.append(0)
                elapsed = self.emit("-", elapsed, self.emit("-", *self.delays[name]))
            self.known[name] = self.emit("+", i, self.emit("*", i + k, elapsed))
            self.depends[self.known[name]] = _STATE

    def number(self, value: float) -> int:
        register = self.known.setdefault(value, len(self.values))
        if register == len(self.values):
            self.values.append(value)
            self.depends.append(0)
        return register

    def emit(self, function: str, left: int, right: int | None = None) -> int:
        right = left if right is None else right
        target = self.known.setdefault((function, left, right), len(self.values))
        if target == len(self.values):
            depends = self.depends[left] | self.depends[right]
            self.values.append(0.0)
            self.depends.append(depends)
            part = self.varying if depends else self.setup
            part.append((_CODES[function], target, left, right))
            if depends == _TIME or (function == "/" and self.depends[right] == _TIME):
                self._note_function_of_time(function, target, left, right)
        return target

    def _note_function_of_time(self, function: str, target: int, left: int, right: int) -> None:
        moving = [register for register in {left, right} if self.depends[register]]
        of_linear = self.linear_in_time.issuperset(moving)
        is_scaled = function in ("*", "/") and not self.depends[right]
        is_scaled |= function == "*" and not self.depends[left]
        if of_linear and (is_scaled or function in ("+", "-", "neg")):
            self.linear_in_time.add(target)
        if is_scaled or function in _GENTLE:
            return
        self.has_moments = True
        self.may_pulse |= not (of_linear and function in _MONOTONIC)

    def power(self, base: int, exponent: int) -> int:
        if exponent == 1:
            return base
        half = self.power(base, exponent // 2)
        square = self.emit("*", half, half)
        return self.emit("*", square, base) if exponent % 2 else square

    def visit(self, expr: Expr) -> int:
        if isinstance(expr, Name):
            return self.number(math.pi) if expr.name == PI else self.known[expr.name]
        if isinstance(expr, Number):
            return self.number(expr.value)
        function, arguments = expr.function, expr.arguments
        if len(arguments) == 1:
            if function == "cot":
                return self.emit("/", self.number(1.0), self.emit("tan", self.visit(*arguments)))
            return self.emit(function, self.visit(arguments[0]))
        left, right = arguments
        if function == "**" and isinstance(right, Number) and right.value in _MULTIPLIED:
            return self.power(self.visit(left), int(right.value))
        if function == "/" and (signed := _as_sign(left, right)) is not None:
            return self.visit(signed)
        return self.emit(function, self.visit(left), self.visit(right))

    def watch_moments(self) -> None:
        """Make the integrator land where `t - t0` is zero, the centre of any narrow pulse."""
        for operation, target, _, _ in list(self.varying):
            if OPERATIONS[operation] in ("+", "-") and self.depends[target] == _TIME:
                self.emit("sign", target)


def _as_sign(numerator: Expr, denominator: Expr) -> Expr | None:
    """`c*v/abs(v)` and `c*abs(v)/v` as `c*sign(v)`, which is defined at rest."""
    match numerator, denominator:
        case (v, Call("abs", (w,))) | (Call("abs", (w,)), v) if v == w:
            return Call("sign", (v,))
        case Call("neg", (v,)), _ if (signed := _as_sign(v, denominator)) is not None:
            return Call("neg", (signed,))
        case Call("*", (c, v)), _ if (signed := _as_sign(v, denominator)) is not None:
            return Call("*", (c, signed))
    return None


def _table(rows: list, columns: int) -> np.ndarray:
    return np.array(rows, _INDEX) if rows else _EMPTY[columns]


def assemble(equation: Equation) -> Program:
    """Shares repeated subexpressions, and moves what is constant out of the loop."""
    if not equation.outputs:
        return _assembled(equation, equation.rates)
    rates = (*equation.rates, *[Number(0.0)] * len(equation.outputs))
    return _assembled(equation, rates, _assembled(equation, tuple(equation.outputs.values())))


compile_equation = lru_cache(maxsize=512)(assemble)


def _assembled(
    equation: Equation, formulas: tuple[Expr, ...], readout: Program | None = None
) -> Program:
    variables = (*equation.variables, *equation.outputs)
    assembler = _Assembler(variables, equation)
    outputs = [assembler.visit(formula) for formula in formulas]
    if assembler.has_moments:
        assembler.watch_moments()
    depends, varying = assembler.depends, assembler.varying
    plain_code = _table(varying, 4)
    switches = [(target, g) for operation, target, g, _ in varying if operation == SIGN]
    # While a block sticks nothing moves, so step control would stride over the push that frees it.
    may_stick = any(depends[g] & _STATE for _, g in switches)
    may_break_free = may_stick and any(depends[output] & _TIME for output in outputs)
    return Program(
        variables=variables,
        constants=equation.constants,
        inputs=equation.inputs,
        first_constant=assembler.first_constant,
        registers=np.array(assembler.values),
        setup=_table(assembler.setup, 4),
        code=plain_code[plain_code[:, 0] != SIGN] if switches else plain_code,
        plain_code=plain_code,
        outputs=np.array(outputs, _INDEX),
        switches=_table(switches, 2),
        may_pulse=assembler.may_pulse or may_break_free,
        readout=readout,
        between=equation.between,
        delays=tuple(map(assembler.delays.get, equation.inputs)) if equation.delays else (),
    )
