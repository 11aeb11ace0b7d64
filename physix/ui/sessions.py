"""A visitor's work lives here, apart from any one connection. The page is a view of it.

Each browser tab draws a random id and keeps it. Under that id the server keeps the work, and the
latest state of every component that the visitor was shown. One stream sends the page what it
has not seen: everything after a reload, and what it missed after a lost connection.
"""

import asyncio
import itertools
import json
import logging
import math
import re
import secrets
import threading
import time
from bisect import bisect
from collections import Counter, OrderedDict
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

import gradio as gr

from physix.errors import InputError
from physix.ui import views

Item = TypeVar("Item")


class Store(Generic[Item]):
    """An item goes once it has not been used for `lifetime_s`.

    Past `max_items` the `owner` with the most loses the one unused for longest. Past `max_bytes`
    it loses its largest. So nobody can push out the work of a crowd.
    """

    def __init__(
        self,
        lifetime_s: float,
        max_items: int,
        max_bytes: float = math.inf,
        size: Callable[[Item], int] = lambda _: 0,
        on_drop: Callable[[Item], object] = lambda _: None,
        owner: Callable[[Item], tuple[str, str]] = lambda _: ("", ""),
    ) -> None:
        self.lifetime_s, self.max_items, self.max_bytes = lifetime_s, max_items, max_bytes
        self._size, self._on_drop, self._owner = size, on_drop, owner
        self._items: OrderedDict[str, tuple[Item, float]] = OrderedDict()
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._items)

    def add(self, item: Item) -> str:
        """Keep `item` under a new key, which cannot be guessed."""
        key = secrets.token_urlsafe(16)
        self.put(key, item)
        return key

    def put(self, key: str, item: Item) -> None:
        with self._lock:
            self._renew(key, item)
            self.sweep()

    def get(self, key: str) -> Item | None:
        """This counts as a use."""
        with self._lock:
            self._expire()
            if key not in self._items:
                return None
            return self._renew(key, self._items[key][0])

    def drop(self, key: str) -> None:
        with self._lock:
            if key in self._items:
                self._on_drop(self._items.pop(key)[0])

    def sweep(self) -> None:
        """Enforce the limits, on items that may have grown since they were put here."""
        with self._lock:
            self._expire()
            while len(self._items) > self.max_items:
                self.drop(self._greediest(dict.fromkeys(self._items, 1)))
            sizes = {key: self._size(item) for key, (item, _) in self._items.items()}
            while sum(sizes.values()) > self.max_bytes:
                self.drop(largest := self._greediest(sizes))
                del sizes[largest]

    def _greediest(self, weights: Mapping[str, int]) -> str:
        """The heaviest item of the heaviest owner: by address, and then by client."""
        owners = {key: self._owner(self._items[key][0]) for key in weights}
        totals: Counter[object] = Counter()
        for key, owner in owners.items():
            totals.update({owner[0]: weights[key], owner: weights[key]})
        return max(
            weights, key=lambda key: (totals[owners[key][0]], totals[owners[key]], weights[key])
        )

    def _renew(self, key: str, item: Item) -> Item:
        self._items[key] = item, time.monotonic()
        self._items.move_to_end(key)
        return item

    def _expire(self) -> None:
        for key, (_, used_at) in list(self._items.items()):
            if time.monotonic() - used_at < self.lifetime_s:
                break
            self.drop(key)


KEPT_S = 3600
MAX_VISITORS, MAX_BYTES = 500, 500_000_000
# Long enough for a reload on a slow line, and short enough not to spend tokens on nobody.
GRACE_S = 15.0
# Silence for much longer than this tells the page that its connection is dead.
PULSE_S = 5.0

BUG = "Something went wrong inside PhysiX, and the server's log has the details. Try again."
GONE = "This is no longer on the server, which has restarted or run out of room. Start anew."

Updates = Mapping[Any, Any]
"""For each component, its new value or a `gr.update`."""

log = logging.getLogger(__name__)

