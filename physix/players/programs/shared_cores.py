"""Taking turns on the cores: a multilevel feedback queue for jobs that run in threads."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_POLL_INTERVAL_S = 0.25


class SharedCores:
    """Runs a few jobs at a time. One that has run for long gives way to one that has not.

    Within `slice_s` the first to come is served first, so a crowd of short jobs forms a plain
    queue. A job then falls back a rank each time that its running time doubles.
    """

    def __init__(self, places: int, slice_s: float) -> None:
        """`places` is the number of jobs that run at once."""
        self._places = places
        self._slice_s = slice_s
        self._ran_s: dict[threading.Event, float] = {}
        """Each job's running time so far, in order of arrival. A job is known by its stop event."""
        self._changed = threading.Condition()

    @contextmanager
    def place(self, stop: threading.Event) -> Iterator[Callable[[], bool]]:
        """Waits for a place, and gives a function that the job must call often.

        That function blocks while other jobs have the places, and returns whether `stop` is set.
        """
        resumed = time.monotonic()

        def check_in() -> bool:
            nonlocal resumed
            with self._changed:
                self._ran_s[stop] += time.monotonic() - resumed
                if not self._may_run(stop):
                    self._changed.notify_all()
                while not (stop.is_set() or self._may_run(stop)):
                    self._changed.wait(_POLL_INTERVAL_S)
                resumed = time.monotonic()
            return stop.is_set()

        with self._changed:
            self._ran_s[stop] = 0.0
        try:
            check_in()
            yield check_in
        finally:
            with self._changed:
                del self._ran_s[stop]
                self._changed.notify_all()

    def _may_run(self, job: threading.Event) -> bool:
        # The sort is stable, so jobs of one rank keep their order of arrival.
        queue = sorted(self._ran_s, key=self._rank)
        return job in queue[: self._places]

    def _rank(self, job: threading.Event) -> int:
        return int(math.log2(1 + self._ran_s[job] / self._slice_s))
