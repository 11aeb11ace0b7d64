"""Fitting suggested forms, on segments that lengthen as the laws get better."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from physix.equations.equation import Equation
from physix.errors import InputError
from physix.numerics.initial_guess import Guesser
from physix.numerics.noise_models import weighted_by_residual
from physix.numerics.samples import Samples
from physix.numerics.shooting import JOINED, LONG, is_chaotic, lengthen, whole
from physix.search.free.forms import Constant, Form, Frame, Sketch, name_of, values_of
from physix.search.free.pool import Pool, PoolFit
from physix.search.free.proposals import Proposer, Suggestion
from physix.search.free.vocabulary import Breadth, Vocabulary
from physix.selection.dataset import Dataset

# The share after which a move ends, so that stiff or long forms do not use up the rest.
_ONE_MOVE = 0.05
# A leading suggestion that ended this many nats behind may have had a poor start.
_WORTH_RETRYING = 20.0
# Forms that are fitted again when segments or weights change.
_CARRIED = 16
# In time constants: about fifteen cycles. In longer ones a new form slips a cycle.
_LONGEST_SEGMENT = 100.0
# Damping cannot be seen in so many, so there is no use in lingering on them.
_MANY_SEGMENTS = 100
# Segments get no longer where an error in the start would grow this much.
_CHAOTIC_GROWTH = 300.0
# So many suggestions get another start if they ended far behind.
_LEADING = 3
# A form fits as closely within so many nats, and a term is idle within so many standard errors.
_AS_CLOSE, _IDLE = 6.0, 3.5
# Spreads between the lowest value and the first guess at a floor.
_UNDER = 0.1


def allowed_work(dataset: Dataset, effort: float) -> float:
    """As `Shooter.work` counts it, so that no result depends on load. Most searches need less."""
    wanted = 1.8e6 * len(dataset.measured) + 1000 * dataset.samples.observed.size
    return effort * min(wanted, 6.5e6)


def _regressed(
    equation: Equation, samples: Samples, guess: Mapping[str, float]
) -> dict[str, float]:
    """Constants of plausible size, with those that enter linearly fitted to the samples' slopes."""
    guesser, names = Guesser(equation, samples), equation.constants
    likeliest = guesser.draw(0.0) | dict(guess)
    values = guesser.regress(np.array([likeliest[name] for name in names]))[1]
    return dict(zip(names, values.tolist(), strict=True))


