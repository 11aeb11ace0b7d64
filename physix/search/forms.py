"""The laws that the search can express: each rate is a sum of terms with free coefficients."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from operator import add, mul
from typing import NamedTuple

from physix.equations import Call, Equation, Expr, Name, Number
from physix.equations.tree import TIME
from physix.search.families import FAMILIES


class Factor(NamedTuple):
    family: str
    variables: tuple[int, ...]
    owner: int = -1
    """The rate that introduced its constants. Factors with one owner share them."""

    @property
    def constants(self) -> list[str]:
        """Their names, which start with the family's symbols."""
        where = ",".join(map(str, self.variables))
        return [f"{symbol}:{where}:{self.owner}" for symbol in FAMILIES[self.family].symbols]


class Term(NamedTuple):
    powers: tuple[int, ...]
    factors: tuple[Factor, ...] = ()

    @property
    def constants(self) -> list[str]:
        return list(dict.fromkeys(name for factor in self.factors for name in factor.constants))

    def holds(self, i: int) -> bool:
        return bool(self.powers[i]) or any(i in factor.variables for factor in self.factors)

    def owned_by(self, row: int) -> Term:
        """With constants of its own, where it has none yet."""
        fresh = (f._replace(owner=row) if f.owner < 0 and f.constants else f for f in self.factors)
        return Term(self.powers, tuple(sorted(fresh)))


def variable(i: int) -> str:
    return f"x{i}"


def origin(i: int) -> str:
    return f"o:{i}:-1"


@lru_cache(maxsize=8192)
def coefficient(row: int, term: Term) -> str:
    return f"c:{row}:{term.powers}{[tuple(factor) for factor in term.factors]}"


def linear_term(i: int, n: int) -> Term:
    return Term(tuple(int(j == i) for j in range(n)))


def factor_expr(factor: Factor, states: Sequence[Expr]) -> Expr:
    arguments = [states[i] for i in factor.variables] or [Name(TIME)]
    return FAMILIES[factor.family].build(*arguments, *map(Name, factor.constants))


def term_expr(term: Term, states: Sequence[Expr], scale: Expr | None = None) -> Expr:
    """`scale` times the term, written with at most one fraction bar."""
    above = [] if scale is None else [scale]
    above += [x if p == 1 else x**p for x, p in zip(states, term.powers, strict=True) if p]
    below = []
    for factor in dict.fromkeys(term.factors):
        part, times = factor_expr(factor, states), term.factors.count(factor)
        if times > 1:
            above.append(part**times)
        elif isinstance(part, Call) and part.function == "/":
            above += [part.arguments[0]] * (part.arguments[0] != Number(1.0))
            below.append(part.arguments[1])
        else:
            above += part.arguments if isinstance(part, Call) and part.function == "*" else [part]
    numerator = reduce(mul, above) if above else Number(1.0)
    return numerator / reduce(mul, below) if below else numerator


@dataclass(frozen=True)
class Form:
    rows: tuple[tuple[Term, ...], ...]
    """The terms of each variable's rate, sorted."""
    hidden: tuple[tuple[int, int], ...] = ()
    """(position, rate), where the rate was not measured. The position's row is unused."""
    centred: tuple[int, ...] = ()
    """Variables that count from a fitted origin."""

    def with_row(self, row: int, terms: Iterable[Term]) -> Form:
        return replace(
            self, rows=(*self.rows[:row], tuple(sorted(set(terms))), *self.rows[row + 1 :])
        )

    def without(self, row: int, term: Term) -> Form:
        return self.with_row(row, set(self.rows[row]) - {term})

    @property
    def open_rows(self) -> list[int]:
        return [row for row in range(len(self.rows)) if row not in dict(self.hidden)]

    @property
    def terms(self) -> list[tuple[int, Term]]:
        return [(row, term) for row, terms in enumerate(self.rows) for term in terms]

    @property
    def plain(self) -> bool:
        """Whether it is a polynomial."""
        return not any(term.factors for terms in self.rows for term in terms)

    @property
    def states(self) -> list[Expr]:
        """Each variable, as the terms see it."""
        names = [Name(variable(i)) for i in range(len(self.rows))]
        return [x - Name(origin(i)) if i in self.centred else x for i, x in enumerate(names)]

    def equation(self) -> Equation:
        states, rates = self.states, []
        for row, terms in enumerate(self.rows):
            parts = [term_expr(term, states, Name(coefficient(row, term))) for term in terms]
            rates.append(reduce(add, parts) if parts else Number(0.0))
        for position, rate in self.hidden:
            rates[position] = Name(variable(rate))
        return Equation(tuple(map(variable, range(len(rates)))), tuple(rates))
