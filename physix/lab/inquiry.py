"""From measurements to a finding, for front ends that show progress and can stop the work."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from functools import partial

from physix.episode import DEFAULT_TURNS, MAX_TURNS, Episode, Turn
from physix.errors import InputError, PlayerError, check_whole_number
from physix.lab import answers
from physix.lab.angles import has_degrees, in_radians, takes_sine
from physix.lab.checking import Check, check, pose
from physix.lab.finding import Finding
from physix.lab.forms import Form, about_offsets, pose_form
from physix.lab.measuring import Measurements
from physix.lab.naming import in_symbols, with_named_columns
from physix.lab.quantities import read_formulas
from physix.lab.question import Question
from physix.lab.remarks import on_the_fit, with_advice
from physix.numerics import Trajectory
from physix.players.cards import SEARCH
from physix.players.player import Player
from physix.players.run import Run
from physix.selection import Candidate

_Choose = Callable[[Sequence[Trajectory]], answers.Answer]


class Inquiry:
    """Chooses a law on the whole window, and checks it by choosing again with a part held out.

    A `player` other than the search is a further source of forms, and never sees that part. Raises
    `InputError` if the `question` does not suit the measurements.
    """

    def __init__(
        self,
        measurements: Measurements,
        player: Player | None = None,
        max_turns: int = DEFAULT_TURNS,
        question: Question | None = None,
    ) -> None:
        max_turns = check_whole_number(max_turns, "The turn budget", 1, MAX_TURNS)
        self._question = question = question or Question()
        self._form: Form | None = None
        self._run: Run | None = None
        self._checked: Turn | None = None
        self._stage = ""
        if question.known:
            measurements = with_named_columns(question.known, measurements, whole_law=False)
        self._as_read = measurements
        if question.equation:
            self._form, measurements = pose_form(question, measurements)
            read_formulas(question.formulas, self._form.equation, self._form.equation.stated)
        elif player and player.name != SEARCH:
            # A model writes sin(theta) whatever the unit, and should be scored on what it means.
            measurements = in_radians(measurements) if has_degrees(measurements) else measurements
            self._run = Run(Episode.on(pose(measurements), max_turns), player)
        self.measurements = measurements
        self._known = in_symbols(question.known, measurements)[0] or None

    @classmethod
    def of_form(cls, measurements: Measurements, text: str) -> "Inquiry":
        """For the user's own equation. Raises `InputError` if it is no law for these columns."""
        if not text:
            raise InputError("The equation is empty. Write one like x'' = -k*x.")
        return cls(measurements, question=Question(text))

    @property
    def activity(self) -> str:
        if self._stage or not self._run:
            return self._stage or "Starting"
        return self._run.player.activity or f"Asking {self._run.player.name}"

    @property
    def turns(self) -> Sequence[Turn]:
        """Those of a language model. With none, at the end, the law that made the forecast."""
        return self._run.episode.turns if self._run else [self._checked] if self._checked else []

    async def conclude(self, on_turn: Callable[[Turn], object] = lambda _: None) -> Finding:
        """Raises `PlayerError` if the player cannot answer at all. Cancelling stops the work."""
        if self._run:
            return await self._search(await self._ask(self._run, on_turn))
        if self._form:
            self._stage = "Fitting your equation"
            finding = await self._find(partial(answers.of_form, form=self._form), [])
        else:
            finding = await self._search([])
            if takes_sine(finding.law.equation, self.measurements.units):
                self.measurements = in_radians(self.measurements)
                finding = await self._search([])
        on_turn(self.turns[-1])
        return finding

    async def so_far(self, stopped: bool = False) -> Finding:
        """Makes the most of the player's turns alone. For use after cancelling `conclude`."""
        if not (forms := self._forms()):
            raise PlayerError("No law was proposed.")
        choose = partial(answers.of_candidates, candidates=forms, units=self.measurements.units)
        return await self._find(choose, ["Stopped early: this is the best law so far."] * stopped)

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
        if not self._run:
            return []
        forms = []
        for law in (turn.law for turn in self.turns if turn.law):
            forms.append(Candidate(law.equation, law.params, self._player))
            shifted, offsets = about_offsets(law.equation, self._run.episode.problem.experiments)
            if offsets:
                forms.append(Candidate(shifted, {**law.params, **offsets}, self._player))
        return forms

    @property
    def _player(self) -> str:
        return self._run.player.name if self._run else answers.OWN_FORM if self._form else SEARCH

    async def _search(self, remarks: Sequence[str]) -> Finding:
        self._stage, stop = "Searching", threading.Event()
        choose = partial(
            answers.of_search,
            candidates=self._forms(),
            known=self._known,
            units=self.measurements.units,
            progress=lambda _, activity: setattr(self, "_stage", activity),
            cancelled=stop.is_set,
        )
        try:
            return await self._find(choose, remarks)
        finally:
            stop.set()

    async def _find(self, choose: _Choose, remarks: Sequence[str]) -> Finding:
        problem, whole = pose(self.measurements), self.measurements.experiments
        parts = dict.fromkeys([whole, problem.experiments])
        chosen = await asyncio.gather(*(asyncio.to_thread(choose, runs) for runs in parts))
        self._stage = "Checking the law"
        answer, first = chosen[0], chosen[-1]
        checked = await asyncio.to_thread(check, problem, answer.law, first.law, self._player)
        self._checked = checked.turn
        if self._run:
            await self._run.end()
        return await asyncio.to_thread(self._finding, answer, checked, remarks)

    def _finding(self, answer: answers.Answer, checked: Check, remarks: Sequence[str]) -> Finding:
        law, runs = answer.law, self.measurements.experiments
        remarks = [*remarks, *answer.remarks, *on_the_fit(law, runs, bool(answer.doubts))]
        stated = self._form.equation.stated if self._form else {}
        try:
            formulas = read_formulas(self._question.formulas, law.equation, stated)
        except InputError as error:  # Nobody knew the names of the search's constants before.
            formulas, remarks = {}, [*remarks, error.args[0]]
        finding = Finding(
            self.measurements,
            law,
            answer.rivals,
            checked.verdict,
            checked.record,
            tuple(remarks),
            checked.revised,
            source=answer.source,
            doubts=(*answer.doubts, *checked.doubts),
            formulas=formulas,
            knowledge=answer.knowledge,
            stated_units=self._form.units if self._form else {},
            transcript=self._run.to_dict() if self._run else None,
        )
        return with_advice(finding, self._as_read) if finding.tied else finding
