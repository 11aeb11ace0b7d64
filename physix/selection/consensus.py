"""Among laws that the data cannot tell apart, the one most likely to hold beyond it.

Each is simulated from starts around the data. The law whose curves agree with the most probability
elsewhere has the least expected loss, which is seldom true of one that bends sharply out of sight.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physix.numerics.samples import Samples
from physix.numerics.shooting import Shooter
from physix.selection.standings import Standing

_VOTERS, _FURTHEST_VOTER = 25, 9.0
_STARTS, _TIMES = 12, 40
# Curves agree at an R² of 0.9. The leader yields only to clearly more agreement.
AGREEMENT, _CLEAR_GAIN = 0.1, 0.05
_CHANCE = 1.0
# The share of the variance by which two laws may differ and be alike. Among several variables, the
# other starts are far from any that was seen, and there the weakest of terms shows.
_ALIKE, _ALIKE_AMONG_SEVERAL = 0.01, 0.07


def by_consensus(standings: Sequence[Standing]) -> list[Standing]:
    """`standings`, with the law that is most agreed with moved to the front."""
    leader, prior = standings[0], standings[0].pool.prior
    voters = [
        s for s in standings if s.pool is leader.pool and s.score < leader.score + _FURTHEST_VOTER
    ][:_VOTERS]
    behind = np.array([voter.score - leader.score for voter in voters])
    # Approximations are not candidates for the truth, so their agreement means nothing.
    if np.count_nonzero(behind < prior.tied) < 2 or not leader.exact:
        return list(standings)
    curves = np.array([_curves(voter, other_starts(leader)) for voter in voters])
    errors = ((curves[:, None] - curves) ** 2).mean(axis=3).sum(axis=3)
    agreement = (errors < AGREEMENT * (curves.var(axis=2).sum(axis=2) + 1e-9)).mean(axis=2)
    odds = np.exp(-behind / prior.temperature)
    support = agreement @ odds / odds.sum()
    terms = leader.fit.anatomy.terms
    padded = [terms < voter.fit.anatomy.terms for voter in voters]
    support[(behind >= prior.tied) | padded] = -1.0
    first = int(np.argmax(support >= support.max() - _CLEAR_GAIN))
    # Of hundreds of forms, a longer one often gains a nat by chance.
    equals = (agreement[first] == 1) & (behind < behind[first] + _CHANCE) & (support >= 0)
    chosen = min([voters[i] for i in (first, *np.flatnonzero(equals))], key=lambda v: v.size)
    return [replace(chosen, score=leader.score), *(s for s in standings if s is not chosen)]


def behave_alike(one: Standing, other: Standing) -> bool:
    """Whether they hardly differ even beyond the data, as `x` and `sin(x/100)` do."""
    a, b = (_curves(standing, other_starts(one)) for standing in (one, other))
    differences = ((a - b) ** 2).mean(axis=1).sum(axis=1)
    pricing = one.pool.pricing
    share = _ALIKE_AMONG_SEVERAL if len(pricing.variables) - len(pricing.rate_of) > 1 else _ALIKE
    alike = differences < share * a.var(axis=1).sum(axis=1)
    return bool(alike[np.isfinite(a).all(axis=(1, 2))].all())


def other_starts(leader: Standing) -> np.ndarray:
    """Up to half the data's range beyond it, or, for what is positive, by a factor of two or so."""
    states = leader.fit.estimate.predicted
    low, high = states.min(axis=0), states.max(axis=0)
    shares = np.random.default_rng(0).uniform(size=(_STARTS, len(low)))
    least = np.maximum(low, 0.03 * high) / 2
    by_ratio = (low > 0) & (high < 10 * (high - low))
    return np.where(
        by_ratio, least * (2.5 * high / least) ** shares, low + (high - low) * (2 * shares - 0.5)
    )


def other_times(samples: Samples) -> np.ndarray:
    return samples.t[0] + np.linspace(0, min(samples.span, 30 * samples.time_constant), _TIMES)


def _curves(voter: Standing, starts: np.ndarray) -> np.ndarray:
    """Shape (starts, times, measured variables), in their spreads. NaN for a run that stops."""
    samples, fit = voter.pool.samples, voter.fit
    shooter, whole = Shooter(samples, tolerance=1e-4), np.array([[0, _TIMES]])
    t, measured = other_times(samples), samples.measured
    curves = np.full((len(starts), _TIMES, len(measured)), np.nan)
    for curve, start in zip(curves, starts[:, None], strict=True):
        out = shooter.fly(fit.program, fit.estimate.constants, start, start, whole, t, 0)
        if out is not None:
            curve[:] = (out / samples.spreads)[:, measured]
    return curves
