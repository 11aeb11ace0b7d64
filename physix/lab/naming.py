"""How the names in a user's text meet the columns of a file."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from physix.equations import Equation, parse_reply, rate_name, read_equation
from physix.equations.reading.functions import FUNCTIONS
from physix.equations.reading.limits import MAX_REPLY_CHARS, check_length
from physix.equations.reading.reader import read_model
from physix.equations.tree import TIME
from physix.errors import InputError
from physix.lab.measuring import Measurements, measure
from physix.tables.table import Column
from physix.wording import Remark, listed

# What a law in other letters calls its one input.
_INPUT = "u"


def in_symbols(text: str, measurements: Measurements) -> tuple[str, dict[str, str]]:
    """With its symbol for each header or label of a column, and the spellings so replaced."""
    names = _times(measurements) | dict(measurements.names)
    used = _replaced(text, names)[1]
    spelled = {name: symbol for name, symbol in used.items() if name != symbol}
    # Who writes `Current` need not know that its symbol is I, and may mean something else by that.
    spelled |= {x: f"{x}_1" for x in spelled.values() if x in used and x != TIME}
    return _replaced(text, names | spelled)[0], spelled


def _times(measurements: Measurements) -> dict[str, str]:
    time = measurements.series.time
    return {name: TIME for name in (time.header, time.label) if len(name) > 1}


def _replaced(text: str, names: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """Also in `vName`, `dName/dt` and `d2Name/dt2`."""
    check_length(text, MAX_REPLY_CHARS, "equation")
    spellings = sorted((n for n in names if any(map(str.isalpha, n))), key=len, reverse=True)
    # A column may be called Power, which is a function only where it has an argument.
    patterns = (re.escape(name) + r"(?!\s*[(\[])" * (name in FUNCTIONS) for name in spellings)
    choices = "|".join(patterns) or "(?!)"
    used: dict[str, str] = {}

    def symbol(found: re.Match[str]) -> str:
        used[found[2]] = names[found[2]]
        return found[1] + names[found[2]]

    return re.sub(rf"(?<![\w\\])((?:v|d2?)??)({choices})(?!\w)", symbol, text), used


def with_named_columns(
    text: str, measurements: Measurements, whole_law: bool = True
) -> Measurements:
    """Measured again, where `text` is driven by other columns, or is the `whole_law` of others."""
    chosen, driving = measurements.columns, measurements.inputs
    columns = {name: {**chosen, **driving}[symbol] for name, symbol in measurements.names.items()}
    columns |= {n: c for n, c in measurements.unused.items() if not _is_rate_name(n, measurements)}
    keys = {name: f"q_{column.position}" for name, column in columns.items()}
    keyed, used = _replaced(text, _times(measurements) | keys)
    try:
        law = read_equation(parse_reply(keyed).equation)
    except InputError:
        return measurements  # It is read again with its own names, for a message about those.

    selection, remarks = measurements.selection, []
    mentioned = {columns[name]: name for name in used if name in columns}
    defined = {c for c, name in mentioned.items() if re.search(rf"\b{keys[name]}\s*=", keyed)}
    moving = {c for c, name in mentioned.items() if keys[name] in law.variables}
    rates = {c for c in moving if keys[mentioned[c]] in law.rate_of.values()}
    described = [c for c in chosen.values() if c in moving | defined]
    described += [c for c in mentioned if c in moving - rates and c not in described]
    if whole_law and described and not selection.columns and set(described) != set(chosen.values()):
        selection = replace(selection, columns=_positions(described))
    else:
        described = list(chosen.values())

    inputs = [c for c in driving.values() if c not in described]
    for column, name in mentioned.items():
        if column in {*moving, *defined, *described, *inputs}:
            continue
        # A tracker's export has columns called a, r and K, and so have the laws of its users.
        if len(name) == 1 and column not in chosen.values():
            text = f"{name} is fitted as a constant, though a column has that name too"
        else:
            text = f"The equation names the column {column}, so that is taken as an input"
            inputs.append(column)
        remarks.append(Remark(text, "--inputs"))
    changed = selection is not measurements.selection or inputs != list(driving.values())
    if changed and measurements.document:
        measurements = measure(measurements.document, replace(selection, inputs=_positions(inputs)))
    return replace(measurements, notes=(*measurements.notes, *remarks))


def _is_rate_name(name: str, measurements: Measurements) -> bool:
    rest = name[1:].lstrip("_")
    return name[:1] in "vd" and (not rest or rest in {*measurements.names, *measurements.unused})


def _positions(columns: Sequence[Column]) -> tuple[str, ...]:
    return tuple(str(column.position) for column in columns)


def read_form(text: str, measurements: Measurements) -> tuple[Equation, dict[str, str]]:
    """`text` as a law for the columns, and the new name of each name that had to change."""
    text, spellings = in_symbols(text, measurements)
    proposal = parse_reply(text)
    measured, inputs = list(measurements.columns), list(measurements.inputs)
    names: dict[str, str] = {}
    try:
        equation = read_model(proposal.equation, measured, inputs, proposal.params)
        stated = equation.stated
    except InputError as error:
        own = read_equation(proposal.equation, None, proposal.params, inputs)
        stated, names = own.stated, _in_order(own, measured, str(error))
        equation = read_model(own.rename(names).text(), measured, inputs)
    stated = {names.get(name, name): v for name, v in {**stated, **proposal.params}.items()}
    if len(inputs) == 1 and not equation.inputs and _INPUT in {*equation.constants} - {*stated}:
        names[_INPUT] = inputs[0]
        equation = equation.rename({_INPUT: inputs[0]}).driven_by(inputs)
    return replace(equation, stated=stated), spellings | names


def _in_order(equation: Equation, symbols: Collection[str], fault: str) -> dict[str, str]:
    """For a law in other letters. Raises `fault` if it is no such thing."""
    own = [x for x in equation.variables if x not in {*equation.rate_of.values(), *symbols}]
    rates = {rate_name(x) for x in symbols}
    wanted = [x for x in symbols if x not in {*rates, *equation.variables}]
    if wanted and len(own) > len(wanted):
        raise InputError(
            f"The law is for {listed(own)}, and the data holds {listed(wanted)}. Say what was "
            f"measured by adding a formula such as {wanted[0]} = {own[-1]}."
        )
    if not own or len(own) != len(wanted):
        raise InputError(fault)
    names = dict(zip(own, wanted, strict=True))
    names |= {rate: rate_name(names[x]) for x, rate in equation.rate_of.items() if x in names}
    return names | {c: f"{c}_1" for c in equation.constants if c in names.values()}
