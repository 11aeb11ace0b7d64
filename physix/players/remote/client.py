"""Requests to an OpenAI-compatible server through the openai SDK, and whether it is up."""

import asyncio
import os
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

import httpx2

from physix.players.remote.endpoint import Endpoint, model_server
from physix.players.remote.errors import (
    FEW_RETRIES,
    MANY_RETRIES,
    EndpointError,
    http_error,
    parsed,
    size_error,
    timeout_error,
)

if TYPE_CHECKING:
    from openai import AsyncOpenAI

MAX_REPLY_BYTES = 1_000_000
# The router's list of models is far longer than a reply.
MAX_LIST_BYTES = 8_000_000
# Each token comes wrapped in some 300 bytes.
MAX_STREAM_BYTES = 64_000_000
CONNECT_TIMEOUT_S = 10.0
LOOKUP_TIMEOUT_S = 8.0

_WAKING = "The model server is starting. That can take a few minutes."


@cache
def preload() -> tuple[type["AsyncOpenAI"], ssl.SSLContext]:
    """The SDK and the certificates. They take most of a second, which only a model's users pay."""
    import openai.resources.chat

    class IsolatedOpenAI(openai.AsyncOpenAI):
        """Sends no header from the OPENAI_* variables, which are not meant for any other server."""

        @property
        def default_headers(self) -> dict[str, str | openai.Omit]:
            # Uncompressed, so that the size limit counts what will be held in memory.
            plain = {"Accept-Encoding": "identity", "Content-Type": "application/json"}
            return {**plain, "User-Agent": "physix"}

    return IsolatedOpenAI, httpx2.create_ssl_context()


class Client:
    """Raises `EndpointError` for every failure, and after `timeout_s` without a byte."""

    def __init__(self, endpoint: Endpoint, timeout_s: float | None = None) -> None:
        self.endpoint = endpoint
        self._timeout_s = timeout_s
        self._sdk: AsyncOpenAI | None = None

    async def complete(self, request: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """The chunks of a chat completion, or the whole of one from a server that cannot stream."""
        completions = (await self._connected()).chat.completions.with_streaming_response
        # The SDK's own stream is slower, and ends without an error when the connection is cut.
        with self._translating_errors(request["model"]):
            async with completions.create(**request, extra_headers=self._authorization) as raw:
                if not _is_stream(raw.http_response):
                    # The SDK's timeout is on each read, which a body that trickles never exceeds.
                    yield self._object(await asyncio.wait_for(raw.text(), self._timeout_s))
                    return
                async for event in httpx2.EventSource(raw.http_response):
                    if event.data.strip() == "[DONE]":
                        return
                    if event.data.strip() and event.event in ("message", "error"):
                        chunk = parsed(event.data)
                        if event.event == "error" or not isinstance(chunk, dict):
                            raise http_error(self.endpoint, request["model"], 200, chunk)
                        yield chunk
        raise self._dropped()

    async def models(self) -> list[str]:
        names = (entry.get("id") for entry in await self._list("/models", "data"))
        return [self.endpoint.redact(name) for name in names if isinstance(name, str)]

    async def ollama_context(self, model: str) -> int | None:
        """The context that Ollama has loaded `model` with, if it will say."""
        try:
            url = f"{self.endpoint.base_url.removesuffix('/v1')}/api/ps"
            loaded = await asyncio.wait_for(self._list(url, "models"), LOOKUP_TIMEOUT_S)
        except (EndpointError, TimeoutError):
            return None
        for entry in loaded:
            name, size = str(entry.get("name")).lower(), entry.get("context_length")
            if model.lower() in (name, name.removesuffix(":latest")) and isinstance(size, int):
                return size
        return None

    async def close(self) -> None:
        if self._sdk:
            await self._sdk.close()

    @property
    def _authorization(self) -> dict[str, Any]:
        import openai

        token = self.endpoint.token
        return {"Authorization": f"Bearer {token}" if token else openai.omit}

    async def _connected(self) -> "AsyncOpenAI":
        self._sdk = self._sdk or await asyncio.to_thread(self._build)
        return self._sdk

    def _build(self) -> "AsyncOpenAI":
        sdk, certificates = preload()
        return sdk(
            base_url=self.endpoint.base_url,
            # The SDK insists on a key. Each request sets or omits the header for itself.
            api_key="unused",
            max_retries=0,
            timeout=httpx2.Timeout(self._timeout_s, connect=CONNECT_TIMEOUT_S),
            http_client=httpx2.AsyncClient(
                verify=certificates,
                follow_redirects=False,
                # A proxy could read the token in a plain request.
                trust_env=self.endpoint.base_url.startswith("https:"),
                event_hooks={"response": [self._limit_size]},
            ),
        )

    async def _list(self, url: str, key: str) -> list[dict[str, Any]]:
        sdk = await self._connected()
        with self._translating_errors(""):
            options: Any = {"headers": self._authorization}
            answer = await sdk.get(url, cast_to=httpx2.Response, options=options)
            listed = self._object(answer.text).get(key)
        return [each for each in listed if type(each) is dict] if type(listed) is list else []

    @contextmanager
    def _translating_errors(self, model: str) -> Iterator[None]:
        import openai

        # `from None` throughout: the library's exceptions carry the request, with its token.
        try:
            yield
        except openai.APIStatusError as error:
            body, pause = parsed(error.response.text), error.response.headers.get("retry-after")
            raise http_error(self.endpoint, model, error.status_code, body, pause) from None
        except (openai.APIConnectionError, httpx2.RequestError, TimeoutError) as error:
            match error.__cause__ if isinstance(error, openai.APIError) else error:
                case httpx2.ConnectError() | httpx2.ConnectTimeout():
                    cause = f"{self.endpoint.name} cannot be reached"
                    remedy = "Check that it is running and that its address is right, then resume."
                    raise EndpointError(cause, remedy, FEW_RETRIES) from None
                case httpx2.TimeoutException() | TimeoutError():
                    raise timeout_error(self.endpoint, self._timeout_s or 0) from None
            raise self._dropped() from None

    def _object(self, text: str) -> dict[str, Any]:
        match parsed(text):
            case dict(body):
                return body
            case [dict(first), *_] if "error" in first:
                return first
        raise EndpointError(
            f"{self.endpoint.name} sent a web page or other text in place of a model's reply",
            "Check that the base URL is that of the API, which usually ends in /v1. If the "
            "server is still starting, wait, then resume.",
        )

    def _dropped(self) -> EndpointError:
        cause = f"the connection to {self.endpoint.name} dropped before the reply was complete"
        return EndpointError(cause, "Resume to try again.", FEW_RETRIES)

    async def _limit_size(self, response: httpx2.Response) -> None:
        limit = MAX_LIST_BYTES if response.request.method == "GET" else MAX_REPLY_BYTES
        limit = MAX_STREAM_BYTES if _is_stream(response) else limit
        if isinstance(response.stream, httpx2.AsyncByteStream):
            response.stream = _LimitedStream(response.stream, limit, self.endpoint)


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, limit: int, sender: Endpoint) -> None:
        self._stream, self._limit, self._sender = stream, limit, sender

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > self._limit:
                raise size_error(self._sender, self._limit)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _is_stream(response: httpx2.Response) -> bool:
    content_type = response.headers.get("content-type", "").lower()
    return response.is_success and "text/event-stream" in content_type


