"""New forms that are one small change away from a fitted one, inside its functions.

A regression can only add and drop whole terms. These edits reach composed terms, such as
`x/(K + x + b*y)` from `x/(K + x)`. Each new form starts as near to the old one as it can come.
"""

from collections.abc import Iterator, Mapping
from itertools import chain, combinations, permutations, product

import numpy as np

from physix.equations.tree import TIME, Name, compute
from physix.numerics.samples import Samples
from physix.search.free.forms import (
    FITTED,
    NO_OWNER,
    Constant,
    Factor,
    Powers,
    Suggestion,
    Term,
    monomials,
    name_of,
    power_of,
    term_expr,
    times,
)
from physix.search.free.functions import FAMILIES, KINKS
from physix.search.free.pool import PoolFit
from physix.search.free.space import FormDraft, SearchSpace, values_of
from physix.selection.dataset import is_positive

Values = Mapping[Constant, float]
Edit = tuple[Mapping[Term, Term], Values]
"""What some terms become, and guesses at the new constants inside their functions."""

# A function hardly varies if its range is under this share of its size.
_NEARLY_CONSTANT = 0.3
_USUAL_EXPONENTS = (0.5, 1.0, 2.0, 3.0)
_MAY_BE_RAISED = (*KINKS, "saturation", "ramp", "limit", "soft log")


def edits(parent: PoolFit[FormDraft], space: SearchSpace, samples: Samples) -> Iterator[Suggestion]:
    """Those that simplify come first."""
    editor = _Editor(parent, space, samples)
    all_edits = chain(
        editor.drop_constant_functions(),
        editor.change_exponents(),
        editor.merge_functions(),
        editor.rewrite_denominators(),
        editor.toggle_summands(),
        editor.share_denominators(),
        editor.add_denominators(),
    )
    for changes, guesses in all_edits:
        yield editor.suggestion(changes, guesses)


