"""One expression, over arrays."""

from collections.abc import Mapping

import numpy as np

from physix.equations import Expr, Name, Number
from physix.equations.tree import PI

_FUNCTIONS = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power,
    "neg": np.negative, "sin": np.sin, "cos": np.cos, "tan": np.tan,
    "cot": lambda angle: 1 / np.tan(angle), "asin": np.arcsin, "acos": np.arccos,
    "atan": np.arctan, "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "exp": np.exp,
    "log": np.log, "sqrt": np.sqrt, "abs": np.abs, "sign": np.sign,
    "min": np.minimum, "max": np.maximum,
}  # fmt: skip


def evaluate(expr: Expr, values: Mapping[str, np.ndarray | float]) -> np.ndarray:
    """`expr`, in the shape that all of `values` broadcast to. NaN where it is undefined."""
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
    return _FUNCTIONS[expr.function](*[compute(a, values) for a in expr.arguments])  # type: ignore[operator]
