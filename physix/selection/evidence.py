"""The evidence for fitted laws: the probability of the data under each, on an imperfect rig.

What a law leaves is modelled as white noise plus a smooth Gaussian process of unknown size, the
model discrepancy of Kennedy and O'Hagan (2001). The law's constants and starts are integrated out
by Laplace's method, and the discrepancy on a grid. Where a discrepancy shows, the likelihood is
tempered as in Miller and Dunson (2019), since that model is then only an approximation too.

All arrays are flat, in the order that `Layout` gives.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from physix.numerics.fitting.fit_result import Fit
from physix.numerics.noise_models import CONSTANT
from physix.numerics.trajectory import Trajectory
from physix.selection.discrepancy import Discrepancies, Discrepancy
from physix.selection.layout import Layout, Linearised
from physix.selection.noise_shapes import NoiseShape, noise_shapes

# The share of recordings that have no discrepancy, as simulated ones have none.
IDEAL_SHARE = 0.2
# The others' is exponential (Simpson et al., 2017), with this mean as a share of the signal's
# spread. The tail must be thin, since tempering weakens all else that speaks against a poor fit.
MEAN_DISCREPANCY = 0.01
# Correlation lengths of the discrepancy, as shares of a run.
CORRELATION_LENGTHS = (0.02, 0.06, 0.2)
# Zellner's g-prior: each unknown is expected to move the curve by this share of its spread.
# It is stated for the curve, so the evidence does not depend on units or on how a law is written.
EFFECT_SIZE = 0.3
# No recording from an imperfect rig is worth more than this many independent samples.
MAX_EFFECTIVE_SAMPLES = 100
# The Bayes factor for a discrepancy at which the tempering is half on.
TEMPERING_ONSET = 20.0
# No data is taken to be more exact than this share of its spread. Solvers seldom are.
PRECISION = 1e-4

# The grid: the discrepancy as a multiple of the noise, in even steps of its logarithm.
_RATIO_STEP = np.log(2) / 2
_RATIOS = np.exp(_RATIO_STEP * np.arange(-12, 25))


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each array has an entry for each fit."""

    log: np.ndarray
    """Up to a constant that all share. Minus infinity for a fit that cannot be simulated."""
    noise_model: str
    """How the noise was found to grow with the value."""
    unknowns: np.ndarray
    """How many constants and starts the fit has."""
    residuals: np.ndarray
    """The weighted residual, less what the fit's unknowns could still take up."""


@np.errstate(all="ignore")
def evidence_for(
    fits: Sequence[Fit], runs: Sequence[Trajectory], log_priors: np.ndarray, noise_model: str | None
) -> Evidence:
    """`fits` are all fitted to the samples of `runs`.

    `log_priors` serve only to judge whether the best law leaves a discrepancy. Without a
    `noise_model`, the data chooses one.
    """
    if not fits:
        return Evidence(np.empty(0), CONSTANT, np.empty(0, int), np.empty((0, 0)))
    layout = Layout.of(runs, fits)
    linearised = [layout.linearise(fit) for fit in fits]
    usable = [i for i, each in enumerate(linearised) if each is not None]
    models = [each for each in linearised if each is not None]
    log_evidence = np.full(len(fits), -np.inf)
    unknowns = np.zeros(len(fits), int)
    residuals = np.full((len(fits), len(layout.observed)), np.nan)
    if not models:
        return Evidence(log_evidence, CONSTANT, unknowns, residuals)

    closest = min(models, key=layout.white_noise_misfit)
    discrepancies = Discrepancies(layout, closest.predicted, CORRELATION_LENGTHS)

    def marginal_of(model: Linearised, noise: NoiseShape) -> _Marginal:
        return _Marginal(model, noise, discrepancies.for_law(model.predicted))

    def log_probability_of(noise: NoiseShape) -> float:
        return logsumexp(marginal_of(noise.best_model, noise).on_grid(1.0)) + noise.log_prior

    # All fits are scored under the one likeliest shape of the noise.
    noise = max(noise_shapes(layout, models, noise_model), key=log_probability_of)
    marginals = [marginal_of(model, noise) for model in models]
    power = _tempering(marginals, log_priors[usable], len(layout.observed))
    log_evidence[usable] = [logsumexp(marginal.on_grid(power)) for marginal in marginals]
    log_evidence = np.nan_to_num(log_evidence, nan=-np.inf, neginf=-np.inf)
    unknowns[usable] = [marginal.unknowns for marginal in marginals]
    residuals[usable] = [marginal.unexplained for marginal in marginals]
    return Evidence(log_evidence, noise.model, unknowns, residuals)


