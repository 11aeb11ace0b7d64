"""Each visitor's session: their work, and what their page shows. It outlasts any one connection.

Each browser tab draws a random id and keeps it. Under that id the server keeps the work, and the
latest state of every component that the visitor was shown. One stream sends the page what it
has not seen: everything after a reload, and what it missed after a lost connection.
"""

import asyncio
import itertools
import json
import logging
import re
import time
from bisect import bisect
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import gradio as gr

from physix.errors import InputError
from physix.ui import views
from physix.ui.store import Store

KEPT_S = 3600
MAX_VISITORS = 500
MAX_BYTES = 500_000_000
# How long a model plays on after its page has gone. It is enough for a reload on a slow line.
GRACE_S = 15.0
# The stream sends a line at least this often, so that the page can tell a dead connection.
HEARTBEAT_S = 5.0

BUG = "Something went wrong inside PhysiX, and the server's log has the details. Try again."
GONE = "This is no longer on the server, which has restarted or run out of room. Start anew."

Updates = Mapping[Any, Any]
"""For each component, its new value or a `gr.update`."""

log = logging.getLogger(__name__)

# Starts from the clock, so that a restarted server's changes are new to a page that stayed open.
_versions = itertools.count(time.time_ns() // 1000)
# Newer than the version 0 that a reloaded page has seen, and older than any from `_versions`.
_ONLY_AFTER_RELOAD = 1

_PropertyKey = tuple[int, str]
"""A component's id, and the name of one of its properties, such as "value" or "visible"."""


class _Versioned(NamedTuple):
    version: int
    value: Any


class Session:
    """One browser tab. For use on the event loop only."""

    def __init__(self, alert: gr.HTML) -> None:
        self.work: dict[Any, Any] = {}
        """Whatever the tabs keep. An object's `size`, in bytes, counts towards `MAX_BYTES`."""
        self._alert = alert
        self._screen: dict[_PropertyKey, _Versioned] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._streams: set[asyncio.Event] = set()
        """For each open stream, an event that wakes it."""
        self._left_at = time.monotonic()

    @property
    def away_s(self) -> float:
        """For how long no page has been connected."""
        return 0.0 if self._streams else time.monotonic() - self._left_at

    @property
    def size(self) -> int:
        shown = sum(len(value) for _, value in self._screen.values() if isinstance(value, str))
        return shown + sum(getattr(work, "size", 0) for work in self.work.values())

    def show(self, updates: Updates) -> None:
        """Send `updates` now, or when a page next connects. Values go as JSON, unprocessed."""
        version = next(_versions)
        for component, update in updates.items():
            properties = update if isinstance(update, dict) else {"value": update}
            for name in properties.keys() - {"__type__"}:
                self._screen[component._id, name] = _Versioned(version, properties[name])
        for changed in self._streams:
            changed.set()

    def keep_for_reload(self, values: Mapping[Any, object]) -> None:
        """Record values that the visitor entered, without sending them to the page again."""
        for component, value in values.items():
            key = (component._id, "value")
            version = self._screen[key].version if key in self._screen else _ONLY_AFTER_RELOAD
            self._screen[key] = _Versioned(version, value)

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Start a task that outlasts the request, and is cancelled by `forget`."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_task_done)
        return task

    def forget(self) -> None:
        for task in self._tasks:
            task.cancel()
        self.work.clear()
        self._screen.clear()

    async def changes(self, seen: int, keep_streaming: Callable[[], bool]) -> AsyncIterator[str]:
        """Lines of JSON for static/connection.js, with every change after the version `seen`."""
        changed = asyncio.Event()
        sent: dict[_PropertyKey, Any] = {}
        sent_at = 0.0
        self._streams.add(changed)
        try:
            while keep_streaming():
                changed.clear()
                unseen = {
                    key: value for key, (version, value) in self._screen.items() if version > seen
                }
                if unseen or time.monotonic() - sent_at > HEARTBEAT_S:
                    edits = [_edit(key, sent.get(key), value) for key, value in unseen.items()]
                    seen = next(_versions)
                    sent_at = time.monotonic()
                    sent |= unseen
                    yield json.dumps({"version": seen, "edits": edits}) + "\n"
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        await changed.wait()
        finally:
            self._streams.remove(changed)
            self._left_at = time.monotonic()

    def _on_task_done(self, task: asyncio.Task[Any]) -> None:
        self._tasks.remove(task)
        error = None if task.cancelled() else task.exception()
        if error:
            log.error("A visitor's work failed", exc_info=error)
            self.show({self._alert: views.error_row(BUG)})


class _Edit(NamedTuple):
    """Sent as a JSON array."""

    component_id: int
    name: str
    value: object
    kept_length: int
    """How much of the property's old text goes before `value`."""


def _edit(key: _PropertyKey, old: object, new: object) -> _Edit:
    """Of a text, only the end that differs is sent, since replies grow at their end."""
    if not (isinstance(old, str) and isinstance(new, str)):
        return _Edit(*key, value=new, kept_length=0)
    common = _common_prefix_length(old, new)
    # JavaScript counts in UTF-16 code units.
    kept_length = len(old[:common].encode("utf-16-le", "surrogatepass")) // 2
    return _Edit(*key, value=new[common:], kept_length=kept_length)


def _common_prefix_length(old: str, new: str) -> int:
    """By binary search, which compares long texts faster than a loop over their characters."""

    def differs_by(index: int) -> bool:
        return not new.startswith(old[: index + 1])

    return bisect(range(len(old)), False, key=differs_by)


class Sessions:
    """A session is stored only once its visitor acts, so that mere page views push out no work."""

    def __init__(self, alert: gr.HTML) -> None:
        self.kept: Store[Session] = Store(
            lifetime_s=KEPT_S,
            max_items=MAX_VISITORS,
            max_bytes=MAX_BYTES,
            size=lambda visitor: visitor.size,
            on_drop=Session.forget,
        )
        self._alert = alert
        self._alive: WeakValueDictionary[str, Session] = WeakValueDictionary()

    def for_viewing(self, key: object) -> Session:
        """The session with this id. A new one lasts only while something refers to it."""
        # The page draws an id of 32 hexadecimal digits.
        if not (isinstance(key, str) and re.fullmatch("[0-9a-f]{32}", key)):
            raise InputError("This request did not come from the page. Reload it.")
        return self._alive.setdefault(key, Session(self._alert))

    def for_acting(self, key: str) -> Session:
        """The session with this id, which is stored or renewed."""
        visitor = self.for_viewing(key)
        if not self.kept.get(key):
            self.kept.put(key, visitor)
        return visitor
