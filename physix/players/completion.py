"""A language model's reply as it arrives in pieces, with reasoning and answer kept apart."""

from collections.abc import Callable
from typing import Any, NamedTuple

from physix.players.player import Reply, Writing
from physix.replies.thinking import split_thinking


class _Snapshot(NamedTuple):
    """The joined pieces, at the time when they held `size` characters."""

    size: int
    writing: Writing


class Completion:
    """Adding a piece is cheap. The pieces are joined only when `writing` is read."""

    def __init__(self, redact: Callable[[str], str] = str) -> None:
        """`redact` removes secrets from the text before it is shown."""
        self.size = 0
        """In characters."""
        self.finish_reason: str | None = None
        self.usage: dict[str, Any] = {}
        """The counts of tokens, as the OpenAI API names them."""
        self._redact = redact
        self._reasoning: list[str] = []
        self._text: list[str] = []
        self._snapshot = _Snapshot(0, Writing())

    def add(self, text: str, reasoning: str = "") -> None:
        self._text.append(text)
        self._reasoning.append(reasoning)
        self.size += len(text) + len(reasoning)

    def end(self, prompt_tokens: int, written_tokens: int, cut_off: bool) -> None:
        self.usage = {"prompt_tokens": prompt_tokens, "completion_tokens": written_tokens}
        self.finish_reason = "length" if cut_off else "stop"

    def read(self, chunk: dict[str, Any]) -> None:
        """Take in a chunk of a stream, or a whole completion. Any field may be of any type."""
        usage = chunk.get("usage")
        if isinstance(usage, dict):
            self.usage = usage
        match chunk.get("choices"):
            case [dict(first_choice), *_]:
                self._read_choice(first_choice)

    @property
    def is_blank(self) -> bool:
        """Whether nothing has come, not even an empty message."""
        return not (self._text or self.finish_reason)

    @property
    def writing(self) -> Writing:
        # The size is read once, since another thread may be adding pieces.
        size = self.size
        if self._snapshot.size != size:
            thinking, text = split_thinking(self._joined(self._text))
            reasoning = f"{self._joined(self._reasoning)}\n\n{thinking}".strip()
            self._snapshot = _Snapshot(size, Writing(reasoning, text))
        return self._snapshot.writing

    def reply(self, budget_tokens: int) -> Reply:
        """The finished reply. `budget_tokens` is the limit to name if it was cut off."""
        writing = self.writing
        cut_off = self.finish_reason == "length"
        input_tokens = self._count("prompt_tokens")
        output_tokens = self._count("completion_tokens")
        total_tokens = self._count("total_tokens") or None
        usage = None
        if input_tokens is not None and output_tokens is not None:
            usage = {"input": input_tokens, "output": output_tokens}
            total_tokens = total_tokens or input_tokens + output_tokens
        return Reply(
            writing.text,
            tokens=total_tokens,
            fault=_fault(writing, cut_off, budget_tokens),
            reasoning=writing.reasoning,
            usage=usage,
            cut_off=cut_off,
        )

    def _read_choice(self, choice: dict[str, Any]) -> None:
        message = choice.get("delta") or choice.get("message")
        if isinstance(message, dict):
            content = message.get("content")
            reasoning = message.get("reasoning") or message.get("reasoning_content")
            self.add(_text_of(content), _text_of(reasoning) or _thinking_in(content))
        if choice.get("finish_reason"):
            self.finish_reason = str(choice["finish_reason"])

    def _joined(self, pieces: list[str]) -> str:
        # The round trip joins a surrogate pair that was split over two chunks. It also replaces
        # a lone surrogate, which could not be written out.
        text = "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return self._redact(text)

    def _count(self, name: str) -> int | None:
        """None if the server gave no such count, or an implausible one."""
        count = self.usage.get(name)
        return count if type(count) is int and 0 <= count < 10**9 else None


def _fault(writing: Writing, cut_off: bool, budget_tokens: int) -> str | None:
    """What the model is told of a reply that was cut off or has no answer."""
    cut = f"The reply was cut off at its limit of {budget_tokens:,} tokens"
    if writing.text.strip():
        return f"{cut}. Be briefer." if cut_off else None
    if cut_off:
        return f"{cut}, with only reasoning and no answer. Think less, and give the equation."
    if writing.reasoning:
        return "The reply held only reasoning and no answer. Give the equation after it."
    return "The reply was empty. Answer with an equation."


def _text_of(content: object) -> str:
    """A message's content is a string, or a list of parts that each have a "text"."""
    if isinstance(content, list):
        return "".join(_text_of(part.get("text")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def _thinking_in(content: object) -> str:
    """The reasoning that Mistral sends among the parts of the content."""
    if not isinstance(content, list):
        return ""
    return "".join(_text_of(part.get("thinking")) for part in content if isinstance(part, dict))
