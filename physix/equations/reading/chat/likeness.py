"""Whether two statements of a law say the same, as the steps of a derivation do."""

import re
from collections.abc import Mapping
from math import isclose, log

from physix.equations.equation import Equation
from physix.equations.expansion import expand
from physix.equations.forms import same_form
from physix.equations.reading.derivatives import with_primes
from physix.equations.reading.notation import GREEK
from physix.equations.reading.reader import DIFFERENTIATED, read_equation
from physix.equations.reading.vocabulary import looks_like_symbol
from physix.errors import InputError

ROUNDING = 0.05
"""How far apart two writings of one number may be."""


def differentiated(text: str) -> dict[str, int]:
    """The highest order of each variable in `text`, which has primes. `mx'' + kx` has only x."""
    orders: dict[str, int] = {}
    for name, primes in DIFFERENTIATED.findall(text):
        alone = re.search(rf"(?:^|;) ?{name}' ?=", text)
        if not alone and name[0] not in "vd" and looks_like_symbol(name[1:]):
            name = name if name in GREEK else name[1:]
        orders[name] = max(len(primes), orders.get(name, 0))
    return orders


def attempt(text: str, values: Mapping[str, float]) -> Equation | None:
    """The law with `values` filled in, or None if it cannot be read on its own."""
    try:
        return read_equation(text, differentiated(with_primes(text)), values).filled(values)
    except InputError:
        return None


def agree(one: Equation | None, other: Equation | None, tolerance: float = ROUNDING) -> bool:
    """In form where either has constants without values, and otherwise in their numbers too."""
    if one is None or other is None:
        return False
    if not same_form(_generic(one), _generic(other), one.variables):
        return False
    if one.constants or other.constants:
        return True
    rates = dict(other.items())
    return all(
        isclose(abs(ours.coefficient), abs(theirs.coefficient), rel_tol=tolerance)
        and (ours.coefficient / theirs.coefficient).real > 0
        for x, rate in one.items()
        for ours, theirs in zip(expand(rate), expand(rates[x]), strict=False)
    )


def _generic(equation: Equation) -> Equation:
    """Values at which no terms cancel by accident."""
    return equation.filled({name: log(n + 3) for n, name in enumerate(equation.constants)})
