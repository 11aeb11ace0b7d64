"""A compact sequence of strings, for the lines of a file or the cells of a column.

A Python string costs fifty bytes beside its characters. So the texts are stored in blocks: each
block is one string that holds `BLOCK` texts, separated by line breaks.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from typing import TypeVar, overload

import numpy as np

# Large enough to be quick. Small enough that a word among numbers, which makes its whole block be
# parsed cell by cell, costs little.
BLOCK = 512
# The notation of dates that are already parsed, under its name in pandas.
ISO = "ISO8601"

_SAMPLE_PLACES = 40
_TEXTS_PER_PLACE = 6

T = TypeVar("T")


@dataclass(eq=False)
class Texts(Sequence[str]):
    block: Callable[[int], str]
    """Returns the block with a given index. Only the last may hold fewer than `BLOCK` texts."""
    length: int
    parsed: Mapping[int, np.ndarray] = field(default_factory=dict)
    """The values of consecutive blocks that pandas has parsed, by the index of their first text."""
    notation: str = ""
    """How `parsed` was read: a decimal mark, or `ISO` for dates."""
    _last_split: tuple[int, Sequence[str]] = (-1, ())
    """A cache: the index of the block that was last looked into, and its texts."""

    @classmethod
    def from_blocks(cls, blocks: Iterable[str]) -> Texts:
        stored = list(blocks)
        length = 0
        if stored:
            in_last_block = stored[-1].count("\n") + 1
            length = BLOCK * (len(stored) - 1) + in_last_block
        return cls(stored.__getitem__, length)

    @classmethod
    def of(cls, texts: Iterable[str]) -> Texts:
        return cls.from_blocks(map(pack_block, in_batches(texts)))

    @classmethod
    def from_utf8(cls, data: memoryview) -> Texts:
        """The lines of `data`."""
        line_ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        block_ends = line_ends[BLOCK - 1 :: BLOCK].tolist()
        spans = pairwise([-1, *block_ends, len(data)])
        return cls.from_blocks(str(data[start + 1 : stop], "utf-8") for start, stop in spans)

    @property
    def blocks(self) -> list[str]:
        return [self.block(start // BLOCK) for start in range(0, self.length, BLOCK)]

    def parts(self, notation: str) -> Iterator[tuple[int, np.ndarray | str]]:
        """Yield each part with the index of its first text.

        A part is an array of values where they are already parsed in `notation`, else a block.
        """
        parsed = self.parsed if notation == self.notation else {}
        start = 0
        while start < self.length:
            if start in parsed:
                yield start, parsed[start]
                start += len(parsed[start])
            else:
                yield start, self.block(start // BLOCK)
                start += BLOCK

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.split("\n") for block in self.blocks)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self[at] for at in range(self.length)[index]]
        block, offset = divmod(index, BLOCK)
        cached_block, texts = self._last_split
        if block != cached_block:
            texts = self.block(block).split("\n")
            self._last_split = (block, texts)
        return texts[offset]


def in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    """Yield lists of `BLOCK` items. The last may be shorter."""
    remaining = iter(items)
    while True:
        batch = list(islice(remaining, BLOCK))
        if not batch:
            return
        yield batch


def pack_block(texts: Sequence[str]) -> str:
    """Join texts into a block. A text that holds line breaks is put on one line."""
    block = "\n".join(texts)
    if block.count("\n") >= len(texts):
        return "\n".join(" ".join(text.split()) for text in texts)
    return block


def sample_of(texts: Sequence[str]) -> list[str]:
    """Non-blank texts from all over, so that a long preamble does not decide anything.

    They are taken several in a row, since a plain stride can fall in step with alternating lines.
    """
    stride = max(len(texts) // _SAMPLE_PLACES, _TEXTS_PER_PLACE)
    taken: list[str] = []
    for start in range(0, len(texts), stride):
        taken += texts[start : start + _TEXTS_PER_PLACE]
    return [text for text in taken if text.strip()]
