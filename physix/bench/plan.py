"""Which episodes a benchmark consists of."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from physix.episode import DEFAULT_TURNS, MAX_TURNS, Episode
from physix.errors import InputError, check_number, check_whole_number
from physix.players import DEFAULT_TEMPERATURE
from physix.problems import DEFAULT_NOISE, MAX_NOISE, MAX_SEED, get_system, systems
from physix.problems.odebench import BenchSystem, read_odebench
from physix.verifier.rules import CLASSIC, DISCOVERY, SCORING_VERSION, check_rules

BUILT_IN = "builtin"
MAX_SEEDS = 10_000


@dataclass(frozen=True)
class Job:
    """One episode. It holds no token, and can be sent to another process."""

    model: str
    system_id: str
    seed: int
    plan: "Plan"
    odebench: BenchSystem | None = None

    def episode(self) -> Episode:
        plan = self.plan
        if self.odebench:
            return Episode.on(self.odebench.pose(self.seed, plan.noise), plan.max_turns)
        return Episode(
            self.system_id,
            self.seed,
            plan.max_turns,
            plan.rules,
            noise=plan.noise,
            blind=plan.blind,
        )


@dataclass(frozen=True)
class Plan:
    suite: str = BUILT_IN
    """`builtin`, built-in system ids joined by commas, or the path of an ODEBench file."""
    rules: str = CLASSIC
    noise: float = DEFAULT_NOISE
    blind: bool = False
    max_turns: int = DEFAULT_TURNS
    temperature: float = DEFAULT_TEMPERATURE

    def __post_init__(self) -> None:
        check_rules(self.rules)
        check_number(self.noise, "The noise", 0, MAX_NOISE)
        check_whole_number(self.max_turns, "The turn budget", 1, MAX_TURNS)
        if is_file_suite(self.suite) and self.rules != DISCOVERY:
            raise InputError("ODEBench gives no exact start, so it needs discovery rules.")

    def jobs(self, models: Sequence[str], seeds: Sequence[int]) -> list[Job]:
        """Every player meets the same problems. Seeds vary slowest, so a part run is balanced."""
        suite: dict[str, BenchSystem | None]
        if is_file_suite(self.suite):
            suite = {system.system_id: system for system in read_odebench(self.suite)}
        else:
            names = systems() if self.suite == BUILT_IN else self.suite.split(",")
            suite = dict.fromkeys(get_system(name.strip()).system_id for name in names)
        return [
            Job(model, system_id, seed, self, odebench)
            for seed in seeds
            for system_id, odebench in suite.items()
            for model in dict.fromkeys(models)
        ]

    def settings(self) -> dict[str, Any]:
        """All that makes two records comparable. Players, systems and seeds may be added later."""
        suite = BUILT_IN
        if is_file_suite(self.suite):
            suite = f"odebench-{hashlib.sha256(Path(self.suite).read_bytes()).hexdigest()[:12]}"
        return vars(self) | {"suite": suite, "scoring_version": SCORING_VERSION}


def is_file_suite(suite: str) -> bool:
    return re.search(r"[./\\]", suite) is not None


def read_seeds(text: str) -> list[int]:
    """`20` is the first twenty seeds, `100-119` a range, and `3,5,8` a list."""
    if not re.fullmatch(r"\d{1,10}(-\d{1,10}|(,\d{1,10})+,?|,)?", text := text.replace(" ", "")):
        raise InputError(f"Cannot read the seeds '{text}'. Write 20, 100-119 or 3,5,8.")
    numbers = [check_whole_number(int(n), "A seed", 0, MAX_SEED) for n in re.findall(r"\d+", text)]
    seeds: Sequence[int] = range(numbers[0])
    if "-" in text:
        seeds = range(numbers[0], numbers[1] + 1)
    elif "," in text:
        seeds = list(dict.fromkeys(numbers))
    check_whole_number(len(seeds), "The number of seeds", 1, MAX_SEEDS)
    return list(seeds)
