"""Pivoting a long table, with rows such as `time, name, value`, to a column for each name."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physix.tables import headers
from physix.tables.table import PREVIEW_ROWS, Column, Levels, Table
from physix.wording import Note

_HEADER_OF_NAMES = re.compile(
    r"(variable|var|name|species|compound|analyte|quantity|measure|metric|key|observable"
    r"|sensor|channel|kanal|signal|parameter)"
    r"( name| id)?"
)
_HEADER_OF_VALUES = re.compile(r"values?|measurement|reading|conc|concentration|amount|result")
_MAX_NAMES = 8


def widened_if_long(table: Table) -> Table:
    """The table itself, unless it is long.

    Rows are not merged: each keeps its one value, and has NaN in the other new columns.
    """
    names = _first_headed(_HEADER_OF_NAMES, [column for column in table.columns if column.levels])
    time = next((column for column in table.columns if column.is_time_by_name), None)
    if not (names and names.levels and time and 1 < len(names.levels.words) <= _MAX_NAMES):
        return table
    run_keys = [c for c in table.columns if c not in (names, time) and headers.names_run(c.label)]
    numeric = [c for c in table.columns if not c.levels and c not in (time, *run_keys)]
    values = numeric[0] if len(numeric) == 1 else _first_headed(_HEADER_OF_VALUES, numeric)
    if values is None:
        return table

    # The rows of one run stay together, in order of time.
    order = np.lexsort([time.values, *(column.group_keys for column in run_keys)])
    columns = [_reordered(column, order) for column in (time, *run_keys)]
    for code, name in enumerate(names.levels.words.tolist()):
        readings = np.where(names.levels.codes == code, values.values, np.nan)[order]
        cells = replace(values.cells, values=readings, text=np.zeros(len(readings), bool))
        label, unit = headers.label_and_unit(name)
        position = table.columns[-1].position + 1 + code
        columns.append(Column(position, name, label, unit or values.unit, cells, is_sparse=True))

    preview = [
        tuple(_cell_text(column, row) for column in columns)
        for row in range(min(PREVIEW_ROWS, len(order)))
    ]
    note = Note(f"The table is long, so each entry of {names} became a column")
    return replace(
        table,
        columns=tuple(columns),
        lines=table.lines[order],
        preview=tuple(preview),
        notes=(*table.notes, note),
    )


def _first_headed(pattern: re.Pattern[str], columns: Sequence[Column]) -> Column | None:
    return next((c for c in columns if pattern.fullmatch(headers.words(c.label))), None)


def _reordered(column: Column, order: np.ndarray) -> Column:
    cells = replace(column.cells, values=column.values[order], text=column.cells.text[order])
    levels = Levels(column.levels.words, column.levels.codes[order]) if column.levels else None
    return replace(column, cells=cells, levels=levels)


def _cell_text(column: Column, row: int) -> str:
    if column.levels:
        return column.levels.words[column.levels.codes[row]]
    value = column.values[row]
    return "" if np.isnan(value) else f"{value:g}"
