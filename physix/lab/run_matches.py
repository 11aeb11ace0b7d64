"""How well a law fits each of its runs, by R²."""

from collections.abc import Sequence

import numpy as np

from physix.numerics.law import Law
from physix.numerics.r_squared import r_squared
from physix.numerics.simulation import Simulation
from physix.numerics.trajectory import Trajectory
from physix.signals.rounding import is_flat

MIN_RUN_MATCH = 0.5
"""A law explains a run if its R² there is over this."""


def matches_of(law: Law, runs: Sequence[Trajectory]) -> list[float]:
    """The R² of each of the runs that `law` was fitted to."""
    return [_match(run, curve) for run, curve in zip(runs, law.curves, strict=True)]


def _match(run: Trajectory, curve: Simulation) -> float:
    """The mean R² of the measured variables. Flat data or a failed simulation scores 0."""
    scores = []
    for name, values in run.values.items():
        is_measured = np.isfinite(values)
        if not is_measured.any():
            continue
        if is_flat(values[is_measured]) or not curve.ok:
            scores.append(0.0)
        else:
            scores.append(r_squared(values[is_measured], curve.values[name][is_measured]))
    return float(np.mean(scores))
