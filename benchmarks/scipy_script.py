"""What a scientist would write for a known form: pandas, `curve_fit` and `solve_ivp`.

python benchmarks/scipy_script.py FILE FORM. The first column is the time. Each other is fitted.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit


def cooling(_t: float, y: np.ndarray, k: float, room: float) -> list[float]:
    return [-k * (y[0] - room)]


def logistic(_t: float, y: np.ndarray, r: float, limit: float) -> list[float]:
    return [r * y[0] * (1 - y[0] / limit)]


def spring(_t: float, y: np.ndarray, k: float, c: float) -> list[float]:
    return [y[1], -k * y[0] - c * y[1]]


RATES = {"cooling": cooling, "logistic": logistic, "spring": spring}


class Guess(NamedTuple):
    constants: list[float]
    start: list[float]


def guess_from_curve(form: str, t: np.ndarray, y: np.ndarray) -> Guess:
    if form == "cooling":
        return Guess(constants=[3 / t[-1], y[-1]], start=[y[0]])
    if form == "logistic":
        return Guess(constants=[10 / t[-1], y.max()], start=[max(y[0], y.max() / 100)])
    return Guess(constants=[strongest_frequency(t, y) ** 2, 1 / t[-1]], start=[y[0], 0.0])


def strongest_frequency(t: np.ndarray, y: np.ndarray) -> float:
    """In radians per unit of time, from a spectrum that is zero-padded eightfold."""
    spectrum = np.abs(np.fft.rfft(y - y.mean(), 8 * len(y)))
    return 2 * np.pi * np.fft.rfftfreq(8 * len(y), t[1] - t[0])[spectrum.argmax()]


def fit(form: str, t: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The constants and then the start, and their standard errors."""
    rates = RATES[form]
    guess = guess_from_curve(form, t, y)
    n_constants = len(guess.constants)

    def curve(times: np.ndarray, *unknowns: float) -> np.ndarray:
        constants = unknowns[:n_constants]
        start = unknowns[n_constants:]
        span = (times[0], times[-1])
        run = solve_ivp(rates, span, start, t_eval=times, args=constants, rtol=1e-6)
        return run.y[0] if run.success else np.full(len(times), 1e9)

    values, covariance = curve_fit(curve, t, y, [*guess.constants, *guess.start])
    return values, np.sqrt(covariance.diagonal())


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1])
    times = table.iloc[:, 0].to_numpy(float)
    for name in table.columns[1:]:
        print(name, *fit(sys.argv[2], times, table[name].to_numpy(float)))
