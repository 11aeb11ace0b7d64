"""The one fitter: least squares for a form's constants and starts, within a budget of work.

Screening a named law, refitting to more samples, scoring a turn and fitting a user's form are all
`fit_equation`, with another start or another budget.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from physix.equations.equation import Equation
from physix.errors import InputError
from physix.numerics.fit_result import Fit, Values, unknowns_of, with_per_run
from physix.numerics.knowledge import Knowledge
from physix.numerics.law import FOLLOWS, Law
from physix.numerics.multistart import NEAREST, QUICK, THOROUGH, best_optima, converge
from physix.numerics.noise_models import CONSTANT, noise_cost, weighted_by_values, with_noise_model
from physix.numerics.program import compile_equation
from physix.numerics.samples import Runs
from physix.numerics.shooting import Estimate, Shooter
from physix.numerics.trajectory import Trajectory

__all__ = ["MAX_CONSTANTS", "NEAREST", "QUICK", "THOROUGH", "fit_equation", "fit_roughly"]

MAX_CONSTANTS = 40
# Runs that are fitted alone, in search of the constants that all share.
_RUNS_TRIED_ALONE = 3
# The work for a run that starts from the fit of a similar one.
_GUIDED = QUICK / 20
# The kernels release the GIL, but the Python between their calls leaves no room for a third thread.
_THREADS = 2
# Reweighting ends when the log likelihood changes by less than this, or after so many rounds.
_REWEIGHTING_TOLERANCE, _REWEIGHTING_ROUNDS = 0.05, 8
# A rough fit ends after so many steps, or when one gains less than this in log likelihood.
_ROUGH_ITERATIONS, _ROUGH_GAIN = 40, 0.05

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
    equation = _driven_by(equation, runs, knowledge.between)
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
    equation = _driven_by(equation, runs, knowledge.between)
    return _least_squares(equation, runs, knowledge, start, budget, tolerance)


def _driven_by(equation: Equation, runs: Sequence[Trajectory], between: str | None) -> Equation:
    """With the runs' inputs as its own. Raises `InputError` if the two do not suit."""
    for run in runs:
        missing = [name for name in equation.inputs if name not in run.inputs]
        if missing:
            raise InputError(f"inputs needs the values of {', '.join(missing)} at each time in t.")
        named = ({*run.values} - {*equation.outputs}) | {*(run.initial or ())}
        strays = named - {*equation.variables}
        if strays:
            raise InputError(f"'{min(strays)}' is not a variable of the equation.")
    driven = equation.driven_by(runs[0].inputs)
    return replace(driven, between=between) if between else driven


def _reweighted(fit: Fit, runs: Runs, knowledge: Knowledge, model: str, budget: float) -> Fit:
    """Iteratively reweighted least squares. Weights from the curve, not the data, add no bias."""
    if budget > NEAREST:
        # A curve that has lost the small values would give them too little weight to find them.
        weighted = Runs.of(weighted_by_values(runs, model))
        fresh = _least_squares(fit.equation, weighted, knowledge, unknowns_of(fit), budget)
        fit = min(fit, fresh, key=lambda each: noise_cost(runs, each.curves, model)[0])

    cost = np.inf
    for _ in range(_REWEIGHTING_ROUNDS):
        weighted = Runs.of(with_noise_model(runs, fit.curves, model))
        fit = _least_squares(fit.equation, weighted, knowledge, unknowns_of(fit), NEAREST)
        previous, cost = cost, noise_cost(runs, fit.curves, model)[0]
        if not abs(previous - cost) > _REWEIGHTING_TOLERANCE:
            break
    return replace(fit, noise_model=model)


def _least_squares(
    equation: Equation,
    runs: Runs,
    knowledge: Knowledge,
    start: Sequence[Values] | None,
    budget: float,
    rough_tolerance: float | None = None,
) -> Fit:
    held = knowledge.held(equation)
    free = equation.filled(held)
    if len(free.constants) > MAX_CONSTANTS:
        raise InputError(f"At most {MAX_CONSTANTS} constants can be fitted. Fix some as numbers.")
    guess = {**equation.stated, **knowledge.guess}
    own = [name for name in free.constants if name in knowledge.per_run]
    form = with_per_run(free, own)
    shooter = _shooter(form, runs, knowledge)
    shooter.tolerance = rough_tolerance or shooter.tolerance
    program = compile_equation(form)

    first = Estimate.named(program, shooter.samples.runs, start) if start else None
    if own and not (first and budget == NEAREST):
        optima = [_run_by_run(free, own, runs, knowledge, guess, start, budget)]
    else:
        optima = best_optima(shooter, form, guess, first, budget)
    if rough_tolerance:
        estimate = shooter.descend(program, optima[0], _ROUGH_ITERATIONS, _ROUGH_GAIN)
        return Fit(equation, held, shooter, program, estimate, bounds=knowledge.bounds)
    estimate, converged = converge(shooter, program, optima[0], budget)
    fit = Fit(
        equation,
        held,
        shooter,
        program,
        estimate,
        equally_good=optima[1:],
        converged=converged,
        bounds=knowledge.bounds,
    )
    return fit.without_runaways()


