"""The settings of `physix train`. They are checked before anything heavy is loaded."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from physix.errors import InputError, check_number, check_whole_number
from physix.players.request import MAX_REPLY_BUDGET, REASONING_EFFORTS
from physix.problems.catalogue import MAX_SEED
from physix.training.data import MAX_ROWS, refuse_test_problems, systems_named
from physix.verifier.rules import CLASSIC, rules_named


@dataclass(frozen=True)
class Recipe:
    model: str = "Qwen/Qwen2.5-3B-Instruct"
    out: Path = Path("out/physix-3b")
    system_ids: tuple[str, ...] = ()
    """Ids of systems, or names of suites. Empty for all built-in systems."""
    rules: str = CLASSIC
    examples: int = 8000
    """The number of worked examples. The warm start sees each once."""
    steps: int = 500
    """The number of GRPO's steps."""
    batch_size: int = 8
    """Problems to a step on each device, in both phases."""
    generations: int = 8
    """The replies that GRPO samples for each problem, and ranks against each other."""
    warm_rate: float = 2e-4
    grpo_rate: float = 1e-5
    lora_rank: int = 16
    bf16: bool = True
    seed: int = 0
    max_tokens: int | None = None
    """The length limit of a sampled reply. None for what a small model gets on the page."""
    reasoning_effort: str | None = None
    """Passed to the model's chat template."""

    def __post_init__(self) -> None:
        systems_named(self.system_ids)
        refuse_test_problems(self.system_ids)
        rules_named(self.rules)
        check_whole_number(self.examples, "The number of examples", 0, MAX_ROWS)
        check_whole_number(self.batch_size, "The batch size", 1, 64)
        check_whole_number(self.steps, "The number of steps", 0, MAX_ROWS // self.batch_size)
        check_whole_number(self.generations, "The number of generations", 2, 64)
        check_number(self.warm_rate, "The warm start's learning rate", 1e-9, 1)
        check_number(self.grpo_rate, "GRPO's learning rate", 1e-9, 1)
        check_whole_number(self.lora_rank, "The LoRA rank", 1, 1024)
        check_whole_number(self.seed, "The seed", 0, MAX_SEED)
        if self.max_tokens is not None:
            check_whole_number(self.max_tokens, "The reply budget", 1, MAX_REPLY_BUDGET)
        if self.reasoning_effort not in (None, *REASONING_EFFORTS):
            raise InputError(f"The reasoning effort must be one of {', '.join(REASONING_EFFORTS)}.")
        if not self.examples and not self.steps:
            raise InputError("With no examples and no steps there is nothing to train.")

    def settings(self) -> dict[str, Any]:
        """All that decides the weights, as JSON holds it."""
        settings = asdict(self) | {"system_ids": list(self.system_ids)}
        del settings["out"]
        return settings
