"""One term in several rates at once: what one amount loses, another gains."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from physix.search.terms.forms import Term

Direction = tuple[int, ...]
"""The sign with which a term enters each rate, or 0."""
_MOST_CHANGED = 3


def fluxes(terms: Sequence[Term], n: int) -> Iterator[tuple[Direction, np.ndarray]]:
    """Each way to change several of `n` amounts, and the terms that vanish with all it drains."""
    held = np.array([term.powers[:n] for term in terms]) > 0
    for direction in product((0, 1, -1), repeat=n):
        if -1 in direction and 1 < np.count_nonzero(direction) <= _MOST_CHANGED:
            yield direction, np.flatnonzero(held[:, np.less(direction, 0)].all(axis=1))
