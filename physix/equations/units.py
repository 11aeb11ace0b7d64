"""Units as columns and replies write them, read by pint. One that it does not know is a label."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import cache, lru_cache
from typing import TYPE_CHECKING, cast

import numpy as np

if TYPE_CHECKING:
    import pint

Powers = Mapping[str, Fraction]
"""The exponent of each symbol: m/s² is {"m": 1, "s": -2}."""

RADIAN = "rad"
_ANGLES = {"radian", "degree", "turn", "grade", "arcminute", "arcsecond", "milliradian"}
# pint works out powers, so it gets only short text whose exponents are single digits.
_SAFE = re.compile(r"(?:[^\W\d]|[ °%‰/*·()⁻]|\^\(?-?\d\)?(?![\d^*])|\b1(?= ?/)){1,40}")
# As loggers write them: W/m2, kg m-3. After a capital, as in N2, a digit is chemistry.
_BARE_POWER = re.compile(r"(?:(?<=[a-z])[2-4]|(?<=[A-Za-z])-[1-4])(?!\w)")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@cache
def _registry() -> "pint.UnitRegistry":
    import pint  # Takes half a second, which only measured files and unusual replies need.

    return pint.UnitRegistry()


@lru_cache(maxsize=256)
def _parsed(unit: str) -> "pint.Quantity | None":
    text = _BARE_POWER.sub(r"^\g<0>", unit.strip().replace("**", "^"))
    if not _SAFE.fullmatch(text):
        return None
    try:
        return _registry().Quantity(1.0, _registry().parse_units(text, as_delta=False))
    except Exception:  # Its tokenizer and evaluator share no base class of errors.
        return None


def powers(unit: str) -> Powers:
    if _parsed(unit) is None:
        return {unit: Fraction(1)}
    return {_registry().get_symbol(name): Fraction(n) for name, n in _names(unit).items()}


def written(unit: Powers) -> str:
    """`m/s²`. Empty for a pure number."""

    def factor(symbol: str, n: Fraction) -> str:
        compound_label = re.search(r"[ /*·]", symbol) and unit != {symbol: 1}
        return (f"({symbol})" if compound_label else symbol) + _exponent(n)

    def product(sign: int) -> list[str]:
        return [factor(symbol, sign * n) for symbol, n in unit.items() if sign * n > 0]

    above, below = product(1), product(-1)
    divisor = "·".join(below) if len(below) == 1 else f"({'·'.join(below)})"
    return f"{'·'.join(above) or 1}/{divisor}" if below else "·".join(above)


def _exponent(n: Fraction) -> str:
    if n.denominator > 1:
        return f"^{float(n):.3g}"
    return "" if n == 1 else str(n).translate(_SUPERSCRIPTS)


def _names(unit: str) -> dict[str, float]:
    parsed = _parsed(unit)
    return {} if parsed is None else cast(dict[str, float], dict(parsed.unit_items()))


def is_degrees(unit: str) -> bool:
    return _names(unit) == {"degree": 1}


def is_angle(unit: str) -> bool:
    return any(_names(unit) == {angle: 1} for angle in _ANGLES)


def has_dimension(unit: str) -> bool:
    """False for an angle, a pure number and a label."""
    parsed = _parsed(unit)
    return parsed is not None and not parsed.dimensionless


def dimension(unit: str) -> str:
    parsed = _parsed(unit)
    return unit if parsed is None else str(parsed.dimensionality)


def is_of_time(unit: str) -> bool:
    """True for `min` and `1/h²`."""
    parsed = _parsed(unit)
    return parsed is not None and set(parsed.dimensionality) == {"[time]"}


def converted(values: np.ndarray, unit: str, target: str) -> np.ndarray | None:
    """None if either is a label, or they measure different things."""
    source, goal = _parsed(unit), _parsed(target)
    if source is None or goal is None or not source.is_compatible_with(goal):
        return None
    return np.asarray(_registry().Quantity(values, source.units).to(goal.units).magnitude)


def size_in_si(unit: str) -> float | None:
    """0.01 for `cm`. None for a label."""
    if _parsed(unit) is None:
        return None
    sizes = ((_registry().get_base_units(name)[0], n) for name, n in _names(unit).items())
    return float(f"{math.prod(cast(float, size) ** n for size, n in sizes):.15g}")
