"""What a scientist would write for a known form: pandas, `curve_fit` and `solve_ivp`.

python benchmarks/scipy_script.py FILE FORM. The first column is the time. Each other is fitted.
"""

import sys

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

# Each form's rates, and its guesses from the curve: the constants, and then the start.
FORMS = {
    "cooling": (
        lambda _, y, k, room: [-k * (y[0] - room)],
        lambda t, y: ([3 / t[-1], y[-1]], [y[0]]),
    ),
    "logistic": (
        lambda _, y, r, limit: [r * y[0] * (1 - y[0] / limit)],
        lambda t, y: ([10 / t[-1], y.max()], [max(y[0], y.max() / 100)]),
    ),
    "spring": (
        lambda _, y, k, c: [y[1], -k * y[0] - c * y[1]],
        lambda t, y: ([strongest_frequency(t, y) ** 2, 1 / t[-1]], [y[0], 0.0]),
    ),
}


def strongest_frequency(t: np.ndarray, y: np.ndarray) -> float:
    spectrum = np.abs(np.fft.rfft(y - y.mean(), 8 * len(y)))
    return 2 * np.pi * np.fft.rfftfreq(8 * len(y), t[1] - t[0])[spectrum.argmax()]


def fit(form: str, t: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rates, guess = FORMS[form]
    constants, start = guess(t, y)
    count = len(constants)

    def curve(times: np.ndarray, *unknowns: float) -> np.ndarray:
        span = times[0], times[-1]
        run = solve_ivp(
            rates, span, unknowns[count:], t_eval=times, args=unknowns[:count], rtol=1e-6
        )
        return run.y[0] if run.success else np.full(len(times), 1e9)

    values, covariance = curve_fit(curve, t, y, [*constants, *start])
    return values, np.sqrt(covariance.diagonal())


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1])
    times = table.iloc[:, 0].to_numpy(float)
    for name in table.columns[1:]:
        print(name, *fit(sys.argv[2], times, table[name].to_numpy(float)))
