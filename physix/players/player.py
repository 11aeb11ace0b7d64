"""The `Player` protocol, its replies, and the two optional members that a language model adds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from physix.episode.turn import Observation


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: int | None = None
    """Prompt and completion together, where the endpoint counts them."""
    fault: str | None = None
    """What went wrong with a reply that did arrive: cut off, or reasoning with no answer."""
    reasoning: str = ""
    """What a model thought before it answered. It is shown, and never read as the answer."""
    usage: Mapping[str, int] | None = None
    """The tokens of the "input" and the "output", where the endpoint counts them."""
    cut_off: bool = False
    """The reply ran into its budget."""
    note: str = ""
    """For whoever watches, such as that a setting could not be used. No player is told."""


@dataclass(frozen=True)
class Writing:
    """A reply as far as it has been written."""

    reasoning: str = ""
    text: str = ""

    def __bool__(self) -> bool:
        return bool(self.reasoning or self.text)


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


def writing_of(player: Player) -> Writing:
    """What `player` has written of its latest reply, if it keeps that in `writing`."""
    writing = getattr(player, "writing", None)
    return writing if isinstance(writing, Writing) else Writing()


def share_seed(player: Player, seed: int | None) -> None:
    """Let a player that samples do so repeatably, if it has a method `use_seed`.

    The seed is kept out of the observation, since it determines the true law.
    """
    use_seed = getattr(player, "use_seed", None)
    if seed is not None and use_seed:
        use_seed(seed)
