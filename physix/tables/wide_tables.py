"""Transposing a table whose time runs along a row: plate readers, years as headers, textbooks.

The top of the sheet is searched for a row of ordered times. If the rows under it have labels, each
becomes a column.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from physix.equations.units import time_unit
from physix.errors import InputError
from physix.tables import headers
from physix.tables.cells import numbers_in
from physix.tables.limits import MAX_COLUMNS, MIN_ROWS, TOP_LINES
from physix.tables.number_cells import is_value
from physix.tables.sheet import Sheet
from physix.tables.texts import Texts
from physix.tables.timestamps import is_stamp, parse_stamps
from physix.wording import Note, counted, listed, on_lines, quoted

# A word and a number: `Day 3`, `t=10`, R's `X1990`, or the World Bank's `1990 [YR1990]`.
_WORD_AND_NUMBER = re.compile(r"([^\W\d_]*)[ _=.]*(\d.*?)(?: \[\w+\])?")
# 1500 to 2199. A workbook adds `.0`.
_YEAR = re.compile(r"(1[5-9]|2[01])\d\d(\.0)?")
_EXPERIMENTAL_GROUP = re.compile(r"\b(control|ctrl|blank|treat\w*|wt|wild|mutant|sample|group)\b")
_SUMMARY = re.compile(r"total|sum|mean|average|median|sd|std|stdev|sem", re.IGNORECASE)
# More rows than this are seldom the variables of one system.
_MAX_VARIABLES = 3


class _TimeCell(NamedTuple):
    word: str
    """`Day` of `Day 3`. Empty if the cell is a bare value."""
    time: str


@dataclass(frozen=True)
class _TimeRow:
    """A row of times, which heads a wide table."""

    row: int
    times: dict[int, str]
    """By column."""
    label_columns: list[int]
    """The columns that tell the rows under it apart."""
    corner: str
    """The text that heads the label columns."""
    name: str
    """The name of the time, if the file gives one."""

    @property
    def holds_years(self) -> bool:
        return all(map(_YEAR.fullmatch, self.times.values()))

    @property
    def holds_stamps(self) -> bool:
        return all(map(is_stamp, self.times.values()))

    @property
    def steps(self) -> np.ndarray:
        return np.diff(numbers_in(list(self.times.values())))

    def timed_cells(self, cells: Sequence[str]) -> list[str]:
        """Those cells of a row that are in the columns of the times."""
        return [cells[column] for column in self.times]

    def label(self, cells: Sequence[str], count: int | None = None) -> str:
        """A row's label, from the first `count` label columns, or from all."""
        parts = [cells[column].removesuffix(".0") for column in self.label_columns[:count]]
        return " ".join(parts).strip()


def transposed_if_wide(sheet: Sheet) -> Sheet:
    """The sheet itself, unless its time runs along a row."""
    if len(sheet.columns) < MIN_ROWS:
        return sheet
    time_row = _find_time_row(sheet)
    if time_row is None:
        return sheet
    rows = _data_rows(sheet, time_row)
    labels = _labels(time_row, list(rows.values()))
    if not (rows and _is_wide(sheet, time_row, labels)):
        return sheet
    if len(rows) >= MAX_COLUMNS:
        raise InputError(f"A table with time along a row may have {MAX_COLUMNS - 1:,} rows.")

    labels = [label or f"line {sheet.lines[row]}" for row, label in zip(rows, labels, strict=True)]
    time_name = time_row.name or ("year" if time_row.holds_years else "time")
    header_cells = sheet.row(time_row.row)
    columns = [Texts.of([time_name, *time_row.times.values()])]
    conditions: list[dict[str, str]] = [{}]
    for label, cells in zip(labels, rows.values(), strict=True):
        columns.append(Texts.of([label, *time_row.timed_cells(cells)]))
        conditions.append({header_cells[at]: cells[at] for at in time_row.label_columns})
    note = Note("The times run along a row, so each row was read as one series")
    return replace(
        sheet,
        columns=columns,
        # Each new row was a column, whose position takes the place of its line.
        lines=np.array([0, *map(sheet.position, time_row.times)]),
        notes=(*sheet.notes, note, *_notes_on_skipped(sheet, time_row, {time_row.row, *rows})),
        conditions=conditions,
        positions=(),
        comments=(),
        holds_runs=time_row.corner != time_name or _are_runs(labels),
    )


