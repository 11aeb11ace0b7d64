"""Putting a proposal to the test: reading, fitting, simulating and assessing it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Protocol

import numpy as np

from physix.equations.equation import Equation, constant_values
from physix.equations.reader import read_equation, read_model
from physix.equations.tree import Call, Expr, Number, signed_terms
from physix.errors import InputError
from physix.numerics.fitting.budgets import QUICK
from physix.numerics.fitting.fit_result import Fit
from physix.numerics.fitting.fitter import MAX_CONSTANTS, fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.law import Law
from physix.numerics.r_squared import r_squared
from physix.numerics.samples import Runs
from physix.numerics.simulation import Simulation, simulate
from physix.numerics.trajectory import Trajectory
from physix.problems.problem import Problem
from physix.replies.proposal import Proposal
from physix.verifier.comparison import (
    compare_curves,
    diagnostics,
    information_cost,
    only_noise_left,
    scaled_residuals,
)
from physix.verifier.feedback import (
    Residual,
    classic_feedback,
    discovery_feedback,
    experiment_feedback,
    missing_term,
    residual_ratio,
)
from physix.verifier.rules import CONVERGED, SCORING_VERSION, Reward, reward_for, rules_named
from physix.verifier.terms import compare_terms

State = Mapping[str, float]
PerRun = Mapping[str, Sequence[float]]

# More than this is a fitted curve whatever it scores, and slow to fit.
_MOST_CONSTANTS_SHOWN_FITTED = 12


class StoredFit(Protocol):
    """What a fit gave, as a `Law` or a record holds it."""

    @property
    def params(self) -> State: ...
    @property
    def initials(self) -> Sequence[State]: ...
    @property
    def per_run(self) -> PerRun: ...
    @property
    def held(self) -> Sequence[str]: ...
    @property
    def between(self) -> str: ...
    @property
    def noise_model(self) -> str: ...


def quick_fit(
    equation: Equation,
    runs: Sequence[Trajectory],
    guess: State | None = None,
    fixed: State | None = None,
    budget: float = QUICK,
) -> Law:
    """The fit by which turns are scored. Its match is never worse than that of a full `guess`."""
    given = {**equation.stated, **(guess or {}), **(fixed or {})}
    values = {name: float(given[name]) for name in equation.constants if name in given}
    runs = Runs.of(runs)
    fit = fit_equation(equation, runs, Knowledge(values, fixed or {}), budget=budget)
    if len(values) < len(equation.constants):
        return fit.without_errors
    firsts = (
        dict(zip(fit.samples.variables, row, strict=True)) for row in fit.samples.first_states
    )
    as_guessed = Fit.at(equation, runs, [start | values for start in firsts], fixed)
    return max(fit.without_errors, as_guessed.without_errors, key=lambda law: law.match)


def try_proposal(problem: Problem, proposal: Proposal, rules: str) -> Law:
    """The proposal as the rules score it. Raises `InputError` if it is no law for `problem`."""
    equation = read_proposal(problem, proposal)
    if rules_named(rules).fits_constants:
        return quick_fit(equation, problem.experiments, guess=proposal.params)
    return try_values(problem, equation, proposal.params)


def read_proposal(problem: Problem, proposal: Proposal, needs_a_law: bool = True) -> Equation:
    """Only measurements may call for inputs, hidden states and plain formulas."""
    if problem.measured:
        inputs = problem.experiments[0].inputs
        return read_model(
            proposal.equation, problem.variables, inputs, proposal.params, needs_a_law
        )
    equation = read_equation(proposal.equation, problem.variables, proposal.params)
    unmeasured = equation.variables[len(problem.variables) :]
    if unmeasured and problem.experiments[0].initial is not None:
        raise InputError(
            f"The law needs a start for {unmeasured[0]}, and there is none. "
            f"Write it for these variables alone: {', '.join(problem.variables)}."
        )
    return equation


def try_fitted(problem: Problem, proposal: Proposal, fit: StoredFit) -> Law:
    """The proposal with the constants and starts that a fit once gave it."""
    if {len(fit.initials), *map(len, fit.per_run.values())} != {len(problem.experiments)}:
        raise InputError("The law does not give a start and constants for each experiment.")
    equation = replace(read_proposal(problem, proposal, needs_a_law=False), between=fit.between)
    held = tuple(name for name in equation.constants if name in fit.held)
    free = [name for name in equation.constants if name not in held]
    own = {name: tuple(fit.per_run[name]) for name in free if name in fit.per_run}
    params = {**fit.params, **{name: values[0] for name, values in own.items()}}
    runs = zip(problem.experiments, fit.initials, strict=True)
    starts = [{**fitted, **(run.initial or {})} for run, fitted in runs]
    law = try_values(problem, equation, params, starts, own)
    return replace(law, held=held, per_run=own, noise_model=fit.noise_model)


def try_values(
    problem: Problem,
    equation: Equation,
    params: State,
    initials: Sequence[State] | None = None,
    per_run: PerRun | None = None,
) -> Law:
    """`equation` with these very constants, from `initials` or else the experiments' own starts."""
    values = constant_values(equation, params)
    given = initials or [run.initial or {} for run in problem.experiments]
    starts = tuple({x: start[x] for x in equation.variables if x in start} for start in given)
    curves = tuple(simulate_runs(problem, equation, values, starts, per_run or {}))
    score = mean_match(problem.experiments, curves)
    return Law(equation, values, starts, curves, score, errors={}, inseparable=())


