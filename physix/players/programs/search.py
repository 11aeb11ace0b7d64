"""The built-in search as a player. It sees the experiments, and neither hint nor feedback."""

import asyncio
import threading
from collections.abc import Sequence

from physix.episode import write_reply
from physix.episode.turn import Observation
from physix.numerics.trajectory import Trajectory
from physix.players.player import Reply
from physix.players.programs.experiment_requests import may_experiment
from physix.players.programs.shared_cores import SharedCores
from physix.search.discover import search
from physix.selection.design import State, next_experiment
from physix.selection.discovery import Discovery
from physix.selection.steps import Step
from physix.verifier.rules import CONVERGED, Rules

# An earlier step is played only if its unexplained variance is this many times the best law's.
# Otherwise its residual might pass for noise, and end the episode.
_CLEARLY_WORSE = 3.0
# Under classic rules, an earlier step must stay this far below the match that ends the episode.
_CONVERGENCE_MARGIN = 0.005
_MAX_EARLIER_MATCH = 0.9999
# A search between experiments only has to choose the next one. The last gets the work saved.
_QUICK_EFFORT = 0.25
_FINAL_EFFORT = 2.0
# A rival this many nats behind is as good as refuted.
_REFUTED = 15.0
# More searches at once would finish no sooner, and would starve the event loop of the GIL.
_CORES = SharedCores(places=2, slice_s=1.0)


class SearchPlayer:
    """Plays the steps that led to its best law or, where it may, chooses experiments."""

    def __init__(self, name: str = "search", experiments: bool = True) -> None:
        self.name = name
        self.activity = ""
        self.discovery: Discovery | None = None
        """The result of its latest search."""
        self._chooses_experiments = experiments
        self._played = 0
        """How many steps it has played or skipped or, under experiment rules, turns it has had."""
        self._searched_thoroughly: Sequence[Trajectory] = ()
        self._stop = threading.Event()

    async def propose(self, observation: Observation) -> Reply | None:
        if observation.allowed:
            return await self._experiment(observation)
        return await self._next_step(observation)

    async def close(self) -> None:
        self._stop.set()

    async def _next_step(self, observation: Observation) -> Reply | None:
        found = await self._discover(observation, thorough=True)
        steps = await asyncio.to_thread(_playable, found, observation.ruleset)
        # With fewer turns left than steps, it skips the earliest steps.
        turns_left = observation.max_turns - observation.turn + 1
        index = max(self._played, len(steps) - turns_left)
        self._played = index + 1
        if index >= len(steps):
            return None
        step = steps[index]
        rationale = f"{step.reason} {found.note}" if step is steps[-1] else step.reason
        return Reply(write_reply(step.law.equation.text(), step.law.params, rationale))

    async def _experiment(self, observation: Observation) -> Reply:
        """A quick search is enough to choose an experiment. The final law gets a thorough one."""
        is_first_turn = self._played == 0
        self._played += 1
        if not (self._chooses_experiments and may_experiment(observation, is_first_turn)):
            found = await self._discover(observation, thorough=True)
            return _reply(found, "This is the final law.")

        # If the quick search finds nothing to try, the thorough one may.
        for thorough in (False, True):
            found = await self._discover(observation, thorough)
            start = await asyncio.to_thread(_best_experiment, observation, found)
            if start:
                return _reply(found, "Another experiment may show more.", start)
        return _reply(found, "No allowed start promises to show more, so this is the final law.")

    async def _discover(self, observation: Observation, thorough: bool) -> Discovery:
        """Search in a thread, unless these experiments have had a thorough search already."""
        if self.discovery and observation.experiments == self._searched_thoroughly:
            return self.discovery
        stop = threading.Event()
        self._stop = stop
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
        if not thorough:
            effort = _QUICK_EFFORT
        elif earlier:
            effort = _FINAL_EFFORT
        else:
            effort = 1.0
        with _CORES.place(stop) as cancelled:
            return search(
                observation.experiments,
                earlier=earlier,
                named_laws=thorough,
                effort=effort,
                progress=report,
                cancelled=cancelled,
            )


def _reply(found: Discovery, plan: str, start: State | None = None) -> Reply:
    """Without a `start` for another experiment, the law is final."""
    rationale = f"{found.note} {plan}"
    law = found.law.equation.text()
    return Reply(write_reply(law, found.law.params, rationale, experiment=start, final=not start))


def _playable(discovery: Discovery, rules: Rules) -> list[Step]:
    """The steps, less any that would end the episode before the best law is played."""
    *earlier, best = discovery.steps
    if rules.fits_constants:
        limit = 1 - _CLEARLY_WORSE * (1 - best.law.match)
    else:
        limit = CONVERGED - _CONVERGENCE_MARGIN
    limit = min(limit, _MAX_EARLIER_MATCH)
    return [step for step in earlier if step.law.match < limit] + [best]


def _best_experiment(observation: Observation, found: Discovery) -> State | None:
    """The start of the next experiment, or None where no allowed start would show more."""
    rivals = [rival.law for rival in found.rivals if rival.behind < _REFUTED]
    return next_experiment(
        found.law, rivals, observation.experiments, observation.allowed, explore=True
    )
