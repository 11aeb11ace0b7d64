"""White noise: estimating its level in a series, and testing how close a residual is to it."""

import numpy as np
from scipy.fft import rfft
from scipy.special import chdtri

from physix.signals.differences import roughness

MOSTLY_NOISE = 0.6
"""A series is mostly noise if its noise level is over this share of its standard deviation."""

# Differences of high order cancel more of the signal, and need more samples.
_ORDERS = (2, 4, 6, 8)
# A sharp transient spoils a few differences, so only this share, the smallest, is kept.
_KEPT_SHARE = 0.9
# The variance of standard normal deviates that are trimmed in that way.
_TRIMMED_VARIANCE = 0.6230
# An estimate that is within this factor of the lowest is not inflated by the signal.
_MAX_INFLATION = 1.15

# The chance that either test of `is_noise` rejects true noise.
_FALSE_ALARM = 1e-4
# A level that is estimated from the residual varies with it, which makes the tests more lenient.
# A higher nominal chance restores their power.
_FALSE_ALARM_WITH_ESTIMATED_LEVEL = 5e-3
# Averaging this many neighbours shrinks noise threefold and leaves a smooth misfit unchanged.
_BLOCK = 8


def noise_level(t: np.ndarray, y: np.ndarray) -> float:
    """The standard deviation of white noise on a smooth `y`, from its divided differences.

    Sampling may be uneven. The estimate is too high where there are fewer than about six samples
    to a cycle, and is 0 for under four samples.
    """
    t, first_at_each_time = np.unique(t, return_index=True)
    scale = float(np.ptp(y)) or 1.0
    y = np.asarray(y, dtype=float)[first_at_each_time] / scale
    estimates = [_trimmed_rms(roughness(t, y, order)) for order in _ORDERS if len(t) >= 2 * order]
    # The lowest order that the signal does not inflate gives the estimate of least variance.
    uninflated = (level for level in estimates if level <= _MAX_INFLATION * min(estimates))
    return scale * next(uninflated, 0.0)


def _trimmed_rms(values: np.ndarray) -> float:
    """A robust estimate of the standard deviation of normal `values` whose mean is 0."""
    squares = np.sort(values**2)
    kept = squares[: max(1, round(_KEPT_SHARE * len(squares)))]
    return float(np.sqrt(kept.mean() / _TRIMMED_VARIANCE))


def is_noise(residual: np.ndarray, level: float | None = None) -> bool:
    """Two chi-squared tests: the residual is no larger than the noise, and holds no slow drift.

    `level` is the noise's standard deviation. If it is not given, it is estimated from the
    differences between neighbours, to which a smooth misfit adds little.
    """
    false_alarm = _FALSE_ALARM
    if level is None:
        level = float(np.sqrt(np.mean(np.diff(residual) ** 2) / 2)) or 1e-300
        false_alarm = _FALSE_ALARM_WITH_ESTIMATED_LEVEL
    scaled = residual / level
    block_count = len(scaled) // _BLOCK
    blocks = scaled[: block_count * _BLOCK].reshape(-1, _BLOCK)
    block_sums = blocks.sum(axis=1) / np.sqrt(_BLOCK)
    return _passes_chi_squared(scaled, false_alarm) and _passes_chi_squared(block_sums, false_alarm)


def _passes_chi_squared(values: np.ndarray, false_alarm: float) -> bool:
    """Whether the sum of squares is small enough for standard normal deviates. True if empty."""
    if not len(values):
        return True
    return bool(values @ values <= chdtri(len(values), false_alarm))


def independence(residual: np.ndarray) -> float:
    """The effective number of independent samples, as a share of all: 1 for white noise.

    It is measured by how evenly the power is spread over the frequencies.
    """
    scaled = residual / (np.abs(residual).max() or 1.0)
    power = np.abs(rfft(scaled)) ** 2
    # For white noise, sum(power)² / sum(power²) is a quarter of the number of samples.
    share = 4 * power.sum() ** 2 / (power @ power + 1e-300) / len(residual)
    # That estimate scatters about 1, so it is raised by its sampling error.
    raised = share * (1 + 3 / np.sqrt(len(residual)))
    # A residual of all zeros gives 0, and counts as independent.
    return float(min(1.0, raised)) or 1.0
