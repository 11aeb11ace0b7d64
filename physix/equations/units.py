"""Units: their spellings, what they measure, and their conversion by pint.

A unit that pint does not know is a label, which equals only itself.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from functools import cache, lru_cache
from typing import TYPE_CHECKING, cast
from unicodedata import normalize

import numpy as np

if TYPE_CHECKING:
    import pint

Powers = Mapping[str, Fraction]
"""The exponent of each symbol: m/s² is {"m": 1, "s": -2}."""

RADIAN = "rad"
DEGREE = "deg"
HALF_TURN = 180.0
"""In degrees."""
SECONDS = {"d": 86_400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3}
"""The length of each of these units of time."""
PREFIXES = {
    "p": 1e-12, "n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "c": 1e-2,
    "": 1.0, "k": 1e3, "M": 1e6, "G": 1e9,
}  # fmt: skip


# Spellings.

_TIME_SPELLINGS = {
    "s": "s|secs?|seconds?|sekunden?|segundos?|secondes?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "µs": "[uµμ]s|usecs?|micros|microseconds?",
    "ns": "ns|nanoseconds?",
    "min": "mins?|minutes?|minuten|minutos",
    "h": "h|hrs?|hours?|stunden?|horas?|heures?",
    "d": "days?|tage?|d[ií]as?|jours?",
    "week": "weeks?",
    "month": "months?",
    "year": "yrs?|years?|jahre?|años?|années?",
}
_TIME_UNITS = {
    unit: re.compile(pattern, re.IGNORECASE) for unit, pattern in _TIME_SPELLINGS.items()
}
_DEGREES = "[°º˚]|deg(?:rees?|r[eé]s?)?|grad(?:os?|i|en)?|graus"
# pint reads these as other units, or not at all.
_RESPELLED = {
    "℃": "°C", "℉": "°F", "RPM": "rpm", "Nm": "N·m",
    "volt": "V", "volts": "V", "Ohm": "ohm", "Ohms": "ohm",
}  # fmt: skip
# One common unit, with any prefix and power: `mV`, `degrees C` or `s^-2`.
_ATOM = (
    r"(?:[pnuµμmckMGh]?(?:m|s|g|V|A|N|K|T|W|J|F|Hz|Pa|Ω|L|mol|bar|rad|lx)|[°º*] ?[CF]?|%|C"
    rf"|℃|℉|(?i:volts?|amps?|amperes?|ohms?|(?:{_DEGREES}) ?[cf]?|radians?|met(?:er|re)s?|celsius"
    r"|kelvin|counts?|px|pixels?|lux|ppm|rpm|db|min|a\.u\.))(?:\^?-?\d|[²³])?"
)
# One of those, or a product or quotient of them: `m/s²` or `1/s`.
_COMMON_UNIT = re.compile(rf"(?:1|{_ATOM})(?:[/·*]{_ATOM})+|{_ATOM}")


def time_unit(text: str) -> str:
    """The usual spelling of a unit of time, or nothing if `text` is not one."""
    return next((unit for unit, pattern in _TIME_UNITS.items() if pattern.fullmatch(text)), "")


def is_unit(text: str) -> bool:
    """Whether `text` is a common unit. Stricter than pint, to which most short words are units."""
    return bool(_COMMON_UNIT.fullmatch(text) or time_unit(text))


def standard_unit(text: str) -> str:
    """The usual spelling: `s` for `sec`, `°C` for `degC`. An unknown unit stays as it is."""
    text = text.strip("()[] ").replace("*C", "°C")
    respelled = _RESPELLED.get(text) or _RESPELLED.get(text.lower())
    if respelled:
        return respelled
    if text == DEGREE:
        return text
    degrees = re.fullmatch(rf"(?:{_DEGREES}) ?(?P<scale>[CF]?)", text, re.IGNORECASE)
    if degrees:
        return f"°{degrees['scale'].upper()}"
    if len(text) == 1:  # S is the siemens and H the henry, and neither is a time.
        return text
    return time_unit(text) or text


# Reading and writing a unit as powers of symbols.

# These are labels, though pint would read some as units: pH as the picohenry.
_LABELS = ("pH", "%RH", "RH", "AU", "au", "OD", "a.u.")
# pint works out powers, so it gets only short text whose exponents are single digits.
_SAFE_FOR_PINT = re.compile(r"(?:[^\W\d]|[ °%‰/*·()⁻]|\^\(?-?\d\)?(?![\d^])|\b1(?= ?/)){1,40}")
# A power as loggers write it: W/m2, kg m-3. After a capital, as in N2, a digit is chemistry.
_BARE_POWER = re.compile(r"(?:(?<=[a-z])[2-4]|(?<=[A-Za-z])-[1-4])(?!\w)")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@cache
def _registry() -> "pint.UnitRegistry":
    import pint  # Takes half a second, which only measured files and unusual replies need.

    return pint.UnitRegistry()


@lru_cache(maxsize=256)
def _parsed(unit: str) -> "pint.Quantity | None":
    """One of `unit`, as pint's quantity. None for a label."""
    text = unit if "(" in unit else standard_unit(unit)
    text = text.replace("**", "^")
    text = re.sub(r"\bN(?=(m|s|ms)\b)", "N·", text)  # Nm, Ns and Nms are products.
    text = _BARE_POWER.sub(r"^\g<0>", text)
    # To pint, a px is 1/96 inch. A pixel has no fixed size.
    text = re.sub(r"\b(px|pix)\b", "pixel", text)
    if unit in _LABELS or not _SAFE_FOR_PINT.fullmatch(text):
        return None
    # Outside the `try`, so that a failure to import pint is not taken for an unknown unit.
    registry = _registry()
    try:
        return registry.Quantity(1.0, registry.parse_units(text, as_delta=False))
    except Exception:  # Its tokenizer and evaluator share no base class of errors.
        return None


