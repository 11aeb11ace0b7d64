"""Units as instruments write them. They are labels until two of them meet."""

import re

import numpy as np

from physix.equations import units

PREFIXES = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "c": 1e-2}
PREFIXES |= {"": 1.0, "k": 1e3, "M": 1e6, "G": 1e9}

_SPELLED = {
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
SECONDS = {"d": 86_400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3}
# What the last field of 2:30 counts, under a header that gives this unit.
LAST_FIELD = {"h": "min", "min": "s"}
_TIME_UNITS = {unit: re.compile(pattern, re.IGNORECASE) for unit, pattern in _SPELLED.items()}
_CLOCKS = {
    "min": re.compile(r"(h+|hrs?|hours?)[:.,] ?(m+|min\w*)"),
    "s": re.compile(r"(m+|min\w*)[:.,] ?(s+|sec\w*)"),
}
_ATOM = (
    r"(?:[pnuµμmckMGh]?(?:m|s|g|V|A|N|K|T|W|J|F|Hz|Pa|Ω|L|mol|bar|rad|lx)|[°º*] ?[CF]?|%|C"
    r"|(?i:volts?|amps?|amperes?|ohms?|deg(?:rees?)? ?[cf]?|radians?|met(?:er|re)s?|celsius"
    r"|kelvin|counts?|px|pixels?|lux|ppm|rpm|db|min|units?|a\.u\.|sequence)|TS|RN)(?:\^?-?\d|[²³])?"
)
_UNIT = re.compile(rf"(?:1|{_ATOM})(?:[/·*]{_ATOM})+|{_ATOM}")


def time_unit(text: str) -> str:
    """The usual spelling of a unit of time, or nothing if `text` is not one."""
    return next((unit for unit, pattern in _TIME_UNITS.items() if pattern.fullmatch(text)), "")


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text) or time_unit(text))


def tidy_unit(text: str) -> str:
    text = text.strip("()[] ").replace("*C", "°C")
    if text.lower() in ("volt", "volts"):
        return "V"
    if text.lower() in ("value", "sequence", "unit", "units", "-", "ts", "rn"):
        return ""
    if found := re.fullmatch(r"(?:deg(?:rees?)? ?|[°º] ?)([CF])", text, re.IGNORECASE):
        return f"°{found[1].upper()}"
    return (len(text) > 1 and time_unit(text)) or text


def converted(values: np.ndarray, unit: str, target: str) -> np.ndarray | None:
    """None if they measure different things, or if either is unknown."""
    unit, target = tidy_unit(unit), tidy_unit(target)
    if unit == target:
        return values
    if unit in SECONDS and target in SECONDS:  # Exactly, so that equal times stay equal.
        return values * SECONDS[unit] / SECONDS[target]
    return units.converted(values, unit, target) if unit and target else None


def clock_unit(unit: str) -> str:
    """The unit of the last field of `mm:ss`, `min.sec` or `h.mm`. Nothing for any other."""
    return next((last for last, form in _CLOCKS.items() if form.fullmatch(unit.lower())), "")
