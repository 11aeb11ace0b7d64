"""A person at the verifier. Nothing here knows Gradio."""

import asyncio
import time
from collections.abc import Mapping

from physix.episode import Episode, EpisodeRecord
from physix.ui.draft import Draft
from physix.ui.table import record_size

# The same reply again this soon after its score is a double click, not a move.
REPEAT_S = 1.0


class Game:
    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        self.record = _for_its_player(episode)
        self.lock = asyncio.Lock()
        """Held from reading a draft to showing what came of it."""
        self.last_law = ""
        self._posed = episode.problem
        self._last_reply, self._scored_at = "", 0.0

    @property
    def size(self) -> int:
        return record_size(self.record)

    def play(self, draft: Draft, experiment: Mapping[str, float] | None, final: bool) -> None:
        reply = draft.reply(experiment, final)
        if reply != self._last_reply or time.monotonic() - self._scored_at > REPEAT_S:
            self.episode.step(reply)
            self.record = _for_its_player(self.episode)
            self.last_law = draft.reply()
            self._last_reply, self._scored_at = reply, time.monotonic()

    def end(self) -> None:
        self.episode.end()
        self.record = _for_its_player(self.episode)

    def twin(self) -> Episode:
        """The episode as it began, for another player."""
        return Episode.on(self._posed, self.episode.max_turns, self.episode.rules)


def _for_its_player(episode: Episode) -> EpisodeRecord:
    """Until the end, without the fitted constants, which would give the true ones away."""
    record = episode.record
    hidden = [turn.model_copy(update={"fitted": None}) for turn in record.turns]
    turns = record.turns if record.verdict else hidden
    return record.model_copy(update={"player": "you", "turns": turns})
