"""Compiling ahead of need."""

import numpy as np

from physix.numerics.modelling import fit
from physix.numerics.simulation import simulate


def warm_up() -> None:
    """Compile the kernels, or load them from the cache. Meant for a background thread."""
    t = np.linspace(0, 1, 20)
    decay = simulate("x' = -x", {}, {"x": 1.0}, t)
    fit("x' = -k*x", t, decay.values)
    fit("x' = -1e9*(x - a*t)", t, {"x": t})
