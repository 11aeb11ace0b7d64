"""New forms from the rates of those already fitted."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from physix.search.proposing.proposals import Suggestion
from physix.search.terms.forms import Constant, Draft, Factor, Frame, Powers, Term, values_of
from physix.search.terms.vocabulary import Vocabulary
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
        shift, terms = row - source, []
        values: dict[Constant, float] = {}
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
