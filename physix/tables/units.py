"""Units as instruments write them. They are kept as labels; only prefixes are ever converted."""

import re

import numpy as np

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
_TIME_UNITS = {unit: re.compile(pattern, re.IGNORECASE) for unit, pattern in _SPELLED.items()}
_ATOM = (
    r"(?:[pnuµμmckMGh]?(?:m|s|g|V|A|N|K|T|W|J|F|Hz|Pa|Ω|L|mol|bar|rad|lx)|[°º*] ?[CF]?|%|C"
    r"|(?i:volts?|amps?|amperes?|ohms?|deg(?:rees?)? ?[cf]?|radians?|met(?:er|re)s?|celsius"
    r"|kelvin|counts?|px|pixels?|lux|ppm|rpm|db|min|units?|a\.u\.|sequence))(?:\^?-?\d|[²³])?"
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
    if text.lower() in ("value", "sequence", "unit", "units", "-"):
        return ""
    return (len(text) > 1 and time_unit(text)) or text


def converted(values: np.ndarray, unit: str, target: str) -> np.ndarray | None:
    factor = conversion(unit, target)
    return None if factor is None else values * factor


def conversion(unit: str, target: str) -> float | None:
    """The factor from `unit` to `target`, if they differ by a prefix at most: mV to V."""
    for prefix, scale in PREFIXES.items():
        base = unit.removeprefix(prefix)
        if unit.startswith(prefix) and base and target.endswith(base):
            other = PREFIXES.get(target.removesuffix(base))
            if other is not None:
                return scale / other
    return None
