"""Who proposes equations: language models behind endpoints, and the built-in search."""

from physix.players.access import Access, is_loopback
from physix.players.cards import SEARCH, Card, cards
from physix.players.endpoint import TOKEN_PAGE, Endpoint, router_url, saved_token
from physix.players.factory import (
    DEFAULT_TEMPERATURE,
    MAX_TEMPERATURE,
    default_model,
    endpoint_at,
    make_player,
    ready_models,
)
from physix.players.player import Player, Reply
from physix.players.status import ServerStatus, list_models, server_status

__all__ = [
    "DEFAULT_TEMPERATURE",
    "MAX_TEMPERATURE",
    "SEARCH",
    "TOKEN_PAGE",
    "Access",
    "Card",
    "Endpoint",
    "Player",
    "Reply",
    "ServerStatus",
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
