"""The laws that the search can express, as values that can be compared and hashed.

A `Form` gives each rate a sum of terms with free coefficients. A `Term` is a monomial times
factors, and a `Factor` is a function from `functions.py` with its argument. The quantities, which
are the variables and then the inputs, are referred to by their number. So is a rate, as its `row`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, reduce
from itertools import combinations_with_replacement
from operator import mul
from typing import NamedTuple

from physix.equations.tree import TIME, Call, Expr, Name, Number, call, step_argument
from physix.search.free.functions import FAMILIES, USUAL
from physix.selection.free_forms.structure import Shape, decompose

Powers = tuple[int, ...]
"""A monomial, as the power of each quantity."""
FITTED = 0.0
"""Stands for the exponent of a factor, where that is a constant to be fitted."""
NO_OWNER = -1


@cache
def monomials(n: int, degree: int) -> list[Powers]:
    """All of that degree, in `n` quantities."""
    choices = combinations_with_replacement(range(n), degree)
    return [tuple(chosen.count(i) for i in range(n)) for chosen in choices]


def power_of(i: int, n: int, power: int = 1) -> Powers:
    """That power of quantity `i` alone, among `n`."""
    return tuple(power if j == i else 0 for j in range(n))


def times(one: Powers, other: Powers) -> Powers:
    return tuple(a + b for a, b in zip(one, other, strict=True))


class Constant(NamedTuple):
    """Identified by what it belongs to, so it keeps its fitted value from one form to the next."""

    letter: str
    """What it is called in the end, or "" for a coefficient."""
    of: tuple | None = None
    """None for a constant of the terms that the user gave."""


@lru_cache(maxsize=16384)
def name_of(constant: Constant) -> Name:
    """Its placeholder within an equation, which cannot clash with any other name."""
    return Name(constant.letter if constant.of is None else repr(constant))


class Factor(NamedTuple):
    family: str
    argument: tuple[Powers, ...]
    """A monomial for each of the family's variables, and then any `summands`."""
    owner: int = NO_OWNER
    """The rate that introduced its constants. Factors with one owner share them."""
    exponent: float = 1.0
    folded: bool = False
    """Whether it is a function of its argument's magnitude."""

    @property
    def summands(self) -> tuple[Powers, ...]:
        """What is added to the argument of a function of one variable, each with a weight."""
        return self.argument[1:] if FAMILIES[self.family].arity == 1 else ()

    @property
    def constants(self) -> list[Constant]:
        """Its family's, then the weights of its summands, and then a fitted exponent."""
        identity = (self.argument, self.owner)
        constants = [Constant(letter, identity) for letter in FAMILIES[self.family].letters]
        constants += [Constant("", (*identity, powers)) for powers in self.summands]
        if self.exponent == FITTED:
            constants.append(Constant("p", (*identity, self.family)))
        return constants

    def expr(self, quantities: Sequence[Expr]) -> Expr:
        family = FAMILIES[self.family]
        names = [name_of(constant) for constant in self.constants]
        own = names[: len(family.letters)]
        weights = names[len(own) : len(own) + len(self.summands)]

        arguments = [
            term_expr(Term(powers), quantities) for powers in self.argument[: family.arity]
        ]
        for powers, weight in zip(self.summands, weights, strict=True):
            arguments[0] += term_expr(Term(powers), quantities, weight)
        if self.folded:
            arguments[0] = call("abs", arguments[0])
        if not arguments:
            arguments = [Name(TIME)]

        function = family.build(*arguments, *own)
        return _raised(function, names[-1] if self.exponent == FITTED else self.exponent)


def _raised(base: Expr, exponent: Expr | float) -> Expr:
    """With roots and reciprocals written as people write them."""
    if exponent == 1:
        return base
    if isinstance(base, Call) and base.function == "/" and base.arguments[0] == Number(1.0):
        denominator = base.arguments[1]
        if isinstance(exponent, float) and exponent < 0:
            return _raised(denominator, -exponent)
        return 1 / _raised(denominator, exponent)
    return call("sqrt", base) if exponent == 0.5 else base**exponent


