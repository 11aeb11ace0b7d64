"""A game: an episode that a person or an outside agent plays, one request for each turn."""

import asyncio
import json
from collections.abc import Mapping

from physix.episode import EpisodeRecord
from physix.episode.episode import Episode
from physix.episode.turn import Turn
from physix.errors import InputError
from physix.ui.quotas import NOBODY, Caller
from physix.ui.run_group import History, record_size
from physix.ui.typed_law import TypedLaw


class Game:
    def __init__(self, episode: Episode, owner: Caller = NOBODY) -> None:
        self.episode = episode
        self.owner = owner
        self.record = _record_for_player(episode)
        self.lock = asyncio.Lock()
        """Held from reading a move until its result is shown."""
        self.model_runs = History()
        """Keeps the last run of a model that the visitor set on this game's problem."""
        self._first_problem = episode.problem
        self._last_scored: list[TypedLaw] = []
        """The last turn's law twice: as submitted, and with the constants that were fitted."""
        self._last_start: Mapping[str, float] | None = None

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        records = [self.record]
        if self.model_runs.earlier:
            records += self.model_runs.earlier.records
        return sum(record_size(record) for record in records)

    @property
    def last_text(self) -> str:
        """The last law that was scored, as it could be typed. Empty if there is none."""
        for turn in reversed(self.record.turns):
            if turn.equation:
                values = [f"{name} = {value:.6g}" for name, value in turn.params.items()]
                return "; ".join([turn.equation, *values])
        return ""

    def step(self, reply: str) -> Turn:
        turn = self.episode.step(reply)
        self.record = _record_for_player(self.episode)
        return turn

    def has_scored(self, draft: TypedLaw) -> bool:
        """Whether the last turn already scored `draft`."""
        return any(draft.reply() == law.reply() for law in self._last_scored)

    def play(
        self, draft: TypedLaw | None, start: Mapping[str, float] | None, final: bool
    ) -> TypedLaw | None:
        """Spend a turn on a law, on an experiment from `start`, or on both.

        Gives the law with the constants that were scored. A move that repeats the last one raises
        `InputError`, and costs no turn.
        """
        is_new_law = draft is not None and not self.has_scored(draft)
        is_new_start = start is not None and start != self._last_start
        if not (is_new_law or is_new_start or final):
            raise InputError("Nothing has changed since your last turn.")
        reply = draft.reply(start, final) if draft else json.dumps({"experiment": start})
        turn = self.step(reply)
        if start:
            self._last_start = start
        if not (draft and turn.law):
            self._last_scored = []
            return draft
        fitted = draft.with_values(turn.law.params)
        self._last_scored = [draft, fitted]
        return fitted

    def end(self) -> None:
        self.episode.end()
        self.record = _record_for_player(self.episode)

    def fresh_episode(self) -> Episode:
        """The episode as it began, for another player."""
        return Episode.on(self._first_problem, self.episode.max_turns, self.episode.rules)


def _record_for_player(episode: Episode) -> EpisodeRecord:
    """Until the verdict, this leaves out the fitted constants, which give the true ones away."""
    record = episode.record
    turns = record.turns
    if not record.verdict:
        turns = [turn.model_copy(update={"fitted": None}) for turn in turns]
    return record.model_copy(update={"player": "you", "turns": turns})
