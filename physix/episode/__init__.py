"""One problem, played turn by turn."""

from physix.episode.observation import Attempt, Observation

__all__ = ["Attempt", "Observation"]
