"""The options that several verbs share, and the player that they describe."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from physix.errors import InputError
from physix.players import make_player
from physix.players.factory import BUILT_IN_PLAYERS, default_model
from physix.players.player import Player
from physix.players.request import REASONING_EFFORTS
from physix.problems.catalogue import OWN_SYSTEMS, own_systems
from physix.search.named.catalogue import OWN_LAWS, laws

MODEL_HELP = (
    "physix-135m, smollm-135m, physix-3b, qwen-3b, qwen-7b, gpt-oss-120b, an org/name id on the "
    "Hugging Face router or, with --base-url, a model's name. "
    f"With no language model: {', '.join(BUILT_IN_PLAYERS)}."
)
BASE_URL_NEEDS_MODEL = "--base-url needs --model: the name of a model on that server."

Model = Annotated[str | None, Option(help=MODEL_HELP, show_default="one that needs no token")]
BaseUrl = Annotated[
    str | None,
    Option(help="An OpenAI-compatible server. If it needs a key, set PHYSIX_API_KEY."),
]
Temperature = Annotated[float, Option(help="The model's sampling temperature, 0 to 2.")]
MaxTokens = Annotated[
    int | None,
    Option(
        min=1, help="The budget of a reply, thinking included.", show_default="the model's card"
    ),
]
ReasoningEffort = Annotated[
    str | None,
    Option(
        help=f"How long it thinks: {', '.join(REASONING_EFFORTS)}.", show_default="the model's own"
    ),
]
MaxTurns = Annotated[int, Option(help="The turn budget, 1 to 32.")]
System = Annotated[str, Option(help="A system id; see `physix systems`.")]
Seed = Annotated[
    int | None, Option(help="Fixes constants, start and noise.", show_default="random")
]
Rules = Annotated[str, Option(help="classic, discovery or experiment.")]
Noise = Annotated[float, Option(help="Noise as a share of each curve's spread, 0 to 0.2.")]
Blind = Annotated[bool, Option("--blind", help="Hide the hint and the variables' names.")]
Plot = Annotated[Path | None, Option(help="Save a figure here: .png, .svg or .pdf.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]


def use_file(context: Context, variable: str, path: Path) -> None:
    """Add the user's file to a catalogue until the verb ends.

    The catalogue reads its path from the environment `variable`, which worker processes inherit.
    """
    earlier = os.environ.get(variable, "")
    context.find_root().call_on_close(lambda: os.environ.update({variable: earlier}))
    os.environ[variable] = str(path.absolute())


def _file_option(flag: str, variable: str, read: Callable[[], object], preset: str) -> Any:
    """An option that acts as it is parsed, so a verb need only declare it."""

    def add(context: Context, path: Path | None) -> Path | None:
        if path:
            use_file(context, variable, path)
            read()  # A faulty file is refused before the verb starts.
        return path

    return Option(flag, callback=add, help=f"Your own, written like presets/{preset}.toml.")


SystemsFile = Annotated[Path | None, _file_option("--systems", OWN_SYSTEMS, own_systems, "systems")]
LawsFile = Annotated[Path | None, _file_option("--laws", OWN_LAWS, laws, "laws")]


def api_key_for(base_url: str | None) -> str | None:
    """PHYSIX_API_KEY is sent only to a server that the user named."""
    return os.environ.get("PHYSIX_API_KEY") if base_url else None


def player_for(
    model: str | None,
    base_url: str | None,
    temperature: float,
    max_tokens: int | None = None,
    reasoning_effort: str | None = None,
) -> Player:
    if base_url and not model:
        raise InputError(BASE_URL_NEEDS_MODEL)
    return make_player(
        model or default_model(),
        base_url=base_url,
        token=api_key_for(base_url),
        temperature=temperature,
        use_saved_token=True,
        max_tokens=max_tokens,
        reasoning_effort=reasoning_effort,
    )
