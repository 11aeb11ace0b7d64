"""What an instrument's preamble says about its samples: their spacing, start and unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from physix.tables.cells import POINT, quantity
from physix.tables.units import PREFIXES, is_unit, tidy_unit

_INTERVAL = (
    r"delta[ _]?[tx]|dt|increment|[xt] ?inc(?:r|rement)?|time ?step"
    r"|(?:sampl(?:e|ing)|time)[ _]?(?:interval|period)|interval"
)
_RATE = r"sampl(?:e|ing)[ _]?(?:rate|frequency)|fs"
_START = r"start|[xt]0|x ?org|x ?origin|x ?zero"
_UNIT = r"vertical units?|y_unit_label|y ?units?"
_SETTING = re.compile(rf"(?:{_INTERVAL}|{_RATE}|{_START}|{_UNIT})|.*[:=]", re.IGNORECASE)
_CHANNEL = re.compile(r"^(?:CH\d|Analog): ?")


@dataclass(frozen=True)
class Settings:
    interval: float | None = None
    """Seconds between samples."""
    start: float = 0.0
    unit: str = ""
    """Of the measured columns, if they share one."""


def names_setting(cell: str) -> bool:
    return _SETTING.fullmatch(cell) is not None


def read_settings(rows: Sequence[Sequence[str]]) -> Settings:
    # As a header, ts is a time stamp.
    interval, rate = _number(rows, f"{_INTERVAL}|t_?s"), _number(rows, _RATE)
    if interval is None and rate:
        interval = 1 / rate
    units = {tidy_unit(text) for _, text in _stated(rows, _UNIT, cells=None) if is_unit(text)}
    return Settings(
        interval if interval and interval > 0 else None,
        _number(rows, _START) or 0.0,
        units.pop() if len(units) == 1 else "",
    )


def _number(rows: Sequence[Sequence[str]], key: str) -> float | None:
    for named_unit, text in _stated(rows, key):
        if found := quantity(text):
            value = found.readings.get(POINT, next(iter(found.readings.values())))
            unit = re.fullmatch(r"(.?)(?:[sS]|Hz|Sa?/s|)", found.unit or named_unit)
            if unit and (scale := PREFIXES.get(unit[1].strip("sS"))):
                return value * scale if abs(value) < 1e30 else None
    return None


def _stated(
    rows: Sequence[Sequence[str]], key: str, cells: int | None = 1
) -> list[tuple[str, str]]:
    """(Unit in the key, text) for what follows `key`: in its cell, to its right, or below it."""
    pattern = re.compile(rf"\W*(?:{key})\s*(?:[(\[](.+?)[)\]])?\s*(?:[:=]\s*(.*))?", re.IGNORECASE)
    stated = []
    for row, below in zip(rows, [*rows[1:], ()], strict=False):
        for column, cell in enumerate(row):
            if found := pattern.fullmatch(cell):
                texts = [found[2] or "", *row[column + 1 :][:cells], *below[column : column + 1]]
                stated += [(found[1] or "", _CHANNEL.sub("", text)) for text in texts]
    return stated
