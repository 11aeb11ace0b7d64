"""The frequencies at which something outside may be driving the data."""

import numpy as np

from physix.numerics.samples import Samples
from physix.signals.cycles import spectrum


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
        left = slopes - basis @ np.linalg.lstsq(basis, slopes)[0]
        omega, power = spectrum([(samples.t[a:b], left[a:b]) for a, b in samples.runs])
        peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
        spectra += [(-power[i] / power.max(), float(omega[i])) for i in peaks]
    found: list[float] = []
    for _, peak in sorted(spectra):
        if len(found) < count and all(abs(peak - other) * samples.span > 0.5 for other in found):
            found.append(peak)
    return found or [2 * np.pi / samples.span]
