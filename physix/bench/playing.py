"""Playing a benchmark's episodes, and saving each record as soon as its episode ends.

Built-in players are bound by the CPU, and run in a process pool. Models and agents mostly wait, and
share this process's event loop. An executor that the caller gives takes every episode instead.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import loky

import physix
from physix.bench.agent import Agent, AgentPlayer
from physix.bench.folder import Folder, default_folder
from physix.bench.outcome import Outcome
from physix.bench.plan import Job, Plan, digest, read_seeds, suite_defaults
from physix.bench.summary import Summary, summary_of
from physix.episode.episode import DEFAULT_TURNS, Episode
from physix.episode.record import Record
from physix.errors import InputError
from physix.players.factory import BUILT_IN_PLAYERS, make_player
from physix.players.player import Player
from physix.players.prompts.chat import build_messages
from physix.players.run import Run
from physix.problems.catalogue import TEST_SUITE, get_system
from physix.problems.problem import DEFAULT_NOISE
from physix.search import warm_up
from physix.search.workers import process_pool
from physix.verifier.rules import RULES

DEFAULT_CONCURRENCY = 8


@dataclass(frozen=True)
class Entrant:
    """A player that is entered in a benchmark. It must pickle, if it is sent to an executor."""

    make: Callable[[], Player]
    """Gives a new player for each episode."""
    endpoint: str | None = None
    """A digest of its base URL, where the user gave one."""

    @classmethod
    def of(cls, agent: Agent, name: str) -> "Entrant":
        return cls(partial(AgentPlayer, agent, name))


def evaluate(
    agent: Agent,
    suite: str = TEST_SUITE,
    seeds: int | Sequence[int] | None = None,
    out: Path | str | None = None,
    executor: Executor | None = None,
    *,
    name: str | None = None,
    rules: str | None = None,
    noise: float = DEFAULT_NOISE,
    blind: bool = False,
    max_turns: int = DEFAULT_TURNS,
) -> Summary:
    """`physix bench` for your own agent: a function from an observation to a reply.

    `seeds` is a count or a list. Episodes are played one by one, or on `executor`. Those that
    `out` holds under the agent's `name` are not played again. Without `out`, a new folder is made.
    """
    if not callable(agent):
        raise InputError("The agent must be a function from an observation to a reply.")
    defaults = suite_defaults(suite)
    seed_list = _seed_list(defaults.seeds if seeds is None else seeds)
    plan = Plan(suite, rules or defaults.rules, noise=noise, blind=blind, max_turns=max_turns)
    name = name or str(getattr(agent, "__name__", type(agent).__name__))
    entrants = {name: Entrant.of(agent, name)}
    folder = Folder(Path(out or default_folder(plan, time.time_ns())))
    return _run_to_end(run_bench(plan, entrants, seed_list, folder, executor, concurrency=1))


def _seed_list(seeds: int | str | Sequence[int]) -> list[int]:
    if isinstance(seeds, int | str):
        return read_seeds(str(seeds))
    # The last comma makes a list of one seed differ from a count.
    return read_seeds(",".join(map(str, seeds)) + ",")


def _run_to_end(benchmark: Coroutine[Any, Any, Summary]) -> Summary:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(benchmark)
    # A notebook already runs a loop on this thread, and `asyncio.run` cannot be nested.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, benchmark).result()


async def run_bench(
    plan: Plan,
    entrants: Mapping[str, Entrant],
    seeds: Sequence[int],
    folder: Folder,
    executor: Executor | None = None,
    concurrency: int = DEFAULT_CONCURRENCY,
    report: Callable[[int, int], object] = lambda *_: None,
) -> Summary:
    """Play the episodes that `folder` lacks, and summarise all those that were asked for.

    `report` is called with the number of episodes that are done, and the number in all.
    """
    jobs = plan.jobs(list(entrants), seeds)
    folder.claim(plan, {name: entrant.endpoint for name, entrant in entrants.items()})
    outcomes: dict[int, Outcome] = {}
    pending: dict[int, Job] = {}
    for number, job in enumerate(jobs):
        outcome = folder.finished(job)
        if outcome:
            outcomes[number] = outcome
        else:
            pending[number] = job

    n_built_in = sum(job.model in BUILT_IN_PLAYERS for job in pending.values())
    if n_built_in:
        # Compiled once here, so that workers load the cache and no episode's time includes it.
        warm_up()
    n_workers = max(1, min(n_built_in, loky.cpu_count()))
    pool: Any = process_pool(n_workers, warm_up)
    concurrency_limit = asyncio.Semaphore(concurrency)

    async def play(job: Job) -> Record:
        entrant = entrants[job.model]
        if executor or job.model in BUILT_IN_PLAYERS:
            workers = executor or pool
            return await asyncio.wrap_future(workers.submit(_play_in_worker, job, entrant))
        async with concurrency_limit:
            return await play_job(job, entrant)

    async def play_and_save(number: int, job: Job) -> None:
        record = await play(job)
        folder.save(record)
        outcomes[number] = Outcome.of(record)
        report(len(outcomes), len(jobs))

    report(len(outcomes), len(jobs))
    try:
        await asyncio.gather(*(play_and_save(number, job) for number, job in pending.items()))
    finally:
        pool.shutdown(kill_workers=True)
    folder.write_summary()
    in_order = [outcomes[number] for number in sorted(outcomes)]
    return summary_of(folder.settings, in_order, entrants)


async def play_job(
    job: Job, entrant: Entrant | None = None, watch: Callable[[Run], object] = lambda _: None
) -> Record:
    """Play one episode. Its record gains a "bench" entry. `watch` gets the run as it starts."""
    player = entrant.make() if entrant else make_player(job.model)
    run = Run(await asyncio.to_thread(job.episode), player)
    watch(run)
    started = time.perf_counter()
    record = await run.finish()
    facts: dict[str, Any] = {
        "model": job.model,
        "seconds": round(time.perf_counter() - started, 3),
        "endpoint": entrant.endpoint if entrant else None,
        "version": physix.__version__,
        "suite_hash": job.plan.suite_hash,
        "prompt_hash": _prompt_hash(),
    }
    if job.odebench:
        best = run.episode.best_turn
        facts |= job.odebench.scores(best.law if best else None)
    else:
        level = get_system(job.system_id).level
        if level:
            facts["level"] = level
    return record | {"bench": facts}


def _play_in_worker(job: Job, entrant: Entrant) -> Record:
    return asyncio.run(play_job(job, entrant))


@cache
def _prompt_hash() -> str:
    """A digest of the prompts for one fixed problem. Any change of wording or layout alters it."""
    prompts = [build_messages(Episode(seed=0, rules=rules).observation) for rules in RULES]
    return digest(repr(prompts).encode())
