"""Finding the tables of a sheet: which rows are data, and which of them belong together.

The sheet is cut into stretches of values at each row of words. A stretch starts a new table if it
has a heading of its own, and otherwise continues the table before it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from physix.tables.grid import ROWS_SAMPLED, Grid
from physix.tables.heading import Heading, find_heading, row_names_time
from physix.tables.limits import MIN_ROWS
from physix.tables.preamble import names_setting

# A main column has this share of the fullest column's values. Side calculations have far fewer.
_MAIN_COLUMN_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Block:
    """Where one table lies in its sheet."""

    heading: Heading
    rows: np.ndarray
    """The indices of its rows of data."""


class _OpenBlock(NamedTuple):
    """A block that further stretches may be added to."""

    heading: Heading
    stretches: list[np.ndarray]


def count_settings_columns(grid: Grid) -> int:
    """How many leading columns hold settings beside the first rows, as Tektronix writes them."""
    rows = np.flatnonzero(grid.value.any(axis=1))
    is_first_column_words = grid.text[:, 0].any() and not grid.value[:, 0].any()
    if not len(rows) or not is_first_column_words:
        return 0
    # The settings have ended by the last row, so it shows where the data begins.
    leading_blanks = int(grid.filled(rows[-1]).argmax())
    return leading_blanks if leading_blanks >= 2 else 0


def find_blocks(grid: Grid) -> list[Block]:
    """The tables of a sheet, top to bottom. A repeated header does not start a new one."""
    counts = np.array([np.count_nonzero(column) for column in grid.value.T])
    main = (counts > 0) & (counts >= _MAIN_COLUMN_SHARE * counts.max(initial=0))
    stretches = [rows for rows in _stretches(grid, main) if len(rows)]
    if not stretches:
        return []
    # Rows that open with a word are settings or totals, unless the data's rows do so too.
    if not _are_labelled(grid, max(stretches, key=len)):
        stretches = [rows for rows in stretches if not _are_labelled(grid, rows)]

    found: list[_OpenBlock] = []
    previous_end = -1
    for rows in stretches:
        heading = find_heading(grid, rows, previous_end, main)
        previous_end = int(rows[-1])
        if found and _continues(grid, found[-1], heading, rows):
            found[-1].stretches.append(rows)
        else:
            found.append(_OpenBlock(heading, [rows]))

    blocks = [Block(block.heading, np.concatenate(block.stretches)) for block in found]
    most_rows = max(len(block.rows) for block in blocks)
    return [block for block in blocks if not _is_too_short(block, most_rows)]


def _is_too_short(block: Block, most_rows: int) -> bool:
    """Whether it is only some numbers in the preamble, judged against the sheet's longest table."""
    rows = len(block.rows)
    if rows < min(MIN_ROWS, most_rows):
        return True
    return block.heading.names is None and 5 * rows < most_rows


def _stretches(grid: Grid, main: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the rows that hold values in the `main` columns, between two rows of words."""
    value_counts = grid.value[:, main].sum(axis=1, dtype=np.int16)
    word_counts = grid.text[:, main].sum(axis=1, dtype=np.int16)
    is_words = (value_counts == 0) & (2 * word_counts >= main.sum()) & (word_counts > 0)
    for above, below in pairwise([-1, *np.flatnonzero(is_words), len(value_counts)]):
        start = above + 1
        rows = start + np.flatnonzero(value_counts[start:below])
        while len(rows) and _is_setting_or_total(grid, rows[0], main):
            rows = rows[1:]
        while len(rows) and _is_setting_or_total(grid, rows[-1], main):
            rows = rows[:-1]
        yield rows


def _is_setting_or_total(grid: Grid, row: int, main: np.ndarray) -> bool:
    """Whether the row is like `delta t, 0.001` above the data, or `Total, 12.5` below it."""
    first = int(grid.filled(row).argmax())
    label = grid.sheet.columns[first][row].strip()
    return bool(grid.text[row, first] and (main[first] or names_setting(label)))


def _are_labelled(grid: Grid, rows: np.ndarray) -> bool:
    """Whether most of the rows open with a word."""
    rows = rows[:ROWS_SAMPLED]
    first_filled = grid.filled(rows).argmax(axis=1)
    return bool(grid.text[rows, first_filled].mean() > 0.5)


def _continues(grid: Grid, block: _OpenBlock, heading: Heading, rows: np.ndarray) -> bool:
    """Whether `rows` go on with `block`, because `heading` is only a message or a repeat."""
    if heading.names is None:
        return True
    sheet = grid.sheet
    previous_rows = block.stretches[-1]
    if block.heading.names is None:
        return not row_names_time(sheet, heading.names) and len(previous_rows) >= MIN_ROWS
    if sheet.row(heading.names) == sheet.row(block.heading.names):
        return True
    has_same_columns = np.array_equal(grid.value[previous_rows[-1]], grid.value[rows[0]])
    return has_same_columns and len(previous_rows) > 1 and not row_names_time(sheet, heading.names)
