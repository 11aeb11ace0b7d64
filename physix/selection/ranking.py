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

from physix.numerics.noise_models import NOISE_FLOOR
from physix.numerics.samples import Samples
from physix.numerics.shooting import Shooter
from physix.selection.constants import starts_cost
from physix.selection.pool import Fit, Pool

_VOTERS, _FURTHEST_VOTER = 25, 9.0
_STARTS, _TIMES = 12, 40
# Curves agree at an R² of 0.9. The leader yields only to clearly more agreement.
AGREEMENT, _CLEAR_GAIN = 0.1, 0.05
_CHANCE = 1.0
# The share of the variance by which two laws may differ and be alike. Among several variables, the
# other starts are far from any that was seen, and there the weakest of terms shows.
_ALIKE, _ALIKE_AMONG_SEVERAL = 0.01, 0.07


@dataclass(frozen=True, eq=False)
class Ranked:
    pool: Pool
    fit: Fit
    score: float
    exact: bool = False
    """Whether it was scored as the whole truth, and not as an approximation."""

    @property
    def size(self) -> int:
        return len(self.fit.program.constants) + len(self.pool.form_costs.hidden)


def as_exact(pools: Sequence[Pool]) -> list[Ranked]:
    """Best first. Pools may differ in weights and segments, so each is placed by its best law."""
    closest = min(pools, key=lambda pool: pool.best.unexplained.sum())
    ranking = []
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
        ranking += [Ranked(pool, c, place + pool.score(c), exact=True) for c in pool.fits.values()]
    return sorted(ranking, key=lambda entry: entry.score)


def _misfit(fit: Fit, like: Pool) -> float:
    predicted, measured = np.zeros_like(like.samples.observed), len(like.samples.measured)
    predicted[:, :measured] = fit.estimate.predicted[:, :measured]
    residuals = like.samples.residuals(predicted)
    return sum(0.5 * len(r) * np.log1p(np.mean(r**2) / NOISE_FLOOR**2) for r in residuals)


def as_approximations(pools: Sequence[Pool]) -> list[Ranked]:
    ranking = [
        Ranked(pool, c, pool.rough_score(c) + pool.prior.rough_constant * c.estimate.starts.size)
        for pool in pools
        for c in pool.fits.values()
    ]
    ranking.sort(key=lambda entry: entry.score)
    prior, least = pools[0].prior, min(entry.fit.unexplained.mean() for entry in ranking)

    def close(entry: Ranked) -> bool:
        return entry.fit.unexplained.mean() <= max(least + prior.most_given_up, 1.5 * least)

    first = next(filter(close, ranking))
    # Those that are too crude stay on as rivals, but not as equals.
    return [first] + [
        s if close(s) else replace(s, score=max(s.score, first.score + 5))
        for s in ranking
        if s is not first
    ]


def final_ranking(pools: Sequence[Pool]) -> list[Ranked]:
    exact, rough = as_exact(pools), as_approximations(pools)
    pool, left = exact[0].pool, exact[0].fit.unexplained.max()
    prior = pool.prior
    if not pool.only_noise_left or (len(pool.samples.t) < prior.few_samples and left > prior.clean):
        return rough
    simple = next(s for s in exact if s.fit is rough[0].fit)
    residuals = simple.pool.samples.residuals(simple.fit.estimate.predicted)
    observed = simple.pool.samples.residuals(np.zeros(1))
    gain = sum(map(smooth_error_gain, residuals, observed)) * simple.pool.trust
    drifting = simple.score - gain + prior.smooth_error * len(residuals)
    return rough if simple.fit is not exact[0].fit and drifting < exact[0].score else exact


def smooth_error_gain(residual: np.ndarray, observed: np.ndarray) -> float:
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


def by_consensus(ranking: Sequence[Ranked]) -> list[Ranked]:
    """`standings`, with the law that is most agreed with moved to the front."""
    leader, prior = ranking[0], ranking[0].pool.prior
    voters = [
        s for s in ranking if s.pool is leader.pool and s.score < leader.score + _FURTHEST_VOTER
    ][:_VOTERS]
    behind = np.array([voter.score - leader.score for voter in voters])
    # Approximations are not candidates for the truth, so their agreement means nothing.
    if np.count_nonzero(behind < prior.tied) < 2 or not leader.exact:
        return list(ranking)
    curves = np.array([_curves(voter, other_starts(leader)) for voter in voters])
    errors = ((curves[:, None] - curves) ** 2).mean(axis=3).sum(axis=3)
    agreement = (errors < AGREEMENT * (curves.var(axis=2).sum(axis=2) + 1e-9)).mean(axis=2)
    odds = np.exp(-behind / prior.temperature)
    support = agreement @ odds / odds.sum()
    terms = leader.fit.structure.terms
    padded = [terms < voter.fit.structure.terms for voter in voters]
    support[(behind >= prior.tied) | padded] = -1.0
    first = int(np.argmax(support >= support.max() - _CLEAR_GAIN))
    # Of hundreds of forms, a longer one often gains a nat by chance.
    equals = (agreement[first] == 1) & (behind < behind[first] + _CHANCE) & (support >= 0)
    chosen = min([voters[i] for i in (first, *np.flatnonzero(equals))], key=lambda v: v.size)
    return [replace(chosen, score=leader.score), *(s for s in ranking if s is not chosen)]


def behave_alike(one: Ranked, other: Ranked) -> bool:
    """Whether they hardly differ even beyond the data, as `x` and `sin(x/100)` do."""
    a, b = (_curves(entry, other_starts(one)) for entry in (one, other))
    differences = ((a - b) ** 2).mean(axis=1).sum(axis=1)
    form_costs = one.pool.form_costs
    share = (
        _ALIKE_AMONG_SEVERAL if len(form_costs.variables) - len(form_costs.rate_of) > 1 else _ALIKE
    )
    alike = differences < share * a.var(axis=1).sum(axis=1)
    return bool(alike[np.isfinite(a).all(axis=(1, 2))].all())


def other_starts(leader: Ranked) -> np.ndarray:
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


def _curves(voter: Ranked, starts: np.ndarray) -> np.ndarray:
    """Shape (starts, times, measured variables), in their spreads. NaN for a run that stops."""
    samples, fit = voter.pool.samples, voter.fit
    shooter, whole = Shooter(samples, tolerance=1e-4), np.array([[0, _TIMES]])
    t, measured = other_times(samples), samples.measured
    curves = np.full((len(starts), _TIMES, len(measured)), np.nan)
    for curve, start in zip(curves, starts[:, None], strict=True):
        out = shooter.shoot(fit.program, fit.estimate.constants, start, start, whole, t, 0)
        if out is not None:
            curve[:] = (out / samples.spreads)[:, measured]
    return curves
