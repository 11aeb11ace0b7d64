"""A fair share of the server for each caller of the API."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import NamedTuple
from weakref import WeakValueDictionary

import gradio as gr

from physix.errors import InputError

# Of all places. A class shares one address, but a greedy program can pass for many clients.
_CLIENT_SHARE, _ADDRESS_SHARE = 0.25, 0.75
_FEWEST_CALLS = 4


class Caller(NamedTuple):
    address: str
    """As the proxy in front saw it. Empty without one."""
    client: str


NOBODY = Caller("", "")


def caller_of(request: gr.Request) -> Caller:
    # Entries further left are whatever the caller chose to send.
    forwarded = request.headers.get("x-forwarded-for", "").rpartition(",")[2].strip()
    return Caller(forwarded, request.session_hash or "")


class Quotas:
    def __init__(self, places: int) -> None:
        self._per_client = max(_FEWEST_CALLS, round(_CLIENT_SHARE * places))
        self._per_address = max(_FEWEST_CALLS, round(_ADDRESS_SHARE * places))
        self._calls: Counter[Caller | str] = Counter()
        self._cores: WeakValueDictionary[Caller, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, caller: Caller, computes: bool) -> AsyncIterator[None]:
        """A caller's calls that keep a core busy run one at a time. One too many is refused."""
        crowded = caller.address and self._calls[caller.address] >= self._per_address
        if crowded or self._calls[caller] >= self._per_client:
            most = self._per_address if crowded else self._per_client
            raise InputError(f"You have {most} calls open, which is your share. Let some finish.")
        own: Counter[Caller | str] = Counter([caller, caller.address])
        self._calls += own
        try:
            async with (
                self._cores.setdefault(caller, asyncio.Lock()) if computes else nullcontext()
            ):
                yield
        finally:
            self._calls -= own
