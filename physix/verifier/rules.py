"""The sets of rules. Users give them by name, and code asks what they say."""

from dataclasses import dataclass

from physix.errors import InputError
from physix.problems import EXPERIMENTS, Problem, pose, pose_gently

CLASSIC = "classic"
DISCOVERY = "discovery"
EXPERIMENT = "experiment"

CONVERGED = 0.93
"""The `match` at which a classic episode ends."""

SCORING_VERSION = 1
"""Rises with any change that would score a recorded turn differently."""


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
    Rules(CLASSIC, "constants count as proposed, and R² of 93% converges", fits_constants=False),
    Rules(
        DISCOVERY,
        "the verifier fits the constants, and only noise may be left",
        fits_constants=True,
        experiments=EXPERIMENTS,
    ),
    Rules(
        EXPERIMENT,
        "the player chooses up to four more experiments, and says when its law is final",
        fits_constants=True,
        own_experiments=4,
    ),
)
RULES = tuple(rules.name for rules in _RULES)


def rules_named(name: str) -> Rules:
    if name not in RULES:
        raise InputError(f"Unknown rules {name!r:.40}. Choose from: {', '.join(RULES)}.")
    return _RULES[RULES.index(name)]