def simulate_runs(
    problem: Problem, equation: Equation, params: State, starts: Sequence[State], per_run: PerRun
) -> list[Simulation]:
    return [
        simulate(
            equation,
            {**params, **{name: values[number] for name, values in per_run.items()}},
            start,
            run.t,
            inputs=run.inputs,
        )
        for number, (run, start) in enumerate(zip(problem.experiments, starts, strict=False))
    ]


def mean_match(runs: Sequence[Trajectory], curves: Sequence[Simulation]) -> float:
    """R², averaged over all that was measured. 0 unless every simulation reached its end."""
    if not all(curve.ok for curve in curves):
        return 0.0
    scores = [
        r_squared(y, curve.values[name])
        for run, curve in zip(runs, curves, strict=True)
        for name, y in run.values.items()
        if not np.isnan(y).all()
    ]
    return fmean(scores or [0.0])


def with_fitted_constants(problem: Problem, law: Law) -> Law | None:
    """The same form at its best, written numbers freed too. None if there is nothing to fit."""
    equation, numbers = law.equation.with_numbers_named()
    if not 0 < len(equation.constants) <= _MOST_CONSTANTS_SHOWN_FITTED:
        return None
    return quick_fit(equation, problem.experiments, guess={**law.params, **numbers})


@dataclass(frozen=True)
class Assessment:
    reward: Reward
    converged: bool
    feedback: str
    merit: float
    """Ranks the turns of one episode. Fitted laws pay for their constants."""
    residual: Residual | None = None


def assess(
    problem: Problem,
    rules: str,
    law: Law,
    best_match: float,
    *,
    last: bool = False,
    version: int = SCORING_VERSION,
) -> Assessment:
    """Where the player chooses the experiments, only the `last` law of an episode can converge."""
    ruleset = rules_named(rules)
    # A law may send its curve to 1e300 and still reach the end.
    with np.errstate(over="ignore", invalid="ignore"):
        comparisons = compare_curves(problem, law)
        reward = replace(reward_for(law, best_match), **diagnostics(comparisons))
        if not ruleset.fits_constants:
            converged = law.match >= CONVERGED
            feedback = classic_feedback(law, comparisons, converged)
            return Assessment(reward, converged, feedback, law.match)
        converged = explained = only_noise_left(comparisons)
        residual = Residual(residual_ratio(comparisons), explained) if comparisons else None
        if ruleset.chooses_experiments:
            idle = last and explained and has_idle_term(problem, law)
            if idle and version > 1 and problem.truth:
                # A threshold can be respelled with one summand fewer, which is no shorter law.
                longer = _summands(law.equation) > _summands(problem.truth.equation)
                idle = longer or not compare_terms(problem, problem.truth, law).true_form
            converged = last and explained and not idle
            feedback = experiment_feedback(law, comparisons, explained, idle)
        else:
            found = missing_term(problem, law) if residual and not explained else None
            if residual and found:
                residual = replace(residual, variable=found.variable, term=found.term)
            feedback = discovery_feedback(law, comparisons, explained, found)
        merit = -information_cost(law, comparisons)
        return Assessment(reward, converged, feedback, merit, residual)


# Without a term that it needs, a law is hopeless, and a full fit would be slow to give up.
_BUDGET_WITHOUT_A_TERM = QUICK / 10


def has_idle_term(problem: Problem, law: Law) -> bool:
    """Whether a summand, at any depth, can be dropped for a better BIC once the rest is refitted.

    Written numbers are fitted like named ones, and every term costs at least one constant. So a
    term cannot be hidden by writing its coefficient out, or by borrowing that of another.
    """
    equation, numbers = law.equation.with_numbers_named()
    if len(equation.constants) > MAX_CONSTANTS:
        return True
    values = {**law.params, **numbers}
    whole = quick_fit(equation, problem.experiments, guess=values) if numbers else law
    misfit = _chi_squared(problem, whole)
    price = np.log(sum(len(run.t) * len(run.values) for run in problem.experiments))
    for shorter in _less_one_term(equation):
        saved = max(1, len(equation.constants) - len(shorter.constants))
        refitted = quick_fit(
            shorter, problem.experiments, guess=whole.params, budget=_BUDGET_WITHOUT_A_TERM
        )
        if _chi_squared(problem, refitted) - misfit < saved * price:
            return True
    return False


def _summands(equation: Equation) -> int:
    return sum(len(signed_terms(rate)) for rate in equation.rates)


def _chi_squared(problem: Problem, law: Law) -> float:
    residuals = scaled_residuals(compare_curves(problem, law)).values()
    return sum(float(r @ r) for r in residuals) if residuals else np.inf


def _less_one_term(equation: Equation) -> Iterator[Equation]:
    """Last terms first, since that is where a player adds on trial."""
    rates = equation.rates
    for i, variable in enumerate(equation.variables):
        if variable not in equation.rate_of:
            for rate in [*_less_one_summand(rates[i])] or [Number(0)]:
                yield replace(equation, rates=(*rates[:i], rate, *rates[i + 1 :]))


def _less_one_summand(expr: Expr) -> Iterator[Expr]:
    if not isinstance(expr, Call):
        return
    function, arguments = expr.function, expr.arguments
    if function in ("+", "-"):
        left, right = arguments
        yield left
        if not (isinstance(left, Call) and left.function in ("+", "-")):
            yield right if function == "+" else -right
    for i, argument in enumerate(arguments):
        for shorter in _less_one_summand(argument):
            yield Call(function, (*arguments[:i], shorter, *arguments[i + 1 :]))
