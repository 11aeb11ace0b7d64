"""How noisy a series is, judged without any law."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# Differences of high order cancel more of the signal, and need more samples.
_ORDERS = (2, 4, 6, 8)
# A sharp transient spoils a few differences. Dropping the largest tenth of normal deviates leaves
# this share of their variance.
_KEPT, _KEPT_VARIANCE = 0.9, 0.6230


def differences(t: np.ndarray, order: int) -> np.ndarray:
    """`difference_weights` for each run of `order + 1` samples."""
    return difference_weights(sliding_window_view(t, order + 1))


def difference_weights(times: np.ndarray) -> np.ndarray:
    """Of the divided difference over each row, scaled so that white noise keeps its size."""
    times = (times - times[:, :1]) / (times[:, -1:] - times[:, :1])
    gaps = np.ones(times.shape)
    for j, own in enumerate(np.eye(times.shape[1])):
        gaps *= times - times[:, [j]] + own
    weights = 1 / gaps
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def roughness(t: np.ndarray, y: np.ndarray, order: int) -> np.ndarray:
    """What is left of `y` when a polynomial is taken from each run of `order + 1` samples."""
    return (differences(t, order) * sliding_window_view(y - y[0], order + 1)).sum(axis=1)


def autocorrelation(residual: np.ndarray, lag: int = 1) -> float:
    """Near 0 for white noise, and near 1 for a residual that still holds a curve."""
    return float(residual[lag:] @ residual[:-lag]) / (float(residual @ residual) or 1.0)


def noise_level(t: np.ndarray, y: np.ndarray) -> float:
    """The standard deviation of white noise on a smooth `y`. Sampling may be uneven.

    Errs high where there are fewer than about six samples to a cycle. 0 for under four samples.
    """
    t, first = np.unique(t, return_index=True)
    scale = float(np.ptp(y)) or 1.0
    y = np.asarray(y, dtype=float)[first] / scale
    estimates = []
    for order in (order for order in _ORDERS if len(t) >= 2 * order):
        squares = np.sort(roughness(t, y, order) ** 2)
        kept = squares[: max(1, round(_KEPT * len(squares)))]
        estimates.append(float(np.sqrt(kept.mean() / _KEPT_VARIANCE)))
    # The lowest order that the signal does not inflate is the steadiest estimate.
    return scale * next((e for e in estimates if e <= 1.15 * min(estimates)), 0.0)
