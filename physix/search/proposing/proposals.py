"""Forms worth simulating: for one rate at a time, the best subsets of a linearised fit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, zip_longest

import numpy as np

from physix.numerics.program import compile_equation
from physix.numerics.samples import Samples
from physix.numerics.spectrum import frequencies
from physix.numerics.weighting import NOISE_FLOOR
from physix.search.budget import Budget
from physix.search.proposing.response import Cells, about_curve, about_law, basis
from physix.search.proposing.subsets import Finding, Regression, Scoring
from physix.search.terms.dictionary import (
    Block,
    Dictionary,
    cheapest,
    function_blocks,
    monomial_block,
    offshoots,
)
from physix.search.terms.forms import (
    Constant,
    Draft,
    Factor,
    Form,
    Frame,
    Term,
    shape_of,
    values_of,
)
from physix.selection.evidence import is_positive
from physix.selection.pool import Fit, Pool
from physix.selection.pricing import Pricing

# Subsets are ranked as if the residual were worth its samples over each of these.
_DOUBTS = (1.0, 4.0, 20.0)
# The least and the most that a constant is taken to cost, before it is fitted.
_CONSTANT_COSTS = (2.5, 6.0)


@dataclass(frozen=True)
class Suggestion:
    """New terms for some rates, with starting values for their constants."""

    rows: Mapping[int, Sequence[Term]]
    values: Mapping[Constant, float]


class Proposer:
    def __init__(self, samples: Samples, frame: Frame, pricing: Pricing, budget: Budget) -> None:
        self.samples, self.frame, self.pricing, self.budget = samples, frame, pricing, budget
        self._dictionaries: dict[tuple[tuple[int, bool], ...], Dictionary] = {}
        self._costs: dict[tuple[Dictionary, int, frozenset[Term]], np.ndarray] = {}
        self._monomials = Dictionary([monomial_block(len(frame.names))])
        self._quantities = with_inputs(samples.states, samples.inputs)
        self.work = 0.0

    def cost(self, term: Term, row: int, elsewhere: Sequence[Term] = ()) -> float:
        return float(self._term_costs([term], row, elsewhere)[0])

    def _term_costs(self, terms: Sequence[Term], row: int, elsewhere: Sequence[Term]) -> np.ndarray:
        names = self.frame.names
        described = tuple(shape_of(term, names) for term in elsewhere)
        costs = (self.pricing.term_cost(shape_of(t, names), names[row], described) for t in terms)
        return np.fromiter(costs, float)

    def _standard_costs(
        self, standard: Dictionary, row: int, elsewhere: Sequence[Term] = ()
    ) -> np.ndarray:
        if (key := (standard, row, frozenset(elsewhere))) not in self._costs:
            self._costs[key] = self._term_costs(standard.terms, row, elsewhere)
        return self._costs[key]

    @cached_property
    def _frequencies(self) -> np.ndarray:
        samples = self.samples
        return np.array([1 / samples.span, np.median(samples.t), *frequencies(samples, 3)])

    def _dictionary(
        self, form: Form, values: Mapping[Constant, float], plain: bool
    ) -> tuple[Dictionary, np.ndarray]:
        """The standard one for `form`, or only its monomials, and each quantity's origin."""
        frame = self.frame
        origins = np.zeros(len(frame.names))
        origins[[*form.centred]] = [values.get(frame.origin(i), 0.0) for i in form.centred]
        if plain:
            return self._monomials, origins
        # Roots and logarithms apply only where an origin lies under the data.
        states = self._quantities - origins
        key = tuple((i, is_positive(states[:, i])) for i in form.centred)
        if key not in self._dictionaries:
            blocks = [
                *self._monomials.blocks,
                *function_blocks(states, self._frequencies, frame.degrees),
            ]
            self._dictionaries[key] = cheapest(
                blocks, lambda t: min(self.cost(t, row) for row in frame.rows), self.budget.columns
            )
        return self._dictionaries[key], origins

    def commonest(self, row: int) -> list[Term]:
        """The likeliest terms without constants of their own, whatever the data."""
        standard = self._dictionary(self.frame.blank, {}, plain=False)[0]
        costs = np.where(standard.shapes[:, 1] > 1, np.inf, self._standard_costs(standard, row))
        order = np.argsort(costs, kind="stable")
        return [standard.terms[i] for i in order[: self.budget.common_terms]]

    def common_pairs(self, row: int) -> Iterator[Suggestion]:
        """However they fit, these are the rivals that people expect."""
        samples, terms = self.samples, self.commonest(row)
        blocks = [Block(term.factors, [term.powers]) for term in terms]
        table = Dictionary(blocks).table(samples.t, self._quantities, {})
        norms = np.abs(table).max(axis=0) + 1e-300
        for pair in map(list, combinations(range(len(terms)), 2)):
            sizes = np.linalg.lstsq((table / norms)[:, pair], samples.slopes[:, row])[0]
            chosen = {terms[i]: size / norms[i] for i, size in zip(pair, sizes, strict=True)}
            yield Suggestion({row: [*chosen]}, {t.coefficient(row): c for t, c in chosen.items()})

    def from_curve(
        self, blank: Form, values: Mapping[Constant, float], segments: np.ndarray, plain: bool
    ) -> dict[int, Iterator[Suggestion]]:
        """For each rate on its own, from a smooth curve through the data."""
        samples = self.samples
        standard, origins = self._dictionary(blank, values, plain)
        cells = Cells.along(samples, segments, samples.states)
        states, slopes = (
            np.concatenate([samples.smoothed(run, t, order) for run, t in cells.by_run()])
            for order in (0, 1)
        )
        # A curve may dip under zero where the data does not, and so rule out roots and logarithms.
        lowest = np.where(samples.weights > 0, samples.observed, np.inf).min(axis=0)
        states = np.where((lowest > 0) & (lowest < np.inf), np.maximum(states, lowest / 2), states)
        inputs = cells.inputs(samples)
        table = standard.table(cells.middles, with_inputs(states, inputs) - origins, {})
        draft = self.frame.draft(blank)
        constants = [values[constant] for constant in draft.constants.values()]
        known = compile_equation(draft.equation).along(constants, cells.middles, states, inputs)
        found = {}
        for row in self.frame.rows:
            response, target = about_curve(samples, cells, row, slopes)
            effect = response.to(row, np.nan_to_num(known[:, row]))
            columns, target = _apart(effect[:, 1:], response.to(row, table), target - effect[:, 0])
            regression = Regression(columns, target, standard.shapes)
            costs = self._standard_costs(standard, row) + 3 * standard.shapes[:, 1]
            noise = response.scatter + len(target) * NOISE_FLOOR**2
            worth = min(len(target), self.budget.curve_samples * len(samples.runs))
            subsets = regression.search(Scoring(costs, worth, noise), 2 * self.budget.beam)
            self.work += regression.work + 4e-3 * table.size
            found[row] = _suggestions(regression, subsets, worth, standard, row)
        return found

    def from_law(
        self, pool: Pool[Draft], parent: Fit[Draft], row: int, plain: bool, afresh: bool = False
    ) -> Iterator[Suggestion]:
        """For one rate of `parent`, with the constants of the other rates free to follow.

        `afresh` takes only the curves from `parent`, and no ideas.
        """
        form, values, estimate = parent.candidate.form, values_of(parent), parent.estimate
        variances = pool.variances(estimate.predicted)
        weights = pool.samples.weights / np.sqrt(variances)
        linearised = about_law(pool.shooter, parent.candidate.equation, estimate, weights)
        if linearised is None:
            return iter(())
        response, cells, states = linearised
        t, inputs = cells.middles, cells.inputs(self.samples)
        model = self.frame.blank if afresh else form
        standard, origins = self._dictionary(model, values, plain)
        steps = dict(zip(values, 0.7 * parent.constants.sizes, strict=True))
        grown = offshoots(model, row, values, steps, standard)
        both = Dictionary([*grown.blocks, *standard.blocks])
        table = both.table(t, with_inputs(states, inputs) - origins, values)

        rates = parent.program.along(estimate.constants, t, states, inputs)
        effects = [response.to(i, rates[:, i]) for i in range(len(form.rows))]
        coefficients = {term.coefficient(row) for term in form.rows[row]}
        held = [(i == row, (term.coefficient(i), *term.constants)) for i, term in form.terms]
        here, others = (
            {c for own, cs in held if own == side for c in cs} for side in (True, False)
        )
        followers = [i for i, c in enumerate(values, 1) if c in others or c not in here]
        following = np.sum([effect[:, followers] for effect in effects], axis=0)
        # What the row's terms do is what their coefficients do.
        scales = [values[c] * (c in coefficients) for c in values]
        target = response.residual + effects[row][:, 1:] @ scales
        columns, target = _apart(following, response.to(row, table), target)
        if not np.isfinite(target).all():
            return iter(())

        elsewhere = [term for i, term in model.terms if i != row]
        own, shapes = len(model.rows[row]), both.shapes
        costs = np.append(
            self._term_costs(grown.terms, row, elsewhere),
            self._standard_costs(standard, row, elsewhere),
        )
        each = np.clip(pool.constants_cost(parent)[0] / max(1, len(values)), *_CONSTANT_COSTS)
        costs += each * shapes[:, 1]
        costs[own:][[term in model.rows[row] for term in both.terms[own:]]] = np.inf
        regression = Regression(columns, target, shapes)
        counts = np.count_nonzero(weights, axis=0)
        noise = response.scatter + float(counts @ (NOISE_FLOOR**2 / variances))
        kept = [
            c for size in (own, own - 1, own - 2) for c in combinations(range(own), max(size, 0))
        ]
        scoring = Scoring(costs, pool.trust * counts.sum(), noise)
        subsets = regression.search(scoring, self.budget.beam, [regression.whole(c) for c in kept])
        self.work += 3000 + regression.work + 8e-3 * table.size + 2e-3 * columns.size
        return _suggestions(regression, subsets, scoring.samples, both, row)


def with_inputs(states: np.ndarray, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """A column for each quantity that a term may hold."""
    return np.column_stack([states, *inputs.values()])


def _apart(
    free: np.ndarray, columns: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`columns` and `target`, less what the columns `free` can explain."""
    if not free.any():
        return columns, target
    directions, before = basis(free), np.einsum("ij,ij->j", columns, columns)
    columns -= directions @ (directions.T @ columns)
    columns[:, np.einsum("ij,ij->j", columns, columns) < 1e-20 * before] = 0.0
    return columns, target - directions @ (directions.T @ target)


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
        values: dict[Constant, float] = {}
        terms = []
        for index, (size, atom, moves) in regression.solve(finding.subset).items():
            term, point = dictionary.terms[index].owned_by(row), dictionary.grids[index][atom]
            values[term.coefficient(row)] = size
            values |= zip(term.constants, point[:, 0] + moves * point[:, 1], strict=False)
            terms.append(term)
        yield Suggestion({row: terms}, values)
