"""From a player's proposal to a `Law`: reading its equation, and fitting or simulating it.

The constants come from a new fit, from the player, or from a fit that a record has stored.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Protocol

import numpy as np

from physix.equations.equation import Equation, constant_values
from physix.equations.reader import read_equation, read_model
from physix.errors import InputError
from physix.numerics.fitting.budgets import QUICK
from physix.numerics.fitting.fit_result import Fit
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.law import Law
from physix.numerics.r_squared import r_squared
from physix.numerics.runs import Runs
from physix.numerics.simulation import Simulation, simulate
from physix.numerics.trajectory import Trajectory
from physix.problems.problem import Problem
from physix.replies.proposal import Proposal
from physix.verifier.rules import rules_named

Values = Mapping[str, float]
"""A number for each of some constants or variables."""
PerRun = Mapping[str, Sequence[float]]
"""For each constant that differs between runs, its value in each run."""

# A form with more constants than this would fit almost any curve, and is slow to fit.
_MAX_CONSTANTS_TO_REFIT = 12


class StoredFit(Protocol):
    """The result of a fit, as a `Law` or a record holds it."""

    @property
    def params(self) -> Values:
        """The value of each constant."""

    @property
    def initials(self) -> Sequence[Values]:
        """The state at the start of each run."""

    @property
    def per_run(self) -> PerRun: ...

    @property
    def held(self) -> Sequence[str]:
        """The constants that were not fitted."""

    @property
    def between(self) -> str:
        """How an input is interpolated between its samples."""

    @property
    def noise_model(self) -> str: ...


def try_proposal(problem: Problem, proposal: Proposal, rules: str) -> Law:
    """The proposal as the rules score it. Raises `InputError` if it is no law for `problem`."""
    equation = read_proposal(problem, proposal)
    if rules_named(rules).fits_constants:
        return quick_fit(equation, problem.experiments, guess=proposal.params)
    return try_values(problem, equation, proposal.params)


def read_proposal(problem: Problem, proposal: Proposal, needs_a_law: bool = True) -> Equation:
    """The proposal's equation. Only for a file may it have inputs or be a plain formula."""
    first_run = problem.experiments[0]
    if problem.measured:
        return read_model(
            proposal.equation, problem.variables, first_run.inputs, proposal.params, needs_a_law
        )
    equation = read_equation(proposal.equation, problem.variables, proposal.params)
    unmeasured = equation.variables[len(problem.variables) :]
    if unmeasured and first_run.initial is not None:
        raise InputError(
            f"The law needs a start for {unmeasured[0]}, and there is none. "
            f"Write it for these variables alone: {', '.join(problem.variables)}."
        )
    return equation


def quick_fit(
    equation: Equation,
    runs: Sequence[Trajectory],
    guess: Values | None = None,
    fixed: Values | None = None,
    budget: float = QUICK,
) -> Law:
    """The fit by which turns are scored. It has a small budget, and gives no standard errors.

    If every constant is given a value, the match is never worse than that of those values.
    """
    given = {**equation.stated, **(guess or {}), **(fixed or {})}
    values = {name: float(given[name]) for name in equation.constants if name in given}
    runs = Runs.of(runs)
    fit = fit_equation(equation, runs, Knowledge(values, fixed or {}), budget=budget)
    if len(values) < len(equation.constants):
        return fit.without_errors

    guesses_by_run = []
    for first_state in fit.samples.first_states:
        start = dict(zip(fit.samples.variables, first_state, strict=True))
        guesses_by_run.append(start | values)
    as_guessed = Fit.at(equation, runs, guesses_by_run, fixed)
    return max(fit.without_errors, as_guessed.without_errors, key=lambda law: law.match)


def with_fitted_constants(problem: Problem, law: Law) -> Law | None:
    """The same form refitted, written numbers included. None if it has no or too many constants."""
    equation, numbers = law.equation.with_numbers_named()
    if not 0 < len(equation.constants) <= _MAX_CONSTANTS_TO_REFIT:
        return None
    return quick_fit(equation, problem.experiments, guess={**law.params, **numbers})


def try_fitted(problem: Problem, proposal: Proposal, fit: StoredFit) -> Law:
    """The proposal, simulated with the constants and starts of an earlier fit."""
    lists_by_run = [fit.initials, *fit.per_run.values()]
    if any(len(each) != len(problem.experiments) for each in lists_by_run):
        raise InputError("The law does not give a start and constants for each experiment.")
    equation = replace(read_proposal(problem, proposal, needs_a_law=False), between=fit.between)
    held = tuple(name for name in equation.constants if name in fit.held)
    free = [name for name in equation.constants if name not in held]
    per_run = {name: tuple(fit.per_run[name]) for name in free if name in fit.per_run}
    in_first_run = {name: values[0] for name, values in per_run.items()}

    # A start that is known exactly overrides the fitted one.
    starts = [
        {**fitted_start, **(run.initial or {})}
        for run, fitted_start in zip(problem.experiments, fit.initials, strict=True)
    ]
    law = try_values(problem, equation, {**fit.params, **in_first_run}, starts, per_run)
    return replace(law, held=held, per_run=per_run, noise_model=fit.noise_model)


def try_values(
    problem: Problem,
    equation: Equation,
    params: Values,
    initials: Sequence[Values] | None = None,
    per_run: PerRun | None = None,
) -> Law:
    """`equation` simulated with no fit, from `initials` or else from the experiments' starts."""
    values = constant_values(equation, params)
    initials = initials or [run.initial or {} for run in problem.experiments]
    starts = tuple(
        {variable: initial[variable] for variable in equation.variables if variable in initial}
        for initial in initials
    )
    curves = tuple(simulate_runs(problem, equation, values, starts, per_run or {}))
    match = mean_match(problem.experiments, curves)
    return Law(equation, values, starts, curves, match, errors={}, inseparable=())


def simulate_runs(
    problem: Problem, equation: Equation, params: Values, starts: Sequence[Values], per_run: PerRun
) -> list[Simulation]:
    """A curve for each of the first experiments, as many as there are `starts`."""
    curves = []
    for index, (run, start) in enumerate(zip(problem.experiments, starts, strict=False)):
        in_this_run = {name: values[index] for name, values in per_run.items()}
        constants = {**params, **in_this_run}
        curves.append(simulate(equation, constants, start, run.t, inputs=run.inputs))
    return curves


def mean_match(runs: Sequence[Trajectory], curves: Sequence[Simulation]) -> float:
    """R², averaged over all that was measured. 0 unless every simulation reached its end."""
    if not all(curve.ok for curve in curves):
        return 0.0
    scores = []
    for run, curve in zip(runs, curves, strict=True):
        for name, y in run.values.items():
            if not np.isnan(y).all():
                scores.append(r_squared(y, curve.values[name]))
    return fmean(scores) if scores else 0.0
