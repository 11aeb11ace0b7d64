"""The spectrum of the noise behind a fit's residual, modelled as white noise plus an AR(1) drift.

A fit absorbs the slowest part of a drift, so the residual understates it. Each model on a grid of
drifts is therefore weighted by its restricted likelihood (REML), which allows for that, and the
models' spectra are averaged. All is computed in bands of the cosine transform, which nearly
diagonalises the covariance of such noise.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.special import chdtri

# Each band of frequency is this many times as wide as the one before.
_BAND_RATIO = 1.3
# The grid of models: the drift's variance as a multiple of the white noise's,
_DRIFT_VARIANCES = 0.15 * 2.5 ** np.arange(11)
# and for each, this many correlation times from two samples to the length of the record.
_CORRELATION_TIME_COUNT = 10
# The prior probability that a long record has a drift.
_DRIFT_PRIOR = 0.3
# That probability is halved for a record of this many samples.
_SHORT_RECORD = 40
# A band holds something outside the model, such as a hum, if its power is less likely than this.
_FALSE_ALARM = 1e-4


@dataclass(frozen=True, eq=False)
class Noise:
    """A power spectrum that is constant within each band of frequency."""

    edges: np.ndarray
    """Where each band begins, in radians per sample."""
    power: np.ndarray
    """The power in each band. For white noise, each entry is the variance."""

    @classmethod
    def behind(cls, runs: Sequence[np.ndarray], own: int = 0) -> Noise:
        """Estimate the noise from a table for each run, shape (samples, regressors + 1).

        The columns are the fit's regressors (the derivatives of its curve), and then its residual.
        The first `own` regressors were fitted to each run separately, and the others to all runs.
        """
        longest = max(map(len, runs))
        edges = _band_edges(longest)
        scales = np.max([np.abs(run).max(axis=0) for run in runs], axis=0) + 1e-300
        banded = [_banded(run / scales, edges) for run in runs]
        band_sizes = np.sum([run.sizes for run in banded], axis=0)
        grams = np.array([run.grams for run in banded])

        spectra, priors = _models(edges, longest)
        variances, costs = _restricted_likelihood(spectra, grams, band_sizes, own)
        weights = priors * np.exp(costs.min() - costs)
        power = (weights * variances) @ spectra / weights.sum()

        # A band with far more power than the models allow is given its observed power.
        residual_squares = grams[:, :, -1, -1].sum(axis=0)
        band_sizes = np.maximum(band_sizes, 1)
        is_excessive = residual_squares > power * chdtri(band_sizes, _FALSE_ALARM)
        power = np.where(is_excessive, residual_squares / band_sizes, power)
        return cls(edges, power * scales[-1] ** 2)

    def at_least(self, level: float) -> Noise:
        """With no band below white noise of the standard deviation `level`."""
        return Noise(self.edges, np.maximum(self.power, level**2))

    def covariance(self, shapes: np.ndarray) -> np.ndarray:
        """The covariance of `shapes.T @ noise` for one run. `shapes` is (samples, columns)."""
        return np.tensordot(self.power, _banded(shapes, self.edges).grams, 1)


def _band_edges(sample_count: int) -> np.ndarray:
    """Geometrically spaced edges, each halfway between the frequencies of two cosines."""
    exponents = np.arange(np.log(sample_count) / np.log(_BAND_RATIO))
    first_cosines = np.unique((_BAND_RATIO**exponents).astype(int))
    return np.pi / sample_count * np.append(0, first_cosines - 0.5)


class _Banded(NamedTuple):
    sizes: np.ndarray
    """How many cosines each band holds."""
    grams: np.ndarray
    """The inner products of the columns within each band, shape (bands, columns, columns)."""


def _banded(table: np.ndarray, edges: np.ndarray) -> _Banded:
    coefficients = dct(table, norm="ortho", axis=0)
    starts = np.ceil(edges / np.pi * len(table)).astype(int)
    bounds = np.append(starts, len(table))
    bands = [coefficients[start:end] for start, end in pairwise(bounds)]
    return _Banded(sizes=np.diff(bounds), grams=np.array([band.T @ band for band in bands]))


def _models(edges: np.ndarray, sample_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The spectra of the models, shape (models, bands), and their prior probabilities.

    The first model is white noise of variance 1, and each of the others adds a drift to it.
    """
    frequencies = (edges + np.append(edges[1:], np.pi)) / 2
    correlation_times = np.geomspace(2, max(2, sample_count), _CORRELATION_TIME_COUNT)
    # The spectrum of an AR(1) process whose neighbouring samples have the correlation `rho`.
    rho = np.exp(-1 / correlation_times)[:, None]
    denominator = 1 + rho**2 - 2 * rho * np.cos(frequencies)
    drifts = _DRIFT_VARIANCES[:, None, None] * (1 - rho**2) / denominator
    no_drift = np.zeros(len(frequencies))
    spectra = 1 + np.vstack([no_drift, *drifts])

    drift_prior = _DRIFT_PRIOR * sample_count / (sample_count + _SHORT_RECORD)
    drift_count = len(spectra) - 1
    priors = np.append(1 - drift_prior, np.full(drift_count, drift_prior / drift_count))
    return spectra, priors


