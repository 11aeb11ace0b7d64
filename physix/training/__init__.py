"""Training on the verifier. What is exported here needs neither PyTorch nor Gymnasium."""

from importlib.util import find_spec

from physix.problems import TRAINING_SEEDS
from physix.training.data import example_rows, prompt_rows, true_reply
from physix.training.recipe import Recipe
from physix.training.rewards import (
    REWARD_FUNCTIONS,
    REWARD_WEIGHTS,
    format_reward,
    match_reward,
    progress_reward,
    score,
    simplicity_reward,
    total_reward,
    verdict_reward,
)

__all__ = [
    "REWARD_FUNCTIONS",
    "REWARD_WEIGHTS",
    "TRAINING_SEEDS",
    "Recipe",
    "example_rows",
    "format_reward",
    "match_reward",
    "progress_reward",
    "prompt_rows",
    "score",
    "simplicity_reward",
    "total_reward",
    "true_reply",
    "verdict_reward",
]

if find_spec("gymnasium"):
    import gymnasium

    gymnasium.register("PhysiX-v0", entry_point="physix.training.environment:PhysixEnv")
