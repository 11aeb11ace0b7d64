"""A named law fitted by PhysiX and by lmfit with SciPy's solver, from the same starting values.

python -m benchmarks.named_fit
"""

import time
from collections.abc import Mapping

import lmfit
import numpy as np
import sympy
from scipy.integrate import odeint

import physix
from physix.equations.equation import Equation
from physix.equations.printing import to_text
from physix.search import warm_up

T, NOISE, STARTS = np.linspace(0, 10, 150), 0.01, 10
TRUTHS = {
    "newton_cooling": ({"k": 0.4, "T_env": 3}, {"x": 9}),
    "logistic": ({"r": 0.9, "K": 6}, {"x": 0.1}),
    "michaelis_menten": ({"Vmax": 1.2, "Km": 2}, {"x": 5}),
    "damped_pendulum": ({"k": 9, "c": 0.3}, {"x": 2.2, "vx": 0}),
    "oral_dose": ({"k_a": 1.4, "k_e": 0.3}, {"x": 0.1, "G": 5}),
    "sir_infected": ({"beta": 0.3, "gamma": 0.5}, {"x": 0.05, "S": 8}),
}
Values = Mapping[str, float]


def by_physix(equation: Equation, y: np.ndarray, guess: Values, _: Values) -> np.ndarray:
    bounds = dict.fromkeys(guess, (0, None))
    law = physix.fit(equation, T, {"x": y}, guess=guess, bounds=bounds, noise_model="constant")
    return law.curves[0].values["x"]


def by_lmfit(equation: Equation, y: np.ndarray, guess: Values, start: Values) -> np.ndarray:
    """It is also given the true starts as guesses, which PhysiX has to find."""
    names = [*equation.variables, *guess]
    symbols = dict(zip(names, sympy.symbols(names), strict=True))
    rates = [sympy.sympify(to_text(rate), symbols) for rate in equation.rates]
    function = sympy.lambdify([*symbols.values()], rates)

    def curve(params: lmfit.Parameters) -> np.ndarray:
        first, constants = (
            [params[name].value for name in part] for part in (equation.variables, guess)
        )
        states = odeint(lambda state, _: function(*state, *constants), first, T)
        return np.nan_to_num(states[:, equation.variables.index("x")]).clip(-1e6, 1e6)

    bounded = {name: {"value": value, "min": 0} for name, value in guess.items()}
    return curve(
        lmfit.minimize(lambda p: curve(p) - y, lmfit.create_params(**bounded, **start)).params
    )


def main() -> None:
    warm_up()
    rng, rows = np.random.default_rng(0), []
    for law_id, (params, start) in TRUTHS.items():
        equation = physix.laws()[law_id].form.equation
        clean = physix.simulate(equation, params, start, T).values["x"]
        y = rng.normal(clean, NOISE * clean.std())
        for _ in range(STARTS):
            guess = {name: value * 10 ** rng.uniform(-1, 1) for name, value in params.items()}
            for fitter in (by_physix, by_lmfit):
                started = time.process_time()
                misfit = np.sum((fitter(equation, y, guess, start) - y) ** 2)
                rows.append((time.process_time() - started, misfit <= np.sum((clean - y) ** 2)))
    print(f"{len(TRUTHS)} laws, each from {STARTS} starts within a factor of ten of the truth")
    for name, table in (("physix.fit", rows[::2]), ("lmfit", rows[1::2])):
        seconds, reached = np.transpose(table)
        print(
            f"{name:12}{reached.sum():3.0f} reach the best fit, median {np.median(seconds):.3f} s"
        )


if __name__ == "__main__":
    main()
