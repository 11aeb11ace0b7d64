"""Whether one measured column is the rate of another, as a velocity is of a position.

The supposed rate is integrated, and the changes of that integral are compared with the changes of
the position. Differentiating the position instead would amplify its noise.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from physix.signals.smoothing import smooth

_MIN_SAMPLES = 5
# Changes are taken over these numbers of samples. Noise in the position dominates a short lag,
# and errors of the integral add up over a long one.
_LAGS = (1, 4, 16, 64)
# The mean square error of the changes must be under this share of their variance.
_MAX_MISMATCH = 0.1
# The regression slope of the changes must be this close to 1, which rules out other units.
_MAX_SLOPE_ERROR = 0.07


def is_rate(t: np.ndarray, position: np.ndarray, rate: np.ndarray) -> bool:
    """`t` never falls, and NaN marks a value that was not measured."""
    return _mismatch([position], [_integral(t, rate)]) < _MAX_MISMATCH


def measured_rates(runs: Sequence[tuple[np.ndarray, np.ndarray]]) -> dict[int, int]:
    """Map the column of each position to the column of its rate. No column is in two pairs.

    Each run is (t, values), and `values` has shape (rows, columns).
    """
    _, first_values = runs[0]
    columns = range(first_values.shape[1])
    if len(columns) < 2:
        return {}
    integrals = [[_integral(t, values[:, column]) for t, values in runs] for column in columns]
    mismatches = {}
    for position, rate in permutations(columns, 2):
        positions = [values[:, position] for _, values in runs]
        mismatches[position, rate] = _mismatch(positions, integrals[rate])

    # The pairs are taken greedily, best first.
    rates: dict[int, int] = {}
    for position, rate in sorted(mismatches, key=lambda pair: mismatches[pair]):
        is_unpaired = {position, rate}.isdisjoint([*rates, *rates.values()])
        if is_unpaired and mismatches[position, rate] < _MAX_MISMATCH:
            rates[position] = rate
    return rates


def _integral(t: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """The integral of `rate` at each time. It is NaN before and after the measured samples."""
    measured = np.isfinite(rate)
    if len(np.unique(t[measured])) < _MIN_SAMPLES:
        return np.full(len(t), np.nan)
    antiderivative = smooth(t[measured], rate[measured]).antiderivative()
    return antiderivative(t, extrapolate=False)


def _mismatch(positions: Sequence[np.ndarray], integrals: Sequence[np.ndarray]) -> float:
    """The relative mean square error of the changes, at the best lag. Each array is one run.

    It is infinite if the slope is wrong at every lag.
    """
    tables = []
    for position, integral in zip(positions, integrals, strict=True):
        table = np.column_stack([position, integral])
        tables.append(table[np.isfinite(table).all(axis=1)])
    longest = max(map(len, tables))

    best = np.inf
    for lag in _LAGS:
        if lag >= longest / 2:
            break
        changes = np.concatenate([table[lag:] - table[:-lag] for table in tables])
        observed, expected = changes.T / (np.abs(changes).max() or 1.0)
        # The slope is (observed @ expected) / squared_norm.
        squared_norm = expected @ expected
        if abs(observed @ expected - squared_norm) < _MAX_SLOPE_ERROR * squared_norm:
            # A constant rate has no variance, so the mean is given a small share.
            variance = expected.var() + 0.01 * expected.mean() ** 2
            best = min(best, float(np.mean((observed - expected) ** 2) / variance))
    return best
