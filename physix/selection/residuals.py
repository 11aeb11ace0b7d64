"""Fits as flat arrays over the same samples, and the shapes that the noise may have along them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from physix.numerics.fit_result import Fit
from physix.numerics.noise_models import CONSTANT, COUNTS, RELATIVE
from physix.numerics.samples import NOISE_FLOOR
from physix.numerics.trajectory import Trajectory

# Each run adds unknowns, and the work grows as their cube. Of more, an even selection is weighed.
MOST_STRETCHES = 24
# Noise goes as hypot(value, floor)**power, with the value as a share of its largest.
_GROWTHS = (
    (CONSTANT, 0.0, 1.0),
    (COUNTS, 0.5, 0.01),
    *((RELATIVE, 1.0, floor) for floor in (0.3, 0.1, 0.03, 0.01, 0.003)),
)
# Minus the log prior of noise that grows, and of each further run's having a level of its own.
_GROWTH_COST, _OWN_LEVEL_COST = 2.0, 2.0


@dataclass(frozen=True, eq=False)
class Linearised:
    predicted: np.ndarray
    residual: np.ndarray
    jacobian: np.ndarray
    """Shape (samples, unknowns). Fitted starts are unknowns too."""


@dataclass(frozen=True, eq=False)
class Layout:
    """Which samples are weighed, and where each lies in the flat arrays."""

    rows: dict[str, np.ndarray]
    """For each variable, its rows among those of all runs."""
    t: np.ndarray
    observed: np.ndarray
    stated_sigma: np.ndarray | None
    variables: list[slice]
    curves: list[slice]
    """One for each variable in each stretch."""

    @classmethod
    def of(cls, runs: Sequence[Trajectory], fits: Sequence[Fit]) -> Layout:
        """Chaos is fitted in pieces, so the stretches are those of the fit that has the most."""
        stretches = max((fit.samples.runs for fit in fits), key=len)
        picks = np.linspace(0, len(stretches) - 1, min(len(stretches), MOST_STRETCHES))
        stretches = stretches[picks.round().astype(int)]
        times = np.concatenate([run.t for run in runs])
        rows, observed, sigmas, variables, curves = {}, [], [], [], []
        count = 0
        for name in runs[0].values:
            values = np.concatenate([run.values.get(name, np.nan * run.t) for run in runs])
            sigma = np.concatenate([run.sigma.get(name, np.nan * run.t) for run in runs])
            pieces = [
                first + np.flatnonzero(np.isfinite(values[first:end])) for first, end in stretches
            ]
            rows[name] = np.concatenate(pieces)
            observed.append(values[rows[name]])
            sigmas.append(sigma[rows[name]])
            variables.append(slice(count, count + len(rows[name])))
            for piece in filter(len, pieces):
                curves.append(slice(count, count + len(piece)))
                count += len(piece)
        t = np.concatenate([times[own] for own in rows.values()])
        stated = np.concatenate(sigmas)
        is_stated = bool((stated > 0).all())
        return cls(
            rows, t, np.concatenate(observed), stated if is_stated else None, variables, curves
        )

    def linearise(self, fit: Fit) -> Linearised | None:
        """None for a fit that cannot be simulated."""
        tangents = fit.jacobian if fit.ok else None
        if tangents is None:
            return None
        samples, n = fit.samples, len(fit.samples.variables)
        columns = {name: samples.variables.index(name) for name in self.rows}
        predicted = np.concatenate([fit.predicted[own, columns[x]] for x, own in self.rows.items()])
        slopes = np.concatenate([tangents[own, columns[x]] for x, own in self.rows.items()])
        run_of = np.concatenate([samples.run_of[own] for own in self.rows.values()])
        by_starts = [
            slopes[:, :n][:, np.isnan(samples.known[run])] * (run_of == run)[:, None]
            for run in np.unique(run_of)
        ]
        jacobian = np.hstack([*by_starts, slopes[:, n:]])
        residual = self.observed - predicted
        if not (np.isfinite(jacobian).all() and np.isfinite(residual @ residual)):
            return None
        return Linearised(predicted, residual, jacobian)

    def spread(self, variable: slice) -> float:
        values = self.observed[variable]
        return float(values.std()) or float(np.abs(values).max()) or 1.0

    def white_misfit(self, model: Linearised, sigma: np.ndarray | float = 1.0) -> float:
        """Minus the log likelihood under white noise of that shape, at each variable's level."""
        weighted = model.residual / sigma
        misfit = float(np.log(sigma).sum())
        for variable in self.variables:
            floor = NOISE_FLOOR * self.spread(variable)
            misfit += len(weighted[variable]) * np.log(np.hypot(_rms(weighted[variable]), floor))
        return misfit


@dataclass(frozen=True, eq=False)
class NoiseShape:
    model: str
    sigma: np.ndarray
    """For each sample. A typical variable's root mean square of it is that variable's spread."""
    log_prior: float


def noise_shapes(
    layout: Layout, models: Sequence[Linearised], noise_model: str | None
) -> Iterator[tuple[NoiseShape, Linearised]]:
    """Each way in which the noise may grow with the value, with the fit that is best under it."""
    noise_model = noise_model if layout.stated_sigma is None else CONSTANT
    for name, power, floor in (each for each in _GROWTHS if noise_model in (None, each[0])):
        options = [(_growth(layout, model, power, floor), model) for model in models]
        growth, best = min(options, key=lambda pair: layout.white_misfit(pair[1], pair[0]))
        yield (
            NoiseShape(name, _with_levels(layout, best, growth), -_GROWTH_COST * bool(power)),
            best,
        )


def _growth(layout: Layout, model: Linearised, power: float, floor: float) -> np.ndarray:
    """With a root mean square of 1 in each variable."""
    growth = np.empty(len(layout.observed))
    for variable in layout.variables:
        size = np.abs(model.predicted[variable])
        shape = np.hypot(size / (size.max() or 1.0), floor) ** power
        if layout.stated_sigma is not None:
            shape = layout.stated_sigma[variable]
        growth[variable] = shape / _rms(shape)
    return growth


def _with_levels(layout: Layout, model: Linearised, growth: np.ndarray) -> np.ndarray:
    """`growth`, times a level for each variable, or for each curve where they clearly differ."""
    sigma, shares = growth.copy(), []
    for variable in layout.variables:
        spread = layout.spread(variable)
        curves = [rows for rows in layout.curves if variable.start <= rows.start < variable.stop]
        counts = np.array([rows.stop - rows.start for rows in curves])
        weighted = [model.residual[rows] / growth[rows] / spread for rows in curves]
        # Differences between neighbours see the noise, and hardly see a smooth misfit.
        squares = np.array([np.sum(np.diff(each) ** 2) / 2 for each in weighted])
        pooled = squares.sum() / counts.sum() + NOISE_FLOOR**2
        # Two samples' worth of the pooled level keeps a short curve from seeming exact.
        own = (squares + 2 * pooled) / (counts + 1)
        gain = 0.5 * counts @ np.log(pooled / own)
        differ = layout.stated_sigma is None and gain > _OWN_LEVEL_COST * (len(curves) - 1)
        variances = np.repeat(own, counts) if differ else pooled
        sigma[variable] *= spread * np.sqrt(variances)
        shares.append(_rms(sigma[variable]) / spread)
    return sigma / np.exp(np.mean(np.log(shares)))


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
