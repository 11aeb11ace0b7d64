"""New forms from fitted ones: by one edit to a law's tree, or by mixing the rates of several."""

from collections.abc import Iterator, Mapping
from itertools import combinations, permutations, product

import numpy as np

from physix.equations.tree import TIME, Name, compute
from physix.numerics.samples import Samples
from physix.search.free.forms import (
    FITTED,
    Constant,
    Factor,
    Form,
    Frame,
    Powers,
    Sketch,
    Term,
    monomials,
    name_of,
    power_of,
    term_expr,
    values_of,
)
from physix.search.free.functions import FAMILIES, KINKS
from physix.search.free.pool import Pool, PoolFit
from physix.search.free.proposals import Suggestion
from physix.search.free.vocabulary import Vocabulary
from physix.selection.dataset import is_positive

Values = Mapping[Constant, float]
Edit = tuple[Mapping[Term, Term], Values]
"""What some terms become, and guesses at the new constants inside their functions."""
# Rates are taken from forms within this many nats of the best.
_WITHIN, _A_ROW = 20.0, 4
# A function hardly varies if its range is under this share of its size.
_STEADY = 0.3
USUAL_EXPONENTS = (0.5, 1.0, 2.0, 3.0)
RAISABLE = (*KINKS, "saturation", "ramp", "limit", "soft log")


def edits(parent: PoolFit[Sketch], frame: Frame, samples: Samples) -> Iterator[Suggestion]:
    """Each starts as near to `parent` as its new terms can come."""
    editor = _Editor(parent, frame, samples)
    for kind in (
        editor.simplified,
        editor.raised,
        editor.merged,
        editor.regrouped,
        editor.resummed,
        editor.shared,
        editor.divided,
    ):
        for changes, values in kind():
            yield editor.suggestion(changes, {**editor.known, **values})


class _Editor:
    def __init__(self, parent: PoolFit[Sketch], frame: Frame, samples: Samples) -> None:
        self.form: Form = parent.draft.form
        self.known, self.n, self.t = values_of(parent), len(frame.names), samples.t
        columns = [*parent.estimate.predicted.T, *samples.inputs.values()]
        self.curves = [x - self.known.get(frame.origin(i), 0.0) for i, x in enumerate(columns)]
        self.amounts = [i for i, x in enumerate(self.curves) if is_positive(x) and np.ptp(x) > 0]
        self.rows = {term: row for row, term in self.form.terms}
        every = dict.fromkeys(factor for term in self.rows for factor in term.factors)
        self.every_factor = list(every)
        self.factors = [
            factor
            for factor in every
            if FAMILIES[factor.family].arity == 1 and factor.exponent == 1 and not factor.folded
        ]

    def simplified(self) -> Iterator[Edit]:
        """A function that hardly varies along the data is left out of its terms."""
        for factor in self.every_factor:
            curve = self._curve(Term((0,) * self.n, (factor,)), self.known)
            if np.ptp(curve) < _STEADY * np.abs(curve).max():
                yield self._replacing(factor), {}

    def raised(self) -> Iterator[Edit]:
        """A function gets a fitted exponent, or the usual exponents next to the one that it has."""
        for old in self.every_factor:
            if old.family not in RAISABLE:
                continue
            inner = {c: self.known[c] for c in old._replace(exponent=1.0).constants}
            exponent = self.known[old.constants[-1]] if old.exponent == FITTED else old.exponent
            others = sorted({*USUAL_EXPONENTS} - {old.exponent}, key=lambda p: abs(p - exponent))
            for new in (old._replace(exponent=p) for p in others[:2]):
                yield self._replacing(old, new), inner
            if old.exponent != FITTED:
                new = old._replace(exponent=FITTED, owner=max(0, old.owner))
                yield self._replacing(old, new), inner | {new.constants[-1]: exponent}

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
            for group in dict.fromkeys(
                [*combinations(held, 2), tuple(singles)] if held[1:] else []
            ):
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


def crossings(pool: Pool[Sketch], vocabulary: Vocabulary) -> Iterator[Suggestion]:
    """Mixes of common rates. Two rates that make up for each other can only go together."""
    ranked, frame = pool.ranked(), vocabulary.frame
    limit, centred = pool.score(ranked[0]) + _WITHIN, ranked[0].draft.form.centred
    donors = [f for f in ranked if pool.score(f) < limit and f.draft.form.centred == centred]

    def options(row: int) -> list[tuple[float, PoolFit[Sketch]]]:
        best = {donor.draft.form.rows[row]: donor for donor in reversed(donors)}
        rated = [
            (pool.score(donor) + 3 * sum(vocabulary.cost(term, row) for term in terms), donor)
            for terms, donor in best.items()
        ]
        return sorted(rated, key=lambda option: option[0])[: 1 if row in frame.rate_of else _A_ROW]

    mixes = product(*map(options, frame.rows))
    for mix in sorted(mixes, key=lambda mix: sum(rating for rating, _ in mix)):
        rows, values = {}, dict[Constant, float]()
        for row, (_, donor) in zip(frame.rows, mix, strict=True):
            rows[row], given = donor.draft.form.rows[row], values_of(donor)
            own = {term.coefficient(row) for term in rows[row]}
            values = given | values | {constant: given[constant] for constant in own}
        yield Suggestion(rows, values)


def mirrored(parent: PoolFit[Sketch], row: int, frame: Frame) -> Iterator[Suggestion]:
    """Each other rate, with the variables shifted round so that it becomes the rate `row`."""
    known, n = values_of(parent), len(frame.variables)

    def shifted(powers: Powers, shift: int) -> Powers:
        return (*np.roll(powers[:n], shift).tolist(), *powers[n:])

    for source in set(frame.rows) - {row}:
        shift, terms = row - source, []
        values: dict[Constant, float] = {}
        for term in parent.draft.form.rows[source]:
            factors = []
            for old in term.factors:
                argument = [shifted(powers, shift) for powers in old.argument]
                argument = argument if old.summands else sorted(argument, reverse=True)
                factors.append(old._replace(argument=tuple(argument), owner=-1))
                constants = factors[-1]._replace(owner=row).constants
                values |= zip(constants, map(known.__getitem__, old.constants), strict=True)
            terms.append(Term(shifted(term.powers, shift), tuple(factors)).owned_by(row))
            values[terms[-1].coefficient(row)] = known[term.coefficient(source)]
        if terms:
            yield Suggestion({row: terms}, values)
