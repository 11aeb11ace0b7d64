"""Given a form, find its constants and its starts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from physix.equations import Equation, read_equation
from physix.errors import InputError
from physix.numerics.checks import Observed, Times, as_numbers, as_trajectories
from physix.numerics.guesses import Guesser
from physix.numerics.horizon import grow, lengthen, traced_back
from physix.numerics.law import Law, simulated_law, uncertainty
from physix.numerics.program import Program, compile_equation
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.numerics.simulation import TOLERANCE
from physix.numerics.trajectory import Trajectory

MAX_CONSTANTS = 40
_FEWEST_STARTS = 3
# Few further starts are tried past this much work (see `Shooter.work`), plus some for each sample.
_WORK, _WORK_PER_SAMPLE = 100_000, 150
# A law with this match has kept in step with its data. New samples are a surprise if they leave
# this many times the misfit.
_FOLLOWS, _SURPRISE = 0.9, 3.0


def fit(
    equation: str | Equation,
    t: Times,
    observed: Observed,
    *,
    inputs: Observed | None = None,
    sigma: Observed | None = None,
    fixed: Mapping[str, float] | None = None,
    guess: Mapping[str, float] | None = None,
    initial: Mapping[str, float] | Sequence[Mapping[str, float] | None] | None = None,
) -> Law:
    """Fit the named constants of `equation`, and the start, to `observed`, such as {"x": array}.

    For several trajectories, give lists of `t` and `observed`. NaN marks a missing value. Constants
    need no `guess`. Those in `fixed`, and the starts in `initial`, are held.
    """
    trajectories = as_trajectories(t, observed, initial, inputs, sigma)
    fixed, guess = as_numbers(fixed, "fixed"), as_numbers(guess, "guess")
    if isinstance(equation, str):
        measured = dict.fromkeys(name for run in trajectories for name in run.values)
        equation = read_equation(
            equation, measured, guess | fixed, inputs=tuple(trajectories[0].inputs)
        )
    if not isinstance(equation, Equation):
        raise InputError("The equation must be text, such as \"x'' = -k*x\".")
    if unknown := [name for name in (*fixed, *guess) if name not in equation.constants]:
        known = ", ".join(equation.constants) or "none"
        raise InputError(f"'{unknown[0]}' is not a constant of the equation. It has: {known}.")
    for run in trajectories:
        if strays := sorted({*run.values, *(run.initial or ())} - set(equation.variables)):
            raise InputError(f"'{strays[0]}' is not a variable of the equation.")
    return fit_trajectories(equation, trajectories, guess=guess, fixed=fixed)


def fit_trajectories(
    equation: Equation,
    trajectories: Sequence[Trajectory],
    *,
    guess: Mapping[str, float] | None = None,
    fixed: Mapping[str, float] | None = None,
    effort: float = 1.0,
) -> Law:
    """`fit`, for checked input. Never worse than `guess`. A hopeless form gets match 0."""
    fixed = dict(fixed or {})
    free = equation.filled(fixed)
    if len(free.constants) > MAX_CONSTANTS:
        raise InputError(f"At most {MAX_CONSTANTS} constants can be fitted. Fix some as numbers.")
    given = {**equation.stated, **(guess or {})}
    guess = {name: float(given[name]) for name in free.constants if name in given}
    program = compile_equation(free)
    with np.errstate(all="ignore"):
        samples = Samples.of(trajectories, equation.variables, equation.rate_of)
        shooter = Shooter(samples)
        best = _positive(shooter, program, _best_estimate(shooter, free, guess, effort))
        law = law_from(equation, fixed, Shooter(samples, allow_stiff=True), program, best)
        if len(guess) == len(free.constants):
            starts = np.where(np.isnan(samples.known), _first_states(samples), samples.known)
            as_guessed = simulated_law(equation, fixed | guess, samples, starts)
            if as_guessed.match > law.match:
                return replace(as_guessed, errors=law.errors, inseparable=law.inseparable)
    return law


def refit(law: Law, trajectories: Sequence[Trajectory]) -> Law:
    """`law`, fitted to more samples of the trajectories that it was fitted to, from the same times.

    Fresh starts are dear on real data, which never leaves only noise. They are tried only if the
    new samples are a surprise.
    """
    if law.match > _FOLLOWS:
        moved = descend(law, trajectories)
        if 1 - moved.match < _SURPRISE * (1 - law.match):
            return moved
    return fit_trajectories(law.equation, trajectories, guess=law.params)


@np.errstate(all="ignore")
def descend(law: Law, trajectories: Sequence[Trajectory]) -> Law:
    """The nearest optimum to the constants and starts of `law`."""
    equation, program = law.equation, compile_equation(law.equation)
    samples = Samples.of(trajectories, equation.variables, equation.rate_of)
    constants = np.array([law.params[name] for name in program.constants])
    starts = np.array([[start[x] for x in equation.variables] for start in law.initials])
    shooter = Shooter(samples)
    near = shooter.descend(program, Estimate(constants, samples.runs, starts))
    if _is_white(samples, near):
        near = _polished(samples, program, near)
    return law_from(equation, {}, shooter, program, near)


def law_from(
    equation: Equation,
    fixed: Mapping[str, float],
    shooter: Shooter,
    program: Program,
    estimate: Estimate,
) -> Law:
    samples = shooter.samples
    params = {**fixed, **dict(zip(program.constants, estimate.constants.tolist(), strict=True))}
    starts = estimate.starts[np.isin(estimate.segments[:, 0], samples.runs[:, 0])]
    errors, inseparable = uncertainty(shooter, program, estimate)
    law = simulated_law(equation, params, samples, starts)
    return replace(law, errors=errors, inseparable=inseparable)


def _first_states(samples: Samples) -> np.ndarray:
    firsts = samples.runs[:, 0]
    if samples.weights[firsts].all():
        return samples.observed[firsts]
    measured = samples.weights[firsts] > 0
    return np.where(measured, samples.observed[firsts], np.nan_to_num(samples.states[firsts]))


def _best_estimate(
    shooter: Shooter, equation: Equation, guess: Mapping[str, float], effort: float
) -> Estimate:
    """Tries starts until only noise is left or the work is spent."""
    samples, program = shooter.samples, compile_equation(equation)
    values = np.array([guess.get(name, 1.0) for name in program.constants])
    best = Estimate(values, samples.runs, _first_states(samples))
    if len(guess) == len(values):
        best = shooter.descend(program, best, iterations=12)
        if not best.ok:
            best = Shooter(samples, allow_stiff=True).descend(program, best, iterations=8)
        if _is_white(samples, best):
            return _polished(samples, program, best)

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
            if not _is_white(samples, found) and len(short.segments) > len(samples.runs):
                found = _better(samples, found, traced_back(shooter, equation, short))
            best = _better(samples, best, found)
            if _is_white(samples, best):
                return _polished(samples, program, best)
        shooter.limit = shooter.work + budget / 2
        if shooter.work > (1 if len(tried) >= _FEWEST_STARTS else 3) * budget:
            break
    return min(best, shooter.descend(program, best), key=lambda estimate: estimate.misfit)


def _is_white(samples: Samples, estimate: Estimate) -> bool:
    return estimate.ok and samples.only_noise_left(estimate.predicted)


def _better(samples: Samples, old: Estimate, new: Estimate) -> Estimate:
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


def _positive(shooter: Shooter, program: Program, estimate: Estimate) -> Estimate:
    """Where a sign makes no difference, as for `w` in `w**2` or `cos(w*t)`, take plus."""
    negative = np.flatnonzero(estimate.constants < 0)
    misfit = shooter.descend(program, estimate, iterations=0).misfit if len(negative) else np.inf
    for i in negative if misfit < np.inf else ():
        flipped = replace(estimate, constants=estimate.constants.copy())
        flipped.constants[i] *= -1
        if shooter.descend(program, flipped, iterations=0).misfit == misfit:
            estimate = flipped
    return estimate


def _polished(samples: Samples, program: Program, estimate: Estimate) -> Estimate:
    """At the simulator's own accuracy, with each curve weighted by the noise left in it."""
    shooter = Shooter(
        samples.by_noise(estimate.predicted), floor=10 * TOLERANCE, tolerance=TOLERANCE
    )
    polished = shooter.descend(program, estimate)
    return polished if polished.ok else estimate
