"""What can be measured on a curve without knowing its law."""

from dataclasses import dataclass

import numpy as np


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
    swings = y - y.mean()
    period = _period(t, swings, noise / scale)
    if period is None:  # It may still swing about a drift.
        centred = t - t.mean()
        steady = swings - centred * (centred @ swings) / (centred @ centred)
        if len(_crossings(t, steady, noise / scale)) > 3:
            swings, period = steady, _period(t, steady, noise / scale)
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


def _period(t: np.ndarray, swings: np.ndarray, noise: float) -> float | None:
    crossings = _crossings(t, swings, noise)
    # Whole cycles only, since the two halves of a cycle may differ in length.
    cycles = (len(crossings) - 1) // 2
    return float(crossings[2 * cycles] - crossings[0]) / cycles or None if cycles > 0 else None


def _crossings(t: np.ndarray, swings: np.ndarray, noise: float) -> np.ndarray:
    """The times at which `swings` passes through zero, from clearly one side to the other."""
    clear = np.flatnonzero(np.abs(swings) > max(0.3 * swings.std(), 3 * noise, 1e-9))
    turns = np.flatnonzero(np.diff(np.sign(swings[clear])))
    before, after = clear[turns], clear[turns + 1]
    return t[before] + (t[after] - t[before]) * swings[before] / (swings[before] - swings[after])
