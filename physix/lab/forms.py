"""The user's own form, and any form about a fitted offset."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from physix.equations import Equation, Name, parse_reply, rate_name, read_equation
from physix.errors import InputError
from physix.numerics import Trajectory


def read_form(text: str, symbols: Sequence[str]) -> Equation:
    """`text` as a law for `symbols`. One written for other letters is renamed, in order."""
    proposal = parse_reply(text)
    try:
        equation = read_equation(proposal.equation, symbols, proposal.params)
    except InputError:
        renamed = _renamed(proposal.equation, symbols)
        if renamed is None:
            raise
        equation = renamed
    return replace(equation, stated={**equation.stated, **proposal.params})


def _renamed(text: str, symbols: Sequence[str]) -> Equation | None:
    try:
        equation = read_equation(text)
    except InputError:
        return None
    own = [name for name in equation.variables if name not in equation.rate_of.values()]
    wanted = [s for s in symbols if not any(s == rate_name(other) for other in symbols)]
    if len(own) != len(wanted):
        return None
    names = dict(zip(own, wanted, strict=True))
    names |= {rate: rate_name(names[x]) for x, rate in equation.rate_of.items() if x in names}
    if not set(names.values()).isdisjoint(equation.constants):
        return None
    return replace(read_equation(equation.rename(names).text(), symbols), stated=equation.stated)


def about_offsets(
    equation: Equation, runs: Sequence[Trajectory]
) -> tuple[Equation, dict[str, float]]:
    """With `x - x_0` for each measured `x`, as when a sensor's zero is off, and first guesses."""
    taken = {name.replace("_", "") for name in (*equation.variables, *equation.constants)}
    shifts, offsets = {}, {}
    for name, values in runs[0].values.items():
        if name in equation.names and name not in equation.rate_of.values():
            options = (f"{name}_{number}" for number in count())
            offset = next(option for option in options if option.replace("_", "") not in taken)
            shifts[name] = Name(name) - Name(offset)
            # A swing is centred on it.
            offsets[offset] = float(np.mean(values)) if name in equation.rate_of else 0.0
    return equation.substitute(shifts), offsets
