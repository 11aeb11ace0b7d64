"""What a model is asked for: sampling and token budget, adapted to what a server accepts."""

import re
from dataclasses import dataclass, replace
from typing import Any

from physix.errors import InputError, check_number, check_whole_number
from physix.players.remote.errors import AFFORDS, TOO_LONG

DEFAULT_TEMPERATURE = 0.4
MAX_TEMPERATURE = 2
MAX_REPLY_BUDGET = 131_072
REASONING_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


# What is left for the chat template's own markers.
_TEMPLATE_TOKENS = 64
# The task alone takes half of this.
LEAST_CONTEXT = 1024

# A smaller number is more likely an HTTP status.
_LEAST_SIZE = 512
_NUMBER = r"(\d{1,3}(?:,\d{3})+|\d{3,9})"
_CONTEXT_SIZE = re.compile(
    rf"(?:context.(?:length|size|window|limit)|max_model_len|n_ctx|must be <=)\D{{0,30}}{_NUMBER}",
    re.IGNORECASE,
)
_BUDGET_TOO_LARGE = re.compile(
    r"too (large|high|big)|at most|less than|greater than|exceed|maximum|range|[<>]", re.IGNORECASE
)
_UNSUPPORTED = re.compile(
    r"unsupported|n[o']t (be )?(support|permit|allow|accept|available|recogni)|unknown|unrecogni"
    r"|unexpected|extra|deprecated|invalid (param|arg|field)|only",
    re.IGNORECASE,
)
# How an error message names each part of a request that can be left out.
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
class Sampling:
    """None leaves a setting to the card, the episode or the model."""

    temperature: float = DEFAULT_TEMPERATURE
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    seed: int | None = None

    @classmethod
    def checked(
        cls,
        temperature: float,
        max_tokens: int | None,
        reasoning_effort: str | None,
        seed: int | None,
    ) -> "Sampling":
        """An empty field of a form arrives as 0 or "", and means None."""
        effort = str(reasoning_effort or "").strip().lower()
        if effort and effort not in REASONING_EFFORTS:
            raise InputError(
                f"The reasoning effort must be one of {', '.join(REASONING_EFFORTS)}, "
                f"not {effort!r:.40}."
            )
        return cls(
            check_number(temperature, "The temperature", 0, MAX_TEMPERATURE),
            check_whole_number(max_tokens, "The reply budget, in tokens,", 1, MAX_REPLY_BUDGET)
            if max_tokens
            else None,
            effort or None,
            None if seed is None else check_whole_number(seed, "The seed", 0, 2**32 - 1),
        )


@dataclass(frozen=True)
class TokenBudget:
    prompt_tokens: int
    reply_tokens: int
    """Thinking included."""

    @classmethod
    def of(cls, context_tokens: int, reply_tokens: int) -> "TokenBudget":
        return cls(context_tokens - reply_tokens - _TEMPLATE_TOKENS, reply_tokens)

    @property
    def context_tokens(self) -> int:
        return self.prompt_tokens + self.reply_tokens + _TEMPLATE_TOKENS

    def within(self, context_tokens: int) -> "TokenBudget":
        """Cut down to fit. A prompt is of little use below 2,048 tokens, so it keeps that many."""
        if context_tokens >= self.context_tokens:
            return self
        kept = max(3 * context_tokens // 8, min(2048, 3 * context_tokens // 4))
        kept = min(kept, self.prompt_tokens + _TEMPLATE_TOKENS)
        return TokenBudget.of(context_tokens, min(self.reply_tokens, context_tokens - kept))


SMALL = TokenBudget.of(4096, 512)
"""What `physix train` trains on."""
AMPLE = TokenBudget.of(32_768, 16_384)
"""For a model of which nothing is known. A server that has less says so."""


@dataclass(frozen=True)
class RequestSettings:
    budget: TokenBudget
    sampling: Sampling
    refused: frozenset[str] = frozenset()

    def request(self, model: str, messages: list[dict[str, str]]) -> dict[str, Any]:
        if "system role" in self.refused:
            messages = [{"role": "user", "content": "\n\n".join(m["content"] for m in messages)}]
        return {"model": model, "messages": messages, **self._parameters()}

    def adapted_to(self, rejection: str) -> "RequestSettings | None":
        """Settings that answer a server's rejection of these, or None if there are none."""
        if affords := AFFORDS.search(rejection):
            fits = _LEAST_SIZE <= (tokens := int(affords[1])) < self.budget.reply_tokens
            return replace(self, budget=replace(self.budget, reply_tokens=tokens)) if fits else None
        if TOO_LONG.search(rejection):
            return self._with_less_context(rejection)
        sent = [*self._parameters(), *({"system role"} - self.refused)]
        named = {name for name in sent if re.search(_MENTIONS[name], rejection, re.IGNORECASE)}
        about_budget = named & {"max_tokens", "max_completion_tokens"}
        if about_budget and _BUDGET_TOO_LARGE.search(rejection):
            return self._with_shorter_replies(rejection)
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
        return {k: v for k, v in wanted.items() if v is not None and k not in self.refused}

    def _with_less_context(self, rejection: str) -> "RequestSettings | None":
        assumed = self.budget.context_tokens
        stated = _sizes(_CONTEXT_SIZE, rejection, below=assumed)
        context = min(stated, default=min(assumed // 2, 8192))
        if context < LEAST_CONTEXT:
            return None
        return replace(self, budget=self.budget.within(context))

    def _with_shorter_replies(self, rejection: str) -> "RequestSettings | None":
        asked = self.budget.reply_tokens
        tokens = max(_sizes(re.compile(_NUMBER), rejection, below=asked), default=asked // 2)
        if tokens < _LEAST_SIZE:
            return None
        return replace(self, budget=replace(self.budget, reply_tokens=tokens))


def _sizes(pattern: re.Pattern[str], text: str, below: int) -> list[int]:
    numbers = (int(number.replace(",", "")) for number in pattern.findall(text))
    return [number for number in numbers if _LEAST_SIZE <= number < below]
