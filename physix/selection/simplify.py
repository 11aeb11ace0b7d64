"""Simplifying a fitted form: dropping its weakest terms, and tidying what is left."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from physix.equations.equation import Equation
from physix.equations.printing import fold_signs
from physix.equations.tree import Call, Expr, Number, evaluate, signed_terms

SignedTerm = tuple[int, Expr]


class Remainder(NamedTuple):
    """An equation from which some terms have been dropped."""

    equation: Equation
    variable: str
    dropped: Expr
    """The last term to go, from the rate of `variable`."""


def without_weakest_terms(
    equation: Equation, values: Mapping[str, np.ndarray | float], required: Collection[Expr] = ()
) -> Iterator[Remainder]:
    """Less the term with the smallest share of its rate, then less two, and so on.

    `values` gives every name its values along the data. Each rate keeps one term, and the
    `required` terms stay.
    """
    rows = {x: signed_terms(rate) for x, rate in equation.items()}
    ranked = []
    for x, row in rows.items():
        sizes = np.nan_to_num([np.abs(evaluate(term, values)).mean() for _, term in row])
        shares = sizes / (sizes.sum() or 1.0)
        ranked += [(share, x, signed) for share, signed in zip(shares, row, strict=True)]
    ranked.sort(key=lambda entry: entry[0])

    for _, x, (sign, term) in ranked:
        if len(rows[x]) > 1 and term not in required:
            rows[x].remove((sign, term))
            rates = tuple(_sum(row) for row in rows.values())
            yield Remainder(replace(equation, rates=rates), x, term)


def _sum(terms: list[SignedTerm]) -> Expr:
    first_sign, first = terms[0]
    total = first if first_sign > 0 else _negative(first)
    for sign, term in terms[1:]:
        total = total + term if sign > 0 else total - term
    return total


def _negative(expr: Expr) -> Expr:
    """With the sign on the first factor, where it needs no brackets."""
    if isinstance(expr, Call) and expr.function in ("*", "/"):
        return Call(expr.function, (_negative(expr.arguments[0]), expr.arguments[1]))
    return -expr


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
