"""Packing training examples into rows. A row is a prefix tree, which holds shared tokens once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

Example = tuple[Sequence[int], Sequence[int]]
"""The tokens of a prompt, and those of its reply."""


@dataclass
class Row:
    """The nodes of a prefix tree, in a list. A "place" is an index into `tokens`."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    """The place of the token before each. It is -1 for the first of a prompt."""
    predictors: list[int] = field(default_factory=list)
    """For each of `targets`, the place of the token that comes before it."""
    targets: list[int] = field(default_factory=list)
    """The tokens of all replies, on which the loss is taken."""
    examples: int = 0
    _places: dict[tuple[int, int], int] = field(default_factory=dict)
    """Each node's place, by its parent's place and its token."""

    def add(self, prompt: Sequence[int], reply: Sequence[int]) -> None:
        path = [-1]
        # The reply's last token is only a target, since nothing is predicted from it.
        for token in [*prompt, *reply[:-1]]:
            parent = path[-1]
            key = (parent, token)
            if key not in self._places:
                self._places[key] = len(self.tokens)
                self.tokens.append(token)
                self.parents.append(parent)
            path.append(self._places[key])
        self.predictors += path[-len(reply) :]
        self.targets += reply
        self.examples += 1

    def visibility(self, width: int) -> np.ndarray:
        """Shape (width, width): each token sees itself and its ancestors. Padding sees itself."""
        sees = np.eye(width, dtype=bool)
        for place, parent in enumerate(self.parents):
            if parent >= 0:
                sees[place] |= sees[parent]
        return sees


def pack(groups: Iterable[Sequence[Example]], row_tokens: int) -> Iterator[Row]:
    """A row is closed once it has `row_tokens`. The examples of a group share a row."""
    row = Row()
    for group in groups:
        for prompt, reply in group:
            row.add(prompt, reply)
        if len(row.tokens) >= row_tokens:
            yield row
            row = Row()
    if row.tokens:
        yield row
