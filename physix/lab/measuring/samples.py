"""From a run's rows to the samples that are fitted: on one time axis, merged and thinned."""

from collections.abc import Sequence

import numpy as np

from physix.equations.units import converted, factor, is_angle, is_unit
from physix.errors import InputError
from physix.lab.measuring.columns import Roles
from physix.lab.measuring.symbols import quantity_of
from physix.lab.options import Options
from physix.numerics.trajectory import Trajectory
from physix.signals.events import Window
from physix.signals.glitches import is_flat
from physix.signals.noise import noise_level
from physix.signals.thinning import MAX_POINTS, merge_repeats, overview
from physix.signals.window import suggest_window
from physix.tables.limits import MIN_ROWS
from physix.tables.runs import TableRun
from physix.tables.table import Column
from physix.wording import Note, counted


def prepare(recording: Trajectory, options: Options, notes: list[Note], merges: bool) -> Trajectory:
    """All of the window that the user chose. Only a fit can show that less should be used."""
    start, end = options.start, options.end
    window = Window(-np.inf if start is None else start, np.inf if end is None else end)
    run = inside(recording, window)
    return _thinned(_merged(run, notes) if merges else run, notes)


def main_curve(run: Trajectory) -> tuple[np.ndarray, np.ndarray]:
    """The times and values of the first measured column, where it has one."""
    main = next(iter(run.values.values()))
    measured = np.isfinite(main)
    t, values = overview(run.t[measured], main[measured, None])
    return t, values[:, 0]


def suggestion(run: Trajectory) -> Window | None:
    t, y = main_curve(run)
    if (window := suggest_window(t, y)) is None:
        return None
    # Either side of a bare step is undisturbed, but holds no motion.
    inside = (window.start < t) & (t < window.end)
    moves = not is_flat(y[inside]) and y[inside].std() > 1.5 * noise_level(t[inside], y[inside])
    return window if moves else None


def inside(run: Trajectory, window: Window) -> Trajectory:
    t = run.t
    # An end that was typed from the file takes its row with it, whatever the last bit says.
    slack = 1e-6 * np.ptp(t) / len(t)
    first = np.searchsorted(t, window.start - slack)
    part = run.rows(slice(first, np.searchsorted(t, window.end + slack, side="right")))
    fewest = min(int(np.isfinite(y).sum()) for y in part.values.values())
    if fewest < MIN_ROWS:
        raise InputError(
            f"The window holds {counted(fewest, 'row')}, and a law needs at least "
            f"{MIN_ROWS}. The run goes from t = {t[0]:.10g} to {t[-1]:.10g}."
        )
    return _measured_rows(part)


def _measured_rows(run: Trajectory) -> Trajectory:
    """Those that hold a measured value, and for the sake of inputs those between them."""
    measured = np.logical_or.reduce([np.isfinite(y) for y in run.values.values()])
    if measured.all():
        return run
    rows = np.flatnonzero(measured)
    return run.rows(slice(rows[0], rows[-1] + 1) if run.inputs else rows)


def _merged(run: Trajectory, notes: list[Note]) -> Trajectory:
    t, counts = np.unique(run.t, return_counts=True)
    if len(t) < MIN_ROWS:
        text = (
            f"The rows have only {counted(len(t), 'distinct time')}, and a law needs at least "
            f"{MIN_ROWS}. Choose another time, or space the rows evenly."
        )
        raise InputError(text, ("time", "interval"))
    if len(t) == len(run.t):
        return run

    def mean(y: np.ndarray) -> np.ndarray:
        return merge_repeats(run.t, y[:, None])[1][:, 0]

    values = {name: mean(y) for name, y in run.values.items()}
    averaged = {name: counts * mean(np.isfinite(y) * 1.0) for name, y in run.values.items()}
    if any(count.max() > 1.5 for count in averaged.values()):
        spread = [(y, np.repeat(values[name], counts)) for name, y in run.values.items()]
        notes.append(_merging_note(spread, len(t)))
    # What an input was before the first instant drives nothing.
    inputs = {name: np.r_[u[counts[0] - 1], mean(u)[1:]] for name, u in run.inputs.items()}
    sigma = {name: np.sqrt(mean(s**2) / averaged[name].clip(1)) for name, s in run.sigma.items()}
    return Trajectory(t, values, inputs=inputs, sigma=sigma)


def _merging_note(values_and_means: Sequence[tuple[np.ndarray, np.ndarray]], times: int) -> Note:
    note = f"Times repeat, so {len(values_and_means[0][0]):,} rows were averaged into {times:,}"
    if any(np.nanvar(y - means) > 0.1 * np.nanvar(y) for y, means in values_and_means):
        advice = "That hides much of the motion. If they are rounded, give the step"
        return Note(f"{note}. {advice}", ("interval",))
    return Note(note)


