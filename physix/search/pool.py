"""The forms tried so far, each fitted by simulation and scored on equal terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from physix.equations import Equation
from physix.numerics.program import Program, compile_equation
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.search.evidence import Pin, constants_cost, natural_sizes
from physix.search.forms import Form, coefficient, linear_term
from physix.search.prior import Prior
from physix.search.residuals import independence

# No data is taken to be more exact than this share of its spread.
NOISE_FLOOR = 1e-5
# However smooth a residual is, each variable's counts as this many samples.
_FEWEST_SAMPLES = 12
# A fit is dropped once it cannot come within this many nats of the best.
_OUT_OF_REACH = 12.0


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
        self.closest: Candidate | None = None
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
        return min(self.candidates.values(), key=self.score)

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
        rehearse: np.ndarray | None = None,
        iterations: int = 30,
        hopeless: bool = False,
    ) -> Candidate | None:
        """Fit `form` from `values` and `starts`, after a fit on the segments `rehearse`, if any."""
        self.attempts[form] = self.attempts.get(form, 0) + 1
        equation, shooter = form.equation(), self.shooter
        program, form_cost = compile_equation(equation), self.prior.form_cost(form)
        shooter.work += 150 + 15 * len(program.code)
        constants = np.array([values[name] for name in program.constants])
        rival = np.inf
        if self.candidates and not hopeless:
            spare = self.score(self.best) + _OUT_OF_REACH - form_cost - len(constants)
            rival = spare / self.trust
        if rehearse is not None and len(rehearse) > len(self.segments):
            short = Estimate(constants, rehearse, self.samples.states[rehearse[:, 0]])
            short = shooter.descend(program, short, 8, 1.0, rival)
            if not short.misfit < rival:
                return None
            constants = short.constants
            starts = short.starts[np.isin(rehearse[:, 0], self.segments[:, 0])]
        start = Estimate(constants, self.segments, starts)
        estimate = shooter.descend(program, start, iterations, 0.02 / self.trust, rival)
        if not estimate.ok or not np.isfinite(information := self._information(estimate)).all():
            return None
        sizes = natural_sizes(
            program.constants, estimate.constants, self.samples.spreads, self.samples.time_constant
        )
        information = sizes[:, None] * information * sizes
        return self._keep(
            Candidate(form, equation, program, estimate, sizes, information, form_cost)
        )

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
        self.candidates[candidate.form] = candidate
        if self.closest is None or misfit < self.closest.estimate.misfit:
            self.closest = candidate
            shares = [
                max(independence(residual), min(1.0, _FEWEST_SAMPLES / len(residual)))
                for residual in self.samples.residuals(candidate.estimate.predicted)
            ]
            # In coarse steps, as each change means scoring everything again.
            self.trust = float(2 ** (np.round(2 * np.log2(np.mean(shares))) / 2))
        return candidate
