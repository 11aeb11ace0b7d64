"""Measured values over time, and how well a curve matches them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One experiment. `t` never falls, and each of `values` has its shape."""

    t: np.ndarray
    values: Mapping[str, np.ndarray]
    initial: Mapping[str, float] | None = None
    """The exact state at `t[0]` where it is known. Otherwise a fit has to find it."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "t": self.t.tolist(),
            "values": {name: values.tolist() for name, values in self.values.items()},
            "initial": None if self.initial is None else dict(self.initial),
        }


def r_squared(observed: np.ndarray, predicted: np.ndarray) -> float:
    """R², clipped to [0, 1]. Constant data is matched only by the same constant."""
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
