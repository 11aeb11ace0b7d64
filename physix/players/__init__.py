"""Who proposes equations, and the loop that plays an episode with them."""

from physix.players.factory import make_player
from physix.players.player import Writing

__all__ = ["Writing", "make_player"]

from physix.players.access import Access, is_loopback  # FORWARD # noqa
from physix.players.cards import SEARCH, Card, cards  # FORWARD # noqa
from physix.players.endpoint import TOKEN_PAGE, Endpoint, router_url, saved_token  # FORWARD # noqa
from physix.players.factory import BUILT_IN_PLAYERS, HOW_TO_GET_A_MODEL, default_model  # FORWARD # noqa
from physix.players.factory import endpoint_at, ready_models  # FORWARD # noqa
from physix.players.player import Player, Reply  # FORWARD # noqa
from physix.players.sampling import DEFAULT_TEMPERATURE, MAX_REPLY_BUDGET  # FORWARD # noqa
from physix.players.sampling import MAX_TEMPERATURE, REASONING_EFFORTS  # FORWARD # noqa
from physix.players.status import ServerStatus, list_models, server_status  # FORWARD # noqa
