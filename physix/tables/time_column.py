"""Guessing which column of a table is the time: by its name, or else by how steadily it rises."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from physix.equations.units import has_dimension, is_of_time, time_unit
from physix.tables import headers
from physix.tables.computed_time import combined_time, counts_rows, even_time
from physix.tables.limits import MIN_ROWS
from physix.tables.table import Column, Table

# At least this share of a time's changes are upward. The rest may be where runs restart.
_MIN_RISING_SHARE = 0.75


class _Rank(NamedTuple):
    """How well a column that is named as a time suits. Earlier fields outweigh later ones."""

    is_monotonic: bool
    changes_often: bool
    is_numbers: bool
    """Plain numbers are preferred to dates and clock times."""
    changes_nearly_always: bool
    is_no_index: bool


def numeric_columns(table: Table) -> list[Column]:
    """The columns that hold enough numbers to be used."""
    enough = min(MIN_ROWS, len(table.lines) - 1)
    return [
        column
        for column in table.columns
        if column.levels is None and np.count_nonzero(np.isfinite(column.values)) >= enough
    ]


def guess_time(table: Table) -> Column | None:
    """A column of the table, or one computed from it. None if nothing looks like a time."""
    numeric = numeric_columns(table)
    named = [c for c in numeric if (c.is_time_by_name or c.cells.stamps) and c.steps.step]
    if named:
        return _best_named_time(table, named)
    return _unnamed_time(table, numeric)


def _best_named_time(table: Table, named: Sequence[Column]) -> Column:
    best = max(named, key=_rank)
    combined = combined_time([column for column in table.columns if column.levels is None])
    if combined is None or not _is_monotonic(combined):
        return best
    is_best_too_coarse = best.steps.moving < 0.9
    return combined if best in combined.parts or is_best_too_coarse else best


def _rank(column: Column) -> _Rank:
    # Such as `time index`, over 1, 2, 3.
    has_long_name = len(headers.words(column.label).split()) > 1
    is_index = has_long_name and not column.unit and counts_rows(column)
    return _Rank(
        is_monotonic=_is_monotonic(column),
        changes_often=column.steps.moving > 0.3,
        is_numbers=not column.cells.stamps,
        changes_nearly_always=column.steps.moving > 0.9,
        is_no_index=not is_index,
    )


def _is_monotonic(column: Column) -> bool:
    """Whether it mostly rises, or nearly always falls, as when the newest row comes first."""
    return column.steps.rising >= _MIN_RISING_SHARE or column.steps.rising <= 0.1


def _unnamed_time(table: Table, numeric: Sequence[Column]) -> Column | None:
    """In order of preference: a clock, the file's stated interval, or a column that rises."""
    rising = [c for c in numeric if c.steps.rising >= _MIN_RISING_SHARE and _may_be_time(c)]
    if numeric and headers.names_other_axis(numeric[0].label):
        # What follows a concentration is a reading, however evenly it rises.
        rising = [c for c in rising if time_unit(c.unit)]
    counters = [c for c in rising if headers.names_counter(c.label) or counts_rows(c)]
    # The last numeric column is usually what was measured, however steadily it rises.
    not_last = [c for c in rising if c is not numeric[-1]]

    # A clock has a unit of time, as `tau/s` does, or else a steady rate.
    clocks = [c for c in not_last if time_unit(c.unit)]
    clocks += [c for c in rising if c not in counters and _has_steady_rate(c)]
    if any(c.steps.moving > 0.95 for c in clocks + counters if c in not_last):
        # Beside a column that changes in every row, one that often repeats numbers the trials.
        rising = [c for c in rising if c.steps.moving > 0.75]
        clocks = [c for c in clocks if c in rising]

    has_other_columns = len(numeric) > 1
    if has_other_columns and clocks and (not counters or clocks[0] in not_last):
        return clocks[0]
    if table.settings.interval:
        return counters[0] if counters else even_time(table, table.settings.interval, "s")
    if not has_other_columns:
        return None
    for column in rising:
        is_first_and_rising = column is table.columns[0] and column.steps.rising > 0.95
        if column in counters or column.steps.even > 0.6 or is_first_and_rising:
            return column
    # Rows in no order have a time too, if the first column's unit says so.
    first = numeric[0]
    return first if time_unit(first.unit) and _may_be_time(first) else None


def _may_be_time(column: Column) -> bool:
    """False if its name or unit says that it is something else, such as a wavelength."""
    label = column.label
    if headers.names_derived(label) or headers.names_run(label) or headers.names_other_axis(label):
        return False
    unit = column.unit
    if not unit or time_unit(unit):
        return True
    is_known_unit = headers.is_unit(unit) or has_dimension(unit)
    return not is_known_unit or is_of_time(unit)


def _has_steady_rate(column: Column) -> bool:
    """Whether it rises evenly, or with jitter about a rate that is alike in each third."""
    if column.steps.even > 0.9:
        return True
    steps = np.diff(column.values[np.isfinite(column.values)])
    if column.steps.rising < 0.95 or column.steps.moving < 0.99 or len(steps) < 12:
        return False
    rates = [third[third > 0].mean() for third in np.array_split(steps, 3) if (third > 0).any()]
    return bool(max(rates) < 1.5 * min(rates))


def times_side_by_side(time: Column, columns: Sequence[Column]) -> list[Column]:
    """`time` and the times of any runs beside it, left to right, as in `t1, x1, t2, x2`."""
    times = [column for column in columns if column is time or _is_another_time(column, time)]
    # Two adjacent times would leave no room for what one of them measured.
    are_adjacent = any(right.position - left.position == 1 for left, right in pairwise(times))
    return times if time in times and not are_adjacent else [time]


def _is_another_time(column: Column, time: Column) -> bool:
    if {column.label, time.label} == {"t", "T"}:  # A temperature that rises is no clock.
        return False
    if not time.header:
        return _has_same_step(column, time)
    if headers.stem(column.header) != headers.stem(time.header):
        return False
    if column.unit != time.unit:
        # The user may have given a unit to one of them only.
        is_relabelled = column.header == time.header or "" in (column.unit, time.unit)
        if not (is_relabelled and time.is_time_by_name and column.is_time_by_name):
            return False
    if column.steps.rising < _MIN_RISING_SHARE:
        return False
    return time.is_time_by_name or _has_same_step(column, time)


def _has_same_step(column: Column, time: Column) -> bool:
    step = time.steps.step
    return column.steps.even > 0.9 and abs(column.steps.step - step) < 0.01 * step
