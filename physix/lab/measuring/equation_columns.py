"""The roles that the user's equation gives to the columns which it names.

In `dTemp/dt = -k*(Temp - Room)`, the column Temp is measured and the column Room is an input. A
header need not be a valid symbol, so each is replaced with a placeholder, such as `q_3` for the
third column, before the equation is read.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from physix.equations.reader import read_equation
from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.lab.measuring.spellings import replace_names, spellings_of, time_names
from physix.lab.measuring.symbols import assign_symbols
from physix.numerics.parse_stated_values import split_units
from physix.replies.proposal import parse_reply
from physix.tables.runs import TableRun
from physix.tables.table import Column
from physix.wording import Note

# A placeholder with a delay, such as q_3(t - tau).
_DELAYED = re.compile(r"(q_\d+)\s*\(\s*t\s*-")


class EquationColumns(NamedTuple):
    measured: list[Column]
    further_inputs: list[Column]
    notes: list[Note]


class _Usage(NamedTuple):
    """How an equation uses the columns."""

    names: dict[Column, str]
    """Each column that it mentions, in order of appearance, with the name that it uses."""
    states: set[Column]
    """Those that are variables of the differential equation."""
    rates: set[Column]
    """Those of `states` that are the rate of another variable."""
    outputs: set[Column]
    """Those that stand alone on a left side, as in `y = a*x`."""


def columns_in_equation(
    options: Options,
    series: TableRun,
    measured: list[Column],
    inputs: Sequence[Column],
    uncertainties: Sequence[Column],
) -> EquationColumns:
    """Revise the roles that were chosen so far. `measured` changes only if it was a guess."""
    unchanged = EquationColumns(measured, further_inputs=[], notes=[])
    text = options.equation or options.known
    if not text:
        return unchanged
    usage = _usage(text, series.time, _columns_by_name(series, measured, inputs, uncertainties))
    if usage is None:
        # The equation is read again later, and its error is then reported in the user's names.
        return unchanged

    # Known terms are only part of a law, so they do not say what all its variables are.
    if not options.columns and not options.known:
        measured_in_equation = _measured_in_equation(usage, measured) or measured
    else:
        measured_in_equation = measured

    has_role = {*usage.states, *usage.outputs, *measured_in_equation, *inputs}
    further_inputs = []
    notes = []
    for column, name in usage.names.items():
        if column in has_role:
            continue
        # Tracking software exports columns called a, r and K, which are common constants too.
        if len(name) == 1 and column not in measured:
            note = f"{name} is fitted as a constant, though a column has that name too"
        else:
            note = f"The equation names the column {column}, so that is taken as an input"
            further_inputs.append(column)
        notes.append(Note(note, ("inputs",)))
    return EquationColumns(measured_in_equation, further_inputs, notes)


def _columns_by_name(
    series: TableRun,
    measured: Sequence[Column],
    inputs: Sequence[Column],
    uncertainties: Sequence[Column],
) -> dict[str, Column]:
    """The column that each name in an equation would stand for."""
    # In reverse, so that the leftmost of two columns with one name wins.
    by_name = {}
    for column in reversed(series.columns):
        holds_numbers = column.levels is None
        if column.header and holds_numbers and column not in uncertainties:
            by_name[column.header] = column
            by_name[column.label] = column

    # The columns that are already chosen take priority, and also go by their symbols.
    chosen = [*measured, *inputs]
    by_symbol = dict(zip(assign_symbols(measured, {}, inputs), chosen, strict=True))
    for name, symbol in spellings_of(by_symbol).items():
        by_name[name] = by_symbol[symbol]

    # In an equation, vx is the rate of x. A column of that name must not turn it into an input.
    return {
        name: column
        for name, column in by_name.items()
        if column in chosen or not _is_name_of_rate(name, by_name)
    }


def _is_name_of_rate(name: str, names: Collection[str]) -> bool:
    """True for a lone `v` or `d`, and for `vx`, `v_x` or `dx` if `x` is among `names`."""
    position = name[1:].lstrip("_")
    return name[:1] in "vd" and (not position or position in names)


def _usage(text: str, time: Column, by_name: dict[str, Column]) -> _Usage | None:
    """None if the equation cannot be read."""
    placeholders = {name: _placeholder(column) for name, column in by_name.items()}
    without_units = split_units(text)[0]
    text, names_used = replace_names(without_units, time_names(time) | placeholders)
    try:
        # A delayed column can only be an input, and the reader must be told so.
        equation = read_equation(parse_reply(text).equation, inputs=_DELAYED.findall(text))
    except InputError:
        return None

    names = {by_name[name]: name for name in names_used if name in by_name}
    states = {column for column in names if _placeholder(column) in equation.variables}
    return _Usage(
        names=names,
        states=states,
        rates={column for column in states if _placeholder(column) in equation.rate_of.values()},
        outputs={column for column in names if re.search(rf"\b{_placeholder(column)}\s*=", text)},
    )


def _placeholder(column: Column) -> str:
    return f"q_{column.position}"


def _measured_in_equation(usage: _Usage, guessed: list[Column]) -> list[Column]:
    """The guessed columns that the equation describes, and then its other states but for rates."""
    measured = [column for column in guessed if column in usage.states | usage.outputs]
    for column in usage.names:
        if column in usage.states - usage.rates and column not in measured:
            measured.append(column)
    return measured
