"""Local search among forms of one order: which form to vary next, and by which move."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from physix.numerics.samples import NOISE_FLOOR
from physix.search.free.edits import crossings, edits, mirrored
from physix.search.free.forms import FittedForm, Form, Sketch, Term, values_of
from physix.search.free.pool import CLEAN, Pool, PoolFit
from physix.search.free.proposals import Suggestion
from physix.search.free.seeding import Seeder
from physix.search.free.trials import Trials
from physix.search.free.vocabulary import Breadth

# A law that leaves this share of the variance has not followed the data.
ASTRAY = 0.05
# The linearised fit ranks forms only roughly, so several are simulated.
_FITS_A_MOVE = 10
# Mixes of good rates that are tried when varying one at a time has stalled.
_CROSSINGS = 16
# Changes to the best law's functions and terms that are tried then.
_EDITS = 40
# So many are made one upon another.
_EDITS_IN_TURN = 3
# A form this many nats behind the best is no longer built on.
_WORTH_IMPROVING = 10.0
# On clean data, a rate of this many nats may stand in for a function, and gets more fits.
_LONG_RATE = 10.0
# So many forms of an earlier search are fitted again.
_RESUMED = 10
# So many spreads from zero, the origin of a variable may well be arbitrary.
_FAR = 4.0


class Explorer:
    def __init__(self, trials: Trials) -> None:
        self.trials, self.frame = trials, trials.frame
        self.rows = trials.frame.rows
        self.finished = False
        self._seeder = Seeder(self.trials)
        self._varied: set[tuple[PoolFit[Sketch], int]] = set()
        self._proposed: set[tuple[PoolFit[Sketch], tuple[int, ...], Breadth]] = set()
        self._turns: Counter[int] = Counter()
        self._restarted: set[Form] = set()
        self._stale = 0

    @property
    def pool(self) -> Pool[Sketch]:
        return self.trials.pool

    def start(self, earlier: Sequence[FittedForm]) -> None:
        """From `earlier` forms if one still explains the data, and otherwise from a curve."""
        ours = [each for each in earlier if len(each.form.rows) == len(self.frame.variables)]
        for form, values in ours[:_RESUMED]:
            self.trials.attempt(form, values, None, near=False)
        if ours:
            self.trials.lengthen(eager=False)
        if ours and self.pool.only_noise_left:
            self._seeder.from_curve((), self.trials.middles, Breadth.PLAIN)
            self._improve_polynomial()
            return
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Polynomials have a head start: few of them fit by chance, and they are cheap to try."""
        for breadth in self.trials.breadths:
            self._seeder.from_curve((), self.trials.middles, breadth)
            if self._far and breadth != Breadth.RATIONAL:
                for origins in (self.trials.middles, self.trials.floors):
                    self._seeder.from_curve(self._far, origins, breadth)
            left = self.pool.best.unexplained
            # One variable far worse than another may hold a transient that the curve missed.
            if left.max() > min(ASTRAY, 100 * (left.min() + CLEAN)):
                self._seeder.from_polynomial()
            self.trials.lengthen(eager=False)
            self._improve_polynomial()
        self._seeder.from_common_forces()
        if not self.pool.only_noise_left:
            self._seeder.from_curve((), self.trials.middles, Breadth.WIDE)
            self.trials.lengthen(eager=False)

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
        if self._stale >= rows and self.pool.best.draft.form not in self._restarted:
            self._restart()

    def approximate(self) -> None:
        """Where no law leaves only noise, improve on the best simple one."""
        for row in () if self.pool.only_noise_left else 2 * self.rows:
            leader, trials = self.pool.leader, self.trials
            terms = leader.draft.form.rows[row]
            additions = [
                Suggestion({row: (*terms, term)}, {term.coefficient(row): 0.0})
                for term in trials.vocabulary.commonest(row)
                if term not in terms and row not in self.frame.rate_of
            ]
            trials.substitute(leader, additions, 2 * len(additions), near=True)
            self._vary(self.pool.leader, row)

    @property
    def _positions(self) -> list[int]:
        """The variables that are not rates."""
        return [i for i in range(len(self.frame.variables)) if i not in self.frame.rate_of.values()]

    @property
    def _far(self) -> tuple[int, ...]:
        middles, spreads = self.trials.middles, self.trials.samples.spreads
        return tuple(
            i for i in self._positions if abs(middles[self.frame.origin(i)]) > _FAR * spreads[i]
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

    def _restart(self) -> None:
        """Choose all rates afresh: varying one at a time cannot undo an idea that they share."""
        best = self.pool.best
        self._restarted.add(best.draft.form)
        if self._exact and best.draft.form.plain:
            return
        self._edit()
        if not self._exact:
            self._widen()
        if not self._exact and self.pool.best is best:
            self._reseed(best)
        if self.pool.best is not best:
            self._stale, self.finished = 0, False

    def _widen(self) -> None:
        """Try the rarest terms in each rate, and then the plainest in place of its functions."""
        for row in self.rows:
            if row in self.frame.rate_of:
                continue
            self._propose(self.pool.best, [row], Breadth.WIDE, 2 * _FITS_A_MOVE)
            if any(term.factors for term in self.pool.best.draft.form.rows[row]):
                self._propose(self.pool.best, [row], Breadth.BARE, _FITS_A_MOVE)

    def _reseed(self, best: PoolFit[Sketch]) -> None:
        trials = self.trials
        for breadth in trials.breadths[: None if len(self._restarted) < 3 else 1]:
            if trials.allow():
                self._seeder.from_law(best, breadth)
        self._improve_polynomial()
        mixes = crossings(self.pool, trials.vocabulary)
        trials.substitute(self.pool.best, mixes, _CROSSINGS, near=True)

    def _edit(self) -> None:
        """Go on from each edit that gains, since a composed term may be several edits away."""
        trials, parent = self.trials, None
        for _ in range(_EDITS_IN_TURN):
            if parent is self.pool.best or not trials.allow():
                return
            parent = self.pool.best
            changes = edits(parent, self.frame, trials.samples)
            trials.substitute(parent, changes, _EDITS, near=True, prune=True)

    def _improve_polynomial(self) -> None:
        for row in 2 * self.rows:
            forms = ((fit, fit.draft.form) for fit in self.pool.ranked())
            plain = (
                f
                for f, form in forms
                if form.plain and form.terms and form.centred in ((), self._far)
            )
            if parent := next(plain, None):
                count = 2 if row in self.frame.rate_of else _FITS_A_MOVE
                self._propose(parent, [row], Breadth.PLAIN, count)
        self._find_fluxes()

    def _find_fluxes(self) -> None:
        """Among amounts, vary all rates of the best law at once."""
        if self.trials.kinetic and not self._exact:
            parent = next(fit for fit in self.pool.ranked() if not fit.draft.form.centred)
            self._propose(parent, self.rows, Breadth.KINETIC, 2 * _FITS_A_MOVE)

    def _propose(
        self, parent: PoolFit[Sketch], rows: list[int], breadth: Breadth, count: int
    ) -> None:
        trials, move = self.trials, (parent, tuple(rows), breadth)
        if move not in self._proposed and trials.allow():
            self._proposed.add(move)
            suggestions = trials.proposer.from_law(self.pool, parent, rows, breadth)
            trials.substitute(parent, suggestions, count, near=True)

    def _next(self) -> tuple[PoolFit[Sketch], int] | None:
        """The best form with a rate that has not yet been varied."""
        ranked, turns = self.pool.ranked(), self._turns
        limit = self.pool.score(ranked[0]) + _WORTH_IMPROVING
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

    def _vary(self, parent: PoolFit[Sketch], row: int) -> None:
        trials, form = self.trials, parent.draft.form
        if (parent, row) in self._varied or not trials.allow():
            return
        self._recentre(parent)
        self._varied.add((parent, row))
        # With few variables a fit is cheap, and there are few moves to make.
        count = _FITS_A_MOVE + 16 // len(self.frame.variables) ** 2
        cost = sum(trials.vocabulary.cost(term, row) for term in form.rows[row])
        if parent.unexplained.max() < CLEAN and cost > _LONG_RATE:
            count *= 3
        rich = trials.breadths[1:]
        may_need_rare_terms = form.holds_apparatus or not self.pool.only_noise_left
        if row not in self.frame.rate_of and may_need_rare_terms:
            rich = [Breadth.WIDE, *rich]
        self._propose(parent, [row], rich[self._turns[row] % len(rich)], count)
        self._turns[row] += 1
        trials.substitute(parent, mirrored(parent, row, self.frame), 1, near=False)
        if seeds := self._seeder.seeds.get(form.centred):
            trials.substitute(parent, seeds[row], 2, near=False)

    def _recentre(self, parent: PoolFit[Sketch]) -> None:
        """Try each variable with a fitted origin, if it has none, and the other way round."""
        form, constant = parent.draft.form, Term((0,) * len(self.frame.names))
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
