"""The number in a value such as `9.81 m/s^2`, and what its unit does to it."""

import re
from collections.abc import Collection, Mapping

from physix.equations import units

NUMBER = r"[-+]?(?:\d{1,30}+(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d+)?"

_UNIT = (
    r"(?:kg|rad(?:ians?)?|mol|Hz|Pa|[oO]hms?|Omega|sec(?:onds?)?|met(?:er|re)s?|days?|years?|°C"
    r"|N\s?[ms]|[msNJWKCVAFHT])(?:\s*(?:\^|\*\*)\s*\(?-?\d\)?|\d)?"
)
# Prefixed units, degrees and percent are left out: dropping them would change the number.
_UNITS = rf"(?:(?:1?\s*/|per)\s*)?{_UNIT}(?:\s*(?:[*/]|per|\s)\s*\(?{_UNIT}\)?){{0,5}}"
_VALUE = r"([-+]?(?:\d++\.?\d*+|\.\d+))(?:[eE]([-+]?\d+)|\s*[*x]\s*10\^\(?([-+]?\d+)\)?)?"
_QUANTITY = re.compile(rf"{_VALUE}(?:\s+[(\[]?{_UNITS}[)\]]?|°C)?")
_WITH_ANY_UNIT = re.compile(rf"{_VALUE}\s*(?:[(\[](.+)[)\]]|((?:[^\W\d]|[°%/]|1 ?/).*))")
_INSIDE_A_WAVE = re.compile(r"\b(?:sin|cos|tan)\s*\((?:[^()]|\([^()]*\))*\)")
_PREFIX_NAMES = {"mu ": "µ", "mu": "µ", " Omega": "Ω", "Omega": "Ω", "per ": "/", "° ": "°"}


def read_quantity(text: str) -> float | None:
    """The number in `9.81` or `9.81 m/s^2`. None for anything else."""
    found = _QUANTITY.fullmatch(text.strip())
    return None if found is None else _number(found)


def _number(found: re.Match[str]) -> float:
    return float(f"{found[1]}e{found[2] or found[3] or 0}")


def with_unit(text: str, names: Collection[str]) -> tuple[float, str] | None:
    """The number and the unit. The `g` of `2 g` is none where it is one of the law's `names`."""
    found = _WITH_ANY_UNIT.fullmatch(text.strip())
    if found is None:
        return None
    unit = (found[4] or found[5]).strip()
    if re.fullmatch(r"\w+", unit) and unit in (*names, "pi", "e"):
        return None
    for spelled, sign in _PREFIX_NAMES.items():
        unit = unit.replace(spelled, sign)
    unit = "1" * unit.startswith("/") + unit
    return None if units.size_in_si(unit) is None else (_number(found), unit)


def values_with_units(given: Mapping[str, str], law: str) -> dict[str, float]:
    """Those of the law's constants whose unit leaves no doubt about the number that is meant.

    A lone unit of time, such as minutes, is the data's own. Units that are mixed, as in 50 cm and
    9.81 m/s², go to SI, and so do degrees in a phase. A lone `5 cm` could mean 5 or 0.05.
    """
    names = set(re.findall(r"[A-Za-z]\w*", law))
    found = {name: with_unit(text, names) for name, text in given.items()}
    quantities = {name: pair for name, pair in found.items() if pair}
    written = [unit for _, unit in quantities.values()]
    physical = [unit for unit in written if units.has_dimension(unit)]
    physical = [unit for unit in physical if not units.is_of_time(unit)]
    scaled = {symbol for unit in written for symbol in units.powers(unit)}
    one_of_each = len({units.dimension(symbol) for symbol in scaled}) == len(scaled)
    outside_waves = re.findall(r"[A-Za-z]\w*", _INSIDE_A_WAVE.sub("", law))
    values: dict[str, float] = {}
    for name, (number, unit) in quantities.items():
        size = units.size_in_si(unit) or 1.0
        if units.is_angle(unit):
            values |= {} if size != 1 and name in outside_waves else {name: number * size}
        elif size == 1 or (one_of_each and (units.is_of_time(unit) or _shared(unit, written))):
            values[name] = number
        elif len(physical) > 1 or units.is_of_time(unit):
            values[name] = number * size
    return values


def _shared(unit: str, written: list[str]) -> bool:
    """Whether other values use its symbols too, as in `2 mg/L` and `0.5 mg/(L h)`."""
    return all(
        units.is_of_time(symbol) or sum(symbol in units.powers(other) for other in written) > 1
        for symbol in units.powers(unit)
    )
