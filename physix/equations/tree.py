"""The expression tree that all of PhysiX shares, and the limits on its size."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np

from physix.errors import InputError

TIME = "t"
PI = "pi"

UNARY_FUNCTIONS = (
    "sin", "cos", "tan", "cot", "asin", "acos", "atan", "sinh", "cosh", "tanh",
    "exp", "log", "sqrt", "abs", "sign",
)  # fmt: skip
BINARY_FUNCTIONS = ("min", "max")

MAX_NESTING = 32
# A sum is as deep as it is long. This keeps every recursive walk far from Python's own limit.
MAX_DEPTH = 120
# Definitions can double an expression on each line, so the text's length does not bound this.
MAX_NODES = 2_000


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


# Nodes never change. They use `Final`, since a frozen dataclass takes three times as long to make.
@dataclass(slots=True, unsafe_hash=True)
class Number(_Arithmetic):
    value: Final[float]


@dataclass(slots=True, unsafe_hash=True)
class Name(_Arithmetic):
    """A variable, a named constant, `t` or `pi`."""

    name: Final[str]


@dataclass(slots=True, unsafe_hash=True)
class Call(_Arithmetic):
    """An operation on arguments: + - * / **, neg, or one of the unary and binary functions."""

    function: Final[str]
    arguments: Final[tuple[Expr, ...]]


Expr = Number | Name | Call


def as_expr(value: _Arithmetic | float) -> Expr:
    if isinstance(value, Number | Name | Call):
        return value
    return Number(float(value))  # type: ignore[arg-type]


def call(function: str, *arguments: _Arithmetic | float) -> Call:
    return Call(function, tuple(map(as_expr, arguments)))


def heaviside(argument: Expr) -> Call:
    """The unit step, written with `sign` because the integrator locates the jumps of that."""
    return (1 + call("sign", argument)) / 2


def step_argument(expr: Expr) -> Expr | None:
    """The argument of `expr`, if that is a `heaviside`."""
    match expr:
        case Call("/", (Call("+", (Number(1.0), Call("sign", (argument,)))), Number(2.0))):
            return argument
    return None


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


def too_nested() -> InputError:
    return InputError(f"The equation is nested more than {MAX_NESTING} levels deep. Flatten it.")


def names_within_limits(expr: Expr) -> list[str]:
    """The names in `expr` in order, repeats included. Raises `InputError` if it is too large."""
    names: list[str] = []
    if _collect_names(expr, names, MAX_DEPTH, MAX_NODES) >= 0:
        return names
    raise InputError(
        f"The equation is too large: the limits are {MAX_NODES:,} symbols and {MAX_DEPTH} "
        "operations in a chain. Use fewer terms."
    )


def _collect_names(expr: Expr, names: list[str], depth_left: int, nodes_left: int) -> int:
    """Append the names in `expr` to `names`. Returns the nodes still allowed, or -1 if too many."""
    if not depth_left or nodes_left <= 0:
        return -1
    nodes_left -= 1
    if type(expr) is Name:
        names.append(expr.name)
    elif type(expr) is Call:
        for argument in expr.arguments:
            nodes_left = _collect_names(argument, names, depth_left - 1, nodes_left)
    return nodes_left


_NUMPY_FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power,
    "neg": np.negative, "sin": np.sin, "cos": np.cos, "tan": np.tan,
    "cot": lambda angle: 1 / np.tan(angle), "asin": np.arcsin, "acos": np.arccos,
    "atan": np.arctan, "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "exp": np.exp,
    "log": np.log, "sqrt": np.sqrt, "abs": np.abs, "sign": np.sign,
    "min": np.minimum, "max": np.maximum,
}  # fmt: skip


def evaluate(expr: Expr, values: Mapping[str, np.ndarray | float]) -> np.ndarray:
    """The value of `expr`, in the shape that all `values` broadcast to. NaN where undefined."""
    with np.errstate(all="ignore"):
        result = np.asarray(compute(expr, values), dtype=float)
    shape = np.broadcast_shapes(*(np.shape(value) for value in values.values()))
    return result if result.shape == shape else np.full(shape, result)


def compute(expr: Expr, values: Mapping[str, np.ndarray | float]) -> np.ndarray | float:
    """`evaluate` for inner loops: it leaves warnings and broadcasting to the caller."""
    if isinstance(expr, Name):
        return np.pi if expr.name == PI else values[expr.name]
    if isinstance(expr, Number):
        return expr.value
    arguments = [compute(argument, values) for argument in expr.arguments]
    return _NUMPY_FUNCTIONS[expr.function](*arguments)
