"""The forms that one search has fitted, and the cheap scores that steer it.

A score is a description length in nats, so lower is better: the misfit, plus the cost of the form,
plus that of its constants. All fits in a pool use the same segments and weights. These scores only
say which forms to build on. `selection.ranking` chooses the law.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from physix.equations.tree import TIME, names_in
from physix.numerics.fitting.continuation import JOIN_FACTOR, join_segments
from physix.numerics.fitting.shooting import LONG_RECORD, Estimate, Shooter, tolerance_for_noise
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.integration.program import Program
from physix.numerics.samples import NOISE_FLOOR, Samples
from physix.search.draft import Draft
from physix.search.free.constant_costs import (
    Constraint,
    FittedConstants,
    information_about_constants,
    starts_cost,
)
from physix.selection.dataset import Dataset
from physix.selection.free_forms import prices
from physix.selection.free_forms.description_length import FormCosts
from physix.selection.free_forms.signs import sign_cost
from physix.selection.free_forms.structure import Kind, Shape, Structure, structure_of
from physix.signals.noise import independence

NOISE_FREE = 1e-6
"""Data of which a law leaves less than this share of the variance was computed, not measured."""

# A fit is given up once it cannot come within this many nats of the best.
_OUT_OF_REACH = 12.0
# However smooth a residual is, each variable's counts as this many samples.
_FEWEST_SAMPLES = 12
# The cost of a constant in an approximation, where more samples make it no dearer.
_APPROXIMATE_CONSTANT_COST = 2.0
# A misfit under this share of the variance may be the rig's, up to this many times the noise.
_INSTRUMENT_ERROR = 3e-4
_INSTRUMENT_ERROR_TO_NOISE = 1e3
# A law that follows noisy data takes a fraction of this many steps to a time constant.
_STEPS_PER_TIME_CONSTANT = 40

D = TypeVar("D", bound=Draft)


@dataclass(frozen=True, eq=False)
class PoolFit(Generic[D]):
    draft: D
    structure: Structure
    program: Program
    estimate: Estimate
    constants: FittedConstants
    form_cost: float
    unexplained: np.ndarray
    """The share of each measured variable's variance that it leaves."""
    constants_costs: dict[float, tuple[float, list[Constraint]]] = field(default_factory=dict)
    """The cache of `Pool.constants_cost`."""

    @property
    def values(self) -> dict[str, float]:
        return dict(zip(self.program.constants, self.estimate.constants.tolist(), strict=True))


