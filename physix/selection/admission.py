"""Fitting a candidate that comes with no more than a guess, beside those of the same variables."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from physix.equations import Equation
from physix.errors import InputError
from physix.numerics import fit_trajectories
from physix.numerics.guesses import Guesser
from physix.numerics.samples import Samples
from physix.selection.candidates import Candidate
from physix.selection.evidence import Evidence
from physix.selection.pool import Fit, Pool

# The work allowed for the last descent, in the units of `Shooter.work`.
WORK_A_LAW = 1e5
_SPARSE = 36


def admit(candidate: Candidate, evidence: Evidence, pools: list[Pool]) -> Fit | None:
    """Add it to one of `pools`, or to a new one there, unless it cannot be simulated."""
    equation = candidate.equation
    if missing := [x for x in evidence.measured if x not in equation.variables]:
        raise InputError(f"The candidate {equation} has no law for {missing[0]}.")
    pool = next((p for p in pools if {*p.samples.variables} == {*equation.variables}), None)
    if pool is None:
        hidden = [x for x in equation.variables if x not in evidence.measured]
        samples = evidence.with_hidden(hidden, equation.rate_of)
        pool = evidence.pool(samples, samples.runs)
    rates, samples = dict(equation.items()), pool.samples
    ordered = Equation.of({x: rates[x] for x in samples.variables}, evidence.inputs)
    candidate = replace(candidate, equation=ordered, guess={**equation.stated, **candidate.guess})
    pool.shooter.limit = pool.shooter.work + WORK_A_LAW
    fit = _from_regression(candidate, pool) if candidate.familiar else None
    # Few samples give poor slopes to regress on.
    if not candidate.familiar or (len(samples.t) < _SPARSE and not (fit and fit.familiar)):
        _from_many_starts(candidate, evidence, pool)
    if pool.fits and pool not in pools:
        pools.append(pool)
    return pool.fits.get(candidate)


def regressed(equation: Equation, samples: Samples, guess: Mapping[str, float]) -> dict[str, float]:
    """Constants of plausible size, with those that enter linearly fitted to the samples' slopes."""
    guesser, names = Guesser(equation, samples), equation.constants
    likeliest = guesser.draw(0.0) | dict(guess)
    values = guesser.regress(np.array([likeliest[name] for name in names]))[1]
    return dict(zip(names, values.tolist(), strict=True))


def _from_regression(candidate: Candidate, pool: Pool) -> Fit | None:
    """A familiar law is simple, and so one start will do."""
    samples, short = pool.samples, pool.samples.short_segments()
    starts, first = (samples.states[segments[:, 0]] for segments in (pool.segments, short))
    values = regressed(candidate.equation, samples, candidate.guess)
    return pool.attempt(candidate, values, starts, (short, first))


def _from_many_starts(candidate: Candidate, evidence: Evidence, pool: Pool) -> None:
    law = fit_trajectories(candidate.equation, evidence.thinned, guess=candidate.guess)
    starts = np.array([list(initial.values()) for initial in law.initials])
    if len(pool.segments) > len(starts):  # Chaos keeps this pool's segments short.
        starts = pool.best.estimate.starts
    pool.attempt(candidate, law.params, starts, hopeless=True)
