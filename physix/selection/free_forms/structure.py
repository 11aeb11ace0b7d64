"""The shape of each term of an equation, and the role of each constant.

A shape is a term without its constants. Products are multiplied out, so `r*x*(1 - x/K)` and
`a*x - b*x**2` have the same two shapes, and the prior does not depend on how a law is written.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import lru_cache, reduce
from typing import NamedTuple

from physix.equations.equation import Equation
from physix.equations.tree import (
    PI,
    TIME,
    Call,
    Expr,
    Name,
    Number,
    names_in,
    signed_terms,
    step_argument,
)

# A product of sums is multiplied out unless that gives more terms than this.
_MOST_SUMMANDS = 36
_HIGHEST_POWER = 8
_ARITHMETIC = ("+", "-", "neg", "*", "/", "**")


class Function(NamedTuple):
    """A function of a sum of shapes."""

    name: str
    """One of the tree's, or `t`, `step`, `sum`, `whole power`, or `/` for one over the sum."""
    argument: tuple[Shape, ...] = ()
    scaled: bool = False
    """Whether a constant multiplies the whole argument, as in `sin(k*x)`."""


class Shape(NamedTuple):
    """A monomial times functions."""

    powers: tuple[str, ...] = ()
    """Sorted, with a name repeated for each power of it."""
    functions: tuple[Function, ...] = ()

    @classmethod
    def of_function(
        cls, name: str, argument: tuple[Shape, ...] = (), scaled: bool = False
    ) -> Shape:
        return cls((), (Function(name, argument, scaled),))

    def times(self, other: Shape) -> Shape:
        powers = sorted(self.powers + other.powers)
        functions = sorted(self.functions + other.functions)
        return Shape(tuple(powers), tuple(functions))

    def without(self, other: Shape) -> Shape:
        """Divided by the factors that it has in common with `other`."""
        powers = Counter(self.powers) - Counter(other.powers)
        functions = Counter(self.functions) - Counter(other.functions)
        return Shape(tuple(powers.elements()), tuple(functions.elements()))


ONE = Shape()
CLOCK = Shape.of_function(TIME)


@lru_cache(maxsize=8192)
def names_of(*shapes: Shape) -> frozenset[str]:
    """The variables and inputs that they depend on, and `t`."""
    names: set[str] = set()
    for shape in shapes:
        names.update(shape.powers)
        for function in shape.functions:
            names.update(names_of(*function.argument) if function.argument else {TIME})
    return frozenset(names)


class Summand(NamedTuple):
    shape: Shape
    coefficient: Expr = Number(1.0)


class Kind(IntEnum):
    """What a constant does. One that does several things counts as the first of them."""

    EXPONENT = auto()
    ORIGIN = auto()
    """A variable counts from it, as from `room` in `k*(T - room)`."""
    PLACE = auto()
    """A function's argument counts from it, as from `d` in `max(x - d, 0)`."""
    DENOMINATOR = auto()
    INNER = auto()
    """Anything else inside a function."""
    COEFFICIENT = auto()


class Role(NamedTuple):
    kind: Kind
    of: str | Shape = ""
    """The variable that a place lies along, the function around it, or a coefficient's term."""

    @property
    def is_point(self) -> bool:
        """Whether it lies along a variable, so that its own size says nothing."""
        return self.kind in (Kind.ORIGIN, Kind.PLACE)


@dataclass(frozen=True, eq=False)
class Structure:
    rows: Mapping[str, list[Summand]]
    """The terms of each variable's rate."""
    roles: Mapping[str, Role]

    @property
    def terms(self) -> frozenset[tuple[str, Shape]]:
        """Each as its rate's variable, and its shape."""
        return frozenset((x, summand.shape) for x, row in self.rows.items() for summand in row)

    def constants(self, kind: Kind) -> list[str]:
        return [name for name, role in self.roles.items() if role.kind == kind]


def structure_of(equation: Equation) -> Structure:
    varying = frozenset((*equation.variables, *equation.inputs))
    rows: dict[str, list[Summand]] = {x: [] for x in equation.variables}
    roles: dict[str, Role] = {}
    for x, rate in equation.items():
        if rate == Number(0.0):
            continue
        for sign, term in signed_terms(rate):
            summands, roles_in_term = decompose(term, varying)
            rows[x] += summands if sign > 0 else _negated(summands)
            for name, role in roles_in_term.items():
                _assign(roles, name, role)
    return Structure(rows, roles)


@lru_cache(maxsize=8192)
def decompose(expr: Expr, varying: frozenset[str]) -> tuple[list[Summand], dict[str, Role]]:
    """The terms of `expr`, and its constants' roles. Names that are not `varying` are constants."""
    expander = _Expander(varying)
    summands = expander.expand(expr)
    for summand in summands:
        expander.assign(summand.coefficient, Role(Kind.COEFFICIENT, summand.shape))
    one_for_each_shape = {summand.shape: summand for summand in summands}
    return list(one_for_each_shape.values()), expander.roles


