"""Given a form, find its constants and its starts, within a small budget of work."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Number
from physix.errors import InputError
from physix.numerics.initial_guess import Guesser
from physix.numerics.law import CHAOTIC, FOLLOWS, POOR, Law, simulated_law
from physix.numerics.noise_models import with_noise_model
from physix.numerics.program import Program, compile_equation
from physix.numerics.samples import Samples
from physix.numerics.shooting import (
    CHAOTIC_GROWTH,
    Estimate,
    Shooter,
    grow,
    is_chaotic,
    lengthen,
    traced_back,
)
from physix.numerics.simulation import TOLERANCE
from physix.numerics.trajectory import Trajectory
from physix.numerics.uncertainty import uncertainty

MAX_CONSTANTS = 40
_FEWEST_STARTS = 3
# Few further starts are tried past this much work (see `Shooter.work`), plus some for each sample.
_WORK, _WORK_PER_SAMPLE = 100_000, 150
# New samples are a surprise if they leave this many times the misfit.
_SURPRISE = 3.0


@np.errstate(all="ignore")
def fit_trajectories(
    equation: Equation,
    trajectories: Sequence[Trajectory],
    *,
    guess: Mapping[str, float] | None = None,
    fixed: Mapping[str, float] | None = None,
    effort: float = 1.0,
) -> Law:
    """The quick fit, by which turns are scored. Never worse than a full `guess`.

    Its constants and match belong to scoring version 1, so they may not change.
    """
    fixed = dict(fixed or {})
    free = free_form(equation, fixed)
    given = {**equation.stated, **(guess or {})}
    guess = {name: float(given[name]) for name in free.constants if name in given}
    program, samples = compile_equation(free), Samples.under(equation, trajectories)
    shooter = Shooter(samples)
    best = positive(shooter, program, best_estimate(shooter, free, guess, effort))
    law = law_from(equation, fixed, Shooter(samples, allow_stiff=True), program, best)
    if len(guess) == len(free.constants):
        starts = np.where(np.isnan(samples.known), _first_states(samples), samples.known)
        as_guessed = simulated_law(equation, fixed | guess, samples, starts)
        if as_guessed.match > law.match:
            return as_guessed.with_errors_of(law)
    return law


def free_form(equation: Equation, fixed: Mapping[str, float]) -> Equation:
    free = equation.filled(fixed)
    if len(free.constants) > MAX_CONSTANTS:
        raise InputError(f"At most {MAX_CONSTANTS} constants can be fitted. Fix some as numbers.")
    return free


def refit(law: Law, trajectories: Sequence[Trajectory]) -> Law:
    """`law`, fitted to more samples of the trajectories that it was fitted to, from the same times.

    Fresh starts are dear on real data, which never leaves only noise. They are tried only if the
    new samples are a surprise.
    """
    if law.match > FOLLOWS:
        moved = descend(law, trajectories)
        if 1 - moved.match < _SURPRISE * (1 - law.match):
            return moved
    return fit_trajectories(law.equation, trajectories, guess=law.params)


@np.errstate(all="ignore")
def descend(law: Law, trajectories: Sequence[Trajectory]) -> Law:
    """The nearest optimum to the constants and starts of `law`."""
    held, shooter, program, start = resumed(law, trajectories)
    near = shooter.descend(program, start)
    if leaves_noise(shooter.samples, near):
        near = polished(shooter, program, near)
    return law_from(law.equation, held, shooter, program, near)


def _first_states(samples: Samples) -> np.ndarray:
    firsts = samples.runs[:, 0]
    if samples.weights[firsts].all():
        return samples.observed[firsts]
    measured = samples.weights[firsts] > 0
    return np.where(measured, samples.observed[firsts], np.nan_to_num(samples.states[firsts]))


def best_estimate(
    shooter: Shooter, equation: Equation, guess: Mapping[str, float], effort: float
) -> Estimate:
    """Tries starts until only noise is left or the work is spent."""
    samples, program = shooter.samples, compile_equation(equation)
    values = np.array([guess.get(name, 1.0) for name in program.constants])
    best = Estimate(values, samples.runs, _first_states(samples))
    if len(guess) == len(values):
        best = shooter.descend(program, best, iterations=12)
        if not best.ok and not shooter.implicit:
            stiff = Shooter(samples, allow_stiff=True, stepper=shooter.stepper)
            best = stiff.descend(program, best, iterations=8)
        if leaves_noise(samples, best):
            return polished(shooter, program, best)

    tried: list[float] = []
    budget = shooter.work + effort * _WORK + effort * _WORK_PER_SAMPLE * len(samples.t)
    shooter.limit = budget
    for short in _short_fits(shooter, equation, guess):
        shooter.limit = shooter.work + budget
        # A start that ends where an earlier one did has nothing new to offer.
        if short.ok and all(abs(short.misfit - other) > 1e-3 * other for other in tried):
            tried.append(short.misfit)
            found, chaotic = lengthen(shooter, program, short)
            if chaotic:
                return found
            if not leaves_noise(samples, found) and len(short.segments) > len(samples.runs):
                found = better(samples, found, traced_back(shooter, equation, short))
            best = better(samples, best, found)
            if leaves_noise(samples, best):
                return polished(shooter, program, best)
        shooter.limit = shooter.work + budget / 2
        if shooter.work > (1 if len(tried) >= _FEWEST_STARTS else 3) * budget:
            break
    return min(best, shooter.descend(program, best), key=lambda estimate: estimate.misfit)


def leaves_noise(samples: Samples, estimate: Estimate) -> bool:
    return estimate.ok and samples.only_noise_left(estimate.predicted)


def better(samples: Samples, old: Estimate, new: Estimate) -> Estimate:
    """`new`, if it gains over half a nat. Otherwise it may only be `old` a whole turn on."""
    return new if new.misfit < old.misfit * (1 - 1 / len(samples.t)) else old


def _short_fits(
    shooter: Shooter, equation: Equation, guess: Mapping[str, float]
) -> Iterator[Estimate]:
    samples, program = shooter.samples, compile_equation(equation)
    guesser = Guesser(equation, samples)
    segments = samples.runs if guesser.blind else samples.short_segments()
    for start in guesser.starts(guess):
        shooter.work += guesser.take_work()
        hidden = [start.get(name, 0.0) for name in samples.variables]
        states = samples.states[segments[:, 0]]
        values = np.array([start[name] for name in program.constants])
        estimate = Estimate(values, segments, np.where(np.isnan(states), hidden, states))
        if guesser.blind:
            yield grow(shooter, program, estimate, share=0.25)
        else:
            yield shooter.descend(program, estimate, iterations=25)


def positive(shooter: Shooter, program: Program, estimate: Estimate) -> Estimate:
    """Where a sign makes no difference, as for `w` in `w**2` or `cos(w*t)`, take plus."""
    negative = np.flatnonzero(estimate.constants < 0)
    misfit = shooter.descend(program, estimate, iterations=0).misfit if len(negative) else np.inf
    for i in negative if misfit < np.inf else ():
        flipped = replace(estimate, constants=estimate.constants.copy())
        flipped.constants[i] *= -1
        if shooter.descend(program, flipped, iterations=0).misfit == misfit:
            estimate = flipped
    return estimate


def polished(shooter: Shooter, program: Program, estimate: Estimate) -> Estimate:
    found = finest(shooter, estimate).descend(program, estimate)
    return found if found.ok else estimate


def finest(shooter: Shooter, estimate: Estimate) -> Shooter:
    """At the simulator's own accuracy, with each curve weighted by the noise left in it."""
    samples = shooter.samples.by_noise(estimate.predicted)
    return replace(
        shooter, samples=samples, floor=10 * TOLERANCE, tolerance=TOLERANCE, limit=np.inf
    )


