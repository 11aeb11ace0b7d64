"""Turning a sheet into tables of named columns, with a note on every line that is left out.

All cells are parsed first. `layout` then finds each table's rows and heading, and this module gives
each column its header, unit and values.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from physix.tables import headers
from physix.tables.cells import ParsedCells, in_stated_clock_unit, parse_numbers, parse_sheet
from physix.tables.grid import Grid
from physix.tables.headers import MAX_HEADER_CHARS, is_unit, tidy_unit
from physix.tables.heading import Heading
from physix.tables.layout import Block, count_settings_columns, find_blocks
from physix.tables.limits import check_table_count
from physix.tables.missing_codes import without_missing_codes
from physix.tables.preamble import Preamble, read_settings
from physix.tables.sheet import Sheet
from physix.tables.table import PREVIEW_ROWS, Column, Levels, Table
from physix.tables.texts import Texts, sample_of
from physix.tables.timestamps import is_stamp
from physix.tables.wide_tables import transposed_if_wide
from physix.wording import Note, counted, on_lines, quoted

# Settings are looked for in this many rows above the data, and this many beside it.
_SETTINGS_ROWS = 100
# More distinct words than this do not label runs, and need not be told apart.
_MAX_LEVELS = 10_000
_MAX_LEVEL_CHARS = 40


class _HeaderCells(NamedTuple):
    """What the heading holds over one column."""

    name: str
    unit: str
    above: str


def read_tables(sheet: Sheet, decimal: str | None, dates: str | None) -> list[Table]:
    """`decimal` and `dates` are the user's decimal mark and order of dates, if given."""
    if not sheet.columns or not len(sheet.lines):
        return []
    sheet = transposed_if_wide(sheet)
    sheet = _with_dates_and_clocks_joined(sheet)
    parsed = parse_sheet(sheet, decimal, dates)
    # Stored by column, which makes sums along a row quick where the rows are many.
    grid = Grid(
        sheet,
        value=np.array([np.isfinite(column.values) for column in parsed]).T,
        text=np.array([column.text for column in parsed]).T,
    )
    settings_columns = count_settings_columns(grid)
    grid.value[:, :settings_columns] = False
    grid.text[:, :settings_columns] = False

    blocks = find_blocks(grid)
    check_table_count(len(blocks))
    notes = sheet.notes + _notes_on_skipped_lines(grid, blocks)
    if settings_columns:
        notes += (Note("Skipped the instrument's settings in the columns left of the data"),)
    return [_table(grid, parsed, block, settings_columns, notes) for block in blocks]


def _with_dates_and_clocks_joined(sheet: Sheet) -> Sheet:
    """Where a column of dates is followed by one of clock times, put the full stamp in both."""
    columns = list(sheet.columns)
    for index in range(len(columns) - 1):
        dates, clocks = columns[index : index + 2]
        if not (_mostly(_is_date, dates) and _mostly(_is_clock, clocks)):
            continue
        stamps = Texts.of(
            f"{date} {clock}" if is_stamp(clock) else ""
            for date, clock in zip(dates, clocks, strict=True)
        )
        for column in (index, index + 1):
            pairs = zip(stamps, columns[column], strict=True)
            columns[column] = Texts.of(stamp or cell for stamp, cell in pairs)
    return replace(sheet, columns=columns)


def _mostly(test: Callable[[str], bool], column: Texts) -> bool:
    sample = sample_of(column)
    return 2 * sum(map(test, sample)) > len(sample)


def _is_date(cell: str) -> bool:
    return ":" not in cell and is_stamp(cell)


def _is_clock(cell: str) -> bool:
    return ":" in cell[:4] and is_stamp(cell)


