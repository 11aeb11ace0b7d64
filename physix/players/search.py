"""The built-in search as a player. It sees the experiments, and neither hint nor feedback."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

from physix.episode import Observation
from physix.numerics import Law
from physix.players.player import Reply
from physix.search import Discovery, Step, search
from physix.verifier.rules import CLASSIC, CONVERGED

# An earlier step must leave this many times what the best law leaves, or it might pass for noise.
_CLEARLY_WORSE = 3.0
# More at once would finish no sooner, and would starve the event loop of the GIL.
_SEARCHES = ThreadPoolExecutor(2, thread_name_prefix="physix-search")


class SearchPlayer:
    """Searches once, and then plays the steps that led to its best law."""

    name = "search"

    def __init__(self) -> None:
        self.activity = ""
        self.discovery: Discovery | None = None
        self._searched: Observation | None = None
        self._stop = threading.Event()

    async def propose(self, observation: Observation) -> Reply | None:
        discovery = await self._discover(observation)
        steps = _playable(discovery, observation.rules)[-observation.max_turns :]
        if observation.turn > len(steps):
            return None
        step = steps[observation.turn - 1]
        last = step is steps[-1]
        return Reply(_reply(step.law, f"{step.reason} {discovery.note}" if last else step.reason))

    async def close(self) -> None:
        self._stop.set()

    async def _discover(self, observation: Observation) -> Discovery:
        known = self._searched and self._searched.experiments == observation.experiments
        if self.discovery is None or not known:
            stop = self._stop = threading.Event()

            def report(_: float, activity: str) -> None:
                if not stop.is_set():
                    self.activity = activity

            self.activity = "Waiting for its turn to search"
            try:
                self.discovery = await asyncio.wrap_future(
                    _SEARCHES.submit(
                        search, observation.experiments, progress=report, cancelled=stop.is_set
                    )
                )
            finally:
                stop.set()
                self.activity = ""
            self._searched = observation
        return self.discovery


def _playable(discovery: Discovery, rules: str) -> list[Step]:
    """The steps, less any that would end the episode before the best law is played."""
    *earlier, best = discovery.steps
    limit = CONVERGED - 0.005 if rules == CLASSIC else 1 - _CLEARLY_WORSE * (1 - best.law.match)
    return [*(step for step in earlier if step.law.match < min(limit, 0.9999)), best]


def _reply(law: Law, rationale: str) -> str:
    answer = {"equation": law.equation.text(), "params": dict(law.params), "rationale": rationale}
    return json.dumps(answer, ensure_ascii=False)
