"""The built-in search as a player. It sees the experiments, and neither hint nor feedback."""

import asyncio
import threading
from collections.abc import Sequence

from physix.episode import write_reply
from physix.episode.turn import Observation
from physix.numerics.trajectory import Trajectory
from physix.players.player import Reply
from physix.players.programs.shared_cores import SharedCores
from physix.search.discover import search
from physix.selection.design import State, next_experiment
from physix.selection.discovery import Discovery
from physix.selection.steps import Step
from physix.verifier.rules import CONVERGED, Rules

# An earlier step must leave this many times what the best law leaves, or it might pass for noise.
_CLEARLY_WORSE = 3.0
# Between experiments a search only has to steer. The last one gets the work that those save.
_QUICK_EFFORT, _FINAL_EFFORT = 0.25, 2.0
_SETTLED = "No allowed start promises to show more, so this is the final law."
# More at once would finish no sooner, and would starve the event loop of the GIL.
_CORES = SharedCores(places=2, slice_s=1.0)


class SearchPlayer:
    """Plays the steps that led to its best law or, where it may, chooses experiments."""

    def __init__(self, name: str = "search", experiments: bool = True) -> None:
        self.name, self.activity = name, ""
        self.discovery: Discovery | None = None
        self._experiments, self._played = experiments, 0
        self._searched_thoroughly: Sequence[Trajectory] = ()
        self._stop = threading.Event()

    async def propose(self, observation: Observation) -> Reply | None:
        if observation.allowed:
            return await self._experiment(observation)
        found = await self._discover(observation, thorough=True)
        steps = await asyncio.to_thread(_playable, found, observation.ruleset)
        # It may have taken over from another player, and have fewer turns than steps.
        turns_left = observation.max_turns - observation.turn + 1
        self._played = max(self._played, len(steps) - turns_left) + 1
        if self._played > len(steps):
            return None
        step = steps[self._played - 1]
        rationale = f"{step.reason} {found.note}" if step is steps[-1] else step.reason
        return Reply(write_reply(step.law.equation.text(), step.law.params, rationale))

    async def close(self) -> None:
        self._stop.set()

    async def _experiment(self, observation: Observation) -> Reply:
        """A quick search is enough to choose an experiment. The final law gets a thorough one."""
        # What another player left undone was not refused.
        is_first = not self._played
        self._played += 1
        if not (self._experiments and may_experiment(observation, is_first)):
            found = await self._discover(observation, thorough=True)
            return _reply(found, "This is the final law.")

        for thorough in (False, True):
            found = await self._discover(observation, thorough)
            start = await asyncio.to_thread(best_experiment, observation, found)
            if start:
                return _reply(found, "Another experiment may show more.", start)
        return _reply(found, _SETTLED)

    async def _discover(self, observation: Observation, thorough: bool) -> Discovery:
        if self.discovery and observation.experiments == self._searched_thoroughly:
            return self.discovery
        stop = self._stop = threading.Event()
        self.activity = "Waiting for its turn to search"
        try:
            self.discovery = await asyncio.to_thread(self._search, observation, thorough, stop)
        finally:
            stop.set()
            self.activity = ""
        if thorough:
            self._searched_thoroughly = observation.experiments
        return self.discovery

    def _search(self, observation: Observation, thorough: bool, stop: threading.Event) -> Discovery:
        def report(_: float, activity: str) -> None:
            if not stop.is_set():
                self.activity = activity

        earlier = self.discovery if observation.allowed else None
        effort = _FINAL_EFFORT if earlier else 1.0
        with _CORES.place(stop) as cancelled:
            return search(
                observation.experiments,
                earlier=earlier,
                named_laws=thorough,
                effort=effort if thorough else _QUICK_EFFORT,
                progress=report,
                cancelled=cancelled,
            )


def _reply(found: Discovery, plan: str, start: State | None = None) -> Reply:
    """Without a `start` for another experiment, the law is final."""
    rationale = f"{found.note} {plan}"
    law = found.law.equation.text()
    return Reply(write_reply(law, found.law.params, rationale, experiment=start, final=not start))


def may_experiment(observation: Observation, first_request: bool = False) -> bool:
    """Whether one is left, with a turn to use it, and the last request was not refused."""
    refused = not first_request and observation.history and not observation.history[-1].experiment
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


# A rival this many nats behind is as good as refuted.
_REFUTED = 15.0


def best_experiment(observation: Observation, found: Discovery) -> State | None:
    """None where no allowed start would show more."""
    rivals = [rival.law for rival in found.rivals if rival.behind < _REFUTED]
    return next_experiment(
        found.law, rivals, observation.experiments, observation.allowed, explore=True
    )
