import numpy as np
import pytest

from physix.numerics.simulation import simulate


@pytest.fixture
def measure():
    def measure(equation, initial, t, noise=0.01, only=None, seed=0):
        random = np.random.default_rng(seed)
        clean = simulate(equation, {}, initial, t).values
        return {
            name: clean[name] + noise * clean[name].std() * random.normal(size=len(t))
            for name in only or clean
        }

    return measure
