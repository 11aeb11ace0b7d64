"""A smooth curve through noisy samples, and whether one column is the rate of another."""

from collections.abc import Sequence
from itertools import permutations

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


_FEWEST_SAMPLES = 5
# Over a few samples, so that noise in the position does not swamp the change, nor errors add up.
_LAGS = (1, 4, 16, 64)
# The share of its variance by which the change may stray, and the error allowed in its size.
_STRAY, _SCALE_ERROR = 0.1, 0.07


def is_rate(t: np.ndarray, position: np.ndarray, rate: np.ndarray) -> bool:
    """`t` never falls, and NaN marks a value that was not measured."""
    return _stray([position], [_travelled(t, rate)]) < _STRAY


def measured_rates(runs: Sequence[tuple[np.ndarray, np.ndarray]]) -> dict[int, int]:
    """The column of each position's rate, in runs (t, values (rows, columns))."""
    columns = range(runs[0][1].shape[1])
    if len(columns) < 2:
        return {}
    travelled = [[_travelled(t, values[:, v]) for t, values in runs] for v in columns]
    strays = {
        (x, v): _stray([values[:, x] for _, values in runs], travelled[v])
        for x, v in permutations(columns, 2)
    }
    rates: dict[int, int] = {}
    for x, v in sorted(strays, key=strays.__getitem__):
        if strays[x, v] < _STRAY and {x, v}.isdisjoint([*rates, *rates.values()]):
            rates[x] = v
    return rates


def _travelled(t: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """The integral of `rate`, NaN beyond its samples. A slope of the position would be noisier."""
    measured = np.isfinite(rate)
    if len(np.unique(t[measured])) < _FEWEST_SAMPLES:
        return np.full(len(t), np.nan)
    return smooth(t[measured], rate[measured]).antiderivative()(t, extrapolate=False)


def _stray(positions: Sequence[np.ndarray], travelled: Sequence[np.ndarray]) -> float:
    """At the lag that suits best. Infinite where the change is of another size."""
    pairs = [np.column_stack(pair) for pair in zip(positions, travelled, strict=True)]
    pairs = [pair[np.isfinite(pair).all(axis=1)] for pair in pairs]
    strays = [np.inf]
    for lag in (lag for lag in _LAGS if lag < max(map(len, pairs)) / 2):
        changes = np.concatenate([pair[lag:] - pair[:-lag] for pair in pairs])
        change, expected = changes.T / (np.abs(changes).max() or 1.0)
        size = expected @ expected
        if abs(change @ expected - size) < _SCALE_ERROR * size:
            # The mean counts a little, so that a steady rate is recognised too.
            spread = expected.var() + 0.01 * expected.mean() ** 2
            strays.append(float(np.mean((change - expected) ** 2) / spread))
    return min(strays)
