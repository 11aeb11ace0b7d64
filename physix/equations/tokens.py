"""The tokens of an equation: which words are functions, and which look like symbols."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

from physix.equations.greek import GREEK
from physix.equations.tree import BINARY_FUNCTIONS, UNARY_FUNCTIONS, Expr, call, heaviside
from physix.errors import InputError

_SYNONYMS = {
    "arcsin": "asin", "arccos": "acos", "arctan": "atan", "ln": "log", "fabs": "abs",
    "absolute": "abs", "sgn": "sign", "signum": "sign", "minimum": "min", "maximum": "max",
    "power": "pow", "arctan2": "atan2", "step": "heaviside",
}  # fmt: skip

# What builds the tree for each function. Those that the tree lacks are written with those it has.
_UNARY: dict[str, Callable[..., Expr]] = {
    **{name: partial(call, name) for name in UNARY_FUNCTIONS},
    "sec": lambda x: 1 / call("cos", x),
    "csc": lambda x: 1 / call("sin", x),
    "sech": lambda x: 1 / call("cosh", x),
    "coth": lambda x: 1 / call("tanh", x),
    "log10": lambda x: call("log", x) / math.log(10),
    "log2": lambda x: call("log", x) / math.log(2),
    "heaviside": heaviside,
}
_BINARY: dict[str, Callable[..., Expr]] = {
    **{name: partial(call, name) for name in BINARY_FUNCTIONS},
    "pow": lambda x, y: x**y,
    "hypot": lambda x, y: call("sqrt", x**2 + y**2),
    # The tangent half-angle formula, which needs no cases for the quadrants.
    "atan2": lambda y, x: 2 * call("atan", y / (call("sqrt", x**2 + y**2) + x)),
}

_LOWER_CASE = {*_UNARY, *_BINARY, *_SYNONYMS}
FUNCTIONS = frozenset(_LOWER_CASE | {name.title() for name in _LOWER_CASE})
"""Every spelling that is read as a function."""
LISTED_FUNCTIONS = " ".join(UNARY_FUNCTIONS + BINARY_FUNCTIONS)
"""The functions that prompts and error messages name."""

# Letters, and then any index: `k`, `c2` or `omega_0`.
_SYMBOL = re.compile(r"(?P<stem>[A-Za-z]+?)(_\w+|\d+)?")


def apply_function(spelling: str, arguments: list[Expr]) -> Expr:
    """The tree for a call of one of `FUNCTIONS`. `min` and `max` take two arguments or more."""
    name = _SYNONYMS.get(spelling.lower(), spelling.lower())
    if name in _UNARY and len(arguments) == 1:
        return _UNARY[name](*arguments)
    if name in _BINARY and len(arguments) == 2:
        return _BINARY[name](*arguments)
    if name in BINARY_FUNCTIONS and len(arguments) > 2:
        return reduce(_BINARY[name], arguments)
    wanted = "one argument" if name in _UNARY else "two arguments"
    raise InputError(f"'{spelling}' takes {wanted}, not {len(arguments)}.")


def looks_like_symbol(name: str) -> bool:
    """True for `k`, `c2` and `omega_0`; false for words such as `besselj` and `because`."""
    found = _SYMBOL.fullmatch(name)
    return found is not None and (len(found["stem"]) == 1 or found["stem"] in GREEK)


@dataclass(slots=True)
class Token:
    kind: str
    """`number`, `name`, `function`, `end`, or the sign itself."""
    text: str
    adjacent: bool
    """Whether it follows the token before it with no space between."""
