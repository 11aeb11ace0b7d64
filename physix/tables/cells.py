"""Parsing a sheet's text cells into arrays, a column at a time.

A sample of each column decides whether it holds time stamps or numbers, and with which decimal
mark. Blocks of plain numbers are converted by NumPy, and other blocks cell by cell. Cells that name
a unit are then converted to one unit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from physix.equations.units import PREFIXES, converted, time_unit
from physix.tables import timestamps
from physix.tables.decimal_marks import decimal_mark, first_ambiguous_cell, mark_by_continuity
from physix.tables.headers import LAST_FIELD, clock_unit
from physix.tables.number_cells import (
    COMMA,
    POINT,
    TIME_ABBREVIATIONS,
    is_missing,
    is_value,
    read_number,
)
from physix.tables.sheet import Sheet
from physix.tables.texts import BLOCK, Texts, sample_of
from physix.wording import Note

# Only this many of a column's commonest units are converted.
_MAX_UNITS = 12
# No reading is larger, and its square would overflow.
_MAX_MAGNITUDE = 1e150
# SCPI instruments write these for a reading that is out of range, and for no reading.
_SCPI_CODES = (9.9e37, 9.91e37)


@dataclass(frozen=True, eq=False)
class ParsedCells:
    """A column of cells. A cell that is neither a value nor text is blank."""

    values: np.ndarray
    """NaN where a cell is no value."""
    text: np.ndarray
    """A mask of the cells that hold words."""
    unit: str = ""
    notes: tuple[Note, ...] = ()
    """The choices made in reading it. Each is a sentence that lacks the column as its subject."""
    doubt: Note | None = None
    """Why it cannot be used until the user settles something."""
    stamps: bool = False
    """Whether the cells are dates or clock times."""
    mark: str = POINT
    """The decimal mark that it was read with."""
    names_units: bool = False
    """Whether some of its cells name a unit."""


def parse_sheet(sheet: Sheet, decimal: str | None, dates: str | None) -> list[ParsedCells]:
    """`decimal` and `dates` are the user's decimal mark and order of dates, if given."""
    samples = [sample_of(column) for column in sheet.columns]
    marks = [decimal_mark(sample) for sample in samples]
    sheet_mark = max((POINT, COMMA), key=marks.count) if any(marks) else None
    parsed = []
    for column, sample, column_mark in zip(sheet.columns, samples, marks, strict=True):
        mark = POINT if sheet.typed else decimal or column_mark
        if timestamps.are_stamps([cell for cell in sample if is_value(cell)]):
            parsed.append(_parse_stamps(column, dates))
        elif mark:
            parsed.append(parse_numbers(column, mark))
        else:
            parsed.append(_parse_with_guessed_mark(column, sample, sheet_mark, sheet.separator))
    return parsed


def _parse_stamps(column: Texts, order: str | None) -> ParsedCells:
    stamps = timestamps.parse_stamps(column, order)
    unread = np.flatnonzero(np.isnan(stamps.values))
    text = np.zeros(len(column), bool)
    text[unread] = [not is_missing(column[row]) for row in unread.tolist()]
    return ParsedCells(stamps.values, text, stamps.unit, stamps.notes, stamps.doubt, stamps=True)


def _parse_with_guessed_mark(
    column: Texts, sample: Sequence[str], sheet_mark: str | None, separator: str | None
) -> ParsedCells:
    """Take the mark that makes the column continuous, or else that of the other columns."""
    continuous_mark = mark_by_continuity(sample)
    mark = continuous_mark or sheet_mark
    parsed = parse_numbers(column, mark or POINT)
    example = first_ambiguous_cell(sample)
    if example is None or (mark and mark in example):
        return parsed

    opening = f"has numbers such as {example}"
    if mark:
        reason = "the numbers around them" if continuous_mark else "the other columns"
        note = f"{opening}, read as thousands to agree with {reason}"
    elif COMMA in example:
        doubt = (
            f"{opening}, whose comma may mark decimals or thousands. "
            "Say whether the decimal mark is the comma or the point"
        )
        return replace(parsed, doubt=Note(doubt, ("decimal",)))
    elif separator == COMMA:
        return parsed
    else:
        note = (
            f"{opening}, read as decimals. "
            "If the points mark thousands, the decimal mark is the comma"
        )
    return replace(parsed, notes=(*parsed.notes, Note(note, ("decimal",))))


def in_stated_clock_unit(parsed: ParsedCells, unit: str) -> ParsedCells:
    """Apply a header's unit such as `min.sec` or `h:mm`, which says what `2.30` or `2:30` is."""
    if parsed.unit:
        return parsed
    last_field = clock_unit(unit)
    if parsed.stamps:
        if not last_field:
            last_field = "s" if unit == "s" else LAST_FIELD.get(unit, "")
        return replace(parsed, unit=last_field, notes=()) if last_field else parsed
    if not last_field:
        return parsed
    values = timestamps.in_last_field(parsed.values)
    if values is None:
        note = Note(f"was read as plain numbers, since not all of them can be {unit}")
        return replace(parsed, notes=(note,))
    note = Note(f"was converted to {last_field}")
    return replace(parsed, values=values, unit=last_field, notes=(note,))


