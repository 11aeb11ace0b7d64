"""Weights for the free search, which go as 1 / noise.

Noise may grow with the value, as hypot(value, floor), and may have another level in each run. The
simplest of those patterns that the evidence allows is chosen for each variable. Before there is a
law the evidence is the roughness of the data, and afterwards it is the law's residual.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from physix.numerics.samples import Samples
from physix.signals.differences import differences, roughness
from physix.signals.noise import independence

# The floors that are tried, as shares of a variable's size.
_FLOORS = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)
# Differences of this order remove a smooth curve, and leave the noise.
_DIFFERENCE_ORDER = 4
# In nats: the price of a floor, and of each further run's having a level of its own.
_PRICE = 4.0
# No run is taken to be more than this many times as precise as the average.
_MOST_PRECISE = 30


class _NoisePattern(NamedTuple):
    floor: float
    """Infinite for noise that does not grow."""
    levels: np.ndarray
    """For each run."""


def weighted_by_roughness(samples: Samples) -> Samples:
    patterns = {}
    for column in samples.measured:
        size = _size(samples, column)
        errors = []
        squares = []
        runs = []
        for first, end in samples.stretches:
            rows = first + np.flatnonzero(samples.weights[first:end, column])
            t, distinct = np.unique(samples.t[rows], return_index=True)
            if len(t) <= 2 * _DIFFERENCE_ORDER:
                continue
            y = samples.observed[rows[distinct], column] / size
            errors.append(roughness(t, y, _DIFFERENCE_ORDER))
            # Each difference mixes several samples, so its squared value is their weighted mean.
            nearby = sliding_window_view(y**2, _DIFFERENCE_ORDER + 1)
            squares.append((differences(t, _DIFFERENCE_ORDER) ** 2 * nearby).sum(axis=1))
            runs.append(np.full(len(t) - _DIFFERENCE_ORDER, samples.run_of[first]))
        if errors:
            all_errors = np.concatenate(errors)
            patterns[column] = _likeliest_pattern(
                all_errors,
                np.concatenate(squares),
                np.concatenate(runs),
                lowest_floor=0.1,
                # Neighbouring differences share most of their samples.
                effective_samples=len(all_errors) / 3,
            )
    return _weighted(samples, samples.states, patterns)


def weighted_by_residual(samples: Samples, predicted: np.ndarray) -> Samples:
    """`predicted` comes from a law that leaves only noise."""
    patterns = {}
    for column in samples.measured:
        rows = samples.weights[:, column] > 0
        size = _size(samples, column)
        errors = (samples.observed - predicted)[rows, column] / size
        values = predicted[rows, column] / size
        crosses_zero = values.min() < 0 < values.max()
        patterns[column] = _likeliest_pattern(
            errors,
            values**2,
            samples.run_of[rows],
            # Near a crossing of zero the law's own error would outweigh the noise.
            lowest_floor=0.03 if crosses_zero else 0.0,
            effective_samples=len(errors) * independence(errors),
        )
    return _weighted(samples, predicted, patterns)


def _likeliest_pattern(
    errors: np.ndarray,
    squared_values: np.ndarray,
    runs: np.ndarray,
    lowest_floor: float,
    effective_samples: float,
) -> _NoisePattern:
    """By penalised likelihood. Each error has the square of its value, and its run's number."""
    counts = np.maximum(1, np.bincount(runs))
    options = []
    for floor in (np.inf, *(floor for floor in _FLOORS if floor >= lowest_floor)):
        growth = 1 + squared_values / floor**2
        scaled = errors**2 / growth
        pooled = np.full(len(counts), np.mean(scaled) + 1e-300)
        separate = np.maximum(np.bincount(runs, scaled) / counts, pooled / _MOST_PRECISE**2)
        for variances, further_levels in ((pooled, 0), (separate, len(counts) - 1)):
            misfit = 0.5 * effective_samples * np.mean(np.log(growth * variances[runs]))
            parameters = (floor < np.inf) + further_levels
            options.append((misfit + _PRICE * parameters, _NoisePattern(floor, np.sqrt(variances))))
    _, best = min(options, key=lambda option: option[0])
    return best


def _weighted(samples: Samples, states: np.ndarray, patterns: dict[int, _NoisePattern]) -> Samples:
    """A variable with a stated sigma keeps its weights."""
    weights = (samples.weights > 0) / np.nan_to_num(samples.spreads, nan=1.0)
    for column, (floor, levels) in patterns.items():
        growth = np.hypot(np.nan_to_num(states[:, column]) / _size(samples, column) / floor, 1)
        # The last runs may have been too short to get a level.
        runs = np.minimum(samples.run_of, len(levels) - 1)
        noise = growth * levels[runs] / levels.max()
        weights[:, column] *= np.sqrt(np.mean(noise**2)) / noise
    return replace(samples, weights=np.where(samples.stated_noise, samples.weights, weights))


def _size(samples: Samples, column: int) -> float:
    """The root mean square of a variable."""
    values = samples.observed[samples.weights[:, column] > 0, column]
    return float(np.hypot(values.mean(), samples.spreads[column]))
