"""The regular body of a large text table, parsed by pandas a chunk at a time.

A chunk that holds anything irregular is left to be read cell by cell, with the same result.
"""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from physix.tables.cells import COMMA, POINT, decimal_mark
from physix.tables.sheet import BLOCK, ISO, Texts

# Below this many characters, importing pandas takes longer than it saves.
_LARGE = 1_000_000
_CHUNK_BLOCKS = 128
_PLAIN_NUMBER = re.compile(r"\s*(?:[-+]?[\d.,]+(?:[eE][-+]?\d+)?|nan|NaN)?\s*")
_ISO_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S*")
_COMMENT_MARKS = ("#", "%", "!", "/")


@dataclass(frozen=True)
class RegularBody:
    notations: Mapping[int, str]
    """By column: its decimal mark, or `ISO`. Columns of anything else are not parsed."""
    values: dict[int, dict[int, np.ndarray]] = field(default_factory=dict)
    """By column, and then by the first row of each chunk."""
    blocks: set[int] = field(default_factory=set)
    """Those that the chunks cover."""


def parse_body(lines: Texts, separator: str, sample: Sequence[Sequence[str]]) -> RegularBody:
    """`sample` holds rows of data from all over the table."""
    blocks = lines.blocks
    if sum(map(len, blocks)) < _LARGE or len(separator) > 1:
        return RegularBody({})
    columns = list(zip(*sample, strict=True))
    mark = decimal_mark([cell for row in sample for cell in row[:20]]) or POINT
    body = RegularBody(
        {at: mark for at, cells in enumerate(columns) if all(map(_PLAIN_NUMBER.fullmatch, cells))}
        | {at: ISO for at, cells in enumerate(columns) if all(map(_ISO_STAMP.fullmatch, cells))}
    )
    # The first and last blocks hold the header and any totals.
    inner = range(1, len(blocks) - 1)
    for chunk in (inner[at : at + _CHUNK_BLOCKS] for at in range(0, len(inner), _CHUNK_BLOCKS)):
        text, shape = "\n".join(blocks[at] for at in chunk), (BLOCK * len(chunk), len(columns))
        try:
            parsed = _parse_chunk(text, separator, shape, body.notations)
        except ValueError:
            continue
        body.blocks.update(chunk)
        for column, values in parsed.items():
            body.values.setdefault(column, {})[BLOCK * chunk.start] = values
    return body


def _parse_chunk(
    text: str, separator: str, shape: tuple[int, int], notations: Mapping[int, str]
) -> dict[int, np.ndarray]:
    """Raises ValueError where a line is not a row like the others."""
    import pandas as pd

    dates = [column for column, notation in notations.items() if notation == ISO]
    kinds = {at: float if at in notations else object for at in range(shape[1]) if at not in dates}
    # In a first column of words, pandas would take a comment for one of them.
    if 0 not in notations and any(f"\n{mark}" in f"\n{text}" for mark in _COMMENT_MARKS):
        raise ValueError("a comment")
    frame = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=r"\s+" if separator == " " else separator,
        decimal=COMMA if COMMA in notations.values() else POINT,
        header=None,
        dtype=kinds,
        parse_dates=dates,
        date_format=ISO,
        skip_blank_lines=False,
    )
    if frame.shape != shape or (separator == " " and frame.iloc[:, -1].isna().any()):
        raise ValueError("a line with too many or too few cells")
    return {
        column: frame[column].to_numpy()
        if notation != ISO
        else pd.to_datetime(frame[column], format=ISO, utc=True).to_numpy("datetime64[us]")
        for column, notation in notations.items()
    }
