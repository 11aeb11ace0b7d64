"""A benchmark's settings, and its episodes: one for each player, system and seed."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from physix.episode.episode import DEFAULT_TURNS, Episode
from physix.episode.record import MAX_TURNS
from physix.errors import InputError, check_number, check_whole_number
from physix.players.request import DEFAULT_TEMPERATURE
from physix.problems.catalogue import (
    BUILT_IN,
    FROZEN,
    GENERATED,
    MAX_NOISE,
    MAX_SEED,
    SUITES,
    get_system,
    own_systems,
    preset_systems,
)
from physix.problems.odebench import BenchSystem, read_odebench
from physix.problems.problem import DEFAULT_NOISE
from physix.verifier.rules import CLASSIC, DISCOVERY, EXPERIMENT, SCORING_VERSION, rules_named

MAX_SEEDS = 10_000
# A count ("20"), a range ("100-119"), or a list, which may end in a comma ("3,5,8" or "7,").
_SEEDS = re.compile(r"\d{1,10}(-\d{1,10}|(,\d{1,10})+,?|,)?")


@dataclass(frozen=True)
class Job:
    """One episode to play. It holds no API token, and can be sent to another process."""

    model: str
    system_id: str
    seed: int
    plan: "Plan"
    odebench: BenchSystem | None = None
    """The system, if it comes from an ODEBench file and not from the catalogue."""

    def episode(self) -> Episode:
        plan = self.plan
        system = self.odebench.pose(self.seed, plan.noise) if self.odebench else self.system_id
        return Episode(
            system, self.seed, plan.max_turns, plan.rules, noise=plan.noise, blind=plan.blind
        )


@dataclass(frozen=True)
class Plan:
    suite: str = BUILT_IN
    """A name in `SUITES`, system ids joined by commas, or the path of an ODEBench file."""
    rules: str = CLASSIC
    noise: float = DEFAULT_NOISE
    blind: bool = False
    max_turns: int = DEFAULT_TURNS
    temperature: float = DEFAULT_TEMPERATURE
    max_tokens: int | None = None
    reasoning_effort: str | None = None

    def __post_init__(self) -> None:
        rules_named(self.rules)  # Raises if they are unknown.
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
            suite = dict.fromkeys(self._system_ids())
        return [
            Job(model, system_id, seed, self, odebench)
            for seed in seeds
            for system_id, odebench in suite.items()
            for model in dict.fromkeys(models)
        ]

    def settings(self) -> dict[str, Any]:
        """All that makes two records comparable. Players, systems and seeds may be added later."""
        settings = asdict(self) | {"suite": self._source(), "scoring_version": SCORING_VERSION}
        return {key: value for key, value in settings.items() if value is not None}

    @cached_property
    def suite_hash(self) -> str:
        """A digest of all the systems in the suite or file that the problems come from."""
        source = self._source()
        if source not in SUITES:
            # "odebench-<digest>" or "own-<digest>".
            return source.partition("-")[2]
        systems = preset_systems("systems") if source == BUILT_IN else SUITES[source]()
        return digest(repr(systems).encode())

    def _system_ids(self) -> list[str]:
        if self.suite in SUITES:
            return list(SUITES[self.suite]())
        return [get_system(name.strip()).system_id for name in self.suite.split(",")]

    def _source(self) -> str:
        """The first named suite that holds all the systems, or a name for the user's own file."""
        if is_file_suite(self.suite):
            return f"odebench-{digest(Path(self.suite).read_bytes())}"
        ids = set(self._system_ids())
        if ids & own_systems().keys():
            return f"own-{digest(repr(own_systems()).encode())}"
        for name, load_suite in SUITES.items():
            if ids <= load_suite().keys():
                return name
        return BUILT_IN


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


class SuiteDefaults(NamedTuple):
    rules: str
    seeds: str
    """As `read_seeds` takes them."""


def suite_defaults(suite: str) -> SuiteDefaults:
    """The rules and the seeds that `suite` is meant for."""
    if is_file_suite(suite):
        return SuiteDefaults(DISCOVERY, seeds="3")
    source = Plan(suite).settings()["suite"]
    if source == GENERATED:
        return SuiteDefaults(EXPERIMENT, seeds="3")
    if source in FROZEN:
        return SuiteDefaults(EXPERIMENT, seeds="1")
    return SuiteDefaults(CLASSIC, seeds="3")


def is_file_suite(suite: str) -> bool:
    """A path has a dot or a slash, and a name has neither."""
    return any(character in suite for character in "./\\")


def read_seeds(text: str) -> list[int]:
    """`20` is the first twenty seeds, `100-119` a range, and `3,5,8` a list."""
    text = text.replace(" ", "")
    if not _SEEDS.fullmatch(text):
        raise InputError(f"Cannot read the seeds '{text}'. Write 20, 100-119 or 3,5,8.")
    numbers = [check_whole_number(int(n), "A seed", 0, MAX_SEED) for n in re.findall(r"\d+", text)]
    seeds: Sequence[int]
    if "-" in text:
        seeds = range(numbers[0], numbers[1] + 1)
    elif "," in text:
        seeds = list(dict.fromkeys(numbers))
    else:
        seeds = range(numbers[0])
    check_whole_number(len(seeds), "The number of seeds", 1, MAX_SEEDS)
    return list(seeds)
