"""Cells as they stand in a file, before anything is made of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from physix.wording import Remark

_PLACES, _IN_A_ROW = 40, 6


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: Sequence[Sequence[str]]
    lines: np.ndarray
    """Each row's line in the file, counted from 1."""
    name: str = ""
    typed: bool = False
    """Whether the file itself marks its numbers, as a workbook does: no decimal mark to guess."""
    notes: tuple[Remark, ...] = ()

    def row(self, index: int) -> list[str]:
        return [column[index].strip() for column in self.columns]


def sample_of(texts: Sequence[str]) -> list[str]:
    """Some that are not blank, from all over, so that a long preamble does not decide anything.

    They are taken several in a row, since a plain stride can fall in step with alternating lines.
    """
    stride = max(len(texts) // _PLACES, _IN_A_ROW)
    taken = (text for at in range(0, len(texts), stride) for text in texts[at : at + _IN_A_ROW])
    return [text for text in taken if text.strip()]
