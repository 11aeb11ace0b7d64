"""Which one or two power terms, added to a law, best imitate the rates of a longer fitted law.

The method is forward selection by linear least squares, on the rates at given points.
"""

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, evaluate, signed_terms
from physix.players.programs.power_terms import (
    Points,
    Variant,
    all_terms,
    stated_rates,
    with_unit_constants,
)

# Each of so many best single terms is paired with the term that best complements it.
_PAIRED_TERMS = 20


class TermRanking:
    def __init__(self, law: Equation, fitted: Equation, points: Points, signed: set[str]) -> None:
        """`fitted` has numbers for its constants. `signed` variables take both signs."""
        self._law = law
        self._terms = list(all_terms(law, signed))
        rates = stated_rates(law)
        fitted_rates = {x: evaluate(rate, points) for x, rate in fitted.items()}

        def column(rate: str, values: np.ndarray) -> np.ndarray:
            """A block of rows for each rate, all zero but this one, in units of its spread."""
            blocks = np.zeros((len(rates), len(points[TIME])))
            blocks[rates.index(rate)] = values / (np.std(fitted_rates[rate]) or 1.0)
            return np.nan_to_num(blocks.ravel(), posinf=0, neginf=0)

        inputs = with_unit_constants(law, points)
        law_columns = []
        for x, rate in law.items():
            if x not in rates:
                continue
            for _, summand in signed_terms(rate):
                law_columns.append(column(x, evaluate(summand, inputs)))
        term_columns = [column(term.rate, term.at(points)) for term in self._terms]

        self._law_columns = np.column_stack(law_columns)
        self._term_columns = np.column_stack(term_columns)
        self._target = sum(column(x, fitted_rates[x]) for x in rates)

    def singles(self) -> list[Variant]:
        """The law with each term added, best first."""
        order = np.argsort(self._misfits(self._law_columns))
        return [Variant(self._law, (self._terms[i],)) for i in order]

    def pairs(self) -> list[Variant]:
        """The law with two terms added, best first."""
        best_singles = np.argsort(self._misfits(self._law_columns))[:_PAIRED_TERMS]
        misfit_of_pair: dict[tuple[int, ...], float] = {}
        for first in best_singles:
            with_first = np.column_stack([self._law_columns, self._term_columns[:, first]])
            misfits = self._misfits(with_first)
            pair = tuple(sorted([int(first), int(misfits.argmin())]))
            misfit_of_pair[pair] = misfits.min()
        best_first = sorted(misfit_of_pair, key=lambda pair: misfit_of_pair[pair])
        return [Variant(self._law, tuple(self._terms[i] for i in pair)) for pair in best_first]

    def _misfits(self, given: np.ndarray) -> np.ndarray:
        """For each term, the residual sum of squares of a fit by it and the `given` columns."""
        # The given columns are projected out of the target and of all terms at once.
        both = np.column_stack([self._target, self._term_columns])
        projected = both - given @ np.linalg.lstsq(given, both, rcond=None)[0]
        target = projected[:, 0]
        terms = projected[:, 1:]

        squared_norms = (terms**2).sum(axis=0)
        is_independent = squared_norms > 1e-10 * (self._term_columns**2).sum(axis=0)
        gains = np.zeros_like(squared_norms)
        np.divide((target @ terms) ** 2, squared_norms, out=gains, where=is_independent)
        return target @ target - gains