def _shooter(form: Equation, runs: Runs, knowledge: Knowledge) -> Shooter:
    samples = runs.samples_under(form)
    stepper = knowledge.stepper((*samples.variables, *form.constants))
    return Shooter(samples, stepper=stepper, implicit=True)


def _run_by_run(
    form: Equation,
    own: Sequence[str],
    runs: Runs,
    knowledge: Knowledge,
    guess: Mapping[str, float],
    start: Sequence[Values] | None,
    budget: float,
) -> Estimate:
    """The fit in which each run has its `own` constants, started from simpler fits."""
    wider = with_per_run(form, own)
    program = compile_equation(wider)
    shooter = _shooter(wider, runs, knowledge)

    def fitted(part: Equation, some: Sequence[Trajectory], given: Values, work: float) -> Fit:
        alone = _shooter(part, Runs.of(some), knowledge)
        best = best_optima(alone, part, given, None, work)[0]
        return Fit(part, {}, alone, compile_equation(part), best)

    def joined(unknowns: Sequence[Values]) -> Estimate:
        return shooter.descend(program, Estimate.named(program, shooter.samples.runs, unknowns))

    shared = [name for name in form.constants if name not in own]
    if not shared:
        return joined(_separately(form, runs, knowledge, guess, start, budget))

    together = joined(start or unknowns_of(fitted(form, runs, guess, min(budget, QUICK))))
    if together.ok and shooter.samples.only_noise_left(together.predicted):
        return together

    if start and together.ok:
        start = together.by_name(program)
        closest = dict(start[0])
    else:
        # Runs that are far apart, as in frequency, leave a shared fit near none of them.
        singles = [fitted(form, [run], guess, budget) for run in runs[:_RUNS_TRIED_ALONE]]
        (closest,) = unknowns_of(max(singles, key=lambda fit: fit.match))
    held = {name: closest[name] for name in shared}
    each = _separately(form.filled(held), runs, knowledge, closest, start, min(budget, QUICK))
    return min(together, joined([held | run for run in each]), key=lambda each: each.misfit)


def _separately(
    form: Equation,
    runs: Runs,
    knowledge: Knowledge,
    guess: Mapping[str, float],
    start: Sequence[Values] | None,
    budget: float,
) -> list[dict[str, float]]:
    """Runs that share no constant are small fits. Each starts from its `start`, or the best so far.

    One that then follows its data needs few fresh starts. Any other gets the full search.
    """
    program = compile_equation(form)

    @np.errstate(all="ignore")
    def fit_run(number: int, guide: Fit | None) -> Fit:
        shooter = _shooter(form, Runs([runs[number]]), knowledge)
        known = guide.params if guide else guess
        first = Estimate.named(program, shooter.samples.runs, [start[number]]) if start else None

        most = THOROUGH if number < _RUNS_TRIED_ALONE else QUICK
        work = min(budget, _GUIDED if guide or start else most)
        fit = Fit(form, {}, shooter, program, best_optima(shooter, form, known, first, work)[0])
        if guide and not start and fit.explained < FOLLOWS:
            found = best_optima(shooter, form, guess, fit.estimate, min(budget, QUICK))[0]
            fit = replace(fit, estimate=found)
        return fit

    fits: list[Fit] = []
    with ThreadPoolExecutor(_THREADS) as pool:
        while len(fits) < len(runs):
            best = max(fits, key=lambda fit: fit.explained, default=None)
            guide = best if best and best.explained > FOLLOWS else None
            # Batches double in size. Only earlier batches guide, so timing changes no result.
            batch = range(len(fits), min(len(runs), max(1, 2 * len(fits))))
            fits += pool.map(partial(fit_run, guide=guide), batch)
    return [unknowns_of(fit)[0] for fit in fits]
