"""The chosen columns of a run, on one axis of time. A blank cell is a gap in its column alone."""

from collections.abc import Sequence

import numpy as np

from physix.errors import InputError
from physix.lab.measuring.choosing import Choice
from physix.tables.limits import MIN_ROWS
from physix.tables.series import Series
from physix.tables.table import Column
from physix.tables.units import converted, is_unit
from physix.wording import Remark, counted


def record(
    choice: Choice, first: Choice, runs: Sequence[Series], notes: list[Remark]
) -> tuple[np.ndarray, np.ndarray]:
    """Times, and `choice.columns` as (rows, columns), in the units that `first` has for them.

    Only measured columns hold NaN.
    """
    notes += [n.about(c) for c in (choice.series.time, *choice.columns) for n in c.cells.notes]
    t, values = _gathered(choice, first, runs, notes)
    measured, driving = len(choice.measured), len(choice.measured) + len(choice.inputs)
    for index, (column, y) in enumerate(zip(choice.columns, values.T, strict=True)):
        known = y > 0 if index >= driving else np.isfinite(y)
        if (count := int(known.sum())) < (MIN_ROWS if index < measured else 1):
            needed = f"A law needs at least {MIN_ROWS}" if index < measured else "It needs some"
            value = "positive value" if index >= driving else "value"
            raise InputError(f"{column} has {counted(count, value)} with a time. {needed}.")
        if index >= measured and not known.all():
            y[~known] = np.interp(t[~known], t[known], y[known])
            lacking = counted(len(y) - count, "missing value" if index < driving else "uncertainty")
            notes.append(Remark(f"Filled in {lacking} of {column} from those on either side"))
    return t, values


def _gathered(
    choice: Choice, first: Choice, runs: Sequence[Series], notes: list[Remark]
) -> tuple[np.ndarray, np.ndarray]:
    """A column of a run that stands beside the chosen one brings its own time."""
    series, columns = choice.series, choice.columns
    homes = [
        next((run for run in (series, *runs) if column in run.columns), series)
        for column in columns
    ]
    homes = [series if home.time is series.time else home for home in homes]
    times, blocks = [], []
    for home in dict.fromkeys(homes):
        block = np.full((len(home.rows), len(columns)), np.nan)
        for index in (index for index in range(len(columns)) if homes[index] is home):
            column, like = columns[index], first.columns[index]
            block[:, index] = _in_unit_of(like, column, column.values[home.rows], notes)
            notes += _gap_notes(home, column) if column in choice.measured else []
        t = home.time.values[home.rows]
        if home.time.cells.stamps:
            # To the nanosecond: the rest is the error of subtracting two clock readings.
            t = (t - t[0]).round(9)
        times.append(_in_unit_of(first.series.time, home.time, t, notes))
        blocks.append(block)
    t, values = np.concatenate(times), np.concatenate(blocks)
    rows = np.argsort(t, kind="stable")
    rows = rows[np.isfinite(values[rows, : len(choice.measured) + len(choice.inputs)]).any(axis=1)]
    if not len(rows):
        raise InputError(f"The run has no row with both a time and a value of {columns[0]}.")
    return t[rows], values[rows]


def _in_unit_of(like: Column, column: Column, y: np.ndarray, notes: list[Remark]) -> np.ndarray:
    if not (like.unit and column.unit) or like.unit == column.unit:
        return y
    if (same := converted(y, column.unit, like.unit)) is not None:
        notes.append(Remark(f"{column} was converted from {column.unit} to {like.unit}"))
        return same
    text = f"{column} is in {column.unit}, but {like} is in {like.unit}"
    if is_unit(column.unit) and is_unit(like.unit):
        raise InputError(Remark(f"{text}. Choose runs of one quantity", "--run"))
    notes.append(Remark(f"{text}. They were taken for the same unit"))
    return y


def _gap_notes(series: Series, column: Column) -> list[Remark]:
    gaps = series.rows[np.isnan(column.values[series.rows])]
    skipped = {
        f"of {column} with no time": np.flatnonzero(
            np.isfinite(column.values) & np.isnan(series.time.values)
        ),
        f"where {column} is not a number": gaps[column.cells.text[gaps]],
        f"where {column} has no value": gaps[~column.cells.text[gaps]],
    }
    return [series.table.skipped(rows, why, "cell") for why, rows in skipped.items() if len(rows)]
