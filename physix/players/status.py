"""What a server offers and whether it is up. It informs, and never blocks a run."""

import asyncio
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from physix.errors import PlayerError
from physix.players.endpoint import Endpoint, model_server
from physix.players.faults import MANY_RETRIES, Fault

if TYPE_CHECKING:
    from physix.players.connection import Connection

LOOKUP_TIMEOUT_S = 8.0

State = Literal["not set up", "asleep", "waking", "ready", "unreachable"]

_WAKING = "The model server is starting. That can take a few minutes."
_WAKING_STAGES = {"BUILDING", "APP_STARTING"}


@dataclass(frozen=True)
class ServerStatus:
    state: State
    detail: str
    models: tuple[str, ...] = ()


async def list_models(endpoint: Endpoint) -> list[str]:
    """The names that `endpoint` lists. Raises `PlayerError` if it does not answer."""
    # In a thread, since the first connection imports httpx2 and loads certificates.
    connection = await asyncio.to_thread(_connect, endpoint)
    try:
        async with asyncio.timeout(LOOKUP_TIMEOUT_S):
            return await connection.models()
    except TimeoutError:
        raise PlayerError(
            f"No list of models came from {endpoint.name} within {LOOKUP_TIMEOUT_S:g} s."
        ) from None
    finally:
        await connection.close()


async def server_status() -> ServerStatus:
    """The state of the server at `PHYSIX_INFER_URL`."""
    server = model_server()
    if server is None:
        return ServerStatus("not set up", "PHYSIX_INFER_URL is not set.")
    # The Hub is asked first, since a request would wake a sleeping Space at its owner's cost.
    stage = await _space_stage(server)
    if stage == "SLEEPING":
        return ServerStatus("asleep", "Run wakes the model server, which takes a few minutes.")
    if stage in _WAKING_STAGES:
        return ServerStatus("waking", _WAKING)
    if stage and not stage.startswith("RUNNING"):
        state = stage.lower().replace("_", " ")
        return ServerStatus("unreachable", f"Only its owner can restart the Space ({state}).")
    try:
        return ServerStatus("ready", "The model server is up.", tuple(await list_models(server)))
    except PlayerError as error:
        if isinstance(error, Fault) and error.retries == MANY_RETRIES:
            return ServerStatus("waking", _WAKING)
        return ServerStatus(
            "unreachable", f"{error.cause}." if isinstance(error, Fault) else str(error)
        )


def space_ids(base_url: str) -> list[str]:
    """The Spaces that `base_url` could belong to: its host joins owner and name with a dash."""
    if named := os.environ.get("PHYSIX_INFER_SPACE"):
        return [named]
    host = urlsplit(base_url).hostname or ""
    if not host.endswith(".hf.space"):
        return []
    words = host.removesuffix(".hf.space").split("-")
    return [f"{'-'.join(words[:i])}/{'-'.join(words[i:])}" for i in range(1, min(len(words), 4))]


def _connect(endpoint: Endpoint) -> "Connection":
    from physix.players.connection import Connection

    return Connection(endpoint)


async def _space_stage(server: Endpoint) -> str | None:
    """None if the server is no Space, or the Hub does not say."""

    def ask_the_hub(candidates: list[str]) -> str | None:
        import httpx2
        from huggingface_hub import get_space_runtime

        for space_id in candidates:
            try:
                stage = get_space_runtime(space_id, token=False).stage
            except (OSError, ValueError, httpx2.HTTPError):
                continue
            return str(getattr(stage, "value", stage))
        return None

    if not (candidates := space_ids(server.base_url)):
        return None
    try:
        return await asyncio.wait_for(asyncio.to_thread(ask_the_hub, candidates), LOOKUP_TIMEOUT_S)
    except TimeoutError:
        return None
