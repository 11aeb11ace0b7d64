"""`Equation`, a checked set of first-order differential equations, and the ways to write one."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from numbers import Real
from typing import NamedTuple

from physix.equations.printing import LatexPrinter, quoted, symbol, to_text
from physix.equations.tree import (
    PI,
    TIME,
    Call,
    Expr,
    Name,
    Number,
    call,
    names_in,
    step_argument,
    substitute,
    walk,
)
from physix.errors import InputError

# What an input does between its samples: it changes linearly, or keeps its last value.
RAMP = "ramp"
HOLD = "hold"
BETWEEN = (RAMP, HOLD)

# The usual names of an angle, such as `theta`, `phi2` and `angle_1`.
_ANGLE = re.compile(r"(theta|phi|psi|alpha|angle)_?\d*")
# Templates for the left side of a line, indexed by the order of its derivative.
_LEIBNIZ_NOTATION = ("{}", "d{}/dt", "d2{}/dt2")
_PRIME_NOTATION = ("{}", "{}'", "{}''")


class Line(NamedTuple):
    """One line of an equation as it is printed."""

    name: str
    order: int
    """The order of the derivative on the left: 1 or 2, or 0 for an output."""
    right_side: Expr


def rate_name(position: str, variables: Collection[str] = ()) -> str:
    """`vx` for `x` and `dtheta` for `theta`, unless `variables` holds the other spelling."""
    if _ANGLE.fullmatch(position):
        usual = f"d{position}"
        other = f"v{position}"
    else:
        usual = f"v{position}"
        other = f"d{position}"
    return other if other in variables and usual not in variables else usual


def shown_name(name: str, variables: Collection[str]) -> str:
    """`omega'` for `vomega`, where `omega` is among `variables`. Any other name as it is."""
    position = name[1:]
    is_rate = position in variables and name == rate_name(position, variables)
    return f"{position}'" if is_rate else name


@dataclass(frozen=True)
class Equation:
    """d(variables[i])/dt = rates[i]. A second-order law is held as its first-order pair."""

    variables: tuple[str, ...]
    rates: tuple[Expr, ...]
    stated: Mapping[str, float] = field(default_factory=dict, compare=False)
    """Values that the text gave beside the equation, as in `x' = -k*x, k = 4`."""
    inputs: tuple[str, ...] = ()
    """Measured drives: names that vary with time and have no law of their own."""
    outputs: Mapping[str, Expr] = field(default_factory=dict, hash=False)
    """Measured quantities that are formulas of the state, such as `Q = (T - Tm)/R`."""
    delays: Mapping[str, Expr] = field(default_factory=dict, hash=False)
    """The dead time of each input that is written `u(t - d)`: a constant or a number."""
    between: str = RAMP
    """What the inputs do between their samples."""

    @classmethod
    def of(cls, rates: Mapping[str, Expr], inputs: Iterable[str] = ()) -> Equation:
        return cls(tuple(rates), tuple(rates.values())).driven_by(inputs)

    def driven_by(self, names: Iterable[str]) -> Equation:
        """A copy whose inputs are those of `names` that the equation uses."""
        used = tuple(name for name in names if name in self.names and name not in self.variables)
        return self if used == self.inputs else replace(self, inputs=used)

    def items(self) -> list[tuple[str, Expr]]:
        return list(zip(self.variables, self.rates, strict=True))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Every name in the right sides and the delays, in order of appearance."""
        return tuple(names_in(*self.sides, *self.delays.values()))

    @property
    def sides(self) -> tuple[Expr, ...]:
        """Each rate, and the formula of each output."""
        return *self.rates, *self.outputs.values()

    @cached_property
    def constants(self) -> tuple[str, ...]:
        """The names that need a value, in order of appearance."""
        bound = {*self.variables, *self.inputs, TIME, PI}
        return tuple([name for name in self.names if name not in bound])

    @cached_property
    def rate_of(self) -> dict[str, str]:
        """Each variable whose rate is simply another variable: `{"x": "vx"}`."""
        return {
            variable: rate.name
            for variable, rate in self.items()
            if isinstance(rate, Name) and rate.name in self.variables and rate.name != variable
        }

    @cached_property
    def derivatives(self) -> dict[str, str]:
        """The inverse of `rate_of`, for the rates that bear their `rate_name`: `{"vx": "x"}`."""
        return {rate: x for x, rate in self.rate_of.items() if rate == rate_name(x, self.variables)}

    @cached_property
    def size(self) -> int:
        """The count of names, numbers and operations. Minus signs and `x' = vx` do not count."""
        size = 0
        for variable, rate in self.items():
            if variable in self.rate_of:
                continue
            for node in walk(rate):
                if not (isinstance(node, Call) and node.function == "neg"):
                    size += 1
        return size

    def substitute(self, replacements: Mapping[str, Expr | float]) -> Equation:
        return self._mapped(lambda side: substitute(side, replacements))

    def _mapped(self, rewrite: Callable[[Expr], Expr]) -> Equation:
        """A copy with `rewrite` applied to each expression, and without the stated values."""
        return Equation(
            variables=self.variables,
            rates=tuple(map(rewrite, self.rates)),
            inputs=self.inputs,
            outputs={name: rewrite(formula) for name, formula in self.outputs.items()},
            delays={name: rewrite(delay) for name, delay in self.delays.items()},
            between=self.between,
        )

    def rename(self, names: Mapping[str, str]) -> Equation:
        renamed = self.substitute({old: Name(new) for old, new in names.items()})
        return replace(
            renamed,
            variables=tuple(names.get(v, v) for v in self.variables),
            inputs=tuple(names.get(u, u) for u in self.inputs),
            outputs={names.get(y, y): formula for y, formula in renamed.outputs.items()},
            delays={names.get(u, u): delay for u, delay in renamed.delays.items()},
        )

    def with_delays_written(self) -> Equation:
        """A copy with each delayed input as a call, `u(t - d)`. It is only for printing."""
        calls = {u: call(u, Name(TIME) - delay) for u, delay in self.delays.items()}
        return self.substitute(calls) if calls else self

    def filled(self, params: Mapping[str, float]) -> Equation:
        """A copy with numbers in place of the constants that `params` holds."""
        return self.substitute({name: params[name] for name in self.constants if name in params})

    def with_numbers_named(self) -> tuple[Equation, dict[str, float]]:
        """A copy with a new constant in place of each number, and those constants' values.

        Exponents, 0 and 1 stay as they are.
        """
        taken = {*self.variables, *self.outputs, *self.names}
        unused_names = (f"c{n}" for n in count(1) if f"c{n}" not in taken)
        numbers: dict[str, float] = {}

        def named(expr: Expr) -> Expr:
            match expr:
                case Number(value) if value not in (0, 1):
                    name = next(unused_names)
                    numbers[name] = value
                    return Name(name)
                case Call("**", (base, exponent)):
                    return Call("**", (named(base), exponent))
                case Call(function, arguments):
                    return Call(function, tuple(map(named, arguments)))
            return expr

        return self._mapped(named), numbers

    def rhs(self, params: Mapping[str, float] | None = None) -> dict[str, str]:
        """Each rate in Python syntax, with `params` filled in at full precision."""
        filled = self.filled(params or {}).with_delays_written()
        return {variable: to_text(rate) for variable, rate in filled.items()}

    def lines(self) -> list[Line]:
        """A line for each law, with `x' = vx; vx' = f` joined into `x'' = f`."""
        rates = dict(self.with_delays_written().items())
        velocities = {x: velocity for velocity, x in self.derivatives.items()}
        # In a chain such as x' = vx, vx' = vvx, only the first two are joined.
        joined = {x: v for x, v in velocities.items() if x not in velocities.values()}
        lines = []
        for variable, rate in rates.items():
            if variable in joined:
                lines.append(Line(variable, 2, rates[joined[variable]]))
            elif variable not in joined.values():
                lines.append(Line(variable, 1, rate))
        return lines

    def text(self, digits: int | None = None) -> str:
        """As a player would write it: `d2x/dt2 = -k*x`."""
        return self._written(_LEIBNIZ_NOTATION, {}, digits)

    def shown(self, digits: int | None = None) -> str:
        """As people write it, with a rate as a derivative: `x'' = -k*x - c*x'`."""
        primed = {rate: Name(f"{x}'") for rate, x in self.derivatives.items()}
        return self._mapped(_with_heaviside)._written(_PRIME_NOTATION, primed, digits)

    def _written(
        self, notation: tuple[str, ...], replacements: Mapping[str, Expr], digits: int | None
    ) -> str:
        texts = []
        for name, order, side in _lines_and_outputs(self):
            if replacements:
                side = substitute(side, replacements)
            texts.append(f"{notation[order].format(name)} = {to_text(side, digits)}")
        return "; ".join(texts)

    def __str__(self) -> str:
        return self.text()


