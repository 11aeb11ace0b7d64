"""Terms such as `a*x**p*y**q`, added to a law, and those that best imitate a fitted one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, evaluate, signed_terms

_EXPONENTS = (1, 2, 3, 0.5, 4, 5)
# Of a product of two factors.
_MOST_DEGREE = 4
# A fitted exponent that is nearer than this to a usual one, or to 0, is taken for it.
_ROUNDING = 0.25
# So many of the best single terms are tried with every second one.
_FIRSTS_OF_PAIRS = 20

Points = Mapping[str, np.ndarray]
"""Values of the variables and the time."""


@dataclass(frozen=True)
class Power:
    name: str
    exponent: float
    parity: int | None = None
    """Of a variable that takes both signs: 1 if the power has its sign, and 0 if not."""

    @property
    def is_plain(self) -> bool:
        return self.parity is None or self.exponent % 2 == self.parity

    def text(self, symbol: str = "") -> str:
        """With `symbol` for its exponent, if that is to be fitted."""
        exponent = symbol or f"{self.exponent:g}"
        if self.parity is None or (self.is_plain and not symbol):
            return f"{self.name}**{exponent}".removesuffix("**1")
        return f"{f'sign({self.name})*' * self.parity}abs({self.name})**{exponent}"

    def at(self, points: Points) -> np.ndarray:
        values = points[self.name]
        return np.abs(values) ** self.exponent * np.sign(values) ** (self.parity or 0)


@dataclass(frozen=True)
class Term:
    rate: str
    """The variable whose rate it joins."""
    powers: tuple[Power, ...]

    def at(self, points: Points) -> np.ndarray:
        ones = np.ones_like(points[TIME])
        return np.prod([ones, *(power.at(points) for power in self.powers)], axis=0)

    @property
    def rarity(self) -> float:
        """Low degrees and plain whole powers come first."""
        return sum(
            max(x.exponent, 1) + (x.exponent % 1 > 0) + (not x.is_plain) + (x.name == TIME)
            for x in self.powers
        )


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
        rows = dict(zip(_rates(self.law), self.law.text().split("; "), strict=True))
        for i, term in enumerate(self.terms):
            factors = [
                power.text(_symbol(i, j) if power in self.free else "")
                for j, power in enumerate(term.powers)
            ]
            rows[term.rate] += " + " + "*".join([self.coefficients[i], *factors])
        return "; ".join(rows.values())

    def exponents(self) -> dict[str, float]:
        return {
            _symbol(i, j): power.exponent
            for i, term in enumerate(self.terms)
            for j, power in enumerate(term.powers)
            if power in self.free
        }

    def freed(self) -> Variant:
        powers = (power for term in self.terms for power in term.powers if power.name != TIME)
        return replace(self, free=frozenset(powers))

    def rounded(self, fitted: Mapping[str, float]) -> Variant:
        """An exponent that is near no usual one stays free."""
        terms, free = [], set()
        for i, term in enumerate(self.terms):
            powers = []
            for j, power in enumerate(term.powers):
                exponent = fitted.get(_symbol(i, j), power.exponent)
                nearest = min((0, *_EXPONENTS), key=lambda usual: abs(usual - exponent))
                if abs(nearest - exponent) > _ROUNDING:
                    powers.append(replace(power, exponent=exponent))
                    free.add(powers[-1])
                elif nearest or power.parity:
                    powers.append(replace(power, exponent=nearest))
            terms.append(Term(term.rate, tuple(powers)))
        return Variant(self.law, tuple(terms), frozenset(free))


class Imitation:
    """Least squares on a fitted law's rates, for terms to add to the plain `law`."""

    def __init__(self, law: Equation, fitted: Equation, points: Points, signed: set[str]) -> None:
        """`fitted` has numbers for its constants."""
        self._law = law
        self._terms = list(all_terms(law, signed))
        count = len(points[TIME])
        rates = _rates(law)

        def placed(rate: str, values: np.ndarray) -> np.ndarray:
            """All rates lie end to end, each in units of its own spread."""
            flat = np.zeros((len(rates), count))
            flat[rates.index(rate)] = values / (np.std(targets[rate]) or 1.0)
            return np.nan_to_num(flat.ravel(), posinf=0, neginf=0)

        targets = {x: evaluate(rate, points) for x, rate in fitted.items()}
        generic = _with_unit_constants(law, points)
        own = [
            placed(x, evaluate(summand, generic))
            for x, rate in law.items()
            if x in rates
            for _, summand in signed_terms(rate)
        ]
        self._own = np.column_stack(own)
        self._target = sum(placed(x, targets[x]) for x in rates)
        self._columns = np.column_stack([placed(x.rate, x.at(points)) for x in self._terms])

    def singles(self) -> list[Variant]:
        """Best first."""
        order = np.argsort(self._misfits(self._own))
        return [Variant(self._law, (self._terms[i],)) for i in order]

    def pairs(self) -> list[Variant]:
        """Best first."""
        misfits: dict[tuple[int, ...], float] = {}
        for first in np.argsort(self._misfits(self._own))[:_FIRSTS_OF_PAIRS]:
            with_first = self._misfits(np.column_stack([self._own, self._columns[:, first]]))
            pair = sorted([int(first), int(with_first.argmin())])
            misfits[tuple(pair)] = with_first.min()
        best_first = sorted(misfits, key=misfits.__getitem__)
        return [Variant(self._law, tuple(self._terms[i] for i in pair)) for pair in best_first]

    def _misfits(self, given: np.ndarray) -> np.ndarray:
        """What is left of the target by the `given` columns and each further term."""
        both = np.column_stack([self._target, self._columns])
        left = both - given @ np.linalg.lstsq(given, both, rcond=None)[0]
        target, columns = left[:, 0], left[:, 1:]
        sizes = (columns**2).sum(axis=0)
        is_new = sizes > 1e-10 * (self._columns**2).sum(axis=0)
        gains = np.divide((target @ columns) ** 2, sizes, out=np.zeros_like(sizes), where=is_new)
        return target @ target - gains