def _find_time_row(sheet: Sheet) -> _TimeRow | None:
    for row in range(min(len(sheet.lines) - 1, TOP_LINES)):
        time_row = _as_time_row(sheet, row)
        if time_row:
            return _better_row_below(sheet, time_row) or time_row
        are_values = [is_value(cell) for cell in sheet.row(row) if cell]
        if sum(are_values) >= MIN_ROWS and are_values[0]:
            return None  # The data of an ordinary table has begun.
    return None


def _better_row_below(sheet: Sheet, upper: _TimeRow) -> _TimeRow | None:
    """The next row, if `upper` only numbers or dates the readings and that row has their times."""
    if upper.name or upper.holds_years:
        return None
    lower = _as_time_row(sheet, upper.row + 1)
    if lower and (lower.name or _numbers_the_dates(lower, upper)):
        return lower
    return None


def _numbers_the_dates(numbers: _TimeRow, dates: _TimeRow) -> bool:
    """Whether a row of numbers takes the same steps as a row of dates."""
    if not dates.holds_stamps or not dates.times.keys() <= numbers.times.keys():
        return False
    steps = np.diff(parse_stamps(Texts.of(dates.times.values())).values)
    return bool(np.allclose(steps, numbers.steps[-len(steps) :]))


def _as_time_row(sheet: Sheet, row: int) -> _TimeRow | None:
    """None unless most of the row is times, which are in order."""
    cells = sheet.row(row)
    time_cells = {}
    for column, cell in enumerate(cells):
        time_cell = _as_time_cell(cell)
        if time_cell:
            time_cells[column] = time_cell
    if len(time_cells) < MIN_ROWS:
        return None
    first = min(time_cells)
    filled = [cell for cell in cells[first:] if cell]
    if len(time_cells) < 0.7 * len(filled):
        return None
    # Columns that are numbered from `c1` run on through `c1990`, which is then no year.
    word = time_cells[first].word
    if word and first > 0 and re.fullmatch(rf"{word}[ _=.]*\d+", cells[first - 1]):
        return None

    # The labels stand left of the times, or else right of them.
    label_columns = list(range(first)) or list(range(max(time_cells) + 1, len(cells)))
    label_headers = [cells[column] for column in label_columns]
    title = [cell for cell in sheet.row(row - 1) if cell] if row > 0 else []
    possible_names = [*label_headers, word, *title[-1:]]
    time_row = _TimeRow(
        row=row,
        times={column: cell.time for column, cell in time_cells.items()},
        label_columns=label_columns,
        corner=" ".join(label_headers).strip(),
        name=next(filter(headers.names_time, possible_names), ""),
    )
    return time_row if _is_ordered(time_row) else None


def _is_ordered(time_row: _TimeRow) -> bool:
    """Stamps need only differ. Numbers must rise, or may fall if they are known to be times."""
    if time_row.holds_stamps:
        return len(set(time_row.times.values())) == len(time_row.times)
    steps = time_row.steps
    if (steps > 0).all():
        return True
    return bool((steps < 0).all() and (time_row.name or time_row.holds_years))


def _as_time_cell(cell: str) -> _TimeCell | None:
    if is_value(cell):
        return _TimeCell("", cell)
    match = _WORD_AND_NUMBER.fullmatch(cell)
    if match is None:
        return None
    word, number = match.groups()
    if is_value(number) and (headers.names_time(word) or _YEAR.fullmatch(number)):
        return _TimeCell(word, number)
    return None