class Term(NamedTuple):
    powers: Powers
    factors: tuple[Factor, ...] = ()
    """Sorted."""

    @property
    def constants(self) -> list[Constant]:
        """Those inside its factors."""
        return list(dict.fromkeys(c for factor in self.factors for c in factor.constants))

    def coefficient(self, row: int) -> Constant:
        return Constant("", (row, self))

    def owned_by(self, row: int) -> Term:
        """With constants of that rate's own, in each factor that has no owner yet."""
        factors = []
        for factor in self.factors:
            needs_owner = factor.owner == NO_OWNER and factor.constants
            factors.append(factor._replace(owner=row) if needs_owner else factor)
        return Term(self.powers, tuple(sorted(factors)))

    def times(self, *factors: Factor) -> Term:
        return Term(self.powers, tuple(sorted((*self.factors, *factors))))


def term_expr(term: Term, quantities: Sequence[Expr], scale: Expr | None = None) -> Expr:
    """`scale` times the term, written with at most one fraction bar."""
    above = [] if scale is None else [scale]
    for x, power in zip(quantities, term.powers, strict=True):
        if power:
            above.append(x if power == 1 else x**power)

    below = []
    for factor in dict.fromkeys(term.factors):
        expr = factor.expr(quantities)
        repeats = term.factors.count(factor)
        if repeats > 1:
            above.append(expr**repeats)
        elif isinstance(expr, Call) and expr.function == "/" and not step_argument(expr):
            top, bottom = expr.arguments
            if top != Number(1.0):
                above.append(top)
            below.append(bottom)
        elif isinstance(expr, Call) and expr.function == "*":
            above += expr.arguments
        else:
            above.append(expr)
    numerator = reduce(mul, above) if above else Number(1.0)
    return numerator / reduce(mul, below) if below else numerator


@lru_cache(maxsize=16384)
def shape_of(term: Term, names: tuple[str, ...]) -> Shape:
    """The term as the prior sees it. `names` are those of the quantities."""
    if term.factors and any(term.powers):
        # In two parts, so that the cache serves every monomial that multiplies the same factors.
        factors_alone = Term((0,) * len(names), term.factors)
        return shape_of(factors_alone, names).times(shape_of(Term(term.powers), names))
    expr = term_expr(term, [Name(name) for name in names])
    summands, _ = decompose(expr, frozenset(names))
    return summands[0].shape


@dataclass(frozen=True)
class Form:
    rows: tuple[tuple[Term, ...], ...]
    """The terms of each variable's rate, sorted."""
    centred: tuple[int, ...] = ()
    """The variables that count from a fitted origin."""

    def with_rows(self, new_rows: Mapping[int, Iterable[Term]]) -> Form:
        rows = list(self.rows)
        for row, terms in new_rows.items():
            rows[row] = tuple(sorted({*terms}))
        return replace(self, rows=tuple(rows))

    def without(self, row: int, term: Term) -> Form:
        return self.with_rows({row: set(self.rows[row]) - {term}})

    @property
    def terms(self) -> list[tuple[int, Term]]:
        """Each with its row."""
        return [(row, term) for row, terms in enumerate(self.rows) for term in terms]

    @property
    def has_rare_function(self) -> bool:
        return any(factor.family not in USUAL for _, term in self.terms for factor in term.factors)

    @property
    def is_polynomial(self) -> bool:
        return not any(term.factors for terms in self.rows for term in terms)


class FittedForm(NamedTuple):
    form: Form
    values: Mapping[Constant, float]


@dataclass(frozen=True)
class Suggestion:
    """New terms for some rates, with starting values for their constants."""

    rows: Mapping[int, Sequence[Term]]
    values: Mapping[Constant, float]