def all_terms(law: Equation, signed: set[str]) -> Iterator[Term]:
    """Of up to two factors, in each rate. `signed` are the variables that take both signs."""
    powers = {
        x: [Power(x, n, parity) for n in _EXPONENTS for parity in _parities(x in signed)]
        for x in law.variables
    }
    powers[TIME] = [Power(TIME, 1)]
    singles = [(power,) for own in powers.values() for power in own]
    pairs = [
        pair
        for a, b in combinations(powers.values(), 2)
        for pair in product(a, b)
        if sum(power.exponent for power in pair) <= _MOST_DEGREE
    ]
    for rate, factors in product(_rates(law), [(), *singles, *pairs]):
        term = Term(rate, factors)
        if not _has(law, term):
            yield term


def _has(law: Equation, term: Term) -> bool:
    """Whether a summand of that rate is a multiple of `term`."""
    rng = np.random.default_rng(0)
    points = {name: rng.uniform(0.5, 2, 6) for name in (*law.variables, TIME)}
    for power in term.powers:
        if power.parity is not None:
            points[power.name][rng.permutation(6)[:3]] *= -1
    values = _with_unit_constants(law, points)
    summands = signed_terms(dict(law.items())[term.rate])
    ratios = (evaluate(summand, values) / term.at(points) for _, summand in summands)
    return any(np.allclose(ratio, ratio[0]) for ratio in ratios)


def _with_unit_constants(law: Equation, points: Points) -> dict[str, np.ndarray | float]:
    return {**dict.fromkeys(law.constants, 1.0), **points}


def _parities(is_signed: bool) -> Sequence[int | None]:
    return (0, 1) if is_signed else (None,)


def _rates(law: Equation) -> list[str]:
    """The variables that have a law, which the position of a moving body has not."""
    return [x for x in law.variables if x not in law.rate_of]


def _symbol(term: int, factor: int) -> str:
    return f"power{term}{factor}"
