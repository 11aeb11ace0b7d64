"""Things kept in memory between requests: for a limited time, and within a limited size."""

import math
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Store(Generic[Item]):
    """An item goes once it has not been used for `lifetime_s`.

    Past `max_items` the one unused for longest goes. Past `max_bytes` the largest does, so that
    one large upload cannot push out the small work of a crowd.
    """

    def __init__(
        self,
        lifetime_s: float,
        max_items: int,
        max_bytes: float = math.inf,
        size: Callable[[Item], int] = lambda _: 0,
        on_drop: Callable[[Item], object] = lambda _: None,
    ) -> None:
        self.lifetime_s, self.max_items, self.max_bytes = lifetime_s, max_items, max_bytes
        self._size, self._on_drop = size, on_drop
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
                self.drop(next(iter(self._items)))
            sizes = {key: self._size(item) for key, (item, _) in self._items.items()}
            while sum(sizes.values()) > self.max_bytes:
                largest = max(sizes, key=sizes.__getitem__)
                self.drop(largest)
                del sizes[largest]

    def _renew(self, key: str, item: Item) -> Item:
        self._items[key] = item, time.monotonic()
        self._items.move_to_end(key)
        return item

    def _expire(self) -> None:
        for key, (_, used_at) in list(self._items.items()):
            if time.monotonic() - used_at < self.lifetime_s:
                break
            self.drop(key)
