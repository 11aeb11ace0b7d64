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

T = np.linspace(0, 10, 150)
NOISE = 0.01
STARTS = 10
# Each law's true constants, and its true initial state.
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
        initial = [params[name].value for name in equation.variables]
        constants = [params[name].value for name in guess]
        states = odeint(lambda state, _: function(*state, *constants), initial, T)
        return np.nan_to_num(states[:, equation.variables.index("x")]).clip(-1e6, 1e6)

    bounded = {name: {"value": value, "min": 0} for name, value in guess.items()}
    result = lmfit.minimize(
        lambda params: curve(params) - y, lmfit.create_params(**bounded, **start)
    )
    return curve(result.params)


FITTERS = {"physix.fit": by_physix, "lmfit": by_lmfit}


def main() -> None:
    warm_up()
    rng = np.random.default_rng(0)
    seconds: dict[str, list[float]] = {name: [] for name in FITTERS}
    n_reached = dict.fromkeys(FITTERS, 0)
    for law_id, (params, start) in TRUTHS.items():
        equation = physix.laws()[law_id].form.equation
        clean = physix.simulate(equation, params, start, T).values["x"]
        y = rng.normal(clean, NOISE * clean.std())
        # The best fit is at least as close to the data as the true curve is.
        true_misfit = np.sum((clean - y) ** 2)
        for _ in range(STARTS):
            guess = {name: value * 10 ** rng.uniform(-1, 1) for name, value in params.items()}
            for name, fitter in FITTERS.items():
                started = time.process_time()
                misfit = np.sum((fitter(equation, y, guess, start) - y) ** 2)
                seconds[name].append(time.process_time() - started)
                if misfit <= true_misfit:
                    n_reached[name] += 1
    print(f"{len(TRUTHS)} laws, each from {STARTS} starts within a factor of ten of the truth")
    for name in FITTERS:
        median = np.median(seconds[name])
        print(f"{name:12}{n_reached[name]:3} reach the best fit, median {median:.3f} s")


if __name__ == "__main__":
    main()
