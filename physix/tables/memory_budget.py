"""A first-in, first-out semaphore over bytes, so that large reads do not exhaust the memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class MemoryBudget:
    def __init__(self, total: int, small: int) -> None:
        """Large tasks share `total` bytes. A task that needs at most `small` bytes never waits."""
        self._total = total
        self._small = small
        # The bytes of each large task, running or waiting, in order of arrival.
        self._claims: dict[object, int] = {}
        self._released = threading.Condition()

    @contextmanager
    def reserved(self, size: int) -> Iterator[None]:
        """Wait until `size` bytes are free. A task that needs more than the total runs alone."""
        claim = object()
        try:
            if size > self._small:
                with self._released:
                    self._claims[claim] = min(size, self._total)
                    self._released.wait_for(lambda: self._has_room(claim))
            yield
        finally:
            with self._released:
                self._claims.pop(claim, None)
                self._released.notify_all()

    def _has_room(self, claim: object) -> bool:
        """Whether this claim and all earlier ones fit together."""
        place = list(self._claims).index(claim)
        sizes = list(self._claims.values())
        return sum(sizes[: place + 1]) <= self._total
