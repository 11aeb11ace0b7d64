"""A checked set of first-order differential equations."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from numbers import Real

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

_ANGLE = re.compile(r"(theta|phi|psi|alpha|angle)_?\d*")


RAMP, HOLD = BETWEEN = "ramp", "hold"


def rate_name(position: str, variables: Collection[str] = ()) -> str:
    """`vx` for `x` and `dtheta` for `theta`, unless `variables` holds the other spelling."""
    usual, other = f"v{position}", f"d{position}"
    if _ANGLE.fullmatch(position):
        usual, other = other, usual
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
        """With those of `names` that it uses as its inputs."""
        used = tuple(name for name in names if name in self.names and name not in self.variables)
        return self if used == self.inputs else replace(self, inputs=used)

    def items(self) -> list[tuple[str, Expr]]:
        return list(zip(self.variables, self.rates, strict=True))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """All that the right sides mention, in order of appearance."""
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
        """Each variable that is named as another's rate, and is that: `{"vx": "x"}`."""
        return {v: x for x, v in self.rate_of.items() if v == rate_name(x, self.variables)}

    @cached_property
    def size(self) -> int:
        """Names, numbers and operations. Minus signs and `x' = vx` are free."""
        return sum(
            not (isinstance(node, Call) and node.function == "neg")
            for variable, rate in self.items()
            if variable not in self.rate_of
            for node in walk(rate)
        )

    def substitute(self, replacements: Mapping[str, Expr | float]) -> Equation:
        return self._mapped(lambda side: substitute(side, replacements))

    def _mapped(self, rewrite: Callable[[Expr], Expr]) -> Equation:
        rates = tuple(map(rewrite, self.rates))
        outputs = {name: rewrite(formula) for name, formula in self.outputs.items()}
        delays = {name: rewrite(delay) for name, delay in self.delays.items()}
        return Equation(self.variables, rates, {}, self.inputs, outputs, delays, self.between)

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
        """For printing alone: each delayed input as a call, `u(t - d)`."""
        calls = {u: call(u, Name(TIME) - delay) for u, delay in self.delays.items()}
        return self.substitute(calls) if calls else self

    def filled(self, params: Mapping[str, float]) -> Equation:
        """With numbers in place of the constants that `params` holds."""
        return self.substitute({name: params[name] for name in self.constants if name in params})

    def with_numbers_named(self) -> tuple[Equation, dict[str, float]]:
        """With a new constant for each written number but exponents, 0 and 1; and their values."""
        taken = {*self.variables, *self.outputs, *self.names}
        fresh = (f"c{n}" for n in count(1) if f"c{n}" not in taken)
        numbers: dict[str, float] = {}

        def named(expr: Expr) -> Expr:
            match expr:
                case Number(value) if value not in (0, 1):
                    numbers[name := next(fresh)] = value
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

    def lines(self) -> list[tuple[str, int, Expr]]:
        """(variable, order, right side), with `x' = vx; vx' = f` joined into `x'' = f`."""
        rates = dict(self.with_delays_written().items())
        pairs = {x: v for v, x in self.derivatives.items()}
        pairs = {x: v for x, v in pairs.items() if x not in pairs.values()}
        return [
            (variable, 2, rates[pairs[variable]]) if variable in pairs else (variable, 1, rate)
            for variable, rate in rates.items()
            if variable not in pairs.values()
        ]

    def text(self, digits: int | None = None) -> str:
        """As a player would write it: `d2x/dt2 = -k*x`."""
        return self._written(("{}", "d{}/dt", "d2{}/dt2"), {}, digits)

    def shown(self, digits: int | None = None) -> str:
        """As people write it, with a rate as a derivative: `x'' = -k*x - c*x'`."""
        primed = {rate: Name(f"{x}'") for rate, x in self.derivatives.items()}
        return self._mapped(_with_steps)._written(("{}", "{}'", "{}''"), primed, digits)

    def _written(self, left: tuple[str, ...], names: Mapping[str, Expr], digits: int | None) -> str:
        lines = [*self.lines(), *((name, 0, formula) for name, formula in self.outputs.items())]
        return "; ".join(
            f"{left[order].format(name)} = "
            + to_text(substitute(side, names) if names else side, digits)
            for name, order, side in lines
        )

    def __str__(self) -> str:
        return self.text()


def _with_steps(expr: Expr) -> Expr:
    """For printing alone: with `heaviside` where the reader has spelled it out."""
    if (argument := step_argument(expr)) is not None:
        return call("heaviside", _with_steps(argument))
    if isinstance(expr, Call):
        return Call(expr.function, tuple(map(_with_steps, expr.arguments)))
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
    filled = equation.filled(params or {})
    lines = [*filled.lines(), *((name, 0, formula) for name, formula in filled.outputs.items())]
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
        return isinstance(value, (float, Real)) and math.isfinite(value)
    except OverflowError:
        return False
