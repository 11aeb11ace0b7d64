"""The forms tried so far, each fitted by simulation and scored on equal terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from physix.equations import Equation
from physix.numerics.horizon import JOINED
from physix.numerics.program import Program, compile_equation
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.search.evidence import Pin, constants_cost, doubtful, natural_sizes
from physix.search.forms import Form, coefficient, linear_term, origin
from physix.search.prior import Prior
from physix.search.residuals import NOISE_FLOOR, independence

# However smooth a residual is, each variable's counts as this many samples.
_FEWEST_SAMPLES = 12
# A fit is dropped once it cannot come within this many nats of the best.
_OUT_OF_REACH = 12.0
LONG = 1000
"""Samples beyond which fits are dear, and may span very many cycles."""
# Among approximations a constant costs this many nats, and a misfit under this share of the
# variance may be the instrument's, unless the data is far cleaner than instruments are.
ROUGH_CONSTANT, _INSTRUMENT_ERROR, _ERROR_TO_NOISE = 2.0, 3e-4, 1e3
# An origin seldom lies further from the data than this many spreads.
_REMOTE = 10.0


@dataclass(frozen=True, eq=False)
class Candidate:
    form: Form
    equation: Equation
    program: Program
    estimate: Estimate
    sizes: np.ndarray
    """The natural size of each constant."""
    information: np.ndarray
    """About the constants, in those sizes, with the starts left free."""
    form_cost: float
    unexplained: np.ndarray
    """The share of each measured variable's variance."""
    _costs: dict[float, tuple[float, list[Pin]]] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, float]:
        return dict(zip(self.program.constants, self.estimate.constants.tolist(), strict=True))


