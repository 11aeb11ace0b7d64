"""How many nats it takes to describe a form: rare terms are dear, and repeated ones cheap."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement
from math import log

from physix.search.families import FAMILIES, WAVES
from physix.search.forms import Factor, Form, Term, linear_term

# The share of each degree, among plain terms and among the monomials that multiply a function.
_DEGREES = (0.13, 0.48, 0.27, 0.10, 0.01, 0.01)
# A force is often steady, and seldom the same in both directions.
_FORCE_DEGREES = (0.25, 0.58, 0.05, 0.10, 0.005, 0.015)
_MULTIPLIER_DEGREES = (0.55, 0.35, 0.08, 0.02)
# Most things change in proportion to how much of them there is.
_OWN_VARIABLE_ODDS = 3.0
_ANY_TERM = 0.5
# Where one variable is measured to be the rate of another, that is likely all there is to it.
_BESIDE_RATE = 3.0
# What flows out of one variable often flows into another.
_REPEATED_TERM, _REPEATED_FACTOR = 1.5, 2.0
_ORIGIN, _OF_RATE = 1.7, 2.5
# A rate that time alone drives restates the curve, and explains nothing.
_RESTATES = 10.0
# A rate that nobody measured is a hypothesis in its own right.
_HIDDEN_RATE = 3.0
# If each term holds that rate or is a drive, the law is a first-order one with a constant hidden in
# its start.
_ONLY_RATE = 15.0
# Many laws of motion are the same everywhere.
_PLACE = 2.5


@cache
def monomials(n: int, degree: int) -> list[tuple[int, ...]]:
    return [
        tuple(map(picks.count, range(n)))
        for picks in combinations_with_replacement(range(n), degree)
    ]


@cache
def monomial_cost(
    powers: tuple[int, ...], row: int, multiplies: bool, force: bool = False
) -> float:
    shares = _MULTIPLIER_DEGREES if multiplies else _FORCE_DEGREES if force else _DEGREES
    degree, own = sum(powers), 1.0 if force else _OWN_VARIABLE_ODDS
    odds = {p: own if p[row] else 1.0 for p in monomials(len(powers), degree)}
    share = shares[degree] if degree < len(shares) else shares[-1] / 3 ** (degree - len(shares) + 1)
    return -log(share * odds[powers] / sum(odds.values()))


def _kin(factor: Factor) -> str:
    """Whoever has met one sine or cosine expects others."""
    return "sin" if factor.family in WAVES else factor.family


def _only_time(terms: Collection[Term]) -> bool:
    factors = [factor for term in terms for factor in term.factors]
    moved = any(sum(term.powers) for term in terms) or any(f.variables for f in factors)
    return bool(factors) and not moved


def _restates(terms: Collection[Term], row: int) -> bool:
    """Whether the rate is a function of time, or that times one of its own variable."""
    timed = all(any(not factor.variables for factor in term.factors) for term in terms)
    coupled = any(term.holds(i) for term in terms for i in range(len(term.powers)) if i != row)
    return _only_time(terms) or (bool(terms) and timed and not coupled)


@dataclass(frozen=True, eq=False)
class Prior:
    n: int
    rate_of: Mapping[int, int]
    """Rates by their positions, whether measured or not."""

    def factor_cost(self, factor: Factor, row: int, alone: bool = True) -> float:
        family = FAMILIES[factor.family]
        if family.on_rate is not None and set(factor.variables) <= set(self.rate_of.values()):
            return family.on_rate + (0.0 if row in factor.variables else 3.0)
        if alone and family.as_force and [self.rate_of.get(i) for i in factor.variables] == [row]:
            return family.as_force
        # Forces are functions of position, but for friction.
        of_rate = any(i in self.rate_of.values() for i in factor.variables)
        choices = (1, self.n - len(self.rate_of), (self.n - len(self.rate_of)) ** 2 / 2)
        return family.cost + log(max(1, choices[family.arity])) + _OF_RATE * of_rate

    def term_cost(self, term: Term, row: int, elsewhere: Collection[Term] = ()) -> float:
        """`elsewhere` holds the terms that have already been described."""
        if row in self.rate_of and term == linear_term(self.rate_of[row], self.n):
            return 0.0
        stray = _BESIDE_RATE * (row in self.rate_of)
        known = {factor for other in elsewhere for factor in other.factors}
        cost = monomial_cost(term.powers, row, bool(term.factors), row in self.rate_of.values())
        for factor in term.factors:
            fresh = self.factor_cost(factor, row, len(term.factors) + sum(term.powers) == 1)
            if any(_kin(factor) == _kin(other) for other in known):
                fresh = min(fresh, _REPEATED_FACTOR + (factor not in known))
            cost += fresh
            known.add(factor)
        return _ANY_TERM + stray + (min(cost, _REPEATED_TERM) if term in elsewhere else cost)

    def form_cost(self, form: Form) -> float:
        terms = form.terms
        # Cheapest first, so that the order of the variables does not matter.
        terms.sort(key=lambda placed: self.term_cost(placed[1], placed[0]))
        described = [term for _, term in terms]
        cost = sum(self.term_cost(term, row, described[:i]) for i, (row, term) in enumerate(terms))
        cost += _RESTATES * sum(_restates(terms, row) for row, terms in enumerate(form.rows))
        for position, rate in form.hidden:
            if force := form.rows[rate]:
                cost += _ONLY_RATE * all(
                    _only_time([term]) or any(term.holds(v) for _, v in form.hidden)
                    for term in force
                )
                cost += _PLACE * any(term.holds(position) for term in force)
        origins = len(form.centred) * (_ORIGIN + 2 * log(self.n - len(self.rate_of)))
        return cost + origins + _HIDDEN_RATE * len(form.hidden)