def _lines_and_outputs(equation: Equation) -> list[Line]:
    outputs = [Line(name, 0, formula) for name, formula in equation.outputs.items()]
    return equation.lines() + outputs


def _with_heaviside(expr: Expr) -> Expr:
    """Turn `(1 + sign(x))/2` back into `heaviside(x)`. The result is only for printing."""
    argument = step_argument(expr)
    if argument is not None:
        return call("heaviside", _with_heaviside(argument))
    if isinstance(expr, Call):
        return Call(expr.function, tuple(map(_with_heaviside, expr.arguments)))
    return expr


def backwards(equation: Equation) -> Equation:
    """The same law, in a time that runs the other way."""
    mirrored = equation.substitute({TIME: -Name(TIME)})
    return replace(mirrored, rates=tuple(-rate for rate in mirrored.rates))


def to_latex(
    equation: Equation, params: Mapping[str, float] | None = None, digits: int = 4
) -> list[str]:
    """One line for each law, with the values in `params` filled in."""
    dotted = {rate: x for x, rate in equation.rate_of.items() if rate == rate_name(x, [rate])}
    lines = _lines_and_outputs(equation.filled(params or {}))
    printer = LatexPrinter(dotted, digits)
    return [f"{symbol(name, dots=order)} = {printer.expr(rate)}" for name, order, rate in lines]


def constant_values(equation: Equation, params: Mapping[str, float] | None) -> dict[str, float]:
    """A finite value for each constant, from `params` or else from beside the equation."""
    given = {**equation.stated, **(params or {})}
    for name in equation.constants:
        if name not in given:
            sides = equation.with_delays_written().sides
            side = to_text(next(side for side in sides if name in names_in(side)))
            raise InputError(
                f"Unknown name '{name}' in {quoted(side)}. Give it a value in params, "
                f"or use one of: {', '.join((TIME, *equation.variables, *equation.inputs))}."
            )
        if not _is_finite(given[name]):
            raise InputError(f"The constant '{name}' needs a finite number as its value.")
    return {name: float(given[name]) for name in equation.constants}


def _is_finite(value: object) -> bool:
    try:
        # `float` comes first because the check for the abstract `Real` is slow.
        return isinstance(value, (float, Real)) and math.isfinite(value)
    except OverflowError:
        return False
