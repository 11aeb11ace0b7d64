"""Estimating a fit's `Uncertainty`, by a sandwich estimator.

To first order, each unknown is a linear function of the samples, with the pseudo-inverse of the
Jacobian as its coefficients: their influence. The covariance follows from that and from the
spectrum of the noise. So it holds for noise that drifts, and for weights that are not the best.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from physix.numerics.error_propagation import Uncertainty
from physix.numerics.fitting.shooting import Estimate, Shooter
from physix.numerics.integration.program import Program
from physix.signals.noise_spectrum import Noise

# A combination of unknowns that moves the curves this much less than each does alone has no effect.
_NO_EFFECT = 1e-7


class _Influence(NamedTuple):
    """With an entry for each run. Its unknowns are its start and the constants."""

    of_samples: list[np.ndarray]
    """Shape (rows, variables, unknowns). On a start, it is with the constants held."""
    couplings: np.ndarray
    """Adds to a start's change the part that follows from a change of the constants."""
    null_projections: np.ndarray
    rank: int
    """How many unknowns are determined, in all runs together."""


def estimate_uncertainty(
    shooter: Shooter, program: Program, estimate: Estimate
) -> Uncertainty | None:
    """None for an estimate that cannot be simulated, or that has as many unknowns as samples."""
    out = shooter.shoot_with_tangents(program, estimate) if estimate.ok else None
    if out is None or not np.isfinite(out).all():
        return None
    samples = shooter.samples
    n = len(program.variables)
    names = (*program.variables, *program.constants)
    predicted = out[:, :n]
    tangents = out[:, n:].reshape(len(out), n, -1)
    residual = samples.observed - predicted

    # The weights that the fit ended with. See `polish`.
    equalised = samples.with_runs_equalised(predicted)
    if samples.only_noise_left(predicted):
        weights = equalised.weights / (equalised.residual_rms(predicted) + 1e-12)
    else:
        weights = samples.weights / np.hypot(samples.residual_rms(predicted), shooter.noise_floor)
    jacobian = tangents * weights[:, :, None]
    if not np.isfinite(jacobian).all() or not np.isfinite(residual**2).all():
        return None

    runs = [slice(*rows) for rows in estimate.segments]
    scales = _scales([jacobian[rows] for rows in runs], n)
    scaled = [jacobian[rows] * scale for rows, scale in zip(runs, scales, strict=True)]
    influence = _influence(scaled, free=np.isnan(shooter.known_starts(estimate.segments)))
    degrees_of_freedom = np.count_nonzero(weights) - influence.rank
    # With no sample to spare, the residual says nothing of the noise.
    if degrees_of_freedom < 1 and not samples.stated_noise.any():
        return None

    # What each run's noise adds to the covariance of its own start and of the constants.
    added = np.zeros((len(runs), len(names), len(names)))
    for i in samples.measured:
        measured_rows = {
            run: np.flatnonzero(weights[rows, i])
            for run, rows in enumerate(runs)
            if weights[rows, i].any()
        }
        table = equalised.weights[:, i, None] * np.column_stack([tangents[:, i], residual[:, i]])
        tables = [table[runs[run]][kept] for run, kept in measured_rows.items()]
        noise = Noise.behind(tables, own=n).at_least(samples.stated_noise[i])
        for run, kept in measured_rows.items():
            # The noise was measured under the equalised weights, and the influence under the fit's.
            ratios = weights[runs[run], i][kept] / equalised.weights[runs[run], i][kept]
            added[run] += noise.covariance(influence.of_samples[run][kept, i] * ratios[:, None])

    # The constants feel the noise of every run.
    added[:, n:, n:] = added[:, n:, n:].sum(axis=0)
    covariances = influence.couplings @ added @ influence.couplings.transpose(0, 2, 1)
    return Uncertainty(
        names, scales, covariances, influence.null_projections, max(1, int(degrees_of_freedom))
    )


def _scales(jacobians: Sequence[np.ndarray], n: int) -> np.ndarray:
    """For each run, the change in each unknown whose largest effect on a sample is 1."""
    # Each run's start has its own scale, or a blank run would make the others seem negligible.
    effects = np.array([np.abs(jacobian).max(axis=(0, 1)) for jacobian in jacobians])
    effects[:, n:] = effects[:, n:].max(axis=0)
    return 1 / np.where(effects > 1e-290, effects, 1.0)


def _influence(jacobians: Sequence[np.ndarray], free: np.ndarray) -> _Influence:
    """Block by block: each run's start is projected out, which leaves one system for the constants.

    Each Jacobian has the shape (rows, variables, unknowns). `free` marks the fitted starts.
    """
    run_count, n = free.shape
    m = jacobians[0].shape[2]
    couplings = np.tile(np.eye(m), (run_count, 1, 1))
    on_starts = []
    null_starts = []
    projected = []
    for run, jacobian in enumerate(jacobians):
        by_start, by_constants = np.hsplit(jacobian.reshape(-1, m), [n])
        on_start, null_start = _pseudo_inverse(by_start)
        couplings[run, :n, n:] = -on_start.T @ by_constants
        on_starts.append(on_start)
        null_starts.append(np.pad(free[run, :, None] * null_start, ((0, m - n), (0, 0))))
        # Only what no change of the start could imitate says anything about the constants.
        projected.append(by_constants + by_start @ couplings[run, :n, n:])

    on_constants, null_constants = _pseudo_inverse(np.concatenate(projected))
    ends = np.cumsum([len(rows) for rows in projected])
    of_samples = []
    null_projections = []
    for run, on_constants_of_run in enumerate(np.split(on_constants, ends[:-1])):
        of_samples.append(np.hstack([on_starts[run], on_constants_of_run]).reshape(-1, n, m))
        null_space = np.hstack([null_starts[run], couplings[run, :, n:] @ null_constants])
        null_projections.append(null_space @ np.linalg.pinv(null_space, 1e-10))

    determined_constants = m - n - null_constants.shape[1]
    determined_starts = sum(n - null_start.shape[1] for null_start in null_starts)
    rank = determined_constants + determined_starts
    return _Influence(of_samples, couplings, np.array(null_projections), rank)


def _pseudo_inverse(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Transposed, and a basis of the null space as columns."""
    height, width = columns.shape
    # Rows of zeros make the SVD return every direction, even with fewer rows than columns.
    padded = np.vstack([columns, np.zeros((width, width))])
    left, singular, right = np.linalg.svd(padded, full_matrices=False)
    is_null = singular < _NO_EFFECT * np.sqrt(height)
    inverse = left[:height, ~is_null] / singular[~is_null] @ right[~is_null]
    return inverse, right[is_null].T
