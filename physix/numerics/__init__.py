"""Simulating an equation, and fitting its constants."""

from physix.numerics.evaluation import evaluate
from physix.numerics.noise import noise_level
from physix.numerics.simulation import Simulation, simulate
from physix.numerics.trajectory import Trajectory, match, r_squared

__all__ = [
    "Simulation",
    "Trajectory",
    "evaluate",
    "match",
    "noise_level",
    "r_squared",
    "simulate",
]
