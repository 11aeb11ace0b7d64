"""The search among forms of one order: seed from a curve, then improve one rate at a time."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from physix.numerics.weighting import NOISE_FLOOR
from physix.search.exploring.seeding import Seeder
from physix.search.exploring.trials import Trials
from physix.search.proposing.edits import edits
from physix.search.proposing.mixes import crossings, mirrored
from physix.search.proposing.proposals import Suggestion
from physix.search.terms.forms import Draft, Form, Term, values_of
from physix.search.terms.vocabulary import Breadth
from physix.selection.pool import Fit, Pool


class Explorer:
    def __init__(self, trials: Trials) -> None:
        self.trials, self.frame, self.budget = trials, trials.frame, trials.budget
        self.rows = trials.frame.rows
        self.finished = False
        self._seeder = Seeder(self.trials)
        self._varied: set[tuple[Fit[Draft], int]] = set()
        self._proposed: set[tuple[Fit[Draft], tuple[int, ...], Breadth]] = set()
        self._turns: Counter[int] = Counter()
        self._rethought: set[Form] = set()
        self._stale = 0

    @property
    def pool(self) -> Pool[Draft]:
        return self.trials.pool

    def start(self) -> None:
        """Polynomials have a head start: few of them fit by chance, and they are cheap to try."""
        for breadth in self.trials.breadths:
            self._seeder.from_curve((), self.trials.middles, breadth)
            if self._far and breadth != Breadth.RATIONAL:
                for origins in (self.trials.middles, self.trials.floors):
                    self._seeder.from_curve(self._far, origins, breadth)
            left = self.pool.best.unexplained
            # One variable far worse than another may hold a transient that the curve missed.
            if left.max() > min(self.budget.astray, 100 * (left.min() + self.pool.prior.clean)):
                self._seeder.from_polynomial()
            self.trials.lengthen(eager=False)
            self._improve_polynomial()
        self._seeder.from_common_forces()

    def advance(self, hurry: bool) -> None:
        """Vary one rate, and now and then lengthen the segments. Sets `finished`."""
        before, rows = self.pool.best, len(self.rows)
        if not self.pool.only_noise_left:
            self._seeder.from_polynomial()
        if move := self._next():
            self._vary(*move)
        if round_over := not move or self._turns.total() % rows == 0:
            self._find_fluxes()
        self._stale = self._stale + 1 if self.pool.best is before else 0
        if round_over and self.trials.lengthen(hurry or self._stale >= rows):
            self._improve_polynomial()
            self._stale = 0
        else:
            self.finished = not move or self._stale >= self._patience * rows
        if self._stale >= rows and self.pool.best.candidate.form not in self._rethought:
            self._rethink()

    def approximate(self) -> None:
        """Where no law leaves only noise, improve on the best simple one."""
        for row in () if self.pool.only_noise_left else 2 * self.rows:
            leader, trials = self.pool.leader, self.trials
            terms = leader.candidate.form.rows[row]
            additions = [
                Suggestion({row: (*terms, term)}, {term.coefficient(row): 0.0})
                for term in trials.vocabulary.commonest(row)
                if term not in terms and row not in self.frame.rate_of
            ]
            trials.graft(leader, additions, 2 * len(additions), near=True)
            self._vary(self.pool.leader, row)

    @property
    def _positions(self) -> list[int]:
        """The variables that are not rates."""
        return [i for i in range(len(self.frame.variables)) if i not in self.frame.rate_of.values()]

    @property
    def _far(self) -> tuple[int, ...]:
        middles, spreads = self.trials.middles, self.trials.samples.spreads
        return tuple(
            i
            for i in self._positions
            if abs(middles[self.frame.origin(i)]) > self.budget.far * spreads[i]
        )

    @property
    def _exact(self) -> bool:
        return bool(self.pool.best.unexplained.max() < NOISE_FLOOR**2)

    @property
    def _patience(self) -> int:
        """How many times each rate may be varied in vain."""
        if self._exact:
            return 2
        return 3 if self.pool.only_noise_left else 5

    def _rethink(self) -> None:
        """Choose all rates afresh: varying one at a time cannot undo an idea that they share."""
        best = self.pool.best
        self._rethought.add(best.candidate.form)
        if self._exact and best.candidate.form.plain:
            return
        self._edit()
        if not self._exact:
            self._reseed(best)
        if self.pool.best is not best:
            self._stale, self.finished = 0, False

    def _reseed(self, best: Fit[Draft]) -> None:
        trials = self.trials
        for breadth in trials.breadths[: None if len(self._rethought) < 3 else 1]:
            if trials.allow():
                self._seeder.from_law(best, breadth)
        self._improve_polynomial()
        mixes = crossings(self.pool, trials.vocabulary)
        trials.graft(self.pool.best, mixes, self.budget.crossings, near=True)

    def _edit(self) -> None:
        """Go on from each edit that gains, since a composed term may be several edits away."""
        trials, parent = self.trials, None
        for _ in range(self.budget.edits_in_turn):
            if parent is self.pool.best or not trials.allow():
                return
            parent = self.pool.best
            changes = edits(parent, self.frame, trials.samples)
            trials.graft(parent, changes, self.budget.edits, near=True, prune=True)

    def _improve_polynomial(self) -> None:
        for row in 2 * self.rows:
            forms = ((fit, fit.candidate.form) for fit in self.pool.ranked())
            plain = (
                f
                for f, form in forms
                if form.plain and form.terms and form.centred in ((), self._far)
            )
            if parent := next(plain, None):
                count = 2 if row in self.frame.rate_of else self.budget.fits_a_move
                self._propose(parent, [row], Breadth.PLAIN, count)
        self._find_fluxes()

    def _find_fluxes(self) -> None:
        """Among amounts, vary all rates of the best law at once."""
        if self.trials.kinetic and not self._exact:
            parent = next(fit for fit in self.pool.ranked() if not fit.candidate.form.centred)
            self._propose(parent, self.rows, Breadth.KINETIC, 2 * self.budget.fits_a_move)

    def _propose(self, parent: Fit[Draft], rows: list[int], breadth: Breadth, count: int) -> None:
        trials, move = self.trials, (parent, tuple(rows), breadth)
        if move not in self._proposed and trials.allow():
            self._proposed.add(move)
            suggestions = trials.proposer.from_law(self.pool, parent, rows, breadth)
            trials.graft(parent, suggestions, count, near=True)

    def _next(self) -> tuple[Fit[Draft], int] | None:
        """The best form with a rate that has not yet been varied."""
        ranked, turns = self.pool.ranked(), self._turns
        limit = self.pool.score(ranked[0]) + self.budget.worth_improving
        # A position's rate seldom needs more than the variable that measures it.
        rows = sorted(self.rows, key=lambda row: turns[row] + 2 * (row in self.frame.rate_of))
        for place, fit in enumerate(ranked):
            if place >= 3 and self.pool.score(fit) > limit:
                break
            for row in rows:
                settled = row in self.frame.rate_of and place > 0
                if not settled and (fit, row) not in self._varied:
                    return fit, row
        return None

    def _vary(self, parent: Fit[Draft], row: int) -> None:
        trials, form = self.trials, parent.candidate.form
        if (parent, row) in self._varied or not trials.allow():
            return
        self._recentre(parent)
        self._varied.add((parent, row))
        # With few variables a fit is cheap, and there are few moves to make.
        count = self.budget.fits_a_move + 16 // len(self.frame.variables) ** 2
        cost = sum(trials.vocabulary.cost(term, row) for term in form.rows[row])
        if parent.unexplained.max() < self.pool.prior.clean and cost > self.budget.long_rate:
            count *= 3
        rich = trials.breadths[1:]
        self._propose(parent, [row], rich[self._turns[row] % len(rich)], count)
        self._turns[row] += 1
        trials.graft(parent, mirrored(parent, row, self.frame), 1, near=False)
        if seeds := self._seeder.seeds.get(form.centred):
            trials.graft(parent, seeds[row], 2, near=False)

    def _recentre(self, parent: Fit[Draft]) -> None:
        """Try each variable with a fitted origin, if it has none, and the other way round."""
        form, constant = parent.candidate.form, Term((0,) * len(self.frame.names))
        values = values_of(parent)
        for i in (
            self._far if self.trials.kinetic and self.pool.only_noise_left else self._positions
        ):
            toggled = replace(form, centred=tuple(sorted({*form.centred} ^ {i})))
            if self.trials.tried(toggled):
                continue
            self.trials.attempt(toggled, {self.frame.origin(i): 0.0} | values, parent, near=True)
            for row in self.rows:
                if i not in form.centred and constant in form.rows[row]:
                    shifted = toggled.without(row, constant)
                    self.trials.attempt(shifted, values, parent, near=False)
