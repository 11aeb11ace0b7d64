"""The settings that an instrument writes above its data: sampling interval, start time and unit.

Each is found by its name, such as `delta t`. Its value may follow in the same cell, in the cell to
the right, or in the cell below.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from physix.equations.units import PREFIXES
from physix.tables.headers import is_unit, tidy_unit
from physix.tables.number_cells import POINT, read_number

Rows = Sequence[Sequence[str]]

# The names under which instruments state each setting.
_INTERVAL = (
    r"delta[ _]?[tx]|dt|increment|[xt] ?inc(?:r|rement)?|time ?step"
    r"|(?:sampl(?:e|ing)|time)[ _]?(?:interval|period)|interval"
)
_RATE = r"sampl(?:e|ing)[ _]?(?:rate|frequency)|fs"
_START = r"start|[xt]0|x ?org|x ?origin|x ?zero"
_UNIT = r"vertical units?|y_unit_label|y ?units?"
# One of those names, or anything that ends in a colon or an equals sign.
_SETTING = re.compile(rf"(?:{_INTERVAL}|{_RATE}|{_START}|{_UNIT})|.*[:=]", re.IGNORECASE)
# The channel that a setting is for: `CH1: ` of `CH1: 2 ms`.
_CHANNEL = re.compile(r"^[A-Za-z]+\d?: ?")
# `ms`, `kHz`, `MSa/s` or a bare `k`. This captures the SI prefix.
_TIME_OR_RATE_UNIT = re.compile(r"(.?)(?:[sS]|Hz|Sa?/s|)")
# A larger number is an instrument's code for no value.
_MAX_SETTING = 1e30


@dataclass(frozen=True)
class Preamble:
    interval: float | None = None
    """Seconds between samples."""
    start: float = 0.0
    """The time of the first sample, in seconds."""
    unit: str = ""
    """The unit of the measured columns, if they share one."""


class _Candidate(NamedTuple):
    """A text that may be a setting's value."""

    text: str
    unit: str
    """The unit in brackets after the setting's name, if any."""


def names_setting(cell: str) -> bool:
    return _SETTING.fullmatch(cell) is not None


def read_settings(rows: Rows) -> Preamble:
    # `Ts` is not in `_INTERVAL`, since as a column's header it means a time stamp.
    interval = _stated_number(rows, f"{_INTERVAL}|t_?s")
    rate = _stated_number(rows, _RATE)
    if interval is None and rate:
        interval = 1 / rate
    candidates = _candidates(rows, _UNIT, cells_to_right=None)
    units = {tidy_unit(candidate.text) for candidate in candidates if is_unit(candidate.text)}
    return Preamble(
        interval=interval if interval and interval > 0 else None,
        start=_stated_number(rows, _START) or 0.0,
        unit=units.pop() if len(units) == 1 else "",
    )


def _stated_number(rows: Rows, name_pattern: str) -> float | None:
    """The first number given for the setting, in seconds or hertz."""
    for candidate in _candidates(rows, name_pattern, cells_to_right=1):
        number = read_number(candidate.text)
        if number is None:
            continue
        unit = _TIME_OR_RATE_UNIT.fullmatch(number.unit or candidate.unit)
        if unit is None:
            continue
        # The pattern takes a lone `s` for a prefix.
        scale = PREFIXES.get(unit[1].strip("sS"))
        if scale:
            value = number.value(POINT)
            return value * scale if abs(value) < _MAX_SETTING else None
    return None


def _candidates(rows: Rows, name_pattern: str, cells_to_right: int | None) -> list[_Candidate]:
    """What follows each mention of the setting. With None, all cells to its right are taken."""
    # `# dt`, `dt (ms)` or `dt (ms): 2`.
    pattern = re.compile(
        rf"\W*(?:{name_pattern})\s*(?:[(\[](?P<unit>.+?)[)\]])?\s*(?:[:=]\s*(?P<value>.*))?",
        re.IGNORECASE,
    )
    candidates = []
    for row, next_row in zip(rows, [*rows[1:], ()], strict=False):
        for column, cell in enumerate(row):
            match = pattern.fullmatch(cell)
            if match is None:
                continue
            right = row[column + 1 :][:cells_to_right]
            below = next_row[column : column + 1]
            for text in [match["value"] or "", *right, *below]:
                candidates.append(_Candidate(_CHANNEL.sub("", text), match["unit"] or ""))
    return candidates
