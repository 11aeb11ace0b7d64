"""Which terms are worth trying on some data, listed as blocks for a `Dictionary`.

`quantities` has a row for each time, and a column for each variable and input.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import combinations, combinations_with_replacement, product

import numpy as np

from physix.search.free.dictionary import Dictionary, TermBlock
from physix.search.free.forms import (
    FITTED,
    Constant,
    Factor,
    Form,
    Powers,
    Term,
    monomials,
    power_of,
    times,
)
from physix.search.free.functions import (
    BENT_AT_ZERO,
    DEAD_ZONES,
    FAMILIES,
    KINKS,
    KINKS_AND_STEPS,
    OF_DEGREES,
    OF_RADIANS,
    WAVES,
)
from physix.search.free.grids import Point, Timing, log_grid
from physix.selection.dataset import is_positive

# Two constants make a grid of this many points squared, so it is coarse.
_GRID_POINTS = 5
# The highest degree of a monomial in the wide set: alone, and as a function's multiplier.
_WIDE_DEGREE = 5
_WIDE_MULTIPLIER_DEGREE = 3
# Around a threshold that is already found: the step as a share of the range, and the steps taken.
_FINE_STEP = 0.04
_FINE_GRID = (-3, -1.5, 0, 1.5, 3)
# Where the fitted exponent of a kink starts, and how far it may move in the regression.
_FREE_EXPONENTS = ((0.6, 0.3), (1.5, 0.5), (2.6, 0.6))


def monomial_block(n: int) -> TermBlock:
    """All up to the third degree. Up to the fifth for plain powers, or with only two quantities."""
    up_to_fifth = (powers for degree in range(6) for powers in monomials(n, degree))
    kept = [p for p in up_to_fifth if sum(p) <= 3 or n <= 2 or max(p) == sum(p)]
    return TermBlock((), kept)


def function_blocks(
    quantities: np.ndarray, timing: Timing, in_degrees: Set[int], families: Iterable[str]
) -> Iterator[TermBlock]:
    """Each of `families`, wherever it applies, and products of two waves."""
    n = quantities.shape[1]
    waves = []
    for factor, points in _applications(quantities, timing, in_degrees, families):
        multipliers = _multipliers((factor,), n, FAMILIES[factor.family].degree)
        yield TermBlock((factor,), multipliers, points)
        if factor.family in WAVES:
            waves.append(factor)
    for pair in combinations_with_replacement(sorted(waves), 2):
        yield TermBlock(pair, monomials(n, 0))


def wide_blocks(
    quantities: np.ndarray, timing: Timing, in_degrees: Set[int]
) -> Iterator[TermBlock]:
    """Every family at its usual exponents, also of magnitudes, times monomials of higher degree."""
    n = quantities.shape[1]
    yield TermBlock((), _multipliers((), n, _WIDE_DEGREE))
    for factor, points in _applications(quantities, timing, in_degrees, FAMILIES):
        yield from _raised_blocks(factor, points, n)

    of_both_signs = [power_of(i, n) for i in range(n) if not is_positive(quantities[:, i])]
    folding = [name for name, family in FAMILIES.items() if family.folds]
    for factor, points in _applications(np.abs(quantities), timing, in_degrees, folding):
        if factor.argument[0] in of_both_signs:
            yield from _raised_blocks(factor._replace(folded=True), points, n)


def rational_blocks(quantities: np.ndarray) -> Iterator[TermBlock]:
    """Denominators of two amounts, or of one and its square: in one sum, or in a product of two."""
    n = quantities.shape[1]
    amounts = [i for i, x in enumerate(quantities.T) if is_positive(x) and np.ptp(x) > 0]
    largest = {power_of(i, n, p): quantities[:, i].max() ** p for p in (1, 2) for i in amounts}

    def half_saturations(size: float) -> list[Point]:
        return log_grid(0.015 * size, 1.2 * size, _GRID_POINTS)

    for first, second in combinations(largest, 2):
        are_linear = sum(first) == sum(second) == 1
        share_a_quantity = np.dot(first, second) > 0
        numerators = _numerators(first, second)
        ratio = largest[first] / largest[second]
        weights = log_grid(ratio / 9, 9 * ratio, _GRID_POINTS)

        if are_linear or share_a_quantity:  # 1/(K + first + weight*second)
            points = [
                (*half, weight)
                for (weight,) in weights
                for half in half_saturations(largest[first] + weight[0] * largest[second])
            ]
            yield TermBlock((Factor("saturation", (first, second)),), numerators, points)
        if are_linear:  # 1/(first + weight*second)
            yield TermBlock((Factor("inverse", (first, second)),), numerators, weights)
        if not share_a_quantity:  # 1/((K + first)*(L + second))
            pair = sorted(Factor("saturation", (powers,)) for powers in (first, second))
            each_grid = [half_saturations(largest[factor.argument[0]]) for factor in pair]
            yield TermBlock(tuple(pair), numerators, [K + L for K, L in product(*each_grid)])


def threshold_blocks(
    terms: Sequence[Term], values: Mapping[Constant, float], t: np.ndarray, quantities: np.ndarray
) -> Iterator[TermBlock]:
    """Where one of `terms` has a threshold: every kind of kink and step, on a fine grid there.

    The first term to be found for a threshold has the right place, but seldom the right shape.
    """
    places_by_argument: dict[tuple[Powers, ...], list[float]] = {}
    for factor in dict.fromkeys(factor for term in terms for factor in term.factors):
        family = FAMILIES[factor.family]
        if family.threshold and not factor.summands:
            constant = factor.constants[family.letters.index(family.threshold)]
            places_by_argument.setdefault(factor.argument, []).append(values[constant])

    n = quantities.shape[1]
    for argument, places in places_by_argument.items():
        x = (quantities ** argument[0]).prod(axis=1) if argument else t
        step = _FINE_STEP * np.ptp(x)
        yield from _kinks_and_steps(argument, np.mean(places), step, n, folded=False)
        if argument and x.min() < 0:
            yield from _kinks_and_steps(argument, np.mean(np.abs(places)), step, n, folded=True)


def related_terms(
    form: Form,
    rows: Sequence[int],
    values: Mapping[Constant, float],
    steps: Mapping[Constant, float],
    standard: Dictionary,
) -> Dictionary:
    """What `form` suggests for `rows`, beyond the `standard` terms.

    First come the rows' own terms, with their constants as fitted. Then come the form's functions
    times other monomials, and the rows' terms times one more function.
    """
    blocks = []
    for row in rows:
        for term in form.rows[row]:
            # A regression moves two constants of a term at most.
            point = tuple((values[constant], steps[constant]) for constant in term.constants[:2])
            blocks.append(TermBlock(term.factors, [term.powers], [point]))

    plain_factors = [
        block.factors[0]
        for block in standard.blocks
        if len(block.factors) == 1 and not block.points[0]
        if FAMILIES[block.factors[0].family].arity == 1
    ]
    wanted: dict[tuple[Factor, ...], list[Powers]] = {}
    for row, term in form.terms:
        n = len(term.powers)
        one_higher = [times(term.powers, power_of(i, n)) for i in range(n)]
        others = _multipliers(term.factors, n, 2) if term.factors else []
        wanted.setdefault(term.factors, []).extend([term.powers, *one_higher, *others])
        if row in rows and 0 < len(term.factors) < 3:
            for factor in plain_factors:
                wanted.setdefault(term.times(factor).factors, []).append(term.powers)

    standard_terms = set(standard.terms)
    for factors, multipliers in wanted.items():
        terms = [Term(powers, factors) for powers in dict.fromkeys(multipliers)]
        new = [term for term in terms if term not in standard_terms and not _is_disguised(term)]
        if new:
            blocks.append(TermBlock(factors, [term.powers for term in new]))
    return Dictionary(blocks)


def _kinks_and_steps(
    argument: tuple[Powers, ...], place: float, step: float, n: int, folded: bool
) -> Iterator[TermBlock]:
    points = [((place + steps * step, step),) for steps in _FINE_GRID]
    for name in KINKS_AND_STEPS:
        family = FAMILIES[name]
        if family.arity != len(argument) or (folded and not family.folds):
            continue
        factor = Factor(name, argument, folded=folded)
        yield from _raised_blocks(factor, points, n)
        if name in KINKS:
            with_exponent = factor._replace(exponent=FITTED)
            grid = [(*point, exponent) for point in points for exponent in _FREE_EXPONENTS]
            yield TermBlock((with_exponent,), _multipliers((with_exponent,), n, 1), grid)


def _raised_blocks(plain: Factor, points: Sequence[Point], n: int) -> Iterator[TermBlock]:
    """`plain` at each of its usual exponents, times monomials."""
    for exponent in FAMILIES[plain.family].exponents:
        factor = plain._replace(exponent=exponent)
        yield TermBlock((factor,), _multipliers((factor,), n, _WIDE_MULTIPLIER_DEGREE), points)
        if factor.folded and factor.family in DEAD_ZONES:
            odd = tuple(sorted([factor, Factor("sign", factor.argument)]))
            yield TermBlock(odd, monomials(n, 0), points)


def _applications(
    quantities: np.ndarray, timing: Timing, in_degrees: Set[int], families: Iterable[str]
) -> Iterator[tuple[Factor, Sequence[Point]]]:
    """Each family with each argument that suits it, and the grid of its constants."""
    n = quantities.shape[1]
    varying = [i for i in range(n) if np.ptp(quantities[:, i]) > 0]
    for name in families:
        family = FAMILIES[name]
        suited = varying
        if name in OF_RADIANS:
            suited = [i for i in varying if i not in in_degrees]
        elif name in OF_DEGREES:
            suited = [i for i in varying if i in in_degrees]
        for chosen, power in product(combinations(suited, family.arity), family.powers):
            points = family.grid(quantities[:, chosen] ** power if chosen else timing)
            if points:
                yield Factor(name, tuple(power_of(i, n, power) for i in chosen)), points


def _multipliers(factors: Iterable[Factor], n: int, highest_degree: int) -> list[Powers]:
    """The monomials that may multiply `factors`: none with a variable that one of them absorbs."""
    absorbed = {
        i
        for factor in factors
        if FAMILIES[factor.family].absorbs and not factor.summands
        for i in np.flatnonzero(factor.argument[0])
    }
    every = (powers for degree in range(highest_degree + 1) for powers in monomials(n, degree))
    return [powers for powers in every if not any(powers[i] for i in absorbed)]


def _numerators(first: Powers, second: Powers) -> list[Powers]:
    """Of these monomials neither, either or both, times at most one quantity that they lack."""
    n = len(first)
    both = tuple(map(max, first, second))
    one = (0,) * n
    further = [one, *(power_of(i, n) for i in range(n) if not both[i])]
    return sorted({times(base, other) for base in (one, first, second, both) for other in further})


def _is_disguised(term: Term) -> bool:
    """Whether it writes a power of a variable in pieces, as `x**2*abs(x)*sign(x)` does."""
    arguments = [factor.argument[0] for factor in term.factors if factor.family in BENT_AT_ZERO]
    has_repeat = len({*arguments}) < len(arguments)
    return has_repeat or any(np.dot(argument, term.powers) for argument in arguments)
