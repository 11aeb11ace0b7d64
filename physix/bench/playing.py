"""Playing a benchmark's episodes, here or on an executor, and keeping their records."""

import asyncio
import inspect
import json
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import loky

import physix
from physix.bench.folder import Folder, default_folder
from physix.bench.plan import Job, Plan, digest, read_seeds, usual_play
from physix.bench.summary import Outcome, Summary, summary_of
from physix.episode.episode import DEFAULT_TURNS, Episode
from physix.episode.record import Record
from physix.episode.turn import Observation
from physix.errors import InputError, PlayerError
from physix.players.factory import BUILT_IN_PLAYERS, make_player
from physix.players.player import Player, Reply
from physix.players.prompts.chat import build_messages
from physix.players.run import Run
from physix.problems.catalogue import TEST_SUITE, get_system
from physix.problems.problem import DEFAULT_NOISE
from physix.search import warm_up
from physix.search.workers import process_pool
from physix.verifier.rules import RULES

DEFAULT_CONCURRENCY = 8

Agent = Callable[[Observation], Any]
"""Plain or async. It gives a reply as text or as a dict, or None to stop."""


@dataclass(frozen=True)
class Entrant:
    """A player of the bench. One that goes to an executor has to pickle."""

    make: Callable[[], Player]
    """Gives a new player for each episode."""
    endpoint: str | None = None
    """A digest of its base URL, where the user gave one."""

    @classmethod
    def of(cls, agent: Agent, name: str) -> "Entrant":
        return cls(partial(AgentPlayer, agent, name))


class AgentPlayer:
    activity = ""

    def __init__(self, agent: Agent, name: str) -> None:
        self._agent, self.name = agent, name

    async def propose(self, observation: Observation) -> Reply | None:
        try:
            reply = await asyncio.to_thread(self._agent, observation)
            reply = await reply if inspect.isawaitable(reply) else reply
            if isinstance(reply, Mapping):
                reply = json.dumps(reply, default=float)
        except Exception as error:  # It is the user's code, and may fail in any way.
            raise PlayerError(f"The agent raised {type(error).__name__}: {error}") from error
        if not isinstance(reply, str | None):
            raise PlayerError(f"The agent gave a {type(reply).__name__}, and not text or a dict.")
        return None if reply is None else Reply(reply)

    async def close(self) -> None:
        pass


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
    usual_rules, usual_seeds = usual_play(suite)
    listed = seeds if isinstance(seeds, int | str | None) else f"{','.join(map(str, seeds))},"
    seed_list = read_seeds(str(usual_seeds if listed is None else listed))
    plan = Plan(suite, rules or usual_rules, noise, blind, max_turns)
    name = name or str(getattr(agent, "__name__", type(agent).__name__))
    folder = Folder(Path(out or default_folder(plan, time.time_ns())))
    work = run_bench(plan, {name: Entrant.of(agent, name)}, seed_list, folder, executor, 1)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(work)
    # A notebook has a loop of its own running.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


async def run_bench(
    plan: Plan,
    entrants: Mapping[str, Entrant],
    seeds: Sequence[int],
    folder: Folder,
    executor: Executor | None = None,
    concurrency: int = DEFAULT_CONCURRENCY,
    report: Callable[[int, int], object] = lambda *_: None,
) -> Summary:
    """The summary of the episodes that were asked for. `report` is told how many are done."""
    jobs = plan.jobs(list(entrants), seeds)
    folder.claim(plan, {name: entrant.endpoint for name, entrant in entrants.items()})
    outcomes = {number: found for number, job in enumerate(jobs) if (found := folder.finished(job))}
    pending = {number: job for number, job in enumerate(jobs) if number not in outcomes}
    local = [job for job in pending.values() if job.model in BUILT_IN_PLAYERS]
    if local:
        # Compiled once here, so that workers load the cache and no episode's time includes it.
        warm_up()
    pool: Any = process_pool(max(1, min(len(local), loky.cpu_count())), warm_up)
    places = asyncio.Semaphore(concurrency)

    async def play(number: int, job: Job) -> None:
        entrant = entrants[job.model]
        if workers := executor or (pool if job.model in BUILT_IN_PLAYERS else None):
            record = await asyncio.wrap_future(workers.submit(_play_here, job, entrant))
        else:
            async with places:
                record = await play_job(job, entrant)
        folder.save(record)
        outcomes[number] = Outcome.of(record)
        report(len(outcomes), len(jobs))

    report(len(outcomes), len(jobs))
    try:
        await asyncio.gather(*(play(number, job) for number, job in pending.items()))
    finally:
        pool.shutdown(kill_workers=True)
    folder.write_summary()
    return summary_of(folder.settings, [outcomes[number] for number in sorted(outcomes)], entrants)


async def play_job(
    job: Job, entrant: Entrant | None = None, watch: Callable[[Run], object] = lambda _: None
) -> Record:
    """The record, with the bench's own facts under "bench". `watch` gets the run as it starts."""
    player = entrant.make() if entrant else make_player(job.model)
    run = Run(await asyncio.to_thread(job.episode), player)
    watch(run)
    started = time.perf_counter()
    record = await run.finish()
    facts = {
        "model": job.model,
        "seconds": round(time.perf_counter() - started, 3),
        "endpoint": entrant and entrant.endpoint,
        "version": physix.__version__,
        "suite_hash": job.plan.suite_hash,
        "prompt_hash": _prompt_hash(),
    }
    if job.odebench:
        best = run.episode.best_turn
        facts |= job.odebench.scores(best.law if best else None)
    elif level := get_system(job.system_id).level:
        facts["level"] = level
    return record | {"bench": facts}


def _play_here(job: Job, entrant: Entrant) -> Record:
    return asyncio.run(play_job(job, entrant))


@cache
def _prompt_hash() -> str:
    """Of the prompts for one fixed problem, which any change of wording or layout alters."""
    prompts = [build_messages(Episode(seed=0, rules=rules).observation) for rules in RULES]
    return digest(repr(prompts).encode())
