"""Finding the columns that the user means by a name: a position, a header, a label or a symbol."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from physix.equations.units import standard_unit
from physix.errors import InputError
from physix.lab.measuring.symbols import symbol_for
from physix.tables.document import Document
from physix.tables.headers import folded
from physix.tables.runs import TableRun
from physix.tables.table import Column, Table
from physix.wording import listed, quoted

_MAX_POSITION_DIGITS = 8
_MAX_COLUMNS_LISTED = 20


def _is_position(name: str, column: Column) -> bool:
    return name.isdecimal() and len(name) <= _MAX_POSITION_DIGITS and int(name) == column.position


def _is_exact_header(name: str, column: Column) -> bool:
    return name == column.header


def _is_exact_label(name: str, column: Column) -> bool:
    """A label is a header without its unit."""
    return name == column.label


def _is_loose_header(name: str, column: Column) -> bool:
    """Ignores case and spacing."""
    return folded(name) == folded(column.header)


def _is_loose_variant(name: str, column: Column) -> bool:
    """Also accepts the cell above the header, and either of the two with the unit added."""
    variants = (
        column.label,
        column.above,
        f"{column.header}({column.unit})",
        f"{column.above}({column.unit})",
        column.above + column.header,
    )
    return folded(name) in map(folded, variants)


def _is_symbol(name: str, column: Column) -> bool:
    return name == symbol_for(column)


_EXACT_TESTS = (_is_position, _is_exact_header, _is_exact_label)
# Strictest first, so that `t` and `T` stay apart in a file that has both.
_ALL_TESTS = (*_EXACT_TESTS, _is_loose_header, _is_loose_variant, _is_symbol)


def matching(name: str, columns: Sequence[Column]) -> list[Column]:
    """The columns that pass the strictest test which any passes. Raises `InputError` if none."""
    wanted = name.strip()
    if wanted:
        for test in _ALL_TESTS:
            found = [column for column in columns if test(wanted, column)]
            if found:
                return found
    choices = list(dict.fromkeys(map(_position_and_header, columns)))
    raise InputError(
        f"There is no column {quoted(name)}. "
        f"Give a header or a position: {listed(choices, _MAX_COLUMNS_LISTED)}."
    )


def _position_and_header(column: Column) -> str:
    return f"{column.position} {quoted(column.header)}" if column.header else str(column.position)


def is_exact_name(name: str, document: Document) -> bool:
    """Whether `name` is exactly the position, header or label of some column."""
    columns = columns_of_tables(document.tables)
    return any(test(name, column) for column in columns for test in _EXACT_TESTS)


def columns_of_tables(tables: Iterable[Table]) -> list[Column]:
    return [column for table in tables for column in table.columns]


def columns_of_runs(runs: Sequence[TableRun]) -> list[Column]:
    """Every column of the tables that hold these runs, each once."""
    return columns_of_tables(dict.fromkeys(run.table for run in runs))


def with_units(document: Document, units: Mapping[str, str]) -> Document:
    """The document with new units for the columns that `units` names. No value changes."""
    if not units:
        return document
    all_columns = columns_of_tables(document.tables)
    new_units = {}
    for name, unit in units.items():
        for column in matching(name, all_columns):
            new_units[column] = standard_unit(unit)

    tables = []
    for table in document.tables:
        columns = [replace(each, unit=new_units.get(each, each.unit)) for each in table.columns]
        tables.append(replace(table, columns=tuple(columns)))
    return replace(document, tables=tuple(tables))
