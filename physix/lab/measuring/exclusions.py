"""Signs that a column, taken by itself, is not the measurement: a counter, an id, pure noise.

Each public function gives its reason in a few words for the user, or "" if it finds none.
"""

import numpy as np

from physix.equations.units import time_unit
from physix.lab.measuring.column_values import linear_r_squared, sample_columns
from physix.signals.noise import MOSTLY_NOISE, noise_level
from physix.signals.rounding import is_flat
from physix.tables import headers
from physix.tables.computed_time import counts_rows
from physix.tables.limits import MIN_ROWS
from physix.tables.runs import TableRun
from physix.tables.table import Column

UNCERTAINTY = "an uncertainty"

# How the rate, change or uncertainty of another column is labelled: x', dx, u_x and so on.
_COMPANION_LABELS = ("{}'", "d{}", "d_{}", "Δ{}", "u_{}", "s_{}", "e_{}")
_MIN_ROWS_TO_JUDGE_VALUES = 8
# Noise and spikes can be told from a signal only in more rows than this.
_FEW_ROWS = 30
# A column is another clock if a straight line in time fits it with this R².
_CLOCK_R_SQUARED = 0.999


def reason_unusable(run: TableRun, column: Column) -> str:
    """Why no law at all could be fitted to the column."""
    if column.levels is not None:
        return "text"
    if column.cells.stamps:
        return "a time"
    values = column.values[run.rows]
    values = values[np.isfinite(values)]
    if len(values) < min(MIN_ROWS, len(run.rows)):
        return "nearly empty"
    if is_flat(values):
        return "constant"
    return ""


def reason_by_name(run: TableRun, column: Column) -> str:
    """What the column's header says that it is."""
    label = column.label
    # "Min" may be minutes or a minimum, so a label that is a unit of time must also mostly rise.
    if column.is_time_by_name and (not time_unit(label) or column.steps.rising >= 0.75):
        return "a time"
    if headers.names_counter(label) and counts_rows(column):
        return "a counter"
    if headers.names_run(label) or headers.words(label) == "id":
        return "an id"
    if headers.names_dose(label):
        return "a dose"
    if headers.names_uncertainty(label):
        return UNCERTAINTY
    if _is_companion_label(label, run):
        # dx may be an uncertainty or a change, but an uncertainty is never negative.
        return UNCERTAINTY if np.nanmin(column.values) >= 0 else "derived"
    if headers.names_derived(label):
        return "derived"
    return ""


def _is_companion_label(label: str, run: TableRun) -> bool:
    labels = [column.label for column in (run.time, *run.columns)]
    return any(label == form.format(other) for other in labels for form in _COMPANION_LABELS)


def reason_as_counter(run: TableRun, column: Column) -> str:
    """A counter goes up by 1 in every row, or once in every packet of a few rows."""
    steps = np.diff(column.values[run.rows])
    step_rows = np.flatnonzero(steps)
    counts_packets = (
        len(step_rows) >= MIN_ROWS
        and (steps[step_rows] == 1).all()
        and np.ptp(np.diff(step_rows)) < 2
    )
    return "a counter" if counts_packets or counts_rows(column) else ""


def reason_by_values(run: TableRun, column: Column) -> str:
    """Why the column's curve is unlikely to be the motion of interest."""
    t, (y,) = sample_columns(run, column)
    if len(t) < _MIN_ROWS_TO_JUDGE_VALUES:
        return ""
    # Under a tenth of the rows, and under 100 values.
    if len(t) < 0.1 * min(len(run.rows), 1000):
        return "nearly empty"
    if len(t) > _FEW_ROWS and noise_level(t, y) > MOSTLY_NOISE * y.std():
        return "mostly noise"
    if _is_one_spike(column.values[run.rows]):
        return "a spike"
    if linear_r_squared(y, t) > _CLOCK_R_SQUARED:
        return "rises evenly, like a clock"
    return ""


def _is_one_spike(y: np.ndarray) -> bool:
    """One sudden pulse, such as drives a circuit. Several far apart are more likely glitches."""
    y = y[np.isfinite(y)]
    full_range = np.ptp(y)
    spike_rows = np.flatnonzero(np.abs(y - np.median(y)) > full_range / 2)
    if len(y) <= _FEW_ROWS or not len(spike_rows):
        return False
    is_brief = np.ptp(spike_rows) < 0.02 * len(y)
    is_sudden = np.abs(np.diff(y)).max() > 0.7 * full_range
    range_of_the_rest = np.ptp(np.quantile(y, (0.02, 0.98)))
    return bool(is_brief and is_sudden and full_range > 10 * range_of_the_rest)
