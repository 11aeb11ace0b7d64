"""A sheet: a grid of text cells, stored by column. Every file format is read into sheets."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from physix.tables.limits import check_shape
from physix.tables.texts import Texts, in_batches, pack_block
from physix.wording import Note


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: Sequence[Texts]
    lines: np.ndarray
    """Each row's line in the file, counted from 1."""
    name: str = ""
    separator: str | None = None
    """What separated the cells of a text file. None for a format with typed cells."""
    notes: tuple[Note, ...] = ()
    positions: Sequence[int] = ()
    """Each column's place in the file, counted from 1. Needed if empty columns were left out."""
    comments: Collection[int] = ()
    """The indices of the rows that begin with a comment mark."""
    settings: Sequence[Sequence[str]] = ()
    """Pairs of a name and a value, which the file holds apart from its rows."""
    holds_runs: bool = False
    """Whether each column after the first is a separate run."""
    conditions: Sequence[Mapping[str, str]] = ()
    """For a sheet that was transposed: each column's labels, by the headers of those labels."""

    @property
    def typed(self) -> bool:
        """Whether the file stored numbers as numbers, so that the decimal mark is the point."""
        return self.separator is None

    def position(self, index: int) -> int:
        return self.positions[index] if self.positions else index + 1

    def row(self, index: int) -> list[str]:
        return [column[index].strip() for column in self.columns]


def sheet_of(rows: Iterable[tuple[int, Sequence[str]]], name: str = "") -> Sheet:
    """Build a sheet from pairs of a line number and a row. Empty rows and columns are left out."""
    # By column, and then by the index of the block. Blank blocks are not stored.
    blocks: dict[int, dict[int, str]] = defaultdict(dict)
    line_numbers: list[np.ndarray] = []
    row_count = 0
    filled_rows = ((line, cells) for line, cells in rows if any(cells))
    for block_index, batch in enumerate(in_batches(filled_rows)):
        lines, batch_rows = zip(*batch, strict=True)
        for column, cells in enumerate(zip_longest(*batch_rows, fillvalue="")):
            if any(cells):
                blocks[column][block_index] = pack_block(cells)
        line_numbers.append(np.array(lines))
        row_count += len(batch)
        check_shape(row_count, len(blocks))

    blank_blocks = ["\n" * (len(numbers) - 1) for numbers in line_numbers]
    columns = []
    positions = []
    for column in sorted(blocks):
        complete = [blocks[column].get(index, blank) for index, blank in enumerate(blank_blocks)]
        columns.append(Texts.from_blocks(complete))
        positions.append(column + 1)
    all_lines = np.concatenate(line_numbers) if line_numbers else np.array([], int)
    return Sheet(columns, all_lines, name, positions=positions)
