"""Single requests to an OpenAI-compatible endpoint, bounded in size and holding no stray secret."""

import asyncio
import json
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import httpx2

from physix.players.endpoint import Endpoint
from physix.players.faults import FEW_RETRIES, Fault, http_fault, silence, too_large

MAX_REPLY_BYTES = 1_000_000
# The router's list of models is far longer than a reply.
MAX_LIST_BYTES = 8_000_000
# Each token comes wrapped in some 300 bytes.
MAX_STREAM_BYTES = 64_000_000
CONNECT_TIMEOUT_S = 10.0


class Connection:
    """Every failure is raised as a `Fault`, and so is a silence of `silence_s`."""

    def __init__(self, endpoint: Endpoint, silence_s: float | None = None) -> None:
        self.endpoint = endpoint
        self._silence_s = silence_s
        # Uncompressed, so that the size limit counts what will be held in memory.
        headers = {"accept-encoding": "identity", "user-agent": "physix"}
        if endpoint.token:
            headers["authorization"] = f"Bearer {endpoint.token}"
        self._client = httpx2.AsyncClient(
            headers=headers,
            timeout=httpx2.Timeout(silence_s, connect=CONNECT_TIMEOUT_S),
            verify=_tls_context(),
            follow_redirects=False,
            # A proxy could read the token in a plain request.
            trust_env=endpoint.base_url.startswith("https:"),
        )

    async def complete(self, request: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """The chunks of a chat completion, or the whole of one from a server that cannot stream."""
        url = f"{self.endpoint.base_url}/chat/completions"
        async with self._open(url, request) as response:
            if "text/event-stream" not in response.headers.get("content-type", "").lower():
                yield self._object(await self._body(response, MAX_REPLY_BYTES))
                return
            self._limit_size(response, MAX_STREAM_BYTES)
            async for event in httpx2.EventSource(response):
                if event.data.strip() == "[DONE]":
                    return
                if event.data.strip() and event.event in ("message", "error"):
                    chunk = _parsed(event.data)
                    if event.event == "error" or not isinstance(chunk, dict):
                        raise http_fault(self.endpoint, request["model"], 200, chunk)
                    yield chunk
            raise self._dropped()

    async def models(self) -> list[str]:
        listed = (await self._get(f"{self.endpoint.base_url}/models")).get("data")
        names = (entry.get("id") for entry in _objects(listed))
        return [self.endpoint.redact(name) for name in names if isinstance(name, str)]

    async def ollama_context(self, model: str) -> int | None:
        """The context that Ollama has loaded `model` with, if it will say."""
        try:
            loaded = await self._get(f"{self.endpoint.base_url.removesuffix('/v1')}/api/ps")
        except Fault:
            return None
        for entry in _objects(loaded.get("models")):
            name, size = str(entry.get("name")).lower(), entry.get("context_length")
            if model.lower() in (name, name.removesuffix(":latest")) and isinstance(size, int):
                return size
        return None

    async def close(self) -> None:
        await self._client.aclose()

    async def _get(self, url: str) -> dict[str, Any]:
        async with self._open(url) as response:
            return self._object(await self._body(response, MAX_LIST_BYTES))

    @asynccontextmanager
    async def _open(
        self, url: str, request: dict[str, Any] | None = None
    ) -> AsyncIterator[httpx2.Response]:
        # `from None` throughout: the library's exceptions carry the request.
        method, model = ("POST", request["model"]) if request else ("GET", "")
        try:
            async with self._client.stream(method, url, json=request) as response:
                if not response.is_success:
                    body = await self._body(response, MAX_REPLY_BYTES)
                    pause = response.headers.get("retry-after")
                    raise http_fault(self.endpoint, model, response.status_code, body, pause)
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.InvalidURL):
            remedy = "Check that it is running and that its address is right, then resume."
            raise Fault(f"{self.endpoint.name} cannot be reached", remedy, FEW_RETRIES) from None
        except (httpx2.TimeoutException, TimeoutError):
            raise silence(self.endpoint, self._silence_s or 0) from None
        except httpx2.RequestError:
            raise self._dropped() from None

    async def _body(self, response: httpx2.Response, limit: int) -> object:
        self._limit_size(response, limit)
        # The client's deadline is on each read, which a body that trickles never exceeds.
        async with asyncio.timeout(self._silence_s):
            await response.aread()
        return _parsed(response.text)

    def _object(self, body: object) -> dict[str, Any]:
        match body:
            case dict():
                return body
            case [dict(first), *_] if "error" in first:
                return first
        raise Fault(
            f"{self.endpoint.name} sent a web page or other text in place of a model's reply",
            "Check that the base URL is that of the API, which usually ends in /v1. If the "
            "server is still starting, wait, then resume.",
        )

    def _dropped(self) -> Fault:
        cause = f"the connection to {self.endpoint.name} dropped before the reply was complete"
        return Fault(cause, "Resume to try again.", FEW_RETRIES)

    def _limit_size(self, response: httpx2.Response, limit: int) -> None:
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
                raise too_large(self._sender, self._limit)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _parsed(text: str) -> object:
    """As JSON, or else as it is."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _objects(listed: object) -> list[dict[str, Any]]:
    return (
        [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    )


@cache
def _tls_context() -> ssl.SSLContext:
    """Shared, because loading the certificates is most of the cost of a client."""
    return httpx2.create_ssl_context()
