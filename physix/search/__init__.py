"""Finding a law without a language model."""

from physix.search.discovery import Discovery, Rival, Step
from physix.search.searching import discover, search, warm_up

__all__ = ["Discovery", "Rival", "Step", "discover", "search", "warm_up"]
