"""New forms that are made of rates which have already been fitted, in another combination."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from physix.search.free.forms import NO_OWNER, Constant, Powers, Suggestion, Term
from physix.search.free.pool import Pool, PoolFit
from physix.search.free.space import FormDraft, SearchSpace, values_of
from physix.search.free.term_sets import TermLibrary

# Rates are taken from forms within this many nats of the best, and so many for each variable.
_DONOR_MARGIN = 20.0
_OPTIONS_PER_RATE = 4
# A rate's own cost counts this many times in its rating, to favour simple rates of poorer forms.
_SIMPLICITY_WEIGHT = 3


class _Option(NamedTuple):
    rating: float
    """Lower is better."""
    donor: PoolFit[FormDraft]


def crossovers(pool: Pool[FormDraft], library: TermLibrary) -> Iterator[Suggestion]:
    """Forms with each rate from another good form, best first.

    Two wrong rates may make up for each other, and can then only be replaced together.
    """
    space = library.space
    ranked = pool.ranked()
    limit = pool.score(ranked[0]) + _DONOR_MARGIN
    centred = ranked[0].draft.form.centred
    donors = [
        fit for fit in ranked if pool.score(fit) < limit and fit.draft.form.centred == centred
    ]

    def options_for(row: int) -> list[_Option]:
        # Reversed, so that the best donor of each rate is the one that stays.
        donor_of = {donor.draft.form.rows[row]: donor for donor in reversed(donors)}
        options = []
        for terms, donor in donor_of.items():
            cost = sum(library.cost(term, row) for term in terms)
            options.append(_Option(pool.score(donor) + _SIMPLICITY_WEIGHT * cost, donor))
        options.sort(key=lambda option: option.rating)
        return options[: 1 if row in space.rate_of else _OPTIONS_PER_RATE]

    mixes = product(*map(options_for, space.rows))
    for mix in sorted(mixes, key=lambda mix: sum(option.rating for option in mix)):
        rows = {}
        values: dict[Constant, float] = {}
        for row, option in zip(space.rows, mix, strict=True):
            rows[row] = option.donor.draft.form.rows[row]
            fitted = values_of(option.donor)
            # A shared constant comes from the first donor, and a coefficient from its own.
            values = fitted | values
            for term in rows[row]:
                values[term.coefficient(row)] = fitted[term.coefficient(row)]
        yield Suggestion(rows, values)


def by_symmetry(parent: PoolFit[FormDraft], row: int, space: SearchSpace) -> Iterator[Suggestion]:
    """For the rate `row`: each other rate, with the variables rotated to put it there."""
    fitted = values_of(parent)
    n = len(space.variables)

    def rotated(powers: Powers, shift: int) -> Powers:
        return (*np.roll(powers[:n], shift).tolist(), *powers[n:])

    for source in set(space.rows) - {row}:
        shift = row - source
        terms = []
        values: dict[Constant, float] = {}
        for old_term in parent.draft.form.rows[source]:
            factors = []
            for old in old_term.factors:
                argument = [rotated(powers, shift) for powers in old.argument]
                if not old.summands:  # A function of two variables has them in a fixed order.
                    argument.sort(reverse=True)
                new = old._replace(argument=tuple(argument), owner=NO_OWNER)
                factors.append(new)
                constants = new._replace(owner=row).constants
                values |= zip(constants, [fitted[each] for each in old.constants], strict=True)
            term = Term(rotated(old_term.powers, shift), tuple(factors)).owned_by(row)
            terms.append(term)
            values[term.coefficient(row)] = fitted[old_term.coefficient(source)]
        if terms:
            yield Suggestion({row: terms}, values)
