"""The values worth trying for the constants inside a function, such as K in `1/(K + x)`.

Each grid is made from the values that the function's argument takes in the data, so nothing here
depends on units. An empty grid says that the function does not suit that argument.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from physix.selection.dataset import is_positive

Point = tuple[tuple[float, float], ...]
"""For each constant of a function: a value, and the step to its neighbours in the grid."""
Grid = Callable[[Any], Sequence[Point]]
"""From the values of the argument, or from the `Timing` for a function of time."""

# A threshold is tried at this many places along its variable.
_THRESHOLD_PLACES = 9


@dataclass(frozen=True, eq=False)
class Timing:
    t: np.ndarray
    span: float
    """The duration of the longest run."""
    frequencies: Sequence[float]
    """The angular frequencies at which a drive is tried."""


def log_grid(low: float, high: float, length: int, sign: int = 1) -> list[Point]:
    """For one constant, in even steps of its logarithm."""
    # A whole step down must keep the sign.
    relative_step = min(0.9, np.log(high / low) / (length - 1))
    return [((sign * value, relative_step * value),) for value in np.geomspace(low, high, length)]


# For functions with no constant: one empty point where the function applies, and none elsewhere.


def _only_if(applies: Callable[[np.ndarray], bool]) -> Grid:
    return lambda x: [()] if applies(x) else []


def _largest(x: np.ndarray) -> float:
    return float(np.abs(x).max())


def _changes_sign(x: np.ndarray) -> bool:
    return bool(x.min() < -0.02 * x.max() < 0)


def _may_be_pure_number(x: np.ndarray) -> bool:
    """Whether its size suits an angle in radians, or an exponent."""
    return _largest(x) > 0.1 and np.ptp(x) < 300 and _largest(x) < 1000


always = _only_if(lambda x: True)
if_positive = _only_if(is_positive)
if_never_zero = _only_if(lambda x: x.min() > 0 or x.max() < 0)
if_sign_changes = _only_if(_changes_sign)
if_angle = _only_if(_may_be_pure_number)
if_angle_without_pole = _only_if(lambda x: _may_be_pure_number(x) and not _changes_sign(np.cos(x)))
if_small = _only_if(lambda x: _may_be_pure_number(x) and _largest(x) < 30)


# For constants along a variable.


def _exponents(applies: Callable[[np.ndarray], bool], *values: float) -> Grid:
    return lambda x: [((value, 0.4),) for value in values] if applies(x) else []


powers = _exponents(is_positive, -3.3, -2.4, -1.5, -0.5, 0.3, 0.7, 1.3, 1.7, 2.4, 3.3)
odd_powers = _exponents(lambda x: not is_positive(x), 0.4, 0.7, 1.4, 1.8, 2.4, 3.3)
radial_powers = _exponents(lambda x: True, -2.0, -1.2, -0.5, 0.3, 1.0)


def half_saturations(x: np.ndarray) -> list[Point]:
    if not is_positive(x):
        return []
    return log_grid(0.004 * _largest(x), 6 * _largest(x), 9)


def hill_constants(x: np.ndarray) -> list[Point]:
    """A half-saturation value and an exponent."""
    if not is_positive(x):
        return []
    halves = log_grid(0.1 * _largest(x), _largest(x), 6)
    return [(half, (exponent, 0.35 * exponent)) for (half,) in halves for exponent in (2.8, 5.6)]


def ceilings(x: np.ndarray) -> list[Point]:
    """Values above the largest."""
    if not is_positive(x):
        return []
    gaps = log_grid(0.02 * np.ptp(x), 1.5 * np.ptp(x), 6)
    return [((x.max() + gap, step),) for ((gap, step),) in gaps]


def growth_rates(x: np.ndarray) -> list[Point]:
    """Of both signs. Far from zero, an exponential would overflow."""
    if not _largest(x) < 10 * np.ptp(x):
        return []
    low = 0.7 / np.ptp(x)
    high = 12 / np.ptp(x)
    return log_grid(low, high, 5) + log_grid(low, high, 5, sign=-1)


def widths(x: np.ndarray) -> list[Point]:
    return log_grid(0.07 * _largest(x), _largest(x), 5)


def widths_and_midpoints(x: np.ndarray) -> list[Point]:
    """Of a sigmoid. The steeper it is, the more midpoints are tried."""
    extent = np.ptp(x)
    points: list[Point] = []
    for share, places in ((0.06, 7), (0.13, 5), (0.28, 4), (0.6, 3)):
        width = (share * extent, 0.7 * share * extent)
        for position in np.linspace(-share, 1 + share, places):
            midpoint = (x.min() + position * extent, max(share, 0.15) * extent)
            points.append((width, midpoint))
    return points


def wave_numbers(x: np.ndarray) -> list[Point]:
    step = 0.7 / _largest(x)
    return [((k, step),) for k in np.arange(0.8, 12, 0.9) / _largest(x)]


def wave_numbers_and_shifts(x: np.ndarray) -> list[Point]:
    extent = np.ptp(x)
    middle = (x.max() + x.min()) / 2
    return [
        ((k, 1.5 / extent), (middle + phase / k, 0.9 / k))
        for k in np.arange(2.0, 16, 2) / extent
        for phase in (-1.0, 0.0, 1.0)
    ]


def thresholds(x: np.ndarray) -> list[Point]:
    """Half way between even steps and quantiles, so closer together where the samples are."""
    shares = np.linspace(0, 1, _THRESHOLD_PLACES + 2)
    places = (np.quantile(x, shares) + x.min() + shares * np.ptp(x)) / 2
    steps = np.gradient(places)
    return [((place, step),) for place, step in zip(places[1:-1], steps[1:-1], strict=True)]


# For functions of time.


def event_times(timing: Timing) -> list[Point]:
    return thresholds(timing.t)


def drift_rates(timing: Timing) -> list[Point]:
    return growth_rates(timing.t)


def fading_times(timing: Timing) -> list[Point]:
    return half_saturations(timing.t)


def frequencies(timing: Timing) -> list[Point]:
    """For a drive with a phase of zero, which means something only if the clock starts near 0."""
    if not abs(np.median(timing.t)) < 2 * timing.span:
        return []
    return [((w, 1 / timing.span),) for w in timing.frequencies]


def frequencies_and_shifts(timing: Timing) -> list[Point]:
    middle = float(np.median(timing.t))
    return [
        ((w, 1 / timing.span), (middle + phase / w, 0.9 / w))
        for w in timing.frequencies
        for phase in (-1.0, 0.0, 1.0)
        if w > 0
    ]