def _data_rows(sheet: Sheet, time_row: _TimeRow) -> dict[int, list[str]]:
    """The rows with values under the times, by index, without summaries such as their mean."""
    rows = {}
    for row in range(time_row.row + 1, min(len(sheet.lines), time_row.row + 2 * MAX_COLUMNS)):
        cells = sheet.row(row)
        if time_row.corner and time_row.label(cells) == time_row.corner:
            break  # Another table of the same kind begins.
        if any(map(is_value, time_row.timed_cells(cells))):
            rows[row] = cells
    readings = {
        row: cells for row, cells in rows.items() if not _SUMMARY.fullmatch(time_row.label(cells))
    }
    return readings or rows


def _labels(time_row: _TimeRow, rows: Sequence[Sequence[str]]) -> list[str]:
    """Each row's label, from as few columns as tell the rows apart."""
    for count in range(1, len(time_row.label_columns)):
        labels = [time_row.label(cells, count) for cells in rows]
        if all(labels) and len(set(labels)) == len(labels):
            return labels
    return [time_row.label(cells) for cells in rows]


def _is_wide(sheet: Sheet, time_row: _TimeRow, labels: Sequence[str]) -> bool:
    """False for an ordinary table whose first row happens to rise, or is `Time, 1, 2, 3`."""
    if not time_row.name and _has_header_above(sheet, time_row):
        return False
    steps = time_row.steps
    are_mostly_labelled = 2 * sum(map(bool, labels)) > len(labels)
    if not are_mostly_labelled:
        is_evenly_spaced = np.ptp(steps) < 0.01 * abs(steps[0])
        return time_row.holds_years or (is_evenly_spaced and len(time_row.times) > len(labels))
    are_mostly_numbers = 2 * sum(map(is_value, labels)) > len(labels)
    if not are_mostly_numbers:
        return True

    # The labels are numbers, so they could be the times of an ordinary table.
    corner = time_row.corner
    header_cells = time_row.timed_cells(sheet.row(time_row.row))
    if all(map(_is_marked_as_time, header_cells)) and not headers.names_time(corner):
        return True
    if any(map(headers.names_run, (corner, *corner.split()))):
        return True
    are_channel_numbers = (steps == 1).all() and not time_row.holds_years
    return headers.names_counter(corner) and not are_channel_numbers


def _has_header_above(sheet: Sheet, time_row: _TimeRow) -> bool:
    """Whether one of the four rows above has a different text over most of the times."""
    for row in range(max(time_row.row - 4, 0), time_row.row):
        cells = time_row.timed_cells(sheet.row(row))
        if len(set(cells) - {""}) > len(cells) / 2:
            return True
    return False


def _is_marked_as_time(cell: str) -> bool:
    """True for `5 min` and `t=10`, and false for a bare `5`."""
    return bool(time_unit(cell.lstrip("0123456789., "))) or not is_value(cell)


def _are_runs(labels: Sequence[str]) -> bool:
    """Whether the rows are wells or samples, and not variables such as hares and lynxes."""
    names, units = zip(*map(headers.label_and_unit, labels), strict=True)
    if len(labels) > _MAX_VARIABLES:
        return max(map(units.count, units)) > len(labels) / 2
    if len(set(units)) > 1:
        return False
    are_lettered = "".join(names) in ("AB", "ABC")
    are_numbered = all(name[-1:].isdecimal() for name in names)
    names_group = any(_EXPERIMENTAL_GROUP.search(headers.words(name)) for name in names)
    return are_lettered or are_numbered or names_group


def _notes_on_skipped(sheet: Sheet, time_row: _TimeRow, used_rows: set[int]) -> list[Note]:
    notes = []
    lines = []
    for row, cells in enumerate(zip(*sheet.columns, strict=True)):
        if row not in used_rows and "".join(cells).strip():
            lines.append(int(sheet.lines[row]))
    if lines:
        count = counted(len(lines), "line")
        notes.append(Note(f"Skipped {count} outside the table ({on_lines(lines)})"))

    used_columns = {*time_row.times, *time_row.label_columns}
    other_headers = [
        quoted(cell)
        for column, cell in enumerate(sheet.row(time_row.row))
        if cell and column not in used_columns
    ]
    if other_headers:
        notes.append(Note(f"Skipped what stands under {listed(other_headers)}, which is no time"))
    return notes
