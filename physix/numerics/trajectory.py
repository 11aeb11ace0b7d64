"""Measured values over time, and how well a curve matches them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from physix.numerics.drive import bridged


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One experiment. `t` never falls, and each array has its shape."""

    t: np.ndarray
    values: Mapping[str, np.ndarray]
    """NaN where a variable was not measured."""
    initial: Mapping[str, float] | None = None
    """The exact state at `t[0]` where it is known. Otherwise a fit has to find it."""
    inputs: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Measured drives. Each is linear between its samples, and across any NaN."""
    sigma: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The standard uncertainty of each of `values` for which it is known."""

    def rows(self, rows: slice | np.ndarray) -> Trajectory:
        """Only those samples. The start is still known if the first one is among them."""
        t = self.t[rows]
        inputs = {name: bridged(self.t, u)[rows] for name, u in self.inputs.items()}
        values, sigma = ({x: y[rows] for x, y in of.items()} for of in (self.values, self.sigma))
        initial = self.initial if len(t) and t[0] == self.t[0] else None
        return Trajectory(t, values, initial, inputs, sigma)

    def to_dict(self) -> dict[str, Any]:
        optional = {"inputs": self.inputs, "sigma": self.sigma}
        return {
            "t": self.t.tolist(),
            "values": _listed(self.values),
            "initial": None if self.initial is None else dict(self.initial),
            **{key: _listed(columns) for key, columns in optional.items() if columns},
        }


def _listed(columns: Mapping[str, np.ndarray]) -> dict[str, list[float | None]]:
    """JSON has no NaN."""
    return {name: np.where(np.isnan(y), None, y).tolist() for name, y in columns.items()}  # type: ignore[call-overload]


def r_squared(observed: np.ndarray, predicted: np.ndarray) -> float:
    """R² outside any gaps, clipped to [0, 1]. Constant data is matched only by that constant."""
    if (gaps := np.isnan(observed)).any():
        return 0.0 if gaps.all() else r_squared(observed[~gaps], predicted[~gaps])
    # Dividing by the largest value first keeps squares finite in any units.
    scale = float(np.abs(observed).max()) or 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        error = (predicted - observed) / scale
        residual = float(error @ error)
    deviation = (observed - observed.mean()) / scale
    total = max(float(deviation @ deviation), 1e-24 * len(observed))
    return 1.0 - residual / total if residual < total else 0.0


def match(observed: Mapping[str, np.ndarray], predicted: Mapping[str, np.ndarray]) -> float:
    """The clipped R² of each observed variable, averaged."""
    return sum(r_squared(y, predicted[name]) for name, y in observed.items()) / len(observed)
