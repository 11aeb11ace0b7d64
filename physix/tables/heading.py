"""Finding the rows that give the names and units of the columns, by looking up from the data."""

import re
from dataclasses import dataclass
from itertools import compress, takewhile

import numpy as np

from physix.tables.grid import ROWS_SAMPLED, Grid
from physix.tables.headers import clock_unit, is_unit, names_time, run_tag
from physix.tables.number_cells import is_value
from physix.tables.preamble import names_setting
from physix.tables.sheet import Sheet

# How far above its data a header may stand, with settings between them.
_MAX_HEADER_DISTANCE = 40
# Names, units, and two more of statistics or remarks, as data loggers write them.
_MAX_HEADER_ROWS = 4
# What a logger writes under a column's name, to say how it was sampled or stored.
_STATISTIC = re.compile(r"avg|average|mean|smp|min|max|tot|std|inst|double|float\d*|int\d*", re.I)
# What is left on the upper row where a name such as `Elapsed time` is wrapped.
_TIME_QUALIFIER = re.compile(r"elapsed|total|relative|run|test|sample|reaction|incubation", re.I)


@dataclass(frozen=True)
class Heading:
    """The indices of the rows that head a table. None where there is no such row."""

    names: int | None = None
    units: int | None = None
    above: int | None = None
    """The row over the names. Capstone puts runs there, and Logger Pro long names."""
    wrapped: bool = False
    """Whether the names begin in the row `above`."""


def find_heading(grid: Grid, rows: np.ndarray, previous_end: int, main: np.ndarray) -> Heading:
    """The heading of the data in `rows`, which must lie below the row `previous_end`.

    `main` is a mask of the sheet's columns that hold recordings.
    """
    sheet = grid.sheet
    data_columns = grid.value[rows[:ROWS_SAMPLED]].any(axis=0) & main
    limit = max(previous_end, rows[0] - _MAX_HEADER_DISTANCE)
    # Every list of rows here runs upwards, from the row nearest the data.
    upwards = [row for row in range(rows[0] - 1, limit, -1) if grid.filled(row).any()]
    candidates = [row for row in upwards if _could_be_header(grid, row, data_columns)]
    candidates = _without_weaker_comments(sheet, candidates)
    if not candidates:
        return Heading()

    upwards = upwards[upwards.index(candidates[0]) :]
    header_rows = list(takewhile(lambda row: row in candidates, upwards[:_MAX_HEADER_ROWS]))
    units = _row_of_units(sheet, header_rows, data_columns)
    if units is not None:
        # What stands between the units and the data only describes the columns.
        upwards = upwards[upwards.index(units) + 1 :]
    elif len(header_rows) > 1 and _holds_statistics(sheet.row(upwards[0])):
        upwards = upwards[1:]

    names = upwards[0]
    if len(upwards) == 1:
        return Heading(names, units)
    above = upwards[1]
    wrapped = above not in sheet.comments and _is_wrapped(sheet, names, above, data_columns)
    return Heading(names, units, above, wrapped)


def row_names_time(sheet: Sheet, row: int) -> bool:
    return any(map(names_time, sheet.row(row)))


def _could_be_header(grid: Grid, row: int, data_columns: np.ndarray) -> bool:
    cells = [cell for cell in grid.sheet.row(row) if cell]
    if not cells or names_setting(cells[0]):
        return False
    if grid.value[row, data_columns].any():
        return names_time(cells[0])  # Channels may be numbered: `x-axis, 1, 2`.
    is_word = grid.text[row, data_columns]
    if 2 * is_word.sum() < len(is_word):
        return False
    # A title fills the first cell alone. A row of units may do so too.
    is_first_cell_alone = len(cells) == 1 and len(is_word) > 1 and is_word[0]
    return not is_first_cell_alone or is_unit(cells[0])


def _without_weaker_comments(sheet: Sheet, rows: list[int]) -> list[int]:
    """Keep a comment only if it ranks first: by naming a time, and then by being no comment."""
    ranks = {row: (row_names_time(sheet, row), row not in sheet.comments) for row in rows}
    return [row for row in rows if row not in sheet.comments or ranks[row] == max(ranks.values())]


def _row_of_units(sheet: Sheet, header_rows: list[int], data_columns: np.ndarray) -> int | None:
    """The lowest row of units. The names must be above it, so no row below it may name a time."""
    for row in header_rows[:-1]:
        if _holds_units(sheet, row, data_columns):
            return row
        if row_names_time(sheet, row):
            return None
    return None


def _holds_units(sheet: Sheet, row: int, data_columns: np.ndarray) -> bool:
    cells = [cell for cell in compress(sheet.row(row), data_columns) if cell]
    others = [cell for cell in cells if not _looks_like_unit(cell)]
    return 2 * len(others) <= len(cells) and not any(map(names_time, others))


def _looks_like_unit(cell: str) -> bool:
    is_bracketed = cell[0] + cell[-1] in ("()", "[]")
    return bool(is_unit(cell) or clock_unit(cell) or is_bracketed)


def _holds_statistics(cells: list[str]) -> bool:
    return all(_STATISTIC.fullmatch(cell) for cell in cells if cell)


def _is_wrapped(sheet: Sheet, names: int, above: int, data_columns: np.ndarray) -> bool:
    """Whether the names begin in the row above them.

    The lower row must be incomplete by itself, since `Name, Ada` may stand over a header too.
    """
    lower = list(compress(sheet.row(names), data_columns))
    upper = list(compress(sheet.row(above), data_columns))
    pairs = list(zip(upper, lower, strict=True))
    is_adjacent = sheet.lines[names] - sheet.lines[above] <= 1
    is_each_column_named = all(top or bottom for top, bottom in pairs)
    if not is_adjacent or not is_each_column_named:
        return False
    if any(map(run_tag, upper)) or any(map(is_value, upper)):
        return False

    over_times = [top for top, bottom in pairs if names_time(bottom)]
    if not over_times:
        # `Time, Water` over `since start, temp`.
        return any(map(names_time, upper)) and any(upper[1:])
    # `Elapsed, Water` over `time, temp`.
    if all(upper) and any(map(_TIME_QUALIFIER.fullmatch, over_times)):
        return True
    if len(over_times) > 1:
        return False
    # `, Water` over `time, temp`.
    if not over_times[0] and any(upper):
        return True
    # `Hot, Cold` over `temp, temp`: the upper row tells repeated names apart.
    over_repeats = [top for top, bottom in pairs if lower.count(bottom) > 1]
    are_distinct = len(set(over_repeats)) == len(over_repeats)
    return bool(over_repeats) and all(over_repeats) and are_distinct
