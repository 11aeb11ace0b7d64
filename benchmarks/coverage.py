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
TAU, ROOM, START, NOISE = 80.0, 20.0, 80.0, 0.3
Noise = Callable[[np.random.Generator], np.ndarray]


def cooling(t: np.ndarray, tau: float, room: float, start: float) -> np.ndarray:
    return room + (start - room) * np.exp(-t / tau)


def autoregressive(random: np.random.Generator, kept: float) -> np.ndarray:
    """Stationary, with unit variance. Each sample keeps the share `kept` of the one before."""
    shocks = random.normal(size=len(T))
    shocks[1:] *= np.sqrt(1 - kept**2)
    return lfilter([1], [1, -kept], shocks)


CLEAN = cooling(T, TAU, ROOM, START)
NOISES: dict[str, Noise] = {
    "white": partial(autoregressive, kept=0.0),
    "AR(1) at 0.95": partial(autoregressive, kept=0.95),
    "white + half a drift at 0.98": lambda r: autoregressive(r, 0) + autoregressive(r, 0.98) / 2,
    "in proportion to the value": lambda r: autoregressive(r, 0) * CLEAN / ROOM,
    "as that of counts": lambda r: autoregressive(r, 0) * np.sqrt(CLEAN / ROOM),
}


def by_physix(measured: np.ndarray) -> tuple[float, float]:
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
        randoms = map(np.random.default_rng, range(trials))
        curves = [CLEAN + NOISE * noise(random) for random in randoms]
        for fitter in (by_physix, by_curve_fit):
            values, errors = np.transpose(list(map(fitter, curves)))
            covered = np.mean(np.abs(values - TAU) < 1.96 * errors)
            width = np.median(errors) / np.std(values)
            print(f"{name:30}{fitter.__name__.removeprefix('by_'):10}{covered:7.1%}{width:6.2f}")


if __name__ == "__main__":
    main()
