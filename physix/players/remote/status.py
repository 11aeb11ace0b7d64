"""Whether the model server is up. If it is a Space, the Hub is asked before the server itself."""

import asyncio
import os
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

import httpx2

from physix.players.remote.client import LOOKUP_TIMEOUT_S, list_models
from physix.players.remote.endpoint import Endpoint, model_server
from physix.players.remote.errors import MANY_RETRIES, EndpointError

_WAKING = "The model server is starting. That can take a few minutes."
# The most dash-separated words that the name of a Space's owner is assumed to have.
_MAX_OWNER_WORDS = 3


@dataclass(frozen=True)
class ServerStatus:
    state: Literal["not set up", "asleep", "waking", "ready", "unreachable"]
    detail: str
    models: tuple[str, ...] = ()


async def server_status() -> ServerStatus:
    """The state of the server at `PHYSIX_INFER_URL`."""
    server = model_server()
    if server is None:
        return ServerStatus("not set up", "PHYSIX_INFER_URL is not set.")
    # The Hub is asked first, since a request would wake a sleeping Space at its owner's cost.
    stage = await _space_stage(server)
    if stage == "SLEEPING":
        return ServerStatus("asleep", "Run wakes the model server, which takes a few minutes.")
    if stage in ("BUILDING", "APP_STARTING"):
        return ServerStatus("waking", _WAKING)
    if stage and not stage.startswith("RUNNING"):
        state = stage.lower().replace("_", " ")
        return ServerStatus("unreachable", f"Only its owner can restart the Space ({state}).")
    try:
        models = await list_models(server)
    except EndpointError as error:
        # Only a server that is busy or starting gets so many retries.
        if error.retries == MANY_RETRIES:
            return ServerStatus("waking", _WAKING)
        return ServerStatus("unreachable", f"{error.cause}.")
    return ServerStatus("ready", "The model server is up.", tuple(models))


def space_ids(base_url: str) -> list[str]:
    """The Spaces that `base_url` could belong to: its host joins owner and name with a dash."""
    stated = os.environ.get("PHYSIX_INFER_SPACE")
    if stated:
        return [stated]
    host = urlsplit(base_url).hostname or ""
    if not host.endswith(".hf.space"):
        return []
    words = host.removesuffix(".hf.space").split("-")
    ids = []
    for split in range(1, min(len(words), _MAX_OWNER_WORDS + 1)):
        owner = "-".join(words[:split])
        name = "-".join(words[split:])
        ids.append(f"{owner}/{name}")
    return ids


async def _space_stage(server: Endpoint) -> str | None:
    """The Hub's word for the Space's state. None if it is no Space, or the Hub does not say."""
    candidates = space_ids(server.base_url)
    if not candidates:
        return None
    try:
        return await asyncio.wait_for(asyncio.to_thread(_ask_hub, candidates), LOOKUP_TIMEOUT_S)
    except TimeoutError:
        return None


def _ask_hub(candidates: list[str]) -> str | None:
    """The stage of the first of these Spaces that the Hub knows."""
    from huggingface_hub import get_space_runtime

    for space_id in candidates:
        try:
            stage = get_space_runtime(space_id, token=False).stage
        except (OSError, ValueError, httpx2.HTTPError):
            continue
        return str(getattr(stage, "value", stage))
    return None
