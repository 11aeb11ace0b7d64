"""Cutting a recording into smooth pieces at its events: jumps, stalls, kinks and a lone peak.

An event is only a place where a cut may help. A fit later decides whether it does. In the private
functions, `y` is the series rescaled to a range of 1, and `noise` is its standard deviation.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy  # `scipy.signal` is slow to import, and loads on first use.

from physix.signals.kinks import SPANS_APART, find_kinks
from physix.signals.noise import noise_level
from physix.signals.rounding import is_flat, noise_at_least_rounding, resampled, snapped
from physix.signals.stalls import longest_stall
from physix.signals.window import Window

# A jump is a step of over this share of the range,
_MIN_JUMP = 0.1
# and over these multiples of the steps around it and of the noise.
_TIMES_NEIGHBOURING_STEPS = 2.5
_TIMES_NOISE = 7.0
# A step is a spike, and no jump, if an adjacent step cancels all but this share of it.
_SPIKE_REMAINDER = 0.3

# A piece can be fitted if it has this many rows, and a spread of this many times its noise.
_MIN_ROWS = 5
_MIN_SPREAD_TO_NOISE = 1.3


class _Event(NamedTuple):
    """Any rows between these two belong to no piece."""

    last_row_before: int
    first_row_after: int


def pieces_between_events(t: np.ndarray, values: np.ndarray) -> list[Window]:
    """The pieces in order of time. `t` rises strictly, and `values` is not constant."""
    y = snapped(values)
    noise = noise_at_least_rounding(t, y)
    events = [_Event(row, row + 1) for row in _jumps(y, noise) + _edges_of_stall(y)]
    events = _with_kinks(events, t, y, noise)
    peak = _lone_peak(y, noise)
    if peak is not None and _is_far_from(events, peak, row_count=len(y)):
        events.append(_Event(peak, peak))

    start = _Event(0, 0)
    end = _Event(len(t) - 1, len(t) - 1)
    pieces = []
    for earlier, later in pairwise([start, *sorted(events), end]):
        first = earlier.first_row_after
        last = later.last_row_before
        if first <= last:
            pieces.append(Window(float(t[first]), float(t[last])))
    return pieces


def motion_in(piece: Window, t: np.ndarray, values: np.ndarray) -> float:
    """A score for ranking pieces: the standard deviation times the number of rows.

    It is 0 for a piece that is too short to fit, or holds only noise about a constant level.
    """
    inside = (piece.start <= t) & (t <= piece.end)
    t = t[inside]
    y = values[inside]
    if len(t) < _MIN_ROWS or is_flat(y) or y.std() < _MIN_SPREAD_TO_NOISE * noise_level(t, y):
        return 0.0
    return float(y.std()) * len(t)


def _jumps(y: np.ndarray, noise: float) -> list[int]:
    """The row before each step that is far larger than those around it, and is not a spike."""
    steps = np.diff(y)
    padded = np.pad(steps, 2, constant_values=np.nan)
    adjacent = np.array([padded[1:-3], padded[3:-1]])
    two_away = np.array([padded[:-4], padded[4:]])
    neighbouring_step = np.nanmedian(np.abs([*adjacent, *two_away]), axis=0)

    # With few rows a jump inflates the estimate of the noise, so the median step caps that.
    capped_noise = min(noise, np.median(np.abs(steps)))
    min_jump = max(_MIN_JUMP, _TIMES_NOISE * capped_noise)
    is_large = np.abs(steps) > np.maximum(min_jump, _TIMES_NEIGHBOURING_STEPS * neighbouring_step)
    is_spike = (np.abs(adjacent + steps) < _SPIKE_REMAINDER * np.abs(steps)).any(axis=0)
    return np.flatnonzero(is_large & ~is_spike).tolist()


def _edges_of_stall(y: np.ndarray) -> list[int]:
    """The row before a long series of equal values, and its last row, unless the recording ends."""
    stall = longest_stall(y)
    rows = []
    if stall and stall.start > 0:
        rows.append(stall.start - 1)
    if stall and stall.stop < len(y):
        rows.append(stall.stop - 1)
    return rows


def _with_kinks(events: list[_Event], t: np.ndarray, y: np.ndarray, noise: float) -> list[_Event]:
    """`events`, and an event for each kink that is not close to an earlier one."""
    events = list(events)
    grid = np.linspace(t[0], t[-1], len(t))
    tolerance = 1e-9 * np.ptp(t)
    for kink in find_kinks(resampled(grid, t, y), noise):
        # A kink is located only to within half its span, and on the even grid.
        margin = max(kink.span // 2, 1)
        times = grid[[kink.row - margin, kink.row + margin]]
        before, after = np.searchsorted(t, times - tolerance)
        if all(abs(before - event.last_row_before) > SPANS_APART * kink.span for event in events):
            events.append(_Event(int(before), int(after)))
    return events


def _lone_peak(y: np.ndarray, noise: float) -> int | None:
    """The row of the curve's one prominent peak or trough. None if it has none, or several.

    Such a peak may be a kink that a sensor's lag has rounded off, as where heating stops.
    """
    prominence = max(0.25, 8 * noise)
    peaks, _ = scipy.signal.find_peaks(y, prominence=prominence)
    troughs, _ = scipy.signal.find_peaks(-y, prominence=prominence)
    turns = [*peaks, *troughs]
    return int(turns[0]) if len(turns) == 1 else None


def _is_far_from(events: list[_Event], row: int, row_count: int) -> bool:
    min_distance = max(2, row_count / 100)
    return all(abs(row - edge) > min_distance for event in events for edge in event)
