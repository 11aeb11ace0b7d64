"""Simulating an equation, and fitting its constants."""

from physix.numerics.kernel.jit import compiling

__all__ = ["compiling"]
