"""Candidate terms as columns of numbers along a trajectory, and which terms are worth trying."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations, combinations_with_replacement, product
from operator import mul

import numpy as np

from physix.equations.tree import TIME, Expr, Name, Number, compute
from physix.search.free.forms import (
    FITTED,
    Constant,
    Factor,
    Form,
    Powers,
    Term,
    monomials,
    name_of,
    power_of,
)
from physix.search.free.functions import (
    DEAD_ZONES,
    FAMILIES,
    KINKED,
    KINKS,
    OF_DEGREES,
    OF_RADIANS,
    SHARP,
    WAVES,
    Point,
    Timing,
    log_grid,
)
from physix.selection.dataset import is_positive

_NUDGE = 1e-4
# Two constants make a grid of this many points squared, so it is coarse.
_GRID_POINTS = 5
# The highest degree of a monomial in a wide table: alone, and as a function's multiplier.
_WIDE_DEGREE, _WIDE_MULTIPLIER_DEGREE = 5, 3
# Around a threshold that is already found: the step as a share of the range, and the steps taken.
_FINE_STEP, _FINE_GRID = 0.04, (-3, -1.5, 0, 1.5, 3)
# Where the fitted exponent of a kink starts, and how far it may move in the regression.
_FREE_EXPONENTS = ((0.6, 0.3), (1.5, 0.5), (2.6, 0.6))


@dataclass(frozen=True, eq=False)
class TermBlock:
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
    def _nudge(self) -> float:
        """For finite differences, in steps of the grid."""
        return 1.0 if any(FAMILIES[factor.family].jumps for factor in self.factors) else _NUDGE

    @cached_property
    def _trials(self) -> dict[str, np.ndarray]:
        """Each constant at each point, and then nudged along each constant."""
        count = self.grid.shape[1]
        nudges = self._nudge * np.eye(1 + count, count, -1)
        trials = self.grid[:, None, :, 0] + nudges * self.grid[:, None, :, 1]
        names = [name_of(constant).name for constant in self.terms[0].constants[:count]]
        return dict(zip(names, trials.reshape(self.width, -1).T, strict=True))

    def functions(self, values: Mapping[str, np.ndarray | float]) -> np.ndarray:
        """Shape (times, width), given the variables as columns. Slopes are per step of the grid."""
        table = np.empty((np.size(values[TIME]), self.width))
        table[:] = compute(self.expr, {**values, **self._trials})
        grouped = table.reshape(len(table), len(self.points), -1)
        grouped[:, :, 1:] = (grouped[:, :, 1:] - grouped[:, :, :1]) / self._nudge
        return table


@dataclass(frozen=True, eq=False)
class Dictionary:
    """An atom is a term at one point of its grid. A term's atoms are neighbours."""

    blocks: Sequence[TermBlock]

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
        log_grid = np.cumprod(np.repeat(states[:, :, None], 1 + np.max(every), axis=2), axis=2)
        log_grid = np.concatenate([np.ones((*states.shape, 1)), log_grid], axis=2)
        products = log_grid[:, np.arange(states.shape[1]), every].prod(axis=2)
        where = {powers: i for i, powers in enumerate(every)}
        parts = []
        for block in self.blocks:
            multipliers = products[:, [where[powers] for powers in block.powers], None]
            parts.append((multipliers * block.functions(values)[:, None, :]).reshape(len(t), -1))
        table = np.concatenate(parts, axis=1)
        sizes = np.abs(table).max(axis=0)
        table[:, ~(sizes < 1e140)] = 0.0
        return table


def cheapest(
    blocks: Sequence[TermBlock], cost: Callable[[Term], float], columns: int
) -> Dictionary:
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
    return Dictionary(
        [TermBlock(blocks[i].factors, kept[i], blocks[i].points) for i in sorted(kept)]
    )


def monomial_block(n: int) -> TermBlock:
    """All up to the third degree, and up to the fifth where those are few."""
    every = (powers for degree in range(6) for powers in monomials(n, degree))
    return TermBlock((), [p for p in every if sum(p) <= 3 or n <= 2 or max(p) == sum(p)])


