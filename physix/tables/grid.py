"""A sheet with each of its cells classed as a value, text or blank."""

from dataclasses import dataclass

import numpy as np

from physix.tables.sheet import Sheet

# The layout of a stretch of rows is judged from this many of its first.
ROWS_SAMPLED = 100


@dataclass(frozen=True, eq=False)
class Grid:
    sheet: Sheet
    value: np.ndarray
    """A mask, of shape (rows, columns), of the cells that hold a number or a time stamp."""
    text: np.ndarray
    """A mask of the cells that hold words."""

    def filled(self, rows: int | slice | np.ndarray) -> np.ndarray:
        """A mask of the cells that are not blank, in one row or several."""
        return self.value[rows] | self.text[rows]
