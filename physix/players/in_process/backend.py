"""What the in-process player needs of a library that runs a model."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor
from typing import NamedTuple, Protocol

from physix.episode.turn import Observation
from physix.errors import PlayerError
from physix.players.request import Sampling, TokenBudget

Report = Callable[[str], None]
"""A callback that is given the current activity, in words for a visitor."""


class Ending(NamedTuple):
    prompt_tokens: int
    written_tokens: int
    cut_off: bool


Pieces = Generator[str | Ending, None, None]
"""A reply's text as it is written, and then its `Ending`. Closing it stops the model."""


class Backend(Protocol):
    executor: Executor
    """Where replies are written. All players on one back end share it."""
    pieces_in_a_slice: int | None
    """After so many pieces, a reply goes to the back of the executor's queue. None for never."""
    waits_for: str
    """What a reply is said to wait for, until its first piece."""
    takes_effort: bool
    """Whether the model takes a reasoning effort. Known once it is loaded."""

    async def load(self, report: Report) -> None:
        """Returns at once if the model is loaded already."""

    def limited(self, budget: TokenBudget, observation: Observation) -> TokenBudget:
        """`budget`, within the model's context."""

    def write(self, observation: Observation, budget: TokenBudget, sampling: Sampling) -> Pieces:
        """A generator, which does its work only as it is advanced."""

    def explained(self, error: Exception) -> PlayerError:
        """A failure of `load` or `write`, as a message with a remedy."""

    def notes(self, observation: Observation) -> Iterator[str]:
        """What a visitor should know, on the model's first turn."""
