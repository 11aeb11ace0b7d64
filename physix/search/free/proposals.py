"""Suggesting terms for a rate, by sparse regression on the linearised fit.

`linearisation.py` gives each term's effect on the samples, and `subset_selection.py` finds the
subsets of terms that explain most. This module sets the regression up, and turns its subsets into
suggestions with starting values, for a simulation to test.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, product, zip_longest

import numpy as np

from physix.numerics.integration.assembler import compile_equation
from physix.numerics.samples import NOISE_FLOOR, Samples
from physix.search.free.dictionary import Dictionary, TermBlock
from physix.search.free.forms import Constant, Factor, Form, Suggestion, Term, power_of
from physix.search.free.linearisation import (
    Cells,
    LinearResponse,
    projected_out,
    response_about_law,
    response_about_spline,
)
from physix.search.free.pool import NOISE_FREE, Pool, PoolFit
from physix.search.free.space import FormDraft, values_of
from physix.search.free.subset_selection import (
    SAMPLE_DISCOUNTS,
    Regression,
    ScoredSubset,
    Scoring,
    ranked_subsets,
)
from physix.search.free.term_blocks import related_terms, threshold_blocks
from physix.search.free.term_sets import TermLibrary, TermSet, with_inputs
from physix.selection.free_forms import prices

# The most terms in a rate. The beam stops long before, unless each new term keeps gaining.
_MOST_TERMS = 10
# With no noise each term does gain, and a long polynomial would stand in for a function.
_MOST_TERMS_IF_NOISE_FREE = 7
# Subsets of terms kept at each size. A wider beam finds few that a simulation would keep.
_BEAM_WIDTH = 48
# Along a spline the errors are far from independent: a run counts as this many samples.
_SAMPLES_PER_SPLINE = 40
# What a constant is taken to cost before it is fitted: with no law yet, and the range with one.
_FIRST_CONSTANT_COST = 3
_CONSTANT_COST_RANGE = (2.5, 6.0)
_MOST_RATES_IN_A_FLUX = 3

Direction = tuple[int, ...]
"""The sign with which a term enters each rate, or 0."""


@dataclass(frozen=True, eq=False)
class _Offer:
    """Some terms of a dictionary, each to enter the rates in one direction with one coefficient."""

    direction: Direction
    terms: np.ndarray
    """Their numbers in the dictionary."""
    costs: np.ndarray
    positive: np.ndarray
    """Whether the coefficient has to be positive."""


class Proposer:
    """`work` counts its time in the units of `Shooter.work`."""

    def __init__(self, library: TermLibrary) -> None:
        self.library = library
        self.samples = library.samples
        self.space = library.space
        self.work = 0.0

    def common_pairs(self, row: int) -> Iterator[Suggestion]:
        """Each pair of the commonest terms. However they fit, people expect them as rivals."""
        terms = self.library.commonest(row)
        dictionary = Dictionary([TermBlock(term.factors, [term.powers]) for term in terms])
        table = dictionary.table(self.samples.t, self.library.quantities, {})
        scales = np.abs(table).max(axis=0) + 1e-300
        table = table / scales
        for pair in combinations(range(len(terms)), 2):
            sizes = np.linalg.lstsq(table[:, pair], self.samples.slopes[:, row])[0]
            values = {
                terms[i].coefficient(row): size / scales[i]
                for i, size in zip(pair, sizes, strict=True)
            }
            yield Suggestion({row: [terms[i] for i in pair]}, values)

    def about_spline(
        self, empty: Form, values: Mapping[Constant, float], segments: np.ndarray, term_set: TermSet
    ) -> dict[int, Iterator[Suggestion]]:
        """For each rate on its own. `values` holds the origins and known constants of `empty`."""
        samples = self.samples
        cells = Cells.along(samples, segments, samples.states)
        states = _kept_positive(cells.smoothed(samples), samples)
        slopes = cells.smoothed(samples, derivative=1)
        inputs = cells.inputs(samples)

        origins = self.library.origins(empty, values)
        dictionary = self.library.dictionary(term_set, origins)
        table = dictionary.table(cells.middles, with_inputs(states, inputs) - origins, {})
        draft = self.space.draft(empty)
        constants = [values[constant] for constant in draft.constants.values()]
        known_rates = compile_equation(draft.equation).evaluate(
            constants, cells.middles, states, inputs
        )

        by_row = {}
        for row in self.space.rows:
            response, target = response_about_spline(samples, cells, row, slopes)
            # The known terms explain part of the target, and their constants are free to follow.
            of_known = response.to(row, np.nan_to_num(known_rates[:, row]))
            target = target - of_known[:, 0]
            costs = (
                self.library.costs(dictionary, row)
                + _FIRST_CONSTANT_COST * dictionary.constant_counts
            )
            offers = [self._offer_for_rate(row, dictionary, costs, term_set)]
            regression = _regression(response, dictionary, table, offers, target, of_known[:, 1:])
            scoring = Scoring(
                costs=offers[0].costs,
                samples=min(len(target), _SAMPLES_PER_SPLINE * len(samples.runs)),
                noise=response.scatter + len(target) * NOISE_FLOOR**2,
                most_terms=self._most_terms(term_set),
                exchange_rounds=_exchange_rounds(term_set),
            )
            subsets = regression.search(scoring, 2 * _BEAM_WIDTH)
            self.work += regression.work + 4e-3 * table.size
            by_row[row] = _suggestions(regression, subsets, scoring.samples, dictionary, offers)
        return by_row

    def about_law(
        self,
        pool: Pool[FormDraft],
        parent: PoolFit[FormDraft],
        rows: Sequence[int],
        term_set: TermSet,
        afresh: bool = False,
    ) -> Iterator[Suggestion]:
        """For some rates of `parent`, with the constants of the other rates free to follow.

        `afresh` takes only the curves from `parent`, and none of its terms.
        """
        estimate = parent.estimate
        variances = pool.variances(estimate.predicted)
        weights = pool.samples.weights / np.sqrt(variances)
        linearised = response_about_law(pool.shooter, parent.draft.equation, estimate, weights)
        if linearised is None:
            return iter(())
        response, cells, states = linearised
        t = cells.middles
        inputs = cells.inputs(self.samples)
        rates = parent.program.evaluate(estimate.constants, t, states, inputs)
        target, nuisance = _target_and_nuisance(parent, rows, response, rates)
        if not np.isfinite(target).all():
            return iter(())

        # The terms on offer: first the present ones and their relatives, then the standard set.
        form = self.space.empty_form if afresh else parent.draft.form
        values = values_of(parent)
        origins = self.library.origins(form, values)
        quantities = with_inputs(states, inputs) - origins
        standard = self.library.dictionary(term_set, origins)
        steps = dict(zip(values, 0.7 * parent.constants.sizes, strict=True))
        related = related_terms(form, rows, values, steps, standard)
        present = [term for row in rows for term in form.rows[row]]
        if term_set == TermSet.WIDE:
            related = Dictionary(
                [*related.blocks, *threshold_blocks(present, values, t, quantities)]
            )
        dictionary = Dictionary([*related.blocks, *standard.blocks])
        table = dictionary.table(t, quantities, values)

        constants_cost, _ = pool.constants_cost(parent)
        cost_per_constant = np.clip(constants_cost / max(1, len(values)), *_CONSTANT_COST_RANGE)
        costs_by_row = {}
        for row in rows:
            elsewhere = [term for other_row, term in form.terms if other_row != row]
            term_costs = [self.library.costs(part, row, elsewhere) for part in (related, standard)]
            costs_by_row[row] = (
                np.concatenate(term_costs) + cost_per_constant * dictionary.constant_counts
            )
        offers = self._offers(form, dictionary, costs_by_row, term_set)

        regression = _regression(response, dictionary, table, offers, target, nuisance)
        counts = np.count_nonzero(weights, axis=0)
        scoring = Scoring(
            costs=np.concatenate([offer.costs for offer in offers]),
            samples=pool.independent_share * counts.sum(),
            noise=response.scatter + float(counts @ (NOISE_FLOOR**2 / variances)),
            most_terms=max(len(present), self._most_terms(term_set) * len(rows)),
            exchange_rounds=_exchange_rounds(term_set),
        )
        seeds = [
            regression.subset_of(terms) for terms in _starting_subsets(len(present), len(rows))
        ]
        subsets = regression.search(scoring, _BEAM_WIDTH, seeds)
        self.work += 3000 + regression.work + 8e-3 * table.size + 2e-3 * regression.columns.size
        return _suggestions(regression, subsets, scoring.samples, dictionary, offers)

    def _most_terms(self, term_set: TermSet) -> int:
        is_noise_free = self.samples.unexplained(self.samples.states).min() < NOISE_FREE
        if is_noise_free and term_set != TermSet.KINETIC:
            return _MOST_TERMS_IF_NOISE_FREE
        return _MOST_TERMS

    def _offer_for_rate(
        self, row: int, dictionary: Dictionary, costs: np.ndarray, term_set: TermSet
    ) -> _Offer:
        """Those with a finite cost. In kinetics, only a term that holds an amount can lower it."""
        terms = np.flatnonzero(costs < np.inf)
        positive = np.zeros(len(terms), bool)
        if term_set in (TermSet.KINETIC, TermSet.RATIONAL):
            positive = np.array([not _holds(dictionary.terms[i], row) for i in terms], bool)
        direction = power_of(row, len(self.space.variables))
        return _Offer(direction, terms, costs[terms], positive)

    def _offers(
        self,
        form: Form,
        dictionary: Dictionary,
        costs_by_row: Mapping[int, np.ndarray],
        term_set: TermSet,
    ) -> list[_Offer]:
        """The terms that the rates hold now, then new ones for each, and then fluxes between them.

        The dictionary begins with those present terms, rate after rate.
        """
        n = len(self.space.variables)
        present_count = sum(len(form.rows[row]) for row in costs_by_row)
        present = []
        new = []
        first = 0
        for row, costs in costs_by_row.items():
            own = first + np.arange(len(form.rows[row]))
            first += len(own)
            present.append(_Offer(power_of(row, n), own, costs[own], np.zeros(len(own), bool)))

            is_taken = np.array([term in form.rows[row] for term in dictionary.terms])
            is_taken[:present_count] = True
            new.append(
                self._offer_for_rate(row, dictionary, np.where(is_taken, np.inf, costs), term_set)
            )

        if len(costs_by_row) == n > 1:
            per_further_rate = prices.ANY_TERM + prices.REPEATED_TERM + prices.SAME_COEFFICIENT
            for direction, terms in _fluxes(dictionary.terms, n):
                terms = terms[terms >= present_count]
                changed = np.flatnonzero(direction).tolist()
                costs = np.min([costs_by_row[row][terms] for row in changed], axis=0)
                costs = costs + per_further_rate * (len(changed) - 1)
                new.append(_Offer(direction, terms, costs, np.ones(len(terms), bool)))
        return present + new


def _kept_positive(states: np.ndarray, samples: Samples) -> np.ndarray:
    """A spline may dip under zero where the data does not, and so rule out roots and logarithms."""
    lowest = np.where(samples.weights > 0, samples.observed, np.inf).min(axis=0)
    is_always_positive = (lowest > 0) & (lowest < np.inf)
    return np.where(is_always_positive, np.maximum(states, lowest / 2), states)


def _target_and_nuisance(
    parent: PoolFit[FormDraft], rows: Sequence[int], response: LinearResponse, rates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What new terms for `rows` have to explain, and the effects of the constants that stay.

    The target is the residual, plus what the present terms of `rows` now explain. `rates` holds
    each rate of `parent` in each cell, with its derivatives by the constants.
    """
    form = parent.draft.form
    values = values_of(parent)
    by_constant = np.sum([response.to(i, rates[:, i, 1:]) for i in range(len(form.rows))], axis=0)

    coefficients = {term.coefficient(row) for row in rows for term in form.rows[row]}
    removed = [value if constant in coefficients else 0.0 for constant, value in values.items()]
    target = response.residual + by_constant @ removed

    inner = {c for row in rows for term in form.rows[row] for c in term.constants}
    inner -= {c for row, term in form.terms if row not in rows for c in term.constants}
    stays = [constant not in coefficients and constant not in inner for constant in values]
    return target, by_constant[:, stays]