class Pool(Generic[D]):
    def __init__(self, shooter: Shooter, segments: np.ndarray, form_costs: FormCosts) -> None:
        self.shooter = shooter
        self.segments = segments
        self.form_costs = form_costs
        self.fits: dict[D, PoolFit[D]] = {}
        self.attempts: Counter[D] = Counter()
        self.independent_share = 1.0
        """The share of the samples that count as independent, by the closest fit so far."""
        self._lowest_misfit = np.inf
        self._best: PoolFit[D] | None = None
        self._best_as_approximation = np.inf

        samples = shooter.samples
        noise = np.array([np.mean(residual**2) for residual in samples.residuals(samples.states)])
        rig_error = np.fmin(_INSTRUMENT_ERROR, _INSTRUMENT_ERROR_TO_NOISE * noise)
        self._tolerated = rig_error + NOISE_FLOOR**2

    @classmethod
    def empty(
        cls, dataset: Dataset, samples: Samples, segments: np.ndarray, noise: float = np.inf
    ) -> Pool:
        """It integrates no more exactly than the `noise`, a share of the variance, warrants."""
        noise = min(noise, samples.unexplained(samples.states).min())
        sample_count = len(samples.t)
        finest = 3e-6 if sample_count > LONG_RECORD and noise > 1e-5 else 1e-6
        tolerance = tolerance_for_noise(samples, noise, finest)

        # With few steps to a sample, a stiff form is given up quickly.
        steps_per_sample = 6 + 4000 // sample_count
        if noise > NOISE_FREE:
            time_constants = samples.span / samples.time_constant
            needed = _STEPS_PER_TIME_CONSTANT * time_constants * len(samples.runs) / sample_count
            steps_per_sample = min(steps_per_sample, round(needed))
        shooter = Shooter(samples, NOISE_FLOOR, tolerance, steps_per_sample)
        return cls(shooter, segments, dataset.form_costs(samples))

    @property
    def samples(self) -> Samples:
        return self.shooter.samples

    # Scores.

    def score(self, fit: PoolFit) -> float:
        constants_cost, _ = self.constants_cost(fit)
        return self.independent_share * fit.estimate.misfit + fit.form_cost + constants_cost

    def score_as_approximation(self, fit: PoolFit) -> float:
        """As if there were only a few samples, so that a term must cut the misfit severalfold."""
        misfit = 0.5 * _FEWEST_SAMPLES * np.log1p(fit.unexplained / self._tolerated).sum()
        return fit.form_cost + float(misfit) + _APPROXIMATE_CONSTANT_COST * len(fit.values)

    def constants_cost(
        self, fit: PoolFit, independent_share: float | None = None
    ) -> tuple[float, list[Constraint]]:
        share = independent_share or self.independent_share
        if share not in fit.constants_costs:
            self.shooter.work += 150  # About the microseconds that this takes.
            # The coefficient of v in x' = v, where v is known to be the rate of x.
            expected_ones = [
                name
                for x, rate in self.form_costs.rate_of.items()
                for summand in fit.structure.rows[x]
                if summand.shape == Shape((rate,))
                for name in names_in(summand.coefficient)
            ]
            fit.constants_costs[share] = fit.constants.cost(share, expected_ones)
        return fit.constants_costs[share]

    def ranked(self) -> list[PoolFit[D]]:
        return sorted(self.fits.values(), key=self.score)

    def ranked_as_approximations(self) -> list[PoolFit[D]]:
        return sorted(self.fits.values(), key=self.score_as_approximation)

    @property
    def best(self) -> PoolFit[D]:
        if self._best is None:
            self._best = min(self.fits.values(), key=self.score)
        return self._best

    @property
    def only_noise_left(self) -> bool:
        """By the best fit."""
        return self.samples.only_noise_left(self.best.estimate.predicted)

    @property
    def leader(self) -> PoolFit[D]:
        """The best law if it leaves only noise, and otherwise the best approximation."""
        return self.best if self.only_noise_left else self.ranked_as_approximations()[0]

    def variances(self, predicted: np.ndarray) -> np.ndarray:
        """Of each variable's weighted residual."""
        return self.samples.residual_variance(predicted) + NOISE_FLOOR**2

    # Fitting.

    def attempt(
        self,
        draft: D,
        values: Mapping[str, float],
        starts: np.ndarray,
        short_first: tuple[np.ndarray, np.ndarray] | None = None,
        iterations: int = 30,
        may_give_up: bool = True,
    ) -> PoolFit[D] | None:
        """Fit from `values` and `starts`, and keep the result. None if the fit fails.

        `short_first` gives shorter segments, and their starts, on which to fit before. With
        `may_give_up`, the fit stops early once the form cannot win.
        """
        self.attempts[draft] += 1
        program = compile_equation(draft.equation)
        structure = structure_of(draft.equation)
        form_cost = self.form_costs.form_cost(structure)
        # About the microseconds that compiling and costing the form take.
        self.shooter.work += 150 + 15 * len(program.code)
        constants = np.array([values[name] for name in program.constants])
        limit = self._misfit_limit(form_cost, len(constants)) if may_give_up else np.inf

        start = Estimate(constants, self.segments, starts)
        if short_first is not None and len(short_first[0]) > len(self.segments):
            short = self._fit_on_short_segments(program, Estimate(constants, *short_first), limit)
            if not short.misfit < limit:
                return None
            shared_starts = np.isin(short.segments[:, 0], self.segments[:, 0])
            start = Estimate(short.constants, self.segments, short.starts[shared_starts])
        min_gain = 0.02 / self.independent_share
        estimate = self.shooter.minimise(program, start, iterations, min_gain, give_up_above=limit)
        if not estimate.ok:
            return None

        fitted = self._fitted_constants(program, structure, estimate)
        if fitted is None:
            return None
        form_cost = self._cost_after_fit(structure, fitted, form_cost)
        unexplained = self.samples.unexplained(estimate.predicted)
        return self._keep(
            PoolFit(draft, structure, program, estimate, fitted, form_cost, unexplained)
        )

    def _misfit_limit(self, form_cost: float, constant_count: int) -> float:
        """The misfit above which a form of that cost is of no use, even as an approximation."""
        if not self.fits:
            return np.inf
        # Each constant costs at least about one nat.
        nats = self.score(self.best) + _OUT_OF_REACH - form_cost - constant_count
        as_exact_law = nats / self.independent_share

        # The same for `score_as_approximation`, solved for the misfit.
        fixed_cost = form_cost + _APPROXIMATE_CONSTANT_COST * constant_count
        nats = self._best_as_approximation + 2 - fixed_cost
        if nats <= 0:
            return as_exact_law
        unexplained = self._tolerated * np.expm1(2 * nats / _FEWEST_SAMPLES / len(self._tolerated))
        counts = np.count_nonzero(self.samples.weights, axis=0)[self.samples.measured]
        as_approximation = 0.5 * float(counts @ np.log1p(unexplained / NOISE_FLOOR**2))
        return max(as_exact_law, as_approximation)

    def _fit_on_short_segments(self, program: Program, short: Estimate, limit: float) -> Estimate:
        """On ever longer segments, until the pool's own are near or the misfit is over `limit`."""
        # In a long recording, segments that grow too fast put the fit a whole cycle out of phase.
        last_factor = JOIN_FACTOR if len(self.samples.t) > LONG_RECORD else JOIN_FACTOR**2
        while True:
            short = self.shooter.minimise(program, short, 8, min_gain=1.0, give_up_above=limit)
            if not short.misfit < limit or len(short.segments) <= last_factor * len(self.segments):
                return short
            short = join_segments(self.samples, short, JOIN_FACTOR)

    def _fitted_constants(
        self, program: Program, structure: Structure, estimate: Estimate
    ) -> FittedConstants | None:
        try:
            information = information_about_constants(estimate)
        except np.linalg.LinAlgError:
            return None
        roles = {name: structure.roles[name] for name in program.constants}
        fitted = FittedConstants.of(roles, estimate.constants, information, self._spreads)
        return fitted if np.isfinite(fitted.information).all() else None

    @cached_property
    def _spreads(self) -> dict[str, float]:
        samples = self.samples
        spreads = {TIME: samples.time_constant}
        spreads |= zip(samples.variables, np.nan_to_num(samples.spreads), strict=True)
        return spreads | {name: np.std(u) for name, u in samples.inputs.items()}

    def _cost_after_fit(self, structure: Structure, fitted: FittedConstants, cost: float) -> float:
        """The form's `cost`, with the prices that depend on its fitted values."""
        samples = self.samples
        values = dict(zip(fitted.names, fitted.values.tolist(), strict=True))
        # A term that does nothing must not spare the rest a cost, as for restating a curve.
        negligible = {name for name, z in fitted.z_scores().items() if z < 2}
        if negligible:
            cost = max(cost, self.form_costs.form_cost(structure, negligible))
        if not negligible.isdisjoint(structure.constants(Kind.DENOMINATOR)):
            cost += prices.UNDETERMINED_SATURATION

        # An origin or a place has a Cauchy prior around the data.
        for name, role in structure.roles.items():
            if role.is_point and role.of in samples.variables:
                i = samples.variables.index(role.of)
                distance = np.nan_to_num((values[name] - samples.medians[i]) / samples.spreads[i])
                cost += float(np.log1p((distance / prices.REMOTE_ORIGIN_SPREADS) ** 2))
        return cost + sign_cost(self.form_costs, structure, values)

    def _keep(self, fit: PoolFit[D]) -> PoolFit[D]:
        """Returns the better of `fit` and any earlier fit of the same form."""
        earlier = self.fits.get(fit.draft)
        if earlier and earlier.estimate.misfit <= fit.estimate.misfit:
            return earlier
        self.fits[fit.draft] = fit
        as_approximation = self.score_as_approximation(fit)
        self._best_as_approximation = min(self._best_as_approximation, as_approximation)

        share_before = self.independent_share
        if fit.estimate.misfit < self._lowest_misfit:
            self._lowest_misfit = fit.estimate.misfit
            self.independent_share = self._independent_share_of(fit)

        if self.independent_share != share_before or earlier is self._best:
            self._best = None
        elif self._best and self.score(fit) < self.score(self._best):
            self._best = fit
        return fit

    def _independent_share_of(self, fit: PoolFit[D]) -> float:
        shares = [
            max(independence(residual), min(1.0, _FEWEST_SAMPLES / len(residual)))
            for residual in self.samples.residuals(fit.estimate.predicted)
        ]
        # Rounded to a power of √2, since each change means scoring everything again.
        return float(2 ** (np.round(2 * np.log2(np.mean(shares))) / 2))


