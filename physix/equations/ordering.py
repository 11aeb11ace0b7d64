"""Matches an equation's variables to those that a problem lists: their names and their order."""

from dataclasses import replace

from physix.equations.equation import Equation, rate_name
from physix.errors import InputError


def in_listed_order(equation: Equation, listed: list[str]) -> Equation:
    """Put the `listed` variables first. Raises `InputError` if one of them has no law.

    With none listed, each position comes just before its rate.
    """
    if list(equation.variables) == listed:
        return equation
    aliases = _aliases(equation, listed)
    if aliases:
        equation = replace(equation.rename(aliases), stated=equation.stated)
    rates = dict(equation.items())
    unlisted = [name for name in rates if name not in listed]
    missing = [name for name in listed if name not in rates]
    if missing:
        unknown = [name for name in unlisted if name not in equation.derivatives]
        raise _missing_laws(missing, unknown, listed)
    order = (*listed, *unlisted) if listed else _positions_before_rates(equation)
    return Equation(
        variables=order,
        rates=tuple(rates[name] for name in order),
        stated=equation.stated,
        outputs=equation.outputs,
    )


def _aliases(equation: Equation, listed: list[str]) -> dict[str, str]:
    """In `theta' = omega; omega' = ...`, omega is the listed dtheta: `{"omega": "dtheta"}`."""
    aliases = {}
    for position, rate in equation.rate_of.items():
        listed_name = rate_name(position, listed)
        if rate not in listed and listed_name in listed and listed_name not in equation.variables:
            aliases[rate] = listed_name
    return aliases


def _positions_before_rates(equation: Equation) -> tuple[str, ...]:
    position_of = {rate: position for position, rate in equation.rate_of.items()}
    order = []
    for name in equation.variables:
        if name in position_of:
            order.append(position_of[name])
        order.append(name)
    return tuple(dict.fromkeys(order))


def _missing_laws(missing: list[str], unknown: list[str], listed: list[str]) -> InputError:
    message = (
        f"There is no equation for {', '.join(missing)}. The variables are {', '.join(listed)}, "
        "and each needs one; a second-order equation covers a position and its rate."
    )
    if unknown:
        message = f"This problem has no variable {', '.join(unknown)}. {message}"
    return InputError(message)
