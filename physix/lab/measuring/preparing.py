"""From a run's rows to the trajectory that is fitted: windowed, merged, thinned, less glitches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from physix.errors import InputError
from physix.lab.measuring.choosing import Choice
from physix.lab.measuring.options import Selection
from physix.numerics import Trajectory
from physix.signals.glitches import without_glitches
from physix.signals.levels import is_flat
from physix.signals.noise import noise_level
from physix.signals.thinning import MAX_POINTS, merge_repeats, overview, thin
from physix.signals.window import Window, suggest_window
from physix.tables.limits import MIN_ROWS
from physix.wording import Remark, counted, listed


@dataclass(frozen=True, eq=False)
class Prepared:
    trajectory: Trajectory
    suggested: Window | None
    glitches: np.ndarray


def prepare(
    recording: Trajectory, choice: Choice, selection: Selection, notes: list[Remark]
) -> Prepared:
    # The steps of an input are what the experiment is about, and no place to cut it.
    suggested = None if choice.driven else _suggestion(recording)
    run = _inside(recording, _window(selection, suggested, notes))
    run = _thinned(_merged(run, notes), notes)
    if selection.keep_glitches:
        return Prepared(run, suggested, np.array([]))
    values, found = without_glitches(run.t, run.values)
    glitches = np.unique(np.concatenate([[], *found.values()]))
    if found:
        what = counted(len(glitches), "row" if len(values) == 1 else "value")
        times = listed([f"{time:.10g}" for time in glitches])
        text = (
            f"Skipped {what} at t = {times}, where a glitch takes a value far from its neighbours"
        )
        notes.append(Remark(text, "--keep-glitches"))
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


def _window(selection: Selection, suggested: Window | None, notes: list[Remark]) -> Window:
    """The suggestion applies only where the measured columns were left to the guess, too."""
    if suggested and selection.leaves_window_open:
        cause = "The recording holds more than one motion, as from handling or a switch."
        ends = f"{suggested.start:.10g} to {suggested.end:.10g}"
        if not selection.columns:
            notes.append(Remark(f"{cause} Used t = {ends}", "--from", "--to", "--whole"))
            return suggested
        notes.append(Remark(f"{cause} Try t = {ends}", "--from", "--to"))
    start, end = selection.start, selection.end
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


def _merged(run: Trajectory, notes: list[Remark]) -> Trajectory:
    t, counts = np.unique(run.t, return_counts=True)
    if len(t) < MIN_ROWS:
        text = (
            f"The rows have only {counted(len(t), 'distinct time')}, and a law needs at least "
            f"{MIN_ROWS}. Choose another time, or space the rows evenly"
        )
        raise InputError(Remark(text, "--time", "--interval"))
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


def _merging_note(values_and_means: Sequence[tuple[np.ndarray, np.ndarray]], times: int) -> Remark:
    note = f"Times repeat, so {len(values_and_means[0][0]):,} rows were averaged into {times:,}"
    if any(np.nanvar(y - means) > 0.1 * np.nanvar(y) for y, means in values_and_means):
        advice = "That hides much of the motion. If they are rounded, give the step"
        return Remark(f"{note}. {advice}", "--interval")
    return Remark(note)


def _thinned(run: Trajectory, notes: list[Remark]) -> Trajectory:
    inputs = np.column_stack([*run.inputs.values()]) if run.inputs else None
    thinned = thin(run.t, np.column_stack([*run.values.values()]), inputs)
    if not thinned.resolved:
        text = f"The recording has more cycles than {MAX_POINTS:,} points can draw"
        raise InputError(Remark(f"{text}. Choose a shorter window", "--from", "--to"))
    if len(thinned.rows) < len(run.t):
        counts = f"{len(run.t):,} rows to {len(thinned.rows):,}"
        notes.append(Remark(f"Thinned {counts}, enough to draw each oscillation"))
    return run.rows(thinned.rows)
