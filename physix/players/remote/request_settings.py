"""The body of a chat request, and how it is changed when a server rejects it.

Servers differ in the parameters and sizes that they accept. A rejection's text is matched against
known wordings, and the parameter that it names is dropped or the budget is reduced.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

from physix.players.prompts.chat import Messages
from physix.players.remote.errors import AFFORDS, TOO_LONG
from physix.players.request import MIN_CONTEXT_TOKENS, Sampling, TokenBudget

# A smaller number in a rejection is more likely an HTTP status than a count of tokens.
_MIN_TOKENS = 512
# If a server does not state its context, the next try assumes half, and at most this.
_MAX_GUESSED_CONTEXT = 8192

# Matches "4096" or "4,096".
_NUMBER = re.compile(r"(\d{1,3}(?:,\d{3})+|\d{3,9})")
# Captures the number in "The maximum context length is 4,096 tokens".
_CONTEXT_SIZE = re.compile(
    r"(?:context.(?:length|size|window|limit)|max_model_len|n_ctx|must be <=)\D{0,30}"
    + _NUMBER.pattern,
    re.IGNORECASE,
)
# As in "max_tokens is too large" or "the valid range of max_tokens is [1, 8192]".
_BUDGET_TOO_LARGE = re.compile(
    r"too (large|high|big)|at most|less than|greater than|exceed|maximum|range|[<>]", re.IGNORECASE
)
# As in "temperature is not supported" or "Extra inputs are not permitted".
_UNSUPPORTED = re.compile(
    r"unsupported|n[o']t (be )?(support|permit|allow|accept|available|recogni)|unknown|unrecogni"
    r"|unexpected|extra|deprecated|invalid (param|arg|field)|only",
    re.IGNORECASE,
)
# How a rejection names each part of a request that can be left out.
_MENTIONS = {
    "max_tokens": r"\bmax_tokens\b",
    "max_completion_tokens": r"\bmax_completion_tokens\b",
    "temperature": r"\btemperature\b",
    "reasoning_effort": r"reasoning.?effort|support (thinking|reasoning)",
    "seed": r"\bseed\b",
    "stream_options": r"stream_options|include_usage",
    "stream": r"\bstream(ing)?\b",
    "system role": r"(system|developer)\W+(role|message|prompt|instruction)|role\b.*\bsystem",
}
# The user did not ask for these, so they are left out of any request whose rejection names them.
_OPTIONAL = {"seed", "stream_options", "stream", "system role"}


@dataclass(frozen=True)
class RequestSettings:
    budget: TokenBudget
    sampling: Sampling
    refused: frozenset[str] = frozenset()
    """The parts of a request that the server has rejected, as `_MENTIONS` names them."""

    def request(self, model: str, messages: Messages) -> dict[str, Any]:
        if "system role" in self.refused:
            content = "\n\n".join(message["content"] for message in messages)
            messages = [{"role": "user", "content": content}]
        return {"model": model, "messages": messages, **self._parameters()}

    def adapted_to(self, rejection: str) -> "RequestSettings | None":
        """Settings that answer a server's rejection of these, or None if there are none."""
        affordable = AFFORDS.search(rejection)
        if affordable:
            return self._with_shorter_replies(int(affordable[1]))
        if TOO_LONG.search(rejection):
            return self._with_less_context(rejection)

        named = self._parts_named_in(rejection)
        names_the_budget = named & {"max_tokens", "max_completion_tokens"}
        if names_the_budget and _BUDGET_TOO_LARGE.search(rejection):
            asked = self.budget.reply_tokens
            stated = _token_counts(_NUMBER, rejection, below=asked)
            return self._with_shorter_replies(max(stated, default=asked // 2))
        if not (_UNSUPPORTED.search(rejection) or "instead" in rejection):
            named &= _OPTIONAL
        if len(named) > 1:
            # It comes up in passing, as in "seed is not supported when streaming".
            named.discard("stream")
        return replace(self, refused=self.refused | named) if named else None

    def _parameters(self) -> dict[str, Any]:
        # max_tokens first, since Ollama ignores the newer name and the router does not document it.
        budget_name = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        wanted = {
            budget_name: self.budget.reply_tokens,
            "temperature": self.sampling.temperature,
            "reasoning_effort": self.sampling.reasoning_effort,
            "seed": self.sampling.seed,
            "stream": True,
            "stream_options": None if "stream" in self.refused else {"include_usage": True},
        }
        return {
            name: value
            for name, value in wanted.items()
            if value is not None and name not in self.refused
        }

    def _parts_named_in(self, rejection: str) -> set[str]:
        sent = list(self._parameters())
        if "system role" not in self.refused:
            sent.append("system role")
        return {part for part in sent if re.search(_MENTIONS[part], rejection, re.IGNORECASE)}

    def _with_less_context(self, rejection: str) -> "RequestSettings | None":
        assumed = self.budget.context_tokens
        stated = _token_counts(_CONTEXT_SIZE, rejection, below=assumed)
        context = min(stated, default=min(assumed // 2, _MAX_GUESSED_CONTEXT))
        if context < MIN_CONTEXT_TOKENS:
            return None
        return replace(self, budget=self.budget.within(context))

    def _with_shorter_replies(self, tokens: int) -> "RequestSettings | None":
        if not _MIN_TOKENS <= tokens < self.budget.reply_tokens:
            return None
        return replace(self, budget=replace(self.budget, reply_tokens=tokens))


def _token_counts(pattern: re.Pattern[str], text: str, below: int) -> list[int]:
    """The numbers that `pattern` captures in `text`, if they could be a limit under `below`."""
    numbers = [int(number.replace(",", "")) for number in pattern.findall(text)]
    return [number for number in numbers if _MIN_TOKENS <= number < below]