class Pool:
    """Scores are description lengths in nats, so lower is better."""

    def __init__(self, shooter: Shooter, segments: np.ndarray, prior: Prior) -> None:
        self.shooter, self.segments, self.prior = shooter, segments, prior
        self.candidates: dict[Form, Candidate] = {}
        self.attempts: dict[Form, int] = {}
        self.trust = 1.0
        """The share of the samples that count as independent, by the closest fit so far."""
        self._closest: Candidate | None = None
        self._best: Candidate | None = None
        self._best_rough = np.inf
        samples = shooter.samples
        rough = np.array([np.mean(r**2) for r in samples.residuals(samples.states)])
        self.tolerated = np.minimum(_INSTRUMENT_ERROR, _ERROR_TO_NOISE * rough) + NOISE_FLOOR**2
        self._unit_costs = {
            coefficient(position, linear_term(rate, prior.n)): -1.0
            for position, rate in prior.rate_of.items()
        }

    @property
    def samples(self) -> Samples:
        return self.shooter.samples

    @property
    def only_noise_left(self) -> bool:
        return self.samples.only_noise_left(self.best.estimate.predicted)

    def constants_cost(self, candidate: Candidate, trust: float = 0.0) -> tuple[float, list[Pin]]:
        trust = trust or self.trust
        if trust not in candidate._costs:
            self.shooter.work += 150
            candidate._costs[trust] = constants_cost(
                candidate.program.constants, candidate.estimate.constants, candidate.sizes,
                trust * candidate.information, self._unit_costs,
            )  # fmt: skip
        return candidate._costs[trust]

    def score(self, candidate: Candidate) -> float:
        fit = self.trust * candidate.estimate.misfit
        return fit + candidate.form_cost + self.constants_cost(candidate)[0]

    def ranked(self) -> list[Candidate]:
        return sorted(self.candidates.values(), key=self.score)

    @property
    def best(self) -> Candidate:
        self._best = self._best or min(self.candidates.values(), key=self.score)
        return self._best

    @property
    def leader(self) -> Candidate:
        """The best law if it leaves only noise, and otherwise the best approximation."""
        if self.only_noise_left:
            return self.best
        return min(self.candidates.values(), key=self.rough_score)

    def rough_score(self, candidate: Candidate) -> float:
        """As an approximation, however many samples there are."""
        misfit = 0.5 * _FEWEST_SAMPLES * np.log1p(candidate.unexplained / self.tolerated).sum()
        return float(misfit) + candidate.form_cost + ROUGH_CONSTANT * len(candidate.sizes)

    def _rival(self, cost: float, constants: int) -> float:
        """The misfit above which a form of that cost is of no use, even as an approximation."""
        if not self.candidates:
            return np.inf
        exact = (self.score(self.best) + _OUT_OF_REACH - cost - constants) / self.trust
        spare = self._best_rough + 2 - cost - ROUGH_CONSTANT * constants
        if spare <= 0:
            return exact
        allowed = self.tolerated * np.expm1(2 * spare / _FEWEST_SAMPLES / len(self.tolerated))
        counts = np.count_nonzero(self.samples.weights, axis=0)[self.samples.measured]
        return max(exact, 0.5 * float(counts @ np.log1p(allowed / NOISE_FLOOR**2)))

    def variances(self, predicted: np.ndarray) -> np.ndarray:
        """Of each variable's weighted residual."""
        weights = self.samples.weights
        squares = ((weights * (self.samples.observed - predicted)) ** 2).sum(axis=0)
        return squares / np.maximum(1, np.count_nonzero(weights, axis=0)) + NOISE_FLOOR**2

    def attempt(
        self,
        form: Form,
        values: Mapping[str, float],
        starts: np.ndarray,
        rehearse: tuple[np.ndarray, np.ndarray] | None = None,
        iterations: int = 30,
        hopeless: bool = False,
    ) -> Candidate | None:
        """Fit `form` from `values` and `starts`, after a fit on the segments `rehearse`, if any.

        A form that cannot win is given up early, unless it is known to be `hopeless`.
        """
        self.attempts[form] = self.attempts.get(form, 0) + 1
        equation, shooter = form.equation(), self.shooter
        program, form_cost = compile_equation(equation), self.prior.form_cost(form)
        shooter.work += 150 + 15 * len(program.code)
        constants = np.array([values[name] for name in program.constants])
        rival = np.inf if hopeless else self._rival(form_cost, len(constants))
        start = Estimate(constants, self.segments, starts)
        if rehearse is not None and len(rehearse[0]) > len(self.segments):
            short = self._rehearsed(program, Estimate(constants, *rehearse), rival)
            if not short.misfit < rival:
                return None
            kept = np.isin(short.segments[:, 0], self.segments[:, 0])
            start = Estimate(short.constants, self.segments, short.starts[kept])
        estimate = shooter.descend(program, start, iterations, 0.02 / self.trust, rival)
        if not estimate.ok:
            return None
        samples = self.samples
        sizes = natural_sizes(
            program.constants, estimate.constants, samples.spreads, samples.time_constant
        )
        information = sizes[:, None] * self._information(estimate) * sizes
        if not np.isfinite(information).all():
            return None
        unexplained = samples.unexplained(estimate.predicted)
        candidate = Candidate(
            form, equation, program, estimate, sizes, information, form_cost, unexplained
        )
        return self._keep(replace(candidate, form_cost=self._fitted_cost(candidate)))

    def _fitted_cost(self, candidate: Candidate) -> float:
        """The cost of the form that it has turned out to be, which may be more."""
        form, values, samples = candidate.form, candidate.values, self.samples
        # A term that does nothing must not spare the rest a cost, as for restating a curve.
        idle = dict(zip(values, doubtful(candidate.information), strict=True))
        core, cost = form, candidate.form_cost
        for row, term in form.terms:
            if idle[coefficient(row, term)] and len(core.rows[row]) > 1:
                core = core.without(row, term)
        if core is not form:
            cost = max(cost, self.prior.form_cost(core))
        # From a remote origin, a variable is a constant in disguise.
        for i in form.centred:
            distance = (values.get(origin(i), 0.0) - samples.middles[i]) / samples.spreads[i]
            cost += float(np.log1p((distance / _REMOTE) ** 2))
        return cost

    def _rehearsed(self, program: Program, short: Estimate, rival: float) -> Estimate:
        """Fitted on ever longer segments, until the pool's own are near or `rival` is lost."""
        # Over many cycles a rung cannot be skipped without slipping one.
        leap = JOINED if len(self.samples.t) > LONG else JOINED**2
        while True:
            short = self.shooter.descend(program, short, 8, 1.0, rival)
            if not short.misfit < rival or len(short.segments) <= leap * len(self.segments):
                return short
            short = self.shooter.joined(short, JOINED)

    def _information(self, estimate: Estimate) -> np.ndarray:
        grams, n = estimate.grams[:, :, :-1], self.prior.n
        scales = 1 / np.sqrt(np.einsum("sii->si", grams)[:, :n, None] + 1e-300)
        starts = scales * grams[:, :n, :n] * scales.transpose(0, 2, 1) + 1e-12 * np.eye(n)
        shared = scales * grams[:, :n, n:]
        lost = np.einsum("sij,sik->jk", shared, np.linalg.solve(starts, shared))
        return grams[:, n:, n:].sum(axis=0) - lost

    def _keep(self, candidate: Candidate) -> Candidate:
        misfit, known = candidate.estimate.misfit, self.candidates.get(candidate.form)
        if known and known.estimate.misfit <= misfit:
            return known
        self.candidates[candidate.form], trust = candidate, self.trust
        self._best_rough = min(self._best_rough, self.rough_score(candidate))
        if self._closest is None or misfit < self._closest.estimate.misfit:
            self._closest = candidate
            shares = [
                max(independence(residual), min(1.0, _FEWEST_SAMPLES / len(residual)))
                for residual in self.samples.residuals(candidate.estimate.predicted)
            ]
            # In coarse steps, as each change means scoring everything again.
            self.trust = float(2 ** (np.round(2 * np.log2(np.mean(shares))) / 2))
        if trust != self.trust or known is self._best:
            self._best = None
        elif self._best and self.score(candidate) < self.score(self._best):
            self._best = candidate
        return candidate
