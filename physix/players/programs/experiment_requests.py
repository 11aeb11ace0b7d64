"""What the programs share under experiment rules: whether to ask for one, and a random start."""

import zlib

import numpy as np

from physix.episode.turn import Observation
from physix.problems.experiments import short


def may_experiment(observation: Observation, first_request: bool = False) -> bool:
    """Whether an experiment is left, with a turn to use it, and the last request was granted.

    With `first_request` the last turn was another player's, so it does not count as a refusal.
    """
    if observation.experiments_left <= 0 or observation.turn >= observation.max_turns:
        return False
    if first_request or not observation.history:
        return True
    return bool(observation.history[-1].experiment)


def random_start(observation: Observation) -> dict[str, float]:
    """A start within the allowed ranges. The data seed it, so an episode can be repeated."""
    latest = observation.experiments[-1].values[observation.variables[0]]
    rng = np.random.default_rng(zlib.crc32(latest.tobytes()))
    start = {}
    for name, (low, high) in (observation.allowed or {}).items():
        rounded = short(rng.uniform(low, high))
        start[name] = float(np.clip(rounded, low, high))
    return start
