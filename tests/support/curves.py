"""Noisy curves for the tests of fitting."""

import numpy as np

from physix.numerics.simulation import simulate

T = np.linspace(0, 10, 200)
SPRING = "x'' = -k*x - c*vx"
AT_REST = {"x": 1.0, "vx": 0.0}


def measure(equation, params, initial, t=T, noise=0.02, only=None, seed=0):
    random = np.random.default_rng(seed)
    clean = simulate(equation, params, initial, t).values
    return {
        name: clean[name] + noise * clean[name].std() * random.normal(size=len(t))
        for name in only or clean
    }


COOLING = "T' = -k*(T - room)"
COOLED = measure(COOLING, {"k": 0.3, "room": 20.0}, {"T": 80.0})
