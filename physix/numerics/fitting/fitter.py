"""The one fitter: least squares for a form's constants and starts, within a budget of work.

Screening a named law, refitting to more samples, scoring a turn and fitting a user's form all come
here, with another start or another budget. A multistart search finds the best optimum, and
`polish` converges on it. Noise that grows with the value adds an outer loop that updates weights.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physix.equations.equation import Equation
from physix.errors import InputError
from physix.numerics.arguments import require_inputs
from physix.numerics.fitting.budgets import NEAREST, THOROUGH
from physix.numerics.fitting.fit_result import Fit, Values, unknowns_of, with_per_run
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.fitting.multistart import best_optima
from physix.numerics.fitting.per_run import fit_per_run
from physix.numerics.fitting.polish import polish
from physix.numerics.fitting.shooting import Estimate, Shooter
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.law import Law
from physix.numerics.noise_models import (
    CONSTANT,
    noise_likelihood,
    weighted_by_values,
    with_noise_model,
)
from physix.numerics.runs import Runs
from physix.numerics.trajectory import Trajectory

MAX_CONSTANTS = 40
# Reweighting ends when the log likelihood changes by less than this, or after so many rounds.
_REWEIGHTING_TOLERANCE = 0.05
_REWEIGHTING_ROUNDS = 8
# A rough fit ends when a step gains less than this in log likelihood.
_ROUGH_GAIN = 0.05

Start = Law | Fit | Sequence[Values]
"""An earlier fit, or each run's start and constants by name."""


@np.errstate(all="ignore")
def fit_equation(
    equation: Equation,
    runs: Sequence[Trajectory],
    knowledge: Knowledge | None = None,
    *,
    start: Start | None = None,
    budget: float = THOROUGH,
) -> Fit:
    """The best fit that `budget` finds. With `NEAREST` that is the optimum nearest to `start`.

    The form is fitted exactly as it is. Unless `knowledge` names a noise model, each curve is
    weighted by its spread or its stated sigma. Raises `InputError` if the arguments do not suit
    each other. A fit that fails is returned, and its status says how it failed.
    """
    knowledge = knowledge or Knowledge()
    runs = Runs.of(runs)
    equation = _with_inputs_of(equation, runs, knowledge.between)
    unknowns = unknowns_of(start) if isinstance(start, Law | Fit) else start

    noise_model = knowledge.noise_model or CONSTANT
    if noise_model == CONSTANT:
        return _least_squares(equation, runs, knowledge, unknowns, budget)
    if unknowns is None:
        fit = _least_squares(equation, runs, knowledge, None, budget)
    else:
        fit = Fit.at(equation, runs, unknowns, knowledge.held(equation), knowledge.per_run)
    return _reweighted(fit, runs, knowledge, noise_model, budget)


@np.errstate(all="ignore")
def fit_roughly(
    equation: Equation,
    runs: Runs,
    knowledge: Knowledge,
    *,
    start: Sequence[Values] | None,
    budget: float,
    tolerance: float,
) -> Fit:
    """`fit_equation` for screening many forms: at that tolerance, and with no final polish."""
    equation = _with_inputs_of(equation, runs, knowledge.between)
    fit = _best_optimum(equation, runs, knowledge, start, budget, tolerance)
    estimate = fit.shooter.minimise(fit.program, fit.estimate, min_gain=_ROUGH_GAIN)
    return replace(fit, estimate=estimate)


def _with_inputs_of(
    equation: Equation, runs: Sequence[Trajectory], between: str | None
) -> Equation:
    """With the runs' inputs as its own. Raises `InputError` if the two do not suit."""
    for run in runs:
        require_inputs(equation.inputs, run.inputs)
        named = ({*run.values} - {*equation.outputs}) | {*(run.initial or ())}
        unknown = named - {*equation.variables}
        if unknown:
            raise InputError(f"'{min(unknown)}' is not a variable of the equation.")
    driven = equation.driven_by(runs[0].inputs)
    return replace(driven, between=between) if between else driven


def _reweighted(fit: Fit, runs: Runs, knowledge: Knowledge, model: str, budget: float) -> Fit:
    """Iteratively reweighted least squares. Weights from the curve, not the data, add no bias."""

    def cost_of(fit: Fit) -> float:
        return noise_likelihood(runs, fit.curves, model).cost

    if budget > NEAREST:
        # A curve that has lost the small values would give them too little weight to find them.
        weighted = Runs.of(weighted_by_values(runs, model))
        fresh = _least_squares(fit.equation, weighted, knowledge, unknowns_of(fit), budget)
        fit = min(fit, fresh, key=cost_of)

    previous_cost = np.inf
    for _ in range(_REWEIGHTING_ROUNDS):
        weighted = Runs.of(with_noise_model(runs, fit.curves, model))
        fit = _least_squares(fit.equation, weighted, knowledge, unknowns_of(fit), NEAREST)
        cost = cost_of(fit)
        if not abs(previous_cost - cost) > _REWEIGHTING_TOLERANCE:
            break
        previous_cost = cost
    return replace(fit, noise_model=model)


def _least_squares(
    equation: Equation,
    runs: Runs,
    knowledge: Knowledge,
    start: Sequence[Values] | None,
    budget: float,
) -> Fit:
    fit = _best_optimum(equation, runs, knowledge, start, budget)
    estimate, converged = polish(fit.shooter, fit.program, fit.estimate, budget)
    return replace(fit, estimate=estimate, converged=converged).without_runaways()


def _best_optimum(
    equation: Equation,
    runs: Runs,
    knowledge: Knowledge,
    start: Sequence[Values] | None,
    budget: float,
    tolerance: float = Shooter.tolerance,
) -> Fit:
    """Not yet converged. With a `start` and no budget, that start itself."""
    held = knowledge.held(equation)
    free = equation.filled(held)
    if len(free.constants) > MAX_CONSTANTS:
        raise InputError(f"At most {MAX_CONSTANTS} constants can be fitted. Fix some as numbers.")
    guess = {**equation.stated, **knowledge.guess}
    per_run = [name for name in free.constants if name in knowledge.per_run]
    form = with_per_run(free, per_run)
    program = compile_equation(form)
    shooter = knowledge.shooter(form, runs)
    shooter.tolerance = tolerance

    first = Estimate.from_names(program, shooter.samples.runs, start) if start else None
    if per_run and not (first and budget == NEAREST):
        optima = [fit_per_run(free, per_run, runs, knowledge, guess, start, budget)]
    else:
        optima = best_optima(shooter, form, guess, first, budget)
    best, *equals = optima
    return Fit(equation, held, shooter, program, best, equally_good=equals, bounds=knowledge.bounds)
