import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from physix.players.programs.shared_cores import SharedCores
from tests.support.endpoint import eventually


@pytest.fixture
def threads():
    stops = []

    def start(cores):
        """An endless job: what stops it, a list that grows while it runs, and its future."""
        stop, steps = threading.Event(), []

        def job():
            with cores.place(stop) as stopped:
                while not stopped():
                    steps.append(stop.wait(0.001))

        stops.append(stop)
        return stop, steps, pool.submit(job)

    with ThreadPoolExecutor(4) as pool:
        yield start
        for stop in stops:
            stop.set()


def test_a_long_job_gives_way_to_a_new_one_and_then_goes_on(threads):
    cores = SharedCores(places=1, slice_s=0.01)
    _, long, _ = threads(cores)
    eventually(lambda: len(long) > 30)
    stop, short, _ = threads(cores)
    eventually(lambda: short)
    stop.set()
    so_far = len(long)
    eventually(lambda: len(long) > so_far + 5)


def test_short_jobs_queue_and_one_that_waits_can_be_stopped(threads):
    cores = SharedCores(places=1, slice_s=3600)
    first_stop, first, _ = threads(cores)
    eventually(lambda: first)
    (second_stop, second, waiting), (_, third, _) = threads(cores), threads(cores)
    second_stop.set()
    waiting.result(timeout=60)
    assert second == third == []
    first_stop.set()
    eventually(lambda: third)
