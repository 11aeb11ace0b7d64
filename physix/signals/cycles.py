"""How a series oscillates: its period from its zero crossings, and its spectrum."""

from collections.abc import Sequence

import numpy as np
from scipy.fft import dct, next_fast_len, rfft, rfftfreq

# White noise exceeds this multiple of its median power less than once in a hundred million.
_NOISE_POWER_LIMIT = 80
# Zero-padding to this many times the length gives a finer grid of frequencies.
_PADDING = 16


def swings_and_period(
    t: np.ndarray, y: np.ndarray, noise: float = 0.0
) -> tuple[np.ndarray, float | None]:
    """`y` minus the mean or the linear trend that it oscillates about, and the period.

    The period is None if there is no whole cycle. `y` should be scaled to a size of about 1.
    Crossings that `noise`, a standard deviation, could cause are ignored.
    The diagnostics of a turn rest on these numbers, so they change only with the scoring version.
    """
    swings = y - y.mean()
    period = _period(_crossings(t, swings, noise))
    if period is not None:
        return swings, period

    # An oscillation on top of a drift may cross its mean only once, so remove the best line.
    centred_t = t - t.mean()
    detrended = swings - centred_t * (centred_t @ swings) / (centred_t @ centred_t)
    crossings = _crossings(t, detrended, noise)
    # Three crossings are too few: an S-shaped curve crosses its best line that often.
    if len(crossings) > 3:
        return detrended, _period(crossings)
    return swings, None


def _period(crossings: np.ndarray) -> float | None:
    # Whole cycles only, since the two halves of a cycle may differ in length.
    cycles = (len(crossings) - 1) // 2
    if cycles <= 0:
        return None
    period = float(crossings[2 * cycles] - crossings[0]) / cycles
    return period or None


def _crossings(t: np.ndarray, swings: np.ndarray, noise: float) -> np.ndarray:
    """The times at which `swings` passes through zero, by linear interpolation.

    Samples close to zero are skipped, so that noise there does not add crossings.
    """
    threshold = max(0.3 * swings.std(), 3 * noise, 1e-9)
    far_from_zero = np.flatnonzero(np.abs(swings) > threshold)
    sign_changes = np.flatnonzero(np.diff(np.sign(swings[far_from_zero])))
    before = far_from_zero[sign_changes]
    after = far_from_zero[sign_changes + 1]
    return t[before] + (t[after] - t[before]) * swings[before] / (swings[before] - swings[after])


def fastest_cycles(y: np.ndarray) -> float:
    """The frequency, in cycles per recording, below which 99% of the signal's power lies."""
    scaled = (y - y.mean()) / (np.ptp(y) or 1.0)
    padded_length = next_fast_len(len(y), real=True)
    padded = np.pad(scaled, (0, padded_length - len(y)), mode="reflect")
    # A cosine transform, unlike Fourier's, sees no jump where the ends of a decay differ.
    power = dct(padded) ** 2
    signal_power = np.where(power > _NOISE_POWER_LIMIT * np.median(power), power, 0.0)
    cumulative = signal_power.cumsum()
    # Cosine number k makes k half cycles over the padded length.
    half_cycles = np.searchsorted(cumulative, 0.99 * cumulative[-1])
    return float(half_cycles / 2 * len(y) / padded_length)


def spectrum(runs: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Angular frequencies, and the power at each, summed over all runs and columns.

    Each run is (t, values), and `values` has shape (rows, columns). Sampling may be uneven.
    """
    points = max(len(t) for t, _ in runs)
    duration = max(float(t[-1] - t[0]) for t, _ in runs)
    step = duration / points
    padded_length = next_fast_len(_PADDING * points)
    power = np.zeros(padded_length // 2 + 1)
    for t, values in runs:
        for y in values.T:
            evenly_sampled = np.interp(np.arange(t[0], t[-1], step), t, y)
            power += np.abs(rfft(evenly_sampled, padded_length)) ** 2
    return 2 * np.pi * rfftfreq(padded_length, step), power
