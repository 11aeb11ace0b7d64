"""Cells as they stand in a file, before anything is made of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from physix.tables.limits import check_shape
from physix.tables.texts import Texts, in_blocks, packed
from physix.wording import Remark


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: Sequence[Texts]
    lines: np.ndarray
    """Each row's line in the file, counted from 1."""
    name: str = ""
    separator: str | None = None
    """None where the file itself marks its numbers, as a workbook does."""
    notes: tuple[Remark, ...] = ()
    positions: Sequence[int] = ()
    """Of the columns in the file, counted from 1, if empty ones were left out."""
    comments: Collection[int] = ()
    """The rows that were marked as such."""
    settings: Sequence[Sequence[str]] = ()
    """Names with their values, which the file holds apart from its rows."""
    holds_runs: bool = False
    """Whether each column after the first is a run of its own."""

    @property
    def typed(self) -> bool:
        return self.separator is None

    def position(self, index: int) -> int:
        return self.positions[index] if self.positions else index + 1

    def row(self, index: int) -> list[str]:
        return [column[index].strip() for column in self.columns]


def sheet_of(rows: Iterable[tuple[int, Sequence[str]]], name: str = "") -> Sheet:
    """From rows with their lines. Those rows and columns that hold nothing take no memory."""
    filled: dict[int, dict[int, str]] = defaultdict(dict)
    lines: list[np.ndarray] = []
    count = 0
    for block in in_blocks(row for row in rows if any(row[1])):
        numbers, cells = zip(*block, strict=True)
        for index, column in enumerate(zip_longest(*cells, fillvalue="")):
            if any(column):
                filled[index][len(lines)] = packed(column)
        lines.append(np.array(numbers))
        check_shape(count := count + len(block), len(filled))
    blanks = ["\n" * (len(block) - 1) for block in lines]
    used = sorted(filled)
    columns = [Texts(map(filled[index].get, range(len(blanks)), blanks)) for index in used]
    numbered = np.concatenate(lines or [np.array([], int)])
    return Sheet(columns, numbered, name, positions=[index + 1 for index in used])