def numbers_in(cells: Sequence[str]) -> np.ndarray:
    """Parse a few cells with the decimal mark that they suggest. NaN where one is no number."""
    return parse_numbers(Texts.of(cells), decimal_mark(cells) or POINT).values


def parse_numbers(cells: Texts, mark: str, stated_unit: str = "") -> ParsedCells:
    """`stated_unit` is the header's, which applies to the cells that name no unit."""
    values = np.full(len(cells), np.nan)
    text = np.zeros(len(cells), bool)
    code_by_unit = {"": 0}
    unit_codes = np.zeros(len(cells), np.int32)
    for start, part in cells.parts(mark):
        if not isinstance(part, str):
            values[start : start + len(part)] = part
            continue
        try:
            values[start : start + BLOCK] = _parse_plain_block(part, mark)
        except ValueError:
            block_cells = part.split("\n")
            numbers = {cell: read_number(cell) for cell in set(block_cells)}
            for row, cell in enumerate(block_cells, start):
                number = numbers[cell]
                if number:
                    values[row] = number.value(mark)
                    unit_codes[row] = code_by_unit.setdefault(number.unit, len(code_by_unit))
                else:
                    text[row] = not is_missing(cell)
    values[_out_of_range_rows(values)] = np.nan
    parsed = ParsedCells(values, text, mark=mark)
    if len(code_by_unit) == 1:
        return parsed
    return _in_one_unit(parsed, unit_codes, list(code_by_unit), stated_unit)


def _parse_plain_block(block: str, mark: str) -> np.ndarray:
    """Raises ValueError unless every cell is a bare number or empty."""
    if "_" in block or (mark == COMMA and POINT in block):
        raise ValueError("float() would take these for something else")
    if mark == COMMA:
        block = block.replace(COMMA, POINT)
    cells = block.split("\n")
    if "" in cells:
        cells = [cell or "nan" for cell in cells]
    return np.array(cells, float)


def _out_of_range_rows(values: np.ndarray) -> np.ndarray:
    huge = np.flatnonzero(np.abs(values) >= min(_SCPI_CODES))
    magnitudes = np.abs(values[huge])
    return huge[(magnitudes > _MAX_MAGNITUDE) | np.isin(magnitudes, _SCPI_CODES)]


def _in_one_unit(
    column: ParsedCells, unit_codes: np.ndarray, units: list[str], stated_unit: str
) -> ParsedCells:
    """Convert to the stated unit, or else the commonest. A cell that cannot be converted is text.

    `unit_codes` holds each cell's index into `units`, whose first entry is "" for no unit.
    """
    values = column.values
    has_unit = unit_codes > 0
    # A bare zero is not counted, since zero needs no unit.
    counts = np.bincount(unit_codes[has_unit | (np.nan_to_num(values) != 0)])
    if _are_si_prefixes(units, counts, stated_unit):
        scales = np.array([PREFIXES[prefix] for prefix in units])
        note = Note("has numbers such as 950m, read as 0.95")
        return replace(column, values=values * scales[unit_codes], notes=(note,))

    # Among units of time, `m` is a minute, unless nearly all cells have it.
    is_in_metres = counts[[unit == "m" for unit in units]].sum() > 0.9 * counts.sum()
    if any(map(time_unit, [stated_unit, *units])) and not is_in_metres:
        units = [time_unit(TIME_ABBREVIATIONS.get(unit, unit)) or unit for unit in units]

    commonest_codes = np.argsort(-counts, kind="stable")[:_MAX_UNITS].tolist()
    target = units[commonest_codes[0]]
    if stated_unit and (not target or _is_convertible(target, stated_unit)):
        target = stated_unit

    result = np.where(has_unit, np.nan, values)
    is_changed = False
    for code in commonest_codes:
        if code == 0:
            continue
        rows = unit_codes == code
        in_target = converted(values[rows], units[code], target)
        if in_target is not None:
            result[rows] = in_target
            is_changed = is_changed or not np.array_equal(in_target, values[rows])
    text = column.text | (np.isnan(result) & has_unit)
    notes = (Note(f"mixes units, read as {target}"),) if is_changed else ()
    return replace(column, values=result, text=text, unit=target, notes=notes, names_units=True)


def _are_si_prefixes(units: list[str], counts: np.ndarray, stated_unit: str) -> bool:
    """Whether the column is in LabVIEW's notation, `950m, 1.02, 1.3k`, and has no real units."""
    if stated_unit and stated_unit in units:
        return False
    bare_cells = counts[0]
    prefixed_cells = counts[1:].sum()
    return bool(min(bare_cells, prefixed_cells) >= 3) and all(unit in PREFIXES for unit in units)


def _is_convertible(unit: str, target: str) -> bool:
    return converted(np.empty(0), unit, target) is not None
