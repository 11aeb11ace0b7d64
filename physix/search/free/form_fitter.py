"""Fitting the forms that a search suggests, by multiple shooting.

At first the segments are short, so that poor forms can be fitted too. As the best law improves they
are lengthened, and the best forms so far move to a new pool on the longer segments.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from physix.equations.equation import Equation
from physix.errors import InputError
from physix.numerics.fitting.continuation import (
    JOIN_FACTOR,
    as_whole_runs,
    is_chaotic,
    join_segments,
    lengthen_segments,
)
from physix.numerics.fitting.initial_guess import Guesser
from physix.numerics.fitting.shooting import LONG_RECORD, Estimate
from physix.numerics.integration.program import Program
from physix.numerics.noise_weights import weighted_by_residual
from physix.numerics.samples import Samples
from physix.search.free.forms import Constant, Form, Suggestion, name_of
from physix.search.free.pool import Pool, PoolFit
from physix.search.free.proposals import Proposer
from physix.search.free.space import FormDraft, SearchSpace, values_of
from physix.search.free.term_sets import TermLibrary, TermSet
from physix.selection.dataset import Dataset

# A move ends after this share of all the work, so that stiff or long forms do not use up the rest.
_SHARE_PER_MOVE = 0.05
# The first few suggestions of a move get another start if they ended this many nats behind.
_LEADING_SUGGESTIONS = 3
_FAR_BEHIND = 20.0
_MOST_ATTEMPTS = 3
# So many forms are fitted again when the segments or the weights change.
_FORMS_CARRIED_OVER = 16
# In time constants: about fifteen cycles. In longer segments a new form slips a cycle.
_LONGEST_SEGMENT = 100.0
# Damping cannot be seen in so many segments, so they are lengthened early.
_MANY_SEGMENTS = 100
# Segments get no longer where an error in the start would grow this much.
_CHAOTIC_GROWTH = 300.0
# For pruning: a form fits as closely within so many nats, and a term is weak under this z-score.
_AS_CLOSE = 6.0
_WEAK_TERM = 3.5
# The first guess at the zero of an amount lies so many spreads under its lowest value.
_UNDER_LOWEST = 0.1


def allowed_work(dataset: Dataset, effort: float) -> float:
    """As `Shooter.work` counts it, so that no result depends on load. Most searches need less."""
    wanted = 1.8e6 * len(dataset.measured) + 1000 * dataset.samples.observed.size
    return effort * min(wanted, 6.5e6)


class FormFitter:
    """`has_work_left` is asked before each fit. `work` is that of the whole search."""

    def __init__(
        self, dataset: Dataset, space: SearchSpace, work: float, has_work_left: Callable[[], bool]
    ) -> None:
        self.dataset = dataset
        self.space = space
        self.has_work_left = has_work_left
        self._work_per_move = _SHARE_PER_MOVE * work
        self._is_reweighted = False
        self.forms_fitted = 0

        names = space.variables
        samples = dataset.with_hidden_rates(
            {names[x]: names[v] for x, v in space.hidden_rate_of.items()}
        )
        self.samples = samples
        self.is_long = len(samples.t) > LONG_RECORD
        """Whether fits are so slow that fewer must do."""
        self.short_segments = samples.short_segments()
        self.states = samples.states
        """The best guess at the true states, from which short segments start."""
        self.pool: Pool[FormDraft] = Pool.empty(dataset, samples, self.short_segments)
        self.library = TermLibrary(samples, space, self.pool.form_costs)
        self.proposer = Proposer(self.library)

        self.kinetic = self.pool.form_costs.kinetic
        rational = [TermSet.RATIONAL] if self.kinetic else []
        self.term_sets = [TermSet.MONOMIALS, *rational, TermSet.FUNCTIONS]
        """Those that suit the data, the likeliest first."""

        # Two guesses at each variable's origin: as for a swing, and as for an amount.
        lows = samples.states.min(axis=0) - _UNDER_LOWEST * samples.spreads
        self.origins_at_median = {space.origin(i): float(x) for i, x in enumerate(samples.medians)}
        self.origins_under_data = {space.origin(i): float(x) for i, x in enumerate(lows)}

        empty = space.draft(space.empty_form)
        guess = (
            _matched_to_slopes(empty.equation, samples, space.stated) if space.known_terms else {}
        )
        self.known_values = {empty.constants[name]: value for name, value in guess.items()}
        """First guesses at the constants of the terms that the user gave."""
        if not self.pool.attempt(empty, guess, self._states_at(self.short_segments)):
            raise InputError("The known terms cannot be simulated along this data.")

    @property
    def work(self) -> float:
        return self.pool.shooter.work + self.proposer.work

    def has_tried(self, form: Form) -> bool:
        return self.space.draft(form) in self.pool.attempts

    def is_worth_trying(self, form: Form) -> bool:
        """Whether it is untried, or may have had a poor start."""
        pool = self.pool
        draft = self.space.draft(form)
        fit = pool.fits.get(draft)
        if fit and pool.score(fit) < pool.score(pool.best) + _FAR_BEHIND:
            return False
        return pool.attempts[draft] < _MOST_ATTEMPTS

    def attempt(
        self, form: Form, values: Mapping[Constant, float], parent: PoolFit | None, near: bool
    ) -> None:
        """Fit `form`, from the starts of `parent` if there is one.

        `near` says that `values` are good enough for the pool's segments. Otherwise, or if that
        fails, the fit begins on short segments.
        """
        if not self.has_work_left():
            return
        self.forms_fitted += 1
        draft = self.space.draft(form)
        all_values = {**self.origins_at_median, **self.known_values, **values}
        by_name = {name_of(constant).name: value for constant, value in all_values.items()}
        starts = parent.estimate.starts if parent else self._states_at(self.pool.segments)
        if near and self.pool.attempt(draft, by_name, starts):
            return
        short = (self.short_segments, self._states_at(self.short_segments))
        self.pool.attempt(draft, by_name, starts, short_first=short)

    def try_suggestions(
        self,
        parent: PoolFit[FormDraft],
        suggestions: Iterable[Suggestion],
        fits: int,
        near: bool,
        prune: bool = False,
    ) -> None:
        """Fit up to that many new forms, each with a suggestion in place of rates of `parent`."""
        fits_left = math.ceil(fits / 2) if self.is_long else fits
        parent_values = values_of(parent)
        work_limit = self.work + self._work_per_move
        for rank, suggestion in enumerate(islice(suggestions, 6 * fits_left)):
            is_leading = rank < _LEADING_SUGGESTIONS
            if not is_leading and self.work > work_limit:
                return
            form = parent.draft.form.with_rows(suggestion.rows)
            if self.has_tried(form) and not (near and is_leading and self.is_worth_trying(form)):
                continue
            self.attempt(form, {**parent_values, **suggestion.values}, parent, near)
            if prune:
                self._prune(form)
            fits_left -= 1
            if not fits_left:
                return

    def _prune(self, form: Form) -> None:
        """Backward elimination: while `form` fits as closely as the best, drop its weakest term."""
        pool = self.pool
        while True:
            fit = pool.fits.get(self.space.draft(form))
            if not (fit and self.has_work_left()):
                return
            if (
                pool.independent_share * (fit.estimate.misfit - pool.best.estimate.misfit)
                > _AS_CLOSE
            ):
                return
            z_scores = fit.constants.z_scores()
            by_term = {
                (row, term): z_scores[name_of(term.coefficient(row)).name]
                for row, term in form.terms
                if len(form.rows[row]) > 1
            }
            if not by_term or min(by_term.values()) > _WEAK_TERM:
                return
            row, weakest = min(by_term, key=by_term.__getitem__)
            form = form.without(row, weakest)
            if self.has_tried(form):
                return
            self.attempt(form, values_of(fit), fit, near=True)

    def lengthen(self, eager: bool) -> bool:
        """Move to the longest segments that the best law can follow, and to better weights.

        `eager` accepts a far larger misfit on them. Returns whether the pool was replaced.
        """
        best = self.pool.best
        samples = self.pool.samples
        eager = eager or len(best.estimate.segments) > _MANY_SEGMENTS
        estimate = best.estimate
        while len(estimate.segments) > len(samples.runs):
            longer = self._on_longer_segments(best.program, estimate, eager)
            if longer is None:
                break
            estimate = longer

        if not self._is_reweighted and samples.only_noise_left(estimate.predicted):
            self._is_reweighted = True
            samples = weighted_by_residual(samples, estimate.predicted)
        elif estimate is best.estimate:
            return False
        return self._replace_pool(samples, replace(best, estimate=estimate), in_stages=False)

    def _on_longer_segments(
        self, program: Program, short: Estimate, eager: bool
    ) -> Estimate | None:
        """None if the law cannot follow them."""
        pool = self.pool
        joined = join_segments(self.samples, short, JOIN_FACTOR)
        durations = np.diff(self.samples.t[joined.segments - [0, 1]])
        if np.median(durations) > _LONGEST_SEGMENT * self.samples.time_constant:
            return None
        longer = pool.shooter.minimise(program, joined, iterations=15, min_gain=0.1)
        if not longer.ok or is_chaotic(pool.shooter, program, longer, _CHAOTIC_GROWTH):
            return None
        # Root mean square residuals, in spreads.
        before = np.sqrt(pool.variances(short.predicted))
        after = np.sqrt(pool.variances(longer.predicted))
        acceptable = np.maximum(1.3 * before, 0.3 if eager else 0.03)
        return None if (after > acceptable).any() else longer

    def move_to_whole_runs(self) -> None:
        """Unless chaos forbids it."""
        pool = self.pool
        leader = pool.leader
        if len(pool.segments) == len(self.samples.runs):
            return
        whole = as_whole_runs(self.samples, leader.estimate)
        if is_chaotic(pool.shooter, leader.program, whole, _CHAOTIC_GROWTH):
            return
        estimate, _ = lengthen_segments(pool.shooter, leader.program, leader.estimate)
        if estimate.ok:
            self._replace_pool(pool.samples, replace(leader, estimate=estimate), in_stages=True)

    def _replace_pool(self, samples: Samples, leader: PoolFit[FormDraft], in_stages: bool) -> bool:
        """With one on the segments of `leader`. False if `leader` cannot be fitted there.

        The best other forms are fitted again, `in_stages` from their old segments or at once.
        """
        old = self.pool
        starts = leader.estimate.starts
        noise = min(leader.unexplained.min(), self.samples.unexplained(self.samples.states).min())
        new = Pool.empty(self.dataset, samples, leader.estimate.segments, noise)
        new.shooter.work = old.shooter.work
        new.attempt(self.space.draft(self.space.empty_form), leader.values, starts)
        if new.attempt(leader.draft, leader.values, starts) is None:
            return False
        self.pool = new

        ranked = old.ranked()
        approximations = sorted(ranked, key=old.score_as_approximation)
        polynomials = [fit for fit in ranked if fit.draft.form.is_polynomial]
        carried = _FORMS_CARRIED_OVER // 4 if self.is_long else _FORMS_CARRIED_OVER
        in_stages = in_stages or len(old.segments) > JOIN_FACTOR**2 * len(new.segments)
        for fit in approximations[: carried // 2 + 2] + polynomials[:2] + ranked[:carried]:
            if fit.draft not in new.attempts and self.has_work_left():
                short_first = (old.segments, fit.estimate.starts) if in_stages else None
                new.attempt(fit.draft, fit.values, starts, short_first)
        return True

    def _states_at(self, segments: np.ndarray) -> np.ndarray:
        return self.states[segments[:, 0]]


def _matched_to_slopes(
    equation: Equation, samples: Samples, guess: Mapping[str, float]
) -> dict[str, float]:
    """Constants of plausible size, with those that enter linearly fitted to the samples' slopes."""
    guesser = Guesser(equation, samples)
    likeliest = guesser.draw(0.0) | dict(guess)
    best = guesser.regress(np.array([likeliest[name] for name in equation.constants]))
    return dict(zip(equation.constants, best.constants.tolist(), strict=True))
