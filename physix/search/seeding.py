"""Choosing all rates at once: about a smooth curve, a full polynomial, or the best law so far."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from physix.search.forms import Form, coefficient, linear_term
from physix.search.polynomial import fit_polynomial
from physix.search.pool import Candidate, Pool
from physix.search.proposals import Suggestion
from physix.search.residuals import NOISE_FLOOR
from physix.search.trials import Trials

# Suggestions tried for all rates together, and then for each rate.
_JOINT_SEEDS, _SEEDS = 6, 10
# On long data, a law that leaves less of the variance than this is as good a guide as any.
_FOLLOWED = 0.01
# A law that leaves under this many times what the full polynomial does cannot learn from it.
_NEAR = 1.3


class Seeder:
    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self.seeds: dict[tuple[int, ...], dict[int, list[Suggestion]]] = {}
        """The latest suggestions for each rate, by the variables that they centre."""
        self._polynomial_tried = False

    def from_curve(
        self, centred: tuple[int, ...], origins: Mapping[str, float], plain: bool
    ) -> None:
        trials = self.trials
        blank = replace(trials.blank, centred=centred)
        self._try(blank, trials.proposer.from_curve(blank, origins, trials.short, plain), origins)

    def from_polynomial(self) -> None:
        """Where a smooth curve misses quick turns, a full polynomial law may follow them."""
        trials = self.trials
        followed = trials.long and trials.pool.best.unexplained.max() < _FOLLOWED
        if self._polynomial_tried or followed:
            return
        self._polynomial_tried = True
        empty = Pool(trials.pool.shooter, trials.short, trials.prior)
        if trials.prior.n > 1 and trials.allow() and (pool := fit_polynomial(empty, trials.blank)):
            trials.states = pool.best.estimate.predicted
            within_reach = _NEAR * pool.best.unexplained.sum() + NOISE_FLOOR**2
            for plain in (True, False):
                if trials.pool.best.unexplained.sum() > within_reach:
                    self._about(pool, pool.best, plain)

    def from_law(self, law: Candidate, plain: bool) -> None:
        """About the curves of `law`, in short segments.

        Over long ones the linearised fit is unfair to a form that is stable in another way.
        """
        trials = self.trials
        trials.states = law.estimate.predicted
        starts = trials.states[trials.short[:, 0]]
        guide = replace(law, estimate=replace(law.estimate, segments=trials.short, starts=starts))
        self._about(trials.pool, guide, plain)
        if len(seeds := self.seeds[()]) > 1 and not law.form.centred:
            for row, suggestions in seeds.items():
                trials.graft(law, row, suggestions, _SEEDS // 2, near=False)

    def from_textbook(self) -> None:
        """For a lone position, the pairs of common forces."""
        trials, blank = self.trials, self.trials.blank
        if blank.hidden and len(blank.open_rows) == 1:
            (row,) = blank.open_rows
            parent = next(c for c in trials.pool.ranked() if not c.form.centred)
            pairs = list(trials.proposer.common_pairs(blank, row))
            trials.graft(parent, row, pairs, len(pairs), near=False)

    def _about(self, pool: Pool, guide: Candidate, plain: bool) -> None:
        blank, propose = self.trials.blank, self.trials.proposer.from_law
        found = {row: propose(pool, guide, row, plain, afresh=True) for row in blank.open_rows}
        self._try(blank, found, {})

    def _try(
        self, blank: Form, found: dict[int, Iterator[Suggestion]], origins: Mapping[str, float]
    ) -> None:
        """The leading suggestions for all rates together, and then the others one by one."""
        trials, prior = self.trials, self.trials.prior
        seeds = {row: list(islice(each, 6 * _SEEDS)) for row, each in found.items()}
        for position in seeds.keys() & prior.rate_of.keys():
            term = linear_term(prior.rate_of[position], prior.n)
            link = Suggestion((term,), {coefficient(position, term): 1.0})
            seeds[position][:0] = [link] * _JOINT_SEEDS
        self.seeds[blank.centred], ours = seeds, set()
        for together in islice(zip(*seeds.values(), strict=False), _JOINT_SEEDS):
            form, values = blank, dict(origins)
            for row, suggestion in zip(seeds, together, strict=True):
                form = form.with_row(row, suggestion.terms)
                values.update(suggestion.values)
            if form not in ours and trials.suspect(form):
                trials.attempt(form, values, None, near=False)
            ours.add(form)
        for row, suggestions in seeds.items():
            if parent := next((c for c in trials.pool.ranked() if c.form in ours), None):
                before, count = set(trials.pool.attempts), 2 if row in prior.rate_of else _SEEDS
                trials.graft(parent, row, suggestions, count, near=False)
                ours |= set(trials.pool.attempts) - before
