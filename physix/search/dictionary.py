"""Candidate terms, as columns of numbers along a trajectory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations, combinations_with_replacement
from operator import mul

import numpy as np

from physix.equations import Expr, Name, Number
from physix.equations.tree import TIME
from physix.numerics.evaluation import compute
from physix.search.families import FAMILIES, WAVES, Point
from physix.search.forms import Factor, Form, Term, factor_expr, variable
from physix.search.prior import Prior, monomial_cost, monomials

# The dearest terms are left out to keep the table this narrow. They can still be grown.
MAX_COLUMNS = 2500
_NUDGE = 1e-4


@dataclass(frozen=True, eq=False)
class Block:
    """A product of functions, at each point of a grid of its constants, times each monomial."""

    factors: tuple[Factor, ...]
    powers: Sequence[tuple[int, ...]]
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
        states = [Name(variable(i)) for i in range(len(self.powers[0]))]
        parts = [factor_expr(factor, states) for factor in self.factors]
        return reduce(mul, parts) if parts else Number(1.0)

    @property
    def width(self) -> int:
        """Each point has a column for its value, and one for its slope along each constant."""
        return len(self.points) * (1 + len(self.points[0]))

    def functions(self, values: Mapping[str, np.ndarray | float]) -> np.ndarray:
        """Shape (times, width), given the variables as columns. Slopes are per step of the grid."""
        count = self.grid.shape[1]
        nudges = _NUDGE * np.eye(1 + count, count, -1)
        trials = (self.grid[:, None, :, 0] + nudges * self.grid[:, None, :, 1]).reshape(
            self.width, -1
        )
        names = self.terms[0].constants[:count]
        table = np.empty((np.size(values[TIME]), self.width))
        table[:] = compute(self.expr, {**values, **dict(zip(names, trials.T, strict=True))})
        grouped = table.reshape(len(table), -1, 1 + count)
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

    def table(self, t: np.ndarray, states: np.ndarray, known: Mapping[str, float]) -> np.ndarray:
        """Every column at (t, states). One that is undefined anywhere is zero."""
        values = {**known, **{variable(i): x[:, None] for i, x in enumerate(states.T)}}
        values[TIME] = t[:, None]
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


def _multipliers(factors: tuple[Factor, ...], n: int, degree: int) -> list[tuple[int, ...]]:
    absorbed = [i for f in factors if FAMILIES[f.family].absorbs for i in f.variables]
    every = (powers for d in range(degree + 1) for powers in monomials(n, d))
    return [powers for powers in every if not any(powers[i] for i in absorbed)]


def _function_blocks(states: np.ndarray, frequencies: np.ndarray) -> Iterator[Block]:
    n, waves = states.shape[1], []
    varying = [i for i in range(n) if np.ptp(states[:, i]) > 0]
    for name, family in FAMILIES.items():
        for variables in combinations(varying, family.arity):
            factor = Factor(name, variables)
            if points := family.grid(states[:, variables] if variables else frequencies):
                yield Block((factor,), _multipliers((factor,), n, family.degree), points)
                waves += [factor] * (name in WAVES)
    for pair in combinations_with_replacement(sorted(waves), 2):
        yield Block(pair, monomials(n, 0))


def monomial_block(n: int) -> Block:
    """All up to the third degree, and up to the fifth where those are few."""
    every = (powers for degree in range(6) for powers in monomials(n, degree))
    return Block((), [p for p in every if sum(p) <= 3 or n <= 2 or max(p) == sum(p)])


def standard_dictionary(states: np.ndarray, frequencies: np.ndarray, prior: Prior) -> Dictionary:
    """What is worth trying on data that takes these `states`, whatever has been found so far."""
    n = states.shape[1]
    blocks = [monomial_block(n), *_function_blocks(states, frequencies)]
    offers = []
    for number, block in enumerate(blocks):
        functions = min(sum(prior.factor_cost(f, row) for f in block.factors) for row in range(n))
        for powers in block.powers:
            cost = monomial_cost(powers, powers.index(max(powers)), bool(block.factors))
            offers.append((functions + cost + np.log(block.width), number, powers))
    kept: dict[int, list[tuple[int, ...]]] = {}
    columns = 0
    for _, number, powers in sorted(offers):
        columns += blocks[number].width
        if columns <= MAX_COLUMNS:
            kept.setdefault(number, []).append(powers)
    return Dictionary([Block(blocks[i].factors, kept[i], blocks[i].points) for i in sorted(kept)])


def offshoots(
    form: Form,
    row: int,
    values: Mapping[str, float],
    steps: Mapping[str, float],
    standard: Dictionary,
) -> Dictionary:
    """What `form` suggests for `row`: first that row's own terms, with their constants as fitted.

    Then come the functions that it holds, times other monomials, and its terms times a function.
    """
    n = len(form.rows)
    blocks = [
        Block(term.factors, [term.powers], [tuple((values[c], steps[c]) for c in term.constants)])
        for term in form.rows[row]
    ]
    seen = {*standard.terms, *form.rows[row]}
    simple = [b.factors for b in standard.blocks if len(b.factors) == 1 and not b.points[0]]
    wanted: dict[tuple[Factor, ...], list[tuple[int, ...]]] = {}
    for where, term in form.terms:
        raised = [tuple(p + (i == j) for j, p in enumerate(term.powers)) for i in range(n)]
        others = _multipliers(term.factors, n, 2) if term.factors else []
        wanted.setdefault(term.factors, []).extend([term.powers, *raised, *others])
        if where == row and 0 < len(term.factors) < 3:
            for extra in simple:
                if FAMILIES[extra[0].family].arity == 1:
                    wanted.setdefault(tuple(sorted(term.factors + extra)), []).append(term.powers)
    for factors, every in wanted.items():
        if powers := [p for p in dict.fromkeys(every) if Term(p, factors) not in seen]:
            blocks.append(Block(factors, powers))
    return Dictionary(blocks)
