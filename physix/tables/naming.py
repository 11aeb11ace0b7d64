"""Which columns are named by a line of words that does not fit the table under it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from physix.tables.cells import numbers_in
from physix.tables.headers import names_time
from physix.tables.stamps import is_stamp

SPACES = " "
# Ways to cut a row of names that may themselves hold spaces.
_NAME_BREAKS = (r"\s*\t\s*|\s{2,}", r"\s*[,;]\s*", r"(?<![/\s])\s+(?![\s(\[/])", r"\s+")
_PROSE = re.compile(
    r"(?<!\S)(=|of|the|from|with|and|on|at|by|for|in|is|are|was|were|since|vs\.?|data)(?!\S)", re.I
)
_TITLE = re.compile(r"[A-Z][a-z]{2,}( [a-z]+)+")


@dataclass(frozen=True)
class Body:
    """What a sample shows of the rows of data."""

    separator: str
    width: int
    rows: Sequence[Sequence[str]]
    quotes_first: bool
    """Whether each starts with a quote and ends with none, as R writes its row names."""

    @cached_property
    def kinds(self) -> list[str]:
        return [_kind(column) for column in zip(*self.rows, strict=True)]


def _kind(cells: Sequence[str]) -> str:
    values = numbers_in(cells)
    if 2 * sum(not cell.strip() for cell in cells) > len(cells):
        return "blank"
    if np.isnan(values).mean() > 0.5:
        return "stamps" if is_stamp(cells[-1]) else "text"
    steps = np.diff(values)
    if values[0] == 1 and (steps >= 1).all() and np.median([1, *steps]) == 1:
        return "row numbers"
    return "rising" if (steps < 0).sum() <= 0.1 * len(steps) else "measured"


def names_in(line: str, cells: list[str], body: Body, is_comment: bool) -> list[str]:
    """`cells` are the line cut as the data is. A sentence is left in one piece."""
    cuts = [cells]
    if len(cells) != body.width and (body.separator == SPACES or len(cells) == 1):
        cuts = [cells] * ('"' in line) + [re.split(at, line.strip()) for at in _NAME_BREAKS]
    if is_comment:
        cuts = [names for names in cuts if _could_head(names, line, names is cells, body)]
    fitting = (names for names in cuts if len(names) == body.width)
    short = (names for names in cuts if _names_the_last(names, body, is_comment))
    if names := next(fitting, None) or next(short, None):
        return [""] * (body.width - len(names)) + names
    return cells if cuts == [cells] and body.separator != SPACES else [line]


def _could_head(names: Sequence[str], line: str, cut_as_data: bool, body: Body) -> bool:
    if any(_PROSE.fullmatch(name.strip()) for name in names[:-1]):
        return False
    if any(names_time(name.strip()) for name in names):
        return True
    is_spaced = body.separator in (SPACES, "\t")
    return (cut_as_data or is_spaced) and not (
        _PROSE.search(line) or _TITLE.fullmatch(line.strip())
    )


def _names_the_last(names: Sequence[str], body: Body, is_comment: bool) -> bool:
    """Whether the columns left without a name are the first: row names, a trial, a time."""
    short = body.width - len(names)
    if short < 1 or len(names) < 2 or not body.rows or body.kinds[-1] == "blank":
        return False
    unnamed, kinds = body.kinds[:short], body.kinds[short:]
    times = [kind for name, kind in zip(names, kinds, strict=True) if names_time(name.strip())]
    if times and times[0] in ("measured", "text"):
        return False
    if short == 1 and (body.quotes_first or unnamed[0] in ("row numbers", "text")):
        return bool(times or body.quotes_first or not _TITLE.fullmatch(" ".join(names)))
    if times:
        return times[0] == "stamps"
    return is_comment and body.separator == SPACES and "measured" not in unnamed
