"""New forms from the rates of those already fitted."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from physix.search.forms import Factor, Form, Term, coefficient
from physix.search.pool import Candidate, Pool
from physix.search.proposals import Suggestion

# Rates are taken from forms within this many nats of the best.
_WITHIN, _A_ROW = 20.0, 4


def crossings(pool: Pool) -> Iterator[tuple[Form, dict[str, float]]]:
    """Untried mixes of common rates. Two rates that make up for each other can only go together."""
    ranked = pool.ranked()
    limit, frame = pool.score(ranked[0]) + _WITHIN, ranked[0].form
    donors = [c for c in ranked if pool.score(c) < limit and c.form.centred == frame.centred]

    def options(row: int) -> list[tuple[float, Candidate]]:
        best = {donor.form.rows[row]: donor for donor in reversed(donors)}
        rated = [
            (pool.score(donor) + 3 * sum(pool.prior.term_cost(term, row) for term in terms), donor)
            for terms, donor in best.items()
        ]
        return sorted(rated, key=lambda option: option[0])[
            : 1 if row in pool.prior.rate_of else _A_ROW
        ]

    rows = frame.open_rows
    for mix in sorted(
        product(*map(options, rows)), key=lambda mix: sum(rating for rating, _ in mix)
    ):
        form, values = frame, dict[str, float]()
        for row, (_, donor) in zip(rows, mix, strict=True):
            form = form.with_row(row, donor.form.rows[row])
            own = {coefficient(row, term) for term in form.rows[row]}
            values = donor.values | values | {name: donor.values[name] for name in own}
        if form not in pool.attempts:
            yield form, values


def mirrored(parent: Candidate, row: int) -> Iterator[Suggestion]:
    """Each other rate, with the variables shifted round so that it becomes the rate `row`."""
    form, known, n = parent.form, parent.values, len(parent.form.rows)
    for source in form.open_rows:
        shift, terms, values = row - source, [], {}
        for term in form.rows[source] if shift else ():
            factors = [
                Factor(f.family, tuple(sorted((i + shift) % n for i in f.variables)))
                for f in term.factors
            ]
            image = Term(tuple(np.roll(term.powers, shift).tolist()), tuple(factors)).owned_by(row)
            terms.append(image)
            values[coefficient(row, image)] = known[coefficient(source, term)]
            for old, new in zip(term.factors, factors, strict=True):
                names = new._replace(owner=row).constants
                values |= zip(names, map(known.__getitem__, old.constants), strict=True)
        if terms:
            yield Suggestion(tuple(terms), values)
