"""Finding the column that the user named."""

from collections.abc import Callable, Sequence

from physix.errors import InputError
from physix.lab.measuring.symbols import symbol_for
from physix.tables.headers import folded
from physix.tables.table import Column
from physix.wording import listed, quoted

# Strictest first, so that `t` and `T` stay apart in a file that has both.
_SPELLINGS: tuple[Callable[[Column, str], bool], ...] = (
    lambda column, name: name.isdecimal() and len(name) < 9 and int(name) == column.position,
    lambda column, name: name == column.header,
    lambda column, name: name == column.label,
    lambda column, name: folded(name) == folded(column.header),
    lambda column, name: folded(name) in _other_names(column),
    lambda column, name: name == symbol_for(column),
)


def _other_names(column: Column) -> set[str]:
    header, above, unit = column.header, column.above, column.unit
    names = (column.label, above, f"{header}({unit})", f"{above}({unit})", above + header)
    return set(map(folded, names))


def matching(name: str, columns: Sequence[Column]) -> list[Column]:
    """The columns that `name` stands for. Raises `InputError` if there is none."""
    for spelled in _SPELLINGS if name.strip() else ():
        if found := [column for column in columns if spelled(column, name.strip())]:
            return found
    offered = dict.fromkeys(
        f"{c.position} {quoted(c.header)}" if c.header else str(c.position) for c in columns
    )
    raise InputError(
        f"There is no column {quoted(name)}. Give a header or a position: {listed([*offered], 20)}."
    )
