"""Finding a law from data alone."""

from physix.search.discover import warm_up

__all__ = ["warm_up"]
