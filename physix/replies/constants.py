"""Turns the text that a reply gives for each constant into a number or a definition.

`4` and `9.81 m/s^2` become numbers, and so does `50 cm` where the other units leave no doubt.
`2*pi` becomes a definition. Anything else is refused, but only if the law uses that constant.
"""

import math
import re
from collections.abc import Mapping

from physix.equations.notation import to_plain, with_primes
from physix.equations.printing import quoted
from physix.equations.statements import MAX_EQUATION_CHARS, add_value
from physix.equations.tokens import FUNCTIONS
from physix.equations.tree import PI, TIME
from physix.equations.units import (
    dimension,
    has_dimension,
    is_angle,
    is_electrical,
    is_of_time,
    powers,
    size_in_si,
)
from physix.equations.values import number_and_unit, si_value
from physix.errors import InputError
from physix.replies.loose_json import CUT

NO_VALUE = {"", "null", "none", "?", "unknown", "tbd", "..."}
"""What models write for a field that they leave open."""

_NAME = re.compile(r"[A-Za-z]\w*")
# A name, after any number: the x of `2e3x`, and not its `e3x`.
_NAME_AFTER_NUMBER = re.compile(r"(?<![\w.])(?:[\d.]+(?:[eE][-+]?\d+)?)?([A-Za-z]\w*)?")
# `cos(w*(t - d) + phi)`, with at most one level of inner brackets.
_TRIG_CALL = re.compile(r"\b(?:sin|cos|tan)\s*\((?:[^()]|\([^()]*\))*\)")
_ARITHMETIC = re.compile(r"[\w\s.+\-*/^()]+")
# A number with a unit that was not understood, a range such as 3-5, or an overflow.
_NOT_ARITHMETIC = re.compile(r"[-\d.]+(\s+(?!pi)[A-Za-z]|\s*-\s*[\d.]+$|[eE][-+]?\d+$)")


def read_constants(
    given: Mapping[str, str], law: str, stated: Mapping[str, float]
) -> tuple[dict[str, float], list[str]]:
    """The numbers among `given`, added to those `stated` in the law, and the definitions."""
    texts = in_plain_notation(given)
    values = {name: si_value(text) for name, text in texts.items()}
    # Reading other units needs pint, which is slow to import.
    unread = [texts[name] for name, value in values.items() if value is None]
    if any(text[:1] in "-.0123456789" for text in unread):
        values |= _values_with_units(texts, law)

    params = dict(stated)
    expressions = {}
    for name, value in values.items():
        if value is None or not math.isfinite(value):
            expressions[name] = texts[name]
        else:
            add_value(params, name, value)
    return params, _definitions(law, expressions, params)


def in_plain_notation(texts: Mapping[str, str]) -> dict[str, str]:
    """Convert both the names and the values."""
    return {_plain_or_unchanged(name): _plain_or_unchanged(text) for name, text in texts.items()}


def _plain_or_unchanged(text: str) -> str:
    try:
        return to_plain(text[:MAX_EQUATION_CHARS])
    except InputError:
        return text  # A constant that the equation never uses may hold anything.


def _values_with_units(texts: Mapping[str, str], law: str) -> dict[str, float]:
    """Those of the constants whose unit leaves no doubt about the number that is meant.

    A lone unit of time, such as minutes, is taken to be the data's. Units that are mixed, as in
    50 cm and 9.81 m/s², go to SI. So do degrees in a phase, and electrical units, whose formulas
    hold only in SI. A lone `5 cm` could mean 5 or 0.05, and is left out.
    """
    names = set(_NAME.findall(law))
    found = {name: number_and_unit(text, names) for name, text in texts.items()}
    quantities = {name: pair for name, pair in found.items() if pair}
    units = [unit for _, unit in quantities.values()]
    units_not_of_time = [unit for unit in units if has_dimension(unit) and not is_of_time(unit)]
    symbols = {symbol for unit in units for symbol in powers(unit)}
    # False if one dimension has two symbols, such as cm and m.
    is_consistent = len({dimension(symbol) for symbol in symbols}) == len(symbols)
    names_outside_trig = _NAME.findall(_TRIG_CALL.sub("", law))

    values: dict[str, float] = {}
    for name, (number, unit) in quantities.items():
        size = size_in_si(unit) or 1.0
        if is_angle(unit):
            if size == 1 or name not in names_outside_trig:
                values[name] = number * size
        elif size == 1 or (is_consistent and (is_of_time(unit) or _is_shared(unit, units))):
            values[name] = number
        elif len(units_not_of_time) > 1 or is_of_time(unit) or is_electrical(unit):
            values[name] = number * size
    return values


def _is_shared(unit: str, units: list[str]) -> bool:
    """Whether other values use its symbols too, as in `2 mg/L` and `0.5 mg/(L h)`."""
    for symbol in powers(unit):
        users = [other for other in units if symbol in powers(other)]
        if len(users) < 2 and not is_of_time(symbol):
            return False
    return True


def _definitions(
    law: str, expressions: Mapping[str, str], params: Mapping[str, float]
) -> list[str]:
    """A statement for each constant that is used and whose value is a formula, such as `2*pi`."""
    if not expressions:
        return []
    needed = _names(law)
    known = {*params, *expressions, *needed, *_names(with_primes(law))}
    unused = dict(expressions)
    definitions: list[str] = []
    while needed:
        name = needed.pop()
        text = unused.pop(name, "")
        # Models like to describe the variables among the constants.
        if text.lower() in NO_VALUE or name in params or _is_variable(name, law):
            continue
        if CUT in text:
            raise InputError(f"The reply was cut off inside the value of '{name}'. Be brief.")
        if not _is_formula(text, known):
            raise InputError(
                f"The constant '{name}' needs a plain finite number, not {quoted(text)}."
            )
        definitions.append(f"{name} = {text}")
        needed += _names(text)
    return definitions


def _names(text: str) -> list[str]:
    return [name for name in _NAME_AFTER_NUMBER.findall(text) if name]


def _is_variable(name: str, law: str) -> bool:
    """Whether `name` is the time, a name that `law` differentiates, or the rate of one."""
    if name == TIME:
        return True
    is_rate = len(name) > 1 and name[0] in "vd"
    x = re.escape(name[1:] if is_rate else name).removeprefix("_")
    primed = rf"\b[vd]?{x}'"  # x' or vx'
    leibniz = rf"\bd\^?\(?2?\)?\s*[vd]?{x}(\(t\))?\s*/\s*dt"  # d^2x/dt^2 or dvx/dt
    return re.search(f"{primed}|{leibniz}", law) is not None


def _is_formula(text: str, known: set[str]) -> bool:
    unknown = set(_names(text)) - known - FUNCTIONS - {PI}
    return not unknown and bool(_ARITHMETIC.fullmatch(text)) and not _NOT_ARITHMETIC.match(text)
