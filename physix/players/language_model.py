"""What all language models share as players: a reply that arrives in pieces, and its budget."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from physix.episode.turn import Observation
from physix.players.player import Reply, Writing
from physix.players.prompts.chat import Messages, build_messages
from physix.players.request import Sampling, TokenBudget
from physix.replies.proposal import split_thinking


class Completion:
    """Adding a piece is cheap. They are joined only when someone looks."""

    def __init__(self, redact: Callable[[str], str] = str) -> None:
        self.size = 0
        """In characters."""
        self.finish_reason: str | None = None
        self.usage: dict[str, Any] = {}
        """As the OpenAI API names the counts."""
        self._redact = redact
        self._reasoning: list[str] = []
        self._text: list[str] = []
        self._joined = (0, Writing())

    def add(self, text: str, reasoning: str = "") -> None:
        self._text.append(text)
        self._reasoning.append(reasoning)
        self.size += len(text) + len(reasoning)

    def end(self, prompt_tokens: int, written_tokens: int, cut_off: bool) -> None:
        self.usage = {"prompt_tokens": prompt_tokens, "completion_tokens": written_tokens}
        self.finish_reason = "length" if cut_off else "stop"

    def read(self, chunk: dict[str, Any]) -> None:
        """Take in a chunk of a stream, or a whole completion. Any field may be of any type."""
        if isinstance(usage := chunk.get("usage"), dict):
            self.usage = usage
        match chunk.get("choices"):
            case [dict(choice), *_]:
                if isinstance(message := choice.get("delta") or choice.get("message"), dict):
                    content = message.get("content")
                    reasoning = message.get("reasoning") or message.get("reasoning_content")
                    self.add(_text_of(content), _text_of(reasoning) or _thinking_in(content))
                if reason := choice.get("finish_reason"):
                    self.finish_reason = str(reason)

    @property
    def is_blank(self) -> bool:
        """Not even an empty message has come."""
        return not (self._text or self.finish_reason)

    @property
    def writing(self) -> Writing:
        if self._joined[0] != (size := self.size):
            thought, text = split_thinking(self._whole(self._text))
            reasoning = f"{self._whole(self._reasoning)}\n\n{thought}".strip()
            self._joined = size, Writing(reasoning, text)
        return self._joined[1]

    def reply(self, budget_tokens: int) -> Reply:
        written, cut_off = self.writing, self.finish_reason == "length"
        read, wrote = self._count("prompt_tokens"), self._count("completion_tokens")
        usage = None if read is None or wrote is None else {"input": read, "output": wrote}
        tokens = self._count("total_tokens") or (sum(usage.values()) if usage else None)
        fault = _fault(written, cut_off, budget_tokens)
        return Reply(written.text, tokens, fault, written.reasoning, usage, cut_off)

    def _whole(self, pieces: list[str]) -> str:
        # A surrogate pair may be split over two chunks. Half of one could not be written out.
        text = "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return self._redact(text)

    def _count(self, name: str) -> int | None:
        count = self.usage.get(name)
        return count if type(count) is int and 0 <= count < 10**9 else None


def _fault(written: Writing, cut_off: bool, budget_tokens: int) -> str | None:
    cut = f"The reply was cut off at its limit of {budget_tokens:,} tokens"
    if written.text.strip():
        return f"{cut}. Be briefer." if cut_off else None
    if cut_off:
        return f"{cut}, with only reasoning and no answer. Think less, and give the equation."
    if written.reasoning:
        return "The reply held only reasoning and no answer. Give the equation after it."
    return "The reply was empty. Answer with an equation."


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "".join(_text_of(part.get("text")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def _thinking_in(content: object) -> str:
    """Mistral sends it among the parts of the content."""
    parts = content if isinstance(content, list) else []
    return "".join(_text_of(part.get("thinking")) for part in parts if isinstance(part, dict))


class LanguageModel:
    """A subclass writes the reply into `_completion`, and may reduce `budget`."""

    takes_effort = True

    def __init__(self, name: str, budget: TokenBudget, sampling: Sampling) -> None:
        self.name = name
        self.activity = ""
        self.failure: str | None = None
        """Of this turn's last try, if another was to follow."""
        self.budget = replace(budget, reply_tokens=sampling.max_tokens or budget.reply_tokens)
        self.sampling = sampling
        self._completion = Completion()

    @property
    def writing(self) -> Writing:
        return self._completion.writing

    def use_seed(self, seed: int) -> None:
        if self.sampling.seed is None:
            self.sampling = replace(self.sampling, seed=seed)

    async def propose(self, observation: Observation) -> Reply:
        self._completion, self.failure = Completion(), None
        self.activity = f"Waiting for {self.name}"
        try:
            await self._write(observation)
            reply = self._completion.reply(self.budget.reply_tokens)
            return replace(reply, note=" ".join(self._notes(observation)))
        finally:
            self.activity = ""

    async def close(self) -> None:
        """Nothing outlives a turn, unless a subclass keeps it."""

    async def _write(self, observation: Observation) -> None:
        raise NotImplementedError

    def _notes(self, observation: Observation) -> Iterator[str]:
        if self.sampling.reasoning_effort and not self.takes_effort:
            yield "The reasoning effort was left out, since this model takes none here."

    async def _messages(self, observation: Observation) -> Messages:
        return await asyncio.to_thread(build_messages, observation, self.budget.prompt_tokens)
