"""The terms on offer in one search, and what each would cost."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from physix.numerics.initial_guess import frequencies
from physix.numerics.samples import Samples
from physix.search.free.dictionary import (
    Dictionary,
    cheapest,
    composed_blocks,
    function_blocks,
    monomial_block,
    wide_blocks,
)
from physix.search.free.forms import Constant, Form, Frame, Term, shape_of
from physix.search.free.functions import FAMILIES, KINETIC, USUAL, Timing
from physix.selection.dataset import is_positive
from physix.selection.description_length import FormCosts

# The width of a table of terms. The dearest are left out, and can still be grown.
_COLUMNS = 2500
# A denominator with two constants needs a grid of both, so these tables are wider.
_RATIONAL_COLUMNS = 4000
# The wide table is searched less often, so it can be wider still.
_WIDE_COLUMNS = 12_000
# In it, drives of up to about eight cycles a run are tried, whether or not a spectrum shows them.
_SLOW_DRIVES = np.arange(3.0, 50.0, 1.5)
# Each of these is tried in every rate and in every flux between rates.
_FLUX_COLUMNS = 350
# So many are tried whatever the data, as the rivals that people expect.
_COMMON_TERMS = 6


class Breadth(Enum):
    PLAIN = auto()
    """Monomials alone."""
    BARE = auto()
    """Also the functions that hold no constant: so few that a beam misses no pair of them."""
    FUNCTIONS = auto()
    """Also each family, of one quantity at a time."""
    KINETIC = auto()
    """Monomials and the simplest saturations: few enough to try in all rates at once."""
    RATIONAL = auto()
    """Monomials over fitted sums, and over products of those."""
    WIDE = auto()
    """Also thresholds, drifts and raised functions, each times more monomials."""


def with_inputs(states: np.ndarray, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """A column for each quantity that a term may hold."""
    return np.column_stack([states, *inputs.values()])


class Vocabulary:
    def __init__(self, samples: Samples, frame: Frame, form_costs: FormCosts) -> None:
        self.samples, self.frame, self.form_costs = samples, frame, form_costs
        self.quantities = with_inputs(samples.states, samples.inputs)
        self._dictionaries: dict[tuple, Dictionary] = {}
        self._costs: dict[tuple[Dictionary, int, frozenset[Term]], np.ndarray] = {}

    def cost(self, term: Term, row: int) -> float:
        return self.form_costs.term_cost(shape_of(term, self.frame.names), self.frame.names[row])

    def costs(self, dictionary: Dictionary, row: int, elsewhere: Sequence[Term] = ()) -> np.ndarray:
        """Of each of its terms in the rate `row`, given the terms that stand `elsewhere`."""
        if (key := (dictionary, row, frozenset(elsewhere))) not in self._costs:
            names = self.frame.names
            shapes, described = (
                [shape_of(t, names) for t in ts] for ts in (dictionary.terms, elsewhere)
            )
            self._costs[key] = np.array(self.form_costs.term_costs(shapes, names[row], described))
        return self._costs[key]

    def origins(self, form: Form, values: Mapping[Constant, float]) -> np.ndarray:
        origins = np.zeros(len(self.frame.names))
        origins[[*form.centred]] = [values.get(self.frame.origin(i), 0.0) for i in form.centred]
        return origins

    def dictionary(self, breadth: Breadth, origins: np.ndarray) -> Dictionary:
        # Roots and logarithms apply only where an origin lies under the data.
        states = self.quantities - origins
        key = (breadth, *((i, is_positive(states[:, i])) for i in np.flatnonzero(origins)))
        if key not in self._dictionaries:
            self._dictionaries[key] = self._compiled(breadth, states)
        return self._dictionaries[key]

    def commonest(self, row: int) -> list[Term]:
        """The likeliest terms without constants of their own, whatever the data."""
        standard = self.dictionary(Breadth.FUNCTIONS, np.zeros(len(self.frame.names)))
        costs = np.where(standard.shapes[:, 1] > 1, np.inf, self.costs(standard, row))
        order = np.argsort(costs, kind="stable")
        return [standard.terms[i] for i in order[:_COMMON_TERMS]]

    def _compiled(self, breadth: Breadth, states: np.ndarray) -> Dictionary:
        blocks = [monomial_block(states.shape[1])]
        if breadth == Breadth.PLAIN:
            return Dictionary(blocks)
        timing, degrees = self._timing, self.frame.degrees
        if breadth == Breadth.WIDE:
            slow = _SLOW_DRIVES / timing.span
            quick = [w for w in timing.frequencies if w > slow[-1]]
            blocks = [*wide_blocks(states, replace(timing, frequencies=[*slow, *quick]), degrees)]
        elif breadth == Breadth.BARE:
            bare = [name for name in USUAL if not FAMILIES[name].letters]
            blocks += function_blocks(states, timing, degrees, bare)
        elif breadth == Breadth.FUNCTIONS:
            blocks += function_blocks(states, timing, degrees, USUAL)
        else:
            blocks += function_blocks(states, timing, frozenset(), KINETIC)
        if breadth == Breadth.RATIONAL:
            blocks += composed_blocks(states)
        columns = {
            Breadth.KINETIC: _FLUX_COLUMNS,
            Breadth.RATIONAL: _RATIONAL_COLUMNS,
            Breadth.WIDE: _WIDE_COLUMNS,
        }
        return cheapest(
            blocks,
            lambda term: min(self.cost(term, row) for row in self.frame.rows),
            columns.get(breadth, _COLUMNS),
        )

    @cached_property
    def _timing(self) -> Timing:
        """With the peaks of the spectrum, and their neighbours."""
        samples = self.samples
        peaks = frequencies(samples, 3)
        near_peaks = [w + shift / samples.span for w in peaks for shift in (-1, 0, 1)]
        return Timing(samples.t, samples.span, near_peaks)
