"""A form as people would write it: their variables, short names, and positive constants."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count

from physix.equations import Call, Equation, Expr, Name, Number
from physix.equations.tree import substitute
from physix.search.evidence import Pin
from physix.search.forms import Form, Term, coefficient, term_expr, variable

_COEFFICIENTS = "abcfghjkmrsuz"
_LETTERS = {
    "p": "p", "q": "p", "n": "n", "K": "K", "H": "K", "M": "K", "L": "L",
    "r": "r", "d": "s", "m": "m", "u": "k", "w": "w", "s": "t0",
}  # fmt: skip


def _spellings(name: str, variables: Sequence[str]) -> Iterator[str]:
    symbol, where = name.split(":")[:2]
    if symbol == "c":
        yield from _COEFFICIENTS
    stem = f"{variables[int(where)]}_0" if symbol == "o" else _LETTERS.get(symbol, "a")
    yield stem
    yield from (f"{stem}_{number}" for number in count(2))


def _without_ones(expr: Expr) -> Expr:
    if not isinstance(expr, Call):
        return expr
    simpler = Call(expr.function, tuple(map(_without_ones, expr.arguments)))
    match simpler:
        case Call("*" | "/" | "**", (kept, Number(1.0))) | Call("*", (Number(1.0), kept)):
            return kept
        case Call("**", (Number(1.0), _)):
            return Number(1.0)
        case Call("*", (Number(-1.0) | Call("neg", (Number(1.0),)), kept)):
            return -kept
    return simpler


def _order(term: Term) -> tuple:
    return len(term.factors), sum(term.powers), term.factors, [-p for p in term.powers]


def written(
    form: Form, values: Mapping[str, float], pins: Collection[Pin], variables: Sequence[str]
) -> tuple[Equation, dict[str, float]]:
    """The equation and its constants. A pinned constant is replaced by its number or its twin."""
    pinned = {pin.name: pin for pin in pins}

    def resolved(name: str) -> Expr:
        """A coefficient's size, or any other constant itself."""
        pin = pinned.get(name)
        if pin is None:
            return Name(name)
        factor = abs(pin.factor) if name[0] == "c" else pin.factor
        return Number(factor) * resolved(pin.twin) if pin.twin else Number(factor)

    rates: list[Expr] = []
    for row, terms in enumerate(form.rows):
        rate: Expr | None = None
        for term in sorted(terms, key=_order):
            name = coefficient(row, term)
            scale = -Name(name) if rate is None and values[name] < 0 else Name(name)
            part = term_expr(term, form.states, scale)
            rate = part if rate is None else rate - part if values[name] < 0 else rate + part
        rates.append(Number(0.0) if rate is None else rate)
    for position, rate_row in form.hidden:
        rates[position] = Name(variable(rate_row))
    replacements = {name: resolved(name) for name in pinned}
    rates = [_without_ones(substitute(rate, replacements)) for rate in rates]
    equation = Equation(tuple(map(variable, range(len(rates)))), tuple(rates))

    names = dict(zip(equation.variables, variables, strict=True))
    # The few with a telling letter choose first.
    for name in sorted(equation.constants, key=lambda name: name[0] == "c"):
        names[name] = next(s for s in _spellings(name, variables) if s not in names.values())
    params = {names[c]: abs(values[c]) if c[0] == "c" else values[c] for c in equation.constants}
    return equation.rename(names), params
