"""Playing benchmark episodes: built-in players on every core, and models in concurrent requests."""

import asyncio
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from physix.bench.plan import Job
from physix.episode import Record
from physix.players import make_player
from physix.players.factory import BUILT_IN_PLAYERS
from physix.players.player import Player
from physix.players.run import Run
from physix.problems import get_system
from physix.search import warm_up

DEFAULT_CONCURRENCY = 8


async def play_jobs(
    jobs: Sequence[Job],
    player_for: Callable[[str], Player],
    finished: Callable[[Job, Record], None],
    concurrency: int = DEFAULT_CONCURRENCY,
) -> None:
    """Call `finished` as each episode ends. `player_for` makes a new player of a given model."""
    local = [job for job in jobs if job.model in BUILT_IN_PLAYERS]
    requests = asyncio.Semaphore(concurrency)

    async def play(job: Job, pool: ProcessPoolExecutor) -> None:
        if job.model in BUILT_IN_PLAYERS:
            record = await asyncio.wrap_future(pool.submit(_play_here, job))
        else:
            async with requests:
                record = await play_job(job, player_for(job.model))
        finished(job, record)

    if jobs:
        # Compiled once here, so that workers load the cache and no episode's time includes it.
        warm_up()
    with _workers(len(local)) as pool:
        await asyncio.gather(*(play(job, pool) for job in jobs))


async def play_job(job: Job, player: Player) -> Record:
    """The record, with the bench's own facts under "bench"."""
    run = Run(await asyncio.to_thread(job.episode), player)
    started = time.perf_counter()
    record = await run.finish()
    facts = {"model": job.model, "seconds": round(time.perf_counter() - started, 3)}
    if job.odebench:
        best = run.episode.best_turn
        facts |= job.odebench.scores(best.law if best else None)
    elif level := get_system(job.system_id).level:
        facts["level"] = level
    return record | {"bench": facts}


def _play_here(job: Job) -> Record:
    return asyncio.run(play_job(job, make_player(job.model)))


@contextmanager
def _workers(jobs: int) -> Iterator[ProcessPoolExecutor]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Each worker has a core to itself, so threads within it would only fight.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(max(1, min(jobs, cores or 1)), context, _start_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    warm_up()
