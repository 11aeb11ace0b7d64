"""How a model's context is shared between the prompt and the reply."""

from dataclasses import dataclass

# What is left for the chat template's own markers.
_TEMPLATE_TOKENS = 64
# The task alone takes half of this.
LEAST_CONTEXT = 1024


@dataclass(frozen=True)
class Budget:
    prompt_tokens: int
    reply_tokens: int
    """Thinking included."""

    @classmethod
    def of(cls, context_tokens: int, reply_tokens: int) -> "Budget":
        return cls(context_tokens - reply_tokens - _TEMPLATE_TOKENS, reply_tokens)

    @property
    def context_tokens(self) -> int:
        return self.prompt_tokens + self.reply_tokens + _TEMPLATE_TOKENS

    def within(self, context_tokens: int) -> "Budget":
        """Cut down to fit. A prompt is of little use below 2,048 tokens, so it keeps that many."""
        if context_tokens >= self.context_tokens:
            return self
        kept = max(3 * context_tokens // 8, min(2048, 3 * context_tokens // 4))
        kept = min(kept, self.prompt_tokens + _TEMPLATE_TOKENS)
        return Budget.of(context_tokens, min(self.reply_tokens, context_tokens - kept))


SMALL = Budget.of(4096, 512)
"""What `physix train` trains on."""
AMPLE = Budget.of(32_768, 16_384)
"""For a model of which nothing is known. A server that has less says so."""
