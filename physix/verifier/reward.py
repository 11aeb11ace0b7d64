"""What one turn earns: a weighted sum of match, progress, simplicity and format."""

from dataclasses import dataclass

from physix.numerics.law import Law

WEIGHTS = {"match": 0.5, "progress": 0.2, "simplicity": 0.2, "format": 0.1}

# The size of equation at which simplicity is halved. A damped spring has 7, the Lorenz system 19.
_HALVING_SIZE = 40


@dataclass(frozen=True)
class Reward:
    """Each part is from 0 to 1. A reply that cannot be read earns `Reward()`, all zeros."""

    match: float = 0.0
    """R² of the law on the data."""
    progress: float = 0.0
    """By how much `match` exceeds that of the best earlier turn."""
    simplicity: float = 0.0
    """`match`, discounted for the size of the equation."""
    format: float = 0.0
    """1 if the reply could be read."""
    total: float = 0.0
    """The sum of the four parts above, with `WEIGHTS`."""

    # These three are diagnostics, which never count towards `total`. See `diagnostics.py`.
    shape: float = 0.0
    freq: float = 0.0
    amplitude: float = 0.0


def reward_for(law: Law, best_match: float = 0.0) -> Reward:
    """The reward without its diagnostics. `best_match` is the best of the earlier turns."""
    parts = {
        "match": law.match,
        "progress": max(0.0, law.match - best_match),
        "simplicity": law.match / (1 + law.equation.size / _HALVING_SIZE),
        "format": 1.0,
    }
    total = sum(WEIGHTS[name] * value for name, value in parts.items())
    return Reward(**parts, total=total)
