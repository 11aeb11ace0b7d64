"""Candidates with the same variables, each fitted by simulation and scored on equal terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Expr, names_in
from physix.numerics.noise_models import NOISE_FLOOR
from physix.numerics.program import Program, compile_equation
from physix.numerics.samples import Samples
from physix.numerics.shooting import JOINED, Estimate, Shooter
from physix.selection.constants import Constants, Constraint
from physix.selection.description_length import FormCosts
from physix.selection.structure import Kind, Shape, Structure, structure_of
from physix.signals.noise import independence, is_white

# A fit is dropped once it cannot come within this many nats of the best.
_OUT_OF_REACH = 12.0
# A law that leaves this share of every variance has not told the data from noise.
_MOSTLY_NOISE = 0.5
LONG = 1000
"""Samples beyond which fits are dear, and may span very many cycles."""


@dataclass(frozen=True, eq=False)
class Candidate:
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


C = TypeVar("C", bound=Candidate)


@dataclass(frozen=True, eq=False)
class Fit(Generic[C]):
    candidate: C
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
        self.fits: dict[C, Fit[C]] = {}
        self.attempts: dict[C, int] = {}
        self.trust = 1.0
        """The share of the samples that count as independent, by the closest fit so far."""
        self._closest: Fit[C] | None = None
        self._best: Fit[C] | None = None
        self._best_rough = np.inf
        samples, prior = shooter.samples, self.prior
        rough = np.array([np.mean(r**2) for r in samples.residuals(samples.states)])
        self.tolerated = prior.tolerated(rough)

    @property
    def samples(self) -> Samples:
        return self.shooter.samples

    @property
    def only_noise_left(self) -> bool:
        return leaves_only_noise(self.samples, self.best.estimate.predicted)

    def constants_cost(self, fit: Fit, trust: float = 0.0) -> tuple[float, list[Constraint]]:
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

    def score(self, fit: Fit) -> float:
        return self.trust * fit.estimate.misfit + fit.form_cost + self.constants_cost(fit)[0]

    def rough_score(self, fit: Fit) -> float:
        """As an approximation, however many samples there are."""
        return fit.form_cost + self.prior.rough_cost(
            fit.unexplained, self.tolerated, len(fit.values)
        )

    def ranked(self) -> list[Fit[C]]:
        return sorted(self.fits.values(), key=self.score)

    @property
    def best(self) -> Fit[C]:
        self._best = self._best or min(self.fits.values(), key=self.score)
        return self._best

    @property
    def leader(self) -> Fit[C]:
        """The best law if it leaves only noise, and otherwise the best approximation."""
        return self.best if self.only_noise_left else min(self.fits.values(), key=self.rough_score)

    def variances(self, predicted: np.ndarray) -> np.ndarray:
        """Of each variable's weighted residual."""
        weights = self.samples.weights
        squares = ((weights * (self.samples.observed - predicted)) ** 2).sum(axis=0)
        return squares / np.maximum(1, np.count_nonzero(weights, axis=0)) + NOISE_FLOOR**2

    def attempt(
        self,
        candidate: C,
        values: Mapping[str, float],
        starts: np.ndarray,
        short_first: tuple[np.ndarray, np.ndarray] | None = None,
        iterations: int = 30,
        to_the_end: bool = False,
    ) -> Fit[C] | None:
        """Fit from `values` and `starts`, after a fit on the segments `short_first`, if any.

        A form that cannot win is given up early, unless it is to be fitted `to_the_end`.
        """
        self.attempts[candidate] = self.attempts.get(candidate, 0) + 1
        program, structure = compile_equation(candidate.equation), structure_of(candidate.equation)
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
        information = information_about_constants(estimate)[:, :-1]
        constants = Constants.of(roles, estimate.constants, information, self._spreads, self.prior)
        if not np.isfinite(constants.information).all():
            return None
        form_cost = self._fitted_cost(structure, constants, form_cost)
        unexplained = self.samples.unexplained(estimate.predicted)
        return self._keep(
            Fit(candidate, structure, program, estimate, constants, form_cost, unexplained)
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
        if idle := {name for name, errors in constants.certainty(prior).items() if errors < 2}:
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
        prior = self.prior
        exact = (self.score(self.best) + _OUT_OF_REACH - cost - constants) / self.trust
        rough = cost + prior.rough_constant * constants
        spare = self._best_rough + 2 - rough
        if spare <= 0:
            return exact
        allowed = self.tolerated * np.expm1(2 * spare / prior.fewest_samples / len(self.tolerated))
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

    def _keep(self, fit: Fit[C]) -> Fit[C]:
        misfit, known = fit.estimate.misfit, self.fits.get(fit.candidate)
        if known and known.estimate.misfit <= misfit:
            return known
        self.fits[fit.candidate], trust = fit, self.trust
        self._best_rough = min(self._best_rough, self.rough_score(fit))
        if self._closest is None or misfit < self._closest.estimate.misfit:
            self._closest = fit
            shares = [
                max(independence(residual), min(1.0, self.prior.fewest_samples / len(residual)))
                for residual in self.samples.residuals(fit.estimate.predicted)
            ]
            # In coarse steps, as each change means scoring everything again.
            self.trust = float(2 ** (np.round(2 * np.log2(np.mean(shares))) / 2))
        if trust != self.trust or known is self._best:
            self._best = None
        elif self._best and self.score(fit) < self.score(self._best):
            self._best = fit
        return fit


def leaves_only_noise(samples: Samples, predicted: np.ndarray) -> bool:
    """Whether each weighted residual is white, or lost in the integrator's own error.

    A variable may stand still beside the others, and then noise is all of its variance.
    """
    left = samples.unexplained(predicted)
    white = np.array([is_white(residual) for residual in samples.residuals(predicted)])
    return bool(left.min() < _MOSTLY_NOISE and (white | (left < NOISE_FLOOR**2)).all())


def information_about_constants(estimate: Estimate) -> np.ndarray:
    """Their normal equations, less what a change of the starts could imitate."""
    grams, n = estimate.grams, estimate.starts.shape[1]
    scales = 1 / np.sqrt(np.einsum("sii->si", grams[:, :n, :n])[:, :, None] + 1e-300)
    starts = scales * grams[:, :n, :n] * scales.transpose(0, 2, 1) + 1e-12 * np.eye(n)
    shared = scales * grams[:, :n, n:]
    lost = np.einsum("sij,sik->jk", shared[:, :, :-1], np.linalg.solve(starts, shared))
    return grams[:, n:, n:].sum(axis=0) - lost
