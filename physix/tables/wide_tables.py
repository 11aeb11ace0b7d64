"""Tables with the time along a row: plate readers, years as headers, tables from books."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from physix.equations.units import time_unit
from physix.errors import InputError
from physix.tables import headers
from physix.tables.cells import is_value, numbers_in
from physix.tables.sheet import MAX_COLUMNS, MIN_ROWS, Sheet, Texts
from physix.tables.timestamps import is_stamp, parse_stamps
from physix.wording import Note, counted, listed, on_lines, quoted

# The row of times is looked for among this many.
_TOP_LINES = 150
# `Day 3`, `t=10`, R's `X1990`, or a time with a code in brackets.
_NAMED_TIME = re.compile(r"([^\W\d_]*)[ _=.]*(\d.*?)(?: \[\w+\])?")
_GROUP = re.compile(r"\b(control|ctrl|blank|treat\w*|wt|wild|mutant|sample|group)\b")
_SUMMARY = re.compile(r"total|sum|mean|average|median|sd|std|stdev|sem", re.IGNORECASE)
_MOST_QUANTITIES = 3


@dataclass(frozen=True)
class _TimeRow:
    """A row of times."""

    row: int
    times: dict[int, str]
    """By column."""
    labelled: list[int]
    """The columns that tell the rows under it apart."""
    corner: str
    """What heads those columns."""
    name: str
    """Of the time, if the file gives one."""

    @property
    def holds_years(self) -> bool:
        return all(map(_is_year, self.times.values()))

    @property
    def steps(self) -> np.ndarray:
        return np.diff(numbers_in([*self.times.values()]))

    def under(self, cells: Sequence[str]) -> list[str]:
        return [cells[at] for at in self.times]

    def label(self, cells: Sequence[str], columns: int | None = None) -> str:
        return " ".join(cells[at].removesuffix(".0") for at in self.labelled[:columns]).strip()


def transposed_if_wide(sheet: Sheet) -> Sheet:
    """The sheet itself, unless its time runs along a row."""
    if len(sheet.columns) < MIN_ROWS or (axis := _find_axis(sheet)) is None:
        return sheet
    rows = _rows_under(sheet, axis)
    labels = _labels(axis, [*rows.values()])
    if not (rows and _is_wide(sheet, axis, labels)):
        return sheet
    if len(rows) >= MAX_COLUMNS:
        raise InputError(f"A table with time along a row may have {MAX_COLUMNS - 1:,} rows.")
    labels = [label or f"line {sheet.lines[at]}" for at, label in zip(rows, labels, strict=True)]
    time = axis.name or ("year" if axis.holds_years else "time")
    columns = [Texts.of([time, *axis.times.values()])]
    for label, row in zip(labels, rows.values(), strict=True):
        columns.append(Texts.of([label, *axis.under(row)]))
    heads = sheet.row(axis.row)
    conditions = [{heads[at]: row[at] for at in axis.labelled} for row in rows.values()]
    note = "The times run along a row, so each row was read as one series"
    return replace(
        sheet,
        columns=columns,
        lines=np.array([0, *map(sheet.position, axis.times)]),
        notes=(*sheet.notes, Note(note), *_skipped(sheet, axis, {axis.row, *rows})),
        conditions=[{}, *conditions],
        positions=(),
        comments=(),
        holds_runs=axis.corner != time or _are_runs(labels),
    )


def _find_axis(sheet: Sheet) -> _TimeRow | None:
    """The first row of many values, or the next if the first only counts the readings."""
    for row in range(min(len(sheet.lines) - 1, _TOP_LINES)):
        if axis := _axis(sheet, row):
            below = None if axis.name or axis.holds_years else _axis(sheet, row + 1)
            return below if below and (below.name or _counts_days(axis, below)) else axis
        values = [is_value(cell) for cell in sheet.row(row) if cell]
        if sum(values) >= MIN_ROWS and values[0]:
            break
    return None


def _counts_days(dates: _TimeRow, below: _TimeRow) -> bool:
    """Whether the row under a row of dates gives the same times as numbers."""
    if not all(map(is_stamp, dates.times.values())) or not below.times.keys() >= dates.times.keys():
        return False
    steps = np.diff(parse_stamps(Texts.of(dates.times.values())).values)
    return bool(np.allclose(steps, below.steps[-len(steps) :]))


def _axis(sheet: Sheet, row: int) -> _TimeRow | None:
    cells = sheet.row(row)
    found = {at: part for at, part in enumerate(map(_word_and_time, cells)) if part}
    if len(found) < max(MIN_ROWS, 0.7 * sum(map(bool, cells[min(found, default=0) :]))):
        return None
    # Columns that are numbered from `c1` run on through `c1990`, which is then no year.
    first, word = min(found), found[min(found)][0]
    if word and first and re.fullmatch(rf"{word}[ _=.]*\d+", cells[first - 1]):
        return None
    labelled = [*range(min(found))] or [*range(max(found) + 1, len(cells))]
    heads = [cells[at] for at in labelled]
    title = [cell for cell in sheet.row(row - 1) if cell][-1:] if row else []
    name = next(filter(headers.names_time, [*heads, found[min(found)][0], *title]), "")
    times = {at: time for at, (_, time) in found.items()}
    axis = _TimeRow(row, times, labelled, " ".join(heads).strip(), name)
    if all(map(is_stamp, times.values())):
        return axis if len({*times.values()}) == len(times) else None
    in_order = (axis.steps > 0).all() or ((axis.steps < 0).all() and (name or axis.holds_years))
    return axis if in_order else None


def _word_and_time(cell: str) -> tuple[str, str] | None:
    if is_value(cell):
        return "", cell
    found = _NAMED_TIME.fullmatch(cell)
    if found and is_value(found[2]) and (headers.names_time(found[1]) or _is_year(found[2])):
        return found[1], found[2]
    return None


def _is_year(text: str) -> bool:
    return re.fullmatch(r"(1[5-9]|2[01])\d\d(\.0)?", text) is not None


def _rows_under(sheet: Sheet, axis: _TimeRow) -> dict[int, list[str]]:
    """Those with values, as far as the next table of the same kind, and less their mean."""
    reach = range(axis.row + 1, min(len(sheet.lines), axis.row + 2 * MAX_COLUMNS))
    below = ((at, sheet.row(at)) for at in reach)
    own = takewhile(lambda row: not axis.corner or axis.label(row[1]) != axis.corner, below)
    rows = {at: row for at, row in own if any(map(is_value, axis.under(row)))}
    return {at: row for at, row in rows.items() if not _SUMMARY.fullmatch(axis.label(row))} or rows


def _labels(axis: _TimeRow, rows: Sequence[Sequence[str]]) -> list[str]:
    """From as few columns as tell the rows apart."""
    for columns in range(1, len(axis.labelled)):
        labels = [axis.label(row, columns) for row in rows]
        if len({*labels} - {""}) == len(labels):
            return labels
    return [axis.label(row) for row in rows]


def _is_wide(sheet: Sheet, axis: _TimeRow, labels: Sequence[str]) -> bool:
    """Rather than starting with a row that happens to rise, or with `Time, 1, 2, 3`."""
    above = (axis.under(sheet.row(at)) for at in range(max(axis.row - 4, 0), axis.row))
    if not axis.name and any(len({*row} - {""}) > len(row) / 2 for row in above):
        return False
    if 2 * sum(map(bool, labels)) <= len(labels):
        is_homoscedastic = np.ptp(axis.steps) < 0.01 * abs(axis.steps[0])
        return axis.holds_years or (is_homoscedastic and len(axis.times) > len(labels))
    # `0 min`, `5 min` and `t=10` are times, whatever labels the rows.
    heads = axis.under(sheet.row(axis.row))
    are_timed = all(time_unit(head.lstrip("0123456789., ")) or not is_value(head) for head in heads)
    if 2 * sum(map(is_value, labels)) <= len(labels) or (
        are_timed and not headers.names_time(axis.corner)
    ):
        return True
    numbered = (axis.steps == 1).all() and not axis.holds_years
    return any(map(headers.names_run, (axis.corner, *axis.corner.split()))) or (
        headers.names_counter(axis.corner) and not numbered
    )


def _are_runs(labels: Sequence[str]) -> bool:
    """Wells or samples, rather than the quantities of one system such as hares and lynxes."""
    names, units = zip(*map(headers.label_and_unit, labels), strict=True)
    if len(labels) > _MOST_QUANTITIES:
        return max(map(units.count, units)) > len(labels) / 2
    return len(set(units)) == 1 and (
        "".join(names) in ("AB", "ABC")
        or all(name[-1:].isdecimal() for name in names)
        or any(_GROUP.search(headers.words(name)) for name in names)
    )


def _skipped(sheet: Sheet, axis: _TimeRow, used: set[int]) -> list[Note]:
    rows = zip(sheet.lines.tolist(), zip(*sheet.columns, strict=True), strict=True)
    lines = [line for at, (line, row) in enumerate(rows) if at not in used and "".join(row).strip()]
    heads = enumerate(sheet.row(axis.row))
    others = [
        quoted(head) for at, head in heads if head and at not in (*axis.times, *axis.labelled)
    ]
    notes = []
    if lines:
        notes.append(f"Skipped {counted(len(lines), 'line')} outside the table ({on_lines(lines)})")
    if others:
        notes.append(f"Skipped what stands under {listed(others)}, which is no time")
    return [*map(Note, notes)]
