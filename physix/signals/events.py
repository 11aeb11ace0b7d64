"""The moments at which a recording stops being one smooth motion, and the pieces between them.

An event is only a place where a cut may help. Whether it does is for a fit to show.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy  # `scipy.signal` is slow to import, and loads on first use.
from scipy.ndimage import median_filter, uniform_filter1d

from physix.signals.glitches import is_flat, resolution, snapped
from physix.signals.noise import noise_level

# Interpolating brings back the rounding that `snapped` took out.
DIGITS = 7
# A jump is at least this share of the range, and so many times the steps around it and the noise.
_JUMP, _BEYOND_NEIGHBOURS, _BEYOND_NOISE = 0.1, 2.5, 7.0
# A logger is stuck if one value stands for this share of the rows.
_STUCK = 0.05
_FEWEST_ROWS = 5
_BY_CHANCE = 1e-4


@dataclass(frozen=True)
class Window:
    start: float
    end: float


def pieces_between_events(t: np.ndarray, values: np.ndarray) -> list[Window]:
    """Cut at each jump, kink and stall, or failing those at a lone peak. `t` rises."""
    y = snapped(values)
    noise = noise_at_least_rounding(t, y)
    # Each event is the last row before it and the first row after it.
    events = [(row, row + 1) for row in (*_jumps(y, noise), *_ends_of_a_stall(y))]
    grid = np.linspace(t[0], t[-1], len(t))
    for place, span in kinks(np.interp(grid, t, y).round(DIGITS), noise):
        reach = max(span // 2, 1)
        before, after = np.searchsorted(t, grid[[place - reach, place + reach]] - 1e-9 * np.ptp(t))
        if all(abs(before - row) > 3 * span for row, _ in events):
            events.append((int(before), int(after)))
    events += [(row, row) for row in _lone_peak(y, noise) if _is_clear_of(row, events, len(y))]
    bounds = [(0, 0), *sorted(events), (len(t) - 1, len(t) - 1)]
    rows = ((first, last) for (_, first), (last, _) in pairwise(bounds))
    return [Window(float(t[first]), float(t[last])) for first, last in rows if first <= last]


def motion_in(piece: Window, t: np.ndarray, values: np.ndarray) -> float:
    """Its spread times its rows. 0 if it is too short to fit, or only jitters about a level."""
    inside = (piece.start <= t) & (t <= piece.end)
    t, y = t[inside], values[inside]
    if len(t) < _FEWEST_ROWS or is_flat(y) or y.std() < 1.3 * noise_level(t, y):
        return 0.0
    return float(y.std()) * len(t)


def noise_at_least_rounding(t: np.ndarray, y: np.ndarray) -> float:
    """A staircase hides the error of rounding from an estimate of roughness."""
    return max(noise_level(t, y), min(resolution(y), 0.05) / np.sqrt(12), 1e-6)


def _jumps(y: np.ndarray, noise: float) -> list[int]:
    """The row before each step that is far larger than those around it, and is not undone."""
    steps = np.diff(y)
    padded = np.pad(steps, 2, constant_values=np.nan)
    around = np.array([padded[shift : shift + len(steps)] for shift in (0, 1, 3, 4)])
    usual = np.nanmedian(np.abs(around), axis=0)
    # With few rows, a jump would pass for noise in any estimate but the steps around it.
    least = max(_JUMP, _BEYOND_NOISE * min(noise, np.median(np.abs(steps))))
    is_large = np.abs(steps) > np.maximum(least, _BEYOND_NEIGHBOURS * usual)
    is_undone = (np.abs(around[1:3] + steps) < 0.3 * np.abs(steps)).any(axis=0)
    return np.flatnonzero(is_large & ~is_undone).tolist()


def _ends_of_a_stall(y: np.ndarray) -> list[int]:
    """The rows before and at the end of the longest series of equal values, if it is long."""
    stall = _longest_stall(y)
    return [row for row in (stall.start - 1, stall.stop - 1) if stall and 0 <= row < len(y) - 1]


def _longest_stall(y: np.ndarray) -> range:
    changes = np.r_[-1, np.flatnonzero(np.diff(y)), len(y) - 1]
    longest = int(np.argmax(np.diff(changes)))
    rows = range(changes[longest] + 1, changes[longest + 1] + 1)
    return rows if len(rows) >= max(_FEWEST_ROWS, _STUCK * len(y)) else range(0)


def stuck_rows(t: np.ndarray, values: np.ndarray) -> range:
    """Those that repeat one reading for longer than noise and the motion before would allow."""
    if len(t) < 2 * _FEWEST_ROWS or is_flat(values):
        return range(0)
    y = snapped(values)
    repeats = _longest_stall(y)[1:]
    moving = np.setdiff1d(np.arange(len(y)), repeats)
    if not repeats or len(moving) < 2 * _FEWEST_ROWS:
        return range(0)
    steps_before = np.abs(np.diff(y[: repeats.start][-_FEWEST_ROWS:]))
    scatter = max(noise_level(t[moving], y[moving]), min(steps_before, default=0.0))
    # The chance that two readings are equal, if they scatter as a Gaussian does.
    chance = min(1.0, resolution(y) / (2 * np.sqrt(np.pi) * scatter + 1e-300))
    return repeats if len(y) * chance ** len(repeats) < _BY_CHANCE else range(0)


def _lone_peak(y: np.ndarray, noise: float) -> list[int]:
    """Where heating gives way to cooling, the sensor's lag rounds off the kink."""
    prominence = max(0.25, 8 * noise)
    turns = [
        row
        for sign in (1, -1)
        for row in scipy.signal.find_peaks(sign * y, prominence=prominence)[0]
    ]
    return [int(turns[0])] if len(turns) == 1 else []


def _is_clear_of(row: int, events: list[tuple[int, int]], count: int) -> bool:
    return all(min(abs(row - end) for end in event) > max(2, count / 100) for event in events)


def kinks(y: np.ndarray, noise: float) -> list[tuple[int, int]]:
    """Where the slope changes at once, each with the shortest span of rows that shows it.

    `y` is evenly sampled, and has a range of 1.
    """
    found: list[tuple[int, int]] = []
    for span in (span for span in (1, 2, 4, 8, 16, 32, 64, 128) if span <= len(y) / 30):
        places = _kinks_over(y, noise, span)
        found += [(p, span) for p in places if all(abs(p - known) > 3 * span for known, _ in found)]
    return sorted(found)


def _kinks_over(y: np.ndarray, noise: float, span: int) -> list[int]:
    """Where the slope over `span` samples changes by much more than it does nearby."""
    width = max(span // 2, 1)
    smooth = uniform_filter1d(median_filter(y, 3), width, mode="nearest")
    rise = smooth[span:] - smooth[:-span]
    bend = np.abs(rise[span:] - rise[:-span])
    clear = max(15 * noise / np.sqrt(width), 0.15 * np.abs(rise).max())
    near = np.pad(bend, 2 * span, mode="edge")
    return [
        int(peak + span)
        for peak in scipy.signal.find_peaks(bend, height=clear, distance=2 * span)[0]
        if peak > span
        and bend[peak] > 3 * max(near[peak], near[peak + 4 * span])
        and bend[peak] > 0.5 * max(abs(rise[peak]), abs(rise[peak + span]))
    ]
