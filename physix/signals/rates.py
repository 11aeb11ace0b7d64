"""Whether one column is the rate of another, in the same units.

The rate is integrated and set beside the change in the position, since a slope would amplify noise.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from physix.signals.smoothing import smooth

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
    """The integral of `rate` at each time, and NaN beyond its first and last sample."""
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