def best_scores(pools: Sequence[Pool]) -> dict[Pool, float]:
    """The score of each one's best law, on one scale although weights and segments may differ.

    All are scored under the weights of the pool that fits most closely, and pay for their starts.
    """
    reference = min(pools, key=lambda pool: pool.best.unexplained.sum())
    share = reference.independent_share
    scores: dict[Pool, float] = {}
    for pool in pools:
        best = pool.best
        samples = pool.samples
        n = len(samples.variables)
        # A hidden speed that never changes has no spread, so its size serves.
        sizes = np.sqrt((best.estimate.predicted**2).mean(axis=0))
        scales = np.where(np.isin(range(n), samples.measured), samples.spreads, sizes)
        begins_a_run = np.isin(pool.segments[:, 0], samples.runs[:, 0])
        # The Fisher information about each run's initial state.
        about_starts = scales[:, None] * best.estimate.grams[begins_a_run, :n, :n] * scales

        # The starts of later segments will go. Until then, each hides about a sample of noise.
        misfit = _misfit_under(reference.samples, best) + n * np.count_nonzero(~begins_a_run)
        constants_cost, _ = pool.constants_cost(best, share)
        cost_of_data = share * misfit + starts_cost(share * about_starts)
        scores[pool] = cost_of_data + best.form_cost + constants_cost
    return scores


def _misfit_under(samples: Samples, fit: PoolFit) -> float:
    measured = len(samples.measured)
    predicted = np.zeros_like(samples.observed)
    predicted[:, :measured] = fit.estimate.predicted[:, :measured]
    return sum(
        0.5 * len(residual) * np.log1p(np.mean(residual**2) / NOISE_FLOOR**2)
        for residual in samples.residuals(predicted)
    )
