"""Who proposes equations: language models behind endpoints, and the built-in search."""

from physix.players.access import Access, is_loopback
from physix.players.cards import SEARCH, Card, cards
from physix.players.endpoint import TOKEN_PAGE, Endpoint, router_url, saved_token
from physix.players.factory import (
    BUILT_IN_PLAYERS,
    HOW_TO_GET_A_MODEL,
    default_model,
    endpoint_at,
    make_player,
    ready_models,
)
from physix.players.player import Player, Reply, Writing
from physix.players.sampling import (
    DEFAULT_TEMPERATURE,
    MAX_REPLY_BUDGET,
    MAX_TEMPERATURE,
    REASONING_EFFORTS,
)
from physix.players.status import ServerStatus, list_models, server_status

__all__ = [
    "BUILT_IN_PLAYERS",
    "DEFAULT_TEMPERATURE",
    "HOW_TO_GET_A_MODEL",
    "MAX_REPLY_BUDGET",
    "MAX_TEMPERATURE",
    "REASONING_EFFORTS",
    "SEARCH",
    "TOKEN_PAGE",
    "Access",
    "Card",
    "Endpoint",
    "Player",
    "Reply",
    "ServerStatus",
    "Writing",
    "cards",
    "default_model",
    "endpoint_at",
    "is_loopback",
    "list_models",
    "make_player",
    "ready_models",
    "router_url",
    "saved_token",
    "server_status",
]
