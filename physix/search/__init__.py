"""Finding a law without a language model."""

from physix.search.searching import discover, search, warm_up
from physix.selection import Discovery, Rival, Step

__all__ = ["Discovery", "Rival", "Step", "discover", "search", "warm_up"]
