"""Reading a typed form as a law for the columns, whatever the user calls them.

A form may name a column by its symbol, its header or its label. It may also be in other letters
altogether, as `x'' = -k*x` is for a column `Angle`. Its variables are then matched to the columns
in order.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from physix.equations.equation import Equation, rate_name
from physix.equations.reader import read_equation, read_model
from physix.equations.tokens import FUNCTIONS
from physix.equations.tree import PI, TIME
from physix.errors import InputError
from physix.lab.measuring.measurements import Measurements
from physix.lab.measuring.spellings import replace_names, time_names
from physix.lab.typed.formula import is_formula
from physix.replies.proposal import parse_reply
from physix.wording import listed

# What a law in other letters calls its one input.
_GENERIC_INPUT = "u"
# That input with a dead time, as in `u(t - d)`.
_DELAYED_GENERIC_INPUT = re.compile(rf"\b{_GENERIC_INPUT}\s*\(\s*t\s*-")
_IDENTIFIER = re.compile(r"[A-Za-z]\w*", re.ASCII)


def can_be_symbol(name: str) -> bool:
    """Whether an equation could use it for a variable, as it can `Speed` and cannot `sin`."""
    return bool(_IDENTIFIER.fullmatch(name)) and name not in (*FUNCTIONS, TIME, PI)


def in_symbols(text: str, measurements: Measurements) -> tuple[str, dict[str, str]]:
    """The text with each column's header or label replaced by its symbol, and those changes."""
    symbol_of = time_names(measurements.time) | measurements.names
    _, used = replace_names(text, symbol_of)
    changes = {name: symbol for name, symbol in used.items() if name != symbol}

    # A user who writes `Current` need not know that its symbol is I, and may mean something else
    # by I. That I then becomes I_1.
    labels = {TIME, *(column.label for column in measurements.all_columns.values())}
    clashes = [symbol for symbol in changes.values() if symbol in used and symbol not in labels]
    changes |= {symbol: f"{symbol}_1" for symbol in clashes}

    new_text, _ = replace_names(text, symbol_of | changes)
    return new_text, changes


def read_form(text: str, measurements: Measurements) -> tuple[Equation, dict[str, str]]:
    """`text` as a law for the columns, and the new name of each name that had to change."""
    text, spelling_changes = in_symbols(text, measurements)
    proposal = parse_reply(text)
    measured = list(measurements.columns)
    inputs = list(measurements.inputs)
    has_one_input = len(inputs) == 1
    renames: dict[str, str] = {}

    # `u(t - d)` can be read only if it names an input, so this u is renamed before the reading.
    form_text = proposal.equation
    if has_one_input and inputs[0] not in text and _DELAYED_GENERIC_INPUT.search(text):
        renames[_GENERIC_INPUT] = inputs[0]
        form_text, _ = replace_names(form_text, renames)

    try:
        equation = read_model(form_text, measured, inputs, proposal.params, needs_a_law=False)
        stated = equation.stated
    except InputError as error:
        if is_formula(text):
            raise
        # It may be a law in other letters.
        as_typed = read_equation(form_text, None, proposal.params, inputs)
        stated = as_typed.stated
        renames |= _match_in_order(as_typed, measured, message_if_none=str(error))
        equation = read_model(as_typed.rename(renames).text(), measured, inputs)
    stated = {**stated, **proposal.params}
    stated = {renames.get(name, name): value for name, value in stated.items()}

    # A plain u was read as a constant. If it has no value, it is the input that the form lacks.
    has_open_u = _GENERIC_INPUT in equation.constants and _GENERIC_INPUT not in stated
    if has_one_input and has_open_u and not equation.inputs:
        renames[_GENERIC_INPUT] = inputs[0]
        equation = equation.rename({_GENERIC_INPUT: inputs[0]}).driven_by(inputs)
    return replace(equation, stated=stated), spelling_changes | renames


def _match_in_order(
    equation: Equation, measured: Sequence[str], message_if_none: str
) -> dict[str, str]:
    """New names for a law in other letters: its first variable is the first column, and so on.

    Raises `InputError` unless there are as many such variables as columns.
    """
    variables = _except(equation.variables, {*equation.rate_of.values(), *measured})
    columns = _except(measured, {*map(rate_name, measured), *equation.variables})
    if columns and len(variables) > len(columns):
        raise InputError(
            f"The law is for {listed(variables)}, and the data holds {listed(columns)}. Say what "
            f"was measured by adding a formula such as {columns[0]} = {variables[-1]}."
        )
    if not variables or len(variables) != len(columns):
        raise InputError(message_if_none)

    renames = dict(zip(variables, columns, strict=True))
    # A rate takes its name from its variable, and a constant gives way to a column of its name.
    renames |= {rate: rate_name(renames[x]) for x, rate in equation.rate_of.items() if x in renames}
    renames |= {name: f"{name}_1" for name in equation.constants if name in renames.values()}
    return renames


def _except(names: Sequence[str], excluded: Collection[str]) -> list[str]:
    return [name for name in names if name not in excluded]


def with_names_of_form(text: str, measurements: Measurements) -> Measurements:
    """Makes the form's name for each column its symbol, so that results use the user's names."""
    symbols = {*measurements.columns, *measurements.inputs}
    equation, renames = read_form(text, measurements)

    typed_names = {}
    for typed_name, symbol in renames.items():
        is_column = symbol in symbols and symbol not in equation.derivatives
        if is_column and can_be_symbol(typed_name) and typed_name not in symbols:
            typed_names[symbol] = typed_name
    rate_names = {rate_name(symbol): rate_name(name) for symbol, name in typed_names.items()}
    return measurements.renamed(typed_names | rate_names)
