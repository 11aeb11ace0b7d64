"""What can be measured on a curve without knowing its law."""

from dataclasses import dataclass

import numpy as np

from physix.signals.cycles import swings_and_period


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


def _swing_kept(t: np.ndarray, swings: np.ndarray, period: float | None) -> float:
    """Over whole cycles at either end, since the spread of a part cycle depends on its phase."""
    half = t[-1] / 2
    length = period * max(1, half // period) if period else half
    first, last = swings[t <= length], swings[t >= t[-1] - length]
    # The two stretches are not quite half the span apart.
    return float((last.std() / (first.std() or 1.0)) ** (half / max(t[-1] - length, half / 2)))
