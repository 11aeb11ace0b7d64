"""Forms worth simulating: for one rate at a time, the best subsets of a linearised fit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, zip_longest

import numpy as np

from physix.numerics.samples import Samples
from physix.numerics.spectrum import frequencies
from physix.search.dictionary import (
    Block,
    Dictionary,
    monomial_block,
    offshoots,
    standard_dictionary,
)
from physix.search.families import is_positive
from physix.search.forms import Factor, Form, Term, coefficient, origin
from physix.search.pool import NOISE_FLOOR, Candidate, Pool
from physix.search.prior import Prior
from physix.search.response import Cells, about_curve, about_law, basis, rates_and_slopes
from physix.search.subsets import Finding, Regression, Scoring

_BEAM, _COMMON = 48, 6
_DOUBTS = (1.0, 4.0, 20.0)
# Along a smooth curve the errors are far from independent: they count as this many samples.
_CURVE_SAMPLES, _CURVE_CONSTANT_COST = 40, 3.0


@dataclass(frozen=True)
class Suggestion:
    """Terms for one rate, with starting values for their constants."""

    terms: tuple[Term, ...]
    values: Mapping[str, float]


class Proposer:
    def __init__(self, samples: Samples, prior: Prior) -> None:
        self.samples, self.prior = samples, prior
        self._dictionaries: dict[tuple[tuple[int, bool], ...], Dictionary] = {}
        self._costs: dict[tuple[Dictionary, int], np.ndarray] = {}
        self._monomials = Dictionary([monomial_block(prior.n)])
        self.work = 0.0

    @cached_property
    def _frequencies(self) -> np.ndarray:
        samples = self.samples
        return np.array([1 / samples.span, np.median(samples.t), *frequencies(samples, 3)])

    def _frame(
        self, form: Form, values: Mapping[str, float], plain: bool
    ) -> tuple[Dictionary, np.ndarray]:
        """The standard dictionary for `form`, or only its monomials, and each variable's origin."""
        rows = range(self.prior.n)
        origins = np.array([values.get(origin(i), 0.0) * (i in form.centred) for i in rows])
        if plain:
            return self._monomials, origins
        # Roots and logarithms apply only where an origin lies under the data.
        states = self.samples.states - origins
        key = tuple((i, is_positive(states[:, i])) for i in form.centred)
        if key not in self._dictionaries:
            self._dictionaries[key] = standard_dictionary(states, self._frequencies, self.prior)
        return self._dictionaries[key], origins

    def _term_costs(self, standard: Dictionary, row: int, elsewhere: Sequence[Term]) -> np.ndarray:
        if (standard, row) not in self._costs:
            alone = [self.prior.term_cost(term, row) for term in standard.terms]
            self._costs[standard, row] = np.array(alone)
        costs, known = self._costs[standard, row].copy(), any(term.factors for term in elsewhere)
        for i, term in enumerate(standard.terms):
            if term in elsewhere or (known and term.factors):
                costs[i] = self.prior.term_cost(term, row, elsewhere)
        return costs

    def commonest(self, blank: Form, row: int) -> list[Term]:
        """The likeliest terms without constants of their own, whatever the data."""
        standard = self._frame(blank, {}, plain=False)[0]
        costs = np.where(standard.shapes[:, 1] > 1, np.inf, self._term_costs(standard, row, []))
        return [standard.terms[i] for i in np.argsort(costs, kind="stable")[:_COMMON]]

    def common_pairs(self, blank: Form, row: int) -> Iterator[Suggestion]:
        """However they fit, these are the rivals that people expect."""
        samples, terms = self.samples, self.commonest(blank, row)
        blocks = [Block(term.factors, [term.powers]) for term in terms]
        table = Dictionary(blocks).table(samples.t, samples.states, {})
        norms = np.abs(table).max(axis=0) + 1e-300
        for pair in map(list, combinations(range(len(terms)), 2)):
            sizes = (
                np.linalg.lstsq((table / norms)[:, pair], samples.slopes[:, row])[0] / norms[pair]
            )
            values = {coefficient(row, terms[i]): size for i, size in zip(pair, sizes, strict=True)}
            yield Suggestion(tuple(terms[i] for i in pair), values)

    def from_curve(
        self, blank: Form, values: Mapping[str, float], segments: np.ndarray, plain: bool
    ) -> dict[int, Iterator[Suggestion]]:
        """For each rate on its own, from a smooth curve through the data."""
        samples = self.samples
        standard, origins = self._frame(blank, values, plain)
        cells = Cells.along(samples, segments, samples.states)
        runs = np.split(cells.middles, cells.home[samples.runs[1:, 0]])
        states, slopes = (
            np.concatenate([samples.smoothed(run, t, order) for run, t in enumerate(runs)])
            for order in (0, 1)
        )
        # A curve may dip under zero where the data does not, and so rule out roots and logarithms.
        lowest = np.where(samples.weights > 0, samples.observed, np.inf).min(axis=0)
        states = np.where((lowest > 0) & (lowest < np.inf), np.maximum(states, lowest / 2), states)
        table = standard.table(cells.middles, states - origins, {})
        found = {}
        for row in blank.open_rows:
            response, target = about_curve(samples, cells, row, slopes)
            regression = Regression(response.to(row, table), target, standard.shapes)
            costs = (
                self._term_costs(standard, row, []) + _CURVE_CONSTANT_COST * standard.shapes[:, 1]
            )
            noise = response.scatter + len(target) * NOISE_FLOOR**2
            worth = min(len(target), _CURVE_SAMPLES * len(samples.runs))
            subsets = regression.search(Scoring(costs, worth, noise), 2 * _BEAM)
            self.work += regression.work + 4e-3 * table.size
            found[row] = _suggestions(regression, subsets, worth, standard, row)
        return found

    def from_law(
        self, pool: Pool, parent: Candidate, row: int, plain: bool, afresh: bool = False
    ) -> Iterator[Suggestion]:
        """For one rate of `parent`, with the constants of the other rates free to follow.

        `afresh` takes only the curves from `parent`, and no ideas.
        """
        form, values, estimate = parent.form, parent.values, parent.estimate
        variances = pool.variances(estimate.predicted)
        weights = pool.samples.weights / np.sqrt(variances)
        linearised = about_law(pool.shooter, parent.equation, estimate, weights)
        if linearised is None:
            return iter(())
        response, t, states = linearised
        model = Form(((),) * len(form.rows)) if afresh else form
        standard, origins = self._frame(model, values, plain)
        steps = dict(zip(values, 0.7 * parent.sizes, strict=True))
        grown = offshoots(model, row, values, steps, standard)
        both = Dictionary([*grown.blocks, *standard.blocks])
        table = both.table(t, states - origins, values)

        rates = rates_and_slopes(parent.program, estimate.constants, t, states)
        effects = [response.to(i, rates[:, i]) for i in range(len(form.rows))]
        others = {
            c for i, term in form.terms if i != row for c in (coefficient(i, term), *term.constants)
        }
        followers = [i for i, c in enumerate(values, 1) if c in others or c[0] == "o"]
        following = basis(np.sum([effect[:, followers] for effect in effects], axis=0))
        columns, target = response.to(row, table), response.residual + effects[row][:, 0]
        columns -= following @ (following.T @ columns)
        target -= following @ (following.T @ target)
        if not np.isfinite(target).all():
            return iter(())

        elsewhere = [term for i, term in model.terms if i != row]
        own, shapes = len(model.rows[row]), both.shapes
        costs = np.concatenate(
            [
                [self.prior.term_cost(term, row, elsewhere) for term in model.rows[row]],
                [self.prior.term_cost(term, row, elsewhere) for term in grown.terms[own:]],
                self._term_costs(standard, row, elsewhere),
            ]
        )
        each = np.clip(pool.constants_cost(parent)[0] / max(1, len(values)), 2.5, 6.0)
        costs += each * shapes[:, 1]
        costs[own:][[term in model.rows[row] for term in both.terms[own:]]] = np.inf
        regression = Regression(columns, target, shapes)
        counts = np.count_nonzero(weights, axis=0)
        noise = response.scatter + float(counts @ (NOISE_FLOOR**2 / variances))
        kept = [
            c for size in (own, own - 1, own - 2) for c in combinations(range(own), max(size, 0))
        ]
        scoring = Scoring(costs, pool.trust * counts.sum(), noise)
        subsets = regression.search(scoring, _BEAM, [regression.whole(c) for c in kept])
        self.work += 3000 + regression.work + 8e-3 * table.size + 2e-3 * columns.size
        return _suggestions(regression, subsets, scoring.samples, both, row)


def _suggestions(
    regression: Regression,
    findings: list[Finding],
    worth: float,
    dictionary: Dictionary,
    row: int,
) -> Iterator[Suggestion]:
    """In turn, the next best if the residual is `worth` so many samples, and if it is not."""
    rankings = [sorted(findings, key=lambda f: f.score(worth / doubt)) for doubt in _DOUBTS]
    # A constant inside a function is only roughly in place yet, so each kind gets a hearing.
    kinds: dict[frozenset[tuple[Factor, ...]], Finding] = {}
    for finding in rankings[1]:
        factors = (dictionary.terms[index].factors for index in finding.subset)
        kinds.setdefault(frozenset(filter(None, factors)), finding)
    rankings.append(list(kinds.values()))
    for finding in filter(None, chain.from_iterable(zip_longest(*rankings))):
        values: dict[str, float] = {}
        terms = []
        for index, (size, atom, moves) in regression.solve(finding.subset).items():
            term, point = dictionary.terms[index].owned_by(row), dictionary.grids[index][atom]
            values[coefficient(row, term)] = size
            values |= zip(term.constants, point[:, 0] + moves * point[:, 1], strict=False)
            terms.append(term)
        yield Suggestion(tuple(terms), values)
