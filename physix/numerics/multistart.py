"""Going on where the quick fit leaves more than noise: hidden states, stiffness, slow beginnings.

The quick fit trusts slopes. They are missing for a hidden state, and mislead where rates lie far
apart. Here constants are drawn over decades and moved by ratios, along several routes in turn.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, cycle, islice

import numpy as np

from physix.equations.equation import Equation
from physix.numerics.initial_guess import Guesser
from physix.numerics.program import Program, compile_equation
from physix.numerics.quick_fit import best_estimate, better, finest, leaves_noise
from physix.numerics.samples import Samples
from physix.numerics.shooting import CHAOTIC_GROWTH, Estimate, Shooter, grow, is_chaotic, lengthen

# In the units of `Shooter.work`: for all the further starts, and for one of them.
FULL_WORK, _WORK_A_START = 4_000_000, 400_000
_MOST_STARTS = 200
# Real data never leaves only noise. The best fit is then trusted once this many starts have ended
# at it, and this share of the work or of the starts is spent.
_AGREEING, _PATIENCE = 4, 0.15
# Hidden states often allow a second, equally good fit. This share is spent on looking for it.
_FOR_TWINS = 0.05
# No other optimum is sought where every state is seen and no more of its variance is left.
_NEGLIGIBLE = 1e-4
# This share of it is only the integrator's error.
_EXACT = 1e-9
_DECADES, _MOST_SWAPS = 30, 28
_SPREADS = (0.5, 1.0, 2.0, 3.0, 1.0)
# A fit has converged when a round of descents gains under this many nats.
_SETTLED, _ROUNDS = 0.1, 10


def best_estimates(
    shooter: Shooter, equation: Equation, guess: Mapping[str, float], effort: float = 1.0
) -> list[Estimate]:
    """The best fit, and then any as good. Among equals, positive constants and `guess` lead."""
    samples, program = shooter.samples, compile_equation(equation)
    best, guesser = best_estimate(shooter, equation, guess, effort), Guesser(equation, samples)
    if not best.ok:
        if is_chaotic(shooter, program, best, CHAOTIC_GROWTH):
            return [best]
    elif not guesser.blind and (
        leaves_noise(samples, best) or samples.unexplained(best.predicted).max() < _NEGLIGIBLE
    ):
        return [best]

    # `polished` counts misfit in its own way.
    found = [best := shooter.descend(program, best, iterations=0)]
    for estimate, spent in _restarts(shooter, guesser, guess, effort):
        found.append(estimate)
        best = better(samples, best, estimate)
        if leaves_noise(samples, best) and (spent > _FOR_TWINS or not guesser.blind):
            break
        if spent > _PATIENCE and sum(e.misfit <= 1.01 * best.misfit for e in found) >= _AGREEING:
            break
    equals = [e for e in found if _as_good(e, best)] or [best]
    guessed = np.array([guess.get(name, np.nan) for name in program.constants])
    equals = [e for e in equals if (e.constants[np.isnan(guessed)] >= 0).all()] or equals
    return sorted(equals, key=lambda estimate: _distance(estimate.constants, guessed))


def _as_good(estimate: Estimate, best: Estimate) -> bool:
    """To within about half a nat."""
    count = len(best.predicted) or 1
    return estimate.misfit < best.misfit * (1 + 1 / count) + _EXACT * count


def _distance(values: np.ndarray, guessed: np.ndarray) -> float:
    """In tenths, so that the same fit found again is no nearer. NaN stands for no guess."""
    return round(np.nansum(np.abs(values - guessed) / (np.abs(values) + np.abs(guessed))), 1)


def finished(
    shooter: Shooter, program: Program, estimate: Estimate, work: float
) -> tuple[Estimate, bool]:
    """At the bottom of its valley, however long, and whether it got there."""
    last = finest(shooter, estimate) if leaves_noise(shooter.samples, estimate) else shooter
    last = replace(last, work=0.0, limit=work)
    current = last.descend(program, estimate)
    if not current.ok:
        return estimate, True
    # Constants that trade against each other as a product make a valley that is straight in ratios.
    bold = _by_ratio(last, program, np.zeros(len(program.variables), bool))
    for _ in range(_ROUNDS):
        before, current = current, last.descend(program, bold.descend(program, current))
        nat = min(1.0, 2 * current.misfit / np.count_nonzero(last.samples.weights))
        if before.misfit - current.misfit <= _SETTLED * nat:
            return current, True
    return current, bool(last.samples.unexplained(current.predicted).max() < _EXACT)


def shrink_runaways(shooter: Shooter, program: Program, estimate: Estimate) -> Estimate:
    """With each constant as many decades smaller as it can be.

    A rate that is too quick for the samples to show may run off beyond what can be simulated.
    """
    best = current = shooter.descend(program, estimate, iterations=0)
    for factors in 0.1 ** np.eye(len(program.constants)):
        for _ in range(_DECADES):
            smaller = replace(current, constants=current.constants * factors)
            if not _as_good(smaller := shooter.descend(program, smaller, iterations=0), best):
                break
            current = smaller
    return current


def swapped(
    shooter: Shooter, program: Program, estimate: Estimate, names: Sequence[str]
) -> Iterator[Estimate]:
    """The fits that are as good with the values of two of `names` exchanged."""
    best, rows = shooter.descend(program, estimate, iterations=0), estimate.by_name(program)
    for a, b in islice(combinations(names, 2), _MOST_SWAPS):
        exchanged = [row | {a: row[b], b: row[a]} for row in rows]
        start = Estimate.named(program, estimate.segments, exchanged)
        if _as_good(found := shooter.descend(program, start, iterations=0), best):
            yield found


def _restarts(
    shooter: Shooter, guesser: Guesser, guess: Mapping[str, float], effort: float
) -> Iterator[tuple[Estimate, float]]:
    """Fits from fresh starts, each with the share of the allowance that has been spent."""
    samples, program = shooter.samples, guesser.program
    amounts, plain = _amounts(samples), replace(shooter, work=0.0)
    bold = replace(_by_ratio(plain, program, amounts), tolerance=1e-5)
    routes = [(_at_once, bold), (_growing, bold), (_in_segments, plain), (_growing_slowly, bold)]
    for trial, (route, traveller), spread in zip(
        range(_MOST_STARTS), cycle(routes), cycle(_SPREADS)
    ):
        values = guesser.draw(spread, signed=False) | dict(guess if trial % 3 == 0 else {})
        constants = np.array([values[name] for name in program.constants])
        starts = _drawn_starts(samples, values, amounts, guesser.random)
        bold.limit, plain.limit = (
            each.work + effort**0.7 * _WORK_A_START for each in (bold, plain)
        )
        near = route(traveller, program, Estimate(constants, samples.runs, starts))
        found = plain.descend(program, near, iterations=15)
        spent = max((bold.work + plain.work) / FULL_WORK / effort, trial / _MOST_STARTS)
        yield found, spent
        if spent > 1:
            return


def _by_ratio(shooter: Shooter, program: Program, variables: np.ndarray) -> Shooter:
    chosen = np.append(variables, np.ones(len(program.constants), bool))
    return replace(shooter, stepper=replace(shooter.stepper, by_ratio=chosen))


def _amounts(samples: Samples) -> np.ndarray:
    """Which variables are never negative, as far as the data shows."""
    lowest, highest = samples.observed.min(axis=0), samples.observed.max(axis=0)
    amounts = lowest >= -0.2 * highest
    amounts[list(samples.rate_of.values())] = False
    return amounts


def _drawn_starts(
    samples: Samples, sizes: Mapping[str, float], amounts: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """As measured, but an amount that is hidden or lost in the noise may be decades smaller."""
    firsts = samples.runs[:, 0]
    starts = np.where(samples.weights[firsts] > 0, samples.observed[firsts], samples.states[firsts])
    shrink = 10 ** -random.uniform(0, 4, len(amounts))
    hidden = np.array([sizes.get(name, 0.0) for name in samples.variables])
    hidden *= np.where(random.random(len(amounts)) < 0.5, shrink, 1.0)
    faint = 0.03 * samples.observed.max(axis=0)
    starts = np.where(amounts & (starts < faint), faint * shrink, starts)
    return np.where(np.isnan(starts), hidden, starts)


def _at_once(shooter: Shooter, program: Program, start: Estimate) -> Estimate:
    return shooter.descend(program, start, iterations=60, enough=0.01)


def _growing(shooter: Shooter, program: Program, start: Estimate) -> Estimate:
    return _at_once(shooter, program, grow(shooter, program, start, share=0.4))


def _growing_slowly(shooter: Shooter, program: Program, start: Estimate) -> Estimate:
    return _at_once(shooter, program, grow(shooter, program, start, share=0.1))


def _in_segments(shooter: Shooter, program: Program, start: Estimate) -> Estimate:
    samples = shooter.samples
    segments = samples.short_segments(length=6, fewest=3 * len(samples.variables))
    states = samples.states[segments[:, 0]]
    states = np.where(np.isnan(states), start.starts[samples.run_of[segments[:, 0]]], states)
    short = shooter.descend(program, Estimate(start.constants, segments, states), enough=0.01)
    return lengthen(shooter, program, short)[0]
