"""Several fits as flat arrays over the same samples, so that they can be compared.

The order is variable after variable, and within a variable run after run. Missing values are left
out. One variable in one run is a curve.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from physix.numerics.fitting.fit_result import Fit
from physix.numerics.samples import NOISE_FLOOR
from physix.numerics.trajectory import Trajectory

MOST_STRETCHES = 24
"""Each run adds unknowns, and the work grows as their cube. Of more, an even selection is used."""


@dataclass(frozen=True, eq=False)
class Linearised:
    """A fit in the order of a `Layout`."""

    predicted: np.ndarray
    residual: np.ndarray
    jacobian: np.ndarray
    """Shape (samples, unknowns). The unknowns are each run's fitted start, then the constants."""


@dataclass(frozen=True, eq=False)
class Layout:
    rows: dict[str, np.ndarray]
    """For each variable, its rows among those of all runs."""
    t: np.ndarray
    observed: np.ndarray
    stated_sigma: np.ndarray | None
    """None unless every sample has one."""
    variables: list[slice]
    """Where each variable lies in the flat arrays."""
    curves: list[slice]

    @classmethod
    def of(cls, runs: Sequence[Trajectory], fits: Sequence[Fit]) -> Layout:
        # A chaotic run is fitted in pieces, so take the stretches of the fit that has the most.
        stretches = max((fit.samples.runs for fit in fits), key=len)
        picks = np.linspace(0, len(stretches) - 1, min(len(stretches), MOST_STRETCHES))
        stretches = stretches[picks.round().astype(int)]

        rows = {}
        observed = []
        sigmas = []
        variables = []
        curves = []
        length = 0
        for name in runs[0].values:
            values = np.concatenate([run.values.get(name, np.nan * run.t) for run in runs])
            sigma = np.concatenate([run.sigma.get(name, np.nan * run.t) for run in runs])
            rows_by_curve = [a + np.flatnonzero(np.isfinite(values[a:b])) for a, b in stretches]
            rows[name] = np.concatenate(rows_by_curve)
            observed.append(values[rows[name]])
            sigmas.append(sigma[rows[name]])
            variables.append(slice(length, length + len(rows[name])))
            for curve_rows in filter(len, rows_by_curve):
                curves.append(slice(length, length + len(curve_rows)))
                length += len(curve_rows)

        all_times = np.concatenate([run.t for run in runs])
        stated_sigma = np.concatenate(sigmas)
        return cls(
            rows=rows,
            t=np.concatenate([all_times[each] for each in rows.values()]),
            observed=np.concatenate(observed),
            stated_sigma=stated_sigma if (stated_sigma > 0).all() else None,
            variables=variables,
            curves=curves,
        )

    def linearise(self, fit: Fit) -> Linearised | None:
        """None for a fit that cannot be simulated."""
        if not fit.ok or fit.jacobian is None:
            return None
        samples = fit.samples
        n = len(samples.variables)
        places = [(rows, samples.variables.index(name)) for name, rows in self.rows.items()]
        predicted = np.concatenate([fit.predicted[place] for place in places])
        tangents = np.concatenate([fit.jacobian[place] for place in places])
        run_of = np.concatenate([samples.run_of[rows] for rows in self.rows.values()])

        # Each run's start gets columns of its own, which are zero in the other runs.
        by_starts = []
        for run in np.unique(run_of):
            is_fitted = np.isnan(samples.known_starts[run])
            by_starts.append(tangents[:, :n][:, is_fitted] * (run_of == run)[:, None])
        jacobian = np.hstack([*by_starts, tangents[:, n:]])
        residual = self.observed - predicted
        if not (np.isfinite(jacobian).all() and np.isfinite(residual @ residual)):
            return None
        return Linearised(predicted, residual, jacobian)

    def spread(self, variable: slice) -> float:
        """Its standard deviation, or its size if it is constant."""
        values = self.observed[variable]
        return float(values.std()) or float(np.abs(values).max()) or 1.0

    def white_noise_misfit(self, model: Linearised, sigma: np.ndarray | float = 1.0) -> float:
        """Minus the log likelihood under white noise of that shape, at each variable's level."""
        weighted = model.residual / sigma
        misfit = float(np.log(sigma).sum())
        for variable in self.variables:
            level = np.hypot(rms(weighted[variable]), NOISE_FLOOR * self.spread(variable))
            misfit += len(weighted[variable]) * np.log(level)
        return misfit


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
