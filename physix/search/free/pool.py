"""The search's forms of one order, each fitted by simulation, and the cheap scores that steer it.

These scores only say which forms to build on. `selection.ranking` chooses the law.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Expr, names_in
from physix.numerics.program import Program, compile_equation
from physix.numerics.samples import NOISE_FLOOR, Samples
from physix.numerics.shooting import JOINED, LONG, Estimate, Shooter, warranted_tolerance
from physix.search.free.constant_costs import Constants, Constraint, starts_cost
from physix.selection.dataset import Dataset
from physix.selection.description_length import FormCosts
from physix.selection.structure import Kind, Shape, Structure, structure_of
from physix.signals.noise import independence

# A fit is dropped once it cannot come within this many nats of the best.
_OUT_OF_REACH = 12.0
# However smooth a residual is, each variable's counts as this many samples.
_FEWEST_SAMPLES = 12
# The cost of a constant among approximations, where more samples make it no dearer.
_ROUGH_CONSTANT = 2.0
# A misfit under this share of the variance may be the rig's, up to this many times the noise.
_INSTRUMENT_ERROR, _ERROR_TO_NOISE = 3e-4, 1e3
# A law that follows noisy data takes a fraction of this many steps to a time constant.
_STEPS_A_TURN = 40
CLEAN = 1e-6
"""Data of which a law leaves less than this share was computed, not measured."""


@dataclass(frozen=True, eq=False)
class Draft:
    equation: Equation
    guess: Mapping[str, float] = field(default_factory=dict)
    source: str = ""
    """Who suggested it, for people."""
    letters: Mapping[str, str] = field(default_factory=dict)
    """For each constant that has no name for people yet, the letter that suits it, or "" for any.

    A form with such constants is a draft: selection may drop its idle terms.
    """
    required: frozenset[Expr] = frozenset()
    """Summands that may not be dropped."""


C = TypeVar("C", bound=Draft)


@dataclass(frozen=True, eq=False)
class PoolFit(Generic[C]):
    draft: C
    structure: Structure
    program: Program
    estimate: Estimate
    constants: Constants
    form_cost: float
    unexplained: np.ndarray
    """The share of each measured variable's variance."""
    _costs: dict[float, tuple[float, list[Constraint]]] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, float]:
        return dict(zip(self.program.constants, self.estimate.constants.tolist(), strict=True))


