"""Operon as a peer: genetic programming on smoothed slopes, one rate at a time.

Each rate gets a Pareto front of formulas, from short to accurate. The combination whose
simulation has the best BIC is sought by coordinate descent, one rate at a time.
"""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np
from pyoperon.sklearn import SymbolicRegressor
from scipy.interpolate import make_smoothing_spline

from physix import InputError
from physix.equations.equation import Equation
from physix.equations.reader import read_equation
from physix.equations.tree import Expr
from physix.numerics.law import Law
from physix.numerics.r_squared import match
from physix.numerics.simulation import simulate
from physix.numerics.trajectory import Trajectory

SETTINGS = {
    "allowed_symbols": "add,sub,mul,div,square,exp,log,sqrt,sin,constant,variable",
    "objectives": ["r2", "length"],
    "max_length": 25,
    "optimizer_iterations": 5,
    "population_size": 500,
    "pool_size": 500,
    "max_evaluations": 200_000,
    "n_threads": 1,
    "random_state": 0,
}
DESCENT_ROUNDS = 3


def operon(runs: Sequence[Trajectory]) -> Law | None:
    names = list(runs[0].values)
    smoothed = [_smoothed(run) for run in runs]
    states = np.vstack([run_states for run_states, _ in smoothed])
    slopes = np.vstack([run_slopes for _, run_slopes in smoothed])
    starts = [dict(zip(names, run_states[0].tolist(), strict=True)) for run_states, _ in smoothed]
    fronts = {name: _front(states, slopes[:, i], names) for i, name in enumerate(names)}
    if not all(fronts.values()):
        return None

    def bic(rates: dict[str, Expr]) -> float:
        law = _simulated(rates, runs, starts)
        _, constants = law.equation.with_numbers_named()
        n = states.size
        return n * np.log(1 - law.match + 1e-12) + len(constants) * np.log(n)

    rates = {name: front[0] for name, front in fronts.items()}
    for _ in range(DESCENT_ROUNDS):
        for name in names:
            rates = min((rates | {name: rate} for rate in fronts[name]), key=bic)
    return _simulated(rates, runs, starts)


def _smoothed(run: Trajectory) -> tuple[np.ndarray, np.ndarray]:
    """The values and the slopes of smoothing splines, each of shape (n_samples, n_variables)."""
    splines = [make_smoothing_spline(run.t, y) for y in run.values.values()]
    values = np.column_stack([spline(run.t) for spline in splines])
    slopes = np.column_stack([spline(run.t, nu=1) for spline in splines])
    return values, slopes


def _simulated(
    rates: dict[str, Expr], runs: Sequence[Trajectory], starts: list[dict[str, float]]
) -> Law:
    """A law that cannot be simulated to the end of every run has a match of 0."""
    equation = Equation.of(rates)
    curves = [simulate(equation, {}, start, run.t) for start, run in zip(starts, runs, strict=True)]
    score = 0.0
    if all(curve.ok for curve in curves):
        pairs = zip(runs, curves, strict=True)
        score = float(np.mean([match(run.values, curve.values) for run, curve in pairs]))
    return Law(equation, {}, tuple(starts), tuple(curves), score, {}, ())


def _front(states: np.ndarray, slope: np.ndarray, names: list[str]) -> list[Expr]:
    """The formulas for one rate, best first by Operon's own BIC."""
    regressor = SymbolicRegressor(**SETTINGS).fit(np.asfortranarray(states), slope.copy())
    front = sorted(regressor.pareto_front_, key=itemgetter("bayesian_information_criterion"))
    rates = []
    for entry in front:
        text = regressor.get_model_string(entry["tree"], 10, names)
        try:
            rates.append(read_equation(f"rate' = {text}").rates[0])
        except InputError:  # It holds inf or nan.
            continue
    return rates
