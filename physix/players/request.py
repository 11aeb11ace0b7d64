"""What a language model is asked for: the sampling settings, and the budget of tokens."""

from dataclasses import dataclass

from physix.errors import InputError, check_number, check_whole_number

DEFAULT_TEMPERATURE = 0.4
MAX_TEMPERATURE = 2
MAX_REPLY_BUDGET = 131_072
REASONING_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

MIN_CONTEXT_TOKENS = 1024
"""The smallest context that is of use. The task alone takes half of it."""

# The room that is left for the chat template's markers.
_TEMPLATE_TOKENS = 64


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
        """Check a user's settings. An empty field of a form arrives as 0 or "", and means None."""
        effort = str(reasoning_effort or "").strip().lower()
        if effort and effort not in REASONING_EFFORTS:
            raise InputError(
                f"The reasoning effort must be one of {', '.join(REASONING_EFFORTS)}, "
                f"not {effort!r:.40}."
            )
        temperature = check_number(temperature, "The temperature", 0, MAX_TEMPERATURE)
        if max_tokens:
            what = "The reply budget, in tokens,"
            max_tokens = check_whole_number(max_tokens, what, 1, MAX_REPLY_BUDGET)
        if seed is not None:
            seed = check_whole_number(seed, "The seed", 0, 2**32 - 1)
        return cls(temperature, max_tokens or None, effort or None, seed)


@dataclass(frozen=True)
class TokenBudget:
    """How a model's context is divided between the prompt and the reply."""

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
        """This budget, cut down to fit a context.

        The prompt keeps 3/8 of the context. It is of little use below 2,048 tokens, so it keeps
        that many, up to 3/4 of the context.
        """
        if context_tokens >= self.context_tokens:
            return self
        for_prompt = max(3 * context_tokens // 8, min(2048, 3 * context_tokens // 4))
        for_prompt = min(for_prompt, self.prompt_tokens + _TEMPLATE_TOKENS)
        reply_tokens = min(self.reply_tokens, context_tokens - for_prompt)
        return TokenBudget.of(context_tokens, reply_tokens)


SMALL = TokenBudget.of(4096, 512)
"""What `physix train` trains on."""
AMPLE = TokenBudget.of(32_768, 16_384)
"""For a model of which nothing is known. A server that has less says so."""
