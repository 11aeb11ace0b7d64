import numpy as np
import pytest

from physix import simulate
from physix.equations.reader import read_equation
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.trajectory import Trajectory

TIMES = np.linspace(0, 6, 120)


@pytest.fixture
def measured():
    """Makes a run of a law, with white noise of that size."""

    def run_of(law, start, noise=0.01, t=TIMES, seed=0):
        rng = np.random.default_rng(seed)
        clean = simulate(law, {}, start, t).values
        return Trajectory(t, {name: rng.normal(y, noise) for name, y in clean.items()})

    return run_of


@pytest.fixture
def fitted():
    return lambda form, *runs: fit_equation(read_equation(form), runs)
