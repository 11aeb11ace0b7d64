"""An episode with its player: the one loop that every front end drives."""

import asyncio
import time
from collections.abc import AsyncGenerator

from physix.episode import Episode, Record, Turn
from physix.errors import PlayerError
from physix.players import Player


class Run:
    """Pausing is not calling `advance`. Numerical work happens in threads, never on the loop."""

    def __init__(self, episode: Episode, player: Player) -> None:
        self.episode = episode
        self.player = player
        self.error: str | None = None
        self._paused = False
        self._record = episode.to_dict()

    @property
    def over(self) -> bool:
        return self._record["verdict"] is not None

    @property
    def status(self) -> str:
        if self.over:
            return str(self._record["status"])
        return "error" if self.error else "paused" if self._paused else "running"

    async def advance(self) -> Turn | None:
        """Play one turn. None if the run is over, or the player failed: then `error` says how.

        A failure costs no turn, and the next call tries again. Cancelling drops the request.
        """
        if self.episode.done:
            await self._refresh()
            return None
        self.error, self._paused = None, False
        started = time.perf_counter()
        try:
            reply = await self.player.propose(self.episode.observation)
        except PlayerError as error:
            self.error = str(error)
            return None
        if reply is None or self.episode.done:
            await self.end()
            return None
        turn = await asyncio.to_thread(
            self.episode.step,
            reply.text,
            latency_s=round(time.perf_counter() - started, 3),
            tokens=reply.tokens,
            fault=reply.fault,
        )
        await self._refresh()
        return turn

    def pause(self) -> None:
        self._paused = True

    async def end(self) -> None:
        """Stop for good, and reach a verdict on the turns so far."""
        self.episode.end()
        self.error = None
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

    def to_dict(self) -> Record:
        return self._record | {
            "player": self.player.name,
            "status": self.status,
            "error": self.error,
        }

    async def _refresh(self) -> None:
        if not self.over:
            self._record = await asyncio.to_thread(self.episode.to_dict)
