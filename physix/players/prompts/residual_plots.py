"""The lines of a brief that plot, as rows of digits, what a law leaves of the measured rates.

The rates are finite differences, smoothed by a Hann window. Their residual is averaged in bins of
each variable, so that a missing term shows by its shape.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Expr, evaluate
from physix.numerics.trajectory import Trajectory
from physix.players.prompts.curve_features import as_digits, rms

_WINDOW = np.hanning(11)[1:-1] / np.hanning(11).sum()
# Odd, so that a variable of both signs has a bin about zero.
_LINE_BINS = 9
_MAP_BINS = 5
_TIME_BINS = 16
# A map is a plot against two variables. It takes 30 tokens, and four variables would have six.
_MAX_MAPPED_VARIABLES = 3


def can_plot(runs: Sequence[Trajectory]) -> bool:
    """Rates need every variable at every time, and more samples than one window takes."""
    return all(
        run.values.keys() == runs[0].values.keys()
        and len(run.t) > 2 * len(_WINDOW)
        and np.diff(run.t).all()
        and np.isfinite([*run.values.values()]).all()
        for run in runs
    )


def plot_residual(
    runs: Sequence[Trajectory], law: Equation, params: Mapping[str, float]
) -> list[str]:
    """The worst rate's residual against each variable, each pair of them, and time.

    A digit is the mean in one bin: 5 is nothing, 1 far below, 9 far above, and 0 has no data.
    """
    windows = _Windows(runs)
    residuals = {x: windows.residual(x, rate, params) for x, rate in law.items()}
    worst = max(residuals, key=lambda x: rms(residuals[x]) / windows.noise(x))
    residual = residuals[worst]

    lines = [f"Left in {worst}'"]
    for x in law.variables:
        levels = _binned(residual, windows.bins(x, _LINE_BINS), _LINE_BINS)
        lines.append(f"{x} {as_digits(levels)}")
    if len(law.variables) <= _MAX_MAPPED_VARIABLES:
        for x, y in combinations(law.variables, 2):
            cells = windows.bins(x, _MAP_BINS) * _MAP_BINS + windows.bins(y, _MAP_BINS)
            rows = _binned(residual, cells, _MAP_BINS**2).reshape(_MAP_BINS, _MAP_BINS)
            lines.append(f"{x},{y} {' '.join(map(as_digits, rows))}")
    levels = _binned(residual, windows.bins(TIME, _TIME_BINS), _TIME_BINS)
    return [*lines, f"{TIME} {as_digits(levels)}"]


class _Windows:
    """All runs as means over short windows, in which a rate shows without amplifying the noise."""

    def __init__(self, runs: Sequence[Trajectory]) -> None:
        self._runs = runs
        self._samples = {x: np.concatenate([run.values[x] for run in runs]) for x in runs[0].values}
        self._samples[TIME] = np.concatenate([run.t for run in runs])

    def residual(self, variable: str, rate: Expr, params: Mapping[str, float]) -> np.ndarray:
        """Measured minus predicted rate, less what a small change of constants would remove."""
        predicted = self._predicted(rate, params)
        residual = self._measured(variable) - predicted
        # A Jacobian by finite differences. The zeros stand in if the rate has no constants.
        columns = [np.zeros_like(residual)]
        for name, value in params.items():
            nudged = {**params, name: value * (1 + 1e-5) or 1e-5}
            change = self._predicted(rate, nudged) - predicted
            if change.any():
                columns.append(change / np.abs(change).max())
        jacobian = np.column_stack(columns)
        return residual - jacobian @ np.linalg.lstsq(jacobian, residual, rcond=1e-4)[0]

    def noise(self, variable: str) -> float:
        """The standard deviation that noise gives a windowed rate."""
        # Third differences of white noise have 20 times its variance.
        jitter = [rms(np.diff(slopes, 2)) / np.sqrt(20) for slopes in self._slopes(variable)]
        gain = float(np.linalg.norm(np.diff(_WINDOW, prepend=0, append=0)))
        # The floor is for data that have no noise.
        floor = 1e-3 * rms(self._measured(variable))
        return max(gain * rms(np.array(jitter)), floor, 1e-300)

    def bins(self, name: str, count: int) -> np.ndarray:
        """Each window's bin. Bins start at zero, or are centred on it if there are both signs."""
        y = self._mean(self._samples[name])
        high = np.abs(y).max() or 1.0
        low = -high if y.min() < -0.05 * high else 0.0
        return np.clip((count * (y - low) / (high - low)).astype(int), 0, count - 1)

    def _slopes(self, variable: str) -> list[np.ndarray]:
        return [np.diff(run.values[variable]) / np.diff(run.t) for run in self._runs]

    def _measured(self, variable: str) -> np.ndarray:
        return _windowed(self._slopes(variable))

    def _predicted(self, rate: Expr, params: Mapping[str, float]) -> np.ndarray:
        """Noise can push an amount below zero, where a root is undefined. That counts as zero."""
        values = evaluate(rate, {**self._samples, **params})
        return self._mean(np.clip(np.nan_to_num(values), -1e12, 1e12))

    def _mean(self, values: np.ndarray) -> np.ndarray:
        """The mean in each window, of values that are given at the samples of all runs."""
        ends = np.cumsum([len(run.t) for run in self._runs])
        midpoints = [(y[1:] + y[:-1]) / 2 for y in np.split(values, ends[:-1])]
        return _windowed(midpoints)


def _windowed(runs: Sequence[np.ndarray]) -> np.ndarray:
    """The moving averages of all runs, end to end. No window spans two runs."""
    return np.concatenate([np.convolve(y, _WINDOW, "valid") for y in runs])


def _binned(values: np.ndarray, cells: np.ndarray, count: int) -> np.ndarray:
    """The mean in each of `count` cells, squashed by tanh to a digit from 1 to 9, or 0 if empty."""
    visits = np.bincount(cells, minlength=count)
    means = np.bincount(cells, values, count) / np.maximum(visits, 1)
    scale = 1.5 * rms(values) or 1.0
    levels = 5 + np.rint(4.4 * np.tanh(means / scale))
    return np.where(visits, np.nan_to_num(levels), 0)
