"""The library of terms for one search: several sets of them, from plain to rare, with their costs.

A regression over every term at once would find many that fit by chance. So each move of the search
uses one `TermSet`, cut to the likeliest terms.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from physix.numerics.fitting.drive_frequencies import drive_frequencies
from physix.numerics.samples import Samples
from physix.search.free.dictionary import Dictionary, cheapest_terms
from physix.search.free.forms import Constant, Form, Term, shape_of
from physix.search.free.functions import FAMILIES, KINETIC, USUAL
from physix.search.free.grids import Timing
from physix.search.free.space import SearchSpace
from physix.search.free.term_blocks import (
    function_blocks,
    monomial_block,
    rational_blocks,
    wide_blocks,
)
from physix.selection.dataset import is_positive
from physix.selection.free_forms.description_length import FormCosts


class TermSet(Enum):
    MONOMIALS = auto()
    BARE_FUNCTIONS = auto()
    """Also the functions that hold no constant: so few that a beam misses no pair of them."""
    FUNCTIONS = auto()
    """Also each usual family, of one quantity at a time."""
    KINETIC = auto()
    """Monomials and the simplest saturations: few enough to try in all rates at once."""
    RATIONAL = auto()
    """Monomials over fitted sums, and over products of those."""
    WIDE = auto()
    """Also thresholds, drifts and raised functions, each times more monomials."""


# The dearest terms beyond these widths are left out, and can still be reached by edits.
_MOST_COLUMNS = {
    TermSet.BARE_FUNCTIONS: 2500,
    TermSet.FUNCTIONS: 2500,
    # Each of these is tried in every rate, and in every flux between rates.
    TermSet.KINETIC: 350,
    # A denominator with two constants needs a grid of both.
    TermSet.RATIONAL: 4000,
    # This set is searched less often.
    TermSet.WIDE: 12_000,
}
# In radians per run. The wide set tries these drives whether or not a spectrum shows them.
_SLOW_DRIVES = np.arange(3.0, 50.0, 1.5)
# So many terms are tried whatever the data, as the rivals that people expect.
_COMMON_TERMS = 6


def with_inputs(states: np.ndarray, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """A column for each quantity that a term may hold."""
    return np.column_stack([states, *inputs.values()])


class TermLibrary:
    def __init__(self, samples: Samples, space: SearchSpace, form_costs: FormCosts) -> None:
        self.samples = samples
        self.space = space
        self.form_costs = form_costs
        self.quantities = with_inputs(samples.states, samples.inputs)
        self._dictionaries: dict[tuple, Dictionary] = {}
        self._costs: dict[tuple[Dictionary, int, frozenset[Term]], np.ndarray] = {}

    def cost(self, term: Term, row: int) -> float:
        """In nats, in the rate `row`."""
        return self.form_costs.term_cost(shape_of(term, self.space.names), self.space.names[row])

    def costs(self, dictionary: Dictionary, row: int, elsewhere: Sequence[Term] = ()) -> np.ndarray:
        """Of each of its terms in the rate `row`, given the terms that stand `elsewhere`."""
        key = (dictionary, row, frozenset(elsewhere))
        if key not in self._costs:
            names = self.space.names
            shapes = [shape_of(term, names) for term in dictionary.terms]
            described = [shape_of(term, names) for term in elsewhere]
            self._costs[key] = np.array(self.form_costs.term_costs(shapes, names[row], described))
        return self._costs[key]

    def origins(self, form: Form, values: Mapping[Constant, float]) -> np.ndarray:
        """The value from which each quantity counts in `form`."""
        origins = np.zeros(len(self.space.names))
        for i in form.centred:
            origins[i] = values.get(self.space.origin(i), 0.0)
        return origins

    def dictionary(self, term_set: TermSet, origins: np.ndarray) -> Dictionary:
        quantities = self.quantities - origins
        # Roots and logarithms apply only where an origin lies under the data.
        key = (term_set, *((i, is_positive(quantities[:, i])) for i in np.flatnonzero(origins)))
        if key not in self._dictionaries:
            self._dictionaries[key] = self._new_dictionary(term_set, quantities)
        return self._dictionaries[key]

    def commonest(self, row: int) -> list[Term]:
        """The likeliest terms without constants inside them, whatever the data."""
        standard = self.dictionary(TermSet.FUNCTIONS, np.zeros(len(self.space.names)))
        costs = np.where(standard.constant_counts > 1, np.inf, self.costs(standard, row))
        cheapest_first = np.argsort(costs, kind="stable")
        return [standard.terms[i] for i in cheapest_first[:_COMMON_TERMS]]

    def _new_dictionary(self, term_set: TermSet, quantities: np.ndarray) -> Dictionary:
        plain = monomial_block(quantities.shape[1])
        if term_set == TermSet.MONOMIALS:
            return Dictionary([plain])

        timing = self._timing
        in_degrees = self.space.in_degrees
        match term_set:
            case TermSet.BARE_FUNCTIONS:
                bare = [name for name in USUAL if not FAMILIES[name].letters]
                blocks = [plain, *function_blocks(quantities, timing, in_degrees, bare)]
            case TermSet.FUNCTIONS:
                blocks = [plain, *function_blocks(quantities, timing, in_degrees, USUAL)]
            case TermSet.KINETIC:
                blocks = [plain, *function_blocks(quantities, timing, in_degrees, KINETIC)]
            case TermSet.RATIONAL:
                blocks = [plain, *function_blocks(quantities, timing, in_degrees, KINETIC)]
                blocks += rational_blocks(quantities)
            case TermSet.WIDE:
                slow = _SLOW_DRIVES / timing.span
                quick = [w for w in timing.frequencies if w > slow[-1]]
                timing = replace(timing, frequencies=[*slow, *quick])
                blocks = [*wide_blocks(quantities, timing, in_degrees)]

        def lowest_cost(term: Term) -> float:
            return min(self.cost(term, row) for row in self.space.rows)

        return cheapest_terms(blocks, lowest_cost, _MOST_COLUMNS[term_set])

    @cached_property
    def _timing(self) -> Timing:
        """With the peaks of the spectrum, and their neighbours."""
        span = self.samples.span
        peaks = drive_frequencies(self.samples, most=3)
        near_peaks = [w + shift / span for w in peaks for shift in (-1, 0, 1)]
        return Timing(self.samples.t, span, near_peaks)
