"""The episodes that the model plays itself, so that it is taught what follows its own mistakes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from physix.training.lessons import (
    DEFAULT_FAILURE_SHARE,
    Lesson,
    Setting,
    begin,
    next_lesson,
    play_opening,
)
from physix.training.teacher import FreeExponents, Teacher

# The weight of the latest try in the exponential moving average of failures.
_SMOOTHING = 0.15
# The chance that an unfinished episode gets another turn in the next round.
_CHANCE_TO_CONTINUE = 0.6


@dataclass
class _Game:
    """An unfinished episode."""

    setting: Setting
    teacher: Teacher
    latest: Lesson
    """The lesson of the turn that the model is about to play."""
    untaught: list[Lesson]
    """The lessons that `Practice.play` has not yet returned."""
    tries: int = 0


class Practice:
    def __init__(self, free_exponents: FreeExponents, failures: dict[str, float]) -> None:
        """`failures` is kept up to date: the share of first tries that fail, by `Setting.kind`."""
        self._free_exponents = free_exponents
        self._failures = failures
        self._games: list[_Game] = []

    @property
    def unfinished(self) -> int:
        return len(self._games)

    def play(
        self,
        settings: Sequence[Setting],
        sample: Callable[[list[str]], list[str]],
        rng: np.random.Generator,
    ) -> list[list[Lesson]]:
        """Play a turn of each unfinished episode and each new one. Gives the lessons by episode.

        `sample` gives the model's replies to a list of briefs.
        """
        taught = []
        for setting in settings:
            teacher = begin(setting, self._free_exponents)
            if teacher is None:
                continue
            lessons = play_opening(teacher)
            if teacher.episode.done:
                self._update_failure_share(setting, failed=False)
                taught.append(lessons)
            else:
                self._games.append(_Game(setting, teacher, latest=lessons[-1], untaught=lessons))

        games = self._games
        replies = sample([game.latest.brief for game in games])
        self._games = []
        for game, reply in zip(games, replies, strict=True):
            self._take_turn(game, reply)
            taught.append(game.untaught)
            game.untaught = []
            if not game.teacher.episode.done and rng.random() < _CHANCE_TO_CONTINUE:
                self._games.append(game)
        return taught

    def _take_turn(self, game: _Game, reply: str) -> None:
        episode = game.teacher.episode
        turn = episode.step(reply)
        game.tries += 1
        if game.tries == 1:
            fits = turn.converged or turn.as_attempt().leaves_only_noise
            self._update_failure_share(game.setting, failed=not fits)
        if episode.done:
            return
        lesson = next_lesson(game.teacher)
        if lesson != game.latest:
            game.latest = lesson
            game.untaught.append(lesson)

    def _update_failure_share(self, setting: Setting, failed: bool) -> None:
        share = self._failures.get(setting.kind, DEFAULT_FAILURE_SHARE)
        self._failures[setting.kind] = share + _SMOOTHING * (float(failed) - share)