def function_blocks(
    states: np.ndarray, timing: Timing, degrees: Set[int], names: Iterable[str]
) -> Iterator[TermBlock]:
    """Each of the families `names`, wherever it applies, and products of two waves."""
    n, waves = states.shape[1], []
    for factor, points in _applications(states, timing, degrees, names):
        yield TermBlock(
            (factor,), _multipliers((factor,), n, FAMILIES[factor.family].degree), points
        )
        if factor.family in WAVES:
            waves.append(factor)
    for pair in combinations_with_replacement(sorted(waves), 2):
        yield TermBlock(pair, monomials(n, 0))


def wide_blocks(states: np.ndarray, timing: Timing, degrees: Set[int]) -> Iterator[TermBlock]:
    """Every family at its usual exponents, also of magnitudes, times monomials of higher degree."""
    n = states.shape[1]
    yield TermBlock((), _multipliers((), n, _WIDE_DEGREE))

    signed = [power_of(i, n) for i in range(n) if not is_positive(states[:, i])]
    folding = [name for name, family in FAMILIES.items() if family.folds]
    applications = list(_applications(states, timing, degrees, FAMILIES))
    applications += [
        (factor._replace(folded=True), points)
        for factor, points in _applications(np.abs(states), timing, degrees, folding)
        if factor.argument[0] in signed
    ]
    for factor, points in applications:
        yield from _raised_blocks(factor, points, n)


def _raised_blocks(plain: Factor, points: Sequence[Point], n: int) -> Iterator[TermBlock]:
    """`plain` at each of its usual exponents, times monomials."""
    for exponent in FAMILIES[plain.family].exponents:
        factor = plain._replace(exponent=exponent)
        yield TermBlock((factor,), _multipliers((factor,), n, _WIDE_MULTIPLIER_DEGREE), points)
        if factor.folded and factor.family in DEAD_ZONES:
            odd = tuple(sorted([factor, Factor("sign", factor.argument)]))
            yield TermBlock(odd, monomials(n, 0), points)


def threshold_blocks(
    terms: Sequence[Term], values: Mapping[Constant, float], t: np.ndarray, states: np.ndarray
) -> Iterator[TermBlock]:
    """Where one of `terms` has a threshold: every kind of kink and step, on a fine grid there.

    The first term to be found for a threshold has the right place, but seldom the right shape.
    """
    n = states.shape[1]
    places: dict[tuple[Powers, ...], list[float]] = {}
    for factor in dict.fromkeys(factor for term in terms for factor in term.factors):
        family = FAMILIES[factor.family]
        if family.threshold and not factor.summands:
            place = values[factor.constants[family.letters.index(family.threshold)]]
            places.setdefault(factor.argument, []).append(place)

    for argument, found in places.items():
        x = (states ** argument[0]).prod(axis=1) if argument else t
        step = _FINE_STEP * np.ptp(x)
        for folded in (False, True) if x.min() < 0 and argument else (False,):
            middle = np.mean(np.abs(found) if folded else found)
            points = [((middle + count * step, step),) for count in _FINE_GRID]
            for name in SHARP:
                family = FAMILIES[name]
                if family.arity != len(argument) or (folded and not family.folds):
                    continue
                factor = Factor(name, argument, folded=folded)
                yield from _raised_blocks(factor, points, n)
                if name in KINKS:
                    grid = [(*place, exponent) for place in points for exponent in _FREE_EXPONENTS]
                    raised = factor._replace(exponent=FITTED)
                    yield TermBlock((raised,), _multipliers((raised,), n, 1), grid)


def _applications(
    states: np.ndarray, timing: Timing, degrees: Set[int], names: Iterable[str]
) -> Iterator[tuple[Factor, Sequence[Point]]]:
    """Each family with each argument that suits it, and the grid of its constants."""
    n = states.shape[1]
    varying = [i for i in range(n) if np.ptp(states[:, i]) > 0]
    for name in names:
        family = FAMILIES[name]
        suited = [i for i in varying if name not in (OF_RADIANS if i in degrees else OF_DEGREES)]
        for variables, power in product(combinations(suited, family.arity), family.powers):
            points = family.grid(states[:, variables] ** power if variables else timing)
            if points:
                yield Factor(name, tuple(power_of(i, n, power) for i in variables)), points


