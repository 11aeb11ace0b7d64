"""Cells as they stand in a file, before anything is made of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: Sequence[Sequence[str]]
    lines: np.ndarray
    """Each row's line in the file, counted from 1."""
    name: str = ""
    typed: bool = False
    """Whether the file itself marks its numbers, as a workbook does: no decimal mark to guess."""
    notes: tuple[str, ...] = ()

    def row(self, index: int) -> list[str]:
        return [column[index].strip() for column in self.columns]