class Pool(Generic[C]):
    """Scores are description lengths in nats, so lower is better."""

    def __init__(self, shooter: Shooter, segments: np.ndarray, form_costs: FormCosts) -> None:
        self.shooter, self.segments = shooter, segments
        self.form_costs, self.prior = form_costs, form_costs.prior
        self.fits: dict[C, PoolFit[C]] = {}
        self.attempts: dict[C, int] = {}
        self.trust = 1.0
        """The share of the samples that count as independent, by the closest fit so far."""
        self._closest: PoolFit[C] | None = None
        self._best: PoolFit[C] | None = None
        self._best_rough = np.inf
        samples = shooter.samples
        rough = np.array([np.mean(r**2) for r in samples.residuals(samples.states)])
        self.tolerated = np.fmin(_INSTRUMENT_ERROR, _ERROR_TO_NOISE * rough) + NOISE_FLOOR**2

    @classmethod
    def empty(
        cls,
        dataset: Dataset,
        samples: Samples,
        segments: np.ndarray,
        left: np.ndarray | None = None,
    ) -> Pool:
        """No more exact than the share of the variance that is `left` warrants."""
        least = np.min(
            samples.unexplained(samples.states), initial=np.inf if left is None else left.min()
        )
        finest = 3e-6 if len(samples.t) > LONG and least > 1e-5 else 1e-6
        turns = samples.span / samples.time_constant
        # With few steps to a sample, a stiff form is given up quickly.
        steps = 6 + 4000 // len(samples.t)
        if least > CLEAN:
            steps = min(steps, round(_STEPS_A_TURN * turns * len(samples.runs) / len(samples.t)))
        shooter = Shooter(samples, NOISE_FLOOR, warranted_tolerance(samples, least, finest), steps)
        return cls(shooter, segments, dataset.form_costs(samples))

    @property
    def samples(self) -> Samples:
        return self.shooter.samples

    @property
    def only_noise_left(self) -> bool:
        return self.samples.only_noise_left(self.best.estimate.predicted)

    def constants_cost(self, fit: PoolFit, trust: float = 0.0) -> tuple[float, list[Constraint]]:
        trust = trust or self.trust
        if trust not in fit._costs:
            self.shooter.work += 150
            links = [
                name
                for x, rate in self.form_costs.rate_of.items()
                for piece in fit.structure.rows[x]
                if piece.shape == Shape((rate,))
                for name in names_in(piece.coefficient)
            ]
            fit._costs[trust] = fit.constants.cost(self.prior, trust, links)
        return fit._costs[trust]

    def score(self, fit: PoolFit) -> float:
        return self.trust * fit.estimate.misfit + fit.form_cost + self.constants_cost(fit)[0]

    def rough_score(self, fit: PoolFit) -> float:
        """As an approximation, however many samples there are."""
        misfit = 0.5 * _FEWEST_SAMPLES * np.log1p(fit.unexplained / self.tolerated).sum()
        return fit.form_cost + float(misfit) + _ROUGH_CONSTANT * len(fit.values)

    def ranked(self) -> list[PoolFit[C]]:
        return sorted(self.fits.values(), key=self.score)

    @property
    def best(self) -> PoolFit[C]:
        self._best = self._best or min(self.fits.values(), key=self.score)
        return self._best

    @property
    def leader(self) -> PoolFit[C]:
        """The best law if it leaves only noise, and otherwise the best approximation."""
        return self.best if self.only_noise_left else min(self.fits.values(), key=self.rough_score)

    def variances(self, predicted: np.ndarray) -> np.ndarray:
        """Of each variable's weighted residual."""
        weights = self.samples.weights
        squares = ((weights * (self.samples.observed - predicted)) ** 2).sum(axis=0)
        return squares / np.maximum(1, np.count_nonzero(weights, axis=0)) + NOISE_FLOOR**2

    def attempt(
        self,
        draft: C,
        values: Mapping[str, float],
        starts: np.ndarray,
        short_first: tuple[np.ndarray, np.ndarray] | None = None,
        iterations: int = 30,
        to_the_end: bool = False,
    ) -> PoolFit[C] | None:
        """Fit from `values` and `starts`, after a fit on the segments `short_first`, if any.

        A form that cannot win is given up early, unless it is to be fitted `to_the_end`.
        """
        self.attempts[draft] = self.attempts.get(draft, 0) + 1
        program, structure = compile_equation(draft.equation), structure_of(draft.equation)
        form_cost, shooter = self.form_costs.form_cost(structure), self.shooter
        shooter.work += 150 + 15 * len(program.code)
        first = np.array([values[name] for name in program.constants])
        rival = np.inf if to_the_end else self._rival(form_cost, len(first))
        start = Estimate(first, self.segments, starts)
        if short_first is not None and len(short_first[0]) > len(self.segments):
            short = self._on_short_segments(program, Estimate(first, *short_first), rival)
            if not short.misfit < rival:
                return None
            kept = np.isin(short.segments[:, 0], self.segments[:, 0])
            start = Estimate(short.constants, self.segments, short.starts[kept])
        estimate = shooter.descend(program, start, iterations, 0.02 / self.trust, rival)
        if not estimate.ok:
            return None
        roles = {name: structure.roles[name] for name in program.constants}
        try:
            information = information_about_constants(estimate)[:, :-1]
        except np.linalg.LinAlgError:
            return None
        constants = Constants.of(roles, estimate.constants, information, self._spreads)
        if not np.isfinite(constants.information).all():
            return None
        form_cost = self._fitted_cost(structure, constants, form_cost)
        unexplained = self.samples.unexplained(estimate.predicted)
        return self._keep(
            PoolFit(draft, structure, program, estimate, constants, form_cost, unexplained)
        )

    @cached_property
    def _spreads(self) -> dict[str, float]:
        samples = self.samples
        spreads = zip(samples.variables, np.nan_to_num(samples.spreads), strict=True)
        return {TIME: samples.time_constant, **dict(spreads)} | {
            u: np.std(y) for u, y in samples.inputs.items()
        }

    def _fitted_cost(self, structure: Structure, constants: Constants, cost: float) -> float:
        """The `cost` of the form that it has turned out to be."""
        prior, samples = self.prior, self.samples
        values = dict(zip(constants.names, constants.values.tolist(), strict=True))
        # A term that does nothing must not spare the rest a cost, as for restating a curve.
        if idle := {name for name, errors in constants.certainty().items() if errors < 2}:
            cost = max(cost, self.form_costs.form_cost(structure, idle))
            cost += prior.unsettled * any(structure.roles[c].kind == Kind.DENOMINATOR for c in idle)
        for name, role in structure.roles.items():
            if role.is_point and role.of in samples.variables:
                i = samples.variables.index(role.of)
                distance = np.nan_to_num((values[name] - samples.middles[i]) / samples.spreads[i])
                cost += float(np.log1p((distance / prior.remote_origin) ** 2))
        return cost + self.form_costs.sign_cost(structure, values)

    def _rival(self, cost: float, constants: int) -> float:
        """The misfit above which a form of that cost is of no use, even as an approximation."""
        if not self.fits:
            return np.inf
        exact = (self.score(self.best) + _OUT_OF_REACH - cost - constants) / self.trust
        rough = cost + _ROUGH_CONSTANT * constants
        spare = self._best_rough + 2 - rough
        if spare <= 0:
            return exact
        allowed = self.tolerated * np.expm1(2 * spare / _FEWEST_SAMPLES / len(self.tolerated))
        counts = np.count_nonzero(self.samples.weights, axis=0)[self.samples.measured]
        return max(exact, 0.5 * float(counts @ np.log1p(allowed / NOISE_FLOOR**2)))

    def _on_short_segments(self, program: Program, short: Estimate, rival: float) -> Estimate:
        """Fitted on ever longer segments, until the pool's own are near or `rival` is lost."""
        # In a long recording, segments that grow too fast put the fit a whole cycle out of phase.
        leap = JOINED if len(self.samples.t) > LONG else JOINED**2
        while True:
            short = self.shooter.descend(program, short, 8, 1.0, rival)
            if not short.misfit < rival or len(short.segments) <= leap * len(self.segments):
                return short
            short = self.shooter.joined(short, JOINED)

    def _keep(self, fit: PoolFit[C]) -> PoolFit[C]:
        misfit, known = fit.estimate.misfit, self.fits.get(fit.draft)
        if known and known.estimate.misfit <= misfit:
            return known
        self.fits[fit.draft], trust = fit, self.trust
        self._best_rough = min(self._best_rough, self.rough_score(fit))
        if self._closest is None or misfit < self._closest.estimate.misfit:
            self._closest = fit
            shares = [
                max(independence(residual), min(1.0, _FEWEST_SAMPLES / len(residual)))
                for residual in self.samples.residuals(fit.estimate.predicted)
            ]
            # In coarse steps, as each change means scoring everything again.
            self.trust = float(2 ** (np.round(2 * np.log2(np.mean(shares))) / 2))
        if trust != self.trust or known is self._best:
            self._best = None
        elif self._best and self.score(fit) < self.score(self._best):
            self._best = fit
        return fit


