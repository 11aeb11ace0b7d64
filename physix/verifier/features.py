"""What can be measured on a curve without knowing its law."""

from dataclasses import dataclass

import numpy as np

from physix.signals.cycles import swings_and_period

# In spreads of the curve: the least swing that counts, and how far a peak may stray from the next.
_LEAST_SWING, _ENVELOPE_SLACK = 0.4, 0.1
# A stiffening spring's cycles lengthen by about this share as it runs down.
_CYCLE_SPREAD = 0.35


@dataclass(frozen=True)
class Features:
    mean: float
    spread: float
    period: float | None
    """None if the curve does not swing at least there and back."""
    swing_kept: float
    """The spread of the second half as a share of that of the first."""
    half_time: float
    """How long it takes to get half as far from its start as it ever does."""


def measure(t: np.ndarray, y: np.ndarray, noise: float = 0.0) -> Features:
    """`noise` is a standard deviation; swings that it could cause are passed over."""
    t, scale = t - t[0], float(np.abs(y).max()) or 1.0
    y = y / scale
    swings, period = swings_and_period(t, y, noise / scale)
    distance = np.abs(y - y[0])
    return Features(
        mean=scale * float(y.mean()),
        spread=scale * float(y.std()),
        period=period,
        swing_kept=_swing_kept(t, swings, period),
        half_time=float(t[np.argmax(distance >= distance.max() / 2)]),
    )


def is_irregular(t: np.ndarray, y: np.ndarray, noise: float = 0.0) -> bool:
    """Whether it swings, but with no one period and no steady growth or decay: chaos, or beats.

    The `period` and `swing_kept` of such a curve are numbers, but no description of it.
    """
    scale = float(np.abs(y).max()) or 1.0
    noise /= scale
    swings, period = swings_and_period(t - t[0], y / scale, noise)
    turns = _turning_points(swings, max(_LEAST_SWING * swings.std(), 6 * noise, 1e-9))
    # Three turning points can come before there are crossings enough to give a period.
    if len(turns) < (3 if period else 4):
        return False
    cycles = t[turns[2:]] - t[turns[:-2]]
    if not period or np.abs(cycles / period - 1).max() > _CYCLE_SPREAD:
        return True
    slack = _ENVELOPE_SLACK * swings.std() + 3 * noise
    upwards = np.sign(swings[turns[0]] - swings[turns[1]])
    widens = narrows = False
    for rows, side in ((turns[::2], upwards), (turns[1::2], -upwards)):
        peaks = side * swings[rows]
        # A start from far out is a wide swing too.
        peaks = np.r_[max(side * swings[0], peaks[0]), peaks]
        widens |= (peaks - np.minimum.accumulate(peaks)).max() > slack
        narrows |= (np.maximum.accumulate(peaks) - peaks).max() > slack
    return bool(widens and narrows)


def _turning_points(y: np.ndarray, least: float) -> np.ndarray:
    """The rows of the peaks and troughs that `y` reaches, and then leaves, by more than `least`."""
    turns, low, high, rising = [], 0, 0, None
    values = y.tolist()
    for row, value in enumerate(values):
        low, high = (row if value < values[low] else low), (row if value > values[high] else high)
        if rising is not True and value - values[low] > least:
            turns.append(low)
            rising, high = True, row
        elif rising is not False and values[high] - value > least:
            turns.append(high)
            rising, low = False, row
    return np.array(turns[1:], dtype=int)


def _swing_kept(t: np.ndarray, swings: np.ndarray, period: float | None) -> float:
    """Over whole cycles at either end, since the spread of a part cycle depends on its phase."""
    half = t[-1] / 2
    length = period * max(1, half // period) if period else half
    first, last = swings[t <= length], swings[t >= t[-1] - length]
    # The two stretches are not quite half the span apart.
    return float((last.std() / (first.std() or 1.0)) ** (half / max(t[-1] - length, half / 2)))
