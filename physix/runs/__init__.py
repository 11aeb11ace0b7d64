"""Advancing a run, comparing two, and benchmarking many."""

from physix.runs.comparing import compare, standing
from physix.runs.run import Run

__all__ = ["Run", "compare", "standing"]
