"""The levels that a series takes, so that no decision about it hangs on its last digits."""

import numpy as np

# A range is drawn in this many steps: more than an instrument resolves, and far fewer than a float.
_STEPS = 2.0**24
# Values that agree to this share of their size are one value.
_ALIKE = 1e-11


def is_flat(y: np.ndarray) -> bool:
    return bool(np.ptp(y) <= _ALIKE * np.abs(y).max())


def snapped(y: np.ndarray) -> np.ndarray:
    """From 0 to 1, with values that differed only by rounding made equal. `y` is not flat."""
    return np.round((y - y.min()) / np.ptp(y) * _STEPS) / _STEPS


def resolution(y: np.ndarray) -> float:
    """The least difference between two levels of a `snapped` series: its instrument's step."""
    return float(np.diff(np.unique(y)).min())
