"""What a user may set about how a language model writes."""

from dataclasses import dataclass

from physix.errors import InputError, check_number, check_whole_number

DEFAULT_TEMPERATURE = 0.4
MAX_TEMPERATURE = 2
MAX_REPLY_BUDGET = 131_072
REASONING_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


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
