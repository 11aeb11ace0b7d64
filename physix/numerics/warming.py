"""Compiling ahead of need, and telling when that is under way."""

import numpy as np
from numba.core import event

from physix.numerics.modelling import fit
from physix.numerics.simulation import simulate


class _Compilations(event.Listener):
    """Counts those in progress. Loading from the cache is not one, and they run one at a time."""

    depth = 0

    def on_start(self, _: event.Event) -> None:
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1


_COMPILATIONS = _Compilations()
event.register("numba:compile", _COMPILATIONS)


def compiling() -> bool:
    """Whether a kernel is being compiled now, which any simulation may have to wait for."""
    return _COMPILATIONS.depth > 0


def warm_up() -> None:
    """Compile the kernels, or load them from the cache. Meant for a background thread."""
    t = np.linspace(0, 1, 20)
    decay = simulate("x' = -x", {}, {"x": 1.0}, t)
    fit("x' = -k*x", t, decay.values)
    fit("x' = -1e9*(x - a*t)", t, {"x": t})
