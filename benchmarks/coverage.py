"""How often a time constant ± 1.96 standard errors holds the truth, against SciPy's `curve_fit`.

python -m benchmarks.coverage
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import curve_fit
from scipy.signal import lfilter

from physix import fit

T = np.linspace(0, 300, 300)
TAU = 80.0
ROOM = 20.0
START = 80.0
NOISE = 0.3

Noise = Callable[[np.random.Generator], np.ndarray]


def cooling(t: np.ndarray, tau: float, room: float, start: float) -> np.ndarray:
    return room + (start - room) * np.exp(-t / tau)


CLEAN = cooling(T, TAU, ROOM, START)


def autoregressive(rng: np.random.Generator, correlation: float) -> np.ndarray:
    """Stationary AR(1) noise with unit variance, and that `correlation` between neighbours."""
    shocks = rng.normal(size=len(T))
    shocks[1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], shocks)


def white(rng: np.random.Generator) -> np.ndarray:
    return autoregressive(rng, correlation=0.0)


NOISES: dict[str, Noise] = {
    "white": white,
    "AR(1) at 0.95": partial(autoregressive, correlation=0.95),
    "white + half a drift at 0.98": lambda rng: white(rng) + autoregressive(rng, 0.98) / 2,
    "in proportion to the value": lambda rng: white(rng) * CLEAN / ROOM,
    "as that of counts": lambda rng: white(rng) * np.sqrt(CLEAN / ROOM),
}


def by_physix(measured: np.ndarray) -> tuple[float, float]:
    """The time constant and its standard error."""
    law = fit("T' = -(T - room)/tau", T, {"T": measured})
    return law.params["tau"], law.errors["tau"]


def by_curve_fit(measured: np.ndarray) -> tuple[float, float]:
    values, covariance = curve_fit(cooling, T, measured, [TAU, ROOM, START])
    return values[0], np.sqrt(covariance[0, 0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials = parser.parse_args().trials
    print(f"Of {trials} curves: the share covered, and the median error over the true scatter")
    for name, noise in NOISES.items():
        curves = [CLEAN + NOISE * noise(np.random.default_rng(seed)) for seed in range(trials)]
        for fitter in (by_physix, by_curve_fit):
            values, errors = np.transpose([fitter(curve) for curve in curves])
            covered = np.mean(np.abs(values - TAU) < 1.96 * errors)
            width = np.median(errors) / np.std(values)
            print(f"{name:30}{fitter.__name__.removeprefix('by_'):10}{covered:7.1%}{width:6.2f}")


if __name__ == "__main__":
    main()