class Trials:
    """`allow` is asked before each fit whether there is work to spare."""

    def __init__(
        self, dataset: Dataset, frame: Frame, work: float, allow: Callable[[], bool]
    ) -> None:
        self.dataset, self.frame, self.allow = dataset, frame, allow
        links = {frame.variables[x]: frame.variables[v] for x, v in frame.hidden.items()}
        self.samples = samples = dataset.with_hidden([*links.values()], links)
        self.short = samples.short_segments()
        self.states = samples.states
        """The best guess at the true states, from which short segments start."""
        self.pool: Pool[Sketch] = Pool.empty(dataset, samples, self.short)
        self.vocabulary = Vocabulary(samples, frame, self.pool.form_costs)
        self.proposer = Proposer(self.vocabulary)
        self.middles = {frame.origin(i): float(x) for i, x in enumerate(samples.middles)}
        floors = self.states.min(axis=0) - _UNDER * samples.spreads
        self.floors = {frame.origin(i): float(x) for i, x in enumerate(floors)}
        """Like `middles`, a guess at each origin: that of an amount, which is never negative."""
        self.long = len(samples.t) > LONG
        """Whether fits are so dear that fewer must do."""
        self.kinetic = self.pool.form_costs.kinetic
        self.breadths = [Breadth.PLAIN, *[Breadth.RATIONAL] * self.kinetic, Breadth.FUNCTIONS]
        """Those that suit the data, the likeliest first."""
        self.count = 0
        self._reweighted = False
        self._work_a_move = _ONE_MOVE * work
        blank = frame.draft(frame.blank)
        guess = _regressed(blank.equation, samples, frame.stated) if frame.known else {}
        self.known = {blank.constants[name]: value for name, value in guess.items()}
        """First guesses at the constants of the known terms."""
        if not self.pool.attempt(blank, guess, self.states[self.short[:, 0]]):
            raise InputError("The known terms cannot be simulated along this data.")

    @property
    def work(self) -> float:
        return self.pool.shooter.work + self.proposer.work

    def tried(self, form: Form) -> bool:
        return self.frame.draft(form) in self.pool.attempts

    def attempt(
        self, form: Form, values: Mapping[Constant, float], parent: PoolFit | None, near: bool
    ) -> None:
        """Fit `form`. `near` says that `values` suit the whole length of the segments."""
        if self.allow():
            self.count += 1
            pool, draft = self.pool, self.frame.draft(form)
            named = {
                name_of(c).name: value
                for c, value in {**self.middles, **self.known, **values}.items()
            }
            starts = parent.estimate.starts if parent else self.states[pool.segments[:, 0]]
            if not near or pool.attempt(draft, named, starts) is None:
                pool.attempt(draft, named, starts, (self.short, self.states[self.short[:, 0]]))

    def substitute(
        self,
        parent: PoolFit[Sketch],
        suggestions: Iterable[Suggestion],
        count: int,
        near: bool,
        prune: bool = False,
    ) -> None:
        """Try `count` new suggestions in place of some rates of `parent`."""
        count, values = -(-count // 2) if self.long else count, values_of(parent)
        limit = self.work + self._work_a_move
        for rank, suggestion in enumerate(islice(suggestions, 6 * count)):
            if rank >= _LEADING and self.work > limit:
                return
            form = parent.draft.form.with_rows(suggestion.rows)
            if not self.tried(form) or (near and rank < _LEADING and self.worth_retrying(form)):
                self.attempt(form, {**values, **suggestion.values}, parent, near)
                if prune:
                    self.prune(form)
                if not (count := count - 1):
                    return

    def prune(self, form: Form) -> None:
        """If `form` fits as closely as the best law, try it without its idle terms, one by one."""
        pool = self.pool
        while (fit := pool.fits.get(self.frame.draft(form))) and self.allow():
            if pool.trust * (fit.estimate.misfit - pool.best.estimate.misfit) > _AS_CLOSE:
                return
            certainty = fit.constants.certainty()
            spare = [(row, term) for row, term in form.terms if len(form.rows[row]) > 1]
            scores = {each: certainty[name_of(each[1].coefficient(each[0])).name] for each in spare}
            if not scores or min(scores.values()) > _IDLE:
                return
            form = form.without(*min(scores, key=scores.__getitem__))
            if self.tried(form):
                return
            self.attempt(form, values_of(fit), fit, near=True)

    def worth_retrying(self, form: Form) -> bool:
        """Whether it is untried, or may have had a poor start."""
        pool, draft = self.pool, self.frame.draft(form)
        known = pool.fits.get(draft)
        close = known and pool.score(known) < pool.score(pool.best) + _WORTH_RETRYING
        return not close and pool.attempts.get(draft, 0) < 3

    def lengthen(self, eager: bool) -> bool:
        """Move on to the longest segments that the best law can follow, and to better weights."""
        pool, best = self.pool, self.pool.best
        current, samples, shooter = best.estimate, pool.samples, pool.shooter
        eager |= len(current.segments) > _MANY_SEGMENTS
        while len(current.segments) > len(samples.runs):
            joined = shooter.joined(current, JOINED)
            lengths = np.diff(samples.t[joined.segments - [0, 1]])
            if np.median(lengths) > _LONGEST_SEGMENT * self.samples.time_constant:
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
        pool, best, shooter = self.pool, self.pool.leader, self.pool.shooter
        if len(pool.segments) == len(self.samples.runs):
            return False
        if is_chaotic(shooter, best.program, whole(shooter, best.estimate), _CHAOTIC_GROWTH):
            return False
        estimate = lengthen(shooter, best.program, best.estimate)[0]
        return estimate.ok and self._move_to(pool.samples, replace(best, estimate=estimate), True)

    def _move_to(self, samples: Samples, leader: PoolFit[Sketch], gently: bool) -> bool:
        old, starts = self.pool, leader.estimate.starts
        left = np.minimum(leader.unexplained, self.samples.unexplained(self.samples.states))
        new = Pool.empty(self.dataset, samples, leader.estimate.segments, left)
        new.shooter.work = old.shooter.work
        new.attempt(self.frame.draft(self.frame.blank), leader.values, starts)
        if new.attempt(leader.draft, leader.values, starts) is None:
            return False
        self.pool, ranked = new, old.ranked()
        gently |= len(old.segments) > JOINED**2 * len(new.segments)
        plain = [fit for fit in ranked if fit.draft.form.plain]
        rough = sorted(ranked, key=old.rough_score)
        carried = _CARRIED // (4 if self.long else 1)
        for fit in rough[: carried // 2 + 2] + plain[:2] + ranked[:carried]:
            if fit.draft not in new.attempts and self.allow():
                warm_up = (old.segments, fit.estimate.starts) if gently else None
                new.attempt(fit.draft, fit.values, starts, warm_up)
        return True
