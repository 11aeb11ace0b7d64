"""The sets of rules. Users give them by name, and code asks what they say."""

from dataclasses import dataclass

from physix.errors import InputError
from physix.problems import EXPERIMENTS, Problem, pose

CLASSIC = "classic"
DISCOVERY = "discovery"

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
    experiments: int
    """How many are shown at the start."""
    chooses_experiments: bool = False

    def pose(self, system_id: str, seed: int | None, noise: float | None, blind: bool) -> Problem:
        return pose(system_id, seed, experiments=self.experiments, noise=noise, blind=blind)

    def check(self, problem: Problem) -> Problem:
        if not (self.fits_constants or all(run.initial for run in problem.experiments)):
            raise InputError("Classic rules need the exact start. Use discovery rules.")
        return problem


_RULES = (
    Rules(CLASSIC, "constants count as proposed, and R² of 93% converges", False, 1),
    Rules(
        DISCOVERY, "the verifier fits the constants, and only noise may be left", True, EXPERIMENTS
    ),
)
RULES = tuple(rules.name for rules in _RULES)


def rules_named(name: str) -> Rules:
    if name not in RULES:
        raise InputError(f"Unknown rules {name!r:.40}. Choose {' or '.join(RULES)}.")
    return _RULES[RULES.index(name)]


check_rules = rules_named
