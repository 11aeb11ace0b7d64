"""The base class of the players that are language models, on a server or in this process."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace

from physix.episode.turn import Observation
from physix.players.completion import Completion
from physix.players.player import Reply, Writing
from physix.players.prompts.chat import Messages, build_messages
from physix.players.request import Sampling, TokenBudget


class LanguageModel:
    """A subclass implements `_write`, which fills `_completion` and may reduce `budget`."""

    takes_effort = True
    """Whether the model takes a reasoning effort, as far as is known yet."""

    def __init__(self, name: str, budget: TokenBudget, sampling: Sampling) -> None:
        self.name = name
        self.activity = ""
        self.failure: str | None = None
        """Why this turn's last try failed, if it is being tried again."""
        self.budget = replace(budget, reply_tokens=sampling.max_tokens or budget.reply_tokens)
        self.sampling = sampling
        self._completion = Completion()

    @property
    def writing(self) -> Writing:
        return self._completion.writing

    def use_seed(self, seed: int) -> None:
        """Sample with the episode's seed, unless the user gave one."""
        if self.sampling.seed is None:
            self.sampling = replace(self.sampling, seed=seed)

    async def propose(self, observation: Observation) -> Reply:
        self._completion = Completion()
        self.failure = None
        self.activity = f"Waiting for {self.name}"
        try:
            await self._write(observation)
            reply = self._completion.reply(self.budget.reply_tokens)
            return replace(reply, note=" ".join(self._notes(observation)))
        finally:
            self.activity = ""

    async def close(self) -> None:
        """Does nothing, unless a subclass holds a connection between turns."""

    async def _write(self, observation: Observation) -> None:
        raise NotImplementedError

    def _notes(self, observation: Observation) -> Iterator[str]:
        """Sentences for whoever watches the run. The model is not shown them."""
        if self.sampling.reasoning_effort and not self.takes_effort:
            yield "The reasoning effort was left out, since this model takes none here."

    async def _messages(self, observation: Observation) -> Messages:
        return await asyncio.to_thread(build_messages, observation, self.budget.prompt_tokens)
