"""The built-in search as a player. It sees the experiments, and neither hint nor feedback."""

import asyncio
import threading

from physix.episode import Observation, write_reply
from physix.players.designs import where_rivals_disagree
from physix.players.player import Reply
from physix.players.sharing import SharedCores
from physix.search import Discovery, Step, search
from physix.selection import Candidate
from physix.verifier import CONVERGED, Rules

# An earlier step must leave this many times what the best law leaves, or it might pass for noise.
_CLEARLY_WORSE = 3.0
_SETTLED = "No allowed start promises to show more, so this is the final law."
# More at once would finish no sooner, and would starve the event loop of the GIL.
_CORES = SharedCores(places=2, slice_s=1.0)


class SearchPlayer:
    """Plays the steps that led to its best law or, where it may, chooses experiments."""

    def __init__(self, name: str = "search", experiments: bool = True) -> None:
        self.name, self.activity = name, ""
        self.discovery: Discovery | None = None
        self._experiments = experiments
        self._searched: Observation | None = None
        self._stop = threading.Event()

    async def propose(self, observation: Observation) -> Reply | None:
        found = await self._discover(observation)
        if observation.allowed:
            return await self._experiment(observation, found)
        steps = _playable(found, observation.ruleset)[-observation.max_turns :]
        if observation.turn > len(steps):
            return None
        step = steps[observation.turn - 1]
        rationale = f"{step.reason} {found.note}" if step is steps[-1] else step.reason
        return Reply(write_reply(step.law.equation.text(), step.law.params, rationale))

    async def close(self) -> None:
        self._stop.set()

    async def _experiment(self, observation: Observation, found: Discovery) -> Reply:
        start, plan = None, "This is the final law."
        if self._experiments and may_experiment(observation):
            start = await asyncio.to_thread(where_rivals_disagree, observation, found)
            plan = "Another experiment may show more." if start else _SETTLED
        law = found.equation.text(), found.params, f"{found.note} {plan}"
        return Reply(write_reply(*law, experiment=start, final=not start))

    async def _discover(self, observation: Observation) -> Discovery:
        known = self._searched and self._searched.experiments == observation.experiments
        if self.discovery is None or not known:
            stop = self._stop = threading.Event()
            self.activity = "Waiting for its turn to search"
            try:
                self.discovery = await asyncio.to_thread(self._search, observation, stop)
            finally:
                stop.set()
                self.activity = ""
            self._searched = observation
        return self.discovery

    def _search(self, observation: Observation, stop: threading.Event) -> Discovery:
        def report(_: float, activity: str) -> None:
            if not stop.is_set():
                self.activity = activity

        earlier = self.discovery if observation.allowed else None
        carried = [Candidate(earlier.equation, earlier.params)] if earlier else []
        with _CORES.place(stop) as cancelled:
            return search(
                observation.experiments, candidates=carried, progress=report, cancelled=cancelled
            )


def may_experiment(observation: Observation) -> bool:
    """Whether one is left, with a turn to use it, and the last request was not refused."""
    refused = observation.history and not observation.history[-1].experiment
    return (
        observation.experiments_left > 0
        and observation.turn < observation.max_turns
        and not refused
    )


def _playable(discovery: Discovery, rules: Rules) -> list[Step]:
    """The steps, less any that would end the episode before the best law is played."""
    *earlier, best = discovery.steps
    limit = 1 - _CLEARLY_WORSE * (1 - best.law.match) if rules.fits_constants else CONVERGED - 0.005
    return [*(step for step in earlier if step.law.match < min(limit, 0.9999)), best]
