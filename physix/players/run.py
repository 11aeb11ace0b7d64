"""The one loop that every front end drives: a player on an episode."""

import asyncio
import time
from collections.abc import AsyncGenerator
from itertools import groupby

from physix.episode.episode import Episode
from physix.episode.record import EpisodeRecord, Record
from physix.episode.turn import Turn
from physix.errors import PlayerError
from physix.players.player import Player, share_seed


class Run:
    """Asks the player for replies, and steps the episode with them.

    Numerical work happens in threads, never on the event loop.
    """

    def __init__(self, episode: Episode, player: Player) -> None:
        self.episode = episode
        self.player = player
        self.error: str | None = None
        self._paused = False
        self._failure: str | None = None
        """The player's latest failure, until it next replies. `end` puts it in the record."""
        self._record = episode.record
        share_seed(player, episode.seed)

    @property
    def over(self) -> bool:
        return self._record.verdict is not None

    @property
    def status(self) -> str:
        if self.over:
            return self._record.status
        if self.error:
            return "error"
        return "paused" if self._paused else "running"

    async def advance(self) -> Turn | None:
        """Play one turn. None if the run is over, or the player failed: then `error` says how.

        A failure costs no turn, and the next call tries again. Cancelling drops the request.
        """
        if self.episode.done:
            await self._refresh()
            return None
        self.error = None
        self._paused = False
        started = time.perf_counter()
        try:
            reply = await self.player.propose(self.episode.observation)
        except PlayerError as error:
            self._failure = str(error)
            self.error = self._failure
            return None
        except asyncio.CancelledError:
            self._failure = getattr(self.player, "failure", None) or self._failure
            raise
        self._failure = None
        if reply is None or self.episode.done:
            await self.end()
            return None
        turn = await asyncio.to_thread(
            self.episode.step,
            reply.text,
            latency_s=round(time.perf_counter() - started, 3),
            tokens=reply.tokens,
            fault=reply.fault,
            reasoning=reply.reasoning,
            usage=reply.usage,
            cut_off=reply.cut_off,
            player=self.player.name,
            note=reply.note,
        )
        await self._refresh()
        return turn

    def hand_over(self, player: Player) -> None:
        """Let `player` take the turns that are left. The caller closes the one that it replaces."""
        self.player = player
        share_seed(player, self.episode.seed)

    def pause(self) -> None:
        """Show the status "paused" until the next `advance`. It stops nothing by itself."""
        self._paused = True

    async def end(self) -> None:
        """Stop for good, and reach a verdict on the turns so far. A failure stays on record."""
        self.error = self._failure
        self.episode.end()
        await self._refresh()
        await self.player.close()

    async def play(self) -> AsyncGenerator[Record, None]:
        """The record after each turn, until the run is over or its player fails."""
        try:
            while not self.over:
                await self.advance()
                yield self.to_dict()
                if self.error:
                    return
        finally:
            await self.player.close()

    async def finish(self) -> Record:
        """Play to the end, for callers that want only the last record."""
        async for _ in self.play():
            pass
        return self.to_dict()

    @property
    def record(self) -> EpisodeRecord:
        """Its `player` names all who have played a turn, or else the one who is about to."""
        player = _who_played(self._record) or self.player.name
        state = {"player": player, "status": self.status, "error": self.error}
        return self._record.model_copy(update=state)

    def to_dict(self) -> Record:
        return self.record.to_dict()

    async def _refresh(self) -> None:
        """Fetch the episode's record in a thread, since it may have to reach the verdict."""
        if not self.over:
            self._record = await asyncio.to_thread(lambda: self.episode.record)


def _who_played(record: EpisodeRecord) -> str:
    """As in "qwen-7b, then search from turn 3"."""
    parts = []
    for player, turns in groupby(record.turns, lambda turn: turn.player):
        first_turn = next(turns).turn
        if player:
            parts.append(f"{player} from turn {first_turn}" if first_turn > 1 else player)
    return ", then ".join(parts)