def _starting_subsets(present_count: int, rate_count: int) -> Iterator[tuple[int, ...]]:
    """Nearly all of the present terms and, for a single rate, also few of them."""
    sizes = {present_count, present_count - 1, present_count - 2}
    if rate_count == 1:
        sizes |= {1, 2}
    for size in sorted(sizes):
        yield from combinations(range(present_count), max(size, 0))


def _exchange_rounds(term_set: TermSet) -> int:
    """The wide set holds many similar terms, among which a beam alone misses the best."""
    return 3 if term_set == TermSet.WIDE else 0


def _holds(term: Term, variable: int) -> bool:
    in_factors = any(factor.argument[0][variable] for factor in term.factors if factor.argument)
    return bool(term.powers[variable]) or in_factors


def _fluxes(terms: Sequence[Term], n: int) -> Iterator[tuple[Direction, np.ndarray]]:
    """Each way to change several of `n` amounts, and the terms that hold all that it drains."""
    holds = np.array([term.powers[:n] for term in terms]) > 0
    for direction in product((0, 1, -1), repeat=n):
        if -1 in direction and 1 < np.count_nonzero(direction) <= _MOST_RATES_IN_A_FLUX:
            drained = np.less(direction, 0)
            yield direction, np.flatnonzero(holds[:, drained].all(axis=1))