def best_scores(pools: Sequence[Pool]) -> dict[Pool, float]:
    """The score of each one's best law, on one scale although weights and segments may differ."""
    closest = min(pools, key=lambda pool: pool.best.unexplained.sum())
    scores: dict[Pool, float] = {}
    for pool in pools:
        best, n, spreads = pool.best, len(pool.samples.variables), pool.samples.spreads
        # From zero: a hidden speed that never changes has no spread, and still has to be stated.
        sizes = np.sqrt((best.estimate.predicted**2).mean(axis=0))
        spreads = np.where(np.isin(range(n), pool.samples.measured), spreads, sizes)
        firsts = np.isin(pool.segments[:, 0], pool.samples.runs[:, 0])
        about_starts = spreads[:, None] * best.estimate.grams[firsts, :n, :n] * spreads
        # The starts of later segments will go. Until then, each hides about a sample of noise.
        misfit = _misfit(best, closest) + n * np.count_nonzero(~firsts)
        place = closest.trust * misfit + starts_cost(closest.trust * about_starts)
        scores[pool] = place + best.form_cost + pool.constants_cost(best, closest.trust)[0]
    return scores


def _misfit(fit: PoolFit, like: Pool) -> float:
    predicted, measured = np.zeros_like(like.samples.observed), len(like.samples.measured)
    predicted[:, :measured] = fit.estimate.predicted[:, :measured]
    residuals = like.samples.residuals(predicted)
    return sum(0.5 * len(r) * np.log1p(np.mean(r**2) / NOISE_FLOOR**2) for r in residuals)


def information_about_constants(estimate: Estimate) -> np.ndarray:
    """Their normal equations, less what a change of the starts could imitate."""
    grams, n = estimate.grams, estimate.starts.shape[1]
    scales = 1 / np.sqrt(np.einsum("sii->si", grams[:, :n, :n])[:, :, None] + 1e-300)
    starts = scales * grams[:, :n, :n] * scales.transpose(0, 2, 1) + 1e-12 * np.eye(n)
    shared = scales * grams[:, :n, n:]
    lost = np.einsum("sij,sik->jk", shared[:, :, :-1], np.linalg.solve(starts, shared))
    return grams[:, n:, n:].sum(axis=0) - lost
