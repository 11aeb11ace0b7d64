"""The frequencies at which something outside may be driving the data."""

import numpy as np
from scipy.fft import next_fast_len, rfft, rfftfreq

from physix.numerics.samples import Samples

_PADDING = 16


def frequencies(samples: Samples, count: int = 6) -> list[float]:
    """Angular frequencies, likeliest first.

    They are peaks in the spectra of the slopes, and of what is left of the slopes after regression
    on the states: that takes out the system's own oscillation, and leaves the drive.
    """
    seen = np.isfinite(samples.states).all(axis=0)
    states = (samples.states - samples.states.mean(axis=0))[:, seen] / samples.spreads[seen]
    slopes = samples.slopes[:, seen] * samples.time_constant / samples.spreads[seen]
    moved = [j for j, i in enumerate(np.flatnonzero(seen)) if i not in samples.rate_of]
    slopes = slopes[:, moved] - slopes[:, moved].mean(axis=0)
    linear = np.column_stack([np.ones(len(states)), states])
    spectra = []
    for basis in (linear, np.column_stack([linear, states**2, states**3]), linear[:, :1]):
        omega, power = _spectrum(samples, slopes - basis @ np.linalg.lstsq(basis, slopes)[0])
        peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
        spectra += [(-power[i] / power.max(), float(omega[i])) for i in peaks]
    found: list[float] = []
    for _, peak in sorted(spectra):
        if len(found) < count and all(abs(peak - other) * samples.span > 0.5 for other in found):
            found.append(peak)
    return found or [2 * np.pi / samples.span]


def _spectrum(samples: Samples, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    points = int(np.diff(samples.runs).max())
    step, length = samples.span / points, next_fast_len(_PADDING * points)
    power = np.zeros(length // 2 + 1)
    for first, end in samples.runs:
        t = samples.t[first:end]
        for signal in signals[first:end].T:
            even = np.interp(np.arange(t[0], t[-1], step), t, signal)
            power += np.abs(rfft(even, length)) ** 2
    return 2 * np.pi * rfftfreq(length, step), power
