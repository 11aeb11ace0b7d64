"""What a run needs of a player."""

from dataclasses import dataclass
from typing import Protocol

from physix.episode import Observation


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: int | None = None
    """Prompt and completion together, where the endpoint counts them."""
    fault: str | None = None
    """What went wrong with a reply that did arrive: cut off, or reasoning with no answer."""


class Player(Protocol):
    name: str
    """As it appears in the record. Never holds a token or a URL."""

    activity: str
    """What it is doing or waiting for, while `propose` runs. Empty if there is nothing to say."""

    async def propose(self, observation: Observation) -> Reply | None:
        """The next reply, or None if it has nothing better to offer.

        Raises `PlayerError` if it cannot answer. Cancelling the call stops the work behind it.
        """

    async def close(self) -> None:
        """Release connections and threads. Safe to call twice."""
