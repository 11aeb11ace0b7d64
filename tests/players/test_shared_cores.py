import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import pytest

from physix.players.programs.shared_cores import SharedCores
from tests.support.endpoint import eventually


class Job(NamedTuple):
    stop: threading.Event
    steps: list
    """Grows while the job runs."""
    future: Future


@pytest.fixture
def start_job():
    """Starts a job that runs on the given cores until it is stopped."""
    jobs = []

    def start(cores):
        stop = threading.Event()
        steps = []

        def run():
            with cores.place(stop) as stopped:
                while not stopped():
                    steps.append(stop.wait(0.001))

        job = Job(stop, steps, pool.submit(run))
        jobs.append(job)
        return job

    with ThreadPoolExecutor(4) as pool:
        yield start
        for job in jobs:
            job.stop.set()


def test_a_long_job_gives_way_to_a_new_one_and_then_goes_on(start_job):
    cores = SharedCores(places=1, slice_s=0.01)
    long = start_job(cores)
    eventually(lambda: len(long.steps) > 30)
    short = start_job(cores)
    eventually(lambda: short.steps)
    short.stop.set()
    so_far = len(long.steps)
    eventually(lambda: len(long.steps) > so_far + 5)


def test_short_jobs_queue_and_one_that_waits_can_be_stopped(start_job):
    cores = SharedCores(places=1, slice_s=3600)
    first = start_job(cores)
    eventually(lambda: first.steps)
    second = start_job(cores)
    third = start_job(cores)
    second.stop.set()
    second.future.result(timeout=60)
    assert second.steps == third.steps == []
    first.stop.set()
    eventually(lambda: third.steps)