@dataclass(frozen=True)
class ServerStatus:
    state: Literal["not set up", "asleep", "waking", "ready", "unreachable"]
    detail: str
    models: tuple[str, ...] = ()


async def list_models(endpoint: Endpoint) -> list[str]:
    """The names that `endpoint` lists. Raises `PlayerError` if it does not answer."""
    client = Client(endpoint)
    try:
        async with asyncio.timeout(LOOKUP_TIMEOUT_S):
            return await client.models()
    except TimeoutError:
        cause = f"no list of models came from {endpoint.name} within {LOOKUP_TIMEOUT_S:g} s"
        raise EndpointError(cause, "Check that it is running.") from None
    finally:
        await client.close()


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
        return ServerStatus("ready", "The model server is up.", tuple(await list_models(server)))
    except EndpointError as error:
        if error.retries == MANY_RETRIES:
            return ServerStatus("waking", _WAKING)
        return ServerStatus("unreachable", f"{error.cause}.")


def space_ids(base_url: str) -> list[str]:
    """The Spaces that `base_url` could belong to: its host joins owner and name with a dash."""
    if named := os.environ.get("PHYSIX_INFER_SPACE"):
        return [named]
    host = urlsplit(base_url).hostname or ""
    if not host.endswith(".hf.space"):
        return []
    words = host.removesuffix(".hf.space").split("-")
    return [f"{'-'.join(words[:i])}/{'-'.join(words[i:])}" for i in range(1, min(len(words), 4))]


async def _space_stage(server: Endpoint) -> str | None:
    """None if the server is no Space, or the Hub does not say."""

    def ask_the_hub(candidates: list[str]) -> str | None:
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
