"""Which variables a law may have, given the data and the terms that are known."""

from collections.abc import Mapping
from dataclasses import replace

from physix.equations import Equation, rate_name, read_equation
from physix.errors import InputError
from physix.search.terms.forms import Frame
from physix.selection.evidence import Evidence

MAX_VARIABLES = 6


def frames(evidence: Evidence, known: str | Equation | None = None) -> list[Frame]:
    """The one with the fewest hidden rates, and one with a rate for each variable that may have."""
    measured = evidence.measured
    if (count := len(measured) + len(evidence.inputs)) > MAX_VARIABLES:
        raise InputError(
            f"The search takes at most {MAX_VARIABLES} variables and inputs, not {count}."
        )
    given = _read(known, evidence) if known else Equation((), ())
    needed = {x: v for x, v in given.rate_of.items() if v not in measured}
    fixed = {*evidence.rate_of, *given.variables}
    hidden = needed | {x: rate_name(x) for x in evidence.positions if x not in fixed}

    def frame(hidden: Mapping[str, str]) -> Frame:
        variables, rate_of = (*measured, *hidden.values()), {**evidence.rate_of, **hidden}
        names = (*variables, *evidence.inputs)
        every, unseen = (
            {names.index(x): names.index(v) for x, v in rates.items()}
            for rates in (rate_of, hidden)
        )
        terms = {
            names.index(x): rate
            for x, rate in given.items()
            if x not in rate_of or rate_of[x] != given.rate_of.get(x)
        }
        degrees = frozenset(i for i, x in enumerate(names) if x in evidence.degrees)
        return Frame(variables, evidence.inputs, every, unseen, terms, given.stated, degrees)

    names = (*measured, *hidden.values(), *evidence.inputs)
    room = len(set(names)) == len(names) and len(measured) + len(hidden) <= MAX_VARIABLES
    possible = hidden != needed and room and evidence.may_hide_rates
    return [frame(needed), frame(hidden)] if possible else [frame(needed)]


def _read(known: str | Equation, evidence: Evidence) -> Equation:
    """It may leave out variables, whose rates are then all to be found."""
    measured = evidence.measured
    if not isinstance(known, Equation):
        known = read_equation(known, params=dict.fromkeys(measured, 1.0), inputs=evidence.inputs)
    rates = {v: x for v, x in known.derivatives.items() if x in measured}
    if strays := [x for x in (*known.variables, *known.outputs) if x not in (*measured, *rates)]:
        raise InputError(
            f"The known terms are of '{strays[0]}', which was not measured. "
            f"Write them for: {', '.join(measured)}."
        )
    names = {v: evidence.rate_of.get(x, rate_name(x, measured)) for v, x in rates.items()}
    return replace(known.rename(names), stated=known.stated)
