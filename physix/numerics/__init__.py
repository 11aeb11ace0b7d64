"""Simulating an equation, and fitting its constants."""

from physix.numerics.trajectory import Trajectory, match, r_squared

__all__ = ["Trajectory", "match", "r_squared"]
