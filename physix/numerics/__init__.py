"""Simulating an equation, and fitting its constants."""

from physix.numerics.evaluation import evaluate
from physix.numerics.fitting import descend, fit, fit_trajectories, refit
from physix.numerics.law import ERRORS_METHOD, Law
from physix.numerics.simulation import Simulation, simulate
from physix.numerics.trajectory import Trajectory, match, r_squared
from physix.numerics.warming import compiling, warm_up
from physix.signals.glitches import find_glitches
from physix.signals.noise import noise_level

__all__ = [
    "ERRORS_METHOD",
    "Law",
    "Simulation",
    "Trajectory",
    "compiling",
    "descend",
    "evaluate",
    "find_glitches",
    "fit",
    "fit_trajectories",
    "match",
    "noise_level",
    "r_squared",
    "refit",
    "simulate",
    "warm_up",
]
