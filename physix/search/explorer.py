"""The search among forms of one order: seed from a smooth curve, then improve one rate at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from physix.numerics.horizon import is_chaotic, lengthen
from physix.numerics.samples import Samples
from physix.numerics.shooting import Shooter
from physix.search.forms import Form, coefficient, linear_term, origin
from physix.search.pool import NOISE_FLOOR, Candidate, Pool
from physix.search.prior import Prior
from physix.search.proposals import Proposer, Suggestion
from physix.search.residuals import weighted_by_residual

_SEEDS, _FITS_A_MOVE, _CARRIED = 10, 10, 16
# A form this many nats behind the best is no longer built on.
_WORTH_IMPROVING = 10.0
# So many spreads from zero, the origin of a variable may well be arbitrary.
_FAR = 4.0
_PATIENCE, _SIMPLIFICATIONS = 4, 3


class Explorer:
    def __init__(self, samples: Samples, prior: Prior, tick: Callable[[], None]) -> None:
        self.samples, self.prior, self.tick = samples, prior, tick
        self.short = samples.short_segments()
        self.shooter = Shooter(samples, NOISE_FLOOR, steps_per_sample=8)
        self.pool = Pool(self.shooter, self.short, prior)
        self.proposer = Proposer(samples, prior)
        self.blank = Form(((),) * prior.n, tuple(samples.rate_of.items()))
        self._seeds: dict[tuple[int, ...], dict[int, list[Suggestion]]] = {}
        self._improved: set[tuple[Form, int]] = set()
        self._reweighted = False
        self._stale = 0
        self._moves = self.tried = 0
        self.finished = False

    @property
    def work(self) -> float:
        return self.shooter.work + self.proposer.work

    def _attempt(
        self, form: Form, values: dict[str, float], parent: Candidate | None, near: bool
    ) -> None:
        """Fit `form`, unless that has been done. `near`: `values` suit the whole of each segment."""
        self.tick()
        pool = self.pool
        if pool.attempts.get(form, 0) < (1 if form in pool.candidates else 2):
            self.tried += 1
            starts = parent.estimate.starts if parent else self.samples.states[pool.segments[:, 0]]
            if not near or pool.attempt(form, values, starts) is None:
                pool.attempt(form, values, starts, self.short)

    def start(self) -> None:
        self._seed()
        samples, n = self.samples, self.prior.n
        middles = np.abs(np.median(samples.states, axis=0))
        rates = set(self.prior.rate_of.values())
        far = [i for i in range(n) if i not in rates and middles[i] > _FAR * samples.spreads[i]]
        if far:
            self._seed(tuple(far))
        self.lengthen(eager=False)

    def _seed(self, centred: tuple[int, ...] = ()) -> None:
        blank, samples = replace(self.blank, centred=centred), self.samples
        origins = {origin(i): float(np.median(samples.states[:, i])) for i in centred}
        found = self.proposer.from_curve(blank, origins, self.short)
        seeds = {row: list(islice(each, 6 * _SEEDS)) for row, each in found.items()}
        for position, rate in self.prior.rate_of.items():
            if position in seeds:
                term = linear_term(rate, self.prior.n)
                seeds[position].insert(0, Suggestion((term,), {coefficient(position, term): 1.0}))
        self._seeds[centred] = seeds
        self._attempt(self.blank, {}, None, False)
        for rank in range(6):
            form, values = blank, dict(origins)
            for row, each in seeds.items():
                if each:
                    chosen = each[0 if row in self.prior.rate_of else min(rank, len(each) - 1)]
                    form, values = form.with_row(row, chosen.terms), values | dict(chosen.values)
            self._attempt(form, values, None, False)
        for row in seeds:
            framed = [c for c in self.pool.ranked() if c.form.centred == centred and c.form.terms]
            if framed:
                self._graft(framed[0], row, iter(seeds[row]), _SEEDS, near=False)

    def _graft(
        self, parent: Candidate, row: int, suggestions: Iterator[Suggestion], count: int, near: bool
    ) -> None:
        for suggestion in islice(suggestions, 6 * count):
            form = parent.form.with_row(row, suggestion.terms)
            if form not in self.pool.attempts and count:
                origins = {origin(i): np.median(self.samples.states[:, i]) for i in form.centred}
                self._attempt(form, origins | parent.values | dict(suggestion.values), parent, near)
                count -= 1
            if not count:
                return

    def _recentre(self, parent: Candidate) -> None:
        """Try each variable with a fitted origin, if it has none, and the other way round."""
        form, n = parent.form, self.prior.n
        for i in set(range(n)) - set(self.prior.rate_of.values()):
            toggled = replace(form, centred=tuple(sorted({*form.centred} ^ {i})))
            values = {origin(i): 0.0} | parent.values
            self._attempt(toggled, values, parent, True)
            for row, term in form.terms:
                if i not in form.centred and not any(term.powers) and not term.factors:
                    rest = toggled.with_row(row, set(form.rows[row]) - {term})
                    middle = {origin(i): float(np.median(self.samples.states[:, i]))}
                    self._attempt(rest, values | middle, parent, False)

    def _next(self) -> tuple[Candidate, int] | None:
        """The best form with a rate that has not yet been varied, given its other rates."""
        ranked = self.pool.ranked()
        limit = self.pool.score(ranked[0]) + _WORTH_IMPROVING
        for place, candidate in enumerate(ranked):
            if place >= 3 and self.pool.score(candidate) > limit:
                break
            rows = sorted(candidate.form.open_rows, key=lambda row: self._turns(row))
            for row in rows:
                if (candidate.form, row) not in self._improved:
                    return candidate, row
        return None

    def _turns(self, row: int) -> float:
        taken = sum(improved == row for _, improved in self._improved)
        return 3 * taken + 2 if row in self.prior.rate_of else taken

    def advance(self, hurry: bool) -> None:
        """Vary one rate, and now and then lengthen the segments. Sets `finished`."""
        before, rows = self.pool.best, len(self.blank.open_rows)
        moved = self._improve()
        self._moves += 1
        self._stale = self._stale + 1 if self.pool.best is before else 0
        if (self._moves % rows == 0 or not moved) and self.lengthen(hurry or self._stale >= rows):
            self._stale = 0
        else:
            self.finished = not moved or self._stale > _PATIENCE * rows + 2

    def conclude(self) -> None:
        """Unless chaos forbids it, move on to whole trajectories. Try the best law's parts."""
        best, program = self.pool.best, self.pool.best.program
        if len(self.pool.segments) > len(self.samples.runs):
            estimate, chaotic = lengthen(self.shooter, program, best.estimate)
            if estimate.ok and not chaotic and not is_chaotic(self.shooter, program, estimate, 300):
                self._move_to(self.pool.samples, replace(best, estimate=estimate))
        parent = self.pool.best
        for _ in range(_SIMPLIFICATIONS):
            forms = [
                parent.form.with_row(row, set(parent.form.rows[row]) - {term})
                for row, term in parent.form.terms
                if len(parent.form.rows[row]) > 1
            ]
            for form in forms:
                self.pool.attempt(
                    form, parent.values, parent.estimate.starts, iterations=8, hopeless=True
                )
            simpler = [self.pool.candidates[f] for f in forms if f in self.pool.candidates]
            if not simpler:
                return
            parent = min(simpler, key=self.pool.score)

    def _improve(self) -> bool:
        """Make one move. Returns False if there is none left to make."""
        if (move := self._next()) is None:
            return False
        parent, row = move
        if not any(form == parent.form for form, _ in self._improved):
            self._recentre(parent)
        self._improved.add((parent.form, row))
        self._graft(parent, row, self.proposer.from_law(self.pool, parent, row), _FITS_A_MOVE, True)
        if seeds := self._seeds.get(parent.form.centred):
            self._graft(parent, row, iter(seeds[row]), 2, near=False)
        return True

    def lengthen(self, eager: bool) -> bool:
        """Move on to the longest segments that the best law can follow, and to better weights."""
        pool, best = self.pool, self.pool.best
        current, samples = best.estimate, pool.samples
        while len(current.segments) > len(samples.runs):
            longer = self.shooter.descend(best.program, self.shooter.joined(current, 3), 15, 0.1)
            if not longer.ok:
                break
            before, after = (np.sqrt(pool.variances(e.predicted)) for e in (current, longer))
            if (after > np.maximum(1.3 * before, 0.3 if eager else 0.03)).any():
                break
            if is_chaotic(self.shooter, best.program, longer, 300):
                break
            current = longer
        reweigh = not self._reweighted and samples.only_noise_left(current.predicted)
        if current is best.estimate and not reweigh:
            return False
        if reweigh:
            self._reweighted, samples = True, weighted_by_residual(samples, current.predicted)
        self._move_to(samples, replace(best, estimate=current))
        return True

    def _move_to(self, samples: Samples, leader: Candidate) -> None:
        old = self.pool
        self.shooter = Shooter(samples, NOISE_FLOOR, steps_per_sample=8, work=self.shooter.work)
        self.pool = Pool(self.shooter, leader.estimate.segments, self.prior)
        if self.pool.attempt(leader.form, leader.values, leader.estimate.starts) is None:
            self.pool = old
            return
        self._improved.clear()
        for candidate in old.ranked()[:_CARRIED]:
            self._attempt(candidate.form, candidate.values, leader, True)
