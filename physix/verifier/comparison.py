"""An observed curve beside its prediction: their features, and whether only noise is left."""

from dataclasses import dataclass

import numpy as np

from physix.numerics.law import Law
from physix.numerics.r_squared import r_squared
from physix.numerics.trajectory import Trajectory
from physix.problems.problem import Problem
from physix.signals.cycles import swings_and_period
from physix.signals.noise import is_noise, noise_level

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


@dataclass(frozen=True, eq=False)
class Comparison:
    variable: str
    experiment: int
    """Counted from 1."""
    t: np.ndarray
    observed: np.ndarray
    predicted: np.ndarray
    noise: float
    """The standard deviation of the noise in `observed`."""
    data: Features
    curve: Features

    @property
    def r_squared(self) -> float:
        return r_squared(self.observed, self.predicted)


def compare_curves(problem: Problem, law: Law) -> list[Comparison]:
    """One for each variable of each experiment. Empty if a simulation stopped early."""
    if not all(curve.ok for curve in law.curves):
        return []
    comparisons = []
    for number, (run, curve) in enumerate(zip(problem.experiments, law.curves, strict=True), 1):
        for name, rows in measured_rows(run).items():
            t, observed, predicted = run.t[rows], run.values[name][rows], curve.values[name][rows]
            noise = noise_in(problem, t, observed)
            data, features = measure(t, observed, noise), measure(t, predicted, noise)
            comparisons.append(
                Comparison(name, number, t, observed, predicted, noise, data, features)
            )
    return comparisons


def measured_rows(run: Trajectory) -> dict[str, np.ndarray]:
    """The rows outside each variable's gaps, if they are enough to make a curve."""
    found = {name: np.flatnonzero(~np.isnan(y)) for name, y in run.values.items()}
    return {name: rows for name, rows in found.items() if len(rows) and np.ptp(run.t[rows])}


def noise_in(problem: Problem, t: np.ndarray, observed: np.ndarray) -> float:
    if problem.noise is None:
        return noise_level(t, observed)
    # The setting is a share of the clean curve's spread, which the noise itself has widened.
    return problem.noise * float(observed.std() / np.hypot(1, problem.noise))


def diagnostics(comparisons: list[Comparison]) -> dict[str, float]:
    """`shape`, `freq` and `amplitude`, each in [0, 1] and averaged over the curves."""
    rows = [
        (_shape(c), _ratio(*_paces(c)), _ratio(c.data.spread, c.curve.spread)) for c in comparisons
    ]
    means = np.mean(rows, axis=0).tolist() if rows else [0.0] * 3
    return dict(zip(("shape", "freq", "amplitude"), means, strict=True))


def _ratio(a: float, b: float) -> float:
    return min(a, b) / max(a, b) if a != b else 1.0


def _paces(c: Comparison) -> tuple[float, float]:
    """The two periods or, if neither curve swings, the two half times."""
    if c.data.period or c.curve.period:
        return c.data.period or 0.0, c.curve.period or 0.0
    return c.data.half_time, c.curve.half_time


def _shape(c: Comparison) -> float:
    """The correlation, as it is or with time stretched so that the periods agree."""
    shape = _correlation(c.observed, c.predicted)
    if c.data.period and c.curve.period:
        stretched = c.t[0] + (c.t - c.t[0]) * c.curve.period / c.data.period
        covered = stretched <= c.t[-1]
        if covered.mean() >= 0.5:
            retimed = np.interp(stretched[covered], c.t, c.predicted)
            shape = max(shape, _correlation(c.observed[covered], retimed))
    return shape


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    if not (np.ptp(a) and np.ptp(b)):
        return 0.0
    return float(np.clip(np.corrcoef(a / np.abs(a).max(), b / np.abs(b).max())[0, 1], 0, 1))


NOISE_FLOOR = 2e-4
"""A share of a curve's spread that counts as noise even in clean data: the solver's own error."""


def scaled_residuals(comparisons: list[Comparison]) -> dict[str, np.ndarray]:
    """For each variable, what is left in all experiments, in units of the noise."""
    parts: dict[str, list[np.ndarray]] = {}
    for c in comparisons:
        noise = max(c.noise, NOISE_FLOOR * c.data.spread) or 1.0
        parts.setdefault(c.variable, []).append(
            np.clip((c.observed - c.predicted) / noise, -1e9, 1e9)
        )
    return {name: np.concatenate(residuals) for name, residuals in parts.items()}


def only_noise_left(comparisons: list[Comparison]) -> bool:
    residuals = scaled_residuals(comparisons).values()
    return bool(comparisons) and all(is_noise(residual, level=1.0) for residual in residuals)


def information_cost(law: Law, comparisons: list[Comparison]) -> float:
    """The Bayesian information criterion, by which fitted laws are ranked. Lower is better."""
    if not comparisons:
        return np.inf
    residuals = scaled_residuals(comparisons).values()
    misfit = sum(len(r) * np.log(max(np.mean(r**2), 1e-6)) for r in residuals)
    return float(misfit + len(law.params) * np.log(sum(map(len, residuals))))
