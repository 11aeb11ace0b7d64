"""One experiment's measured values over time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from physix.numerics.integration.inputs import fill_gaps
from physix.signals.thinning import Thinned, block_means, thin


@dataclass(frozen=True, eq=False)
class Trajectory:
    """`t` never falls, and each array has its shape."""

    t: np.ndarray
    values: Mapping[str, np.ndarray]
    """NaN where a variable was not measured."""
    initial: Mapping[str, float] | None = None
    """The exact state at `t[0]` where it is known. Otherwise a fit has to find it."""
    inputs: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Measured drives. A straight line bridges any NaN."""
    sigma: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The standard uncertainty of each of `values` for which it is known."""

    def rows(self, rows: slice | np.ndarray) -> Trajectory:
        """Only those samples. The start is still known if the first one is among them."""
        t = self.t[rows]
        keeps_start = len(t) and t[0] == self.t[0]
        return Trajectory(
            t=t,
            values={name: y[rows] for name, y in self.values.items()},
            initial=self.initial if keeps_start else None,
            inputs={name: u[rows] for name, u in self._gapless_inputs().items()},
            sigma={name: sigma[rows] for name, sigma in self.sigma.items()},
        )

    def averaged(self, rows: np.ndarray) -> Trajectory:
        """Only those samples, each as the mean of the block of samples around it.

        `rows` must hold the first sample. A stated sigma is taken to be even within a block.
        """
        if len(rows) == len(self.t):
            return self
        means = {}
        counts = {}
        for name, y in self.values.items():
            means[name], counts[name] = block_means(self.t, y, rows)
        inputs = {
            name: block_means(self.t, u, rows)[0] for name, u in self._gapless_inputs().items()
        }
        sigma = {name: each[rows] / np.sqrt(counts[name]) for name, each in self.sigma.items()}
        return Trajectory(self.t[rows], means, self.initial, inputs, sigma)

    def thinning(self, **limits: Any) -> Thinned:
        """The rows that `signals.thinning.thin` keeps, under those `limits`."""
        values = np.column_stack([*self.values.values()])
        inputs = np.column_stack([*self._gapless_inputs().values()]) if self.inputs else None
        return thin(self.t, values, inputs, **limits)

    def to_dict(self) -> dict[str, Any]:
        result = {
            "t": self.t.tolist(),
            "values": _as_lists(self.values),
            "initial": None if self.initial is None else dict(self.initial),
        }
        if self.inputs:
            result["inputs"] = _as_lists(self.inputs)
        if self.sigma:
            result["sigma"] = _as_lists(self.sigma)
        return result

    def _gapless_inputs(self) -> dict[str, np.ndarray]:
        return {name: fill_gaps(self.t, u) for name, u in self.inputs.items()}


def _as_lists(columns: Mapping[str, np.ndarray]) -> dict[str, list[float | None]]:
    """With None for NaN, which JSON lacks."""
    return {name: np.where(np.isnan(y), None, y).tolist() for name, y in columns.items()}  # type: ignore[call-overload]
