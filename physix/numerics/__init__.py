"""Simulating an equation, and fitting its constants."""

from physix.numerics.evaluation import evaluate
from physix.numerics.fitting import descend, fit_trajectories, refit
from physix.numerics.kernel.compiler import compiling
from physix.numerics.knowledge import Knowledge
from physix.numerics.law import Law
from physix.numerics.modelling import fit, fit_form
from physix.numerics.outcome import with_errors
from physix.numerics.prediction import Band
from physix.numerics.simulation import Simulation, simulate
from physix.numerics.trajectory import Trajectory, match, r_squared
from physix.numerics.uncertainty import ERRORS_METHOD
from physix.numerics.warming import warm_up
from physix.signals.glitches import find_glitches
from physix.signals.noise import noise_level

__all__ = [
    "ERRORS_METHOD",
    "Band",
    "Knowledge",
    "Law",
    "Simulation",
    "Trajectory",
    "compiling",
    "descend",
    "evaluate",
    "find_glitches",
    "fit",
    "fit_form",
    "fit_trajectories",
    "match",
    "noise_level",
    "r_squared",
    "refit",
    "simulate",
    "warm_up",
    "with_errors",
]
