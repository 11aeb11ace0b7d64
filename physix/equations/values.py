"""Reading a number that may be followed by its unit, as in `9.81 m/s^2` or `1.5 x 10^3 [cm]`."""

import re
from collections.abc import Collection

from physix.equations.units import size_in_si

NUMBER = r"[-+]?(?:\d{1,30}+(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d+)?"
"""The pattern of a number such as `-1.5e3`. Its possessive parts limit backtracking."""

# One SI unit, with any power: `kg`, `N m` or `s^-2`.
_SI_UNIT = (
    r"(?:kg|rad(?:ians?)?|mol|Hz|Pa|[oO]hms?|Omega|sec(?:onds?)?|met(?:er|re)s?|days?|years?|°C"
    r"|N\s?[ms]|[msNJWKCVAFHT])(?:\s*(?:\^|\*\*)\s*\(?-?\d\)?|\d)?"
)
# Up to six of those: `kg m/s^2` or `per second`. Prefixed units, degrees and percent are left
# out, since dropping them would change the number.
_SI_UNITS = rf"(?:(?:1?\s*/|per)\s*)?{_SI_UNIT}(?:\s*(?:[*/]|per|\s)\s*\(?{_SI_UNIT}\)?){{0,5}}"
# `1.5`, `1.5e-3` or `1.5 x 10^(-3)`.
_VALUE = (
    r"(?P<mantissa>[-+]?(?:\d++\.?\d*+|\.\d+))"
    r"(?:[eE](?P<exponent>[-+]?\d+)|\s*[*x]\s*10\^\(?(?P<power_of_ten>[-+]?\d+)\)?)?"
)
_SI_VALUE = re.compile(rf"{_VALUE}(?:\s+[(\[]?{_SI_UNITS}[)\]]?|°C)?")
# `5 [cm]`, `5 cm` or `5 1/s`.
_VALUE_WITH_ANY_UNIT = re.compile(
    rf"{_VALUE}\s*(?:[(\[](?P<bracketed>.+)[)\]]|(?P<bare>(?:[^\W\d]|[°%/]|1 ?/).*))"
)
# Plain notation spells these out, and pint needs the signs.
_SIGNS = {"mu ": "µ", "mu": "µ", " Omega": "Ω", "Omega": "Ω", "per ": "/", "° ": "°"}


def si_value(text: str) -> float | None:
    """The number in `9.81` or `9.81 m/s^2`. None for anything else, `5 cm` included."""
    found = _SI_VALUE.fullmatch(text.strip())
    return None if found is None else _number(found)


def _number(found: re.Match[str]) -> float:
    exponent = found["exponent"] or found["power_of_ten"] or 0
    return float(f"{found['mantissa']}e{exponent}")


def number_and_unit(text: str, names: Collection[str] = ()) -> tuple[float, str] | None:
    """The number and the unit in `5 cm`, or None. `2 g` is a product if g is among `names`."""
    found = _VALUE_WITH_ANY_UNIT.fullmatch(text.strip())
    if found is None:
        return None
    unit = (found["bracketed"] or found["bare"]).strip()
    if re.fullmatch(r"\w+", unit) and unit in (*names, "pi", "e"):
        return None
    for spelled, sign in _SIGNS.items():
        unit = unit.replace(spelled, sign)
    unit = re.sub("^/", "1/", unit)
    return None if size_in_si(unit) is None else (_number(found), unit)
