"""The measurements that a law is sought for, and the account of how they were taken from a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from physix.errors import InputError
from physix.lab.measuring.choosing import Choice, choose, counterpart, numbered
from physix.lab.measuring.options import Selection
from physix.lab.measuring.symbols import assign_symbols
from physix.numerics import Trajectory
from physix.signals.rates import measured_rates
from physix.signals.thinning import MAX_POINTS, glitch_rows, merge_repeats, overview, thin
from physix.signals.window import Window, suggest_window
from physix.tables import Format
from physix.tables.document import Document, open_file
from physix.tables.limits import MIN_ROWS
from physix.tables.series import Series
from physix.tables.table import Column
from physix.wording import Remark, counted, listed

# Squares of anything larger overflow.
_LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class Measurements:
    name: str
    runs: Sequence[Series]
    series: Series
    """The chosen one of `runs`."""
    columns: Mapping[str, Column]
    """By symbol, main one first."""
    recording: Trajectory
    """Every row of the run that holds a time and the chosen columns."""
    suggested: Window | None
    trajectory: Trajectory
    """What a law is fitted to and scored on: the window, merged, thinned and less glitches."""
    glitches: np.ndarray
    """The times of the rows that were left out as glitches."""
    other: Trajectory | None
    """Another run, if one was chosen as the check."""
    notes: tuple[str, ...]

    @property
    def rows(self) -> int:
        return len(self.recording.t)

    @property
    def run(self) -> int:
        return self.runs.index(self.series) + 1

    @property
    def window(self) -> Window:
        return Window(float(self.trajectory.t[0]), float(self.trajectory.t[-1]))


def read_measurements(
    path: str | Path, selection: Selection | None = None, format: Format | None = None
) -> Measurements:
    return measure(open_file(path, format), selection)


def measure(document: Document, selection: Selection | None = None) -> Measurements:
    selection = selection or Selection()
    choice = choose(document, selection)
    series = choice.series
    notes = [note.about(c) for c in (series.time, *choice.columns) for note in c.cells.notes]
    t, values = _complete_rows(series, choice.columns, notes)
    symbols = assign_symbols(choice.columns, measured_rates([overview(t, values)]))
    suggested = _suggestion(t, values)
    inside = _inside(t, _window(selection, suggested, notes))
    prepared = _prepared(t[inside], values[inside], symbols, notes)
    trajectory = _without_glitches(prepared, selection, notes)
    columns = dict(zip(symbols, choice.columns, strict=True))
    for symbol, column in columns.items():
        if np.ptp(trajectory.values[symbol]) == 0:
            raise InputError(f"{column} does not change here, so there is no law to find.")
    recording = Trajectory(t, dict(zip(symbols, values.T, strict=True)))
    other = _other_run(choice, selection, symbols, notes)
    return Measurements(
        document.name,
        choice.runs,
        series,
        columns,
        recording,
        suggested,
        trajectory,
        np.setdiff1d(prepared.t, trajectory.t),
        other,
        (*series.table.notes, *choice.notes, *series.notes, *notes),
    )


def _complete_rows(
    series: Series, columns: Sequence[Column], notes: list[Remark]
) -> tuple[np.ndarray, np.ndarray]:
    time = series.time
    values = np.column_stack([column.values for column in columns])
    filled = np.isfinite(values).all(axis=1)
    skipped = {"with no time": np.flatnonzero(filled & np.isnan(time.values))}
    for column in columns:
        gaps = series.rows[np.isnan(column.values[series.rows])]
        skipped[f"where {column} is not a number"] = gaps[column.cells.text[gaps]]
        skipped[f"where {column} has no value"] = gaps[~column.cells.text[gaps]]
    notes += [series.table.skipped(rows, why) for why, rows in skipped.items() if len(rows)]

    rows = series.rows[filled[series.rows]]
    if len(rows) < MIN_ROWS:
        raise InputError(
            f"The run has only {counted(len(rows), 'row')} with both a time and the chosen "
            f"columns. A law needs at least {MIN_ROWS}."
        )
    t = time.values[rows]
    if max(np.abs(t).max(), np.abs(values[rows]).max()) > _LARGEST:
        raise InputError(f"The run holds numbers above {_LARGEST:g}. Remove them.")
    if time.cells.stamps:
        # To the nanosecond: the rest is the error of subtracting two clock readings.
        t = (t - time.values[series.rows[0]]).round(9)
    return t, values[rows]


def _suggestion(t: np.ndarray, values: np.ndarray) -> Window | None:
    t, values = overview(t, values[:, :1])
    return suggest_window(t, values[:, 0])


def _window(selection: Selection, suggested: Window | None, notes: list[Remark]) -> Window:
    """The suggestion applies only where everything else was left to the guess, too."""
    if suggested and selection.leaves_window_open:
        cause = "The recording holds more than one motion, as from handling or a switch."
        ends = f"{suggested.start:.10g} to {suggested.end:.10g}"
        if selection.time is None and not selection.columns:
            notes.append(Remark(f"{cause} Used t = {ends}", "--from", "--to", "--whole"))
            return suggested
        notes.append(Remark(f"{cause} Try t = {ends}", "--from", "--to"))
    start, end = selection.start, selection.end
    return Window(-np.inf if start is None else start, np.inf if end is None else end)


def _inside(t: np.ndarray, window: Window) -> np.ndarray:
    # An end that was typed from the file takes its row with it, whatever the last bit says.
    slack = 1e-6 * np.ptp(t) / len(t)
    inside = (t >= window.start - slack) & (t <= window.end + slack)
    if inside.sum() < MIN_ROWS:
        raise InputError(
            f"The window holds {counted(inside.sum(), 'row')}, and a law needs at least "
            f"{MIN_ROWS}. The run goes from t = {t[0]:.10g} to {t[-1]:.10g}."
        )
    return inside


def _prepared(
    t: np.ndarray, values: np.ndarray, symbols: Sequence[str], notes: list[Remark]
) -> Trajectory:
    times, means = merge_repeats(t, values)
    if len(times) < MIN_ROWS:
        text = (
            f"The rows have only {counted(len(times), 'distinct time')}, and a law needs at least "
            f"{MIN_ROWS}. Choose another time, or space the rows evenly"
        )
        raise InputError(Remark(text, "--time", "--interval"))
    if len(times) < len(t):
        notes.append(_merging_note(values, means[np.searchsorted(times, t)], len(times)))
    thinned = thin(times, means)
    if not thinned.resolved:
        text = f"The recording has more cycles than {MAX_POINTS:,} points can draw"
        raise InputError(Remark(f"{text}. Choose a shorter window", "--from", "--to"))
    rows = thinned.rows
    if len(rows) < len(times):
        notes.append(
            Remark(f"Thinned {len(times):,} rows to {len(rows):,}, enough to draw each oscillation")
        )
    columns = np.ascontiguousarray(means[rows].T)
    return Trajectory(times[rows], dict(zip(symbols, columns, strict=True)))


def _without_glitches(run: Trajectory, selection: Selection, notes: list[Remark]) -> Trajectory:
    if selection.keep_glitches:
        return run
    glitches = glitch_rows(run.t, np.column_stack(list(run.values.values())))
    if not glitches.any():
        return run
    times = listed([f"{time:.10g}" for time in run.t[glitches]])
    text = f"Skipped {counted(glitches.sum(), 'row')} at t = {times}, where a glitch takes a value"
    notes.append(Remark(f"{text} far from its neighbours", "--keep-glitches"))
    return Trajectory(run.t[~glitches], {x: y[~glitches] for x, y in run.values.items()})


def _merging_note(values: np.ndarray, means: np.ndarray, times: int) -> Remark:
    note = f"Times repeat, so {len(values):,} rows were averaged into {times:,}"
    if ((values - means).var(axis=0) > 0.1 * values.var(axis=0)).any():
        advice = "That hides much of the motion. If they are rounded, give the step"
        return Remark(f"{note}. {advice}", "--interval")
    return Remark(note)


def _other_run(
    choice: Choice, selection: Selection, symbols: Sequence[str], notes: list[Remark]
) -> Trajectory | None:
    if selection.check_run is None:
        return None
    series = numbered(choice.runs, selection.check_run)
    if series is choice.series:
        raise InputError(f"Run {selection.check_run} is the one being fitted. Check on another.")
    columns = [counterpart(column, series, choice.runs) for column in choice.columns]
    own: list[Remark] = []
    t, values = _complete_rows(series, columns, own)
    inside = _inside(t, _window(Selection(), _suggestion(t, values), own))
    prepared = _prepared(t[inside], values[inside], symbols, own)
    trajectory = _without_glitches(prepared, selection, own)
    notes += [Remark(f"Run {selection.check_run}: {note.text}") for note in own]
    return trajectory
