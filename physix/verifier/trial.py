"""Putting a proposal to the test: read it, fit it if the rules say so, and simulate it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Protocol

import numpy as np

from physix.equations import Equation, Proposal, constant_values, read_equation
from physix.equations.reading.reader import read_model
from physix.errors import InputError
from physix.numerics import Law, Simulation, Trajectory, fit_trajectories, r_squared, simulate
from physix.problems import Problem
from physix.verifier.rules import rules_named

State = Mapping[str, float]
PerRun = Mapping[str, Sequence[float]]

# More than this is a fitted curve whatever it scores, and slow to fit.
_MOST_CONSTANTS_SHOWN_FITTED = 12


class Fit(Protocol):
    """What a fit gave, as a `Law` or a record holds it."""

    @property
    def params(self) -> State: ...
    @property
    def initials(self) -> Sequence[State]: ...
    @property
    def per_run(self) -> PerRun: ...
    @property
    def held(self) -> Sequence[str]: ...


def try_proposal(problem: Problem, proposal: Proposal, rules: str) -> Law:
    """The proposal as the rules score it. Raises `InputError` if it is no law for `problem`."""
    equation = read_proposal(problem, proposal)
    if rules_named(rules).fits_constants:
        return fit_trajectories(equation, problem.experiments, guess=proposal.params)
    return try_values(problem, equation, proposal.params)


def read_proposal(problem: Problem, proposal: Proposal) -> Equation:
    """Only measurements, which have no seed, may call for inputs and hidden states."""
    if problem.seed is None:
        inputs = problem.experiments[0].inputs
        return read_model(proposal.equation, problem.variables, inputs, proposal.params)
    equation = read_equation(proposal.equation, problem.variables, proposal.params)
    unmeasured = equation.variables[len(problem.variables) :]
    if unmeasured and problem.experiments[0].initial is not None:
        raise InputError(
            f"The law needs a start for {unmeasured[0]}, and there is none. "
            f"Write it for these variables alone: {', '.join(problem.variables)}."
        )
    return equation


def try_fitted(problem: Problem, proposal: Proposal, fit: Fit) -> Law:
    """The proposal with the constants and starts that a fit once gave it."""
    if {len(fit.initials), *map(len, fit.per_run.values())} != {len(problem.experiments)}:
        raise InputError("The law does not give a start and constants for each experiment.")
    equation = read_proposal(problem, proposal)
    held = tuple(name for name in equation.constants if name in fit.held)
    free = [name for name in equation.constants if name not in held]
    own = {name: tuple(fit.per_run[name]) for name in free if name in fit.per_run}
    params = {**fit.params, **{name: values[0] for name, values in own.items()}}
    runs = zip(problem.experiments, fit.initials, strict=True)
    starts = [{**fitted, **(run.initial or {})} for run, fitted in runs]
    return replace(try_values(problem, equation, params, starts, own), held=held, per_run=own)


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
    return fit_trajectories(equation, problem.experiments, guess={**law.params, **numbers})
