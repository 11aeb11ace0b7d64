"""Requests to an OpenAI-compatible server through the openai SDK, with limits on time and size."""

import asyncio
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import httpx2

from physix.players.remote.endpoint import Endpoint
from physix.players.remote.error_body import json_or_text
from physix.players.remote.errors import (
    FEW_RETRIES,
    EndpointError,
    http_error,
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


@cache
def preload() -> tuple[type["AsyncOpenAI"], ssl.SSLContext]:
    """Load the SDK and the certificates. That takes most of a second, so it is done on demand."""
    import openai.resources.chat

    class IsolatedOpenAI(openai.AsyncOpenAI):
        """Sends no header from the OPENAI_* variables, which are not meant for any other server."""

        @property
        def default_headers(self) -> dict[str, str | openai.Omit]:
            # Uncompressed, so that the size limit counts what will be held in memory.
            return {
                "Accept-Encoding": "identity",
                "Content-Type": "application/json",
                "User-Agent": "physix",
            }

    return IsolatedOpenAI, httpx2.create_ssl_context()


class Client:
    """Raises `EndpointError` for every failure, and after `timeout_s` without a byte."""

    def __init__(self, endpoint: Endpoint, timeout_s: float | None = None) -> None:
        self.endpoint = endpoint
        self._timeout_s = timeout_s
        self._sdk: AsyncOpenAI | None = None

    async def complete(self, request: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """The chunks of a chat completion, or the whole of one from a server that cannot stream."""
        sdk = await self._connected()
        # The SDK's parsed stream is slower, and ends without an error when the connection is cut.
        completions = sdk.chat.completions.with_streaming_response
        with self._translating_errors(request["model"]):
            async with completions.create(**request, extra_headers=self._authorization) as raw:
                if not _is_stream(raw.http_response):
                    # The SDK's timeout is on each read, which a body that trickles never exceeds.
                    text = await asyncio.wait_for(raw.text(), self._timeout_s)
                    yield self._json_object(text)
                    return
                async for event in httpx2.EventSource(raw.http_response):
                    data = event.data.strip()
                    if data == "[DONE]":
                        return
                    if not data or event.event not in ("message", "error"):
                        continue
                    chunk = json_or_text(event.data)
                    if event.event == "error" or not isinstance(chunk, dict):
                        raise http_error(self.endpoint, request["model"], 200, chunk)
                    yield chunk
        # The stream ended without its "[DONE]".
        raise self._dropped()

    async def models(self) -> list[str]:
        entries = await self._get_list("/models", "data")
        names = [entry.get("id") for entry in entries]
        return [self.endpoint.redact(name) for name in names if isinstance(name, str)]

    async def ollama_context(self, model: str) -> int | None:
        """The context that Ollama has loaded `model` with, or None if it does not say."""
        url = f"{self.endpoint.base_url.removesuffix('/v1')}/api/ps"
        try:
            loaded = await asyncio.wait_for(self._get_list(url, "models"), LOOKUP_TIMEOUT_S)
        except (EndpointError, TimeoutError):
            return None
        for entry in loaded:
            name = str(entry.get("name")).lower()
            size = entry.get("context_length")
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

    async def _get_list(self, url: str, key: str) -> list[dict[str, Any]]:
        """The objects that are listed under `key` in the JSON at `url`."""
        sdk = await self._connected()
        with self._translating_errors(""):
            options: Any = {"headers": self._authorization}
            answer = await sdk.get(url, cast_to=httpx2.Response, options=options)
            entries = self._json_object(answer.text).get(key)
        if not isinstance(entries, list):
            return []
        return [entry for entry in entries if isinstance(entry, dict)]

    @contextmanager
    def _translating_errors(self, model: str) -> Iterator[None]:
        """Turns the exceptions of the SDK and of httpx2 into `EndpointError`."""
        import openai

        # `from None` throughout: the library's exceptions carry the request, with its token.
        try:
            yield
        except openai.APIStatusError as error:
            body = json_or_text(error.response.text)
            retry_after = error.response.headers.get("retry-after")
            raise http_error(self.endpoint, model, error.status_code, body, retry_after) from None
        except openai.APIConnectionError as error:
            raise self._connection_error(error.__cause__) from None
        except (httpx2.RequestError, TimeoutError) as error:
            raise self._connection_error(error) from None

    def _connection_error(self, error: BaseException | None) -> EndpointError:
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            cause = f"{self.endpoint.name} cannot be reached"
            remedy = "Check that it is running and that its address is right, then resume."
            return EndpointError(cause, remedy, FEW_RETRIES)
        if isinstance(error, httpx2.TimeoutException | TimeoutError):
            return timeout_error(self.endpoint, self._timeout_s or 0)
        return self._dropped()

    def _json_object(self, text: str) -> dict[str, Any]:
        match json_or_text(text):
            case dict(body):
                return body
            # Some servers wrap an error in a list.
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
        if _is_stream(response):
            limit = MAX_STREAM_BYTES
        elif response.request.method == "GET":
            limit = MAX_LIST_BYTES
        else:
            limit = MAX_REPLY_BYTES
        if isinstance(response.stream, httpx2.AsyncByteStream):
            response.stream = _LimitedStream(response.stream, limit, self.endpoint)


class _LimitedStream(httpx2.AsyncByteStream):
    """A response's body, which raises `EndpointError` once it has passed `limit` bytes."""

    def __init__(self, stream: httpx2.AsyncByteStream, limit: int, sender: Endpoint) -> None:
        self._stream = stream
        self._limit = limit
        self._sender = sender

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
