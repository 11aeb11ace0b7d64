"""Computing a table's time, where no column holds it as plain numbers.

It may be spread over several columns, such as hours and minutes. It may follow from a sampling
interval. Or a column may hold it in disguise, as row numbers or as 2.30 for 2:30.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from physix.equations.units import SECONDS, time_unit
from physix.tables.cells import ParsedCells
from physix.tables.headers import LAST_FIELD
from physix.tables.table import Column, Table
from physix.tables.timestamps import in_last_field, past_midnight
from physix.wording import Note, listed

# A spreadsheet counts days from 1900. These are in 1968 and 2091.
_MIN_SERIAL_DATE = 25_000
_MAX_SERIAL_DATE = 70_000

# The most that each field of a date or clock can hold, coarsest first.
_FIELD_MAXIMA = {"year": np.inf, "month": 12, "d": 31, "h": 24, "min": 60, "s": 60, "ms": 999}
# For months with no year. Any year that is no leap year will do.
_DEFAULT_YEAR = 2001


def counts_rows(column: Column) -> bool:
    """Whether it goes up by one in most rows, and never repeats."""
    steps = column.steps
    return steps.step == 1 and steps.even > 0.8 and steps.moving == 1


def even_time(table: Table, interval: float, unit: str, start: float | None = None) -> Column:
    """A time for each row, at a fixed interval. By default it starts where the file says."""
    if start is None:
        start = table.settings.start
    values = start + interval * np.arange(len(table.lines))
    spacing = f"{interval:g} {unit}".rstrip()
    note = f"is not in the file: the rows are taken to be {spacing} apart"
    return _new_column(values, unit, note)


def _new_column(values: np.ndarray, unit: str, note: str) -> Column:
    cells = ParsedCells(values, np.zeros(len(values), bool), unit, (Note(note),))
    return Column(position=0, header="time", label="time", unit=unit, cells=cells)


def as_time(column: Column, table: Table) -> Column:
    """The column that was chosen as the time, converted if it holds the time in disguise."""
    is_computed = column.position == 0
    if is_computed:
        return column
    interval = table.settings.interval
    if interval and column.cells.stamps:
        return _with_stamps_unrounded(column, interval)
    if column.is_time_by_name:
        return _with_notation_decoded(column)
    if interval and counts_rows(column):
        values = table.settings.start + interval * (column.values - np.nanmin(column.values))
        note = f"counts samples, which the file says are {interval:g} s apart"
        return _converted(column, values, "s", note)
    return column


def _with_stamps_unrounded(column: Column, interval: float) -> Column:
    exact = interval * np.arange(len(column.values))
    if np.abs(column.values - column.values[0] - exact).max() < interval:
        note = f"rounds its stamps, so the stated interval of {interval:g} s is used instead"
        return _converted(column, exact, "s", note)
    return column


def _with_notation_decoded(column: Column) -> Column:
    """Recognise a spreadsheet's date numbers, and clock times that were typed with a point."""
    if _holds_serial_dates(column):
        note = "holds a spreadsheet's date numbers, which count days"
        return _converted(column, column.values, "d", note)
    if column.unit not in ("", *LAST_FIELD):
        return column
    values = _read_as_clock(column.values)
    if values is None:
        return column
    note = "never has a fraction above .59, so 2.30 was read as 2:30, which spaces it evenly"
    return _converted(column, values, LAST_FIELD.get(column.unit, ""), note)


def _converted(column: Column, values: np.ndarray, unit: str, note: str) -> Column:
    cells = replace(column.cells, values=values, notes=(Note(note),), doubt=None)
    return replace(column, label="time", unit=unit, cells=cells)


def _read_as_clock(values: np.ndarray) -> np.ndarray | None:
    """Read 0.40, 0.50, 1.00 as 40, 50, 60. None unless that makes the steps far more even."""
    as_clock = in_last_field(values)
    if as_clock is None or _has_fractions(as_clock):
        return None
    if _count_uneven_steps(values) > 2 * _count_uneven_steps(as_clock) + 1:
        return as_clock
    return None


