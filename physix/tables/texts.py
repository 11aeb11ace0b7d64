"""Millions of lines or cells in little more memory than their characters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice
from typing import TypeVar, overload

# Large enough to be quick, small enough that one stray word sends few cells the slow way.
BLOCK = 512
_PLACES, _IN_A_ROW = 40, 6

T = TypeVar("T")


class Texts(Sequence[str]):
    """A string costs fifty bytes beside its characters, so `BLOCK` of them share one."""

    def __init__(self, blocks: Iterable[str]) -> None:
        """Each block but the last holds `BLOCK` texts, a line each."""
        self.blocks = list(blocks)
        self._length = sum(block.count("\n") + 1 for block in self.blocks[-1:])
        self._length += BLOCK * len(self.blocks[:-1])
        self._open: tuple[int, list[str]] = (-1, [])

    @classmethod
    def of(cls, texts: Iterable[str]) -> Texts:
        return cls(map(packed, in_blocks(texts)))

    def numbered_blocks(self) -> Iterator[tuple[int, str]]:
        """Each with the index of its first text."""
        return zip(count(0, BLOCK), self.blocks)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.split("\n") for block in self.blocks)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self[at] for at in range(self._length)[index]]
        block, offset = divmod(index, BLOCK)
        if block != self._open[0]:
            self._open = block, self.blocks[block].split("\n")
        return self._open[1][offset]


def in_blocks(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, BLOCK)), [])


def packed(texts: Sequence[str]) -> str:
    """A text that was wrapped is put on one line."""
    block = "\n".join(texts)
    if block.count("\n") >= len(texts):
        return "\n".join(" ".join(text.split()) for text in texts)
    return block


def sample_of(texts: Sequence[str]) -> list[str]:
    """Some that are not blank, from all over, so that a long preamble does not decide anything.

    They are taken several in a row, since a plain stride can fall in step with alternating lines.
    """
    stride = max(len(texts) // _PLACES, _IN_A_ROW)
    taken = (text for at in range(0, len(texts), stride) for text in texts[at : at + _IN_A_ROW])
    return [text for text in taken if text.strip()]