def _thinned(run: Trajectory, notes: list[Note]) -> Trajectory:
    thinned = run.thinning()
    if not thinned.resolved:
        text = f"The recording has more cycles than {MAX_POINTS:,} points can draw"
        raise InputError(f"{text}. Choose a shorter window.", ("start", "end"))
    if len(thinned.rows) < len(run.t):
        counts = f"{len(run.t):,} rows to {len(thinned.rows):,}"
        notes.append(Note(f"Averaged {counts}, enough to draw each oscillation"))
    return run.averaged(thinned.rows)


def read_rows(
    roles: Roles, first: Roles, runs: Sequence[TableRun], notes: list[Note]
) -> tuple[np.ndarray, np.ndarray]:
    """Times, and `roles.columns` as (rows, columns), in the units that `first` has for them.

    Only measured columns hold NaN.
    """
    notes += [n.about(c) for c in (roles.series.time, *roles.columns) for n in c.cells.notes]
    t, values = _gathered(roles, first, runs, notes)
    measured, driving = len(roles.measured), len(roles.measured) + len(roles.inputs)
    for index, (column, y) in enumerate(zip(roles.columns, values.T, strict=True)):
        known = y > 0 if index >= driving else np.isfinite(y)
        if (count := int(known.sum())) < (MIN_ROWS if index < measured else 1):
            needed = f"A law needs at least {MIN_ROWS}" if index < measured else "It needs some"
            value = "positive value" if index >= driving else "value"
            raise InputError(f"{column} has {counted(count, value)} with a time. {needed}.")
        if index < measured and (turn := _turn_of(column, y[known])):
            y[known] = np.unwrap(y[known], period=turn)
            notes.append(Note(f"Unwrapped {column}, which jumps by a whole turn"))
        if index >= measured and not known.all():
            y[~known] = np.interp(t[~known], t[known], y[known])
            lacking = counted(len(y) - count, "missing value" if index < driving else "uncertainty")
            notes.append(Note(f"Filled in {lacking} of {column} from those on either side"))
    return t, values


def _turn_of(column: Column, y: np.ndarray) -> float | None:
    """A whole turn, if the column is an angle that is kept within one, and passes its end."""
    if column.unit:
        turns = [factor("turn", column.unit) or 0.0] if is_angle(column.unit) else []
    else:
        turns = [2 * np.pi, 360.0] if quantity_of(column) == "theta" else []
    steps = np.abs(np.diff(y))
    # A step of about half a turn could have gone either way round.
    clear = (turn for turn in turns if not ((0.4 * turn < steps) & (steps < 0.6 * turn)).any())
    return next(
        (turn for turn in clear if 0.6 * turn < steps.max() <= np.ptp(y) < 1.05 * turn), None
    )


def _gathered(
    roles: Roles, first: Roles, runs: Sequence[TableRun], notes: list[Note]
) -> tuple[np.ndarray, np.ndarray]:
    """A column of a run that stands beside the chosen one brings its own time."""
    series, columns = roles.series, roles.columns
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
            notes += (
                _gap_notes(home, column)
                if column in roles.measured and not column.is_sparse
                else []
            )
        t = home.time.values[home.rows]
        if home.time.cells.stamps:
            # To the nanosecond: the rest is the error of subtracting two clock readings.
            t = (t - t[0]).round(9)
        times.append(_in_unit_of(first.series.time, home.time, t, notes))
        blocks.append(block)
    t, values = np.concatenate(times), np.concatenate(blocks)
    rows = np.argsort(t, kind="stable")
    rows = rows[np.isfinite(values[rows, : len(roles.measured) + len(roles.inputs)]).any(axis=1)]
    if not len(rows):
        raise InputError(f"The run has no row with both a time and a value of {columns[0]}.")
    return t[rows], values[rows]


def _in_unit_of(like: Column, column: Column, y: np.ndarray, notes: list[Note]) -> np.ndarray:
    if not (like.unit and column.unit) or like.unit == column.unit:
        return y
    if (same := converted(y, column.unit, like.unit)) is not None:
        notes.append(Note(f"{column} was converted from {column.unit} to {like.unit}"))
        return same
    text = f"{column} is in {column.unit}, but {like} is in {like.unit}"
    if is_unit(column.unit) and is_unit(like.unit):
        raise InputError(f"{text}. Choose runs of one quantity.", ("run",))
    notes.append(Note(f"{text}. They were taken for the same unit"))
    return y


def _gap_notes(series: TableRun, column: Column) -> list[Note]:
    gaps = series.rows[np.isnan(column.values[series.rows])]
    skipped = {
        f"of {column} with no time": np.flatnonzero(
            np.isfinite(column.values) & np.isnan(series.time.values)
        ),
        f"where {column} is not a number": gaps[column.cells.text[gaps]],
        f"where {column} has no value": gaps[~column.cells.text[gaps]],
    }
    return [series.table.skipped(rows, why, "cell") for why, rows in skipped.items() if len(rows)]
