"""What a turn earns."""

from dataclasses import dataclass

from physix.numerics import Law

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
