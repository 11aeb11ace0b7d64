"""Moved to `signals.noise`."""

from physix.signals.noise import independence

__all__ = ["independence"]
