"""The expression tree that all of PhysiX shares."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Final

TIME = "t"
PI = "pi"

UNARY_FUNCTIONS = (
    "sin", "cos", "tan", "cot", "asin", "acos", "atan", "sinh", "cosh", "tanh",
    "exp", "log", "sqrt", "abs", "sign",
)  # fmt: skip
BINARY_FUNCTIONS = ("min", "max")


class _Arithmetic:
    """Lets code build trees as formulas: `-Name("k") * Name("x") ** 2`."""

    __slots__ = ()

    def __add__(self, other: Expr | float) -> Call:
        return call("+", self, other)

    def __radd__(self, other: float) -> Call:
        return call("+", other, self)

    def __sub__(self, other: Expr | float) -> Call:
        return call("-", self, other)

    def __rsub__(self, other: float) -> Call:
        return call("-", other, self)

    def __mul__(self, other: Expr | float) -> Call:
        return call("*", self, other)

    def __rmul__(self, other: float) -> Call:
        return call("*", other, self)

    def __truediv__(self, other: Expr | float) -> Call:
        return call("/", self, other)

    def __rtruediv__(self, other: float) -> Call:
        return call("/", other, self)

    def __pow__(self, other: Expr | float) -> Call:
        return call("**", self, other)

    def __neg__(self) -> Call:
        return call("neg", self)


# Nodes never change. `Final` says so, since a frozen one takes three times as long to make.
@dataclass(slots=True, unsafe_hash=True)
class Number(_Arithmetic):
    value: Final[float]


@dataclass(slots=True, unsafe_hash=True)
class Name(_Arithmetic):
    """A variable, a named constant, `t` or `pi`."""

    name: Final[str]


@dataclass(slots=True, unsafe_hash=True)
class Call(_Arithmetic):
    """One of + - * / ** and neg, or of `UNARY_FUNCTIONS` or `BINARY_FUNCTIONS`, applied."""

    function: Final[str]
    arguments: Final[tuple[Expr, ...]]


Expr = Number | Name | Call


def as_expr(value: _Arithmetic | float) -> Expr:
    if isinstance(value, Number | Name | Call):
        return value
    return Number(float(value))  # type: ignore[arg-type]


def call(function: str, *arguments: _Arithmetic | float) -> Call:
    return Call(function, tuple(map(as_expr, arguments)))


def walk(expr: Expr) -> Iterator[Expr]:
    """Every node, parents first and left to right."""
    pending = [expr]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Call):
            pending += node.arguments[::-1]


def names_in(*exprs: Expr) -> list[str]:
    """The distinct names, in order of appearance."""
    names: dict[str, None] = {}
    pending = [*exprs[::-1]]
    while pending:
        node = pending.pop()
        if type(node) is Call:
            pending += node.arguments[::-1]
        elif type(node) is Name:
            names[node.name] = None
    return list(names)


def substitute(expr: Expr, replacements: Mapping[str, Expr | float]) -> Expr:
    if isinstance(expr, Call):
        return Call(expr.function, tuple(substitute(a, replacements) for a in expr.arguments))
    if isinstance(expr, Name) and expr.name in replacements:
        return as_expr(replacements[expr.name])
    return expr


def signed_terms(expr: Expr, sign: int = 1) -> list[tuple[int, Expr]]:
    """The summands of `expr` as written, each with +1 or -1."""
    match expr:
        case Call("+", (left, right)):
            return signed_terms(left, sign) + signed_terms(right, sign)
        case Call("-", (left, right)):
            return signed_terms(left, sign) + signed_terms(right, -sign)
        case Call("neg", (operand,)):
            return signed_terms(operand, -sign)
    return [(sign, expr)]
