"""The search among forms of one order: seed from a curve, then improve one rate at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from physix.numerics.samples import Samples
from physix.search.crossing import crossings, mirrored
from physix.search.forms import Form, Term, coefficient, origin
from physix.search.pool import Candidate, Pool
from physix.search.prior import Prior
from physix.search.proposals import Suggestion
from physix.search.residuals import NOISE_FLOOR
from physix.search.seeding import Seeder
from physix.search.trials import Trials

_FITS_A_MOVE, _CROSSINGS = 10, 16
# A form this many nats behind the best is no longer built on.
_WORTH_IMPROVING = 10.0
# So many spreads from zero, the origin of a variable may well be arbitrary.
_FAR = 4.0
# Shares of the variance: data is clean if a law can leave less than one, and a law that leaves
# more than the other has not followed it.
_CLEAN, _ASTRAY = 1e-6, 0.05
# On clean data, a rate of this many nats may stand in for a function, and gets more fits.
_LONG_RATE, _DEEPER = 10.0, 3


class Explorer:
    def __init__(self, samples: Samples, prior: Prior, allow: Callable[[], bool]) -> None:
        self.trials, self.prior = Trials(samples, prior, allow), prior
        self.rows = self.trials.blank.open_rows
        self.finished = False
        self._seeder = Seeder(self.trials)
        self._varied: set[tuple[Candidate, int, bool]] = set()
        self._turns: Counter[int] = Counter()
        self._rethought: set[Form] = set()
        self._stale = 0

    @property
    def pool(self) -> Pool:
        return self.trials.pool

    def start(self) -> None:
        """Polynomials have a head start: few of them fit by chance, and they are cheap to try."""
        for plain in (True, False):
            for centred in dict.fromkeys([(), self._far]):
                self._seeder.from_curve(centred, self.trials.middles, plain)
            if self._far:
                self._seeder.from_curve(self._far, self.trials.floors, plain)
            left = self.pool.best.unexplained
            # One variable far worse than another may hold a transient that the curve missed.
            if left.max() > min(_ASTRAY, 100 * (left.min() + _CLEAN)):
                self._seeder.from_polynomial()
            self.trials.lengthen(eager=False)
            self._improve_polynomial()
        self._seeder.from_textbook()

    def advance(self, hurry: bool) -> None:
        """Vary one rate, and now and then lengthen the segments. Sets `finished`."""
        before, rows = self.pool.best, len(self.rows)
        if not self.pool.only_noise_left:
            self._seeder.from_polynomial()
        if move := self._next():
            self._vary(*move)
        self._stale = self._stale + 1 if self.pool.best is before else 0
        round_over = not move or self._turns.total() % rows == 0
        if round_over and self.trials.lengthen(hurry or self._stale >= rows):
            self._improve_polynomial()
            self._stale = 0
        else:
            self.finished = not move or self._stale >= self._patience * rows
        if self._stale >= rows and self.pool.best.form not in self._rethought and not self._exact:
            self._rethink()

    def approximate(self) -> None:
        """Where no law leaves only noise, improve on the best simple one."""
        for row in () if self.pool.only_noise_left else 2 * self.rows:
            leader, trials = self.pool.leader, self.trials
            additions = [
                Suggestion((*leader.form.rows[row], term), {coefficient(row, term): 0.0})
                for term in trials.proposer.commonest(trials.blank, row)
                if term not in leader.form.rows[row] and row not in self.prior.rate_of
            ]
            trials.graft(leader, row, additions, 2 * len(additions), near=True)
            self._vary(self.pool.leader, row)

    @property
    def _positions(self) -> list[int]:
        """The variables that are not rates."""
        return [i for i in range(self.prior.n) if i not in self.prior.rate_of.values()]

    @property
    def _far(self) -> tuple[int, ...]:
        middles, spreads = self.trials.middles, self.trials.samples.spreads
        return tuple(i for i in self._positions if abs(middles[origin(i)]) > _FAR * spreads[i])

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
        trials, best = self.trials, self.pool.best
        self._rethought.add(best.form)
        for plain in (True, False) if len(self._rethought) < 3 else (True,):
            if trials.allow():
                self._seeder.from_law(best, plain)
        self._improve_polynomial()
        for form, values in islice(crossings(self.pool), _CROSSINGS):
            trials.attempt(form, values, best, near=True)
        if self.pool.best is not best:
            self._stale, self.finished = 0, False

    def _improve_polynomial(self) -> None:
        for row in 2 * self.rows:
            plain = (c for c in self.pool.ranked() if c.form.plain and c.form.terms)
            parent = next((c for c in plain if c.form.centred in ((), self._far)), None)
            if parent and (parent, row, True) not in self._varied and self.trials.allow():
                self._varied.add((parent, row, True))
                suggestions = self.trials.proposer.from_law(self.pool, parent, row, plain=True)
                count = 2 if row in self.prior.rate_of else _FITS_A_MOVE
                self.trials.graft(parent, row, suggestions, count, near=True)

    def _next(self) -> tuple[Candidate, int] | None:
        """The best form with a rate that has not yet been varied."""
        ranked, turns = self.pool.ranked(), self._turns
        limit = self.pool.score(ranked[0]) + _WORTH_IMPROVING
        # A position's rate seldom needs more than the variable that measures it.
        rows = sorted(self.rows, key=lambda row: turns[row] + 2 * (row in self.prior.rate_of))
        for place, candidate in enumerate(ranked):
            if place >= 3 and self.pool.score(candidate) > limit:
                break
            for row in rows:
                settled = row in self.prior.rate_of and place > 0
                if not settled and (candidate, row, False) not in self._varied:
                    return candidate, row
        return None

    def _vary(self, parent: Candidate, row: int) -> None:
        trials = self.trials
        if (parent, row, False) in self._varied or not trials.allow():
            return
        self._recentre(parent)
        self._varied.add((parent, row, False))
        self._turns[row] += 1
        suggestions = trials.proposer.from_law(self.pool, parent, row, plain=False)
        # With few variables a fit is cheap, and there are few moves to make.
        count = _FITS_A_MOVE + 16 // self.prior.n**2
        cost = sum(self.prior.term_cost(term, row) for term in parent.form.rows[row])
        stand_in = parent.unexplained.max() < _CLEAN and cost > _LONG_RATE
        trials.graft(parent, row, suggestions, count * (_DEEPER if stand_in else 1), near=True)
        trials.graft(parent, row, mirrored(parent, row), 1, near=False)
        if seeds := self._seeder.seeds.get(parent.form.centred):
            trials.graft(parent, row, seeds[row], 2, near=False)

    def _recentre(self, parent: Candidate) -> None:
        """Try each variable with a fitted origin, if it has none, and the other way round."""
        form, constant = parent.form, Term((0,) * self.prior.n)
        for i in self._positions:
            toggled = replace(form, centred=tuple(sorted({*form.centred} ^ {i})))
            if toggled in self.pool.attempts:
                continue
            self.trials.attempt(toggled, {origin(i): 0.0} | parent.values, parent, near=True)
            for row in self.rows:
                if i not in form.centred and constant in form.rows[row]:
                    shifted = toggled.without(row, constant)
                    self.trials.attempt(shifted, parent.values, parent, near=False)
