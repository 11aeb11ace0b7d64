"""Tables with the time along a row: plate readers, years as headers, tables from books."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from physix.errors import InputError
from physix.tables import headers
from physix.tables.cells import is_missing, is_value, numbers_in
from physix.tables.limits import MAX_COLUMNS, MIN_ROWS
from physix.tables.sheet import Sheet
from physix.tables.stamps import is_stamp
from physix.tables.texts import Texts
from physix.wording import Remark, counted, on_lines

# The row of times is looked for among this many.
_TOP = 150
# `Day 3`, `t=10`, R's `X1990` and the World Bank's `1990 [YR1990]`.
_NAMED_TIME = re.compile(r"([^\W\d_]*)[ _=.]*(\d.*?)(?: \[YR\d+\])?")
_GROUP = re.compile(r"\b(control|ctrl|blank|treat\w*|wt|wild|mutant|sample|group)\b")
_MOST_QUANTITIES = 3


def upright(sheet: Sheet) -> Sheet:
    """The sheet itself, unless it lies on its side."""
    if len(sheet.columns) <= MIN_ROWS or (top := _row_of_times(sheet)) is None:
        return sheet
    cells = sheet.row(top)
    first, word, times = _times(cells)
    corner = " ".join(cells[:first]).strip()
    over = [cell for cell in sheet.row(max(top - 1, 0)) if cell and top]
    time = next(filter(headers.names_time, [*cells[:first], word, *over[-1:]]), "")
    below = [sheet.row(at) for at in range(top + 1, min(len(sheet.lines), top + MAX_COLUMNS + 1))]
    below = list(takewhile(lambda row: not corner or row[:first] != cells[:first], below))
    rows = {at: row for at, row in enumerate(below, top + 1) if any(map(is_value, row[first:]))}
    labels = _labels([row[:first] for row in rows.values()])
    if not (labels and all(labels) and _are_labels(labels, corner, times)):
        return sheet
    if not (time or _is_header(sheet, top, first, times)):
        return sheet
    if len(below) == MAX_COLUMNS:
        raise InputError(f"A table with time along a row may have {MAX_COLUMNS - 1:,} rows.")
    columns = [Texts.of([time or ("year" if _are_years(times) else "time"), *times])]
    for label, row in zip(labels, rows.values(), strict=True):
        columns.append(Texts.of([label, *row[first : first + len(times)]]))
    note = "The table lies on its side, so its rows were read as columns, and its columns as lines"
    return replace(
        sheet,
        columns=columns,
        lines=np.array([sheet.position(at) for at in range(first - 1, first + len(times))]),
        notes=(*sheet.notes, Remark(note), *_skipped(sheet, {top, *rows})),
        positions=(),
        comments=(),
        holds_runs=(corner != time and bool(corner)) or not time or _are_runs(labels),
    )


def _row_of_times(sheet: Sheet) -> int | None:
    """The first row with many values, or the next if that only counts the readings."""
    for at in range(min(len(sheet.lines) - 1, _TOP)):
        cells = sheet.row(at)
        if _times(cells)[2]:
            return at + headers.names_time(next(filter(None, sheet.row(at + 1)), "")) * (
                bool(_times(sheet.row(at + 1))[2]) and not any(map(headers.names_time, cells))
            )
        if is_value(next(filter(None, cells), "")) and sum(map(is_value, cells)) > MIN_ROWS:
            break
    return None


def _times(cells: Sequence[str]) -> tuple[int, str, list[str]]:
    """Where the times in a row start, the word that each comes with, and the times, if any."""
    parts = [_word_and_time(cell) for cell in cells]
    first = next((at for at, (_, time) in enumerate(parts) if time), 0)
    times = [time for _, time in takewhile(lambda part: part[1], parts[first:])]
    if not first or len(times) < max(MIN_ROWS, 0.7 * sum(map(bool, cells[first:]))):
        return 0, "", []
    steps = np.diff(numbers_in(times))
    in_order = (steps > 0).all() or ((steps < 0).all() and _are_years(times))
    is_dated = all(map(is_stamp, times)) and len(set(times)) == len(times)
    return first, parts[first][0], times * bool(in_order or is_dated)


def _word_and_time(cell: str) -> tuple[str, str]:
    if is_value(cell):
        return "", cell
    found = _NAMED_TIME.fullmatch(cell)
    if found and is_value(found[2]) and (headers.names_time(found[1]) or _are_years([found[2]])):
        return found[1], found[2]
    return "", ""


def _are_years(times: Sequence[str]) -> bool:
    return all(re.fullmatch(r"(1[5-9]|2[01])\d\d(\.0)?", time) for time in times)


def _labels(rows: Sequence[Sequence[str]]) -> list[str]:
    """From as few of the leading columns as tell the rows apart."""
    labels: list[str] = []
    for count in range(1, max(map(len, rows), default=0) + 1):
        labels = [" ".join(c.removesuffix(".0") for c in row[:count]).strip() for row in rows]
        if len({*labels} - {""}) == len(labels):
            break
    return labels


def _are_labels(labels: Sequence[str], corner: str, times: Sequence[str]) -> bool:
    """In `Time, 1, 2, 3` over a column of numbers, it is the channels that are numbered."""
    if sum(map(is_value, labels)) <= len(labels) / 2:
        return not is_missing(labels[0])
    numbered = (np.diff(numbers_in(times)) == 1).all() and not _are_years(times)
    return headers.names_run(corner) or (headers.names_counter(corner) and not numbered)


def _is_header(sheet: Sheet, top: int, first: int, times: Sequence[str]) -> bool:
    """Rather than a first row of data that happens to rise, under a header of words."""
    above = (sheet.row(at)[first : first + len(times)] for at in range(max(top - 4, 0), top))
    return not any(len({*row} - {""}) > len(times) / 2 for row in above)


def _are_runs(labels: Sequence[str]) -> bool:
    """Wells or samples, rather than the quantities of one system such as hares and lynxes."""
    names, units = zip(*map(headers.label_and_unit, labels), strict=True)
    if len(labels) > _MOST_QUANTITIES:
        return max(map(units.count, units)) > len(labels) / 2
    return len(set(units)) == 1 and (
        "".join(names) in "ABC"
        or all(name[-1:].isdecimal() for name in names)
        or any(_GROUP.search(headers.words(name)) for name in names)
    )


def _skipped(sheet: Sheet, used: set[int]) -> list[Remark]:
    rows = zip(sheet.lines.tolist(), zip(*sheet.columns, strict=True), strict=True)
    lines = [line for at, (line, row) in enumerate(rows) if at not in used and "".join(row).strip()]
    if not lines:
        return []
    return [Remark(f"Skipped {counted(len(lines), 'line')} outside the table ({on_lines(lines)})")]
