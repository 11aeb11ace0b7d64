"""The preset players, as listed in presets/models.toml."""

import os
import tomllib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from physix.errors import InputError
from physix.players.budget import AMPLE, LEAST_CONTEXT, Budget
from physix.players.endpoint import model_server
from physix.resources import PRESETS

SEARCH = "search"


@dataclass(frozen=True)
class Card:
    card_id: str
    label: str
    badge: str
    description: str
    server_model: str | None = None
    router_model: str | None = None
    context_tokens: int | None = None
    max_tokens: int | None = None
    """The budget of a reply, thinking included."""
    licence: str = ""
    """A limit on the model's use that a visitor should know of."""

    @property
    def place(self) -> Literal["search", "server", "router"]:
        """Who answers. A card that only the model server can answer stays there, set up or not."""
        if self.server_model and (model_server() or not self.router_model):
            return "server"
        return "router" if self.router_model else "search"

    @property
    def model(self) -> str:
        """The name that is sent to the endpoint."""
        return (self.server_model if self.place == "server" else self.router_model) or SEARCH

    @property
    def budget(self) -> Budget:
        if self.context_tokens and self.max_tokens:
            return Budget.of(self.context_tokens, self.max_tokens)
        usual = replace(AMPLE, reply_tokens=self.max_tokens or AMPLE.reply_tokens)
        return usual.within(self.context_tokens or usual.context_tokens)

    @property
    def set_up(self) -> bool:
        return self.place != "server" or model_server() is not None

    @property
    def how_to_serve(self) -> str:
        return (
            f"{self.label} is not set up here. Serve its weights under the name "
            f"'{self.server_model}' with vLLM, Ollama or llama.cpp, and set PHYSIX_INFER_URL to "
            "that server's address. docs/hosting.md has the commands."
        )


def cards() -> dict[str, Card]:
    """By preset id, in the page's order. `PHYSIX_MODELS` names another file to read."""
    return _read_cards(Path(os.environ.get("PHYSIX_MODELS") or PRESETS / "models.toml"))


@cache
def _read_cards(path: Path) -> dict[str, Card]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8"))
        found = {card_id: Card(card_id, **table) for card_id, table in tables.items()}
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot read the model cards in {path}: {error}") from None
    for card in found.values():
        if card.card_id != SEARCH and not (card.server_model or card.router_model):
            raise InputError(f"[{card.card_id}] in {path} needs a server_model or a router_model.")
        sizes = [size for size in (card.context_tokens, card.max_tokens) if size is not None]
        counts = all(type(size) is int and size > 0 for size in sizes)
        if not counts or card.budget.prompt_tokens < LEAST_CONTEXT // 2:
            raise InputError(
                f"[{card.card_id}] in {path} needs whole numbers for context_tokens and "
                "max_tokens, that leave some 600 tokens or more for the prompt."
            )
    if SEARCH not in found:
        raise InputError(f"{path} needs a [{SEARCH}] table, for visitors without a token.")
    return found


def budget_for(model: str) -> Budget:
    """That of the card which has a model of this name, and otherwise an ample one."""
    for card in cards().values():
        if model.lower() in (str(card.server_model).lower(), str(card.router_model).lower()):
            return card.budget
    return AMPLE


def other_card(asked: str, answered: str) -> Card | None:
    """The card whose model `answered` names, if that is not the model that was `asked` for.

    llama.cpp answers under any name with the one model it has loaded, and says which that was.
    """

    def bare(model: str) -> str:
        return model.rpartition("/")[2].partition(":")[0].lower()

    if bare(asked) in bare(answered):
        return None
    for card in cards().values():
        names = (bare(name) for name in (card.server_model, card.router_model) if name)
        if any(name in bare(answered) and name not in bare(asked) for name in names):
            return card
    return None
