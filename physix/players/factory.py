"""Making a player from a model's name, and choosing the endpoint and the token that it uses."""

import difflib
import re

from physix.errors import InputError
from physix.players.cards import SEARCH, Card, budget_for, cards
from physix.players.player import Player
from physix.players.remote.endpoint import (
    TOKEN_PAGE,
    Endpoint,
    clean_model,
    clean_token,
    clean_url,
    model_server,
    router_url,
    saved_token,
)
from physix.players.request import DEFAULT_TEMPERATURE, Sampling

BUILT_IN_PLAYERS = {
    "textbook": "Recites the textbook's law for the hint.",
    "guess": "Takes the textbook's law, and guesses its constants without reading the data.",
    "library": "Guesses among simple changes to the textbook's law, without reading the data.",
    "template": "Adds powers of the variables to the textbook's law, without reading the data.",
    "everything": "Fits one long sum of the usual terms.",
    "search-passive": "The search, with no experiments of its own.",
    "search-random": "The search, with experiments from random starts.",
    SEARCH: "No language model: a program that builds laws from the data.",
}
"""They need no model. Each but the search is a baseline, against which a score can be read."""

# A model's id on the router, with an optional provider: "Qwen/Qwen2.5-7B-Instruct:together".
_ROUTER_ID = re.compile(r"[\w.-]+/[\w.-]+(:[\w-]+)?")


def description_of(model: str) -> str:
    """A sentence on a built-in player or a card. It is empty for any other model."""
    if model in BUILT_IN_PLAYERS:
        return BUILT_IN_PLAYERS[model]
    card = cards().get(model)
    return card.description if card else ""


def make_player(
    model: str,
    *,
    base_url: str | None = None,
    token: str | None = None,
    temperature: float = DEFAULT_TEMPERATURE,
    use_saved_token: bool = False,
    max_tokens: int | None = None,
    reasoning_effort: str | None = None,
    seed: int | None = None,
) -> Player:
    """The player that `model` names.

    `model` is a preset id or an "org/name" id on the router, or with `base_url` any name that
    server knows. `token` goes to `base_url` or the router, never to the model server. With
    `use_saved_token`, the router falls back on the token that huggingface_hub has.

    `max_tokens` is the budget of a reply, thinking included, in place of the card's. `seed` is
    for sampling, in place of the episode's.
    """
    sampling = Sampling.checked(temperature, max_tokens, reasoning_effort, seed)
    model = clean_model(model)
    # Players are imported here, so that only the libraries of those in use are loaded.
    if model in BUILT_IN_PLAYERS:
        from physix.players.programs.baselines import baseline

        return baseline(model)

    card = None if base_url else cards().get(model)
    if card and not card.set_up:
        raise InputError(card.how_to_serve)
    if card and card.place in ("cpu", "local"):
        return in_process_player(card, sampling)

    endpoint = model_server() if card and card.place == "server" else None
    if endpoint is None:
        if not (card or base_url):
            _check_router_id(model)
        endpoint = endpoint_at(base_url, token, use_saved_token)
        if endpoint.place == "router" and not (endpoint.token or base_url):
            raise InputError(
                f"{card.label if card else model} needs a Hugging Face token. Make one with the "
                f"Inference Providers permission at {TOKEN_PAGE}, or use the model 'search'."
            )

    from physix.players.remote.player import LLMPlayer

    if card:
        return LLMPlayer(endpoint, card.model, card.budget, sampling)
    return LLMPlayer(endpoint, model, budget_for(model), sampling)


def in_process_player(card: Card, sampling: Sampling) -> Player:
    """The player of a card whose model runs in this process, on NumPy or on transformers."""
    from physix.players.in_process.player import InProcessPlayer

    if card.place == "cpu":
        from physix.players.in_process.numpy_backend import NumpyBackend

        return InProcessPlayer(card.model, NumpyBackend(card), card.budget, sampling)

    from physix.players.in_process.transformers_backend import TransformersBackend, usual_budget

    return InProcessPlayer(card.model, TransformersBackend(card), usual_budget(card), sampling)


def endpoint_at(
    base_url: str | None, token: str | None = None, use_saved_token: bool = False
) -> Endpoint:
    """The endpoint at `base_url`, or the router where that is blank."""
    url = clean_url(base_url) if base_url else router_url()
    token = clean_token(token)
    if url != router_url():
        return Endpoint("own", url, token)
    if use_saved_token and not token:
        token = clean_token(saved_token())
    return Endpoint("router", url, token)


def ready_models(use_saved_token: bool = False) -> list[str]:
    """The cards that can play with nothing typed. The built-in search is always among them."""
    has_token = use_saved_token and bool(saved_token())
    return [
        card.card_id
        for card in cards().values()
        if card.set_up and (card.place != "router" or has_token)
    ]


def default_model(use_saved_token: bool = False) -> str:
    """For the command: the first model that is ready and needs no download, or else the search."""
    for model in ready_models(use_saved_token):
        if cards()[model].place not in ("cpu", "search"):
            return model
    return SEARCH


def _check_router_id(model: str) -> None:
    if _ROUTER_ID.fullmatch(model):
        return
    similar = difflib.get_close_matches(model.lower(), cards(), n=1)
    suggestion = f"Did you mean '{similar[0]}'? " if similar else ""
    raise InputError(
        f"Unknown model '{model}'. {suggestion}"
        f"Use one of {', '.join(cards())}, an org/name id on the Hugging Face router, "
        "or a name together with the base URL of its server."
    )