def _assign(roles: dict[str, Role], name: str, role: Role) -> None:
    if name not in roles or role.kind < roles[name].kind:
        roles[name] = role


def _negated(summands: list[Summand]) -> list[Summand]:
    return [Summand(summand.shape, -summand.coefficient) for summand in summands]


def _is_constant(summands: list[Summand]) -> bool:
    return len(summands) == 1 and summands[0].shape == ONE


def _constants_in(expr: Expr) -> list[str]:
    return [name for name in names_in(expr) if name != PI]


@dataclass(frozen=True)
class _Expander:
    """Multiplies an expression out, and notes the role of each constant that it meets."""

    varying: frozenset[str]
    roles: dict[str, Role] = field(default_factory=dict)

    def assign(self, expr: Expr, role: Role) -> None:
        for name in _constants_in(expr):
            _assign(self.roles, name, role)

    def expand(self, expr: Expr, offset_kind: Kind = Kind.ORIGIN) -> list[Summand]:
        """`offset_kind` is the role of `c` in an `x - c`: a place once inside a function."""
        if isinstance(expr, Name) and expr.name == TIME:
            return [Summand(CLOCK)]
        if isinstance(expr, Name) and expr.name in self.varying:
            return [Summand(Shape((expr.name,)))]
        if not isinstance(expr, Call):
            return [Summand(ONE, expr)]

        switched_by = step_argument(expr)
        if switched_by is not None:
            argument = self.expand(switched_by, Kind.PLACE)
            return [Summand(ONE, expr)] if _is_constant(argument) else self.apply("step", argument)

        if expr.function not in _ARITHMETIC:
            offset_kind = Kind.PLACE
        operands = [self.expand(argument, offset_kind) for argument in expr.arguments]
        if all(map(_is_constant, operands)):
            return [Summand(ONE, expr)]
        return self._combine(expr, operands, offset_kind)

    def _combine(
        self, expr: Call, operands: list[list[Summand]], offset_kind: Kind
    ) -> list[Summand]:
        left = operands[0]
        right = operands[-1]
        match expr.function, expr.arguments:
            # A variable that counts from an origin is still one term.
            case "-", (Name(x), Name(offset)) if _is_constant(right):
                self.assign(Name(offset), Role(offset_kind, x))
                return left
            case "-", (Name(offset), Name(x)) if _is_constant(left):
                self.assign(Name(offset), Role(offset_kind, x))
                return _negated(right)
            case "min" | "max", (Name(x), Name(place)) if _is_constant(right):
                self.assign(Name(place), Role(Kind.PLACE, x))
            case "+", _:
                return left + right
            case "-", _:
                return left + _negated(right)
            case "neg", _:
                return _negated(left)
            case "*", _:
                return self.multiply(left, right)
            case "/", (_, denominator):
                return self.multiply(left, self.invert(denominator, offset_kind))
            case "**", (_, Number(n)) if n in range(1, _HIGHEST_POWER + 1):
                if len(left) > 1:
                    return self.apply("whole power", left)
                return reduce(self.multiply, [left] * int(n))
            case "**", (_, exponent) if _is_constant(right):
                self.assign(exponent, Role(Kind.EXPONENT))
                return self.apply("**", left)
            case "**", _:
                return self.apply("exp", self.multiply(left, right))
        return self.apply(expr.function, [summand for operand in operands for summand in operand])

    def multiply(self, left: list[Summand], right: list[Summand]) -> list[Summand]:
        if len(left) * len(right) > _MOST_SUMMANDS:
            right = self.apply("sum", right)
        return [
            Summand(a.shape.times(b.shape), a.coefficient * b.coefficient)
            for a in left
            for b in right
        ]

    def invert(self, expr: Expr, offset_kind: Kind) -> list[Summand]:
        match expr:
            case Call("*", (a, b)):
                return self.multiply(self.invert(a, offset_kind), self.invert(b, offset_kind))
            case Call("-", (total, x)) if self.varying.isdisjoint(names_in(total)):
                # In a denominator, L - x is what is left of a total, and not x from an origin.
                expr = -x + total
        summands = self.expand(expr, offset_kind)
        if _is_constant(summands):
            return [Summand(ONE, 1 / expr)]
        is_power = isinstance(expr, Call) and expr.function in ("**", "sqrt")
        if is_power and not summands[0].shape.powers:
            return summands  # One over a power is another power.
        return self.apply("/", summands)

    def apply(self, function: str, argument: list[Summand]) -> list[Summand]:
        kind = Kind.DENOMINATOR if function == "/" and len(argument) > 1 else Kind.INNER
        for summand in argument:
            self.assign(summand.coefficient, Role(kind, function))
        scaled = function != "/" and all(_constants_in(each.coefficient) for each in argument)
        shapes = tuple(sorted({summand.shape for summand in argument}))
        return [Summand(Shape.of_function(function, shapes, scaled))]
