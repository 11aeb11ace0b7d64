import os
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

from physix import InputError
from physix.search import discover as searching
from physix.search.discover import discover
from physix.search.workers import Workers

pytestmark = pytest.mark.skipif(os.cpu_count() == 1, reason="one core has no room for a worker")


def where(*_):
    return os.getpid()


def until_cancelled(progress, cancelled):
    progress(0.5, "waiting")
    while not cancelled():
        time.sleep(0.01)
    raise CancelledError


def dying_outside(home, *_):
    return home if os.getpid() == home else os._exit(1)


@pytest.fixture(scope="module")
def workers():
    workers = Workers(where)
    workers.add_worker()
    return workers


@contextmanager
def busy(workers):
    started, done = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(workers.run, lambda *_: started.set() or done.wait(), print, bool)
        started.wait()
        try:
            yield
        finally:
            done.set()


def test_only_a_job_that_overlaps_another_leaves_the_process(workers):
    assert workers.run(where, print, bool) == os.getpid()
    with busy(workers):
        assert workers.run(where, print, bool) != os.getpid()


def test_a_worker_reports_progress_and_stops_when_told(workers):
    told = []
    with busy(workers), pytest.raises(CancelledError):
        workers.run(until_cancelled, lambda *report: told.append(report), lambda: bool(told))
    assert told == [(0.5, "waiting")]


def test_a_search_ends_the_same_in_a_worker(workers, measure, monkeypatch):
    monkeypatch.setattr(searching, "_WORKERS", workers)
    t = np.linspace(0, 5, 60)
    observed = measure("x' = 2 - 0.5*x", {"x": 9.0}, t)
    here = discover(t, observed, effort=0.05)
    with busy(workers):
        there = discover(t, observed, effort=0.05)
        with pytest.raises(InputError, match="was not measured"):
            discover(t, observed, known="q' = -k*q")
    assert (there.rhs, there.errors, there.doubts) == (here.rhs, here.errors, here.doubts)


def test_a_job_whose_worker_dies_is_done_here(workers):
    with busy(workers):
        assert workers.run(partial(dying_outside, os.getpid()), print, bool) == os.getpid()
