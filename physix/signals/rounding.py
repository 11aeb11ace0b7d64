"""Rounding in a series: that of floating point, and the step of a coarse instrument.

The last digits of a float vary between processors. They are removed before any decision that
depends on two values being equal.
"""

import numpy as np

from physix.signals.noise import noise_level

# A range is divided into this many steps: finer than an instrument, and far coarser than a float.
_LEVELS = 2.0**24
# The decimal places that match `_LEVELS`.
_DIGITS = 7
# Values that agree to this share of their size count as equal.
_FLAT_RTOL = 1e-11
# A gap between levels of over this share of the range is signal, such as a switch, not rounding.
_MAX_INSTRUMENT_STEP = 0.05


def is_flat(y: np.ndarray) -> bool:
    """Whether `y` is constant, apart from floating-point error."""
    return bool(np.ptp(y) <= _FLAT_RTOL * np.abs(y).max())


def snapped(y: np.ndarray) -> np.ndarray:
    """`y` rescaled to [0, 1] and rounded to a fine grid. `y` must not be flat."""
    return np.round((y - y.min()) / np.ptp(y) * _LEVELS) / _LEVELS


def resampled(new_t: np.ndarray, t: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A `snapped` series interpolated linearly, and rounded again to drop the error of that."""
    return np.interp(new_t, t, y).round(_DIGITS)


def resolution(y: np.ndarray) -> float:
    """The least difference between two levels of a `snapped` series: its instrument's step."""
    return float(np.diff(np.unique(y)).min())


def noise_at_least_rounding(t: np.ndarray, y: np.ndarray) -> float:
    """The noise level of a `snapped` series, or its quantisation error if that is larger.

    A coarse instrument gives a staircase, on whose flat parts `noise_level` sees no noise.
    """
    step = min(resolution(y), _MAX_INSTRUMENT_STEP)
    # The standard deviation of an error that is uniform over one step.
    quantisation_error = step / np.sqrt(12)
    return max(noise_level(t, y), quantisation_error, 1e-6)
