"""Training on the verifier. What is exported here needs neither PyTorch nor Gymnasium."""

from importlib.util import find_spec

from physix.problems.catalogue import TRAINING_SEEDS
from physix.training.data import example_rows, prompt_rows
from physix.training.rewards import REWARD_FUNCTIONS, REWARD_WEIGHTS, total_reward, verdict_reward

__all__ = [
    "REWARD_FUNCTIONS",
    "REWARD_WEIGHTS",
    "TRAINING_SEEDS",
    "example_rows",
    "prompt_rows",
    "total_reward",
    "verdict_reward",
]

if find_spec("gymnasium"):
    import gymnasium

    gymnasium.register("PhysiX-v0", entry_point="physix.training.environment:PhysixEnv")
