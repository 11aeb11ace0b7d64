"""Reading one run's chosen columns into arrays that share a time axis and the first run's units.

Wrapped angles are unwrapped, and gaps in inputs and uncertainties are interpolated. Functions that
take `notes` append to it what they did, for the user to read.
"""

from collections.abc import Sequence

import numpy as np

from physix.equations.units import converted, factor, is_angle, is_unit
from physix.errors import InputError
from physix.lab.measuring.roles import Roles
from physix.lab.measuring.symbols import quantity_of
from physix.tables.limits import MIN_ROWS
from physix.tables.runs import TableRun
from physix.tables.table import Column
from physix.wording import Note, counted


def read_rows(
    roles: Roles, first: Roles, runs: Sequence[TableRun], notes: list[Note]
) -> tuple[np.ndarray, np.ndarray]:
    """The times, and the values of `roles.columns` with shape (rows, columns).

    `first` holds the roles in the first fitted run, whose units are used, and `runs` all the runs
    of the document. Only measured columns hold NaN in the result.
    """
    for column in (roles.series.time, *roles.columns):
        notes.extend(note.about(column) for note in column.cells.notes)
    t, values = _on_one_time_axis(roles, first, runs, notes)

    for column, y in zip(roles.columns, values.T, strict=True):
        # `y` is a view, so each of these changes `values` in place.
        if column in roles.measured:
            _require_enough_values(column, y)
            _unwrap_angle(column, y, notes)
        else:
            _fill_gaps(column, t, y, notes, is_uncertainty=column not in roles.inputs)
    return t, values


def _on_one_time_axis(
    roles: Roles, first: Roles, runs: Sequence[TableRun], notes: list[Note]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows in order of time.

    A chosen column may belong to a neighbouring run with a time column of its own. Each such run
    gives a block of rows, with NaN in the other columns, and the blocks are merged by time.
    """
    columns = roles.columns
    indices_by_run: dict[TableRun, list[int]] = {}
    for index, column in enumerate(columns):
        indices_by_run.setdefault(_run_that_times(column, roles.series, runs), []).append(index)

    times = []
    blocks = []
    for run, indices in indices_by_run.items():
        block = np.full((len(run.rows), len(columns)), np.nan)
        for index in indices:
            column = columns[index]
            y = column.values[run.rows]
            block[:, index] = _in_unit_of(first.columns[index], column, y, notes)
            if column in roles.measured and not column.is_sparse:
                notes.extend(_notes_on_skipped_cells(run, column))
        blocks.append(block)
        times.append(_in_unit_of(first.series.time, run.time, _times_of(run), notes))
    t = np.concatenate(times)
    values = np.concatenate(blocks)

    # A row that holds at most uncertainties is dropped.
    order = np.argsort(t, kind="stable")
    measured_and_inputs = values[order, : len(roles.measured) + len(roles.inputs)]
    rows = order[np.isfinite(measured_and_inputs).any(axis=1)]
    if not len(rows):
        raise InputError(f"The run has no row with both a time and a value of {columns[0]}.")
    return t[rows], values[rows]


def _run_that_times(column: Column, series: TableRun, runs: Sequence[TableRun]) -> TableRun:
    """`series`, unless `column` belongs to a run that has a different time column."""
    for run in (series, *runs):
        if column in run.columns:
            return series if run.time is series.time else run
    return series


def _times_of(run: TableRun) -> np.ndarray:
    """Clock readings are counted from the run's first row. Other times are kept as they are."""
    t = run.time.values[run.rows]
    if run.time.cells.stamps:
        # Digits beyond the nanosecond are the floating-point error of the subtraction.
        return (t - t[0]).round(9)
    return t


def _in_unit_of(target: Column, column: Column, y: np.ndarray, notes: list[Note]) -> np.ndarray:
    """Convert `y`, the values of `column`, to the unit of `target`."""
    if not (target.unit and column.unit) or target.unit == column.unit:
        return y
    in_target_unit = converted(y, column.unit, target.unit)
    if in_target_unit is not None:
        notes.append(Note(f"{column} was converted from {column.unit} to {target.unit}"))
        return in_target_unit
    text = f"{column} is in {column.unit}, but {target} is in {target.unit}"
    if is_unit(column.unit) and is_unit(target.unit):
        raise InputError(f"{text}. Choose runs of one quantity.", ("run",))
    notes.append(Note(f"{text}. They were taken for the same unit"))
    return y


def _notes_on_skipped_cells(run: TableRun, column: Column) -> list[Note]:
    without_time = np.flatnonzero(np.isfinite(column.values) & np.isnan(run.time.values))
    gaps = run.rows[np.isnan(column.values[run.rows])]
    holds_text = column.cells.text[gaps]
    rows_by_reason = {
        f"of {column} with no time": without_time,
        f"where {column} is not a number": gaps[holds_text],
        f"where {column} has no value": gaps[~holds_text],
    }
    return [
        run.table.skipped(rows, reason, "cell")
        for reason, rows in rows_by_reason.items()
        if len(rows)
    ]


def _require_enough_values(column: Column, y: np.ndarray) -> None:
    count = int(np.isfinite(y).sum())
    if count < MIN_ROWS:
        raise InputError(
            f"{column} has {counted(count, 'value')} with a time. A law needs at least {MIN_ROWS}."
        )


def _unwrap_angle(column: Column, y: np.ndarray, notes: list[Note]) -> None:
    """Remove the jumps of an angle that wraps round, as from 359° to 0°. `y` changes in place."""
    measured = np.isfinite(y)
    for turn in _possible_turns(column):
        if _wraps_at(turn, y[measured]):
            y[measured] = np.unwrap(y[measured], period=turn)
            notes.append(Note(f"Unwrapped {column}, which jumps by a whole turn"))
            return


def _possible_turns(column: Column) -> list[float]:
    """The size of a whole turn in each unit that the column may have. Empty if it is no angle."""
    if not column.unit:
        return [2 * np.pi, 360.0] if quantity_of(column) == "theta" else []
    turn = factor("turn", column.unit) if is_angle(column.unit) else None
    return [turn] if turn else []


def _wraps_at(turn: float, y: np.ndarray) -> bool:
    """Whether `y` stays within one turn, and somewhere jumps by most of one."""
    steps = np.abs(np.diff(y))
    # A step of about half a turn could have gone either way round.
    if ((0.4 * turn < steps) & (steps < 0.6 * turn)).any():
        return False
    return bool(steps.max() > 0.6 * turn and np.ptp(y) < 1.05 * turn)


def _fill_gaps(
    column: Column, t: np.ndarray, y: np.ndarray, notes: list[Note], is_uncertainty: bool
) -> None:
    """Interpolate an input's missing values, or uncertainties that are not positive, in place."""
    is_valid = y > 0 if is_uncertainty else np.isfinite(y)
    if not is_valid.any():
        none = counted(0, "positive value" if is_uncertainty else "value")
        raise InputError(f"{column} has {none} with a time. It needs some.")
    if is_valid.all():
        return
    y[~is_valid] = np.interp(t[~is_valid], t[is_valid], y[is_valid])
    filled = counted(int((~is_valid).sum()), "uncertainty" if is_uncertainty else "missing value")
    notes.append(Note(f"Filled in {filled} of {column} from those on either side"))