def law_from(
    equation: Equation,
    fixed: Mapping[str, float],
    shooter: Shooter,
    program: Program,
    estimate: Estimate,
) -> Law:
    """`program` is `equation` with `fixed` filled in. Constants of each run are variables in it."""
    samples = shooter.samples
    params = {**fixed, **dict(zip(program.constants, estimate.constants.tolist(), strict=True))}
    starts = estimate.starts[np.isin(estimate.segments[:, 0], samples.runs[:, 0])]
    law = replace(simulated_law(equation, params, samples, starts), held=tuple(fixed))
    lost = law.status == POOR and not estimate.ok
    if lost and is_chaotic(shooter, program, estimate, CHAOTIC_GROWTH):
        law = replace(law, status=CHAOTIC)
    if (found := uncertainty(shooter, program, estimate)) is None:
        return law
    names = equation.constants
    return replace(
        law, errors=found.errors(names), inseparable=found.inseparable(names), uncertainty=found
    )


@np.errstate(all="ignore")
def with_errors(law: Law, trajectories: Sequence[Trajectory]) -> Law:
    """`law`, with the errors that these samples give at exactly its constants and starts."""
    held, shooter, program, estimate = resumed(law, trajectories)
    shooter.implicit = True
    estimate = shooter.descend(program, estimate, iterations=0)
    return law.with_errors_of(law_from(law.equation, held, shooter, program, estimate))


def resumed(
    law: Law, trajectories: Sequence[Trajectory]
) -> tuple[dict[str, float], Shooter, Program, Estimate]:
    """What `law_from` would take to give `law`."""
    held = {name: law.params[name] for name in law.held}
    form = with_own(law.equation.filled(held), tuple(law.per_run))
    weighted = with_noise_model(trajectories, law.curves, law.noise_model)
    program, samples = compile_equation(form), Samples.under(form, weighted)
    runs = [{**start, **law.params_of(run)} for run, start in enumerate(law.initials)]
    return held, Shooter(samples), program, Estimate.named(program, samples.runs, runs)


def with_own(form: Equation, names: Sequence[str]) -> Equation:
    """With those constants as variables that never change, and so part of each run's start."""
    rates = (*form.rates, *[Number(0.0)] * len(names))
    return replace(form, variables=(*form.variables, *names), rates=rates)