def _notes_on_skipped_lines(grid: Grid, blocks: Sequence[Block]) -> tuple[Note, ...]:
    if not blocks:
        return ()
    sheet = grid.sheet
    is_skipped = (grid.value | grid.text).any(axis=1)
    for block in blocks:
        is_skipped[block.rows] = False
        is_skipped[_used_heading_rows(sheet, block.heading)] = False
    skipped = np.flatnonzero(is_skipped)
    first_data_row = blocks[0].rows[0]
    rows_by_place = {
        "above the table": skipped[skipped < first_data_row],
        "with no row of data": skipped[skipped > first_data_row],
    }
    notes = []
    for place, rows in rows_by_place.items():
        if not len(rows):
            continue
        lines = on_lines(sheet.lines[rows].tolist())
        example = quoted(" ".join(sheet.row(rows[0])))
        if len(rows) > 1:
            example += " and so on"
        notes.append(Note(f"Skipped {counted(len(rows), 'line')} {place} ({lines}): {example}"))
    return tuple(notes)


def _used_heading_rows(sheet: Sheet, heading: Heading) -> list[int]:
    rows = [row for row in (heading.names, heading.units) if row is not None]
    if heading.above is not None:
        names_runs = any(map(headers.run_tag, sheet.row(heading.above)))
        if heading.wrapped or names_runs:
            rows.append(heading.above)
    return rows


def _table(
    grid: Grid,
    parsed: Sequence[ParsedCells],
    block: Block,
    settings_columns: int,
    notes: tuple[Note, ...],
) -> Table:
    sheet = grid.sheet
    rows = block.rows
    used = np.flatnonzero(grid.filled(_as_slice(rows)).any(axis=0)).tolist()
    header_cells = _header_cells(sheet, block.heading, used)
    names = {index: header_cells[index].name for index in used}
    settings = _settings(grid, rows, names, settings_columns)

    columns = [_column(sheet, index, parsed[index], rows, header_cells[index]) for index in used]
    if sheet.holds_runs or headers.are_wells([column.header for column in columns]):
        columns = _marked_as_runs(columns)
    if block.heading.names is None:
        columns = _named_by_neighbours(columns)
    columns = [_with_unit_from_settings(column, settings) for column in columns]
    uses = Counter(column.header for column in columns)
    columns = [replace(column, has_twin=uses[column.header] > 1) for column in columns]

    first_rows = [sheet.row(row) for row in rows[:PREVIEW_ROWS]]
    preview = tuple(tuple(cells[index] for index in used) for cells in first_rows)
    return Table(sheet.name, tuple(columns), sheet.lines[rows], preview, settings, notes)


def _as_slice(rows: np.ndarray) -> slice | np.ndarray:
    """Consecutive rows as a slice, which indexes without a copy. Other rows stay an array."""
    are_consecutive = rows[-1] - rows[0] < len(rows)
    return slice(rows[0], rows[-1] + 1) if are_consecutive else rows


def _settings(
    grid: Grid, rows: np.ndarray, names: dict[int, str], settings_columns: int
) -> Preamble:
    """Read the settings of the table in `rows`. `names` holds its headers, by column."""
    sheet = grid.sheet
    first = rows[0]
    searched = list(sheet.settings)
    searched += [sheet.row(row) for row in range(max(first - _SETTINGS_ROWS, 0), first)]
    if settings_columns:
        searched += [sheet.row(row)[:settings_columns] for row in rows[:_SETTINGS_ROWS]]
    # A setting may also be a column that has a value in its first row alone.
    for index, name in names.items():
        has_value = grid.value[_as_slice(rows), index]
        if not has_value[1:].any():
            searched.append([name, sheet.columns[index][first]])
    return read_settings(searched)


def _header_cells(sheet: Sheet, heading: Heading, used: list[int]) -> list[_HeaderCells]:
    """One for each column of the sheet. `used` lists the columns of this table."""

    def cells_of(row: int | None) -> list[str]:
        return [""] * len(sheet.columns) if row is None else sheet.row(row)

    names = cells_of(heading.names)
    units = cells_of(heading.units)
    above = cells_of(heading.above)
    if heading.wrapped:
        names = [f"{top} {name}".strip() for top, name in zip(above, names, strict=True)]
    given = [name for name in names if name]
    if len(given) == len(used) and not all(names[index] for index in used):
        # The names are out of place, since extra tabs were typed to line them up.
        name_by_column = dict(zip(used, given, strict=True))
        names = [name_by_column.get(index, "") for index in range(len(names))]
    elif sheet.typed:
        # A workbook stores the header `2` as the number 2.0.
        names = [name.removesuffix(".0") for name in names]
    return list(map(_HeaderCells, names, units, above))


