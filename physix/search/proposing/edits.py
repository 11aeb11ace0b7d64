"""New forms by one edit to the tree of a fitted law, made wherever that branch stands."""

from collections.abc import Iterator, Mapping
from itertools import combinations, permutations, product

import numpy as np

from physix.equations import Name
from physix.equations.tree import TIME
from physix.numerics.evaluation import compute
from physix.numerics.samples import Samples
from physix.search.proposing.proposals import Suggestion
from physix.search.terms.families import FAMILIES
from physix.search.terms.forms import (
    Constant,
    Draft,
    Factor,
    Form,
    Frame,
    Powers,
    Term,
    monomials,
    name_of,
    power_of,
    term_expr,
    values_of,
)
from physix.selection.evidence import is_positive
from physix.selection.pool import Fit

Values = Mapping[Constant, float]
Edit = tuple[Mapping[Term, Term], Values]
"""What some terms become, and guesses at the new constants inside their functions."""


def edits(parent: Fit[Draft], frame: Frame, samples: Samples) -> Iterator[Suggestion]:
    """Each starts as near to `parent` as its new terms can come."""
    editor = _Editor(parent, frame, samples)
    for kind in (editor.merged, editor.regrouped, editor.resummed, editor.shared, editor.divided):
        for changes, values in kind():
            yield editor.suggestion(changes, {**editor.known, **values})


