"""Further processes for searches that overlap. Threads would spend half their time on one GIL."""

from __future__ import annotations

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, TypeVar

from threadpoolctl import threadpool_limits

from physix.search.exploring.orders import Progress

T = TypeVar("T")
Cancelled = Callable[[], bool]
Job = Callable[[Progress, Cancelled], T]
"""It has to pickle, and so do its result and its errors."""

# Each takes about 200 MB.
_MOST = 3
# To ask whether a job is cancelled, a worker has to wait for the GIL of the process that hired it.
_ASK_EVERY_S = 0.1
_PROGRESS, _QUESTION, _RESULT, _ERROR = range(4)


class _WorkerLostError(Exception):
    pass


class Workers:
    """A lone job runs in the caller's thread. Others go to idle workers, where there are any."""

    def __init__(self, rehearsal: Job[object]) -> None:
        self._rehearsal, self._lock = rehearsal, threading.Lock()
        self._idle: list[_Worker] = []
        self._vacancies = min(_MOST, (os.cpu_count() or 1) - 1)
        self._running_here, self._one_thread = 0, ExitStack()

    def hire(self) -> None:
        """Start one more, if a core is free for it, and wait until it is ready."""
        with self._lock:
            if not self._vacancies:
                return
            self._vacancies -= 1
        with suppress(_WorkerLostError):
            self._run_in(_Worker(), self._rehearsal, lambda *_: None, lambda: False)

    def run(self, job: Job[T], progress: Progress, cancelled: Cancelled) -> T:
        with self._lock:
            crowded = self._running_here > 0
            worker = self._idle.pop() if crowded and self._idle else None
        if worker:
            with suppress(_WorkerLostError):
                return self._run_in(worker, job, progress, cancelled)
        with self._here():
            result = job(progress, cancelled)
        if crowded:  # Only now, since starting one would slow this job, and is too late to help it.
            threading.Thread(target=self.hire, daemon=True).start()
        return result

    def _run_in(self, worker: _Worker, job: Job[T], progress: Progress, cancelled: Cancelled) -> T:
        try:
            kind, outcome = worker.run(job, progress, cancelled)
        except BaseException:
            worker.end()
            with self._lock:
                self._vacancies += 1
            raise
        self._idle.append(worker)
        if kind == _ERROR:
            raise outcome
        return outcome

    @contextmanager
    def _here(self) -> Iterator[None]:
        """BLAS gains nothing on matrices this small, and its threads spin on the other cores."""
        with self._lock:
            if not self._running_here:
                self._one_thread.enter_context(threadpool_limits(1, "blas"))
            self._running_here += 1
        try:
            yield
        finally:
            with self._lock:
                self._running_here -= 1
                if not self._running_here:
                    self._one_thread.close()


class _Worker:
    """Not from `multiprocessing`, which would run the caller's script again."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )
        atexit.register(self.end)

    def run(self, job: Job[object], progress: Progress, cancelled: Cancelled) -> tuple[int, Any]:
        orders, reports = self._process.stdin, self._process.stdout
        assert orders and reports
        try:
            _send(orders, job)
            while (report := pickle.load(reports))[0] not in (_RESULT, _ERROR):
                if report[0] == _PROGRESS:
                    progress(*report[1])
                else:
                    _send(orders, cancelled())
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            raise _WorkerLostError from error
        return report

    def end(self) -> None:
        atexit.unregister(self.end)
        with suppress(BrokenPipeError), self._process:
            self._process.kill()


def serve() -> None:
    """A worker's life, which ends when the process that hired it does."""
    orders, reports, asked = sys.stdin.buffer, sys.stdout.buffer, 0.0

    def cancelled() -> bool:
        nonlocal asked
        if time.monotonic() < asked + _ASK_EVERY_S:
            return False
        _send(reports, (_QUESTION, None))
        answer, asked = pickle.load(orders), time.monotonic()
        return answer

    with suppress(EOFError, BrokenPipeError), threadpool_limits(1, "blas"):
        while job := pickle.load(orders):
            try:
                outcome = _RESULT, job(lambda *told: _send(reports, (_PROGRESS, told)), cancelled)
            except Exception as error:
                outcome = _ERROR, error
            _send(reports, outcome)


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
