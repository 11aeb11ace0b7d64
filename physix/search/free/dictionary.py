"""Candidate terms as columns of numbers along a trajectory, for sparse regression.

A term with constants inside its functions is not linear in them. So it gets one atom for each point
of a grid of those constants. An atom has a column for its value, and one for its derivative by each
constant, with which the regression can move between the points.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import mul

import numpy as np

from physix.equations.tree import TIME, Expr, Name, Number, compute
from physix.search.free.forms import Constant, Factor, Powers, Term, name_of
from physix.search.free.functions import FAMILIES
from physix.search.free.grids import Point

# For finite differences, in steps of the grid.
_DIFFERENCE_STEP = 1e-4


@dataclass(frozen=True, eq=False)
class TermBlock:
    """One product of functions, at each point of a grid of its constants, times each monomial."""

    factors: tuple[Factor, ...]
    powers: Sequence[Powers]
    points: Sequence[Point] = ((),)
    """With empty points, any constants are held at the values that they have."""

    @cached_property
    def terms(self) -> list[Term]:
        return [Term(powers, self.factors) for powers in self.powers]

    @cached_property
    def grid(self) -> np.ndarray:
        """Shape (points, constants, 2): each constant's value and step."""
        return np.array(self.points).reshape(len(self.points), len(self.points[0]), 2)

    @property
    def width(self) -> int:
        """The number of columns for each term."""
        return len(self.points) * (1 + len(self.points[0]))

    def function_columns(self, values: Mapping[str, np.ndarray | float]) -> np.ndarray:
        """Shape (times, width), without the monomials. Derivatives are per step of the grid.

        `values` holds `t` and each quantity, by its number, as arrays of shape (times, 1).
        """
        table = np.empty((np.size(values[TIME]), self.width))
        table[:] = compute(self._product, {**values, **self._constants_by_column})
        atoms = table.reshape(len(table), len(self.points), -1)
        atoms[:, :, 1:] = (atoms[:, :, 1:] - atoms[:, :, :1]) / self._difference_step
        return table

    @cached_property
    def _product(self) -> Expr:
        quantities = [Name(str(i)) for i in range(len(self.powers[0]))]
        functions = [factor.expr(quantities) for factor in self.factors]
        return reduce(mul, functions) if functions else Number(1.0)

    @cached_property
    def _difference_step(self) -> float:
        jumps = any(FAMILIES[factor.family].jumps for factor in self.factors)
        return 1.0 if jumps else _DIFFERENCE_STEP

    @cached_property
    def _constants_by_column(self) -> dict[str, np.ndarray]:
        """At each point of the grid: as they are, and then with each in turn moved a little."""
        constant_count = self.grid.shape[1]
        moves = self._difference_step * np.eye(1 + constant_count, constant_count, -1)
        values = self.grid[:, None, :, 0] + moves * self.grid[:, None, :, 1]
        names = [name_of(each).name for each in self.terms[0].constants[:constant_count]]
        return dict(zip(names, values.reshape(self.width, -1).T, strict=True))


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Its columns are in the order of its terms, and within a term in the order of the atoms."""

    blocks: Sequence[TermBlock]

    @cached_property
    def terms(self) -> list[Term]:
        return [term for block in self.blocks for term in block.terms]

    @cached_property
    def grids(self) -> list[np.ndarray]:
        """For each term."""
        return [block.grid for block in self.blocks for _ in block.powers]

    @cached_property
    def shapes(self) -> np.ndarray:
        """A row for each term: its number of atoms, and the number of columns in each atom."""
        shapes = [(len(grid), 1 + grid.shape[1]) for grid in self.grids]
        return np.array(shapes, dtype=np.int64).reshape(-1, 2)

    @property
    def constant_counts(self) -> np.ndarray:
        """For each term, with its coefficient."""
        return self.shapes[:, 1]

    def columns(self, terms: np.ndarray) -> np.ndarray:
        """The numbers of those terms' columns."""
        all_widths = self.shapes.prod(axis=1)
        firsts = (np.cumsum(all_widths) - all_widths)[terms]
        widths = all_widths[terms]
        firsts_in_result = np.cumsum(widths) - widths
        return np.repeat(firsts - firsts_in_result, widths) + np.arange(widths.sum())

    def table(
        self, t: np.ndarray, quantities: np.ndarray, held: Mapping[Constant, float]
    ) -> np.ndarray:
        """Every column, with a row for each time. A column that is undefined anywhere is zero."""
        values: dict[str, np.ndarray | float] = {name_of(c).name: v for c, v in held.items()}
        values[TIME] = t[:, None]
        values |= {str(i): x[:, None] for i, x in enumerate(quantities.T)}

        distinct = list(dict.fromkeys(powers for block in self.blocks for powers in block.powers))
        monomial_table = _monomial_table(quantities, distinct)
        column_of = {powers: i for i, powers in enumerate(distinct)}
        parts = []
        for block in self.blocks:
            multipliers = monomial_table[:, [column_of[powers] for powers in block.powers], None]
            products = multipliers * block.function_columns(values)[:, None, :]
            parts.append(products.reshape(len(t), -1))

        table = np.concatenate(parts, axis=1)
        is_usable = np.abs(table).max(axis=0) < 1e140
        table[:, ~is_usable] = 0.0
        return table


def _monomial_table(quantities: np.ndarray, wanted: list[Powers]) -> np.ndarray:
    """Shape (times, monomials). Each power of each quantity is computed once."""
    repeated = np.repeat(quantities[:, :, None], np.max(wanted), axis=2)
    ones = np.ones((*quantities.shape, 1))
    powers = np.concatenate([ones, np.cumprod(repeated, axis=2)], axis=2)
    return powers[:, np.arange(quantities.shape[1]), wanted].prod(axis=2)


def cheapest_terms(
    blocks: Sequence[TermBlock], cost: Callable[[Term], float], most_columns: int
) -> Dictionary:
    """The terms with the highest prior probability for each column that they take."""
    ranked = sorted(
        (cost(term) + np.log(block.width), number, term.powers)
        for number, block in enumerate(blocks)
        for term in block.terms
    )
    kept: dict[int, list[Powers]] = {}
    columns = 0
    for _, number, powers in ranked:
        columns += blocks[number].width
        if columns > most_columns:
            break
        kept.setdefault(number, []).append(powers)
    return Dictionary([replace(blocks[number], powers=kept[number]) for number in sorted(kept)])