class _Editor:
    def __init__(self, parent: Fit[Draft], frame: Frame, samples: Samples) -> None:
        self.form: Form = parent.candidate.form
        self.known, self.n, self.t = values_of(parent), len(frame.names), samples.t
        columns = [*parent.estimate.predicted.T, *samples.inputs.values()]
        self.curves = [x - self.known.get(frame.origin(i), 0.0) for i, x in enumerate(columns)]
        self.amounts = [i for i, x in enumerate(self.curves) if is_positive(x) and np.ptp(x) > 0]
        self.rows = {term: row for row, term in self.form.terms}
        every = dict.fromkeys(factor for term in self.rows for factor in term.factors)
        self.factors = [factor for factor in every if FAMILIES[factor.family].arity == 1]

    def merged(self) -> Iterator[Edit]:
        """Two functions of the same quantities become one, with one set of constants."""
        for old, new in permutations(self.factors, 2):
            if old.family == new.family and {*old.argument} & {*new.argument} and old.constants:
                yield self._replacing(old, new), {}

    def shared(self) -> Iterator[Edit]:
        """A plain term gets the denominator of another in its rate."""
        for terms in self.form.rows:
            held = (f for term in terms for f in term.factors if f.family == "saturation")
            for factor, term in product(dict.fromkeys(held), terms):
                if any(term.powers) and not term.factors:
                    yield {term: _with(term, factor)}, {}

    def regrouped(self) -> Iterator[Edit]:
        """A denominator goes, loses its constant or its lead, becomes a product, or is squared."""
        for old in (factor for factor in self.factors if factor.family == "saturation"):
            (lead, *summands), (half, *weights) = old.argument, self._values(old)
            new = Factor("inverse", old.argument, old.owner if summands else -1)
            yield self._replacing(old), {}
            if summands or not any(np.dot(lead, t.powers) for t in self._replacing(old)):
                yield self._replacing(old, new), dict(zip(new.constants, weights, strict=True))
            if summands and weights[0] > 0:
                rest = old._replace(argument=tuple(summands))
                rescaled = np.array([half, *weights[1:]]) / weights[0]
                yield self._replacing(old, rest), dict(zip(rest.constants, rescaled, strict=True))
            if summands:
                parts = [old._replace(argument=(powers,)) for powers in old.argument]
                yield self._replacing(old, *parts), self._half_ways(*parts)
            elif sum(lead) == 1:
                new, i = old._replace(argument=(_times(lead, lead),)), lead.index(1)
                changes = {
                    term: Term(_times(term.powers, lead) if term.powers[i] else term.powers, to[1])
                    for term, to in self._replacing(old, new).items()
                }
                yield changes, dict.fromkeys(new.constants, min(half, self._along(lead).max()) ** 2)

    def resummed(self) -> Iterator[Edit]:
        """A function's argument has a summand fewer, or one more, of no weight yet."""
        for old in self.factors:
            lead, own = old.argument[0], len(FAMILIES[old.family].letters)
            given = self._values(old)
            weights = dict(zip(old.summands, given[own:], strict=True))
            squares = [_times(p, p) for p in old.argument if sum(p) == 1]
            options = {*monomials(self.n, 1), *squares * (old.family == "saturation"), *weights}
            for option in sorted(options - {lead}):
                summands = sorted(weights.keys() ^ {option})
                new = Factor(old.family, (lead, *summands), max(0, old.owner))
                values = [*given[:own], *(weights.get(powers, 0.0) for powers in summands)]
                new = new if values else new._replace(owner=-1)
                yield self._replacing(old, new), dict(zip(new.constants, values, strict=True))

    def divided(self) -> Iterator[Edit]:
        """A term is divided by a saturation, or an encounter by the sum of the amounts."""
        singles = [power_of(i, self.n) for i in self.amounts]
        # Terms that already hold a function are the likeliest to hold another.
        for term in sorted(self.rows, key=lambda term: (-len(term.factors), -sum(term.powers))):
            row, held = self.rows[term], [p for p in singles if np.dot(p, term.powers)]
            squares = [_times(p, p) for p in singles if term.factors or np.dot(p, term.powers) > 1]
            factors = [Factor("saturation", (powers,), row) for powers in singles + squares]
            for factor in factors if len(term.factors) < 2 else ():
                yield {term: _with(term, factor)}, self._half_ways(factor)
            for group in dict.fromkeys([*combinations(held, 2), tuple(singles)] * (len(held) > 1)):
                total = Factor("inverse", group, row)
                yield {term: _with(term, total)}, dict.fromkeys(total.constants, 1.0)

    def suggestion(self, changes: Mapping[Term, Term], values: dict[Constant, float]) -> Suggestion:
        rows, sizes = dict[int, list[Term]](), dict[Constant, float]()
        for row, old in self.form.terms:
            new, size = changes.get(old, old), self.known[old.coefficient(row)]
            if new != old:
                before, after = self._curve(old, self.known), self._curve(new, values)
                size *= np.sum(before * after) / np.sum(after**2)
            rows.setdefault(row, []).append(new)
            sizes[new.coefficient(row)] = sizes.get(new.coefficient(row), 0.0) + size
        return Suggestion(rows, values | sizes)

    def _replacing(self, old: Factor, *new: Factor) -> dict[Term, Term]:
        return {
            term: _with(Term(term.powers, tuple(f for f in term.factors if f != old)), *new)
            for term in self.rows
            if old in term.factors
        }

    def _values(self, factor: Factor) -> list[float]:
        return [self.known[constant] for constant in factor.constants]

    def _half_ways(self, *saturations: Factor) -> Values:
        return {f.constants[0]: float(self._along(f.argument[0]).mean()) for f in saturations}

    def _along(self, powers: Powers) -> np.ndarray:
        return self._curve(Term(powers), {})

    def _curve(self, term: Term, values: Values) -> np.ndarray:
        names = [Name(str(i)) for i in range(self.n)]
        given = {name.name: x for name, x in zip(names, self.curves, strict=True)} | {TIME: self.t}
        inner = {name_of(constant).name: values[constant] for constant in term.constants}
        return compute(term_expr(term, names), {**given, **inner}) + 0 * self.t


def _times(one: Powers, other: Powers) -> Powers:
    return tuple(a + b for a, b in zip(one, other, strict=True))


def _with(term: Term, *factors: Factor) -> Term:
    return Term(term.powers, tuple(sorted((*term.factors, *factors))))
