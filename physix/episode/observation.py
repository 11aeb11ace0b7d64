"""All that a player is told."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from physix.numerics import Trajectory
from physix.verifier import Rules, rules_named


@dataclass(frozen=True)
class Attempt:
    """An earlier turn, as its player may see it."""

    equation: str
    """Empty if the reply held none that could be read."""
    params: Mapping[str, float]
    """As scored: under discovery rules, the fitted values."""
    match: float
    feedback: str
    experiment: Mapping[str, float] | None = None
    """The start of the experiment that it ran."""


@dataclass(frozen=True, eq=False)
class Observation:
    hint: str
    variables: tuple[str, ...]
    """The measured variables, main one first."""
    experiments: tuple[Trajectory, ...]
    rules: str
    max_turns: int
    history: tuple[Attempt, ...] = ()
    allowed: Mapping[str, tuple[float, float]] | None = None
    """Under experiment rules, the range of each variable within which an experiment may start."""
    experiments_left: int = 0

    @property
    def ruleset(self) -> Rules:
        return rules_named(self.rules)

    @property
    def turn(self) -> int:
        """The turn about to be played, counted from 1."""
        return len(self.history) + 1

    def to_dict(self) -> dict[str, Any]:
        return {
            "hint": self.hint,
            "variables": list(self.variables),
            "experiments": [run.to_dict() for run in self.experiments],
            "rules": self.rules,
            "turn": self.turn,
            "max_turns": self.max_turns,
            "history": [asdict(attempt) for attempt in self.history],
            "allowed": self.allowed and {name: list(span) for name, span in self.allowed.items()},
            "experiments_left": self.experiments_left,
        }
