"""The one score: each candidate's probability, from its evidence and its prior, by Bayes' rule.

Candidates that give the same curve are one answer, and so are a named law and that law with
modifiers. An answer's probability is the sum over its candidates.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, logsumexp

from physix.equations.forms import same_form
from physix.numerics.trajectory import Trajectory
from physix.selection.candidate import Candidate
from physix.selection.evidence import PRECISION, Evidence, evidence_for

# Two fits give the same curve if they differ by under this share of what they leave of the data.
_SAME_CURVE_RTOL = 3e-4
# Forms are compared symbolically, which is slow, only within this many nats of the best.
_WORTH_COMPARING = 8.0

Group = list[int]
"""The numbers of candidates that give the same curve. The first one stands for them all."""


@dataclass(frozen=True, eq=False)
class Answer:
    candidate: Candidate
    """The one that stands for the answer."""
    log_probability: float
    also_known_as: tuple[Candidate, ...]
    """The other named laws that give its curve, likeliest first."""
    variants: tuple[tuple[Candidate, float], ...] = ()
    """The same law with other modifiers, each with its share of the answer's probability."""

    @property
    def probability(self) -> float:
        return float(np.exp(self.log_probability))


@dataclass(frozen=True, eq=False)
class Ranking:
    """Holds all that does not depend on the field, so that another field needs no new fit."""

    candidates: Sequence[Candidate]
    fit_of: np.ndarray
    """Each candidate's place in the arrays of `evidence`. Several may share one fit."""
    evidence: Evidence

    @classmethod
    def of(
        cls,
        candidates: Sequence[Candidate],
        runs: Sequence[Trajectory],
        noise_model: str | None = None,
    ) -> Ranking:
        """The candidates are all fitted to the samples of `runs`."""
        fits = list(dict.fromkeys(candidate.fit for candidate in candidates))
        fit_of = np.array([fits.index(candidate.fit) for candidate in candidates], int)
        priors = np.array([candidate.log_prior(None) for candidate in candidates])
        priors_of_fits = np.array([logsumexp(priors[fit_of == i]) for i in range(len(fits))])
        return cls(candidates, fit_of, evidence_for(fits, runs, priors_of_fits, noise_model))

    @property
    def log_evidence(self) -> np.ndarray:
        """Of each candidate."""
        return self.evidence.log[self.fit_of]

    def answers(self, field: str | None = None) -> list[Answer]:
        """Likeliest first. Empty if no candidate can be simulated."""
        priors = np.array([candidate.log_prior(field) for candidate in self.candidates])
        joint = self.log_evidence + priors
        if not np.isfinite(joint).any():
            return []
        log_probability = log_softmax(joint)

        # A free form has no id, and is an answer by itself.
        groups_by_law: dict[object, list[Group]] = {}
        for group in self._groups(log_probability):
            law = self.candidates[group[0]].id or group[0]
            groups_by_law.setdefault(law, []).append(group)
        answers = [self._answer(groups, log_probability) for groups in groups_by_law.values()]
        return sorted(answers, key=lambda answer: -answer.log_probability)

    def _answer(self, groups: list[Group], log_probability: np.ndarray) -> Answer:
        """From the groups of one law, which differ in their modifiers."""
        totals = [logsumexp(log_probability[group]) for group in groups]
        lead, *others = groups[np.argmax(totals)]
        overall = min(0.0, float(logsumexp(totals)))
        variants = tuple(
            (self.candidates[group[0]], float(np.exp(total - overall)))
            for group, total in zip(groups, totals, strict=True)
            if group[0] != lead
        )
        return Answer(self.candidates[lead], overall, self._other_names(lead, others), variants)

    def _other_names(self, lead: int, others: list[int]) -> tuple[Candidate, ...]:
        """A law with further unknowns only mimics the lead, and is no name for it."""
        by_id: dict[str, Candidate] = {}
        for i in (lead, *others):
            candidate = self.candidates[i]
            if candidate.id and self._unknowns(i) <= self._unknowns(lead):
                by_id.setdefault(candidate.id, candidate)
        return tuple(each for each in by_id.values() if each is not self.candidates[lead])

    def _groups(self, log_probability: np.ndarray) -> list[Group]:
        """Each is led by its likeliest name, or else by its likeliest form."""
        groups: list[Group] = []
        for i in np.argsort(-log_probability, kind="stable"):
            if not np.isfinite(log_probability[i]):
                break
            is_contender = log_probability[i] > log_probability.max() - _WORTH_COMPARING
            for group in groups:
                first = group[0]
                if self._is_same_curve(first, i) or (is_contender and self._is_same_form(first, i)):
                    group.append(i)
                    break
            else:
                groups.append([i])
        return [self._with_name_first(group) for group in groups]

    def _with_name_first(self, group: Group) -> Group:
        """A name with further unknowns is another law, which has switched some terms off."""
        first = group[0]
        for i in group:
            if not self.candidates[i].name:
                continue
            if self._unknowns(i) <= self._unknowns(first) or self._is_same_form(first, i):
                return [i, *(other for other in group if other != i)]
        return group

    def _is_same_curve(self, one: int, other: int) -> bool:
        ours = self._residual(one)
        gap = np.mean((ours - self._residual(other)) ** 2)
        return bool(gap < _SAME_CURVE_RTOL * np.mean(ours**2) + PRECISION**2)

    def _is_same_form(self, one: int, other: int) -> bool:
        """Whether a free form is the other candidate with a constant rounded, or rearranged."""
        a = self.candidates[one]
        b = self.candidates[other]
        if (a.name and b.name) or a.equation.outputs or b.equation.outputs:
            return False
        # Rounding a constant moves the curve by a few standard errors at most.
        ours = self._residual(one)
        gap = np.sum((ours - self._residual(other)) ** 2)
        is_near = gap < 2 * _WORTH_COMPARING * np.mean(ours**2)
        return bool(is_near) and same_form(a.filled, b.filled, b.equation.variables)

    def _residual(self, candidate: int) -> np.ndarray:
        return self.evidence.residuals[self.fit_of[candidate]]

    def _unknowns(self, candidate: int) -> int:
        return self.evidence.unknowns[self.fit_of[candidate]]