class _Editor:
    def __init__(self, parent: PoolFit[FormDraft], space: SearchSpace, samples: Samples) -> None:
        self.form = parent.draft.form
        self.fitted = values_of(parent)
        self.n = len(space.names)
        self.t = samples.t
        curves = [*parent.estimate.predicted.T, *samples.inputs.values()]
        self.quantities = [x - self.fitted.get(space.origin(i), 0.0) for i, x in enumerate(curves)]
        self.row_of = {term: row for row, term in self.form.terms}
        self.factors = list(
            dict.fromkeys(factor for term in self.row_of for factor in term.factors)
        )
        self.simple_factors = [
            factor
            for factor in self.factors
            if FAMILIES[factor.family].arity == 1 and factor.exponent == 1 and not factor.folded
        ]
        """Functions of one variable, as they stand in the table of families."""

    def suggestion(self, changes: Mapping[Term, Term], guesses: Values) -> Suggestion:
        """Each changed term gets the coefficient with which it best imitates the old one."""
        values = {**self.fitted, **guesses}
        rows: dict[int, list[Term]] = {}
        coefficients: dict[Constant, float] = {}
        for row, old in self.form.terms:
            new = changes.get(old, old)
            size = self.fitted[old.coefficient(row)]
            if new != old:
                before = self._curve(old, self.fitted)
                after = self._curve(new, values)
                size *= np.sum(before * after) / np.sum(after**2)
            rows.setdefault(row, []).append(new)
            # Two terms may have become the same one.
            coefficient = new.coefficient(row)
            coefficients[coefficient] = coefficients.get(coefficient, 0.0) + size
        return Suggestion(rows, values | coefficients)

    def drop_constant_functions(self) -> Iterator[Edit]:
        """A function that hardly varies along the data is left out of its terms."""
        for factor in self.factors:
            curve = self._curve(Term((0,) * self.n, (factor,)), self.fitted)
            if np.ptp(curve) < _NEARLY_CONSTANT * np.abs(curve).max():
                yield self._replacing(factor), {}

    def change_exponents(self) -> Iterator[Edit]:
        """A function gets the two usual exponents nearest to its own, and then a fitted one."""
        for old in self.factors:
            if old.family not in _MAY_BE_RAISED:
                continue
            is_fitted = old.exponent == FITTED
            exponent = self.fitted[old.constants[-1]] if is_fitted else old.exponent
            others = sorted({*_USUAL_EXPONENTS} - {old.exponent}, key=lambda p: abs(p - exponent))
            for other in others[:2]:
                yield self._replacing(old, old._replace(exponent=other)), {}
            if not is_fitted:
                new = old._replace(exponent=FITTED, owner=max(0, old.owner))
                yield self._replacing(old, new), {new.constants[-1]: exponent}

    def merge_functions(self) -> Iterator[Edit]:
        """Two functions of the same quantities become one, with one set of constants."""
        for old, new in permutations(self.simple_factors, 2):
            if old.family == new.family and {*old.argument} & {*new.argument} and old.constants:
                yield self._replacing(old, new), {}

    def rewrite_denominators(self) -> Iterator[Edit]:
        """Each way to simplify or reshape a `1/(K + lead + summands)`."""
        for old in self.simple_factors:
            if old.family != "saturation":
                continue
            lead, *summands = old.argument
            half_saturation, *weights = self._values(old)

            # It goes altogether.
            yield self._replacing(old), {}

            # It loses K, unless that would only cancel a power in the numerator.
            if summands or not any(np.dot(lead, term.powers) for term in self._replacing(old)):
                new = Factor("inverse", old.argument, old.owner if summands else NO_OWNER)
                yield self._replacing(old, new), dict(zip(new.constants, weights, strict=True))

            if summands:
                # It loses its lead.
                if weights[0] > 0:
                    new = old._replace(argument=tuple(summands))
                    rescaled = np.array([half_saturation, *weights[1:]]) / weights[0]
                    yield self._replacing(old, new), dict(zip(new.constants, rescaled, strict=True))
                # It becomes a product, with a saturation for each summand.
                parts = [old._replace(argument=(powers,)) for powers in old.argument]
                yield self._replacing(old, *parts), self._half_saturations(*parts)
            elif sum(lead) == 1:
                yield self._with_lead_squared(old, half_saturation)

    def _with_lead_squared(self, old: Factor, half_saturation: float) -> Edit:
        """`x/(K + x)` becomes `x**2/(K + x**2)`."""
        (lead,) = old.argument
        new = old._replace(argument=(times(lead, lead),))
        changes = {}
        for term, changed in self._replacing(old, new).items():
            holds_lead = term.powers[lead.index(1)]
            powers = times(term.powers, lead) if holds_lead else term.powers
            changes[term] = Term(powers, changed.factors)
        guess = min(half_saturation, self._monomial(lead).max()) ** 2
        return changes, dict.fromkeys(new.constants, guess)

    def toggle_summands(self) -> Iterator[Edit]:
        """A function's argument has a summand fewer, or one more, of no weight yet."""
        for old in self.simple_factors:
            lead = old.argument[0]
            own_count = len(FAMILIES[old.family].letters)
            own_values = self._values(old)[:own_count]
            weights = dict(zip(old.summands, self._values(old)[own_count:], strict=True))

            options = {*monomials(self.n, 1), *weights}
            if old.family == "saturation":
                options |= {times(powers, powers) for powers in old.argument if sum(powers) == 1}
            for option in sorted(options - {lead}):
                summands = sorted(weights.keys() ^ {option})
                values = [*own_values, *(weights.get(powers, 0.0) for powers in summands)]
                owner = max(0, old.owner) if values else NO_OWNER
                new = Factor(old.family, (lead, *summands), owner)
                yield self._replacing(old, new), dict(zip(new.constants, values, strict=True))

    def share_denominators(self) -> Iterator[Edit]:
        """A monomial gets the denominator of another term in its rate."""
        for terms in self.form.rows:
            saturations = [f for term in terms for f in term.factors if f.family == "saturation"]
            for factor, term in product(dict.fromkeys(saturations), terms):
                if any(term.powers) and not term.factors:
                    yield {term: term.times(factor)}, {}

    def add_denominators(self) -> Iterator[Edit]:
        """A term is divided by a saturation, and a product of amounts also by their sum."""
        amounts = [
            power_of(i, self.n)
            for i, x in enumerate(self.quantities)
            if is_positive(x) and np.ptp(x) > 0
        ]
        # Terms that already hold a function are the likeliest to hold another.
        for term in sorted(self.row_of, key=lambda term: (-len(term.factors), -sum(term.powers))):
            row = self.row_of[term]
            if len(term.factors) < 2:
                squares = [
                    times(x, x) for x in amounts if term.factors or np.dot(x, term.powers) > 1
                ]
                for powers in amounts + squares:
                    factor = Factor("saturation", (powers,), row)
                    yield {term: term.times(factor)}, self._half_saturations(factor)

            held = [x for x in amounts if np.dot(x, term.powers)]
            if len(held) > 1:
                for group in dict.fromkeys([*combinations(held, 2), tuple(amounts)]):
                    total = Factor("inverse", group, row)
                    yield {term: term.times(total)}, dict.fromkeys(total.constants, 1.0)

    def _replacing(self, old: Factor, *new: Factor) -> dict[Term, Term]:
        """Each term that holds `old`, and that term with the `new` factors in its place."""
        changes = {}
        for term in self.row_of:
            if old in term.factors:
                others = tuple(factor for factor in term.factors if factor != old)
                changes[term] = Term(term.powers, others).times(*new)
        return changes

    def _values(self, factor: Factor) -> list[float]:
        return [self.fitted[constant] for constant in factor.constants]

    def _half_saturations(self, *saturations: Factor) -> Values:
        """A guess at K for each: the mean of its argument."""
        return {
            factor.constants[0]: float(self._monomial(factor.argument[0]).mean())
            for factor in saturations
        }

    def _monomial(self, powers: Powers) -> np.ndarray:
        return self._curve(Term(powers), {})

    def _curve(self, term: Term, values: Values) -> np.ndarray:
        """The term's value at each sample, without its coefficient."""
        names = [Name(str(i)) for i in range(self.n)]
        known: dict[str, np.ndarray | float] = {TIME: self.t}
        known |= {name.name: x for name, x in zip(names, self.quantities, strict=True)}
        known |= {name_of(constant).name: values[constant] for constant in term.constants}
        return compute(term_expr(term, names), known) + np.zeros_like(self.t)
