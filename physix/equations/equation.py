"""A checked set of first-order differential equations."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from physix.equations.printing import to_text
from physix.equations.tree import PI, TIME, Call, Expr, Name, Number, names_in, substitute, walk

_ANGLE = re.compile(r"(theta|phi|psi|alpha|angle)_?\d*")


def rate_name(position: str, variables: Collection[str] = ()) -> str:
    """`vx` for `x` and `dtheta` for `theta`, unless `variables` holds the other spelling."""
    spellings = [f"v{position}", f"d{position}"]
    if _ANGLE.fullmatch(position):
        spellings.reverse()
    return next((name for name in spellings if name in variables), spellings[0])


@dataclass(frozen=True)
class Equation:
    """d(variables[i])/dt = rates[i]. A second-order law is held as its first-order pair."""

    variables: tuple[str, ...]
    rates: tuple[Expr, ...]
    stated: Mapping[str, float] = field(default_factory=dict, compare=False)
    """Values that the text gave beside the equation, as in `x' = -k*x, k = 4`."""

    @classmethod
    def of(cls, rates: Mapping[str, Expr]) -> Equation:
        return cls(tuple(rates), tuple(rates.values()))

    def items(self) -> list[tuple[str, Expr]]:
        return list(zip(self.variables, self.rates, strict=True))

    @cached_property
    def constants(self) -> tuple[str, ...]:
        """The names that need a value, in order of appearance."""
        bound = {*self.variables, TIME, PI}
        names = (name for rate in self.rates for name in names_in(rate) if name not in bound)
        return tuple(dict.fromkeys(names))

    @cached_property
    def rate_of(self) -> dict[str, str]:
        """Each variable whose rate is simply another variable: `{"x": "vx"}`."""
        return {
            variable: rate.name
            for variable, rate in self.items()
            if isinstance(rate, Name) and rate.name in self.variables and rate.name != variable
        }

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
        return Equation(self.variables, tuple(substitute(r, replacements) for r in self.rates))

    def rename(self, names: Mapping[str, str]) -> Equation:
        renamed = self.substitute({old: Name(new) for old, new in names.items()})
        return Equation(tuple(names.get(v, v) for v in self.variables), renamed.rates)

    def filled(self, params: Mapping[str, float]) -> Equation:
        """With numbers in place of the constants that `params` holds."""
        return self.substitute({name: params[name] for name in self.constants if name in params})

    def with_numbers_named(self) -> tuple[Equation, dict[str, float]]:
        """With a new constant for each written number but exponents, 0 and 1; and their values."""
        taken = {*self.variables, *self.constants}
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

        return Equation(self.variables, tuple(map(named, self.rates))), numbers

    def rhs(self, params: Mapping[str, float] | None = None) -> dict[str, str]:
        """Each rate in Python syntax, with `params` filled in at full precision."""
        return {variable: to_text(rate) for variable, rate in self.filled(params or {}).items()}

    def lines(self) -> list[tuple[str, int, Expr]]:
        """(variable, order, right side), with `x' = vx; vx' = f` joined into `x'' = f`."""
        rates = dict(self.items())
        pairs = {x: v for x, v in self.rate_of.items() if v == rate_name(x, self.variables)}
        pairs = {x: v for x, v in pairs.items() if x not in pairs.values()}
        return [
            (variable, 2, rates[pairs[variable]]) if variable in pairs else (variable, 1, rate)
            for variable, rate in self.items()
            if variable not in pairs.values()
        ]

    def text(self, digits: int | None = None) -> str:
        """As a player would write it: `d2x/dt2 = -k*x`."""
        return "; ".join(
            f"{f'd2{name}/dt2' if order == 2 else f'd{name}/dt'} = {to_text(rate, digits)}"
            for name, order, rate in self.lines()
        )

    def __str__(self) -> str:
        return self.text()
