"""What a server is asked for, and how that gives way when the server refuses it."""

import re
from dataclasses import dataclass, replace
from typing import Any

from physix.players.budget import LEAST_CONTEXT, Budget
from physix.players.faults import TOO_LONG
from physix.players.prompt import Messages
from physix.players.sampling import Sampling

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
# How servers speak of each thing that can be done without.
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
# Nobody asked for these, so any complaint about them is reason enough to leave them out.
_UNASKED = {"seed", "stream_options", "stream", "system role"}


@dataclass(frozen=True)
class Terms:
    budget: Budget
    sampling: Sampling
    refused: frozenset[str] = frozenset()

    def request(self, model: str, messages: Messages) -> dict[str, Any]:
        if "system role" in self.refused:
            messages = [{"role": "user", "content": "\n\n".join(m["content"] for m in messages)}]
        return {"model": model, "messages": messages, **self._parameters()}

    def after(self, complaint: str) -> "Terms | None":
        """Terms that meet a server's complaint, or None if there are none."""
        if TOO_LONG.search(complaint):
            return self._with_less_context(complaint)
        sent = [*self._parameters(), *({"system role"} - self.refused)]
        named = {name for name in sent if re.search(_MENTIONS[name], complaint, re.IGNORECASE)}
        about_budget = named & {"max_tokens", "max_completion_tokens"}
        if about_budget and _BUDGET_TOO_LARGE.search(complaint):
            return self._with_shorter_replies(complaint)
        if not (_UNSUPPORTED.search(complaint) or "instead" in complaint):
            named &= _UNASKED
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

    def _with_less_context(self, complaint: str) -> "Terms | None":
        assumed = self.budget.context_tokens
        stated = _sizes(_CONTEXT_SIZE, complaint, below=assumed)
        context = min(stated, default=min(assumed // 2, 8192))
        if context < LEAST_CONTEXT:
            return None
        return replace(self, budget=self.budget.within(context))

    def _with_shorter_replies(self, complaint: str) -> "Terms | None":
        asked = self.budget.reply_tokens
        tokens = max(_sizes(re.compile(_NUMBER), complaint, below=asked), default=asked // 2)
        if tokens < _LEAST_SIZE:
            return None
        return replace(self, budget=replace(self.budget, reply_tokens=tokens))


def _sizes(pattern: re.Pattern[str], text: str, below: int) -> list[int]:
    numbers = (int(number.replace(",", "")) for number in pattern.findall(text))
    return [number for number in numbers if _LEAST_SIZE <= number < below]
