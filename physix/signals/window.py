"""Suggesting the window of a recording that holds one undisturbed motion.

It leaves out handling at either end, a wait before the motion, or what lies beyond a switch. An
oscillation is trimmed to its steady part. Any other curve is cut at its kinks, and the piece with
the most motion is kept. In the private functions, `y` is evenly sampled and has a range of 1.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter

from physix.signals.kinks import find_kinks
from physix.signals.oscillation import turning_rows, undisturbed_rows
from physix.signals.rounding import is_flat, noise_at_least_rounding, resampled, snapped

_MIN_SAMPLES = 12
# A window is suggested only if it holds between these shares of the samples.
_MIN_SHARE = 0.05
_MAX_SHARE = 0.98
# A curve with this many peaks and troughs is treated as an oscillation.
_MIN_TURNS = 7
# The first time is corrupt if the step after it is this many times as long as the next ones.
_CORRUPT_FIRST_STEP = 30


@dataclass(frozen=True)
class Window:
    """An interval of time, with both ends included."""

    start: float
    end: float


def suggest_window(t: np.ndarray, values: np.ndarray) -> Window | None:
    """None if the whole recording looks like one motion. `t` rises strictly."""
    if len(t) < 2 * _MIN_SAMPLES or is_flat(values):
        return None
    if t[1] - t[0] > _CORRUPT_FIRST_STEP * np.diff(t[1:_MIN_SAMPLES]).max():
        # A log that was opened in mid-line begins with only the last digits of a time.
        return suggest_window(t[1:], values[1:]) or Window(float(t[1]), float(t[-1]))

    values = snapped(values)
    noise = noise_at_least_rounding(t, values)
    grid, step = np.linspace(t[0], t[-1], len(t), retstep=True)
    y = resampled(grid, t, values)

    turns = turning_rows(y, noise)
    if len(turns) >= _MIN_TURNS:
        first, last = undisturbed_rows(y, noise, turns)
    else:
        first, last = _largest_piece_between_kinks(y, noise)
    first += _rows_before_release(y[first : last + 1], noise)

    inside = t[(t > grid[first] - step / 2) & (t < grid[last] + step / 2)]
    if not max(_MIN_SAMPLES, _MIN_SHARE * len(t)) <= len(inside) <= _MAX_SHARE * len(t):
        return None
    return Window(float(inside[0]), float(inside[-1]))


def _largest_piece_between_kinks(y: np.ndarray, noise: float) -> tuple[int, int]:
    """The first and last row of the piece whose standard deviation times length is greatest."""

    def motion(piece: tuple[int, int]) -> float:
        first, last = piece
        return float(y[first : last + 1].std()) * (last - first)

    cuts = [kink.row for kink in find_kinks(y, noise)]
    return max(pairwise([0, *cuts, len(y) - 1]), key=motion)


def _rows_before_release(y: np.ndarray, noise: float) -> int:
    """How many rows are spent at rest before a release, such as a drop. 0 if there is no wait.

    After a release, the distance from rest grows as the square of the time. It then reaches 4%, 16%
    and 36% of its maximum (0.2², 0.4² and 0.6²) at equal intervals, and the release was one more
    interval back. Exponential growth from a small start needs longer for the first interval.
    """
    distance = np.abs(median_filter(y, 5) - np.median(y[:5]))
    max_distance = distance.max()
    if noise > 0.01 * max_distance:
        return 0

    def first_row_beyond(share: float) -> int:
        return int((distance > share * max_distance).argmax())

    at_4_percent = first_row_beyond(0.04)
    at_16_percent = first_row_beyond(0.16)
    at_36_percent = first_row_beyond(0.36)
    first_interval = at_16_percent - at_4_percent
    second_interval = at_36_percent - at_16_percent
    release = at_4_percent - first_interval

    is_wait_short = release < max(0.2 * (at_36_percent - release), 3)
    is_exponential = first_interval > 1.25 * second_interval + 1
    if is_wait_short or is_exponential:
        return 0
    distance_while_waiting = np.median(distance[release // 2 : release + 1])
    if distance_while_waiting >= max(0.005 * max_distance, 2 * noise):
        return 0
    if second_interval <= 1.25 * first_interval:
        return release

    # The acceleration fades, as it does against drag, so the estimate above is too early.
    rows_at_rest = np.flatnonzero(distance[:at_4_percent] <= 2 * noise)
    return int(rows_at_rest.max(initial=release))
