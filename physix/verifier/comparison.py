"""An observed curve beside its prediction, and the diagnostics that come of it."""

from dataclasses import dataclass

import numpy as np

from physix.numerics import Law, Trajectory, noise_level, r_squared
from physix.problems import Problem
from physix.verifier.features import Features, measure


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
