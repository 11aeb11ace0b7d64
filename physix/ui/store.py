"""An in-memory store whose items expire, with limits on their number and their total size."""

import math
import secrets
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from physix.ui.quotas import NOBODY, Caller

Item = TypeVar("Item")


class Store(Generic[Item]):
    """An item is dropped once it has not been used for `lifetime_s`.

    Over `max_items`, the owner with the most items loses its least recently used one. Over
    `max_bytes`, the owner with the most bytes loses its largest. So one caller cannot push out
    the work of many. Safe to use from several threads.
    """

    def __init__(
        self,
        lifetime_s: float,
        max_items: int,
        max_bytes: float = math.inf,
        size: Callable[[Item], int] = lambda _: 0,
        on_drop: Callable[[Item], object] = lambda _: None,
        owner: Callable[[Item], Caller] = lambda _: NOBODY,
    ) -> None:
        self.lifetime_s = lifetime_s
        self.max_items = max_items
        self.max_bytes = max_bytes
        self._size = size
        self._on_drop = on_drop
        self._owner = owner
        self._items: dict[str, Item] = {}
        self._used_at: OrderedDict[str, float] = OrderedDict()
        """When each key was last used, least recent first."""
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
            self._items[key] = item
            self._mark_used(key)
            self.sweep()

    def get(self, key: str) -> Item | None:
        """Getting an item counts as using it."""
        with self._lock:
            self._drop_expired()
            if key not in self._items:
                return None
            self._mark_used(key)
            return self._items[key]

    def drop(self, key: str) -> None:
        with self._lock:
            if key in self._items:
                del self._used_at[key]
                self._on_drop(self._items.pop(key))

    def sweep(self) -> None:
        """Enforce the limits. Sizes are measured anew, since items grow while they are kept."""
        with self._lock:
            self._drop_expired()
            while len(self._items) > self.max_items:
                equal_weights = dict.fromkeys(self._used_at, 1)
                self.drop(self._key_to_evict(equal_weights))
            sizes = {key: self._size(self._items[key]) for key in self._used_at}
            while sum(sizes.values()) > self.max_bytes:
                key = self._key_to_evict(sizes)
                self.drop(key)
                del sizes[key]

    def _key_to_evict(self, weights: Mapping[str, int]) -> str:
        """The heaviest item of the heaviest client at the heaviest address. The first, in a tie."""
        owners = {key: self._owner(self._items[key]) for key in weights}
        by_address: Counter[str] = Counter()
        by_client: Counter[Caller] = Counter()
        for key, owner in owners.items():
            by_address[owner.address] += weights[key]
            by_client[owner] += weights[key]

        def rank(key: str) -> tuple[int, int, int]:
            owner = owners[key]
            return by_address[owner.address], by_client[owner], weights[key]

        return max(weights, key=rank)

    def _mark_used(self, key: str) -> None:
        self._used_at[key] = time.monotonic()
        self._used_at.move_to_end(key)

    def _drop_expired(self) -> None:
        for key, used_at in list(self._used_at.items()):
            if time.monotonic() - used_at < self.lifetime_s:
                break
            self.drop(key)
