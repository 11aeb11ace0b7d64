"""Guessing which columns are inputs: quantities that drive the system, such as a heater's power.

A column looks like an input if its header says so, or if it moves in steps. One that only moves in
steps must also help to predict a measured column, which is a test of Granger causality.
"""

import re
from collections.abc import Sequence

import numpy as np

from physix.lab.measuring.column_values import linear_r_squared, sample_columns
from physix.lab.measuring.exclusions import reason_unusable
from physix.tables import headers
from physix.tables.runs import TableRun
from physix.tables.table import Column

# Searched for in the lower-case words of a label.
_INPUT_WORDS = re.compile(
    # Any of these words, in English, German, French or Spanish.
    r"\b(input|set ?points?|sp|set|ref|reference|target|desired|demand|command|cmd|pwm|duty"
    r"|throttle|drive|excitation|forcing|stimulus|applied|soll\w*|eingang\w*|stellgr\w+|consigne"
    r"|consigna|entrada|entrée)\b"
    # Vin, U in.
    r"|^[uv] ?in$"
    # Tset, vref, hsp.
    r"|^[a-z](set|ref|sp)$"
    # "Pump" and "Heater power", but not "Heater temperature".
    r"|^(heater|pump|valve)( power| voltage| on| state|$)"
)
# Control theory's u, u2 or u_heater. A capital U is a voltage, and u_x an uncertainty.
_INPUT_SYMBOL = re.compile(r"u(\d*|_?[A-Za-z]{3,})")

# A step is a move by over this share of the range from one row to the next.
_MIN_STEP = 0.05
# An input must cut the squared error of the prediction to under this share.
_MAX_ERROR_SHARE = 0.7
# The prediction is tried over these numbers of rows, since noise hides a slow response in one row.
_LAGS = (1, 4, 16, 64)
# A lag is tried only where the run is at least this many times as long.
_MIN_RUN_TO_LAG = 12


def looks_like_input(run: TableRun, column: Column) -> bool:
    # A dose acts at an instant, whereas an input acts all the time between its samples.
    if reason_unusable(run, column) or headers.names_dose(column.label):
        return False
    return _is_named_as_input(column) or _moves_in_steps(column.values[run.rows])


def drives(run: TableRun, column: Column, measured: Sequence[Column]) -> bool:
    """Whether the column's header says that it is an input, or a measured column responds to it."""
    if _is_named_as_input(column):
        return True
    for response in measured:
        if response in run.columns:
            _, (y, u) = sample_columns(run, response, column)
            if _responds(y, u):
                return True
    return False


def _is_named_as_input(column: Column) -> bool:
    label = column.label
    return bool(_INPUT_WORDS.search(headers.words(label)) or _INPUT_SYMBOL.fullmatch(label))


def _moves_in_steps(u: np.ndarray) -> bool:
    """Whether it holds its level most of the time, and moves in a few large steps."""
    u = u[np.isfinite(u)]
    full_range = np.ptp(u)
    moves = np.abs(np.diff(u))
    is_step = moves > _MIN_STEP * full_range
    step_count = is_step.sum()
    if not 0 < step_count <= 0.25 * len(moves):
        return False

    holds_exactly = np.median(moves) == 0 and moves[is_step].sum() > 0.8 * moves.sum()
    # A coarse sensor holds its level too, but only ever moves by one or two of its smallest steps.
    smallest_move = moves[moves > 0].min()
    is_coarse_sensor = moves.max() < min(2.5 * smallest_move, 0.3 * full_range)
    if holds_exactly and not is_coarse_sensor:
        return True
    # A measured square wave is noisy, but covers most of its range in one step.
    return bool(moves.max() > 0.7 * full_range and _has_two_levels(u, step_count))


def _has_two_levels(u: np.ndarray, step_count: int) -> bool:
    """Each level must be steady, and last for several rows at a time, which glitches do not."""
    is_high = u > (u.min() + u.max()) / 2
    levels = (u[is_high], u[~is_high])
    return all(len(level) > 2 * step_count and level.std() < 0.03 * np.ptp(u) for level in levels)


def _responds(y: np.ndarray, u: np.ndarray) -> bool:
    """Whether, at some lag, `u` improves a linear prediction of `y` from two of its past values."""
    cumulative_u = u.cumsum()
    for lag in _LAGS:
        if _MIN_RUN_TO_LAG * lag >= len(y):
            break
        past = y[: -2 * lag]
        present = y[lag:-lag]
        future = y[2 * lag :]
        # The input, summed from the past to the present, and from the present to the future.
        sums_of_u = cumulative_u[lag:] - cumulative_u[:-lag]
        earlier_u = sums_of_u[:-lag]
        later_u = sums_of_u[lag:]
        error_without_u = 1 - linear_r_squared(future, present, past)
        error_with_u = 1 - linear_r_squared(future, present, past, earlier_u, later_u)
        # An error under 1e-12 is rounding, and cannot be improved on.
        if error_without_u > 1e-12 and error_with_u < _MAX_ERROR_SHARE * error_without_u:
            return True
    return False
