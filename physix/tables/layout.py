"""Which rows of a sheet are data, which name the columns, and what the preamble states."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise, takewhile

import numpy as np

from physix.equations.units import PREFIXES
from physix.tables.cells import POINT, is_value, read_number
from physix.tables.headers import clock_unit, is_unit, names_time, run_tag, tidy_unit
from physix.tables.sheet import MIN_ROWS, Sheet

# How far above its data a header may stand, with settings between them.
_MAX_HEADER_DISTANCE = 40
# Names, units, and two more of statistics or remarks, as data loggers write them.
_MOST_HEADER_ROWS = 4
_STATISTIC = re.compile(r"avg|average|mean|smp|min|max|tot|std|inst|double|float\d*|int\d*", re.I)
# What is left on the upper row where `Elapsed time` is wrapped.
_QUALIFIER = re.compile(r"elapsed|total|relative|run|test|sample|reaction|incubation", re.I)

_INTERVAL = (
    r"delta[ _]?[tx]|dt|increment|[xt] ?inc(?:r|rement)?|time ?step"
    r"|(?:sampl(?:e|ing)|time)[ _]?(?:interval|period)|interval"
)
_RATE = r"sampl(?:e|ing)[ _]?(?:rate|frequency)|fs"
_START = r"start|[xt]0|x ?org|x ?origin|x ?zero"
_UNIT = r"vertical units?|y_unit_label|y ?units?"
_SETTING = re.compile(rf"(?:{_INTERVAL}|{_RATE}|{_START}|{_UNIT})|.*[:=]", re.IGNORECASE)
# The channel that a setting is for: `CH1: 2 ms`.
_CHANNEL = re.compile(r"^[A-Za-z]+\d?: ?")


@dataclass(frozen=True)
class Heading:
    """Rows of the sheet."""

    names: int | None = None
    units: int | None = None
    above: int | None = None
    """Runs, as in Capstone, or long names, as in Logger Pro."""
    wrapped: bool = False
    """Whether the names begin in the row `above`."""


@dataclass(frozen=True, eq=False)
class Block:
    heading: Heading
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Grid:
    """A sheet with its cells sorted into values, text and blanks. Masks are (rows, columns)."""

    sheet: Sheet
    value: np.ndarray
    text: np.ndarray


def settings_beside(grid: Grid) -> int:
    """How many leading columns hold settings beside the first rows, as Tektronix writes them."""
    rows = np.flatnonzero(grid.value.any(axis=1))
    if not len(rows) or grid.value[:, 0].any() or not grid.text[:, 0].any():
        return 0
    blank = int((grid.value | grid.text)[rows[-1]].argmax())
    return blank if blank >= 2 else 0


def find_blocks(grid: Grid) -> list[Block]:
    """The tables of a sheet, top to bottom. A repeated header does not start a new one."""
    counts = np.array([np.count_nonzero(column) for column in grid.value.T])
    # Side calculations and settings fill far fewer rows than a recording does.
    main = (counts > 0) & (counts >= 0.3 * counts.max(initial=0))
    stretches = [rows for rows in _stretches(grid, main) if len(rows)]
    if not stretches:
        return []
    longest = max(stretches, key=len)
    tables: list[tuple[Heading, list[np.ndarray]]] = []
    previous = -1
    for rows in stretches:
        if _labelled(grid, rows) and not _labelled(grid, longest):
            continue
        heading = _heading(grid, rows, previous, main)
        previous = int(rows[-1])
        if tables and _continues(grid, tables[-1][0], tables[-1][1][-1], heading, rows):
            tables[-1][1].append(rows)
        else:
            tables.append((heading, [rows]))
    blocks = [Block(heading, np.concatenate(parts)) for heading, parts in tables]
    most = max(len(block.rows) for block in blocks)
    return [block for block in blocks if not _is_preamble(block, most)]


def _is_preamble(block: Block, most: int) -> bool:
    rows = len(block.rows)
    return rows < min(MIN_ROWS, most) or (block.heading.names is None and 5 * rows < most)


def _stretches(grid: Grid, main: np.ndarray) -> Iterator[np.ndarray]:
    """Rows that hold values, between one row of words and the next."""
    values = grid.value[:, main].sum(axis=1, dtype=np.int16)
    words = grid.text[:, main].sum(axis=1, dtype=np.int16)
    breaks = np.flatnonzero((values == 0) & (2 * words >= main.sum()) & (words > 0))
    for start, stop in pairwise([-1, *breaks, len(values)]):
        rows = start + 1 + np.flatnonzero(values[start + 1 : stop])
        first, last = 0, len(rows)
        while first < last and _is_labelled_row(grid, rows[first], main):
            first += 1
        while first < last and _is_labelled_row(grid, rows[last - 1], main):
            last -= 1
        yield rows[first:last]


def _is_labelled_row(grid: Grid, row: int, main: np.ndarray) -> bool:
    """`delta t, 0.001` above the data, or `Total, 12.5` below it."""
    first = int((grid.value[row] | grid.text[row]).argmax())
    label = grid.sheet.columns[first][row].strip()
    return bool(grid.text[row, first] and (main[first] or names_setting(label)))


def _labelled(grid: Grid, rows: np.ndarray) -> bool:
    rows = rows[:100]
    first = (grid.value[rows] | grid.text[rows]).argmax(axis=1)
    return bool(grid.text[rows, first].mean() > 0.5)


def _heading(grid: Grid, rows: np.ndarray, previous: int, main: np.ndarray) -> Heading:
    filled = grid.value[rows[:100]].any(axis=0) & main
    reach = range(rows[0] - 1, max(previous, rows[0] - _MAX_HEADER_DISTANCE), -1)
    above = [row for row in reach if (grid.value[row] | grid.text[row]).any()]
    worded = _best_headers(
        grid.sheet, [row for row in above if _could_be_header(grid, row, filled)]
    )
    if not worded:
        return Heading()
    stack = above[above.index(worded[0]) :]
    named = [*takewhile(worded.__contains__, stack[:_MOST_HEADER_ROWS])]
    units = next((row for row in named[:-1] if _holds_units(grid, row, filled)), None)
    # What stands between the units and the data only describes the columns.
    if units is not None and not any(
        _names_time(grid.sheet, r) for r in named[: named.index(units)]
    ):
        stack = stack[stack.index(units) + 1 :]
    else:
        units = None
        if len(named) > 1 and _holds_statistics(grid.sheet.row(stack[0])):
            stack = stack[1:]
    if len(stack) == 1:
        return Heading(stack[0], units)
    names, over = stack[:2]
    wrapped = over not in grid.sheet.comments and _is_wrapped(grid.sheet, names, over, filled)
    return Heading(names, units, over, wrapped)


def _names_time(sheet: Sheet, row: int) -> bool:
    return any(map(names_time, sheet.row(row)))


def _best_headers(sheet: Sheet, rows: list[int]) -> list[int]:
    """A comment is the header only where no other row has as good a claim."""
    claims = {row: (_names_time(sheet, row), row not in sheet.comments) for row in rows}
    return [row for row in rows if claims[row][1] or claims[row] == max(claims.values())]


def _holds_statistics(cells: list[str]) -> bool:
    return all(_STATISTIC.fullmatch(cell) for cell in cells if cell)


def _is_wrapped(sheet: Sheet, names: int, above: int, filled: np.ndarray) -> bool:
    """Only where the lower row is not whole by itself, for `Name, Ada` may stand over it too."""
    lower, upper = ([*compress(sheet.row(row), filled)] for row in (names, above))
    if sheet.lines[names] - sheet.lines[above] > 1 or any(map(run_tag, upper)):
        return False
    if not all(map(any, zip(lower, upper, strict=True))) or any(map(is_value, upper)):
        return False
    times = [at for at, cell in enumerate(lower) if names_time(cell)]
    twins = [top for top, cell in zip(upper, lower, strict=True) if lower.count(cell) > 1]
    return (
        (not times and any(map(names_time, upper)) and any(upper[1:]))
        or any(_QUALIFIER.fullmatch(upper[at]) for at in times if all(upper))
        or (len(times) == 1 and len({*twins} - {""}) == len(twins) > 0)
        or (len(times) == 1 and upper[times[0]] == "" and any(upper))
    )


def _could_be_header(grid: Grid, row: int, filled: np.ndarray) -> bool:
    """Whether the row could name the filled columns."""
    cells = [cell for cell in grid.sheet.row(row) if cell]
    if not cells or names_setting(cells[0]):
        return False
    if grid.value[row, filled].any():
        return names_time(cells[0])  # Channels may be numbered: `x-axis, 1, 2`.
    words = grid.text[row, filled].sum()
    # A title fills the first cell alone. So do the units of a table whose time has none.
    is_title = len(cells) == 1 < filled.sum() and grid.text[row, filled][0]
    return bool(2 * words >= filled.sum() and (not is_title or is_unit(cells[0])))


def _holds_units(grid: Grid, row: int, filled: np.ndarray) -> bool:
    cells = [cell for cell, used in zip(grid.sheet.row(row), filled, strict=True) if used and cell]
    units = [c for c in cells if is_unit(c) or clock_unit(c) or c[0] + c[-1] in ("()", "[]")]
    others = [cell for cell in cells if cell not in units]
    return len(units) >= len(others) and not any(map(names_time, others))


def _continues(
    grid: Grid, first: Heading, before: np.ndarray, heading: Heading, rows: np.ndarray
) -> bool:
    """Whether `rows` go on with the table before them, past a message or its header again."""
    if heading.names is None:
        return True
    names = grid.sheet.row(heading.names)
    if first.names is None:
        return not any(map(names_time, names)) and len(before) >= MIN_ROWS
    if names == grid.sheet.row(first.names):
        return True
    same_shape = np.array_equal(grid.value[before[-1]], grid.value[rows[0]])
    return same_shape and len(before) > 1 and not any(map(names_time, names))


@dataclass(frozen=True)
class Preamble:
    interval: float | None = None
    """Seconds between samples."""
    start: float = 0.0
    unit: str = ""
    """Of the measured columns, if they share one."""


def names_setting(cell: str) -> bool:
    return _SETTING.fullmatch(cell) is not None


def read_settings(rows: Sequence[Sequence[str]]) -> Preamble:
    # As a header, ts is a time stamp.
    interval, rate = _number(rows, f"{_INTERVAL}|t_?s"), _number(rows, _RATE)
    if interval is None and rate:
        interval = 1 / rate
    units = {tidy_unit(text) for _, text in _stated(rows, _UNIT, cells=None) if is_unit(text)}
    return Preamble(
        interval if interval and interval > 0 else None,
        _number(rows, _START) or 0.0,
        units.pop() if len(units) == 1 else "",
    )


def _number(rows: Sequence[Sequence[str]], key: str) -> float | None:
    for named_unit, text in _stated(rows, key):
        if found := read_number(text):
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
