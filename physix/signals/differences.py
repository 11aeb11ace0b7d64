"""Divided differences of unevenly spaced samples.

A difference of order k is a weighted sum of k + 1 consecutive samples that is zero for any
polynomial of degree below k. It nearly cancels a smooth curve, and leaves the noise.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def difference_weights(times: np.ndarray) -> np.ndarray:
    """The weights of the divided difference over each row of `times`, in the same shape.

    Each row of weights has norm 1, so a difference of white noise is as large as the noise.
    """
    # Rescaling each row to [0, 1] keeps the products below from overflowing.
    times = (times - times[:, :1]) / (times[:, -1:] - times[:, :1])
    # The weight of sample i is 1 / prod(t[i] - t[j]) over all j other than i.
    products = np.ones(times.shape)
    identity = np.eye(times.shape[1])
    for j in range(times.shape[1]):
        # The identity turns the factor for i = j from 0 into 1.
        products *= times - times[:, [j]] + identity[j]
    weights = 1 / products
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def differences(t: np.ndarray, order: int) -> np.ndarray:
    """The weights for each window of `order + 1` samples, shape (len(t) - order, order + 1)."""
    return difference_weights(sliding_window_view(t, order + 1))


def roughness(t: np.ndarray, y: np.ndarray, order: int) -> np.ndarray:
    """The divided difference of `y` over each window of `order + 1` samples."""
    windows = sliding_window_view(y - y[0], order + 1)
    return (differences(t, order) * windows).sum(axis=1)
