"""Three models of how noise grows with the value: not at all, in proportion, or as counts do.

Under each, sigma goes as hypot(value, floor)**power. The power defines the model. The floor and
the overall level are fitted by maximum likelihood to what a law's curves leave.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from physix.numerics.samples import NOISE_FLOOR
from physix.numerics.simulation import Simulation
from physix.numerics.trajectory import Trajectory
from physix.signals.noise import independence

NOISE_MODELS = CONSTANT, RELATIVE, COUNTS = "constant", "relative", "counts"
_POWERS = {CONSTANT: 0.0, RELATIVE: 1.0, COUNTS: 0.5}
# The floors that are tried, as shares of the largest value.
_FLOORS = (0.1, 0.03, 0.01, 0.003, 0.001)
# Noise is homoscedastic if the small values have this share of the large ones' scatter.
_EQUAL_SCATTER = 0.7
# Over the root of the number of small values, this is about two standard errors of the log of that
# share. With few samples the test therefore says no, and the caller tries the noise models.
_SCATTER_MARGIN = 3.5


class NoiseLikelihood(NamedTuple):
    cost: float
    """Minus the log likelihood, as if the samples were independent."""
    independent_share: float
    """The share of the samples that count as independent, in the worst variable."""


def with_noise_model(
    runs: Sequence[Trajectory], curves: Sequence[Simulation], model: str
) -> list[Trajectory]:
    """With each sample's sigma as `model` has it, at these curves. A stated sigma stays."""
    if model == CONSTANT or not all(curve.ok for curve in curves):
        return list(runs)
    ends = np.cumsum([len(run.t) for run in runs])
    sigmas_by_run = {}
    for name in runs[0].values:
        sigma = _likeliest_sigma(_joined(runs, name), _joined(curves, name), model)
        # Only the ratios matter as weights. But errors never assume less noise than a sigma states,
        # so this estimate is halved to keep it from acting as that lower limit.
        sigmas_by_run[name] = np.split(0.5 * sigma, ends)

    weighted = []
    for number, run in enumerate(runs):
        modelled = {name: sigmas[number] for name, sigmas in sigmas_by_run.items()}
        weighted.append(replace(run, sigma={**modelled, **run.sigma}))
    return weighted


def weighted_by_values(runs: Sequence[Trajectory], model: str) -> list[Trajectory]:
    """With the sigmas that `model` gives at the measured values, for want of a good curve."""

    def sigma_of(y: np.ndarray) -> np.ndarray:
        largest = np.nanmax(np.abs(y)) or 1.0
        # A reading under zero shows how much noise there is where the value is nothing.
        floor = max(_FLOORS[-1], -3 * np.nanmin(y) / largest)
        shape = np.hypot(np.nan_to_num(y) / largest, floor) ** _POWERS[model]
        # Tiny, so that these sigmas act only as weights.
        return NOISE_FLOOR * largest * shape

    weighted = []
    for run in runs:
        modelled = {name: sigma_of(y) for name, y in run.values.items()}
        weighted.append(replace(run, sigma={**modelled, **run.sigma}))
    return weighted


def noise_likelihood(
    runs: Sequence[Trajectory], curves: Sequence[Simulation], model: str
) -> NoiseLikelihood:
    """Of what `curves` leave of `runs`, as Gaussian noise under `model`."""
    log_sigmas = []
    shares = []
    for name in runs[0].values:
        observed = _joined(runs, name)
        predicted = _joined(curves, name)
        kept = np.isfinite(observed)
        sigma = _likeliest_sigma(observed, predicted, model)[kept]
        # At the likeliest level the squares add a constant, so only the sigmas count.
        log_sigmas.append(np.log(sigma).sum())
        shares.append(independence((observed - predicted)[kept] / sigma))
    cost = float(sum(log_sigmas))
    return NoiseLikelihood(cost if np.isfinite(cost) else np.inf, min(shares))


def is_homoscedastic(runs: Sequence[Trajectory], curves: Sequence[Simulation]) -> bool:
    """Whether the smallest values clearly scatter about as much as the largest (Goldfeld-Quandt).

    Scatter is taken between neighbours, so it holds even where the curves miss the small values.
    """
    for name in runs[0].values:
        predicted = _joined(curves, name)
        scatter = np.diff(_joined(runs, name) - predicted)
        kept = np.isfinite(scatter)
        by_size = scatter[kept][np.argsort(np.abs(predicted[1:][kept]))]
        quarter = len(by_size) // 4
        if not quarter:
            return False
        # Medians, since a step from one run to the next is no scatter.
        ratio = np.median(np.abs(by_size[:quarter])) / np.median(np.abs(by_size[-quarter:]))
        if not ratio > _EQUAL_SCATTER * np.exp(_SCATTER_MARGIN / np.sqrt(quarter)):
            return False
    return True


def _joined(runs: Sequence[Trajectory] | Sequence[Simulation], name: str) -> np.ndarray:
    """One variable, run after run, with NaN for a run that lacks it."""
    return np.concatenate([run.values.get(name, np.nan * run.t) for run in runs])


def _likeliest_sigma(observed: np.ndarray, predicted: np.ndarray, model: str) -> np.ndarray:
    """For each sample, with the floor and the level that are likeliest."""
    kept = np.isfinite(observed)
    residual = observed - predicted
    size = np.abs(predicted) / (np.abs(predicted).max() or 1.0)
    least_variance = (NOISE_FLOOR * np.nanstd(observed)) ** 2
    floors = [1.0] if model == CONSTANT else _FLOORS

    def sigma_with(floor: float) -> np.ndarray:
        shape = np.hypot(size, floor) ** _POWERS[model]
        variance = np.mean((residual / shape)[kept] ** 2) + least_variance
        return shape * np.sqrt(variance)

    return min(map(sigma_with, floors), key=lambda sigma: np.log(sigma[kept]).sum())
