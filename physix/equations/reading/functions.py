"""The functions that an equation may call, each reduced to those of the tree."""

import math
from collections.abc import Callable
from functools import partial, reduce

from physix.equations.tree import BINARY_FUNCTIONS, UNARY_FUNCTIONS, Expr, call
from physix.errors import InputError

_SYNONYMS = {
    "arcsin": "asin", "arccos": "acos", "arctan": "atan", "ln": "log", "fabs": "abs",
    "absolute": "abs", "sgn": "sign", "signum": "sign", "minimum": "min", "maximum": "max",
    "power": "pow", "arctan2": "atan2", "step": "heaviside",
}  # fmt: skip

_UNARY: dict[str, Callable[..., Expr]] = {
    **{name: partial(call, name) for name in UNARY_FUNCTIONS},
    "sec": lambda x: 1 / call("cos", x),
    "csc": lambda x: 1 / call("sin", x),
    "sech": lambda x: 1 / call("cosh", x),
    "coth": lambda x: 1 / call("tanh", x),
    "log10": lambda x: call("log", x) / math.log(10),
    "log2": lambda x: call("log", x) / math.log(2),
    "heaviside": lambda x: (1 + call("sign", x)) / 2,
}
_BINARY: dict[str, Callable[..., Expr]] = {
    **{name: partial(call, name) for name in BINARY_FUNCTIONS},
    "pow": lambda x, y: x**y,
    "hypot": lambda x, y: call("sqrt", x**2 + y**2),
    "atan2": lambda y, x: 2 * call("atan", y / (call("sqrt", x**2 + y**2) + x)),
}

_LOWER_CASE = {*_UNARY, *_BINARY, *_SYNONYMS}
FUNCTIONS = frozenset(_LOWER_CASE | {name.title() for name in _LOWER_CASE})
LISTED_FUNCTIONS = " ".join(UNARY_FUNCTIONS + BINARY_FUNCTIONS)


def apply_function(spelling: str, arguments: list[Expr]) -> Expr:
    name = _SYNONYMS.get(spelling.lower(), spelling.lower())
    if name in _UNARY and len(arguments) == 1:
        return _UNARY[name](*arguments)
    if name in _BINARY and len(arguments) == 2:
        return _BINARY[name](*arguments)
    if name in BINARY_FUNCTIONS and len(arguments) > 2:
        return reduce(_BINARY[name], arguments)
    wanted = "one argument" if name in _UNARY else "two arguments"
    raise InputError(f"'{spelling}' takes {wanted}, not {len(arguments)}.")