def _names(unit: str) -> dict[str, float]:
    """The exponent of each of pint's names: `{"meter": 1, "second": -2}`. Empty for a label."""
    parsed = _parsed(unit)
    return {} if parsed is None else cast(dict[str, float], dict(parsed.unit_items()))


def powers(unit: str) -> Powers:
    """A label counts as one symbol."""
    if _parsed(unit) is None:
        return {unit: Fraction(1)}
    return {_symbol(name): Fraction(n) for name, n in _names(unit).items()}


def _symbol(name: str) -> str:
    """The symbol for one of pint's names: `mL` for `milliliter`."""
    symbol = _registry().get_symbol(name)
    if name.endswith("liter"):
        return symbol[:-1] + "L"
    return "px" if name == "pixel" else normalize("NFC", symbol)


def written(unit: Powers) -> str:
    """The unit as text, such as `m/s²`. Empty for a pure number."""

    def raised(symbol: str, n: Fraction) -> str:
        # A label such as foxes/plot needs brackets, unless it is the whole unit.
        if re.search(r"[ /*·]", symbol) and unit != {symbol: 1}:
            symbol = f"({symbol})"
        return symbol + _exponent(n)

    above = [raised(symbol, n) for symbol, n in unit.items() if n > 0]
    below = [raised(symbol, -n) for symbol, n in unit.items() if n < 0]
    numerator = "·".join(above)
    if not below:
        return numerator
    denominator = below[0] if len(below) == 1 else f"({'·'.join(below)})"
    return f"{numerator or 1}/{denominator}"


def _exponent(n: Fraction) -> str:
    if n.denominator > 1:
        return f"^{float(n):.3g}"
    return "" if n == 1 else str(n).translate(_SUPERSCRIPTS)


# What a unit measures.

_ANGLES = {"radian", "degree", "turn", "grade", "arcminute", "arcsecond", "milliradian"}


def is_degrees(unit: str) -> bool:
    return _names(unit) == {"degree": 1}


def is_angle(unit: str) -> bool:
    return any(_names(unit) == {angle: 1} for angle in _ANGLES)


def has_dimension(unit: str) -> bool:
    """False for an angle, a pure number and a label."""
    parsed = _parsed(unit)
    return parsed is not None and not parsed.dimensionless


def dimension(unit: str) -> str:
    """A key that two units share if they measure the same thing. A label is its own key."""
    parsed = _parsed(unit)
    if parsed is None:
        return unit
    # Sorted, since pint lists a dimension's parts in the order of the units that it came from.
    exponents = sorted((name, complex(n).real) for name, n in parsed.dimensionality.items())
    return str(exponents) if exponents else "dimensionless"


def is_of_time(unit: str) -> bool:
    """True for `min` and `1/h²`."""
    parsed = _parsed(unit)
    return parsed is not None and set(parsed.dimensionality) == {"[time]"}


def is_electrical(unit: str) -> bool:
    """True for `µC`, `mH` and `kΩ`."""
    parsed = _parsed(unit)
    return parsed is not None and "[current]" in parsed.dimensionality


