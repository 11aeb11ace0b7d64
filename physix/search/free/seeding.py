"""Choosing all the rates of a form at once, where there is no good form to vary yet.

The regression needs curves to work along. They come from a spline through the data, from a full
polynomial law where the samples are too sparse for a spline, or from the best law so far.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.interpolate import CubicSpline

from physix.numerics.fitting.shooting import Estimate, Shooter, best_of
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.samples import NOISE_FLOOR, Samples
from physix.search.free.form_fitter import FormFitter
from physix.search.free.forms import Constant, Form, Suggestion, Term, monomials
from physix.search.free.pool import Pool, PoolFit
from physix.search.free.space import FormDraft, SearchSpace
from physix.search.free.term_sets import TermSet, with_inputs

# So many leading suggestions are tried for all rates together, and then so many for each rate.
_JOINT_SEEDS = 6
_SEEDS_PER_RATE = 10
# On long data, a law that leaves less of the variance than this is as good a guide as any.
_GOOD_GUIDE = 0.01
# A law that leaves under this many times what the full polynomial does cannot learn from it.
_NEAR_POLYNOMIAL = 1.3
# The full polynomial may have so many constants, and needs so many values for each.
_MOST_CONSTANTS = 60
_VALUES_PER_CONSTANT = 6
_RIDGE = 1e-2


class Seeder:
    def __init__(self, fitter: FormFitter) -> None:
        self.fitter = fitter
        self.space = fitter.space
        self.seeds: dict[tuple[int, ...], dict[int, list[Suggestion]]] = {}
        """The latest suggestions for each rate, by the variables that they centre."""
        self._has_tried_polynomial = False

    def from_spline(
        self, term_set: TermSet, origins: Mapping[Constant, float], centred: tuple[int, ...] = ()
    ) -> None:
        """The variables in `centred` count from their `origins`."""
        fitter = self.fitter
        empty = replace(self.space.empty_form, centred=centred)
        values = {**origins, **fitter.known_values}
        by_row = fitter.proposer.about_spline(empty, values, fitter.short_segments, term_set)
        self._try_seeds(empty, by_row, origins)

    def from_full_polynomial(self) -> None:
        """Where a spline misses quick turns, a law with every monomial may follow them. Once."""
        fitter = self.fitter
        has_good_guide = fitter.is_long and fitter.pool.best.unexplained.max() < _GOOD_GUIDE
        if self._has_tried_polynomial or has_good_guide or self.space.known_terms:
            return
        self._has_tried_polynomial = True
        if len(self.space.names) == 1 or not fitter.has_work_left():
            return
        empty = Pool[FormDraft](fitter.pool.shooter, fitter.short_segments, fitter.pool.form_costs)
        pool = _fit_full_polynomial(empty, self.space)
        if pool is None:
            return
        fitter.states = pool.best.estimate.predicted
        close_enough = _NEAR_POLYNOMIAL * pool.best.unexplained.sum() + NOISE_FLOOR**2
        for term_set in fitter.term_sets:
            if fitter.pool.best.unexplained.sum() > close_enough:
                self._along_curves_of(pool, pool.best, term_set)

    def from_law(self, law: PoolFit[FormDraft], term_set: TermSet) -> None:
        """Along the curves of `law`, in short segments.

        Over long ones the linearised fit is unfair to a form that is stable in another way.
        """
        fitter = self.fitter
        fitter.states = law.estimate.predicted
        segments = fitter.short_segments
        in_segments = replace(law.estimate, segments=segments, starts=fitter.states[segments[:, 0]])
        self._along_curves_of(fitter.pool, replace(law, estimate=in_segments), term_set)

        seeds = self.seeds[()]
        if len(seeds) > 1 and not law.draft.form.centred:
            for suggestions in seeds.values():
                fitter.try_suggestions(law, suggestions, _SEEDS_PER_RATE // 2, near=False)

    def from_common_forces(self) -> None:
        """For a lone position with a hidden rate: every pair of the commonest terms."""
        fitter = self.fitter
        if not self.space.hidden_rate_of or len(self.space.rows) != 1:
            return
        parent = next(fit for fit in fitter.pool.ranked() if not fit.draft.form.centred)
        pairs = list(fitter.proposer.common_pairs(self.space.rows[0]))
        fitter.try_suggestions(parent, pairs, len(pairs), near=False)

    def _along_curves_of(
        self, pool: Pool[FormDraft], guide: PoolFit[FormDraft], term_set: TermSet
    ) -> None:
        proposer = self.fitter.proposer
        by_row = {
            row: proposer.about_law(pool, guide, [row], term_set, afresh=True)
            for row in self.space.rows
        }
        self._try_seeds(self.space.empty_form, by_row, {})

    def _try_seeds(
        self,
        empty: Form,
        by_row: dict[int, Iterator[Suggestion]],
        origins: Mapping[Constant, float],
    ) -> None:
        """The leading suggestions for all rates together, and then the others rate by rate."""
        fitter = self.fitter
        space = self.space
        seeds = {row: list(islice(each, 6 * _SEEDS_PER_RATE)) for row, each in by_row.items()}
        # Where a position's rate is measured, x' = v is the seed for all the joint attempts.
        for position in seeds.keys() & space.rate_of.keys():
            term = space.rate_term(position)
            plain = Suggestion({position: [term]}, {term.coefficient(position): 1.0})
            seeds[position][:0] = [plain] * _JOINT_SEEDS
        self.seeds[empty.centred] = seeds

        seeded: set[FormDraft] = set()
        for one_for_each_rate in islice(zip(*seeds.values(), strict=False), _JOINT_SEEDS):
            form = empty
            values = dict(origins)
            for suggestion in one_for_each_rate:
                form = form.with_rows(suggestion.rows)
                values.update(suggestion.values)
            if space.draft(form) not in seeded and fitter.is_worth_trying(form):
                fitter.attempt(form, values, None, near=False)
            seeded.add(space.draft(form))

        for row, suggestions in seeds.items():
            parent = next((fit for fit in fitter.pool.ranked() if fit.draft in seeded), None)
            if parent is None:
                continue
            tried_before = set(fitter.pool.attempts)
            fits = 2 if row in space.rate_of else _SEEDS_PER_RATE
            fitter.try_suggestions(parent, suggestions, fits, near=False)
            seeded |= set(fitter.pool.attempts) - tried_before


def _fit_full_polynomial(pool: Pool[FormDraft], space: SearchSpace) -> Pool[FormDraft] | None:
    """A pool that holds only that law, on the segments of `pool` or else on shorter ones."""
    samples = pool.samples
    n = len(space.names)
    highest_degree = 3 if n <= 2 else 2
    terms = [
        Term(powers) for degree in range(highest_degree + 1) for powers in monomials(n, degree)
    ]
    rows = [row for row in space.rows if row not in space.rate_of]
    affordable = min(_MOST_CONSTANTS, np.count_nonzero(samples.weights) / _VALUES_PER_CONSTANT)
    if len(terms) * len(rows) > affordable:
        return None
    by_row = {row: terms if row in rows else [space.rate_term(row)] for row in space.rows}
    draft = space.draft(space.empty_form.with_rows(by_row))
    program = compile_equation(draft.equation)

    # First over the shortest of segments, and by plain least squares. With few samples to a cycle
    # the smoother takes the signal for noise, so the samples as they are get a turn too.
    segments = samples.short_segments(time_constants=1.0, fewest_samples=3)
    shooter = Shooter(samples, steps_per_sample=20, tolerance=1e-5)
    raw = np.where(samples.weights > 0, samples.observed, samples.states)
    rough_fits = []
    for states, slopes in ((samples.states, samples.slopes), (raw, _raw_slopes(samples, raw))):
        sizes = _ridge_regression(terms, with_inputs(states, samples.inputs), slopes)
        values = {
            term.coefficient(row): sizes[i, row] for i, term in enumerate(terms) for row in rows
        }
        constants = np.array([values.get(draft.constants[name], 1.0) for name in program.constants])
        start = Estimate(constants, segments, states[segments[:, 0]])
        rough_fits.append(shooter.minimise(program, start, iterations=2, min_gain=1.0))
    start = best_of(*rough_fits)
    if not start.ok:
        start = Estimate(0 * constants, segments, raw[segments[:, 0]])
    best = shooter.minimise(program, start, iterations=20, min_gain=1.0)
    pool.shooter.work += shooter.work
    if not best.ok:
        return None

    by_name = dict(zip(program.constants, best.constants, strict=True))
    for target in (pool, Pool[FormDraft](pool.shooter, segments, pool.form_costs)):
        if target.attempt(draft, by_name, best.predicted[target.segments[:, 0]], iterations=15):
            return target
    return None


def _raw_slopes(samples: Samples, states: np.ndarray) -> np.ndarray:
    """Of a spline that passes through every sample."""
    slopes = samples.slopes.copy()
    for first, end in samples.stretches:
        t, distinct = np.unique(samples.t[first:end], return_index=True)
        if len(t) > 3:
            slopes[first:end] = CubicSpline(t, states[first + distinct])(samples.t[first:end], 1)
    return slopes


def _ridge_regression(terms: list[Term], quantities: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """The coefficient of each monomial in each rate."""
    table = np.stack([(quantities**term.powers).prod(axis=1) for term in terms], axis=1)
    scales = np.abs(table).max(axis=0) + 1e-300
    table /= scales
    gram = table.T @ table + _RIDGE**2 * np.eye(len(terms))
    return np.linalg.solve(gram, table.T @ slopes) / scales[:, None]
