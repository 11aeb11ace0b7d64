"""A fitted draft as people would write it: short names, positive constants, no idle factors."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from itertools import count

from physix.equations import Call, Equation, Expr, Name, Number
from physix.equations.printing import fold_signs
from physix.selection.constants import Pin
from physix.selection.pool import Fit

_COEFFICIENTS = "abcfghjkmrsuz"


def written(fit: Fit, pins: Collection[Pin]) -> tuple[Equation, dict[str, float]]:
    """The equation and its constants. A pinned constant is replaced by its number or its twin."""
    equation, letters, values = fit.candidate.equation, fit.candidate.letters, fit.values
    if not letters:
        return equation, values
    pinned = {p.name: p for p in pins if p.name in letters and (p.twin or p.name) in letters}
    signed = {name for name in letters if name in values and not fit.anatomy.roles[name].is_point}

    def size(name: str) -> Expr:
        if (pin := pinned.get(name)) is None:
            return Name(name)
        return size(pin.twin) if pin.twin else Number(abs(pin.factor))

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
