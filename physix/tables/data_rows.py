"""What a sample of a text file's lines shows of its rows of data: their width and their columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from physix.tables.cells import numbers_in
from physix.tables.number_cells import is_value
from physix.tables.separators import split_cells
from physix.tables.timestamps import is_stamp


class ColumnKind(Enum):
    BLANK = auto()
    TEXT = auto()
    STAMPS = auto()
    ROW_NUMBERS = auto()
    RISING = auto()
    MEASURED = auto()
    """Numbers that often fall, and so are no time."""


@dataclass(frozen=True)
class DataRows:
    separator: str
    width: int
    """The commonest number of cells in a line that holds a value."""
    rows: Sequence[Sequence[str]]
    """The cells of the sampled lines of that width."""
    has_quoted_row_names: bool
    """Whether each row starts with a quote and ends with none, as R writes its row names."""

    @cached_property
    def kinds(self) -> list[ColumnKind]:
        return [_kind(column) for column in zip(*self.rows, strict=True)]


def sample_data_rows(sample: Sequence[str], separator: str) -> DataRows:
    cells = {line: split_cells(line, separator) for line in sample}
    lines = [line for line in sample if any(map(is_value, cells[line]))]
    counts = Counter(len(cells[line]) for line in lines)
    # A tie goes to the wider rows.
    width = max(counts, key=lambda each: (counts[each], each), default=1)
    lines = [line for line in lines if len(cells[line]) == width]
    has_quoted_row_names = all(line.startswith('"') and not line.endswith('"') for line in lines)
    return DataRows(separator, width, [cells[line] for line in lines], has_quoted_row_names)


def _kind(cells: Sequence[str]) -> ColumnKind:
    blanks = [cell for cell in cells if not cell.strip()]
    if 2 * len(blanks) > len(cells):
        return ColumnKind.BLANK
    values = numbers_in(cells)
    if np.isnan(values).mean() > 0.5:
        return ColumnKind.STAMPS if is_stamp(cells[-1]) else ColumnKind.TEXT
    steps = np.diff(values)
    # The rows are only a sample, so a count skips ahead now and then.
    if values[0] == 1 and (steps >= 1).all() and np.median([1, *steps]) == 1:
        return ColumnKind.ROW_NUMBERS
    falls = (steps < 0).sum()
    return ColumnKind.RISING if falls <= 0.1 * len(steps) else ColumnKind.MEASURED
