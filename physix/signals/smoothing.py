"""A smooth curve through noisy samples, for first guesses at states and rates."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import BSpline, make_interp_spline
from scipy.linalg.lapack import dpbsv

from physix.signals.noise import differences

_ORDER = 4
# From interpolation to as stiff as a Cholesky factor can bear.
_STIFFNESSES = 10.0 ** np.arange(-3.0, 13.0)


def smooth(t: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> BSpline:
    """Whittaker's smoother, as stiff as its marginal likelihood favours, joined by a spline.

    `weights` go as 1 / noise. Times may repeat, and at least two must differ.
    """
    t, group = np.unique(t, return_inverse=True)
    precision = np.ones(len(y)) if weights is None else (weights / np.median(weights)) ** 2
    total = np.bincount(group, precision)
    y = np.bincount(group, precision * y) / total
    if len(t) >= 2 * _ORDER and (scale := np.ptp(y)) > 0:
        y = y[0] + scale * _whittaker(t, (y - y[0]) / scale, total)
    return make_interp_spline(t, y, k=5 if len(t) > 12 else min(3, len(t) - 1))


def _whittaker(t: np.ndarray, y: np.ndarray, precision: np.ndarray) -> np.ndarray:
    rows = differences(t, _ORDER)
    penalty = np.zeros((_ORDER + 1, len(t)))
    for i in range(_ORDER + 1):
        for j in range(i + 1):
            penalty[i - j, j : j + len(rows)] += rows[:, i] * rows[:, j]
    best, best_cost = y, np.inf
    for stiffness in _STIFFNESSES:
        bands = stiffness * penalty
        bands[0] += precision
        factor, curve, failed = dpbsv(bands, precision * y, lower=True)
        if failed:
            break
        bends = np.einsum("ij,ij->i", rows, sliding_window_view(curve, _ORDER + 1))
        squares = precision @ (y - curve) ** 2 + stiffness * (bends @ bends) + 1e-300
        cost = len(rows) * np.log(squares / stiffness) + 2 * np.log(factor[0]).sum()
        if cost < best_cost:
            best, best_cost = curve, cost
        elif cost > best_cost + len(t):
            break
    return best
