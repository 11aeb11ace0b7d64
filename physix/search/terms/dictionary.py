"""Candidate terms, as columns of numbers along a trajectory."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import mul

import numpy as np

from physix.equations import Expr, Name, Number
from physix.equations.tree import TIME
from physix.numerics.evaluation import compute
from physix.search.terms.families import Point
from physix.search.terms.forms import (
    Constant,
    Factor,
    Powers,
    Term,
    name_of,
)

_NUDGE = 1e-4


@dataclass(frozen=True, eq=False)
class Block:
    """A product of functions, at each point of a grid of its constants, times each monomial."""

    factors: tuple[Factor, ...]
    powers: Sequence[Powers]
    points: Sequence[Point] = ((),)
    """With empty points, any constants are held at the values that they have."""

    @cached_property
    def terms(self) -> list[Term]:
        return [Term(powers, self.factors) for powers in self.powers]

    @cached_property
    def grid(self) -> np.ndarray:
        """Shape (points, constants, 2)."""
        return np.array(self.points).reshape(len(self.points), len(self.points[0]), 2)

    @cached_property
    def expr(self) -> Expr:
        """In quantities that are named by their number."""
        quantities = [Name(str(i)) for i in range(len(self.powers[0]))]
        parts = [factor.expr(quantities) for factor in self.factors]
        return reduce(mul, parts) if parts else Number(1.0)

    @property
    def width(self) -> int:
        """Each point has a column for its value, and one for its slope along each constant."""
        return len(self.points) * (1 + len(self.points[0]))

    @cached_property
    def _trials(self) -> dict[str, np.ndarray]:
        """Each constant at each point, and then nudged along each constant."""
        count = self.grid.shape[1]
        nudges = _NUDGE * np.eye(1 + count, count, -1)
        trials = self.grid[:, None, :, 0] + nudges * self.grid[:, None, :, 1]
        names = [name_of(constant).name for constant in self.terms[0].constants[:count]]
        return dict(zip(names, trials.reshape(self.width, -1).T, strict=True))

    def functions(self, values: Mapping[str, np.ndarray | float]) -> np.ndarray:
        """Shape (times, width), given the variables as columns. Slopes are per step of the grid."""
        table = np.empty((np.size(values[TIME]), self.width))
        table[:] = compute(self.expr, {**values, **self._trials})
        grouped = table.reshape(len(table), len(self.points), -1)
        grouped[:, :, 1:] = (grouped[:, :, 1:] - grouped[:, :, :1]) / _NUDGE
        return table


@dataclass(frozen=True, eq=False)
class Dictionary:
    """An atom is a term at one point of its grid. A term's atoms are neighbours."""

    blocks: Sequence[Block]

    @cached_property
    def terms(self) -> list[Term]:
        return [term for block in self.blocks for term in block.terms]

    @cached_property
    def grids(self) -> list[np.ndarray]:
        return [block.grid for block in self.blocks for _ in block.powers]

    @cached_property
    def shapes(self) -> np.ndarray:
        """For each term, its number of atoms, and of columns in each."""
        sizes = [(len(grid), 1 + grid.shape[1]) for grid in self.grids]
        return np.array(sizes, dtype=np.int64).reshape(-1, 2)

    def columns(self, terms: np.ndarray) -> np.ndarray:
        """Where those terms stand in the table."""
        widths = self.shapes.prod(axis=1)
        firsts, taken = (np.cumsum(widths) - widths)[terms], widths[terms]
        return np.repeat(firsts - (np.cumsum(taken) - taken), taken) + np.arange(taken.sum())

    def table(
        self, t: np.ndarray, states: np.ndarray, known: Mapping[Constant, float]
    ) -> np.ndarray:
        """Every column at (t, states). One that is undefined anywhere is zero."""
        values: dict[str, np.ndarray | float] = {name_of(c).name: v for c, v in known.items()}
        values |= {TIME: t[:, None]} | {str(i): x[:, None] for i, x in enumerate(states.T)}
        every = list(dict.fromkeys(p for block in self.blocks for p in block.powers))
        ladder = np.cumprod(np.repeat(states[:, :, None], 1 + np.max(every), axis=2), axis=2)
        ladder = np.concatenate([np.ones((*states.shape, 1)), ladder], axis=2)
        products = ladder[:, np.arange(states.shape[1]), every].prod(axis=2)
        where = {powers: i for i, powers in enumerate(every)}
        parts = []
        for block in self.blocks:
            multipliers = products[:, [where[powers] for powers in block.powers], None]
            parts.append((multipliers * block.functions(values)[:, None, :]).reshape(len(t), -1))
        table = np.concatenate(parts, axis=1)
        sizes = np.abs(table).max(axis=0)
        table[:, ~(sizes < 1e140)] = 0.0
        return table


def cheapest(blocks: Sequence[Block], cost: Callable[[Term], float], columns: int) -> Dictionary:
    """The terms that are likeliest for the columns that they take."""
    offers = [
        (cost(term) + np.log(block.width), number, term.powers)
        for number, block in enumerate(blocks)
        for term in block.terms
    ]
    kept: dict[int, list[Powers]] = {}
    for _, number, powers in sorted(offers):
        if (columns := columns - blocks[number].width) >= 0:
            kept.setdefault(number, []).append(powers)
    return Dictionary([Block(blocks[i].factors, kept[i], blocks[i].points) for i in sorted(kept)])