def _column(
    sheet: Sheet, index: int, parsed: ParsedCells, rows: np.ndarray, header_cells: _HeaderCells
) -> Column:
    """Cut a table's `rows` out of the sheet's column `index`, all of which is in `parsed`."""
    header = header_cells.name.strip('"')[:MAX_HEADER_CHARS]
    label, header_unit = headers.label_and_unit(header)
    stated_unit = header_unit or tidy_unit(header_cells.unit)
    texts = sheet.columns[index]
    if parsed.names_units and is_unit(stated_unit) and stated_unit != parsed.unit:
        # The cells were converted to their commonest unit, before the header's was known.
        reparsed = parse_numbers(Texts.of(texts[row] for row in rows), parsed.mark, stated_unit)
        parsed = replace(reparsed, doubt=parsed.doubt)
    else:
        span = _as_slice(rows)
        parsed = replace(parsed, values=parsed.values[span], text=parsed.text[span])

    levels = None
    if np.count_nonzero(parsed.text) > np.count_nonzero(np.isfinite(parsed.values)):
        levels = _levels(texts[row] for row in rows)
    parsed = without_missing_codes(parsed)
    parsed = in_stated_clock_unit(parsed, stated_unit)
    position = sheet.position(index)
    return Column(
        position=position,
        header=header,
        label=label or f"column {position}",
        unit=parsed.unit if parsed.stamps else tidy_unit(parsed.unit) or stated_unit,
        cells=parsed,
        above=header_cells.above,
        levels=levels,
        conditions=sheet.conditions[index] if sheet.conditions else {},
    )


def _levels(cells: Iterable[str]) -> Levels:
    """`Left` and `left.` are one level, shown as it was first spelled."""
    words: list[str] = []
    code_by_key: dict[str, int] = {}

    @lru_cache(_MAX_LEVELS)
    def code_of(cell: str) -> int:
        # Past the limit, all further words share one level.
        key = headers.folded(cell).strip(".") if len(words) < _MAX_LEVELS else ""
        if key not in code_by_key:
            code_by_key[key] = len(words)
            words.append(cell.strip()[:_MAX_LEVEL_CHARS])
        return code_by_key[key]

    codes = np.fromiter(map(code_of, cells), np.int32)
    return Levels(np.array(words), codes)


def _marked_as_runs(columns: list[Column]) -> list[Column]:
    """Mark the columns in the commonest unit as runs, except a plate reader's temperature."""
    measured = [c for c in columns if not (c.is_time_by_name or headers.names_counter(c.label))]
    if not measured:
        return columns
    usual_unit, _ = Counter(column.unit for column in measured).most_common(1)[0]
    runs = {c for c in measured if c.unit == usual_unit and not re.match("T°|Temp", c.header)}
    return [replace(column, is_run=column in runs) for column in columns]


def _named_by_neighbours(columns: list[Column]) -> list[Column]:
    """In `x 1.5 cm`, printed on every line, the words are the name and unit of the number."""
    word_by_position = {
        column.position: str(column.levels.words[0])
        for column in columns
        if column.levels and len(column.levels.words) == 1
    }
    named = []
    for column in columns:
        if column.levels is None:
            before = word_by_position.get(column.position - 1, "")
            after = word_by_position.get(column.position + 1, "")
            if before and not is_unit(before):
                column = replace(column, header=before, label=before.rstrip(":="))
            if is_unit(after):
                column = replace(column, unit=tidy_unit(after))
        named.append(column)
    return named


def _with_unit_from_settings(column: Column, settings: Preamble) -> Column:
    """Give a column with no unit the one that an oscilloscope's settings imply."""
    if column.unit or column.levels is not None or len(column.values) < 2:
        return column
    steps = np.diff(column.values[:20])
    if settings.interval and np.allclose(steps, settings.interval, rtol=0.05, atol=0):
        return replace(column, unit="s")
    # What rises evenly is a time or a counter, and no measured channel.
    rises_evenly = np.allclose(steps, steps[0], rtol=0.05, atol=0) and steps[0] > 0
    if rises_evenly or column.is_time_by_name:
        return column
    return replace(column, unit=settings.unit)
