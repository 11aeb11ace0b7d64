"""Operon as a peer: genetic programming on smoothed slopes, one rate at a time.

Each rate gets a front of formulas from short to close. Of their combinations, the one whose
simulation has the best BIC is kept, which is the test that PhysiX's own search applies.
"""

from collections.abc import Sequence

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


def operon(runs: Sequence[Trajectory]) -> Law | None:
    names = list(runs[0].values)
    splines = [[make_smoothing_spline(run.t, y) for y in run.values.values()] for run in runs]
    states, slopes = (
        np.vstack(
            [
                np.column_stack([spline(run.t, order) for spline in row])
                for run, row in zip(runs, splines, strict=True)
            ]
        )
        for order in (0, 1)
    )
    starts = [
        {x: float(spline(run.t[0])) for x, spline in zip(names, row, strict=True)}
        for run, row in zip(runs, splines, strict=True)
    ]
    fronts = {x: _front(states, slope, names) for x, slope in zip(names, slopes.T, strict=True)}

    def simulated(rates: dict[str, Expr]) -> Law:
        equation = Equation.of(rates)
        curves = [simulate(equation, {}, s, run.t) for s, run in zip(starts, runs, strict=True)]
        score = np.mean([match(r.values, c.values) for r, c in zip(runs, curves, strict=True)])
        score *= all(curve.ok for curve in curves)
        return Law(equation, {}, tuple(starts), tuple(curves), float(score), {}, ())

    def bic(rates: dict[str, Expr]) -> float:
        law, count = simulated(rates), states.size
        constants = len(law.equation.with_numbers_named()[1])
        return count * np.log(1 - law.match + 1e-12) + constants * np.log(count)

    if not all(fronts.values()):
        return None
    rates = {x: front[0] for x, front in fronts.items()}
    for x in names * 3:
        rates = min((rates | {x: rate} for rate in fronts[x]), key=bic)
    return simulated(rates)


def _front(states: np.ndarray, slope: np.ndarray, names: list[str]) -> list[Expr]:
    """Best first, by Operon's own BIC."""
    regressor = SymbolicRegressor(**SETTINGS).fit(np.asfortranarray(states), slope.copy())
    rates = []
    for entry in sorted(
        regressor.pareto_front_, key=lambda entry: entry["bayesian_information_criterion"]
    ):
        text = regressor.get_model_string(entry["tree"], 10, names)
        try:
            rates.append(read_equation(f"rate' = {text}").rates[0])
        except InputError:  # It holds inf or nan.
            continue
    return rates