# Begun at the clock, so that a restarted server's changes are new to a page that stayed open.
_versions = itertools.count(time.time_ns() // 1000)


class Session:
    """One browser tab. For use on the event loop only."""

    def __init__(self, alert: gr.HTML) -> None:
        self.work: dict[Any, Any] = {}
        """Whatever the tabs keep. An object's `size`, in bytes, counts towards `MAX_BYTES`."""
        self._alert = alert
        self._screen: dict[tuple[int, str], tuple[int, Any]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._pages: set[asyncio.Event] = set()
        self._left_at = time.monotonic()

    @property
    def away_s(self) -> float:
        return 0.0 if self._pages else time.monotonic() - self._left_at

    @property
    def size(self) -> int:
        shown = sum(len(value) for _, value in self._screen.values() if isinstance(value, str))
        return shown + sum(getattr(work, "size", 0) for work in self.work.values())

    def show(self, updates: Updates) -> None:
        """Now, or whenever a page next asks. Values reach the browser as they are, as JSON."""
        version = next(_versions)
        for component, update in updates.items():
            props = update if isinstance(update, dict) else {"value": update}
            for name in props.keys() - {"__type__"}:
                self._screen[component._id, name] = version, props[name]
        for changed in self._pages:
            changed.set()

    def note(self, values: Mapping[Any, object]) -> None:
        """What the page already shows, since the visitor put it there. A reload gets it back."""
        for component, value in values.items():
            version, _ = self._screen.get((component._id, "value"), (1, None))
            self._screen[component._id, "value"] = version, value

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Work that outlasts the request, and ends if the visitor is forgotten."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._settle)
        return task

    def forget(self) -> None:
        for task in self._tasks:
            task.cancel()
        self.work.clear()
        self._screen.clear()

    async def changes(self, seen: int, stays: Callable[[], bool]) -> AsyncIterator[str]:
        """Lines of JSON for page.js, from version `seen` on, for as long as `stays()`."""
        changed, sent_at = asyncio.Event(), 0.0
        sent: dict[tuple[int, str], Any] = {}
        self._pages.add(changed)
        try:
            while stays():
                changed.clear()
                new = {key: value for key, (at, value) in self._screen.items() if at > seen}
                if new or time.monotonic() - sent_at > PULSE_S:
                    edits = [(*key, *_edit(sent.get(key), value)) for key, value in new.items()]
                    seen, sent_at = next(_versions), time.monotonic()
                    sent |= new
                    yield json.dumps({"version": seen, "edits": edits}) + "\n"
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        await changed.wait()
        finally:
            self._pages.remove(changed)
            self._left_at = time.monotonic()

    def _settle(self, task: asyncio.Task[Any]) -> None:
        self._tasks.remove(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A visitor's work failed", exc_info=error)
            self.show({self._alert: views.error_row(BUG)})


def _edit(old: object, new: object) -> tuple[object, int]:
    """What to send, and how much of the old text goes before it: replies grow at their end."""
    if not (isinstance(old, str) and isinstance(new, str)):
        return new, 0
    shared = bisect(range(len(old)), False, key=lambda last: not new.startswith(old[: last + 1]))
    # JavaScript counts in UTF-16.
    return new[shared:], len(old[:shared].encode("utf-16-le", "surrogatepass")) // 2


class Sessions:
    """Only a visitor who has done something takes a place, so page views push out no work."""

    def __init__(self, alert: gr.HTML) -> None:
        self.kept: Store[Session] = Store(
            KEPT_S, MAX_VISITORS, MAX_BYTES, lambda visitor: visitor.size, Session.forget
        )
        self._alert = alert
        self._known: WeakValueDictionary[str, Session] = WeakValueDictionary()

    def looking(self, key: object) -> Session:
        if not (isinstance(key, str) and re.fullmatch("[0-9a-f]{32}", key)):
            raise InputError("This request did not come from the page. Reload it.")
        return self._known.setdefault(key, Session(self._alert))

    def acting(self, key: str) -> Session:
        visitor = self.looking(key)
        if not self.kept.get(key):
            self.kept.put(key, visitor)
        return visitor
