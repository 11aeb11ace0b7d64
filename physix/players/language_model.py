"""What language models have in common as players, wherever they run."""

import asyncio
from dataclasses import replace

from physix.episode import Observation
from physix.players.budget import Budget
from physix.players.completion import Completion
from physix.players.player import Reply, Writing
from physix.players.prompt import Messages, build_messages
from physix.players.sampling import Sampling
from physix.players.terms import Terms


class LanguageModel:
    """A subclass writes the reply into `_completion`, and may give way on `_terms`."""

    def __init__(self, name: str, budget: Budget, sampling: Sampling) -> None:
        self.name = name
        self.activity = ""
        reply_tokens = sampling.max_tokens or budget.reply_tokens
        self._terms = Terms(replace(budget, reply_tokens=reply_tokens), sampling)
        self._completion = Completion()

    @property
    def writing(self) -> Writing:
        return self._completion.writing

    def use_seed(self, seed: int) -> None:
        if (sampling := self._terms.sampling).seed is None:
            self._terms = replace(self._terms, sampling=replace(sampling, seed=seed))

    async def propose(self, observation: Observation) -> Reply:
        self._completion = Completion()
        self.activity = f"Waiting for {self.name}"
        try:
            await self._write(observation)
            return self._completion.reply(self._terms.budget.reply_tokens)
        finally:
            self.activity = ""

    async def close(self) -> None:
        """Nothing outlives a turn, unless a subclass keeps it."""

    async def _write(self, observation: Observation) -> None:
        raise NotImplementedError

    async def _messages(self, observation: Observation) -> Messages:
        room = self._terms.budget.prompt_tokens
        return await asyncio.to_thread(build_messages, observation, room)
