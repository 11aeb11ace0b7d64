"""Further processes for searches that overlap. Threads would spend half their time on one GIL."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import Pipe
from typing import Any, TypeVar

import loky
from threadpoolctl import threadpool_limits

from physix.search.free.scheduler import Progress

T = TypeVar("T")
Cancelled = Callable[[], bool]
Job = Callable[[Progress, Cancelled], T]
"""It has to pickle, and so do its result and its errors."""

# Each takes about 200 MB.
_MOST_WORKERS = 3
_POLL_S = 0.02
_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc keeps a heap for each thread that has run a search, of up to 100 MB.
    "MALLOC_ARENA_MAX": "1",
}


def never_cancelled() -> bool:
    return False


def process_pool(size: int, warm_up: Callable[[], object]) -> Executor:
    """Its processes keep to one thread each, and do not run the caller's script again."""
    return loky.ProcessPoolExecutor(
        size, initializer=_start_worker, initargs=(os.getpid(), warm_up), env=_WORKER_ENVIRONMENT
    )


def _start_worker(parent: int, warm_up: Callable[[], object]) -> None:
    def leave_with_parent() -> None:
        # An orphan gets another parent, except on Windows.
        while os.getppid() == parent or os.name == "nt":
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    warm_up()


class Workers:
    """A lone job runs in the caller's thread. Others go to idle workers, where there are any."""

    def __init__(self, warm_up: Callable[[], object]) -> None:
        self._warm_up = warm_up
        self._lock = threading.Lock()
        self._idle: list[Executor] = []
        self._vacancies = min(_MOST_WORKERS, loky.cpu_count() - 1)
        self._running_here = 0
        self._blas_limit = ExitStack()

    def add_worker(self) -> None:
        """Start one more, if a core is free for it, and wait until it is ready."""
        with self._lock:
            if not self._vacancies:
                return
            self._vacancies -= 1
        # It died, or this process is ending. The vacancy stays taken, so that none is tried again.
        with suppress(RuntimeError):
            worker = process_pool(1, self._warm_up)
            worker.submit(int).result()  # Any task waits for the warm-up.
            self._idle.append(worker)

    def run(self, job: Job[T], progress: Progress, cancelled: Cancelled) -> T:
        with self._lock:
            crowded = self._running_here > 0
            worker = self._idle.pop() if crowded and self._idle else None
        if worker:
            with suppress(BrokenExecutor):  # If the worker dies, the job runs here after all.
                return self._run_in(worker, job, progress, cancelled)
        with self._with_one_blas_thread():
            result = job(progress, cancelled)
        # A worker is started only now, since that would slow this job and come too late to help it.
        if crowded:
            threading.Thread(target=self.add_worker, daemon=True).start()
        return result

    def _run_in(self, worker: Executor, job: Job[T], progress: Progress, cancelled: Cancelled) -> T:
        """A pipe carries its progress to us, and our request to stop to it."""
        ours, theirs = Pipe()
        outcome = worker.submit(_report_through, theirs, job)
        try:
            while not (outcome.done() or cancelled()):
                if ours.poll(_POLL_S):
                    progress(*ours.recv())
        finally:
            ours.send("stop")
            if isinstance(outcome.exception(), BrokenExecutor):
                self._vacancies += 1
            else:
                self._idle.append(worker)
        return outcome.result()

    @contextmanager
    def _with_one_blas_thread(self) -> Iterator[None]:
        """BLAS gains nothing on matrices this small, and its threads spin on the other cores."""
        with self._lock:
            if not self._running_here:
                self._blas_limit.enter_context(threadpool_limits(1, "blas"))
            self._running_here += 1
        try:
            yield
        finally:
            with self._lock:
                self._running_here -= 1
                if not self._running_here:
                    self._blas_limit.close()


def _report_through(pipe: Any, job: Job[T]) -> T:
    def send_progress(share: float, activity: str) -> None:
        pipe.send((share, activity))

    # Anything that arrives is a request to stop.
    return job(send_progress, pipe.poll)
