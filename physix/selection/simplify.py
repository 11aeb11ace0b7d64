"""Simplifying a fitted form: dropping its weakest terms, and writing it as people would."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import reduce
from itertools import count
from typing import NamedTuple

import numpy as np

from physix.equations.equation import Equation
from physix.equations.printing import fold_signs
from physix.equations.tree import Call, Expr, Name, Number, evaluate, signed_terms
from physix.selection.constants import Constraint
from physix.selection.pool import Fit

_COEFFICIENTS = "abcfghjkmrsuz"


class Remainder(NamedTuple):
    equation: Equation
    variable: str
    dropped: Expr
    """The last term to go, from the rate of `variable`."""
    share: float
    """How much of that rate it was."""


def parts_of(
    equation: Equation, along: Mapping[str, np.ndarray | float], required: Collection[Expr] = ()
) -> Iterator[Remainder]:
    """Less the term with the smallest share of its rate, then less two, and so on.

    `along` gives every name its values. Each rate keeps a term.
    """
    rows = {x: signed_terms(rate) for x, rate in equation.items()}
    shares = []
    for x, row in rows.items():
        sizes = np.nan_to_num([np.abs(evaluate(term, along)).mean() for _, term in row])
        shares += [
            (size / (sizes.sum() or 1.0), x, term) for size, term in zip(sizes, row, strict=True)
        ]
    for share, x, term in sorted(shares, key=lambda share: share[0]):
        if len(rows[x]) > 1 and term[1] not in required:
            rows[x].remove(term)
            rates = {y: _sum(row) for y, row in rows.items()}
            yield Remainder(Equation.of(rates, equation.inputs), x, term[1], share)


def _sum(terms: list[tuple[int, Expr]]) -> Expr:
    (sign, first), *others = terms
    return reduce(
        lambda total, term: total + term[1] if term[0] > 0 else total - term[1],
        others,
        first if sign > 0 else _negative(first),
    )


def _negative(expr: Expr) -> Expr:
    """With the sign on the first factor, where it needs no brackets."""
    if isinstance(expr, Call) and expr.function in ("*", "/"):
        return Call(expr.function, (_negative(expr.arguments[0]), expr.arguments[1]))
    return -expr


def written(fit: Fit, constraints: Collection[Constraint]) -> tuple[Equation, dict[str, float]]:
    """The equation and its constants. A pinned constant is replaced by its number or its twin."""
    equation, letters, values = fit.candidate.equation, fit.candidate.letters, fit.values
    if not letters:
        return equation, values
    constrained = {
        p.name: p for p in constraints if p.name in letters and (p.twin or p.name) in letters
    }
    signed = {name for name in letters if name in values and not fit.structure.roles[name].is_point}

    def size(name: str) -> Expr:
        if (constraint := constrained.get(name)) is None:
            return Name(name)
        return size(constraint.twin) if constraint.twin else Number(abs(constraint.factor))

    sizes = equation.substitute({c: -size(c) if values[c] < 0 else size(c) for c in signed})
    equation = Equation.of({x: tidied(rate) for x, rate in sizes.items()}, equation.inputs)
    names = _names(equation, letters)
    params = {
        names.get(c, c): abs(values[c]) if c in signed else values[c] for c in equation.constants
    }
    return equation.rename(names), params


def tidied(expr: Expr) -> Expr:
    """Without factors of 1 and doubled signs."""
    if not isinstance(expr, Call):
        return expr
    simpler = Call(expr.function, tuple(map(tidied, expr.arguments)))
    match simpler:
        case Call("*" | "/" | "**", (kept, Number(1.0))) | Call("*", (Number(1.0), kept)):
            return kept
        case Call("**", (Number(1.0), _)):
            return Number(1.0)
        case Call("*", (Call("neg", (Number(1.0),)), kept)):
            return -kept
    return fold_signs(simpler)


def _names(equation: Equation, letters: Mapping[str, str]) -> dict[str, str]:
    names: dict[str, str] = {}
    taken = {*equation.variables, *equation.names}
    # The few with a telling letter choose first.
    for name in sorted(
        (c for c in equation.constants if c in letters), key=lambda c: not letters[c]
    ):
        names[name] = next(s for s in _spellings(letters[name]) if s not in taken)
        taken.add(names[name])
    return names


def _spellings(letter: str) -> Iterator[str]:
    yield from [letter] if letter else _COEFFICIENTS
    yield from (f"{letter or 'a'}_{number}" for number in count(2))