def _tempering(marginals: Sequence[_Marginal], log_priors: np.ndarray, sample_count: int) -> float:
    """The power of the likelihood: 1 where the laws explain all but white noise, and else less."""
    joint = np.array([marginal.on_grid(1.0) for marginal in marginals]) + log_priors[:, None]
    ideal = logsumexp(joint[:, 0]) - np.log(IDEAL_SHARE)
    imperfect = logsumexp(joint[:, 1:]) - np.log(1 - IDEAL_SHARE)
    strength = expit(imperfect - ideal - np.log(TEMPERING_ONSET))
    return float(1 / (1 + strength * sample_count / MAX_EFFECTIVE_SAMPLES))


class _Marginal:
    """One fit's marginal likelihood, in each cell of the grid.

    The first cell has no discrepancy. One follows for each correlation length and ratio.
    """

    def __init__(
        self, model: Linearised, noise: NoiseShape, processes: Sequence[Discrepancy]
    ) -> None:
        self.sample_count, self.unknowns = model.jacobian.shape
        residual = model.residual / noise.sigma
        directions = _orthonormal(model.jacobian / noise.sigma[:, None])
        self.unexplained = residual - directions @ (directions.T @ residual)
        self._log_sigmas = np.log(noise.sigma).sum()

        # In each cell, [J r]' C^-1 [J r] for the covariance C, with J in units of the g-prior.
        columns = np.column_stack([EFFECT_SIZE * np.sqrt(self.sample_count) * directions, residual])
        white = columns.T @ columns
        with_process = [white - process.absorbed(columns, _RATIOS) for process in processes]
        grams = np.concatenate([white[None], *with_process])
        self._ratios = np.concatenate([[0.0], *(_RATIOS for _ in processes)])
        self._log_dets = np.concatenate([[0.0], *(each.log_det(_RATIOS) for each in processes)])

        # In the eigenvectors of the unknowns' information, each level of noise costs only a sum.
        information, axes = np.linalg.eigh(grams[:, :-1, :-1])
        self._information = information.clip(0)
        self._gradient_squared = np.einsum("gij,gi->gj", axes, grams[:, :-1, -1]) ** 2
        self._squares = grams[:, -1, -1].clip(0) + self.sample_count * PRECISION**2

    def on_grid(self, power: float) -> np.ndarray:
        """The log evidence in each cell, with the cell's prior, at its likeliest level of noise."""
        n = self.sample_count
        degrees_of_freedom = max(power * n - self.unknowns, 1.0)
        # The noise's variance and the unknowns' shrinkage depend on each other. Two rounds suffice.
        variance = self._squares / n
        for _ in range(2):
            ridge = variance[:, None] / power
            explained = (self._gradient_squared / (self._information + ridge)).sum(axis=1)
            squares = np.maximum(self._squares - explained, n * PRECISION**2)
            variance = power * squares / degrees_of_freedom

        log_det = self._log_dets + n * np.log(variance) + 2 * self._log_sigmas
        # An unknown with no effect of its own means that the law fits only in a limit. It costs as
        # much as the others do, or such a law would be as likely as the shorter one that it mimics.
        occam_terms = np.log1p(power * self._information / variance[:, None])
        occam = occam_terms.sum(axis=1) * self.unknowns / max(occam_terms.shape[1], 1)
        log_likelihood = -0.5 * (power * (log_det + squares / variance) + occam)
        return log_likelihood + _log_prior_of_cells(self._ratios * np.sqrt(variance))


def _log_prior_of_cells(sizes: np.ndarray) -> np.ndarray:
    """`sizes` gives the discrepancy in each cell, as a share of the signal's spread."""
    scaled = sizes[1:] / MEAN_DISCREPANCY
    cell_weight = (1 - IDEAL_SHARE) * _RATIO_STEP / len(CORRELATION_LENGTHS)
    return np.append(np.log(IDEAL_SHARE), np.log(cell_weight * scaled) - scaled)


def _orthonormal(jacobian: np.ndarray) -> np.ndarray:
    """A basis of the ways in which the unknowns can move the curve."""
    largest = np.abs(jacobian).max(axis=0, initial=0.0)
    scaled = jacobian[:, largest > 0] / largest[largest > 0]
    if not scaled.size:
        return scaled
    vectors, singular, _ = np.linalg.svd(scaled / np.linalg.norm(scaled, axis=0), False)
    return vectors[:, singular > 1e-6 * singular[0]]
