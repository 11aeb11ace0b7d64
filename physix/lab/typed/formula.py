"""A plain formula, such as `v = Vmax*S/(Km + S)`: the column that it gives, and those it is of.

The first column that it is of takes the place of the time, and any others are inputs.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from physix.equations.notation import to_plain, with_primes
from physix.equations.reader import separate_values, split_statements
from physix.equations.tree import TIME
from physix.lab.measuring.runs import find_runs
from physix.lab.measuring.symbols import replace_names, symbol_for
from physix.lab.options import Options
from physix.numerics.fitting.knowledge import ALL
from physix.numerics.stated_values import split_units
from physix.tables import headers
from physix.tables.document import Document
from physix.tables.table import Column
from physix.tables.time_column import guess_time, numeric_columns

ARGUMENT = "x"
"""What a formula may call the first column, whatever its header."""
# `a = -k*x` is a law for the acceleration.
_ACCELERATION = re.compile(r"\s*(a|a_?[xyz]|dd\w+|d2\w+)\s*=")


def is_formula(text: str) -> bool:
    """Whether a typed form has no derivative."""
    plain = with_primes(to_plain(text))
    return "=" in plain and "'" not in plain and not _ACCELERATION.match(plain)


def subjects_of(text: str) -> list[str]:
    """What the formula gives, as written: its left sides that no right side uses."""
    statements = separate_values(split_statements(split_units(text)[0]))[0]
    sides = [statement.partition("=") for statement in statements]
    lefts = [left.strip().removesuffix("(t)") for left, _, _ in sides]
    used = replace_names(" ".join(right for _, _, right in sides), dict.fromkeys(lefts, ""))[1]
    return [left for left in lefts if left not in used]


def with_columns_of_formula(document: Document, options: Options) -> Options:
    """With the time, the measured columns and the inputs that the formula names."""
    text, table = options.equation, max(document.tables, key=lambda table: len(table.lines))
    columns = numeric_columns(table)
    given = [c for name in subjects_of(text) for c in _called(name, columns)[:1]]
    others = [column for column in columns if column not in given]
    time, arguments = guess_time(table), _arguments(text, others)
    axis: Column | None
    if time and (time in arguments or (mentions(text, TIME) and time not in given)):
        axis = time
    else:
        named = time if time and time.is_time_by_name else None
        axis = next((c for c in (*arguments, named, *others) if c in others), None)

    def names(chosen: Sequence[Column]) -> tuple[str, ...]:
        return tuple(column.header or str(column.position) for column in chosen)

    is_axis_open = options.time is None and options.interval is None and axis is not time
    options = replace(
        options,
        time=names([axis])[0] if axis and is_axis_open else options.time,
        columns=options.columns or names(given),
        inputs=options.inputs or names([c for c in arguments if c is not axis]),
    )
    return replace(options, run=ALL) if _has_replicates(document, options) else options


def mentions(text: str, name: str) -> bool:
    return name in replace_names(text, {name: ""})[1]


def name_for(column: Column, text: str) -> str | None:
    """What the formula calls that column, if it names it."""
    spellings = column.header, column.label, symbol_for(column)
    return next((name for name in spellings if name and mentions(text, name)), None)


def _called(name: str, columns: Sequence[Column]) -> list[Column]:
    by_header = [column for column in columns if name in (column.header, column.label)]
    return by_header or [
        column for column in columns if column.header and name == symbol_for(column)
    ]


def _arguments(text: str, columns: Sequence[Column]) -> list[Column]:
    """A symbol is often a constant's name too, so it counts only where nothing else is named."""
    named = [c for c in columns if c.header and name_for(c, text) in (c.header, c.label)]
    if named or mentions(text, TIME):
        return named
    return [column for column in columns if column.header and name_for(column, text)][:1]


def _has_replicates(document: Document, options: Options) -> bool:
    """Whether the runs are the same series again, with nothing to tell them apart but a number."""
    if options.run is not None:
        return False
    first, *others = find_runs(document, options)
    is_unlabelled = sum(not headers.names_run(column.label) for column in first.columns) == 1
    return bool(others) and is_unlabelled and all(run.columns == first.columns for run in others)
