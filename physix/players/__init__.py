"""Who proposes equations, and the loop that plays an episode with them."""

from physix.players.factory import make_player
from physix.players.player import Writing

__all__ = ["Writing", "make_player"]
