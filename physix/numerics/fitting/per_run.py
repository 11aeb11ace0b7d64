"""Fits in which each run has its own value of some constants, as the wells of a plate do.

A multistart search over all those unknowns at once would be hopeless. So the joint fit starts from
simpler ones: of all runs with every constant shared, or of each run alone.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from physix.equations.equation import Equation
from physix.numerics.fitting.budgets import QUICK, THOROUGH
from physix.numerics.fitting.fit_result import Fit, Values, unknowns_of, with_per_run
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.fitting.multistart import best_optima
from physix.numerics.fitting.shooting import Estimate, Shooter, best_of
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.law import GOOD_MATCH
from physix.numerics.runs import Runs

# So many runs get a thorough fit of their own.
_RUNS_TRIED_ALONE = 3
# The work for a run that starts from the fit of a similar one.
_GUIDED_BUDGET = QUICK / 20
# The kernels release the GIL, but the Python between their calls leaves no room for a third thread.
_THREADS = 2


def fit_per_run(
    form: Equation,
    per_run: Sequence[str],
    runs: Runs,
    knowledge: Knowledge,
    guess: Mapping[str, float],
    start: Sequence[Values] | None,
    budget: float,
) -> Estimate:
    """An optimum for the program of `with_per_run(form, per_run)`."""
    joint_form = with_per_run(form, per_run)
    program = compile_equation(joint_form)
    shooter = knowledge.shooter(joint_form, runs)

    def fit_jointly(unknowns: Sequence[Values]) -> Estimate:
        first = Estimate.from_names(program, shooter.samples.runs, unknowns)
        return shooter.minimise(program, first)

    def fit_all_shared(some: Runs, work: float) -> Fit:
        return _optimum(knowledge.shooter(form, some), form, guess, None, work)

    shared = [name for name in form.constants if name not in per_run]
    if not shared:
        return fit_jointly(_fit_separately(form, runs, knowledge, guess, start, budget))

    joint = fit_jointly(start or unknowns_of(fit_all_shared(runs, min(budget, QUICK))))
    if joint.ok and shooter.samples.only_noise_left(joint.predicted):
        return joint

    # Otherwise hold the shared constants at one run's values, and fit the rest run by run.
    if start and joint.ok:
        start = joint.by_name(program)
        reference = dict(start[0])
    else:
        # Runs that are far apart, as in frequency, leave a shared fit near none of them.
        singles = [fit_all_shared(Runs([run]), budget) for run in runs[:_RUNS_TRIED_ALONE]]
        (reference,) = unknowns_of(max(singles, key=lambda fit: fit.match))
    held = {name: reference[name] for name in shared}
    work = min(budget, QUICK)
    separate = _fit_separately(form.filled(held), runs, knowledge, reference, start, work)
    return best_of(joint, fit_jointly([held | unknowns for unknowns in separate]))


def _fit_separately(
    form: Equation,
    runs: Runs,
    knowledge: Knowledge,
    guess: Mapping[str, float],
    start: Sequence[Values] | None,
    budget: float,
) -> list[dict[str, float]]:
    """Each run's start and constants, from a small fit of its own.

    The best fit so far guides the later ones, which then need few fresh starts.
    """
    program = compile_equation(form)

    @np.errstate(all="ignore")
    def fit_run(number: int, guide: Fit | None) -> Fit:
        shooter = knowledge.shooter(form, Runs([runs[number]]))
        first = None
        if start:
            first = Estimate.from_names(program, shooter.samples.runs, [start[number]])
        if not (guide or start):
            work = THOROUGH if number < _RUNS_TRIED_ALONE else QUICK
            return _optimum(shooter, form, guess, None, min(budget, work))

        values = guide.params if guide else guess
        fit = _optimum(shooter, form, values, first, min(budget, _GUIDED_BUDGET))
        if not start and fit.explained < GOOD_MATCH:
            return _optimum(shooter, form, guess, fit.estimate, min(budget, QUICK))
        return fit

    fits: list[Fit] = []
    with ThreadPoolExecutor(_THREADS) as pool:
        while len(fits) < len(runs):
            best = max(fits, key=lambda fit: fit.explained, default=None)
            guide = best if best and best.explained > GOOD_MATCH else None
            # Batches double in size. Only earlier batches guide, so timing changes no result.
            batch = range(len(fits), min(len(runs), max(1, 2 * len(fits))))
            fits += pool.map(partial(fit_run, guide=guide), batch)
    return [unknowns_of(fit)[0] for fit in fits]


def _optimum(
    shooter: Shooter, form: Equation, guess: Values, start: Estimate | None, budget: float
) -> Fit:
    best = best_optima(shooter, form, guess, start, budget)[0]
    return Fit(form, {}, shooter, compile_equation(form), best)
