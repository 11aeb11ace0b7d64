"""Ranking forms across pools, as exact laws or as approximations.

Measured data seldom follows any short law down to its noise: instruments drift and bend. Given
enough samples, some odd term always mops that up, and would be called a discovery. So a law counts
as exact only if it leaves white noise and beats "a simpler law and a smooth error". Otherwise all
are ranked as approximations, where a term has to cut the misfit severalfold.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from physix.search.evidence import starts_cost
from physix.search.pool import NOISE_FLOOR, ROUGH_CONSTANT, Candidate, Pool
from physix.search.residuals import smooth_error_gain

TIED = 3.0
"""Laws within this many nats have odds of under 20 to 1."""
# Nats against the belief that there is a smooth error.
_SMOOTH_ERROR = 3.0
# An approximation may leave this much more of the variance than the closest law does.
_MOST_GIVEN_UP = 0.01
# With so few samples, a white residual proves nothing unless it is next to nothing.
_FEW, _CLEAN = 36, 1e-6


@dataclass(frozen=True, eq=False)
class Standing:
    pool: Pool
    candidate: Candidate
    score: float
    exact: bool = False
    """Whether it was scored as the whole truth, and not as an approximation."""

    @property
    def size(self) -> int:
        return len(self.candidate.program.constants) + len(self.candidate.form.hidden)


def as_exact(pools: Sequence[Pool]) -> list[Standing]:
    """Best first. Pools may differ in weights and segments, so each is placed by its best law."""
    closest = min(pools, key=lambda pool: pool.best.unexplained.sum())
    standings = []
    for pool in pools:
        best, n, spreads = pool.best, pool.prior.n, pool.samples.spreads
        firsts = np.isin(pool.segments[:, 0], pool.samples.runs[:, 0])
        about_starts = spreads[:, None] * best.estimate.grams[firsts, :n, :n] * spreads
        # The starts of later segments will go. Until then, each hides about a sample of noise.
        misfit = _misfit(best, closest) + n * np.count_nonzero(~firsts)
        place = closest.trust * misfit + starts_cost(closest.trust * about_starts)
        place += best.form_cost + pool.constants_cost(best, closest.trust)[0] - pool.score(best)
        standings += [
            Standing(pool, c, place + pool.score(c), exact=True) for c in pool.candidates.values()
        ]
    return sorted(standings, key=lambda standing: standing.score)


def _misfit(candidate: Candidate, like: Pool) -> float:
    predicted, measured = np.zeros_like(like.samples.observed), len(like.samples.measured)
    predicted[:, :measured] = candidate.estimate.predicted[:, :measured]
    residuals = like.samples.residuals(predicted)
    return sum(0.5 * len(r) * np.log1p(np.mean(r**2) / NOISE_FLOOR**2) for r in residuals)


def as_approximations(pools: Sequence[Pool]) -> list[Standing]:
    standings = [
        Standing(pool, c, pool.rough_score(c) + ROUGH_CONSTANT * c.estimate.starts.size)
        for pool in pools
        for c in pool.candidates.values()
    ]
    standings.sort(key=lambda standing: standing.score)
    least = min(standing.candidate.unexplained.mean() for standing in standings)
    limit = max(least + _MOST_GIVEN_UP, 1.5 * least)
    first = next(s for s in standings if s.candidate.unexplained.mean() <= limit)
    # Those that are too crude stay on as rivals, but not as equals.
    return [first] + [
        s
        if s.candidate.unexplained.mean() <= limit
        else replace(s, score=max(s.score, first.score + 5))
        for s in standings
        if s is not first
    ]


def final_standings(pools: Sequence[Pool]) -> list[Standing]:
    exact, rough = as_exact(pools), as_approximations(pools)
    pool, left = exact[0].pool, exact[0].candidate.unexplained.max()
    if not pool.only_noise_left or (len(pool.samples.t) < _FEW and left > _CLEAN):
        return rough
    simple = next(s for s in exact if s.candidate is rough[0].candidate)
    residuals = simple.pool.samples.residuals(simple.candidate.estimate.predicted)
    observed = simple.pool.samples.residuals(np.zeros(1))
    gain = sum(map(smooth_error_gain, residuals, observed)) * simple.pool.trust
    plain = simple.candidate is exact[0].candidate
    return rough if not plain and simple.score - gain + _SMOOTH_ERROR < exact[0].score else exact
