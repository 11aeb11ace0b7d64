"""The frequencies at which an unmeasured periodic drive may act, from peaks in spectra.

The spectra are of the data's slopes, and of what is left of the slopes after regression on the
states. That regression takes out the system's own oscillation, and leaves the drive.
"""

import numpy as np

from physix.numerics.samples import Samples
from physix.signals.cycles import spectrum


def drive_frequencies(samples: Samples, most: int = 6) -> list[float]:
    """Angular frequencies, likeliest first. With no peak, that of one cycle in the longest run."""
    seen = np.isfinite(samples.states).all(axis=0)
    spreads = samples.spreads[seen]
    states = (samples.states - samples.states.mean(axis=0))[:, seen] / spreads
    slopes = samples.slopes[:, seen] * samples.time_constant / spreads
    # A drive acts on a position's rate, and not on the position.
    driven = [j for j, column in enumerate(np.flatnonzero(seen)) if column not in samples.rate_of]
    slopes = slopes[:, driven] - slopes[:, driven].mean(axis=0)

    linear = np.column_stack([np.ones(len(states)), states])
    cubic = np.column_stack([linear, states**2, states**3])
    peaks = []
    for regressors in (linear, cubic, linear[:, :1]):
        residual = slopes - regressors @ np.linalg.lstsq(regressors, slopes)[0]
        omega, power = spectrum([(samples.t[a:b], residual[a:b]) for a, b in samples.runs])
        is_peak = (power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])
        peaks += [(-power[i] / power.max(), float(omega[i])) for i in 1 + np.flatnonzero(is_peak)]

    frequencies: list[float] = []
    for _, peak in sorted(peaks):
        is_new = all(abs(peak - other) * samples.span > 0.5 for other in frequencies)
        if is_new and len(frequencies) < most:
            frequencies.append(peak)
    return frequencies or [2 * np.pi / samples.span]
