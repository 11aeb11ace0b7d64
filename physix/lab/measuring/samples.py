"""From a run's rows to the samples that are fitted: cut to a window, merged and thinned.

Functions that take `notes` append to it what they did, for the user to read.
"""

import numpy as np

from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.numerics.trajectory import Trajectory
from physix.signals.noise import noise_level
from physix.signals.rounding import is_flat
from physix.signals.thinning import MAX_POINTS, merge_repeats, overview
from physix.signals.window import Window, suggest_window
from physix.tables.limits import MIN_ROWS
from physix.wording import Note, counted

# A window holds motion if its standard deviation is this many times its noise.
_MIN_SPREAD_TO_NOISE = 1.5
# The user is warned if averaging repeated times removes this share of a column's variance.
_MAX_VARIANCE_LOST = 0.1


def prepare(
    recording: Trajectory, options: Options, notes: list[Note], merge_times: bool
) -> Trajectory:
    """The samples within the user's start and end. `merge_times` averages repeated times."""
    start = -np.inf if options.start is None else options.start
    end = np.inf if options.end is None else options.end
    run = inside(recording, Window(start, end))
    if merge_times:
        run = _merged(run, notes)
    return _thinned(run, notes)


def main_curve(run: Trajectory) -> tuple[np.ndarray, np.ndarray]:
    """The times and values of the first measured column: thinned, with no gaps or glitches."""
    main = next(iter(run.values.values()))
    measured = np.isfinite(main)
    t, values = overview(run.t[measured], main[measured, None])
    return t, values[:, 0]


def suggestion(run: Trajectory) -> Window | None:
    """A window that holds the undisturbed motion. None if there is no reason to cut the run."""
    t, y = main_curve(run)
    window = suggest_window(t, y)
    if window is None:
        return None
    # Either side of a plain step is undisturbed, but holds no motion.
    rows = (window.start < t) & (t < window.end)
    if is_flat(y[rows]):
        return None
    moves = y[rows].std() > _MIN_SPREAD_TO_NOISE * noise_level(t[rows], y[rows])
    return window if moves else None


def inside(run: Trajectory, window: Window) -> Trajectory:
    """The part of `run` within `window`. Raises `InputError` if that has too few rows."""
    t = run.t
    # A limit that was copied from the file must include its row, despite floating-point error.
    tolerance = 1e-6 * np.ptp(t) / len(t)
    first = np.searchsorted(t, window.start - tolerance)
    end = np.searchsorted(t, window.end + tolerance, side="right")
    part = run.rows(slice(first, end))
    fewest = min(int(np.isfinite(y).sum()) for y in part.values.values())
    if fewest < MIN_ROWS:
        raise InputError(
            f"The window holds {counted(fewest, 'row')}, and a law needs at least "
            f"{MIN_ROWS}. The run goes from t = {t[0]:.10g} to {t[-1]:.10g}."
        )
    return _without_unmeasured_rows(part)


def _without_unmeasured_rows(run: Trajectory) -> Trajectory:
    has_value = np.logical_or.reduce([np.isfinite(y) for y in run.values.values()])
    if has_value.all():
        return run
    rows = np.flatnonzero(has_value)
    if run.inputs:
        # An input acts between the measured rows too, so only the ends are trimmed.
        return run.rows(slice(rows[0], rows[-1] + 1))
    return run.rows(rows)


def _merged(run: Trajectory, notes: list[Note]) -> Trajectory:
    """The run with one row for each distinct time, which holds the means of the rows at it."""
    t, rows_per_time = np.unique(run.t, return_counts=True)
    if len(t) < MIN_ROWS:
        text = (
            f"The rows have only {counted(len(t), 'distinct time')}, and a law needs at least "
            f"{MIN_ROWS}. Choose another time, or space the rows evenly."
        )
        raise InputError(text, ("time", "interval"))
    if len(t) == len(run.t):
        return run

    def mean_at_each_time(y: np.ndarray) -> np.ndarray:
        _, means = merge_repeats(run.t, y[:, None])
        return means[:, 0]

    values = {}
    values_per_time = {}
    for name, y in run.values.items():
        values[name] = mean_at_each_time(y)
        values_per_time[name] = rows_per_time * mean_at_each_time(np.isfinite(y).astype(float))

    inputs = {}
    for name, u in run.inputs.items():
        # At the first time only the last row counts: an earlier value of an input drives nothing.
        inputs[name] = np.r_[u[rows_per_time[0] - 1], mean_at_each_time(u)[1:]]

    # The standard error of each mean.
    sigma = {}
    for name, errors in run.sigma.items():
        sigma[name] = np.sqrt(mean_at_each_time(errors**2) / values_per_time[name].clip(min=1))

    merged = Trajectory(t, values, inputs=inputs, sigma=sigma)
    # Rows of different columns may share a time with nothing to average, which needs no note.
    if any(counts.max() > 1.5 for counts in values_per_time.values()):
        notes.append(_merging_note(run, merged, rows_per_time))
    return merged


def _merging_note(run: Trajectory, merged: Trajectory, rows_per_time: np.ndarray) -> Note:
    text = f"Times repeat, so {len(run.t):,} rows were averaged into {len(merged.t):,}"
    for name, y in run.values.items():
        deviations = y - np.repeat(merged.values[name], rows_per_time)
        if np.nanvar(deviations) > _MAX_VARIANCE_LOST * np.nanvar(y):
            advice = "That hides much of the motion. If they are rounded, give the step"
            return Note(f"{text}. {advice}", ("interval",))
    return Note(text)


def _thinned(run: Trajectory, notes: list[Note]) -> Trajectory:
    thinned = run.thinning()
    if not thinned.resolved:
        text = f"The recording has more cycles than {MAX_POINTS:,} points can draw"
        raise InputError(f"{text}. Choose a shorter window.", ("start", "end"))
    if len(thinned.rows) < len(run.t):
        counts = f"{len(run.t):,} rows to {len(thinned.rows):,}"
        notes.append(Note(f"Averaged {counts}, enough to draw each oscillation"))
    return run.averaged(thinned.rows)
