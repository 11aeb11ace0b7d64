"""A long table, with a column of names and one of values, gets a column for each name."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from physix.tables import headers
from physix.tables.table import PREVIEW_ROWS, Column, Table
from physix.wording import Note

_NAMES = re.compile(
    r"(variable|var|name|species|compound|analyte|quantity|measure|metric|key|observable"
    r"|sensor|channel|kanal|signal|parameter)"
    r"( name| id)?"
)
_VALUES = re.compile(r"values?|measurement|reading|conc|concentration|amount|result")
_MOST_NAMES = 8


def widened_if_long(table: Table) -> Table:
    names = next(
        (c for c in table.columns if c.levels and _NAMES.fullmatch(headers.words(c.label))), None
    )
    time = next((c for c in table.columns if c.is_time_by_name), None)
    others = [c for c in table.columns if c not in (names, time) and headers.names_run(c.label)]
    numbers = [c for c in table.columns if not c.levels and c not in (time, *others)]
    values = next(
        (c for c in numbers if not numbers[1:] or _VALUES.fullmatch(headers.words(c.label))), None
    )
    if not (names and names.levels and values and time and 1 < len(names.levels[0]) <= _MOST_NAMES):
        return table
    words, codes = names.levels
    keys = [c.levels[1] if c.levels else c.values for c in others]
    # The rows of one run stay together, in order of time. Those that share a time are merged later.
    order = np.lexsort([time.values, *keys])

    def ordered(column: Column, **changes: Any) -> Column:
        cells = replace(column.cells, values=column.values[order], text=column.cells.text[order])
        levels = column.levels and (column.levels[0], column.levels[1][order])
        return replace(column, **{"cells": cells, "levels": levels, **changes})

    columns = [ordered(column) for column in (time, *others)]
    for code, word in enumerate(words.tolist()):
        own = np.where(codes == code, values.values, np.nan)[order]
        cells = replace(values.cells, values=own, text=np.zeros(len(own), bool))
        label, unit = headers.label_and_unit(word)
        position = table.columns[-1].position + 1 + code
        columns.append(Column(position, word, label, unit or values.unit, cells, is_sparse=True))
    note = Note(f"The table is long, so each entry of {names} became a column")
    rows = (
        [
            c.levels[0][c.levels[1][row]] if c.levels else f"{c.values[row]:g}".replace("nan", "")
            for c in columns
        ]
        for row in range(min(PREVIEW_ROWS, len(order)))
    )
    return replace(
        table,
        columns=tuple(columns),
        lines=table.lines[order],
        preview=tuple(map(tuple, rows)),
        notes=(*table.notes, note),
    )
