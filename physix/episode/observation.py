"""All that a player is told."""

from collections.abc import Mapping
from dataclasses import dataclass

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


@dataclass(frozen=True, eq=False)
class Observation:
    hint: str
    variables: tuple[str, ...]
    """The measured variables, main one first."""
    experiments: tuple[Trajectory, ...]
    rules: str
    max_turns: int
    history: tuple[Attempt, ...] = ()

    @property
    def ruleset(self) -> Rules:
        return rules_named(self.rules)

    @property
    def turn(self) -> int:
        """The turn about to be played, counted from 1."""
        return len(self.history) + 1
