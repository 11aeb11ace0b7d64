"""Pairing each observed curve with a law's prediction, and measuring the residual against noise."""

from dataclasses import dataclass

import numpy as np

from physix.numerics.law import Law
from physix.numerics.r_squared import r_squared
from physix.numerics.trajectory import Trajectory
from physix.problems.problem import Problem
from physix.signals.noise import is_noise, noise_level
from physix.verifier.features import Features, measure

NOISE_FLOOR = 2e-4
"""A share of a curve's spread that counts as noise even in clean data: the solver's own error."""

# Scaled residuals are clipped to this, so that their squares stay finite.
_MAX_RESIDUAL = 1e9
# A mean square under this, in units of the noise, earns no further credit.
_MIN_MEAN_SQUARE = 1e-6


@dataclass(frozen=True, eq=False)
class Comparison:
    """One variable of one experiment, at the times at which it was measured."""

    variable: str
    experiment: int
    """Counted from 1."""
    t: np.ndarray
    observed: np.ndarray
    predicted: np.ndarray
    noise: float
    """The standard deviation of the noise in `observed`."""
    data: Features
    """The features of `observed`."""
    curve: Features
    """The features of `predicted`."""

    @property
    def r_squared(self) -> float:
        return r_squared(self.observed, self.predicted)

    @property
    def scaled_residual(self) -> np.ndarray:
        """The residual in units of the noise."""
        noise = max(self.noise, NOISE_FLOOR * self.data.spread) or 1.0
        return np.clip((self.observed - self.predicted) / noise, -_MAX_RESIDUAL, _MAX_RESIDUAL)


def compare_curves(problem: Problem, law: Law) -> list[Comparison]:
    """One comparison for each variable of each experiment. Empty if a simulation stopped early."""
    if not all(curve.ok for curve in law.curves):
        return []
    comparisons = []
    for number, (run, curve) in enumerate(zip(problem.experiments, law.curves, strict=True), 1):
        for name, rows in measured_rows(run).items():
            t = run.t[rows]
            observed = run.values[name][rows]
            predicted = curve.values[name][rows]
            noise = noise_in(problem, t, observed)
            comparison = Comparison(
                variable=name,
                experiment=number,
                t=t,
                observed=observed,
                predicted=predicted,
                noise=noise,
                data=measure(t, observed, noise),
                curve=measure(t, predicted, noise),
            )
            comparisons.append(comparison)
    return comparisons


def measured_rows(run: Trajectory) -> dict[str, np.ndarray]:
    """The rows in which each variable has a value, if it has one at two or more distinct times."""
    rows_by_variable = {}
    for name, y in run.values.items():
        rows = np.flatnonzero(~np.isnan(y))
        if len(rows) and np.ptp(run.t[rows]):
            rows_by_variable[name] = rows
    return rows_by_variable


def noise_in(problem: Problem, t: np.ndarray, observed: np.ndarray) -> float:
    """The standard deviation of a curve's noise: from the problem's setting, or else estimated."""
    if problem.noise is None:
        return noise_level(t, observed)
    # The setting is a share of the clean curve's spread, which the noise itself has widened.
    clean_spread = float(observed.std() / np.hypot(1, problem.noise))
    return problem.noise * clean_spread


def scaled_residuals(comparisons: list[Comparison]) -> list[np.ndarray]:
    """One array for each variable: its residuals in all experiments, in units of the noise."""
    by_variable: dict[str, list[np.ndarray]] = {}
    for comparison in comparisons:
        by_variable.setdefault(comparison.variable, []).append(comparison.scaled_residual)
    return [np.concatenate(parts) for parts in by_variable.values()]


def residual_ratio(comparisons: list[Comparison]) -> float:
    """The root mean square residual of the worst variable, as a multiple of its noise."""
    return float(max(np.sqrt(np.mean(residual**2)) for residual in scaled_residuals(comparisons)))


def only_noise_left(comparisons: list[Comparison]) -> bool:
    if not comparisons:
        return False
    return all(is_noise(residual, level=1.0) for residual in scaled_residuals(comparisons))


def information_cost(law: Law, comparisons: list[Comparison]) -> float:
    """The Bayesian information criterion, by which fitted laws are ranked. Lower is better."""
    if not comparisons:
        return np.inf
    residuals = scaled_residuals(comparisons)
    misfit = sum(len(each) * np.log(max(np.mean(each**2), _MIN_MEAN_SQUARE)) for each in residuals)
    sample_count = sum(map(len, residuals))
    return float(misfit + len(law.params) * np.log(sample_count))
