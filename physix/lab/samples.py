"""From a run's rows to the samples that are fitted: on one time axis, merged and thinned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from physix.equations.units import converted, is_unit
from physix.errors import InputError
from physix.lab.columns import Roles
from physix.lab.options import Options
from physix.numerics.trajectory import Trajectory
from physix.signals.glitches import is_flat, without_glitches
from physix.signals.noise import noise_level
from physix.signals.thinning import MAX_POINTS, merge_repeats, overview, thin
from physix.signals.window import Window, suggest_window
from physix.tables.runs import TableRun
from physix.tables.sheet import MIN_ROWS
from physix.tables.table import Column
from physix.wording import Note, counted, listed


@dataclass(frozen=True, eq=False)
class Prepared:
    trajectory: Trajectory
    suggested: Window | None
    glitches: np.ndarray


def prepare(recording: Trajectory, roles: Roles, options: Options, notes: list[Note]) -> Prepared:
    # The steps of an input are what the experiment is about, and no place to cut it.
    suggested = None if roles.driven else _suggestion(recording)
    run = _inside(recording, _window(options, roles, suggested, notes))
    run = _thinned(_merged(run, notes), notes)
    if options.keep_glitches:
        return Prepared(run, suggested, np.array([]))
    values, found = without_glitches(run.t, run.values)
    glitches = np.unique(np.concatenate([[], *found.values()]))
    if found:
        what = counted(len(glitches), "row" if len(values) == 1 else "value")
        times = listed([f"{time:.10g}" for time in glitches])
        text = (
            f"Skipped {what} at t = {times}, where a glitch takes a value far from its neighbours"
        )
        notes.append(Note(text, ("keep_glitches",)))
    return Prepared(_measured_rows(replace(run, values=values)), suggested, glitches)


def _suggestion(run: Trajectory) -> Window | None:
    main = next(iter(run.values.values()))
    measured = np.isfinite(main)
    t, values = overview(run.t[measured], main[measured, None])
    y = values[:, 0]
    if (window := suggest_window(t, y)) is None:
        return None
    # Either side of a bare step is undisturbed, but holds no motion.
    inside = (window.start < t) & (t < window.end)
    moves = not is_flat(y[inside]) and y[inside].std() > 1.5 * noise_level(t[inside], y[inside])
    return window if moves else None


def _window(options: Options, roles: Roles, suggested: Window | None, notes: list[Note]) -> Window:
    """The suggestion applies only where the measured columns were left to the guess, too."""
    if suggested and options.leaves_window_open:
        cause = "The recording holds more than one motion, as from handling or a switch."
        ends = f"{suggested.start:.10g} to {suggested.end:.10g}"
        if roles.guessed:
            notes.append(Note(f"{cause} Used t = {ends}", ("start", "end", "whole")))
            return suggested
        notes.append(Note(f"{cause} Try t = {ends}", ("start", "end")))
    start, end = options.start, options.end
    return Window(-np.inf if start is None else start, np.inf if end is None else end)


def _inside(run: Trajectory, window: Window) -> Trajectory:
    t = run.t
    # An end that was typed from the file takes its row with it, whatever the last bit says.
    slack = 1e-6 * np.ptp(t) / len(t)
    first = np.searchsorted(t, window.start - slack)
    inside = run.rows(slice(first, np.searchsorted(t, window.end + slack, side="right")))
    fewest = min(int(np.isfinite(y).sum()) for y in inside.values.values())
    if fewest < MIN_ROWS:
        raise InputError(
            f"The window holds {counted(fewest, 'row')}, and a law needs at least "
            f"{MIN_ROWS}. The run goes from t = {t[0]:.10g} to {t[-1]:.10g}."
        )
    return _measured_rows(inside)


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
    inputs = np.column_stack([*run.inputs.values()]) if run.inputs else None
    thinned = thin(run.t, np.column_stack([*run.values.values()]), inputs)
    if not thinned.resolved:
        text = f"The recording has more cycles than {MAX_POINTS:,} points can draw"
        raise InputError(f"{text}. Choose a shorter window.", ("start", "end"))
    if len(thinned.rows) < len(run.t):
        counts = f"{len(run.t):,} rows to {len(thinned.rows):,}"
        notes.append(Note(f"Thinned {counts}, enough to draw each oscillation"))
    return run.rows(thinned.rows)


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
        if index >= measured and not known.all():
            y[~known] = np.interp(t[~known], t[known], y[known])
            lacking = counted(len(y) - count, "missing value" if index < driving else "uncertainty")
            notes.append(Note(f"Filled in {lacking} of {column} from those on either side"))
    return t, values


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
            notes += _gap_notes(home, column) if column in roles.measured else []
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
