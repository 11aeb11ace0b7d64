"""The memory that large reads share, however many visitors send a file at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class MemoryBudget:
    def __init__(self, total: int, slight: int) -> None:
        """Work that needs at most `slight` bytes never waits."""
        self._total, self._slight = total, slight
        self._claims: dict[object, int] = {}
        self._released = threading.Condition()

    @contextmanager
    def reserved(self, size: int) -> Iterator[None]:
        """Waits for room, first come first served. What needs more than there is goes alone."""
        claim = object()
        try:
            if size > self._slight:
                with self._released:
                    self._claims[claim] = min(size, self._total)
                    self._released.wait_for(lambda: self._has_room(claim))
            yield
        finally:
            with self._released:
                self._claims.pop(claim, None)
                self._released.notify_all()

    def _has_room(self, claim: object) -> bool:
        ahead = [*self._claims].index(claim)
        return sum([*self._claims.values()][: ahead + 1]) <= self._total
