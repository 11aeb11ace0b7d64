"""A smooth curve through noisy samples, by Whittaker's smoother.

The smoother minimises the weighted squared residuals plus a stiffness times the squared fourth
differences of the curve. The stiffness is the one with the best marginal likelihood.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import BSpline, make_interp_spline
from scipy.linalg.lapack import dpbsv

from physix.signals.differences import differences

# The order of the differences that are penalised.
_ORDER = 4
# From nearly interpolating to the stiffest that a Cholesky factorisation can solve.
_STIFFNESSES = 10.0 ** np.arange(-3.0, 13.0)
_MAX_SAMPLES_FOR_CUBIC = 12


def smooth(t: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> BSpline:
    """A spline through the smoothed samples.

    `weights` are proportional to 1 / noise. Times may repeat, and at least two must differ.
    """
    precision = np.ones(len(y)) if weights is None else (weights / np.median(weights)) ** 2

    # Samples that share a time are replaced by their weighted mean.
    t, time_index = np.unique(t, return_inverse=True)
    total_precision = np.bincount(time_index, precision)
    y = np.bincount(time_index, precision * y) / total_precision

    scale = np.ptp(y)
    if len(t) >= 2 * _ORDER and scale > 0:
        y = y[0] + scale * _whittaker(t, (y - y[0]) / scale, total_precision)
    degree = 5 if len(t) > _MAX_SAMPLES_FOR_CUBIC else min(3, len(t) - 1)
    return make_interp_spline(t, y, k=degree)


def _whittaker(t: np.ndarray, y: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The smoothed values, at the best of `_STIFFNESSES`."""
    stencils = differences(t, _ORDER)
    penalty = _banded_penalty(stencils)
    best_curve = y
    best_cost = np.inf
    for stiffness in _STIFFNESSES:
        # Solve (P + stiffness * DᵀD) curve = P y, where P is the diagonal matrix of precisions.
        bands = stiffness * penalty
        bands[0] += precision
        cholesky, curve, failed = dpbsv(bands, precision * y, lower=True)
        if failed:
            break

        # The cost is -2 log(marginal likelihood), up to a constant, at the best noise level.
        roughness = np.einsum("ij,ij->i", stencils, sliding_window_view(curve, _ORDER + 1))
        squares = precision @ (y - curve) ** 2 + stiffness * (roughness @ roughness) + 1e-300
        log_determinant = 2 * np.log(cholesky[0]).sum()
        cost = len(stencils) * np.log(squares / stiffness) + log_determinant
        if cost < best_cost:
            best_curve = curve
            best_cost = cost
        elif cost > best_cost + len(t):
            break  # Far past the optimum.
    return best_curve


def _banded_penalty(stencils: np.ndarray) -> np.ndarray:
    """DᵀD, where the difference matrix D has `stencils` along its diagonal.

    It is in LAPACK's lower banded storage: row k holds the k-th diagonal below the main one.
    """
    count = len(stencils)
    penalty = np.zeros((_ORDER + 1, count + _ORDER))
    for i in range(_ORDER + 1):
        for j in range(i + 1):
            penalty[i - j, j : j + count] += stencils[:, i] * stencils[:, j]
    return penalty
