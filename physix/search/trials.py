"""Putting suggested forms to the test, on segments that lengthen as the laws get better."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from physix.numerics.horizon import JOINED, is_chaotic, lengthen, whole
from physix.numerics.samples import Samples
from physix.numerics.shooting import Shooter
from physix.search.forms import Form, origin
from physix.search.pool import LONG, Candidate, Pool
from physix.search.prior import Prior
from physix.search.proposals import Proposer, Suggestion
from physix.search.residuals import NOISE_FLOOR, weighted_by_residual

# How many forms are fitted again when segments or weights change. Long data gets fewer.
_CARRIED = 16
# Time constants in a segment, about fifteen cycles. In longer ones a new form slips a cycle.
_LONGEST = 100
# Damping cannot be seen in this many segments, so there is no use in lingering on them.
_MANY = 100
# No longer segments either where an error in the start grows this much.
_CHAOTIC_GROWTH = 300
# A leading suggestion that ended this many nats behind may have had a poor start.
_LEADING, _SUSPECT = 3, 20.0
# Spreads between the lowest value and the first guess at a floor.
_UNDER = 0.1


class Trials:
    """`allow` is asked before each fit whether there is work to spare."""

    def __init__(self, samples: Samples, prior: Prior, allow: Callable[[], bool]) -> None:
        self.samples, self.prior, self.allow = samples, prior, allow
        self.short = samples.short_segments()
        self.states = samples.states
        """The best guess at the true states, from which short segments start."""
        self.pool = Pool(
            _shooter(samples, samples.unexplained(self.states), 0.0), self.short, prior
        )
        self.proposer = Proposer(samples, prior)
        self.blank = Form(((),) * prior.n, tuple(samples.rate_of.items()))
        self.middles = {origin(i): float(x) for i, x in enumerate(samples.middles)}
        floors = self.states.min(axis=0) - _UNDER * samples.spreads
        self.floors = {origin(i): float(x) for i, x in enumerate(floors)}
        """Like `middles`, a guess at each origin: that of an amount, which is never negative."""
        self.long = len(samples.t) > LONG
        """Whether fits are so dear that fewer must do."""
        self.count = 0
        self._reweighted = False
        self.pool.attempt(self.blank, {}, self.states[self.short[:, 0]])

    @property
    def work(self) -> float:
        return self.pool.shooter.work + self.proposer.work

    def attempt(
        self, form: Form, values: Mapping[str, float], parent: Candidate | None, near: bool
    ) -> None:
        """Fit `form`. `near` says that `values` suit the whole length of the segments."""
        if self.allow():
            self.count += 1
            pool, values = self.pool, {**self.middles, **values}
            starts = parent.estimate.starts if parent else self.states[pool.segments[:, 0]]
            if not near or pool.attempt(form, values, starts) is None:
                pool.attempt(form, values, starts, (self.short, self.states[self.short[:, 0]]))

    def graft(
        self, parent: Candidate, row: int, suggestions: Iterable[Suggestion], count: int, near: bool
    ) -> None:
        """Try `count` new suggestions in place of one rate of `parent`."""
        count = -(-count // 2) if self.long else count
        for rank, suggestion in enumerate(islice(suggestions, 6 * count)):
            form = parent.form.with_row(row, suggestion.terms)
            if form not in self.pool.attempts or (near and rank < _LEADING and self.suspect(form)):
                self.attempt(form, {**parent.values, **suggestion.values}, parent, near)
                if not (count := count - 1):
                    return

    def suspect(self, form: Form) -> bool:
        pool, known = self.pool, self.pool.candidates.get(form)
        close = known and pool.score(known) < pool.score(pool.best) + _SUSPECT
        return not close and pool.attempts.get(form, 0) < 3

    def lengthen(self, eager: bool) -> bool:
        """Move on to the longest segments that the best law can follow, and to better weights."""
        pool, best = self.pool, self.pool.best
        current, samples, shooter = best.estimate, pool.samples, pool.shooter
        eager |= len(current.segments) > _MANY
        while len(current.segments) > len(samples.runs):
            joined = shooter.joined(current, JOINED)
            lengths = np.diff(samples.t[joined.segments - [0, 1]])
            if np.median(lengths) > _LONGEST * self.samples.time_constant:
                break
            longer = shooter.descend(best.program, joined, 15, 0.1)
            if not longer.ok or is_chaotic(shooter, best.program, longer, _CHAOTIC_GROWTH):
                break
            before, after = (np.sqrt(pool.variances(e.predicted)) for e in (current, longer))
            if (after > np.maximum(1.3 * before, 0.3 if eager else 0.03)).any():
                break
            current = longer
        if not self._reweighted and samples.only_noise_left(current.predicted):
            self._reweighted, samples = True, weighted_by_residual(samples, current.predicted)
        elif current is best.estimate:
            return False
        return self._move_to(samples, replace(best, estimate=current), gently=False)

    def make_whole(self) -> bool:
        """Move on to whole trajectories, unless chaos forbids it."""
        pool, best = self.pool, self.pool.leader
        if len(pool.segments) == len(self.samples.runs):
            return False
        if is_chaotic(
            pool.shooter, best.program, whole(pool.shooter, best.estimate), _CHAOTIC_GROWTH
        ):
            return False
        estimate = lengthen(pool.shooter, best.program, best.estimate)[0]
        return estimate.ok and self._move_to(pool.samples, replace(best, estimate=estimate), True)

    def _move_to(self, samples: Samples, leader: Candidate, gently: bool) -> bool:
        old, starts = self.pool, leader.estimate.starts
        left = np.minimum(leader.unexplained, self.samples.unexplained(self.samples.states))
        new = Pool(_shooter(samples, left, old.shooter.work), leader.estimate.segments, self.prior)
        new.attempt(self.blank, {}, starts)
        if new.attempt(leader.form, leader.values, starts) is None:
            return False
        self.pool, ranked = new, old.ranked()
        gently |= len(old.segments) > JOINED**2 * len(new.segments)
        plain = [candidate for candidate in ranked if candidate.form.plain]
        rough = sorted(ranked, key=old.rough_score)
        carried = _CARRIED // 4 if self.long else _CARRIED
        for candidate in rough[: carried // 2 + 2] + plain[:2] + ranked[:carried]:
            if candidate.form not in new.attempts and self.allow():
                rehearsal = (old.segments, candidate.estimate.starts) if gently else None
                new.attempt(candidate.form, candidate.values, starts, rehearsal)
        return True


def _shooter(samples: Samples, unexplained: np.ndarray, work: float) -> Shooter:
    """No more exact than what is `unexplained` warrants, and quick to give up a stiff form."""
    tolerance = 2e-7 if unexplained.min() < 1e-9 else 1e-6
    if len(samples.t) > LONG and unexplained.min() > 1e-5:
        tolerance = 3e-6
    return Shooter(samples, NOISE_FLOOR, tolerance, 6 + 4000 // len(samples.t), work=work)
