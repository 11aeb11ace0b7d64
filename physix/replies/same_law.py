"""Reads and compares the laws in a reply on their own, without the problem's variables."""

import re
from collections.abc import Mapping
from math import isclose, log

from physix.equations.equation import Equation
from physix.equations.expansion import expand
from physix.equations.forms import same_form
from physix.equations.greek import GREEK
from physix.equations.notation import with_primes
from physix.equations.reader import DIFFERENTIATED, read_equation
from physix.equations.tokens import looks_like_symbol
from physix.errors import InputError

ROUNDING_RTOL = 0.05
"""How far apart two roundings of one number may be."""

# A first derivative that is the whole left side of a statement: `x' =`.
_ALONE_ON_THE_LEFT = re.compile(r"(?:^|;) ?(\w+)' ?=")


def derivative_orders(text: str) -> dict[str, int]:
    """The highest order of each variable in `text`, which has primes. `mx'' + kx` has only x."""
    orders: dict[str, int] = {}
    alone = set(_ALONE_ON_THE_LEFT.findall(text))
    for name, primes in DIFFERENTIATED.findall(text):
        is_one_name = name in alone or name in GREEK or name[0] in "vd"
        if not is_one_name and looks_like_symbol(name[1:]):
            name = name[1:]  # Its first letter is a coefficient.
        orders[name] = max(len(primes), orders.get(name, 0))
    return orders


def try_reading(text: str, values: Mapping[str, float]) -> Equation | None:
    """The law with `values` filled in, or None if it cannot be read on its own."""
    try:
        return read_equation(text, derivative_orders(with_primes(text)), values).filled(values)
    except InputError:
        return None


def agree(one: Equation | None, other: Equation | None, tolerance: float = ROUNDING_RTOL) -> bool:
    """Whether both have the same form and, if no constant lacks a value, the same coefficients."""
    if one is None or other is None:
        return False
    if not same_form(_with_generic_values(one), _with_generic_values(other), one.variables):
        return False
    if one.constants or other.constants:
        return True
    other_rates = dict(other.items())
    for variable, rate in one.items():
        for ours, theirs in zip(expand(rate), expand(other_rates[variable]), strict=False):
            if not _is_same_coefficient(ours.coefficient, theirs.coefficient, tolerance):
                return False
    return True


def _is_same_coefficient(one: complex, other: complex, tolerance: float) -> bool:
    """Whether they agree in size and in sign. That of a sine is complex."""
    return isclose(abs(one), abs(other), rel_tol=tolerance) and (one / other).real > 0


def _with_generic_values(equation: Equation) -> Equation:
    """Give the constants irrational values, at which no terms cancel by accident."""
    return equation.filled({name: log(n + 3) for n, name in enumerate(equation.constants)})
