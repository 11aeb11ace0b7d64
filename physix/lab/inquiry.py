"""From measurements to a finding, for front ends that show progress and can stop the work."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from physix.episode import DEFAULT_TURNS, MAX_TURNS, Episode, Turn
from physix.equations import Equation
from physix.errors import PlayerError, check_whole_number
from physix.lab import answers
from physix.lab.checking import check, pose
from physix.lab.finding import Finding
from physix.lab.forms import about_offsets, read_form
from physix.lab.measuring import Measurements
from physix.numerics import Trajectory
from physix.players import SEARCH, Player
from physix.runs.run import Run
from physix.selection import Candidate


class Inquiry:
    """Chooses a law on the whole window, and checks it by choosing again with a part held out.

    A `player` other than the search is a further source of forms, and never sees that part.
    """

    def __init__(
        self, measurements: Measurements, player: Player | None, max_turns: int = DEFAULT_TURNS
    ) -> None:
        self.measurements = measurements
        self._problem = pose(measurements)
        self._form: Equation | None = None
        self._run: Run | None = None
        self._stage = ""
        max_turns = check_whole_number(max_turns, "The turn budget", 1, MAX_TURNS)
        if player and player.name != SEARCH:
            self._run = Run(Episode.on(self._problem, max_turns), player)

    @classmethod
    def of_form(cls, measurements: Measurements, text: str) -> "Inquiry":
        """For the user's own equation. Raises `InputError` if it is no law for these columns."""
        inquiry = cls(measurements, None)
        inquiry._form = read_form(text, list(measurements.columns))
        return inquiry

    @property
    def activity(self) -> str:
        if self._stage or not self._run:
            return self._stage or "Starting"
        return self._run.player.activity or f"Asking {self._run.player.name}"

    @property
    def turns(self) -> Sequence[Turn]:
        return self._run.episode.turns if self._run else ()

    async def conclude(self, on_turn: Callable[[Turn], object] = lambda _: None) -> Finding:
        """Raises `PlayerError` if the player cannot answer at all. Cancelling stops the work."""
        remarks = await self._ask(self._run, on_turn) if self._run else []
        if self._form:
            return await self._find(partial(answers.of_form, equation=self._form), remarks)
        stop = threading.Event()
        try:
            choose = partial(answers.of_search, candidates=self._forms(), cancelled=stop.is_set)
            return await self._find(choose, remarks)
        finally:
            stop.set()

    async def so_far(self, stopped: bool = False) -> Finding:
        """Makes the most of the player's turns alone. For use after cancelling `conclude`."""
        if not (forms := self._forms()):
            raise PlayerError("No law was proposed.")
        remarks = ["Stopped early: this is the best law so far."] * stopped
        return await self._find(partial(answers.of_candidates, candidates=forms), remarks)

    async def _ask(self, run: Run, on_turn: Callable[[Turn], object]) -> list[str]:
        try:
            while not (run.over or run.error):
                if turn := await run.advance():
                    on_turn(turn)
        finally:
            await run.player.close()
        if run.error and not self.turns:
            raise PlayerError(run.error)
        if run.error:
            return [f"The model stopped early: {run.error}"]
        return [] if self._forms() else ["The model gave no readable law, so this is the search's."]

    def _forms(self) -> list[Candidate]:
        forms = []
        for law in (turn.law for turn in self.turns if turn.law):
            shifted, offsets = about_offsets(law.equation, self._problem.experiments)
            forms.append(Candidate(law.equation, law.params, self._name))
            if offsets:
                forms.append(Candidate(shifted, {**law.params, **offsets}, self._name))
        return forms

    @property
    def _name(self) -> str:
        return self._run.player.name if self._run else "your equation" if self._form else SEARCH

    async def _find(
        self, choose: Callable[[Sequence[Trajectory]], answers.Answer], remarks: Sequence[str]
    ) -> Finding:
        self._stage = "Fitting your equation" if self._form else "Searching"
        whole, shown = (self.measurements.trajectory,), self._problem.experiments
        parts = dict.fromkeys([whole, shown])
        chosen = await asyncio.gather(*(asyncio.to_thread(choose, runs) for runs in parts))
        finding = await asyncio.to_thread(
            check, self.measurements, self._problem, chosen[0], chosen[-1].law, self._name
        )
        return replace(finding, remarks=(*remarks, *finding.remarks))
