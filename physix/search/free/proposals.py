"""Forms worth simulating: the best subsets of terms in a linearised fit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, product, zip_longest

import numpy as np

from physix.numerics.program import compile_equation
from physix.numerics.samples import NOISE_FLOOR
from physix.search.free.dictionary import Dictionary, TermBlock, related_terms, threshold_blocks
from physix.search.free.forms import Constant, Factor, Form, Sketch, Term, power_of, values_of
from physix.search.free.linearisation import Cells, Response, about_curve, about_law, apart
from physix.search.free.pool import CLEAN, Pool, PoolFit
from physix.search.free.subset_selection import DOUBTS, Regression, ScoredSubset, Scoring
from physix.search.free.vocabulary import Breadth, Vocabulary, with_inputs

# The most terms in a rate. The beam stops long before, unless each new term keeps gaining.
_TERMS = 10
# With no noise each term does gain, and a long polynomial would stand in for a function.
_TERMS_IF_CLEAN = 7
# Subsets of terms kept at each size. A wider beam finds few that a simulation would keep.
_BEAM = 48
# Along a smooth curve the errors are far from independent: a run counts as this many.
_CURVE_SAMPLES = 40
# The least and the most that a constant is taken to cost, before it is fitted.
_CONSTANT_COSTS = (2.5, 6.0)
Direction = tuple[int, ...]
"""The sign with which a term enters each rate, or 0."""
_MOST_CHANGED = 3


@dataclass(frozen=True)
class Suggestion:
    """New terms for some rates, with starting values for their constants."""

    rows: Mapping[int, Sequence[Term]]
    values: Mapping[Constant, float]


@dataclass(frozen=True, eq=False)
class _Offers:
    """Terms of a dictionary, each to enter the rates in one direction with one coefficient."""

    direction: Direction
    terms: np.ndarray
    costs: np.ndarray
    positive: np.ndarray
    """Whether the coefficient has to be."""


class Proposer:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.samples, self.frame = vocabulary, vocabulary.samples, vocabulary.frame
        self.work = 0.0

    def common_pairs(self, row: int) -> Iterator[Suggestion]:
        """However they fit, these are the rivals that people expect."""
        samples, terms = self.samples, self.vocabulary.commonest(row)
        blocks = [TermBlock(term.factors, [term.powers]) for term in terms]
        table = Dictionary(blocks).table(samples.t, self.vocabulary.quantities, {})
        norms = np.abs(table).max(axis=0) + 1e-300
        for pair in map(list, combinations(range(len(terms)), 2)):
            sizes = np.linalg.lstsq((table / norms)[:, pair], samples.slopes[:, row])[0]
            chosen = {terms[i]: size / norms[i] for i, size in zip(pair, sizes, strict=True)}
            yield Suggestion({row: [*chosen]}, {t.coefficient(row): c for t, c in chosen.items()})

    def from_curve(
        self, blank: Form, values: Mapping[Constant, float], segments: np.ndarray, breadth: Breadth
    ) -> dict[int, Iterator[Suggestion]]:
        """For each rate on its own, from a smooth curve through the data."""
        samples, vocabulary = self.samples, self.vocabulary
        origins = vocabulary.origins(blank, values)
        standard = vocabulary.dictionary(breadth, origins)
        cells = Cells.along(samples, segments, samples.states)
        states, slopes = (
            np.concatenate([samples.smoothed(run, t, order) for run, t in cells.by_run()])
            for order in (0, 1)
        )
        # A curve may dip under zero where the data does not, and so rule out roots and logarithms.
        lowest = np.where(samples.weights > 0, samples.observed, np.inf).min(axis=0)
        states = np.where((lowest > 0) & (lowest < np.inf), np.maximum(states, lowest / 2), states)
        inputs, draft = cells.inputs(samples), self.frame.draft(blank)
        table = standard.table(cells.middles, with_inputs(states, inputs) - origins, {})
        constants = [values[constant] for constant in draft.constants.values()]
        known = compile_equation(draft.equation).along(constants, cells.middles, states, inputs)
        found = {}
        for row in self.frame.rows:
            response, target = about_curve(samples, cells, row, slopes)
            costs = vocabulary.costs(standard, row) + 3 * standard.shapes[:, 1]
            offers = [self._for_row(row, standard, costs, breadth)]
            effect = response.to(row, np.nan_to_num(known[:, row]))
            target = target - effect[:, 0]
            regression = _regression(response, standard, table, offers, target, effect[:, 1:])
            noise = response.scatter + len(target) * NOISE_FLOOR**2
            worth = min(len(target), _CURVE_SAMPLES * len(samples.runs))
            scoring = Scoring(
                offers[0].costs,
                worth,
                noise,
                self._most_terms(breadth),
                _exchanges(breadth),
            )
            subsets = regression.search(scoring, 2 * _BEAM)
            self.work += regression.work + 4e-3 * table.size
            found[row] = _suggestions(regression, subsets, worth, standard, offers)
        return found

    def from_law(
        self,
        pool: Pool[Sketch],
        parent: PoolFit[Sketch],
        rows: Sequence[int],
        breadth: Breadth,
        afresh: bool = False,
    ) -> Iterator[Suggestion]:
        """For some rates of `parent`, with the constants of the other rates free to follow.

        `afresh` takes only the curves from `parent`, and no ideas.
        """
        form, values, estimate = parent.draft.form, values_of(parent), parent.estimate
        variances, vocabulary = pool.variances(estimate.predicted), self.vocabulary
        weights = pool.samples.weights / np.sqrt(variances)
        linearised = about_law(pool.shooter, parent.draft.equation, estimate, weights)
        if linearised is None:
            return iter(())
        response, cells, states = linearised
        t, inputs = cells.middles, cells.inputs(self.samples)
        rates = parent.program.along(estimate.constants, t, states, inputs)
        effects = np.sum([response.to(i, rates[:, i, 1:]) for i in range(len(form.rows))], axis=0)
        coefficients = {term.coefficient(i) for i in rows for term in form.rows[i]}
        target = response.residual + effects @ [v * (c in coefficients) for c, v in values.items()]
        if not np.isfinite(target).all():
            return iter(())
        inner = {c for i in rows for term in form.rows[i] for c in term.constants}
        inner -= {c for i, term in form.terms if i not in rows for c in term.constants}
        following = effects[:, [c not in coefficients and c not in inner for c in values]]

        model = self.frame.blank if afresh else form
        origins = vocabulary.origins(model, values)
        standard = vocabulary.dictionary(breadth, origins)
        steps = dict(zip(values, 0.7 * parent.constants.sizes, strict=True))
        grown = related_terms(model, rows, values, steps, standard)
        quantities = with_inputs(states, inputs) - origins
        if breadth == Breadth.WIDE:
            held = [term for row in rows for term in model.rows[row]]
            grown = Dictionary([*grown.blocks, *threshold_blocks(held, values, t, quantities)])
        both = Dictionary([*grown.blocks, *standard.blocks])
        table = both.table(t, quantities, values)
        each = np.clip(pool.constants_cost(parent)[0] / max(1, len(values)), *_CONSTANT_COSTS)
        offers = self._offers(model, rows, grown, standard, both, each, breadth)
        regression = _regression(response, both, table, offers, target, following)

        counts, own = np.count_nonzero(weights, axis=0), sum(len(model.rows[i]) for i in rows)
        noise = response.scatter + float(counts @ (NOISE_FLOOR**2 / variances))
        # The beam starts from nearly all of the present terms, and from few of them.
        sizes = {own, own - 1, own - 2, 1, 2} if len(rows) == 1 else {own, own - 1, own - 2}
        kept = [c for size in sorted(sizes) for c in combinations(range(own), max(size, 0))]
        costs = np.concatenate([offer.costs for offer in offers])
        most = max(own, self._most_terms(breadth) * len(rows))
        scoring = Scoring(costs, pool.trust * counts.sum(), noise, most, _exchanges(breadth))
        subsets = regression.search(scoring, _BEAM, [regression.whole(c) for c in kept])
        self.work += 3000 + regression.work + 8e-3 * table.size + 2e-3 * regression.columns.size
        return _suggestions(regression, subsets, scoring.samples, both, offers)

    def _most_terms(self, breadth: Breadth) -> int:
        samples = self.samples
        clean = samples.unexplained(samples.states).min() < CLEAN
        return _TERMS_IF_CLEAN if clean and breadth != Breadth.KINETIC else _TERMS

    def _for_row(
        self, row: int, dictionary: Dictionary, costs: np.ndarray, breadth: Breadth
    ) -> _Offers:
        """In kinetics, an amount is lost only by terms that hold it."""
        kinetic = breadth in (Breadth.KINETIC, Breadth.RATIONAL)
        gains = [
            kinetic
            and not (
                term.powers[row] or any(f.argument[0][row] for f in term.factors if f.argument)
            )
            for term in dictionary.terms
        ]
        terms, direction = np.flatnonzero(costs < np.inf), power_of(row, len(self.frame.variables))
        return _Offers(direction, terms, costs[terms], np.array(gains)[terms])

    def _offers(
        self,
        form: Form,
        rows: Sequence[int],
        grown: Dictionary,
        standard: Dictionary,
        both: Dictionary,
        each: float,
        breadth: Breadth,
    ) -> list[_Offers]:
        """The terms that `rows` hold, then others for each, and then fluxes between them.

        A constant costs `each`.
        """
        own, others, alone, n = [], [], {}, len(self.frame.variables)
        ends = np.cumsum([len(form.rows[row]) for row in rows])
        for row, end in zip(rows, ends, strict=True):
            elsewhere = [term for i, term in form.terms if i != row]
            parts = [self.vocabulary.costs(d, row, elsewhere) for d in (grown, standard)]
            alone[row] = costs = np.concatenate(parts) + each * both.shapes[:, 1]
            held = np.arange(end - len(form.rows[row]), end)
            own.append(_Offers(power_of(row, n), held, costs[held], held < 0))
            costs[: ends[-1]] = np.inf
            new = np.where([term in form.rows[row] for term in both.terms], np.inf, costs)
            others.append(self._for_row(row, both, new, breadth))
        prior = self.vocabulary.form_costs.prior
        again = prior.any_term + prior.repeated_term + prior.same_term
        for direction, terms in fluxes(both.terms, n) if len(rows) == n > 1 else ():
            terms, changed = terms[terms >= ends[-1]], np.flatnonzero(direction).tolist()
            costs = np.min([alone[row][terms] for row in changed], axis=0)
            others.append(_Offers(direction, terms, costs + again * (len(changed) - 1), terms >= 0))
        return own + others


def _exchanges(breadth: Breadth) -> int:
    """A wide table holds many look-alikes, among which a beam alone would lose its way."""
    return 3 if breadth == Breadth.WIDE else 0


def _regression(
    response: Response,
    dictionary: Dictionary,
    table: np.ndarray,
    offers: Sequence[_Offers],
    target: np.ndarray,
    free: np.ndarray,
) -> Regression:
    """Of `target` on the offers, with the columns `free` always at hand."""
    parts = [response.to(o.direction, table[:, dictionary.columns(o.terms)]) for o in offers]
    shapes = dictionary.shapes[np.concatenate([offer.terms for offer in offers])]
    positive = np.concatenate([offer.positive for offer in offers])
    return Regression(*apart(free, np.hstack(parts), target), shapes, positive)


def _suggestions(
    regression: Regression,
    subsets: list[ScoredSubset],
    worth: float,
    dictionary: Dictionary,
    offers: Sequence[_Offers],
) -> Iterator[Suggestion]:
    """In turn, the next best if the residual is `worth` so many samples, and if it is not."""
    placed = [(offer.direction, index) for offer in offers for index in offer.terms.tolist()]
    rows = np.flatnonzero(np.any([offer.direction for offer in offers], axis=0)).tolist()
    rankings = [sorted(subsets, key=lambda f: f.score(worth / doubt)) for doubt in DOUBTS]
    # A constant inside a function is only roughly in place yet, so each kind gets a hearing.
    kinds: dict[frozenset[tuple[Factor, ...]], ScoredSubset] = {}
    for scored in rankings[1]:
        factors = (dictionary.terms[placed[offer][1]].factors for offer in scored.subset)
        kinds.setdefault(frozenset(filter(None, factors)), scored)
    rankings.append(list(kinds.values()))
    for scored in dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*rankings)))):
        values: dict[Constant, float] = {}
        terms: dict[int, list[Term]] = {row: [] for row in rows}
        try:
            solution = regression.solve(scored.subset)
        except np.linalg.LinAlgError:  # Its terms repeat each other.
            continue
        for offer, (size, atom, moves) in solution.items():
            direction, index = placed[offer]
            changed = [row for row in rows if direction[row]]
            term, point = (
                dictionary.terms[index].owned_by(changed[0]),
                dictionary.grids[index][atom],
            )
            values |= zip(term.constants, point[:, 0] + moves * point[:, 1], strict=False)
            for row in changed:
                terms[row].append(term)
                coefficient = term.coefficient(row)
                values[coefficient] = values.get(coefficient, 0.0) + direction[row] * size
        yield Suggestion(terms, values)


def fluxes(terms: Sequence[Term], n: int) -> Iterator[tuple[Direction, np.ndarray]]:
    """Each way to change several of `n` amounts, and the terms that vanish with all it drains."""
    held = np.array([term.powers[:n] for term in terms]) > 0
    for direction in product((0, 1, -1), repeat=n):
        if -1 in direction and 1 < np.count_nonzero(direction) <= _MOST_CHANGED:
            yield direction, np.flatnonzero(held[:, np.less(direction, 0)].all(axis=1))
