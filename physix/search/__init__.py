"""Finding a law from data alone."""

from physix.search.searching import warm_up

__all__ = ["warm_up"]
