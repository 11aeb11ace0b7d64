"""Choosing all rates at once: about a smooth curve, a full polynomial, or the best law so far."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from physix.numerics.weighting import NOISE_FLOOR
from physix.search.exploring.trials import Trials
from physix.search.proposing.polynomial import fit_polynomial
from physix.search.proposing.proposals import Suggestion
from physix.search.terms.forms import Constant, Draft, Form
from physix.search.terms.vocabulary import Breadth
from physix.selection.pool import Fit, Pool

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
        self, centred: tuple[int, ...], origins: Mapping[Constant, float], breadth: Breadth
    ) -> None:
        trials = self.trials
        blank = replace(trials.frame.blank, centred=centred)
        self._try(
            blank,
            trials.proposer.from_curve(blank, {**origins, **trials.known}, trials.short, breadth),
            origins,
        )

    def from_polynomial(self) -> None:
        """Where a smooth curve misses quick turns, a full polynomial law may follow them."""
        trials = self.trials
        followed = trials.long and trials.pool.best.unexplained.max() < _FOLLOWED
        if self._polynomial_tried or followed or trials.frame.known:
            return
        self._polynomial_tried = True
        empty = Pool[Draft](trials.pool.shooter, trials.short, trials.pool.pricing)
        if (
            len(trials.frame.names) > 1
            and trials.allow()
            and (pool := fit_polynomial(empty, trials.frame))
        ):
            trials.states = pool.best.estimate.predicted
            within_reach = _NEAR * pool.best.unexplained.sum() + NOISE_FLOOR**2
            for breadth in trials.breadths:
                if trials.pool.best.unexplained.sum() > within_reach:
                    self._about(pool, pool.best, breadth)

    def from_law(self, law: Fit[Draft], breadth: Breadth) -> None:
        """About the curves of `law`, in short segments.

        Over long ones the linearised fit is unfair to a form that is stable in another way.
        """
        trials = self.trials
        trials.states = law.estimate.predicted
        starts = trials.states[trials.short[:, 0]]
        guide = replace(law, estimate=replace(law.estimate, segments=trials.short, starts=starts))
        self._about(trials.pool, guide, breadth)
        if len(seeds := self.seeds[()]) > 1 and not law.candidate.form.centred:
            for suggestions in seeds.values():
                trials.graft(law, suggestions, trials.budget.seeds // 2, near=False)

    def from_common_forces(self) -> None:
        """For a lone position, every pair of them."""
        trials, frame = self.trials, self.trials.frame
        if frame.hidden and len(frame.rows) == 1:
            parent = next(f for f in trials.pool.ranked() if not f.candidate.form.centred)
            pairs = list(trials.proposer.common_pairs(*frame.rows))
            trials.graft(parent, pairs, len(pairs), near=False)

    def _about(self, pool: Pool[Draft], guide: Fit[Draft], breadth: Breadth) -> None:
        frame, propose = self.trials.frame, self.trials.proposer.from_law
        found = {row: propose(pool, guide, [row], breadth, afresh=True) for row in frame.rows}
        self._try(frame.blank, found, {})

    def _try(
        self, blank: Form, found: dict[int, Iterator[Suggestion]], origins: Mapping[Constant, float]
    ) -> None:
        """The leading suggestions for all rates together, and then the others one by one."""
        trials, frame, budget = self.trials, self.trials.frame, self.trials.budget
        seeds = {row: list(islice(each, 6 * budget.seeds)) for row, each in found.items()}
        for position in seeds.keys() & frame.rate_of.keys():
            term = frame.link(position)
            link = Suggestion({position: [term]}, {term.coefficient(position): 1.0})
            seeds[position][:0] = [link] * budget.joint_seeds
        self.seeds[blank.centred], ours = seeds, set()
        for together in islice(zip(*seeds.values(), strict=False), budget.joint_seeds):
            form, values = blank, dict(origins)
            for suggestion in together:
                form = form.with_rows(suggestion.rows)
                values.update(suggestion.values)
            if frame.draft(form) not in ours and trials.suspect(form):
                trials.attempt(form, values, None, near=False)
            ours.add(frame.draft(form))
        for row, suggestions in seeds.items():
            if parent := next((f for f in trials.pool.ranked() if f.candidate in ours), None):
                before, count = (
                    set(trials.pool.attempts),
                    2 if row in frame.rate_of else budget.seeds,
                )
                trials.graft(parent, suggestions, count, near=False)
                ours |= set(trials.pool.attempts) - before
