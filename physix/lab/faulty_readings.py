"""Leaving out readings that a faulty instrument gave: glitches, and those of a stuck logger.

Each function returns the very object that it was given if it finds nothing to leave out.
"""

from dataclasses import replace

import numpy as np

from physix.lab.measuring.measurements import Measurements
from physix.numerics.trajectory import Trajectory
from physix.signals.glitches import without_glitches
from physix.signals.stalls import stuck_rows
from physix.wording import Note, counted, listed


def drop_glitches(measurements: Measurements) -> Measurements:
    """Marks as missing the readings that leave the curve and come straight back, with a note."""
    glitch_times: list[float] = []

    def clean(run: Trajectory) -> Trajectory:
        values, times_by_variable = without_glitches(run.t, run.values)
        glitch_times.extend(sorted(set().union(*times_by_variable.values())))
        return replace(run, values=values)

    cleaned = measurements.with_runs(clean, recording=False)
    if not glitch_times:
        return measurements

    count = counted(len(glitch_times), "glitch")
    times = listed([f"{time:.10g}" for time in glitch_times])
    note = Note(f"Left out {count} at t = {times}, which the law cannot follow", ("keep_glitches",))
    return replace(cleaned, glitches=np.array(glitch_times)).with_notes(note)


def drop_stuck_readings(measurements: Measurements) -> Measurements:
    """Removes the rows in which a logger only repeats its last reading, with a note."""
    stuck_times_by_run: list[np.ndarray] = []

    def clean(run: Trajectory) -> Trajectory:
        rows = _rows_stuck_in_every_column(run)
        if len(rows) == 0:
            return run
        stuck_times_by_run.append(run.t[rows])
        return run.rows(np.setdiff1d(np.arange(len(run.t)), rows))

    cleaned = measurements.with_runs(clean, recording=False)
    if not stuck_times_by_run:
        return measurements

    spans = listed([f"{times[0]:.6g} to {times[-1]:.6g}" for times in stuck_times_by_run])
    text = f"Left out t = {spans}, where the reading is stuck and the law cannot explain it"
    left_out = np.concatenate([cleaned.glitches, *stuck_times_by_run])
    return replace(cleaned, glitches=left_out, was_cut=True).with_notes(Note(text, ("whole",)))


def _rows_stuck_in_every_column(run: Trajectory) -> np.ndarray:
    """The rows in which the main variable is stuck. Empty if any other variable moves in them."""
    main = next(iter(run.values.values()))
    measured_rows = np.flatnonzero(np.isfinite(main))
    rows = measured_rows[list(stuck_rows(run.t[measured_rows], main[measured_rows]))]
    if len(rows) > 0 and any(np.ptp(values[rows]) != 0 for values in run.values.values()):
        return np.array([], int)
    return rows
