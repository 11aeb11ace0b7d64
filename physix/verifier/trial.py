"""Putting a proposal to the test: read it, fit it if the rules say so, and simulate it."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from physix.equations import Equation, Proposal, constant_values, read_equation
from physix.errors import InputError
from physix.numerics import Law, Simulation, Trajectory, fit_trajectories, match, simulate
from physix.problems import Problem
from physix.verifier.rules import rules_named

State = Mapping[str, float]

# More than this is a fitted curve whatever it scores, and slow to fit.
_MOST_CONSTANTS_SHOWN_FITTED = 12


def try_proposal(problem: Problem, proposal: Proposal, rules: str) -> Law:
    """The proposal as the rules score it. Raises `InputError` if it is no law for `problem`."""
    equation = read_proposal(problem, proposal)
    if rules_named(rules).fits_constants:
        return fit_trajectories(equation, problem.experiments, guess=proposal.params)
    return try_values(problem, equation, proposal.params)


def read_proposal(problem: Problem, proposal: Proposal) -> Equation:
    equation = read_equation(proposal.equation, problem.variables, proposal.params)
    unmeasured = equation.variables[len(problem.variables) :]
    if unmeasured and problem.experiments[0].initial is not None:
        raise InputError(
            f"The law needs a start for {unmeasured[0]}, and there is none. "
            f"Write it for these variables alone: {', '.join(problem.variables)}."
        )
    return equation


def try_values(
    problem: Problem, equation: Equation, params: State, initials: Sequence[State] | None = None
) -> Law:
    """`equation` with these very constants, from `initials` or else the experiments' own starts."""
    values = constant_values(equation, params)
    starts = tuple(initials or (run.initial or {} for run in problem.experiments))
    runs = zip(problem.experiments, starts, strict=True)
    curves = tuple(simulate(equation, values, start, run.t) for run, start in runs)
    score = mean_match(problem.experiments, curves)
    return Law(equation, values, starts, curves, score, errors={}, inseparable=())


def mean_match(runs: Sequence[Trajectory], curves: Sequence[Simulation]) -> float:
    """`match`, averaged over experiments. 0 unless every simulation reached its end."""
    if not all(curve.ok for curve in curves):
        return 0.0
    return fmean(match(run.values, curve.values) for run, curve in zip(runs, curves, strict=True))


def with_fitted_constants(problem: Problem, law: Law) -> Law | None:
    """The same form at its best, written numbers freed too. None if there is nothing to fit."""
    equation, numbers = law.equation.with_numbers_named()
    if not 0 < len(equation.constants) <= _MOST_CONSTANTS_SHOWN_FITTED:
        return None
    return fit_trajectories(equation, problem.experiments, guess={**law.params, **numbers})
