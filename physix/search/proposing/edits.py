"""New forms by editing those already fitted."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product

import numpy as np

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
    power_of,
    values_of,
)
from physix.search.terms.vocabulary import Vocabulary
from physix.selection.evidence import is_positive
from physix.selection.pool import Fit, Pool

# Rates are taken from forms within this many nats of the best.
_WITHIN, _A_ROW = 20.0, 4


def crossings(pool: Pool[Draft], vocabulary: Vocabulary) -> Iterator[Suggestion]:
    """Mixes of common rates. Two rates that make up for each other can only go together."""
    ranked, frame = pool.ranked(), vocabulary.frame
    limit, centred = pool.score(ranked[0]) + _WITHIN, ranked[0].candidate.form.centred
    donors = [f for f in ranked if pool.score(f) < limit and f.candidate.form.centred == centred]

    def options(row: int) -> list[tuple[float, Fit[Draft]]]:
        best = {donor.candidate.form.rows[row]: donor for donor in reversed(donors)}
        rated = [
            (pool.score(donor) + 3 * sum(vocabulary.cost(term, row) for term in terms), donor)
            for terms, donor in best.items()
        ]
        return sorted(rated, key=lambda option: option[0])[: 1 if row in frame.rate_of else _A_ROW]

    mixes = product(*map(options, frame.rows))
    for mix in sorted(mixes, key=lambda mix: sum(rating for rating, _ in mix)):
        rows, values = {}, dict[Constant, float]()
        for row, (_, donor) in zip(frame.rows, mix, strict=True):
            rows[row], given = donor.candidate.form.rows[row], values_of(donor)
            own = {term.coefficient(row) for term in rows[row]}
            values = given | values | {constant: given[constant] for constant in own}
        yield Suggestion(rows, values)


def mirrored(parent: Fit[Draft], row: int, frame: Frame) -> Iterator[Suggestion]:
    """Each other rate, with the variables shifted round so that it becomes the rate `row`."""
    known, n = values_of(parent), len(frame.variables)

    def shifted(powers: Powers, shift: int) -> Powers:
        return (*np.roll(powers[:n], shift).tolist(), *powers[n:])

    for source in set(frame.rows) - {row}:
        shift, terms, values = row - source, [], {}
        for term in parent.candidate.form.rows[source]:
            factors = []
            for old in term.factors:
                argument = [shifted(powers, shift) for powers in old.argument]
                argument = argument if old.summands else sorted(argument, reverse=True)
                factors.append(Factor(old.family, tuple(argument)))
                constants = factors[-1]._replace(owner=row).constants
                values |= zip(constants, map(known.__getitem__, old.constants), strict=True)
            terms.append(Term(shifted(term.powers, shift), tuple(factors)).owned_by(row))
            values[terms[-1].coefficient(row)] = known[term.coefficient(source)]
        if terms:
            yield Suggestion({row: terms}, values)


def edits(parent: Fit[Draft], vocabulary: Vocabulary) -> Iterator[Suggestion]:
    """Each changes a function or a term wherever it stands, and starts where `parent` is."""
    form, known = parent.candidate.form, values_of(parent)
    factors = dict.fromkeys(f for _, term in form.terms for f in term.factors)
    for factor in (f for f in factors if FAMILIES[f.family].arity == 1):
        for new, values in _other_sums(factor, known):
            yield _rewritten(form, known, values, partial(_replaced, old=factor, new=new))
    quantities = vocabulary.quantities - vocabulary.origins(form, known)
    for term, row in {term: row for row, term in form.terms if len(term.factors) < 2}.items():
        for i, x in enumerate(quantities.T):
            if is_positive(x) and np.ptp(x) > 0 and (any(term.powers) or term.factors):
                factor, half = Factor("saturation", (power_of(i, len(term.powers)),), row), x.max()
                values = dict.fromkeys(factor.constants, half)
                rule = partial(_divided, old=term, factor=factor, size=half + x.mean())
                yield _rewritten(form, known, values, rule)


def _other_sums(
    factor: Factor, known: Mapping[Constant, float]
) -> Iterator[tuple[Factor, dict[Constant, float]]]:
    """The function with a summand fewer in its argument, or one more, of no weight yet."""
    lead, n, own = factor.argument[0], len(factor.argument[0]), len(FAMILIES[factor.family].letters)
    given = [known[constant] for constant in factor.constants]
    weights = dict(zip(factor.summands, given[own:], strict=True))
    squares = [tuple(2 * p for p in powers) for powers in factor.argument if sum(powers) == 1]
    options = {*monomials(n, 1), *squares * (factor.family == "saturation"), *weights} - {lead}
    for option in sorted(options):
        summands = sorted(weights.keys() ^ {option})
        new = Factor(factor.family, (lead, *summands), max(0, factor.owner))
        values = [*given[:own], *(weights.get(powers, 0.0) for powers in summands)]
        new = new if values else new._replace(owner=-1)
        yield new, dict(zip(new.constants, values, strict=True))


def _replaced(term: Term, old: Factor, new: Factor) -> tuple[Term, float]:
    return Term(term.powers, tuple(sorted(new if f == old else f for f in term.factors))), 1.0


def _divided(term: Term, old: Term, factor: Factor, size: float) -> tuple[Term, float]:
    divided = Term(term.powers, tuple(sorted((*term.factors, factor))))
    return (divided, size) if term == old else (term, 1.0)


def _rewritten(
    form: Form,
    known: Mapping[Constant, float],
    values: Mapping[Constant, float],
    rule: Callable[[Term], tuple[Term, float]],
) -> Suggestion:
    """`rule` gives what each term becomes, and the factor by which its coefficient grows."""
    rows: dict[int, list[Term]] = {}
    values = dict(values)
    for row, term in form.terms:
        new, factor = rule(term)
        rows.setdefault(row, []).append(new)
        values[new.coefficient(row)] = factor * known[term.coefficient(row)]
    return Suggestion(rows, values)
