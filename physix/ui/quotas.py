"""Limits how many API calls each client, and each network address, may have open at once."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple
from weakref import WeakValueDictionary

import gradio as gr

from physix.errors import InputError

# Shares of the server's slots. An address gets more than a client, since a classroom shares one.
# It has a limit too, since one program can pose as many clients.
_CLIENT_SHARE = 0.25
_ADDRESS_SHARE = 0.75
_MIN_CALLS = 4


class Caller(NamedTuple):
    address: str
    """As the proxy in front saw it. Empty without one."""
    client: str
    """Gradio's session hash."""


NOBODY = Caller("", "")


def caller_of(request: gr.Request) -> Caller:
    # Entries further left are whatever the caller chose to send.
    forwarded = request.headers.get("x-forwarded-for", "").rpartition(",")[2].strip()
    return Caller(forwarded, request.session_hash or "")


class Quotas:
    def __init__(self, slots: int) -> None:
        self._per_client = max(_MIN_CALLS, round(_CLIENT_SHARE * slots))
        self._per_address = max(_MIN_CALLS, round(_ADDRESS_SHARE * slots))
        self._open_calls: Counter[Caller | str] = Counter()
        """Each call is counted under its caller, and under its address."""
        self._cpu_locks: WeakValueDictionary[Caller, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def admit(self, caller: Caller, uses_cpu: bool) -> AsyncIterator[None]:
        """Count one open call, or raise `InputError` if it is over a limit.

        A caller's calls that use the CPU run one at a time.
        """
        if caller.address:
            _check_limit(self._open_calls[caller.address], self._per_address)
        _check_limit(self._open_calls[caller], self._per_client)
        this_call: Counter[Caller | str] = Counter([caller, caller.address])
        self._open_calls += this_call
        try:
            if uses_cpu:
                async with self._cpu_locks.setdefault(caller, asyncio.Lock()):
                    yield
            else:
                yield
        finally:
            self._open_calls -= this_call


def _check_limit(open_calls: int, limit: int) -> None:
    if open_calls >= limit:
        raise InputError(f"You have {limit} calls open, which is your share. Let some finish.")
