"""Choosing the columns for a plain formula, such as `v = Vmax*S/(Km + S)`, by the names in it.

Its subject, here `v`, is the measured column. Its arguments, here `S`, are the other columns that
it names. One argument is the axis, which takes the place of the time. Any others are inputs.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from physix.equations.notation import to_plain, with_primes
from physix.equations.statements import separate_values, split_statements
from physix.equations.tree import TIME
from physix.lab.discover_options import Options
from physix.lab.measuring.runs import find_runs
from physix.lab.measuring.spellings import replace_names
from physix.lab.measuring.symbols import symbol_for
from physix.numerics.fitting.knowledge import ALL
from physix.numerics.parse_stated_values import split_units
from physix.tables import headers
from physix.tables.document import Document
from physix.tables.table import Column
from physix.tables.time_column import guess_time, numeric_columns

# A left side that is an acceleration with no prime: `a =`, `a_x =`, `ddx =` or `d2x =`.
_ACCELERATION = re.compile(r"\s*(a|a_?[xyz]|dd\w+|d2\w+)\s*=")


def is_formula(text: str) -> bool:
    """Whether a typed form has no derivative."""
    plain = with_primes(to_plain(text))
    return "=" in plain and "'" not in plain and not _ACCELERATION.match(plain)


def subjects_of(text: str) -> list[str]:
    """The left sides that no right side uses: `y` alone, in `z = x/s; y = exp(-z)`."""
    without_units, _ = split_units(text)
    statements, _ = separate_values(split_statements(without_units))
    left_sides = []
    right_sides = []
    for statement in statements:
        left, _, right = statement.partition("=")
        left_sides.append(left.strip().removesuffix("(t)"))
        right_sides.append(right)
    _, used = replace_names(" ".join(right_sides), dict.fromkeys(left_sides, ""))
    return [left for left in left_sides if left not in used]


def mentions(text: str, name: str) -> bool:
    """Whether the text holds that name, and not only as a part of a longer one."""
    _, used = replace_names(text, {name: ""})
    return name in used


def name_for(column: Column, text: str) -> str | None:
    """What the formula calls that column: its header, its label or its symbol. None if nothing."""
    for name in (column.header, column.label, symbol_for(column)):
        if name and mentions(text, name):
            return name
    return None


def with_columns_of_formula(document: Document, options: Options) -> Options:
    """Fills in the time, the measured columns and the inputs, where the user left them open."""
    text = options.equation
    table = max(document.tables, key=lambda table: len(table.lines))
    columns = numeric_columns(table)
    subjects = _subject_columns(text, columns)
    others = [column for column in columns if column not in subjects]
    time = guess_time(table)
    arguments = _argument_columns(text, others)

    # In `t = sqrt(2*h/g)` the time is what was measured, and so is not the axis.
    is_of_time = time and (time in arguments or (mentions(text, TIME) and time not in subjects))
    axis = time if is_of_time else _other_axis(arguments, time, others)
    inputs = [column for column in arguments if column is not axis]

    time_option = options.time
    if options.time is None and options.interval is None and axis and axis is not time:
        time_option = _as_option(axis)
    options = replace(
        options,
        time=time_option,
        columns=options.columns or tuple(map(_as_option, subjects)),
        inputs=options.inputs or tuple(map(_as_option, inputs)),
    )
    if options.run is None and _has_replicates(document, options):
        return replace(options, run=ALL)
    return options


def _subject_columns(text: str, columns: Sequence[Column]) -> list[Column]:
    """For each subject, the first column with that header or label, or else with that symbol."""
    found = []
    for name in subjects_of(text):
        matches = [column for column in columns if name in (column.header, column.label)]
        if not matches:
            matches = [column for column in columns if column.header and name == symbol_for(column)]
        if matches:
            found.append(matches[0])
    return found


def _argument_columns(text: str, columns: Sequence[Column]) -> list[Column]:
    """The columns that the formula names by their headers or labels.

    A column's symbol is often a constant's name too. So a symbol counts only if the formula names
    neither a column nor the time, and then only for one column.
    """
    mentioned = [column for column in columns if column.header and name_for(column, text)]
    by_header = [
        column for column in mentioned if name_for(column, text) in (column.header, column.label)
    ]
    if by_header or mentions(text, TIME):
        return by_header
    return mentioned[:1]


def _other_axis(
    arguments: Sequence[Column], time: Column | None, others: Sequence[Column]
) -> Column | None:
    """The axis of a formula that does not name the time. `others` are all but its subjects."""
    if arguments:
        return arguments[0]
    if time and time.is_time_by_name and time in others:
        return time
    return others[0] if others else None


def _as_option(column: Column) -> str:
    """How an option refers to the column."""
    return column.header or str(column.position)


def _has_replicates(document: Document, options: Options) -> bool:
    """Whether one measured column comes in several runs, as replicates of an assay do."""
    first, *others = find_runs(document, options)
    data_columns = [column for column in first.columns if not headers.names_run(column.label)]
    if not others or len(data_columns) != 1:
        return False
    return all(run.columns == first.columns for run in others)
