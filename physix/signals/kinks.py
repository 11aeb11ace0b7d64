"""Finding kinks: the places where a curve's slope changes abruptly.

A kink is a peak of the second difference that stands far above both the noise and the second
difference nearby. Differences are taken over longer and longer spans, since noise hides a gentle
kink from a short one.
"""

from typing import NamedTuple

import numpy as np
import scipy  # `scipy.signal` is slow to import, and loads on first use.
from scipy.ndimage import median_filter, uniform_filter1d

_SPANS = (1, 2, 4, 8, 16, 32, 64, 128)
# A span is used only if the recording holds this many of it.
_MIN_SPANS_PER_RECORDING = 30

SPANS_APART = 3
"""A kink within this many of its spans of another event is that same event."""

# The second difference at a kink exceeds these multiples of:
_TIMES_NOISE = 15  # the noise that is left after smoothing,
_TIMES_LARGEST_RISE = 0.15  # the largest first difference anywhere,
_TIMES_ADJACENT_RISE = 0.5  # the first differences on either side,
_TIMES_NEARBY_BEND = 3  # and the second differences two spans away.


class Kink(NamedTuple):
    row: int
    span: int
    """The shortest span, in rows, over which it shows."""


def find_kinks(y: np.ndarray, noise: float) -> list[Kink]:
    """The kinks in order of time. `y` is evenly sampled, and has a range of 1."""
    kinks: list[Kink] = []
    for span in _SPANS:
        if span > len(y) / _MIN_SPANS_PER_RECORDING:
            break
        known_rows = [kink.row for kink in kinks]
        for row in _kink_rows(y, noise, span):
            if all(abs(row - known) > SPANS_APART * span for known in known_rows):
                kinks.append(Kink(row, span))
    return sorted(kinks)


def _kink_rows(y: np.ndarray, noise: float, span: int) -> list[int]:
    """The rows at which the slope over `span` samples changes by much more than it does nearby."""
    width = max(span // 2, 1)
    smoothed = uniform_filter1d(median_filter(y, 3), width, mode="nearest")
    # `rise` is the first difference, and `bend` the size of the second. Bend i is at row i + span.
    rise = smoothed[span:] - smoothed[:-span]
    bend = np.abs(rise[span:] - rise[:-span])

    min_bend = max(_TIMES_NOISE * noise / np.sqrt(width), _TIMES_LARGEST_RISE * np.abs(rise).max())
    peaks, _ = scipy.signal.find_peaks(bend, height=min_bend, distance=2 * span)
    rows = []
    for peak in peaks[peaks > span]:
        bend_before = bend[max(peak - 2 * span, 0)]
        bend_after = bend[min(peak + 2 * span, len(bend) - 1)]
        is_isolated = bend[peak] > _TIMES_NEARBY_BEND * max(bend_before, bend_after)
        adjacent_rise = max(abs(rise[peak]), abs(rise[peak + span]))
        if is_isolated and bend[peak] > _TIMES_ADJACENT_RISE * adjacent_rise:
            rows.append(int(peak + span))
    return rows
