"""Single requests to an OpenAI-compatible endpoint, bounded in size and holding no stray secret."""

import json
import ssl
from collections.abc import AsyncIterator, Awaitable
from functools import cache
from typing import Any

import httpx2
import openai

from physix.players.endpoint import Endpoint
from physix.players.faults import FEW_RETRIES, Fault, http_fault

# A reply of the length we ask for is a few kilobytes. The router's list of models is far longer.
MAX_REPLY_BYTES = 1_000_000
MAX_LIST_BYTES = 8_000_000
CONNECT_TIMEOUT_S = 10.0

# The SDK adds whatever the OPENAI_* variables hold, whoever the endpoint is. Only these go out.
_SENT_HEADERS = {
    "accept",
    "content-length",
    "content-type",
    "host",
    "user-agent",
    "x-stainless-raw-response",
}


class Connection:
    """Every failure is raised as a `Fault`. Deadlines and retries are the caller's."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._client = openai.AsyncOpenAI(
            base_url=endpoint.base_url,
            api_key="set in _choose_headers",
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT_S),
            http_client=httpx2.AsyncClient(
                verify=_tls_context(),
                follow_redirects=False,
                # A proxy could read the token in a plain request.
                trust_env=endpoint.base_url.startswith("https:"),
                event_hooks={"request": [self._choose_headers], "response": [self._limit_size]},
            ),
        )
        # The SDK imports these on first use, which would otherwise stall the event loop.
        self._completions = self._client.chat.completions.with_raw_response
        self._models = self._client.models.with_raw_response

    async def complete(self, model: str, **request: Any) -> dict[str, Any]:
        return await self._json(self._completions.create(model=model, **request), model)

    async def models(self) -> list[str]:
        listed = (await self._json(self._models.list(), "")).get("data")
        entries = listed if isinstance(listed, list) else []
        names = (entry.get("id") for entry in entries if isinstance(entry, dict))
        return [self.endpoint.redact(name) for name in names if isinstance(name, str)]

    async def close(self) -> None:
        await self._client.close()

    async def _json(self, request: Awaitable[Any], model: str) -> dict[str, Any]:
        # `from None` throughout: the SDK's exceptions carry the request.
        who = self.endpoint.name
        try:
            body = json.loads((await request).content)
        except openai.APIStatusError as error:
            retry_after = error.response.headers.get("retry-after")
            raise http_fault(
                self.endpoint, model, error.status_code, error.body, retry_after
            ) from None
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                remedy = "Check that it is running and that its address is right, then resume."
                raise Fault(f"{who} cannot be reached", remedy, FEW_RETRIES) from None
            cause = f"the connection to {who} dropped before the reply was complete"
            raise Fault(cause, "Resume to try again.", FEW_RETRIES) from None
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise Fault(
                f"{who} sent a web page or other text in place of a model's reply",
                "Check that the base URL is that of the API, which usually ends in /v1. If the "
                "server is still starting, wait, then resume.",
            )
        return body

    async def _choose_headers(self, request: httpx2.Request) -> None:
        for name in set(request.headers) - _SENT_HEADERS:
            del request.headers[name]
        # Uncompressed, so that the size limit counts what will be held in memory.
        request.headers["accept-encoding"] = "identity"
        if self.endpoint.token:
            request.headers["authorization"] = f"Bearer {self.endpoint.token}"

    async def _limit_size(self, response: httpx2.Response) -> None:
        limit = MAX_LIST_BYTES if response.request.method == "GET" else MAX_REPLY_BYTES
        if isinstance(response.stream, httpx2.AsyncByteStream):
            response.stream = _LimitedStream(response.stream, limit, self.endpoint.name)


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, limit: int, sender: str) -> None:
        self._stream, self._limit, self._sender = stream, limit, sender

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > self._limit:
                raise Fault(
                    f"{self._sender} sent a reply of more than {self._limit // 10**6} MB, "
                    "which is too large to read",
                    "Check that it honours max_tokens, then resume.",
                )
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


@cache
def _tls_context() -> ssl.SSLContext:
    """Shared, because loading the certificates is most of the cost of a client."""
    return httpx2.create_ssl_context()
