"""The features by which a curve is described to a player, such as its period and its decay.

Throughout, `noise` is a standard deviation, and swings that it could cause are ignored.
"""

from dataclasses import dataclass

import numpy as np

from physix.signals.cycles import swings_and_period

# A swing counts if it is this many standard deviations of the curve.
_MIN_SWING = 0.4
# The envelope has risen or fallen if it moves by this many standard deviations of the curve.
_ENVELOPE_TOLERANCE = 0.1
# A regular cycle is within this share of the mean period. That of a stiffening spring changes
# about so much as it runs down.
_PERIOD_TOLERANCE = 0.35


@dataclass(frozen=True)
class Features:
    mean: float
    spread: float
    """The standard deviation."""
    period: float | None
    """None if the curve has no whole cycle."""
    swing_kept: float
    """The amplitude in the second half as a share of that in the first. Under 1, it decays."""
    half_time: float
    """How long it takes to get half as far from its start as it ever does."""


def measure(t: np.ndarray, y: np.ndarray, noise: float = 0.0) -> Features:
    t = t - t[0]
    # Scaling to a size of 1 keeps the squares of a huge curve from overflowing.
    scale = float(np.abs(y).max()) or 1.0
    y = y / scale
    swings, period = swings_and_period(t, y, noise / scale)
    distance = np.abs(y - y[0])
    halfway_row = np.argmax(distance >= distance.max() / 2)
    return Features(
        mean=scale * float(y.mean()),
        spread=scale * float(y.std()),
        period=period,
        swing_kept=_swing_kept(t, swings, period),
        half_time=float(t[halfway_row]),
    )


def _swing_kept(t: np.ndarray, swings: np.ndarray, period: float | None) -> float:
    """Compares whole cycles at either end, since a part cycle's spread depends on its phase."""
    duration = t[-1]
    half = duration / 2
    length = period * max(1, half // period) if period else half
    first_stretch = swings[t <= length]
    last_stretch = swings[t >= duration - length]
    ratio = last_stretch.std() / (first_stretch.std() or 1.0)
    # Rescale to stretches that are exactly half the duration apart, assuming exponential decay.
    separation = max(duration - length, half / 2)
    return float(ratio ** (half / separation))


def is_irregular(t: np.ndarray, y: np.ndarray, noise: float = 0.0) -> bool:
    """Whether it swings with no one period, or with no steady growth or decay: chaos, or beats.

    The `period` and `swing_kept` of such a curve can be computed, but would mislead.
    """
    scale = float(np.abs(y).max()) or 1.0
    noise /= scale
    swings, period = swings_and_period(t - t[0], y / scale, noise)
    turns = _turning_points(swings, min_swing=max(_MIN_SWING * swings.std(), 6 * noise, 1e-9))
    if not period:
        # A regular curve can turn three times before it has crossings enough for a period.
        return len(turns) > 3
    if len(turns) < 3:
        return False
    cycle_lengths = t[turns[2:]] - t[turns[:-2]]
    if np.abs(cycle_lengths / period - 1).max() > _PERIOD_TOLERANCE:
        return True
    return _envelope_rises_and_falls(swings, turns, noise)


def _envelope_rises_and_falls(swings: np.ndarray, turns: np.ndarray, noise: float) -> bool:
    tolerance = _ENVELOPE_TOLERANCE * swings.std() + 3 * noise
    # The turns alternate between peaks and troughs. The signs make the height of each positive.
    first_sign = np.sign(swings[turns[0]] - swings[turns[1]])
    rises = False
    falls = False
    for rows, sign in ((turns[::2], first_sign), (turns[1::2], -first_sign)):
        heights = sign * swings[rows]
        # A start that lies further out than the first turn counts as a turn too.
        heights = np.r_[max(sign * swings[0], heights[0]), heights]
        if (heights - np.minimum.accumulate(heights)).max() > tolerance:
            rises = True
        if (np.maximum.accumulate(heights) - heights).max() > tolerance:
            falls = True
    return rises and falls


def _turning_points(y: np.ndarray, min_swing: float) -> np.ndarray:
    """The rows of the peaks and troughs that `y` reaches, and leaves, by more than `min_swing`."""
    values = y.tolist()
    turns = []
    # The rows of the extremes since the last turn.
    lowest = 0
    highest = 0
    direction = None
    for row, value in enumerate(values):
        if value < values[lowest]:
            lowest = row
        if value > values[highest]:
            highest = row
        if direction != "up" and value - values[lowest] > min_swing:
            turns.append(lowest)
            direction = "up"
            highest = row
        elif direction != "down" and values[highest] - value > min_swing:
            turns.append(highest)
            direction = "down"
            lowest = row
    # The first entry is only where the motion began: no swing led to it.
    return np.array(turns[1:], dtype=int)
