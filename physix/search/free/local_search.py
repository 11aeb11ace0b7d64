"""Local search among the forms of one order: which form to vary next, and by which move.

The usual move replaces one rate of a good form by the best suggestions of a sparse regression. When
that has stopped helping, the search restarts with bolder moves: edits inside functions, rare terms,
all rates at once, and crossover between forms.

In the calls to the fitter, `near` says that a form's starting values are already close.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physix.numerics.samples import NOISE_FLOOR
from physix.search.free.crossover import by_symmetry, crossovers
from physix.search.free.edits import edits
from physix.search.free.form_fitter import FormFitter
from physix.search.free.forms import FittedForm, Form, Suggestion, Term
from physix.search.free.pool import NOISE_FREE, Pool, PoolFit
from physix.search.free.seeding import Seeder
from physix.search.free.space import FormDraft, values_of
from physix.search.free.term_sets import TermSet

POOR_FIT = 0.05
"""A law that leaves this share of the variance has not followed the data."""

# The linearised fit ranks forms only roughly, so several are simulated.
_FITS_PER_MOVE = 10
_CROSSOVERS = 16
_EDITS = 40
# So many edits are made one upon another.
_EDIT_ROUNDS = 3
# A form this many nats behind the best is no longer built on, unless it is among the first few.
_WORTH_IMPROVING = 10.0
_ALWAYS_IMPROVED = 3
# On noise-free data, a rate of this many nats may stand in for a function, and gets more fits.
_LONG_RATE = 10.0
# So many forms of an earlier search are fitted again.
_RESUMED_FORMS = 10
# So many spreads from zero, the origin of a variable may well be arbitrary.
_FAR_FROM_ZERO = 4.0

Parent = PoolFit[FormDraft]


class LocalSearch:
    def __init__(self, fitter: FormFitter) -> None:
        self.fitter = fitter
        self.space = fitter.space
        self.rows = fitter.space.rows
        self.finished = False
        self._seeder = Seeder(fitter)
        self._varied: set[tuple[Parent, int]] = set()
        self._proposed: set[tuple[Parent, tuple[int, ...], TermSet]] = set()
        self._moves_by_row: Counter[int] = Counter()
        self._restarted_from: set[Form] = set()
        self._moves_without_gain = 0

    @property
    def pool(self) -> Pool[FormDraft]:
        return self.fitter.pool

    # The three stages, which the scheduler calls.

    def start(self, earlier: Sequence[FittedForm]) -> None:
        """From `earlier` forms if one still explains the data, and otherwise from a spline."""
        fitter = self.fitter
        resumable = [each for each in earlier if len(each.form.rows) == len(self.space.variables)]
        if resumable:
            for form, values in resumable[:_RESUMED_FORMS]:
                fitter.attempt(form, values, None, near=False)
            fitter.lengthen(eager=False)
            if self.pool.only_noise_left:
                self._seeder.from_spline(TermSet.MONOMIALS, fitter.origins_at_median)
                self._improve_polynomial()
                return
        self._start_afresh()

    def advance(self, hurry: bool) -> None:
        """Vary one rate, and now and then lengthen the segments. Sets `finished`."""
        best_before = self.pool.best
        if not self.pool.only_noise_left:
            self._seeder.from_full_polynomial()
        move = self._next_move()
        if move:
            self._vary(*move)

        # A round varies each rate once.
        round_length = len(self.rows)
        round_is_over = not move or self._moves_by_row.total() % round_length == 0
        if round_is_over:
            self._find_fluxes()
        if self.pool.best is best_before:
            self._moves_without_gain += 1
        else:
            self._moves_without_gain = 0

        has_stalled = self._moves_without_gain >= round_length
        if round_is_over and self.fitter.lengthen(eager=hurry or has_stalled):
            self._improve_polynomial()
            self._moves_without_gain = 0
            return
        self.finished = not move or self._moves_without_gain >= self._patience * round_length
        if has_stalled and self.pool.best.draft.form not in self._restarted_from:
            self._restart()

    def approximate(self) -> None:
        """Where no law leaves only noise, improve on the best simple one."""
        if self.pool.only_noise_left:
            return
        for row in 2 * self.rows:
            leader = self.pool.leader
            terms = leader.draft.form.rows[row]
            additions = [
                Suggestion({row: (*terms, term)}, {term.coefficient(row): 0.0})
                for term in self.fitter.library.commonest(row)
                if term not in terms and row not in self.space.rate_of
            ]
            self.fitter.try_suggestions(leader, additions, 2 * len(additions), near=True)
            self._vary(self.pool.leader, row)

    # The state of the search.

    @property
    def _positions(self) -> list[int]:
        """The variables that are not the rate of another."""
        rates = self.space.rate_of.values()
        return [i for i in range(len(self.space.variables)) if i not in rates]

    @property
    def _far_from_zero(self) -> tuple[int, ...]:
        samples = self.fitter.samples
        is_far = np.abs(samples.medians) > _FAR_FROM_ZERO * samples.spreads
        return tuple(i for i in self._positions if is_far[i])

    @property
    def _is_exact(self) -> bool:
        return bool(self.pool.best.unexplained.max() < NOISE_FLOOR**2)

    @property
    def _patience(self) -> int:
        """How many rounds may pass without a gain."""
        if self._is_exact:
            return 2
        return 3 if self.pool.only_noise_left else 5

    def _next_move(self) -> tuple[Parent, int] | None:
        """The best form with a rate that has not yet been varied, and that rate."""
        ranked = self.pool.ranked()
        limit = self.pool.score(ranked[0]) + _WORTH_IMPROVING
        # Where x' is measured, it seldom needs more than that one term.
        has_measured_rate = self.space.rate_of

        def turn_of(row: int) -> int:
            return self._moves_by_row[row] + (2 if row in has_measured_rate else 0)

        rows = sorted(self.rows, key=turn_of)
        for rank, fit in enumerate(ranked):
            if rank >= _ALWAYS_IMPROVED and self.pool.score(fit) > limit:
                return None
            for row in rows:
                if rank > 0 and row in has_measured_rate:
                    continue
                if (fit, row) not in self._varied:
                    return fit, row
        return None

    # The usual moves.

    def _start_afresh(self) -> None:
        """Polynomials have a head start: few of them fit by chance, and they are cheap to try."""
        fitter = self.fitter
        seeder = self._seeder
        for term_set in fitter.term_sets:
            seeder.from_spline(term_set, fitter.origins_at_median)
            if self._far_from_zero and term_set != TermSet.RATIONAL:
                for origins in (fitter.origins_at_median, fitter.origins_under_data):
                    seeder.from_spline(term_set, origins, centred=self._far_from_zero)
            # A poor fit, or one variable far worse than another, may mean a poor spline.
            unexplained = self.pool.best.unexplained
            if unexplained.max() > min(POOR_FIT, 100 * (unexplained.min() + NOISE_FREE)):
                seeder.from_full_polynomial()
            fitter.lengthen(eager=False)
            self._improve_polynomial()
        seeder.from_common_forces()
        if not self.pool.only_noise_left:
            seeder.from_spline(TermSet.WIDE, fitter.origins_at_median)
            fitter.lengthen(eager=False)

    def _vary(self, parent: Parent, row: int) -> None:
        """Try other terms for one rate: from a regression, from other rates, and from the seeds."""
        fitter = self.fitter
        form = parent.draft.form
        if (parent, row) in self._varied or not fitter.has_work_left():
            return
        self._toggle_origins(parent)
        self._varied.add((parent, row))

        # With few variables a fit is cheap, and there are few moves to make.
        fits = _FITS_PER_MOVE + 16 // len(self.space.variables) ** 2
        rate_cost = sum(fitter.library.cost(term, row) for term in form.rows[row])
        if parent.unexplained.max() < NOISE_FREE and rate_cost > _LONG_RATE:
            fits *= 3

        # The sets beyond monomials take turns.
        term_sets = fitter.term_sets[1:]
        may_need_rare_terms = form.has_rare_function or not self.pool.only_noise_left
        if row not in self.space.rate_of and may_need_rare_terms:
            term_sets = [TermSet.WIDE, *term_sets]
        self._propose(parent, [row], term_sets[self._moves_by_row[row] % len(term_sets)], fits)
        self._moves_by_row[row] += 1

        fitter.try_suggestions(parent, by_symmetry(parent, row, self.space), 1, near=False)
        seeds = self._seeder.seeds.get(form.centred)
        if seeds:
            fitter.try_suggestions(parent, seeds[row], 2, near=False)

    def _propose(self, parent: Parent, rows: list[int], term_set: TermSet, fits: int) -> None:
        """Fit the best subsets of a regression about `parent`, unless that has been done."""
        move = (parent, tuple(rows), term_set)
        if move in self._proposed or not self.fitter.has_work_left():
            return
        self._proposed.add(move)
        suggestions = self.fitter.proposer.about_law(self.pool, parent, rows, term_set)
        self.fitter.try_suggestions(parent, suggestions, fits, near=True)

    def _toggle_origins(self, parent: Parent) -> None:
        """Try each variable with a fitted origin, if it has none, and the other way round."""
        fitter = self.fitter
        form = parent.draft.form
        values = values_of(parent)
        constant_term = Term((0,) * len(self.space.names))
        # An amount has a true zero.
        keeps_zeros = fitter.kinetic and self.pool.only_noise_left
        for i in self._far_from_zero if keeps_zeros else self._positions:
            toggled = replace(form, centred=tuple(sorted({*form.centred} ^ {i})))
            if fitter.has_tried(toggled):
                continue
            fitter.attempt(toggled, {self.space.origin(i): 0.0} | values, parent, near=True)
            if i in form.centred:
                continue
            # A new origin may take the place of a constant term.
            for row in self.rows:
                if constant_term in form.rows[row]:
                    fitter.attempt(toggled.without(row, constant_term), values, parent, near=False)

    def _improve_polynomial(self) -> None:
        """Vary each rate of the best polynomial twice, among monomials alone."""
        usual_centrings = ((), self._far_from_zero)

        def is_polynomial(form: Form) -> bool:
            return form.is_polynomial and bool(form.terms) and form.centred in usual_centrings

        for row in 2 * self.rows:
            parent = next(
                (fit for fit in self.pool.ranked() if is_polynomial(fit.draft.form)), None
            )
            if parent:
                fits = 2 if row in self.space.rate_of else _FITS_PER_MOVE
                self._propose(parent, [row], TermSet.MONOMIALS, fits)
        self._find_fluxes()

    def _find_fluxes(self) -> None:
        """Among amounts, vary all rates at once, so that a term can leave one and enter another."""
        if not self.fitter.kinetic or self._is_exact:
            return
        parent = next(fit for fit in self.pool.ranked() if not fit.draft.form.centred)
        self._propose(parent, self.rows, TermSet.KINETIC, 2 * _FITS_PER_MOVE)

    # The bolder moves.

    def _restart(self) -> None:
        best = self.pool.best
        self._restarted_from.add(best.draft.form)
        if self._is_exact and best.draft.form.is_polynomial:
            return
        self._edit()
        if not self._is_exact:
            self._try_rare_terms()
        if not self._is_exact and self.pool.best is best:
            self._choose_all_rates_afresh(best)
        if self.pool.best is not best:
            self._moves_without_gain = 0
            self.finished = False

    def _edit(self) -> None:
        """Go on from each edit that gains, since a composed term may be several edits away."""
        fitter = self.fitter
        parent = None
        for _ in range(_EDIT_ROUNDS):
            if parent is self.pool.best or not fitter.has_work_left():
                return
            parent = self.pool.best
            suggestions = edits(parent, self.space, fitter.samples)
            fitter.try_suggestions(parent, suggestions, _EDITS, near=True, prune=True)

    def _try_rare_terms(self) -> None:
        """In each rate. Then try the plainest functions in place of those that it has."""
        for row in self.rows:
            if row in self.space.rate_of:
                continue
            self._propose(self.pool.best, [row], TermSet.WIDE, 2 * _FITS_PER_MOVE)
            if any(term.factors for term in self.pool.best.draft.form.rows[row]):
                self._propose(self.pool.best, [row], TermSet.BARE_FUNCTIONS, _FITS_PER_MOVE)

    def _choose_all_rates_afresh(self, best: Parent) -> None:
        """Varying one rate at a time cannot undo a wrong idea that several of them share."""
        fitter = self.fitter
        # Later restarts try monomials alone, to save work.
        term_sets = fitter.term_sets if len(self._restarted_from) < 3 else [TermSet.MONOMIALS]
        for term_set in term_sets:
            if fitter.has_work_left():
                self._seeder.from_law(best, term_set)
        self._improve_polynomial()
        suggestions = crossovers(self.pool, fitter.library)
        fitter.try_suggestions(self.pool.best, suggestions, _CROSSOVERS, near=True)
