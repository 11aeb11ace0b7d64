"""A user's function, wrapped as a player."""

import asyncio
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any

from physix.episode.turn import Observation
from physix.errors import PlayerError
from physix.players.player import Reply

Agent = Callable[[Observation], Any]
"""A plain or async function. It gives a reply as text or as a dict, or None to stop."""


class AgentPlayer:
    """Calls the agent on a thread. Any failure of it is raised as a `PlayerError`."""

    activity = ""

    def __init__(self, agent: Agent, name: str) -> None:
        self._agent = agent
        self.name = name

    async def propose(self, observation: Observation) -> Reply | None:
        try:
            reply = await asyncio.to_thread(self._agent, observation)
            if inspect.isawaitable(reply):
                reply = await reply
            if isinstance(reply, Mapping):
                # `default` converts NumPy's numbers.
                reply = json.dumps(reply, default=float)
        except Exception as error:  # It is the user's code, and may fail in any way.
            raise PlayerError(f"The agent raised {type(error).__name__}: {error}") from error
        if reply is None:
            return None
        if not isinstance(reply, str):
            raise PlayerError(f"The agent gave a {type(reply).__name__}, and not text or a dict.")
        return Reply(reply)

    async def close(self) -> None:
        pass
