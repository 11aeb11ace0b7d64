"""A fast path for large text tables: pandas parses their regular rows, a chunk of blocks at a time.

A chunk that holds anything irregular is left to be read cell by cell, with the same result.
"""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from physix.tables.decimal_marks import decimal_mark
from physix.tables.number_cells import COMMA, POINT
from physix.tables.separators import SPACES
from physix.tables.texts import BLOCK, ISO, Texts

# Below this, importing pandas takes longer than it saves.
_MIN_CHARS = 1_000_000
_BLOCKS_PER_CHUNK = 128
# The decimal mark is told from this many first columns.
_COLUMNS_FOR_MARK = 20
# `-1.5e3`, `1,5`, `NaN` or a blank.
_PLAIN_NUMBER = re.compile(r"\s*(?:[-+]?[\d.,]+(?:[eE][-+]?\d+)?|nan|NaN)?\s*")
# `2024-03-01T10:15:02.5Z`.
_ISO_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S*")
_COMMENT_MARKS = ("#", "%", "!", "/")


@dataclass(frozen=True)
class RegularBody:
    notations: Mapping[int, str]
    """By column: its decimal mark, or `ISO` for dates. Other columns are not parsed."""
    values: dict[int, dict[int, np.ndarray]] = field(default_factory=dict)
    """By column, and then by the first row of each chunk."""
    blocks: set[int] = field(default_factory=set)
    """The indices of the blocks that were parsed."""


def parse_body(lines: Texts, separator: str, sample: Sequence[Sequence[str]]) -> RegularBody:
    """`sample` holds rows of data from all over the table. For a small table, nothing is parsed."""
    blocks = lines.blocks
    if sum(map(len, blocks)) < _MIN_CHARS or len(separator) > 1:
        return RegularBody({})
    width = len(sample[0]) if sample else 0
    body = RegularBody(_notations(sample))
    # The first and last blocks hold the header and any totals.
    last_block = len(blocks) - 1
    for start in range(1, last_block, _BLOCKS_PER_CHUNK):
        stop = min(start + _BLOCKS_PER_CHUNK, last_block)
        text = "\n".join(blocks[start:stop])
        shape = (BLOCK * (stop - start), width)
        try:
            parsed = _parse_chunk(text, separator, shape, body.notations)
        except ValueError:
            continue
        body.blocks.update(range(start, stop))
        for column, values in parsed.items():
            body.values.setdefault(column, {})[BLOCK * start] = values
    return body


def _notations(sample: Sequence[Sequence[str]]) -> dict[int, str]:
    mark = decimal_mark([cell for row in sample for cell in row[:_COLUMNS_FOR_MARK]]) or POINT
    notations = {}
    for column, cells in enumerate(zip(*sample, strict=True)):
        if all(map(_ISO_STAMP.fullmatch, cells)):
            notations[column] = ISO
        elif all(map(_PLAIN_NUMBER.fullmatch, cells)):
            notations[column] = mark
    return notations


def _parse_chunk(
    text: str, separator: str, shape: tuple[int, int], notations: Mapping[int, str]
) -> dict[int, np.ndarray]:
    """The values by column. Raises ValueError if a line is not a row like the others."""
    import pandas as pd

    # In a first column of words, pandas would take a comment for one of them.
    if 0 not in notations and any(f"\n{mark}" in f"\n{text}" for mark in _COMMENT_MARKS):
        raise ValueError("a comment")
    _, width = shape
    date_columns = [column for column, notation in notations.items() if notation == ISO]
    other_columns = [column for column in range(width) if column not in date_columns]
    frame = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=r"\s+" if separator == SPACES else separator,
        decimal=COMMA if COMMA in notations.values() else POINT,
        header=None,
        dtype={column: float if column in notations else object for column in other_columns},
        parse_dates=date_columns,
        date_format=ISO,
        skip_blank_lines=False,
    )
    # Between spaces, a lost cell shows only as a gap in the last column.
    if frame.shape != shape or (separator == SPACES and frame.iloc[:, -1].isna().any()):
        raise ValueError("a line with too many or too few cells")

    values = {}
    for column, notation in notations.items():
        if notation == ISO:
            moments = pd.to_datetime(frame[column], format=ISO, utc=True)
            values[column] = moments.to_numpy("datetime64[us]")
        else:
            values[column] = frame[column].to_numpy()
    return values
