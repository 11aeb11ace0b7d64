"""The terms that are worth trying: on any data of some range, and beside those of some form."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import combinations, combinations_with_replacement, product

import numpy as np

from physix.search.terms.dictionary import Block, Dictionary
from physix.search.terms.families import FAMILIES, KINKED, OF_DEGREES, OF_RADIANS, WAVES, ladder
from physix.search.terms.forms import Constant, Factor, Form, Powers, Term, monomials, power_of
from physix.selection.evidence import is_positive

# Two constants make a grid of this many points squared, so it is coarse.
_RUNGS = 5


def monomial_block(n: int) -> Block:
    """All up to the third degree, and up to the fifth where those are few."""
    every = (powers for degree in range(6) for powers in monomials(n, degree))
    return Block((), [p for p in every if sum(p) <= 3 or n <= 2 or max(p) == sum(p)])


def function_blocks(
    states: np.ndarray, frequencies: np.ndarray, degrees: Set[int], names: Iterable[str] = FAMILIES
) -> Iterator[Block]:
    """Each of the families `names`, wherever it applies, and products of two waves."""
    n, waves = states.shape[1], []
    varying = [i for i in range(n) if np.ptp(states[:, i]) > 0]
    for name in names:
        family = FAMILIES[name]
        suited = [i for i in varying if name not in (OF_RADIANS if i in degrees else OF_DEGREES)]
        for variables, power in product(combinations(suited, family.arity), family.powers):
            factor = Factor(name, tuple(power_of(i, n, power) for i in variables))
            if points := family.grid(states[:, variables] ** power if variables else frequencies):
                yield Block((factor,), _multipliers((factor,), n, family.degree), points)
                waves += [factor] * (name in WAVES)
    for pair in combinations_with_replacement(sorted(waves), 2):
        yield Block(pair, monomials(n, 0))


def composed_blocks(states: np.ndarray) -> Iterator[Block]:
    """Denominators of two amounts, or of one and its square: in one sum, or in a product of two."""
    n = states.shape[1]
    amounts = [i for i in range(n) if is_positive(states[:, i]) and np.ptp(states[:, i]) > 0]
    reach = {power_of(i, n, p): states[:, i].max() ** p for p in (1, 2) for i in amounts}

    def half_ways(size: float) -> list:
        return ladder(0.015 * size, 1.2 * size, _RUNGS)

    for first, second in combinations(reach, 2):
        ratio, linear = reach[first] / reach[second], sum(first + second) == 2
        weights = ladder(ratio / 9, 9 * ratio, _RUNGS)
        sums = [K + b for b in weights for K in half_ways(reach[first] + b[0][0] * reach[second])]
        every = _numerators(first, second)
        if linear or np.dot(first, second):
            yield Block((Factor("saturation", (first, second)),), every, sums)
        if linear:
            yield Block((Factor("inverse", (first, second)),), every, weights)
        if not np.dot(first, second):
            pair = sorted(Factor("saturation", (powers,)) for powers in (first, second))
            points = product(*(half_ways(reach[factor.argument[0]]) for factor in pair))
            yield Block(tuple(pair), every, [K + L for K, L in points])


def _numerators(first: Powers, second: Powers) -> list[Powers]:
    """Of these monomials neither, either or both, times at most one quantity that they lack."""
    shares = np.array([np.zeros_like(first), first, second, np.maximum(first, second)])
    others = np.eye(len(first), dtype=int)[shares[-1] == 0]
    return sorted({tuple((share + other).tolist()) for share in shares for other in (0, *others)})


def offshoots(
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
        Block(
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
            blocks.append(Block(factors, powers))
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
