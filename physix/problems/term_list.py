"""A law as a list of terms in text form, so that a term can be added, changed or left out."""

from __future__ import annotations

import re
from dataclasses import dataclass

from physix.equations.reader import read_equation
from physix.problems.system import State, Truth

# `-k*x + c*v` gives ("-", "k*x") and ("", "c*v"). A term may hold no space, plus or minus.
_SIGNED_TERM = re.compile(r"(-?)\s*([^\s+-]+)")
# A `*` that is no part of `**`.
_MULTIPLICATION = re.compile(r"(?<!\*)\*(?!\*)")


@dataclass(frozen=True)
class Summand:
    row: str
    """The left side of its equation, such as `d2x/dt2`."""
    sign: str
    """`+` or `-`."""
    text: str
    """A product whose first factor is the coefficient, such as `k*x`."""


@dataclass(frozen=True)
class TermList:
    terms: tuple[Summand, ...]
    params: State

    @classmethod
    def of(cls, text: str, params: State) -> TermList:
        """`text` must be written like `dx/dt = a*x - b*x*y; dy/dt = c*x*y`."""
        terms = []
        for equation in text.split("; "):
            row, rate = equation.split(" = ")
            for sign, term in _SIGNED_TERM.findall(rate):
                terms.append(Summand(row, sign or "+", term))
        return cls(tuple(terms), params)

    @property
    def rows(self) -> list[str]:
        """The left sides of its equations."""
        return list(dict.fromkeys(term.row for term in self.terms))

    def rate(self, row: str) -> str:
        """The right side of one equation, with a sign before every term."""
        return " ".join(f"{term.sign} {term.text}" for term in self.terms if term.row == row)

    @property
    def text(self) -> str:
        text = "; ".join(f"{row} = {self.rate(row)}" for row in self.rows)
        return text.replace("= + ", "= ").replace("= - ", "= -")

    @property
    def repeats_a_term(self) -> bool:
        """Whether two terms of one rate differ only in their coefficients."""
        distinct = set()
        for term in self.terms:
            _coefficient, *factors = _MULTIPLICATION.split(term.text)
            distinct.add((term.row, *sorted(factors)))
        return len(distinct) < len(self.terms)

    def truth(self, variables: tuple[str, ...]) -> Truth:
        """The law as a parsed equation, with only the constants that it uses."""
        equation = read_equation(self.text, variables)
        return Truth(equation, {name: self.params[name] for name in equation.constants})