def _restricted_likelihood(
    spectra: np.ndarray, grams: np.ndarray, band_sizes: np.ndarray, per_run_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each model, the best variance of its white part, and minus its log likelihood there.

    `grams` has shape (runs, bands, columns, columns).
    """
    # Dividing each band by a model's power whitens the noise. The axes are model, run, i and j.
    whitened = np.einsum("mb,rbij->mrij", 1 / spectra, grams, optimize=True)
    per_run = _eliminate(whitened, per_run_count)
    pooled = per_run.grams.sum(axis=1, keepdims=True)
    shared = _eliminate(pooled, pooled.shape[-1] - 1)

    # Only the residual's column is left.
    residual_squares = np.maximum(shared.grams[:, 0, 0, 0], 1e-30)
    degrees_of_freedom = max(1, int(band_sizes.sum()) - per_run.rank - shared.rank)
    variances = residual_squares / degrees_of_freedom
    of_noise = np.log(spectra) @ band_sizes
    log_determinant = of_noise + per_run.log_determinant + shared.log_determinant
    return variances, (log_determinant + degrees_of_freedom * np.log(variances)) / 2


class _Elimination(NamedTuple):
    grams: np.ndarray
    """The Gram matrices of the remaining columns, less what the eliminated ones explain."""
    log_determinant: np.ndarray
    """That of the eliminated columns under each model, summed over the runs."""
    rank: int
    """That of the eliminated columns, summed over the runs."""


def _eliminate(grams: np.ndarray, count: int) -> _Elimination:
    """Regress out the first `count` columns, by that many steps of a Cholesky factorisation.

    `grams` has shape (models, runs, columns, columns). A column that depends on earlier ones is
    skipped. That is judged under the first model, so that all models have the same rank.
    """
    squared_norms = np.einsum("rii->ri", grams[0])
    log_determinant = np.zeros(len(grams))
    rank = 0
    for i in range(count):
        # Each step removes a row and a column, so column i is now the first.
        is_independent = grams[0, :, 0, 0] > 1e-10 * squared_norms[:, i] + 1e-20
        pivots = np.where(is_independent, np.maximum(grams[:, :, 0, 0], 1e-300), 1.0)
        factors = np.where(is_independent, 1 / np.sqrt(pivots), 0.0)
        column = grams[:, :, 1:, :1] * factors[:, :, None, None]
        grams = grams[:, :, 1:, 1:] - column * column.swapaxes(2, 3)
        log_determinant += np.log(pivots).sum(axis=1)
        rank += int(is_independent.sum())
    return _Elimination(grams, log_determinant, rank)
