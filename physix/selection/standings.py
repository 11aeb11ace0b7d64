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
from scipy.fft import dct

from physix.numerics.weighting import NOISE_FLOOR
from physix.selection.constants import starts_cost
from physix.selection.pool import Fit, Pool


@dataclass(frozen=True, eq=False)
class Standing:
    pool: Pool
    fit: Fit
    score: float
    exact: bool = False
    """Whether it was scored as the whole truth, and not as an approximation."""

    @property
    def size(self) -> int:
        return len(self.fit.program.constants) + len(self.pool.pricing.hidden)


def as_exact(pools: Sequence[Pool]) -> list[Standing]:
    """Best first. Pools may differ in weights and segments, so each is placed by its best law."""
    closest = min(pools, key=lambda pool: pool.best.unexplained.sum())
    standings = []
    for pool in pools:
        best, n, spreads = pool.best, len(pool.samples.variables), pool.samples.spreads
        # From zero: a hidden speed that never changes has no spread, and still has to be stated.
        sizes = np.sqrt((best.estimate.predicted**2).mean(axis=0))
        spreads = np.where(np.isin(range(n), pool.samples.measured), spreads, sizes)
        firsts = np.isin(pool.segments[:, 0], pool.samples.runs[:, 0])
        about_starts = spreads[:, None] * best.estimate.grams[firsts, :n, :n] * spreads
        # The starts of later segments will go. Until then, each hides about a sample of noise.
        misfit = _misfit(best, closest) + n * np.count_nonzero(~firsts)
        place = closest.trust * misfit + starts_cost(closest.trust * about_starts, pool.prior)
        place += best.form_cost + pool.constants_cost(best, closest.trust)[0] - pool.score(best)
        standings += [
            Standing(pool, c, place + pool.score(c), exact=True) for c in pool.fits.values()
        ]
    return sorted(standings, key=lambda standing: standing.score)


def _misfit(fit: Fit, like: Pool) -> float:
    predicted, measured = np.zeros_like(like.samples.observed), len(like.samples.measured)
    predicted[:, :measured] = fit.estimate.predicted[:, :measured]
    residuals = like.samples.residuals(predicted)
    return sum(0.5 * len(r) * np.log1p(np.mean(r**2) / NOISE_FLOOR**2) for r in residuals)


def as_approximations(pools: Sequence[Pool]) -> list[Standing]:
    standings = [
        Standing(pool, c, pool.rough_score(c) + pool.prior.rough_constant * c.estimate.starts.size)
        for pool in pools
        for c in pool.fits.values()
    ]
    standings.sort(key=lambda standing: standing.score)
    prior, least = pools[0].prior, min(standing.fit.unexplained.mean() for standing in standings)

    def close(standing: Standing) -> bool:
        given_up = prior.familiar_given_up if standing.fit.familiar else prior.most_given_up
        return standing.fit.unexplained.mean() <= max(least + given_up, 1.5 * least)

    first = next(filter(close, standings))
    # Those that are too crude stay on as rivals, but not as equals.
    return [first] + [
        s if close(s) else replace(s, score=max(s.score, first.score + 5))
        for s in standings
        if s is not first
    ]


def final_standings(pools: Sequence[Pool]) -> list[Standing]:
    exact, rough = as_exact(pools), as_approximations(pools)
    pool, left = exact[0].pool, exact[0].fit.unexplained.max()
    prior = pool.prior
    if not pool.only_noise_left or (len(pool.samples.t) < prior.few_samples and left > prior.clean):
        return rough
    simple = next(s for s in exact if s.fit is rough[0].fit)
    residuals = simple.pool.samples.residuals(simple.fit.estimate.predicted)
    observed = simple.pool.samples.residuals(np.zeros(1))
    gain = sum(map(_smooth_error_gain, residuals, observed)) * simple.pool.trust
    drifting = simple.score - gain + prior.smooth_error * len(residuals)
    if simple.fit.familiar and len(residuals) == len(pool.samples.runs) == 1:
        # One curve has nothing to set an instrument's bend apart from a law's.
        cost = simple.fit.form_cost
        drifting -= 0 if exact[0].fit.familiar else cost - prior.rough_form(cost, True)
        if _mops_up(exact[0], simple):
            return rough
    return rough if simple.fit is not exact[0].fit and drifting < exact[0].score else exact


def _mops_up(longer: Standing, simple: Standing) -> bool:
    """Whether it takes several more constants to remove a faint pattern."""
    left, prior = longer.fit.unexplained.max(), longer.pool.prior
    faint = simple.fit.unexplained.max() - left < min(prior.faint_pattern * left, prior.faint[1])
    return faint and longer.size > simple.size + 1 and not longer.fit.familiar


def _smooth_error_gain(residual: np.ndarray, observed: np.ndarray) -> float:
    """The nats saved by describing `residual` as white noise and a few cosines.

    A cosine costs less the closer it is to being slow, or to the main frequency of `observed`.
    """
    power, count = dct(residual, norm="ortho") ** 2 + NOISE_FLOOR**2, len(residual)
    main, k = 1 + np.argmax(np.abs(dct(observed)[1:])), np.arange(count)
    prices = 0.5 + np.log1p(np.minimum(k, 1 + 2 * np.abs(k - main)))
    order = np.argsort(-power)[: count // 2]
    taken = np.arange(1, len(order) + 1)
    rest = np.maximum(power.sum() - np.cumsum(power[order]), 1e-300) / (count - taken)
    lengths = np.cumsum(0.5 * np.log(power[order]) + prices[order]) + 0.5 * (
        count - taken
    ) * np.log(rest)
    return max(0.0, 0.5 * count * float(np.log(power.mean())) - float(lengths.min()))