def is_temperature_scale(unit: str) -> bool:
    """Whether its zero is not absolute zero."""
    return _names(unit) in ({"degree_Celsius": 1}, {"degree_Fahrenheit": 1})


# Conversion.

# The named units that `simplest` may give, in the order in which it tries them.
_NAMED_UNITS = ("F", "\N{GREEK CAPITAL LETTER OMEGA}", "H", "g", "N", "J", "W", "V", "A", "Pa")
_DERIVED_UNITS = tuple(name for name in _NAMED_UNITS if name != "g")


def factor(unit: str, target: str) -> float | None:
    """The factor that converts a difference or a rate from `unit` to `target`.

    None if either is a label, or they measure different things. An empty unit is a pure number.
    """
    if unit == target:
        return 1.0
    size = size_in_si(unit) if unit else 1.0
    target_size = size_in_si(target) if target else 1.0
    dimensions = {dimension(each) if each else "dimensionless" for each in (unit, target)}
    if size is None or target_size is None or len(dimensions) > 1:
        return None
    ratio = size / target_size
    if not (_holds_angle(unit) or _holds_angle(target)):
        return ratio
    # A hertz is a turn a second, where pint takes it for a radian a second.
    turns = int(_holds_hertz(unit)) - int(_holds_hertz(target))
    return ratio * (2 * math.pi) ** turns


def _holds_angle(unit: str) -> bool:
    return bool(unit) and any(name in _ANGLES or "revolution" in name for name in _names(unit))


def _holds_hertz(unit: str) -> bool:
    return bool(unit) and any("hertz" in name for name in _names(unit))


def simplest(unit: str) -> str:
    """`µF` for `ms/kΩ`. A unit that is no such quotient of named ones stays as it is."""
    if unit == "N·m":  # A torque is never given in joules.
        return unit
    symbols = powers(unit)
    if len(symbols) < 2 or not any(symbol.endswith(_DERIVED_UNITS) for symbol in symbols):
        return unit
    for name in _NAMED_UNITS:
        if dimension(name) != dimension(unit):
            continue
        for prefix in ("", "p", "n", "µ", "m", "k", "M"):
            size = factor(unit, prefix + name)
            if size is not None and math.isclose(size, 1):
                return prefix + name
    return unit


def in_base_units(unit: str) -> str:
    """`kg/s²` for `N/m`."""
    if _parsed(unit) is None:
        return unit
    # One at a time, since pint refuses a product that holds °C.
    registry = _registry()
    bases = [registry.get_base_units(name)[1] ** n for name, n in _names(unit).items()]
    product = math.prod(bases, start=registry.dimensionless)
    return written(powers(f"{product:~C}"))  # pint's compact format, with symbols.


def in_si_units(unit: str) -> str:
    """`m/s²` for `cm/ms²`, and `V/s` for `mV/min`. A longer mixture is given in base units."""
    symbols = {symbol: n for symbol, n in powers(unit).items() if not is_angle(symbol)}
    derived_by_dimension = {dimension(name): name for name in _DERIVED_UNITS}
    total: dict[str, Fraction] = defaultdict(Fraction)
    for symbol, n in symbols.items():
        derived = derived_by_dimension.get(dimension(symbol)) if len(symbols) <= 2 else None
        for si_symbol, m in powers(derived or in_base_units(symbol)).items():
            total[si_symbol] += n * m
    return written({symbol: n for symbol, n in total.items() if n and symbol != RADIAN})


def converted(values: np.ndarray, unit: str, target: str) -> np.ndarray | None:
    """`values` in the unit `target`. None if either is a label, or they measure other things."""
    unit = standard_unit(unit)
    target = standard_unit(target)
    if unit == target:
        return values
    if unit in SECONDS and target in SECONDS:  # Exactly, so that equal times stay equal.
        return values * SECONDS[unit] / SECONDS[target]
    parsed = _parsed(unit)
    parsed_target = _parsed(target)
    size = factor(unit, target)
    if parsed is None or parsed_target is None or size is None:
        return None
    if not (is_temperature_scale(unit) or is_temperature_scale(target)):
        return values * size
    quantity = _registry().Quantity(values, parsed.units)
    return np.asarray(quantity.to(parsed_target.units).magnitude)


def size_in_si(unit: str) -> float | None:
    """0.01 for `cm`. None for a label."""
    if _parsed(unit) is None:
        return None
    size: float = 1
    for name, n in _names(unit).items():
        size *= cast(float, _registry().get_base_units(name)[0]) ** n
    return float(f"{size:.15g}")  # Rounded, so that the size of g/mL is exactly 1000.
