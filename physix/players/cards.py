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
from physix.players.request import AMPLE, MIN_CONTEXT_TOKENS, SMALL, TokenBudget

SEARCH = "search"

# A model's id on the Hugging Face Hub, such as "Qwen/Qwen2.5-3B-Instruct".
_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")


@dataclass(frozen=True)
class Card:
    """One preset: how it is shown, and the models that can play for it."""

    card_id: str
    label: str
    badge: str
    description: str
    server_model: str | None = None
    """The model's name on the server at `PHYSIX_INFER_URL`."""
    router_model: str | None = None
    """The model's id on the Hugging Face router."""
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
        """Where the card's model runs: the first place that is available.

        If none is, this is the place that could be set up for it.
        """
        if self.cpu_model:
            return "cpu"
        if self.server_model and model_server():
            return "server"
        wants_local = self.local_model and (on_zero_gpu() or not self.local_on_zero_gpu_only)
        if wants_local and (can_run_models() or not self.router_model):
            return "local"
        if self.router_model:
            return "router"
        if self.server_model:
            return "server"
        return "local" if self.local_model else "search"

    @property
    def remote_names(self) -> list[str]:
        """The names that its model has on the model server and on the router."""
        return [name for name in (self.server_model, self.router_model) if name]

    @property
    def model(self) -> str:
        """The name that is sent to the endpoint, and that the record shows."""
        if self.place == "cpu":
            return self.card_id
        if self.place == "local":
            # A folder's path is not shown, since every visitor would see it.
            source = str(self.local_model)
            is_hub_id = _HUB_ID.fullmatch(source) and not Path(source).exists()
            return source if is_hub_id else self.label
        name = self.server_model if self.place == "server" else self.router_model
        return name or SEARCH

    @property
    def budget(self) -> TokenBudget:
        """The card's sizes, with a default for any that it does not state."""
        if self.context_tokens and self.max_tokens:
            return TokenBudget.of(self.context_tokens, self.max_tokens)
        # Weights that run here are most likely small, or from `physix train`.
        default = SMALL if self.place == "local" and not self.context_tokens else AMPLE
        default = replace(default, reply_tokens=self.max_tokens or default.reply_tokens)
        return default.within(self.context_tokens or default.context_tokens)

    @property
    def set_up(self) -> bool:
        """Whether the libraries or the server that it needs are there. Tokens are not checked."""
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
        _check_card(card, path)
    if SEARCH not in found:
        raise InputError(f"{path} needs a [{SEARCH}] table, for visitors without a token.")
    return found


def _check_card(card: Card, path: Path) -> None:
    if card.card_id != SEARCH and card.place == "search":
        raise InputError(
            f"[{card.card_id}] in {path} needs a server_model or a router_model, "
            "or a local_model or a cpu_model."
        )
    sizes = [size for size in (card.context_tokens, card.max_tokens) if size is not None]
    are_positive_integers = all(type(size) is int and size > 0 for size in sizes)
    if not are_positive_integers or card.budget.prompt_tokens < MIN_CONTEXT_TOKENS // 2:
        raise InputError(
            f"[{card.card_id}] in {path} needs whole numbers for context_tokens and "
            "max_tokens, that leave some 600 tokens or more for the prompt."
        )


def budget_for(model: str) -> TokenBudget:
    """The budget of the card that has a model of this name, or else the default one."""
    for card in cards().values():
        if any(name.lower() == model.lower() for name in card.remote_names):
            return card.budget
    return AMPLE


def other_card(asked: str, answered: str) -> Card | None:
    """The card whose model `answered` names, if that is not the model that was `asked` for.

    llama.cpp answers under any name with the one model it has loaded, and says which that was.
    """
    asked = _base_name(asked)
    answered = _base_name(answered)
    if asked in answered:
        return None
    for card in cards().values():
        for name in map(_base_name, card.remote_names):
            if name in answered and name not in asked:
                return card
    return None


def _base_name(model: str) -> str:
    """Gives "model" for "Org/Model:provider"."""
    return model.rpartition("/")[2].partition(":")[0].lower()


def can_run_models() -> bool:
    """Whether torch and transformers are installed."""
    return not extras.missing("local")


def on_zero_gpu() -> bool:
    """Whether this is a ZeroGPU Space, by the test that the `spaces` package uses."""
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
