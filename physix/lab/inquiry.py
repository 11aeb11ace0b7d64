"""From measurements to a finding, by an ordinary run on an ordinary episode."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from physix.episode import DEFAULT_TURNS, MAX_TURNS, Episode, Turn
from physix.errors import PlayerError, check_whole_number
from physix.lab.finding import Finding
from physix.lab.forms import OwnForm, WithOffset, read_form
from physix.lab.measuring import Measurements
from physix.lab.posing import pose
from physix.lab.rivals import Candidate, rank_rivals, refitted
from physix.lab.textbook import LabSearch
from physix.numerics import Law
from physix.players import Player
from physix.players.search import SearchPlayer
from physix.problems import Problem
from physix.runs.run import Run
from physix.verifier.forecast import relative_error
from physix.wording import listed

# The held-out stretch shows something new if it makes the misfit this many times larger,
# and larger than this share of the variance.
_SURPRISE, _NEGLIGIBLE = 2.0, 0.005
_SECOND_LOOK = (
    "The last stretch showed something that the rest did not, so the search ran again on the "
    "whole window. The forecast is of its first answer, {}."
)


class Inquiry:
    """The player sees the data less a held-out part, on which its best law is checked. That law's
    constants and start are then fitted to the whole window.
    """

    def __init__(
        self, measurements: Measurements, player: Player, max_turns: int = DEFAULT_TURNS
    ) -> None:
        self.measurements = measurements
        self._player = player
        self._max_turns = check_whole_number(max_turns, "The turn budget", 1, MAX_TURNS)
        self._stage = ""
        self._run = self._start(pose(measurements), player)

    @classmethod
    def of_form(cls, measurements: Measurements, text: str) -> "Inquiry":
        """For the user's own equation. Raises `InputError` if it is no law for these columns."""
        return cls(measurements, OwnForm(read_form(text, list(measurements.columns))))

    @property
    def activity(self) -> str:
        return self._stage or self._player.activity or f"Trying {self._player.name}"

    @property
    def turns(self) -> Sequence[Turn]:
        return self._run.episode.turns

    async def conclude(self, on_turn: Callable[[Turn], object] = lambda _: None) -> Finding:
        """Raises `PlayerError` if the player offered no law. Cancelling it stops the work."""
        run = self._run
        try:
            while not (run.over or run.error):
                if turn := await run.advance():
                    on_turn(turn)
        finally:
            await run.player.close()
        finding = await self.so_far()
        if self._missed_something(finding):
            return await self._look_again(finding)
        return finding

    async def so_far(self, stopped: bool = False) -> Finding:
        """Ends the run, and makes the most of its turns. For use after cancelling `conclude`."""
        run, error = self._run, self._run.error
        await run.end()
        best, verdict = run.episode.best_turn, run.episode.verdict
        if not (best and best.law and verdict):
            why = f": {self.turns[-1].mismatch_summary}" if self.turns else "."
            raise PlayerError(error or f"No law was proposed{why}")
        self._stage = "Fitting the whole window"
        whole = self.measurements.trajectory
        law = await asyncio.to_thread(refitted, best.law, whole)
        rivals = await asyncio.to_thread(rank_rivals, law, whole, _candidates(run))
        remarks = [f"The player stopped early: {error}"] if error else []
        remarks += ["Stopped early: this is the best law so far."] if stopped else []
        return Finding(
            self.measurements, law, rivals, verdict, run.to_dict(), (*remarks, *_remarks(law))
        )

    def _start(self, problem: Problem, player: Player) -> Run:
        if isinstance(player, SearchPlayer):  # It considers offsets by itself.
            return Run(Episode.on(problem, self._max_turns), LabSearch(player))
        episode = Episode.on(problem, min(self._max_turns + 1, MAX_TURNS))
        return Run(episode, WithOffset(player, episode))

    def _missed_something(self, finding: Finding) -> bool:
        best = self._run.episode.best_turn
        if not (isinstance(self._player, SearchPlayer) and best and best.law):
            return False
        seen, whole = self._run.episode.problem.experiments[0], self.measurements.trajectory
        before = relative_error(seen, best.law.curves[0], whole) ** 2
        return 1 - finding.law.match > max(_SURPRISE * before, _NEGLIGIBLE)

    async def _look_again(self, first: Finding) -> Finding:
        whole, player = self.measurements.trajectory, SearchPlayer()
        self._stage = "Searching again, on the whole window"
        run = self._start(
            replace(self._run.episode.problem, experiments=(whole,), held_out=()), player
        )
        await run.finish()
        best = run.episode.best_turn
        if not (best and best.law) or _SURPRISE * (1 - best.law.match) > 1 - first.law.match:
            return first
        rivals = await asyncio.to_thread(rank_rivals, best.law, whole, _candidates(run))
        remarks = (_SECOND_LOOK.format(first.law.equation.text()), *_remarks(best.law))
        return replace(first, law=best.law, rivals=rivals, remarks=remarks, revised=True)


def _candidates(run: Run) -> list[Candidate]:
    if isinstance(run.player, LabSearch):
        return run.player.candidates()
    turns = sorted(run.episode.turns, key=lambda turn: -turn.merit)
    return [Candidate(turn.law) for turn in turns if turn.law and run.player.name != OwnForm.name]


def _remarks(law: Law) -> list[str]:
    remarks = [
        f"The data determines {listed(group, 9)} only together. Give one of them as a number."
        if len(group) > 1
        else f"The data does not determine {group[0]}."
        for group in law.inseparable
    ]
    if not law.curves[0].ok:
        remarks.append(f"The law cannot be simulated to the end: {law.curves[0].status}.")
    return remarks
