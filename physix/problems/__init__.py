"""Built-in systems, measured files, and the problems that they pose."""

from physix.problems.apparatus import DEFAULT_NOISE, EXPERIMENTS
from physix.problems.catalogue import DEFAULT_SYSTEM, get_system, systems
from physix.problems.posing import (
    MAX_NOISE,
    MAX_SEED,
    TRAINING_SEEDS,
    pose,
    pose_gently,
    random_seed,
)
from physix.problems.problem import Problem
from physix.problems.system import System, Truth

__all__ = [
    "DEFAULT_NOISE",
    "DEFAULT_SYSTEM",
    "EXPERIMENTS",
    "MAX_NOISE",
    "MAX_SEED",
    "TRAINING_SEEDS",
    "Problem",
    "System",
    "Truth",
    "get_system",
    "pose",
    "pose_gently",
    "random_seed",
    "systems",
]
