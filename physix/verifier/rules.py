"""The three sets of rules under which an episode can be played, and the match that ends one."""

from dataclasses import dataclass

from physix.errors import InputError
from physix.problems.catalogue import pose, pose_gently
from physix.problems.experiments import EXPERIMENTS
from physix.problems.problem import Problem

CLASSIC = "classic"
DISCOVERY = "discovery"
EXPERIMENT = "experiment"

CONVERGED = 0.93
"""The `match` (R²) at which a classic episode ends."""

SCORING_VERSION = 2
"""Rises with any change that would score a recorded episode differently."""


@dataclass(frozen=True)
class Rules:
    name: str
    summary: str
    """What the player must do, as shown to a user."""
    fits_constants: bool
    """Whether the verifier fits a law's constants. If not, it uses the player's values."""
    experiments: int = 1
    """How many experiments are shown at the start."""
    own_experiments: int = 0
    """How many more the player may ask for."""

    @property
    def chooses_experiments(self) -> bool:
        """If so, the player also says when it is done, and is judged on its last law."""
        return self.own_experiments > 0

    def pose(self, system_id: str, seed: int | None, noise: float | None, blind: bool) -> Problem:
        """The problem that these rules set for a system and a seed."""
        if self.chooses_experiments:
            return pose_gently(system_id, seed, noise=noise, blind=blind)
        return pose(system_id, seed, experiments=self.experiments, noise=noise, blind=blind)

    def check(self, problem: Problem) -> Problem:
        """Return `problem`, or raise `InputError` if it cannot be played under these rules."""
        starts_are_known = all(run.initial for run in problem.experiments)
        if not self.fits_constants and not starts_are_known:
            raise InputError("Classic rules need the exact start. Use discovery rules.")
        if self.chooses_experiments and not problem.allowed:
            raise InputError("No experiment can be run on this problem. Use discovery rules.")
        return problem


_ALL_RULES = (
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

RULES = tuple(rules.name for rules in _ALL_RULES)
"""The names that `rules_named` accepts."""


def rules_named(name: str) -> Rules:
    for rules in _ALL_RULES:
        if rules.name == name:
            return rules
    raise InputError(f"Unknown rules {name!r:.40}. Choose from: {', '.join(RULES)}.")


def match_percent(share: float) -> str:
    """A match as a percentage, rounded down so that 92.96% does not read as reaching 93%."""
    # The 1e-9 keeps floating-point error from rounding an exact value down.
    tenths_of_a_percent = int(1000 * share + 1e-9)
    return f"{tenths_of_a_percent / 10:.1f}%"
