"""The shape of each term of an equation, and the role of each constant.

A shape is a term without its constants, so `r*x*(1 - x/K)` and `a*x - b*x**2` have the same two.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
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
_MOST_PIECES = 36
_HIGHEST_POWER = 8


class Applied(NamedTuple):
    """A function of a sum: one of the tree's, or `t`, `step`, `sum`, or `/` for 1/sum."""

    function: str
    argument: tuple[Shape, ...] = ()
    scaled: bool = False
    """Whether a constant multiplies the whole argument, as in `sin(k*x)`."""


class Shape(NamedTuple):
    powers: tuple[str, ...] = ()
    """Sorted, with a name repeated for each power of it."""
    parts: tuple[Applied, ...] = ()

    def times(self, other: Shape) -> Shape:
        powers, parts = self.powers + other.powers, self.parts + other.parts
        return Shape(tuple(sorted(powers)), tuple(sorted(parts)))


ONE, CLOCK = Shape(), Shape((), (Applied(TIME),))


@lru_cache(maxsize=8192)
def names_of(*shapes: Shape) -> frozenset[str]:
    """The variables and inputs that they depend on, and `t`."""
    parts = [part for shape in shapes for part in shape.parts]
    inner = (names_of(*part.argument) if part.argument else {TIME} for part in parts)
    return frozenset().union(*(shape.powers for shape in shapes), *inner)


class Piece(NamedTuple):
    shape: Shape
    coefficient: Expr = Number(1.0)


class Kind(IntEnum):
    """A constant that plays several parts counts as the first of them.

    A variable counts from an origin, and a function's argument from a place.
    """

    EXPONENT, ORIGIN, PLACE, DENOMINATOR, INNER, COEFFICIENT = range(6)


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
    rows: Mapping[str, list[Piece]]
    """The terms of each rate. `x' = vx` has none."""
    roles: Mapping[str, Role]

    @property
    def terms(self) -> frozenset[tuple[str, Shape]]:
        return frozenset((x, piece.shape) for x, row in self.rows.items() for piece in row)


def structure_of(equation: Equation) -> Structure:
    moving, roles = frozenset((*equation.variables, *equation.inputs)), dict[str, Role]()
    rows: dict[str, list[Piece]] = {x: [] for x in equation.variables}
    for x, rate in equation.items():
        for sign, summand in signed_terms(rate) if rate != Number(0.0) else ():
            pieces, played = decompose(summand, moving)
            rows[x] += pieces if sign > 0 else _negated(pieces)
            _assign(roles, played.items())
    return Structure(rows, roles)


@lru_cache(maxsize=8192)
def decompose(expr: Expr, moving: frozenset[str]) -> tuple[list[Piece], dict[str, Role]]:
    """The terms of `expr`, and its constants' roles. Names that are not `moving` are constants."""
    decomposer = _Decomposer(moving)
    pieces = decomposer.pieces(expr)
    for piece in pieces:
        decomposer.assign(piece.coefficient, Role(Kind.COEFFICIENT, piece.shape))
    return list({piece.shape: piece for piece in pieces}.values()), decomposer.roles


def _assign(roles: dict[str, Role], offers: Iterable[tuple[str, Role]]) -> None:
    for name, role in offers:
        if name not in roles or role.kind < roles[name].kind:
            roles[name] = role


def _negated(pieces: list[Piece]) -> list[Piece]:
    return [Piece(piece.shape, -piece.coefficient) for piece in pieces]


def _is_constant(pieces: list[Piece]) -> bool:
    return len(pieces) == 1 and pieces[0].shape == ONE


def _constants(expr: Expr) -> list[str]:
    return [name for name in names_in(expr) if name != PI]


@dataclass(frozen=True)
class _Decomposer:
    moving: frozenset[str]
    roles: dict[str, Role] = field(default_factory=dict)

    def assign(self, expr: Expr, role: Role) -> None:
        _assign(self.roles, ((name, role) for name in _constants(expr)))

    def pieces(self, expr: Expr, point: Kind = Kind.ORIGIN) -> list[Piece]:
        if isinstance(expr, Name) and (expr.name in self.moving or expr.name == TIME):
            return [Piece(CLOCK if expr.name == TIME else Shape((expr.name,)))]
        if not isinstance(expr, Call):
            return [Piece(ONE, expr)]
        if (argument := step_argument(expr)) is not None:
            switched = self.pieces(argument, Kind.PLACE)
            return [Piece(ONE, expr)] if _is_constant(switched) else self.applied("step", switched)
        point = point if expr.function in ("+", "-", "neg", "*", "/", "**") else Kind.PLACE
        operands = [self.pieces(argument, point) for argument in expr.arguments]
        if all(map(_is_constant, operands)):
            return [Piece(ONE, expr)]
        left, right = operands[0], operands[-1]
        match expr.function, expr.arguments:
            case "-", (Name(a), Name(b)) if _is_constant(left) or _is_constant(right):
                # A variable that counts from an origin is still one term.
                x, origin = (a, b) if _is_constant(right) else (b, a)
                self.assign(Name(origin), Role(point, x))
                return left if x == a else _negated(right)
            case "min" | "max", (Name(x), Name(place)) if _is_constant(right):
                self.assign(Name(place), Role(Kind.PLACE, x))
            case "+", _:
                return left + right
            case "-", _:
                return left + _negated(right)
            case "neg", _:
                return _negated(left)
            case "*", _:
                return self.product(left, right)
            case "/", (_, denominator):
                return self.product(left, self.inverse(denominator, point))
            case "**", (_, Number(n)) if n in range(1, _HIGHEST_POWER + 1):
                if len(left) > 1:
                    return self.applied("whole power", left)
                return reduce(self.product, [left] * int(n))
            case "**", (_, exponent) if _is_constant(right):
                self.assign(exponent, Role(Kind.EXPONENT))
                return self.applied("**", left)
            case "**", _:
                return self.applied("exp", self.product(left, right))
        return self.applied(expr.function, [piece for operand in operands for piece in operand])

    def product(self, left: list[Piece], right: list[Piece]) -> list[Piece]:
        if len(left) * len(right) > _MOST_PIECES:
            right = self.applied("sum", right)
        return [
            Piece(a.shape.times(b.shape), a.coefficient * b.coefficient)
            for a in left
            for b in right
        ]

    def inverse(self, expr: Expr, point: Kind) -> list[Piece]:
        if isinstance(expr, Call) and expr.function == "*":
            return self.product(*(self.inverse(factor, point) for factor in expr.arguments))
        if (
            isinstance(expr, Call)
            and expr.function == "-"
            and self.moving.isdisjoint(names_in(expr.arguments[0]))
        ):
            # L - x is what is left of a total, and not x from an origin.
            expr = -expr.arguments[1] + expr.arguments[0]
        pieces = self.pieces(expr, point)
        if _is_constant(pieces):
            return [Piece(ONE, 1 / expr)]
        if (
            isinstance(expr, Call)
            and expr.function in ("**", "sqrt")
            and not pieces[0].shape.powers
        ):
            return pieces  # One over a power is another power.
        return self.applied("/", pieces)

    def applied(self, function: str, argument: list[Piece]) -> list[Piece]:
        kind = Kind.DENOMINATOR if function == "/" and len(argument) > 1 else Kind.INNER
        for piece in argument:
            self.assign(piece.coefficient, Role(kind, function))
        scaled = function != "/" and all(_constants(piece.coefficient) for piece in argument)
        shapes = tuple(sorted({piece.shape for piece in argument}))
        return [Piece(Shape((), (Applied(function, shapes, scaled),)))]