def _count_uneven_steps(times: np.ndarray) -> int:
    steps = np.diff(times[np.isfinite(times)]).round(6)
    if not len(steps):
        return 0
    return int(np.count_nonzero((steps > 0) & (steps != np.median(steps))))


def _has_fractions(values: np.ndarray) -> bool:
    return bool((values % 1 > 0).any())


def _holds_serial_dates(column: Column) -> bool:
    values = column.values[np.isfinite(column.values)]
    header = column.header.lower()
    # Whole numbers of this size under `timestamp` are more likely a board's milliseconds.
    is_fractional_stamp = "stamp" in header and _has_fractions(values)
    names_date = "dat" in header or header == "when" or is_fractional_stamp
    if not names_date or column.unit:
        return False
    return bool(((values > _MIN_SERIAL_DATE) & (values < _MAX_SERIAL_DATE)).all())


def combined_time(columns: Sequence[Column]) -> Column | None:
    """The sum of the columns that are fields of one date or clock. None if there are none."""
    fields = _fields_among(columns)
    if not fields:
        return None
    parts = tuple(fields.values())
    values, unit = _sum_of_fields(fields)
    note = f"was put together from {listed(parts, len(parts))}"
    return replace(_new_column(values, unit, note), parts=parts)


def _fields_among(columns: Sequence[Column]) -> dict[str, Column]:
    """A chain of consecutive fields, by unit and coarsest first.

    Each but the last holds whole numbers, and each but the first stays within its maximum.
    """
    by_unit: dict[str, Column] = {}
    for column in columns:
        by_unit.setdefault(_field_unit(column), column)
    fields: dict[str, Column] = {}
    for coarse, fine in pairwise(_FIELD_MAXIMA):
        extends_chain = not fields or coarse in fields
        if not (coarse in by_unit and fine in by_unit and extends_chain):
            continue
        remainders = by_unit[fine].values
        is_out_of_range = (remainders < 0) | (remainders > _FIELD_MAXIMA[fine])
        if not _has_fractions(by_unit[coarse].values) and not is_out_of_range.any():
            fields[coarse] = by_unit[coarse]
            fields[fine] = by_unit[fine]
    # Some column must be left as what was measured.
    return fields if len(fields) < len(columns) else {}


def _field_unit(column: Column) -> str:
    """The column's unit if it could be a field of a date or clock, or else ""."""
    if column.cells.stamps:
        return column.unit if column.unit == "d" else ""
    if column.is_time_by_name or not column.header:
        return column.unit
    # Beside minutes, a lone h or s is no height or distance if it holds whole numbers.
    if column.label in ("h", "s") and not column.unit and not _has_fractions(column.values):
        return time_unit(column.label)
    return ""


def _sum_of_fields(fields: dict[str, Column]) -> tuple[np.ndarray, str]:
    """The time and its unit. That is the finest field's, but seconds rather than milliseconds."""
    *coarser, finest = fields
    parts = {unit: _filled_forward(fields[unit].values) for unit in coarser}
    parts[finest] = fields[finest].values
    if "month" in parts:
        years = parts.pop("year", _DEFAULT_YEAR) + (parts.pop("month") - 1) / 12
        if not parts:
            return years, "year"
        parts["d"] = _days_since_earliest(years, parts["d"])
    seconds = np.sum([values * SECONDS[unit] for unit, values in parts.items()], axis=0)
    if coarser[0] == "h":
        seconds = past_midnight(seconds, [SECONDS["d"]])
    unit = "s" if finest == "ms" else finest
    return seconds / SECONDS[unit], unit


def _days_since_earliest(years: np.ndarray, day_of_month: np.ndarray) -> np.ndarray:
    """`years` holds each month as a twelfth. NumPy's calendar counts months from 1970."""
    months = np.nan_to_num((years - 1970) * 12).round().astype(int).astype("datetime64[M]")
    days = months.astype("datetime64[D]").astype(float) + day_of_month
    days[np.isnan(years)] = np.nan
    return days - np.nanmin(days)


def _filled_forward(values: np.ndarray) -> np.ndarray:
    """Fill each gap with the value above it. People write the minute only where it changes."""
    rows = np.where(np.isfinite(values), np.arange(len(values)), 0)
    return values[np.maximum.accumulate(rows)]
