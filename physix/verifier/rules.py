"""The sets of rules, and what a turn earns under any of them."""

from dataclasses import dataclass

from physix.errors import InputError
from physix.numerics.law import Law
from physix.problems.catalogue import pose, pose_gently
from physix.problems.experiments import EXPERIMENTS
from physix.problems.problem import Problem

CLASSIC = "classic"
DISCOVERY = "discovery"
EXPERIMENT = "experiment"

CONVERGED = 0.93
"""The `match` at which a classic episode ends."""

SCORING_VERSION = 2
"""Rises with any change that would score a recorded episode differently."""


@dataclass(frozen=True)
class Rules:
    name: str
    summary: str
    fits_constants: bool
    """Otherwise they count as proposed."""
    experiments: int = 1
    """How many are shown at the start."""
    own_experiments: int = 0
    """How many more the player may ask for."""

    @property
    def chooses_experiments(self) -> bool:
        """Such a player also says when it is done, and is judged on its last law."""
        return self.own_experiments > 0

    def pose(self, system_id: str, seed: int | None, noise: float | None, blind: bool) -> Problem:
        if self.chooses_experiments:
            return pose_gently(system_id, seed, noise=noise, blind=blind)
        return pose(system_id, seed, experiments=self.experiments, noise=noise, blind=blind)

    def check(self, problem: Problem) -> Problem:
        if not (self.fits_constants or all(run.initial for run in problem.experiments)):
            raise InputError("Classic rules need the exact start. Use discovery rules.")
        if self.chooses_experiments and not problem.allowed:
            raise InputError("No experiment can be run on this problem. Use discovery rules.")
        return problem


_RULES = (
    Rules(
        CLASSIC,
        "the player gives the equation and its numbers, and must match 93% of the motion",
        fits_constants=False,
    ),
    Rules(
        DISCOVERY,
        "the player gives only the equation, whose numbers are fitted, and must leave only noise",
        fits_constants=True,
        experiments=EXPERIMENTS,
    ),
    Rules(
        EXPERIMENT,
        "the player may run four experiments of its own, and says when its equation is final",
        fits_constants=True,
        own_experiments=4,
    ),
)
RULES = tuple(rules.name for rules in _RULES)


def rules_named(name: str) -> Rules:
    if name not in RULES:
        raise InputError(f"Unknown rules {name!r:.40}. Choose from: {', '.join(RULES)}.")
    return _RULES[RULES.index(name)]


WEIGHTS = {"match": 0.5, "progress": 0.2, "simplicity": 0.2, "format": 0.1}

# The size at which simplicity has halved. A damped spring has 7, the Lorenz system 19.
_HALF_SIZE = 40


@dataclass(frozen=True)
class Reward:
    match: float = 0.0
    progress: float = 0.0
    simplicity: float = 0.0
    format: float = 0.0
    total: float = 0.0
    shape: float = 0.0
    """Like `freq` and `amplitude`, a diagnostic: never part of `total`."""
    freq: float = 0.0
    amplitude: float = 0.0


def reward_for(law: Law, best_match: float = 0.0) -> Reward:
    """The counted parts, for a readable proposal. An unreadable one earns `Reward()`."""

    parts = {
        "match": law.match,
        "progress": max(0.0, law.match - best_match),
        "simplicity": law.match / (1 + law.equation.size / _HALF_SIZE),
        "format": 1.0,
    }
    return Reward(**parts, total=sum(WEIGHTS[name] * value for name, value in parts.items()))


def percent(share: float) -> str:
    """Rounded down, so that 92.96% is not shown as the 93% that it failed to reach."""
    return f"{int(1000 * share + 1e-9) / 10:.1f}%"
