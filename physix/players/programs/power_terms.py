"""Terms such as `a*x**p*y**q`, and variants of a law with them added, for the `template` player."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, evaluate, signed_terms

_EXPONENTS = (1, 2, 3, 0.5, 4, 5)
# The most that the exponents of a term with two factors add up to.
_MAX_DEGREE = 4
# A fitted exponent that is nearer than this to a usual one, or to 0, is taken for it.
_ROUNDING_TOLERANCE = 0.25


Points = Mapping[str, np.ndarray]
"""Values of the variables and the time."""


@dataclass(frozen=True)
class Power:
    """One factor of a term: a variable, or the time, raised to an exponent."""

    name: str
    exponent: float
    parity: int | None = None
    """1 for `sign(x)*abs(x)**p`, 0 for `abs(x)**p`, and None if `x` is never negative."""

    @property
    def is_plain(self) -> bool:
        """Whether it equals `x**p`, with no need of `abs` or `sign`."""
        return self.parity is None or self.exponent % 2 == self.parity

    @property
    def rarity(self) -> float:
        """Its degree, plus 1 for each unusual feature."""
        is_fractional = self.exponent % 1 > 0
        unusual = [is_fractional, not self.is_plain, self.name == TIME]
        return max(self.exponent, 1) + unusual.count(True)

    def text(self, symbol: str = "") -> str:
        """`symbol` stands for the exponent, if that is to be fitted."""
        exponent = symbol or f"{self.exponent:g}"
        if self.parity is None or (self.is_plain and not symbol):
            return f"{self.name}**{exponent}".removesuffix("**1")
        magnitude = f"abs({self.name})**{exponent}"
        return f"sign({self.name})*{magnitude}" if self.parity else magnitude

    def at(self, points: Points) -> np.ndarray:
        values = points[self.name]
        return np.abs(values) ** self.exponent * np.sign(values) ** (self.parity or 0)


@dataclass(frozen=True)
class Term:
    rate: str
    """The variable to whose rate it is added."""
    powers: tuple[Power, ...]
    """Its factors. A constant term has none."""

    def at(self, points: Points) -> np.ndarray:
        ones = np.ones_like(points[TIME])
        return np.prod([ones, *(power.at(points) for power in self.powers)], axis=0)

    @property
    def rarity(self) -> float:
        """The key that sorts low degrees and plain whole powers first."""
        return sum(power.rarity for power in self.powers)


@dataclass(frozen=True)
class Variant:
    """A law with further terms. The exponents of the powers in `free` are constants to fit."""

    law: Equation
    terms: tuple[Term, ...] = ()
    free: frozenset[Power] = frozenset()

    @property
    def coefficients(self) -> list[str]:
        return [f"size{i}" for i in range(len(self.terms))]

    def text(self) -> str:
        rows = dict(zip(stated_rates(self.law), self.law.text().split("; "), strict=True))
        for i, term in enumerate(self.terms):
            factors = [
                power.text(_exponent_name(i, j) if power in self.free else "")
                for j, power in enumerate(term.powers)
            ]
            rows[term.rate] += " + " + "*".join([self.coefficients[i], *factors])
        return "; ".join(rows.values())

    def exponents(self) -> dict[str, float]:
        """The values of the free exponents, by their names in `text`."""
        return {
            _exponent_name(i, j): power.exponent
            for i, term in enumerate(self.terms)
            for j, power in enumerate(term.powers)
            if power in self.free
        }

    def freed(self) -> Variant:
        """With every exponent free, except that of the time."""
        powers = [power for term in self.terms for power in term.powers if power.name != TIME]
        return replace(self, free=frozenset(powers))

    def rounded(self, fitted: Mapping[str, float]) -> Variant:
        """With each fitted exponent fixed at a usual one. One that is near none stays free."""
        terms = []
        free = set()
        for i, term in enumerate(self.terms):
            powers = []
            for j, power in enumerate(term.powers):
                exponent = fitted.get(_exponent_name(i, j), power.exponent)
                nearest = min((0, *_EXPONENTS), key=lambda usual: abs(usual - exponent))
                if abs(nearest - exponent) > _ROUNDING_TOLERANCE:
                    unrounded = replace(power, exponent=exponent)
                    powers.append(unrounded)
                    free.add(unrounded)
                # An exponent of 0 drops the factor, unless it leaves sign(x).
                elif nearest != 0 or power.parity == 1:
                    powers.append(replace(power, exponent=nearest))
            terms.append(Term(term.rate, tuple(powers)))
        return Variant(self.law, tuple(terms), frozenset(free))


def all_terms(law: Equation, signed: set[str]) -> Iterator[Term]:
    """Every term of up to two factors that `law` lacks. `signed` variables take both signs."""
    powers_by_variable = [_powers_of(x, is_signed=x in signed) for x in law.variables]
    powers_by_variable.append([Power(TIME, 1)])

    products: list[tuple[Power, ...]] = [()]
    for powers in powers_by_variable:
        products += [(power,) for power in powers]
    for firsts, seconds in combinations(powers_by_variable, 2):
        for first, second in product(firsts, seconds):
            if first.exponent + second.exponent <= _MAX_DEGREE:
                products.append((first, second))

    for rate, factors in product(stated_rates(law), products):
        term = Term(rate, factors)
        if not _already_has(law, term):
            yield term


def stated_rates(law: Equation) -> list[str]:
    """The variables whose rates the law states. A position's rate is only its velocity."""
    return [x for x in law.variables if x not in law.rate_of]


def with_unit_constants(law: Equation, points: Points) -> dict[str, np.ndarray | float]:
    """`points`, and 1 for each of the law's constants: all that is needed to evaluate it."""
    return {**dict.fromkeys(law.constants, 1.0), **points}


def _powers_of(variable: str, is_signed: bool) -> list[Power]:
    parities = (0, 1) if is_signed else (None,)
    return [Power(variable, exponent, parity) for exponent in _EXPONENTS for parity in parities]


def _already_has(law: Equation, term: Term) -> bool:
    """Whether a summand of the term's rate is a multiple of it, tested at six random points."""
    rng = np.random.default_rng(0)
    points = {name: rng.uniform(0.5, 2, 6) for name in (*law.variables, TIME)}
    for power in term.powers:
        if power.parity is not None:
            # Half of the points are made negative, which tells `x` from `abs(x)`.
            points[power.name][rng.permutation(6)[:3]] *= -1
    values = with_unit_constants(law, points)
    rate = dict(law.items())[term.rate]
    for _, summand in signed_terms(rate):
        ratio = evaluate(summand, values) / term.at(points)
        if np.allclose(ratio, ratio[0]):
            return True
    return False


def _exponent_name(term: int, factor: int) -> str:
    return f"power{term}{factor}"