def _regression(
    response: LinearResponse,
    dictionary: Dictionary,
    table: np.ndarray,
    offers: Sequence[_Offer],
    target: np.ndarray,
    nuisance: np.ndarray,
) -> Regression:
    """Of `target` on the offers' terms, with the `nuisance` columns always in the model."""
    effects = [
        response.to(each.direction, table[:, dictionary.columns(each.terms)]) for each in offers
    ]
    columns, target = projected_out(nuisance, np.hstack(effects), target)
    shapes = dictionary.shapes[np.concatenate([offer.terms for offer in offers])]
    positive = np.concatenate([offer.positive for offer in offers])
    return Regression(columns, target, shapes, positive)


def _suggestions(
    regression: Regression,
    subsets: list[ScoredSubset],
    samples: float,
    dictionary: Dictionary,
    offers: Sequence[_Offer],
) -> Iterator[Suggestion]:
    """The subsets as suggestions, with the next best of several rankings in turn."""
    # For each term of the regression: its direction, and its number in the dictionary.
    offered = [(offer.direction, index) for offer in offers for index in offer.terms.tolist()]
    rows = np.flatnonzero(np.any([offer.direction for offer in offers], axis=0)).tolist()
    rankings = [ranked_subsets(subsets, samples / discount) for discount in SAMPLE_DISCOUNTS]

    # A constant inside a function is only roughly in place yet, so a poor score may be unfair.
    # One more ranking has the best subset for each choice of functions.
    by_functions: dict[frozenset[tuple[Factor, ...]], ScoredSubset] = {}
    for scored in rankings[1]:
        terms = [dictionary.terms[offered[number][1]] for number in scored.subset]
        by_functions.setdefault(frozenset(term.factors for term in terms if term.factors), scored)
    rankings.append(list(by_functions.values()))

    in_turn = filter(None, chain.from_iterable(zip_longest(*rankings)))
    for scored in dict.fromkeys(in_turn):
        try:
            solution = regression.solve(scored.subset)
        except np.linalg.LinAlgError:  # Its terms repeat each other.
            continue
        terms_by_row: dict[int, list[Term]] = {row: [] for row in rows}
        values: dict[Constant, float] = {}
        for number, (size, atom, moves) in solution.items():
            direction, index = offered[number]
            changed = [row for row in rows if direction[row]]
            term = dictionary.terms[index].owned_by(changed[0])
            point = dictionary.grids[index][atom]
            values |= zip(term.constants, point[:, 0] + moves * point[:, 1], strict=False)
            for row in changed:
                terms_by_row[row].append(term)
                coefficient = term.coefficient(row)
                values[coefficient] = values.get(coefficient, 0.0) + direction[row] * size
        yield Suggestion(terms_by_row, values)