def composed_blocks(states: np.ndarray) -> Iterator[TermBlock]:
    """Denominators of two amounts, or of one and its square: in one sum, or in a product of two."""
    n = states.shape[1]
    amounts = [i for i in range(n) if is_positive(states[:, i]) and np.ptp(states[:, i]) > 0]
    reach = {power_of(i, n, p): states[:, i].max() ** p for p in (1, 2) for i in amounts}

    def half_ways(size: float) -> list:
        return log_grid(0.015 * size, 1.2 * size, _GRID_POINTS)

    for first, second in combinations(reach, 2):
        ratio, linear = reach[first] / reach[second], sum(first + second) == 2
        weights = log_grid(ratio / 9, 9 * ratio, _GRID_POINTS)
        sums = [K + b for b in weights for K in half_ways(reach[first] + b[0][0] * reach[second])]
        every = _numerators(first, second)
        if linear or np.dot(first, second):
            yield TermBlock((Factor("saturation", (first, second)),), every, sums)
        if linear:
            yield TermBlock((Factor("inverse", (first, second)),), every, weights)
        if not np.dot(first, second):
            pair = sorted(Factor("saturation", (powers,)) for powers in (first, second))
            points = product(*(half_ways(reach[factor.argument[0]]) for factor in pair))
            yield TermBlock(tuple(pair), every, [K + L for K, L in points])


def _numerators(first: Powers, second: Powers) -> list[Powers]:
    """Of these monomials neither, either or both, times at most one quantity that they lack."""
    shares = np.array([np.zeros_like(first), first, second, np.maximum(first, second)])
    others = np.eye(len(first), dtype=int)[shares[-1] == 0]
    return sorted({tuple((share + other).tolist()) for share in shares for other in (0, *others)})


def related_terms(
    form: Form,
    rows: Sequence[int],
    values: Mapping[Constant, float],
    steps: Mapping[Constant, float],
    standard: Dictionary,
) -> Dictionary:
    """What `form` suggests for `rows`: first their own terms, with their constants as fitted.

    Then come the functions that it holds, times other monomials, and its terms times a function.
    """
    # A regression moves two constants of a term at most.
    blocks = [
        TermBlock(
            term.factors, [term.powers], [tuple((values[c], steps[c]) for c in term.constants[:2])]
        )
        for row in rows
        for term in form.rows[row]
    ]
    simple = [b.factors for b in standard.blocks if len(b.factors) == 1 and not b.points[0]]
    wanted: dict[tuple[Factor, ...], list[Powers]] = {}
    for row, term in form.terms:
        n = len(term.powers)
        raised = [tuple(p + (i == j) for j, p in enumerate(term.powers)) for i in range(n)]
        others = _multipliers(term.factors, n, 2) if term.factors else []
        wanted.setdefault(term.factors, []).extend([term.powers, *raised, *others])
        if row in rows and 0 < len(term.factors) < 3:
            for extra in simple:
                if FAMILIES[extra[0].family].arity == 1:
                    wanted.setdefault(tuple(sorted(term.factors + extra)), []).append(term.powers)
    seen = set(standard.terms)
    for factors, every in wanted.items():
        terms = (Term(powers, factors) for powers in dict.fromkeys(every))
        if powers := [term.powers for term in terms if term not in seen and not _disguised(term)]:
            blocks.append(TermBlock(factors, powers))
    return Dictionary(blocks)


def _disguised(term: Term) -> bool:
    """Whether it writes a power of a variable in pieces, as `x**2*abs(x)*sign(x)` does."""
    kinks = [factor.argument[0] for factor in term.factors if factor.family in KINKED]
    return len({*kinks}) < len(kinks) or any(np.dot(kink, term.powers) for kink in kinks)


def _multipliers(factors: Iterable[Factor], n: int, degree: int) -> list[Powers]:
    absorbed = [f.argument[0] for f in factors if FAMILIES[f.family].absorbs and not f.summands]
    every = (powers for d in range(degree + 1) for powers in monomials(n, d))
    return [
        p
        for p in every
        if not any(a * b for lead in absorbed for a, b in zip(p, lead, strict=True))
    ]
