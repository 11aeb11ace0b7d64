"""Finding a stall: a long series of equal readings, such as a stuck logger gives."""

import numpy as np

from physix.signals.noise import noise_level
from physix.signals.rounding import is_flat, resolution, snapped

# A stall lasts for at least this many rows, and this share of all rows.
_MIN_ROWS = 5
_MIN_SHARE = 0.05
# The logger is stuck if a working one would give such a stall with less than this probability.
_FALSE_ALARM = 1e-4


def longest_stall(y: np.ndarray) -> range:
    """The rows of the longest series of equal values. Empty if that is too short for a stall."""
    # The last row of each series, after a -1 that stands before the first.
    last_rows = np.r_[-1, np.flatnonzero(np.diff(y)), len(y) - 1]
    longest = int(np.argmax(np.diff(last_rows)))
    rows = range(last_rows[longest] + 1, last_rows[longest + 1] + 1)
    return rows if len(rows) >= max(_MIN_ROWS, _MIN_SHARE * len(y)) else range(0)


def stuck_rows(t: np.ndarray, values: np.ndarray) -> range:
    """The rows in which a stuck logger repeats its last true reading. Empty if there are none.

    A coarse instrument also repeats itself when the signal is at rest. So a stall counts only if
    the noise, or the motion just before it, makes that many equal readings very unlikely.
    """
    if len(t) < 2 * _MIN_ROWS or is_flat(values):
        return range(0)
    y = snapped(values)
    repeats = longest_stall(y)[1:]
    other_rows = np.setdiff1d(np.arange(len(y)), repeats)
    if not repeats or len(other_rows) < 2 * _MIN_ROWS:
        return range(0)

    steps_before = np.abs(np.diff(y[: repeats.start][-_MIN_ROWS:]))
    scatter = max(noise_level(t[other_rows], y[other_rows]), min(steps_before, default=0.0))
    # The chance that two Gaussian readings with that standard deviation round to the same level.
    chance_of_repeat = min(1.0, resolution(y) / (2 * np.sqrt(np.pi) * scatter + 1e-300))
    # The stall could have begun at any row.
    chance_of_stall = len(y) * chance_of_repeat ** len(repeats)
    return repeats if chance_of_stall < _FALSE_ALARM else range(0)
