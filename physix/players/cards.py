"""The preset players, as listed in presets/models.toml."""

import os
import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from physix import extras
from physix.errors import InputError
from physix.files import PRESETS
from physix.players.remote.endpoint import model_server
from physix.players.request import AMPLE, LEAST_CONTEXT, SMALL, TokenBudget

SEARCH = "search"


@dataclass(frozen=True)
class Card:
    card_id: str
    label: str
    badge: str
    description: str
    server_model: str | None = None
    router_model: str | None = None
    local_model: str | None = None
    """A Hub id or a folder of weights, to run in this process."""
    local_on_zero_gpu_only: bool = False
    """For weights too large to fetch and run on someone's laptop unasked."""
    cpu_model: str | None = None
    """The Hub id of a small model in Llama's layout, to run here on briefs, with no torch."""
    adapter: str | None = None
    """Its LoRA adapter: a folder, or the name of one in presets/."""
    download_mb: int | None = None
    """The size of `cpu_model`, which a visitor is told before it is downloaded."""
    context_tokens: int | None = None
    max_tokens: int | None = None
    """The budget of a reply, thinking included."""
    licence: str = ""
    """A limit on the model's use that a visitor should know of."""

    @property
    def place(self) -> Literal["search", "cpu", "server", "local", "router"]:
        """Who answers. A card that nobody can answer stays where it could be set up."""
        if self.cpu_model:
            return "cpu"
        if self.server_model and model_server():
            return "server"
        wants_local = self.local_model and (on_zero_gpu() or not self.local_on_zero_gpu_only)
        if wants_local and (can_run_models() or not self.router_model):
            return "local"
        if self.router_model:
            return "router"
        return "server" if self.server_model else "local" if self.local_model else "search"

    @property
    def model(self) -> str:
        """The name that is sent to the endpoint, and that the record shows."""
        if self.place == "cpu":
            return self.card_id
        if self.place == "local":
            # A folder would show the owner's disk to every visitor.
            source = str(self.local_model)
            is_hub_id = re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) and not Path(source).exists()
            return source if is_hub_id else self.label
        return (self.server_model if self.place == "server" else self.router_model) or SEARCH

    @property
    def budget(self) -> TokenBudget:
        if self.context_tokens and self.max_tokens:
            return TokenBudget.of(self.context_tokens, self.max_tokens)
        # Weights that run here are most likely small, or from `physix train`.
        usual = SMALL if self.place == "local" and not self.context_tokens else AMPLE
        usual = replace(usual, reply_tokens=self.max_tokens or usual.reply_tokens)
        return usual.within(self.context_tokens or usual.context_tokens)

    @property
    def set_up(self) -> bool:
        if self.place == "local":
            return can_run_models()
        return self.place != "server" or model_server() is not None

    @property
    def how_to_serve(self) -> str:
        if self.place == "local":
            return (
                f"{self.label} is not set up here. It runs inside PhysiX, which takes torch and "
                f"transformers. {extras.how_to_install('local')}"
            )
        return (
            f"{self.label} is not set up here. Serve its weights under the name "
            f"'{self.server_model}' with vLLM, Ollama or llama.cpp, and set PHYSIX_INFER_URL to "
            "that server's address, or name them as the card's local_model. docs/hosting.md has "
            "the commands."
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
        if card.card_id != SEARCH and card.place == "search":
            raise InputError(
                f"[{card.card_id}] in {path} needs a server_model or a router_model, "
                "or a local_model or a cpu_model."
            )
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


def budget_for(model: str) -> TokenBudget:
    """That of the card which has a model of this name, and otherwise an ample one."""
    for card in cards().values():
        if model.lower() in (
            name.lower() for name in (card.server_model, card.router_model) if name
        ):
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


def can_run_models() -> bool:
    return not extras.missing("local")


def on_zero_gpu() -> bool:
    """As the `spaces` package decides it."""
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
