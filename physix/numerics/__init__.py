"""Simulating an equation, and fitting its constants.

`simulation.py` and `fit.py` hold `physix.simulate` and `physix.fit`. `integration` solves the
equations, `fitting` finds the best constants, and `kernel` holds the compiled inner loops of both.
"""

from physix.numerics.kernel.jit import compiling

__all__ = ["compiling"]
