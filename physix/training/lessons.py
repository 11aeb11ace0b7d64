"""What the small model learns from: the brief of a turn, with the teacher's reply to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from physix.episode.episode import Episode
from physix.errors import InputError
from physix.players.in_process.training_limits import MOST_NOISE
from physix.players.prompts.brief import END, build_brief
from physix.problems.problem import DEFAULT_NOISE
from physix.training.data import training_seed
from physix.training.small_recipe import Source
from physix.training.teacher import FreeExponents, Reply, Teacher

DEFAULT_FAILURE_SHARE = 0.5
"""The share of first tries that is assumed to fail, on a kind of problem not yet played."""

# Within a row of the mix, a system is drawn in proportion to this plus its share of failures.
_BASE_WEIGHT = 0.35
# Problems of one system stand together, so that a packed row holds their hint once.
_PROBLEMS_PER_DRAW = 2
_OTHER_NOISES = (0.0, 0.005, 0.01, 0.04, MOST_NOISE)
_SHARE_WITH_OTHER_NOISE = 0.1


@dataclass(frozen=True)
class Setting:
    """All that is needed to pose one training episode."""

    system_id: str
    seed: int
    rules: str
    blind: bool
    noise: float

    @property
    def kind(self) -> str:
        """The key under which failures are counted, such as "duffing classic"."""
        return _kind(self.system_id, self.rules)


@dataclass(frozen=True)
class Lesson:
    brief: str
    head: str
    """The lines of the teacher's reply that come before the law."""
    law: str
    law_is_optional: bool
    """Whether the law follows from the title in `head`, so that a lesson may leave it out."""

    def reply(self, with_law: bool = True) -> str:
        """The text to learn. A law that is not optional is always in it."""
        if self.law_is_optional and not with_law:
            return self.head
        return f"{self.head}{self.law}{END}"


def draw_settings(
    count: int, mix: Sequence[Source], failures: Mapping[str, float], rng: np.random.Generator
) -> list[Setting]:
    """Random settings on training seeds, which favour the systems on which the model fails.

    `failures` has the share of first tries that fail, by `Setting.kind`.
    """
    settings: list[Setting] = []
    while len(settings) < count:
        source = mix[_choose([source.weight for source in mix], rng)]
        names = source.system_ids
        kinds = [_kind(name, source.rules) for name in names]
        weights = [_BASE_WEIGHT + failures.get(kind, DEFAULT_FAILURE_SHARE) for kind in kinds]
        name = names[_choose(weights, rng)]
        blind = rng.random() < source.blind
        for _ in range(_PROBLEMS_PER_DRAW):
            settings.append(Setting(name, training_seed(rng), source.rules, blind, _noise(rng)))
    return settings[:count]


def begin(setting: Setting, free_exponents: FreeExponents) -> Teacher | None:
    """A teacher with a new episode, or None for a seed that poses no fair problem."""
    try:
        episode = Episode(
            setting.system_id,
            setting.seed,
            rules=setting.rules,
            noise=setting.noise,
            blind=setting.blind,
            show_fitted=False,
        )
    except InputError:
        return None
    return Teacher(episode, free_exponents)


def next_lesson(teacher: Teacher) -> Lesson:
    """The lesson of the turn that is about to be played."""
    return _lesson(teacher, teacher.reply())


def play_opening(teacher: Teacher) -> list[Lesson]:
    """Plays the scripted turns. Gives their lessons, and that of the next turn if there is one."""
    lessons = []
    while not teacher.episode.done:
        reply = teacher.reply()
        lessons.append(_lesson(teacher, reply))
        if not reply.scripted:
            break
        teacher.episode.step(str(reply))
    return lessons


def demonstrate(setting: Setting, free_exponents: FreeExponents) -> list[Lesson]:
    """The lessons of an episode that the teacher plays alone."""
    teacher = begin(setting, free_exponents)
    if teacher is None:
        return []
    episode = teacher.episode
    lessons = play_opening(teacher)
    if not (episode.ruleset.fits_constants or teacher.law_varies):
        # A made-up miss teaches the retry, and is far cheaper than one that the model samples.
        episode.step(str(teacher.near_miss(np.random.default_rng(setting.seed))))
        return lessons if episode.done else [*lessons, next_lesson(teacher)]
    # Under the other rules the next reply ends the episode, so scoring it would teach nothing.
    while episode.ruleset.chooses_experiments and not episode.done:
        reply = teacher.reply()
        if reply.final:
            break
        episode.step(str(reply))
        lesson = next_lesson(teacher)
        if lesson in lessons:
            break
        lessons.append(lesson)
    return lessons


def _lesson(teacher: Teacher, reply: Reply) -> Lesson:
    law_is_optional = bool(reply.law) and not teacher.law_varies
    return Lesson(build_brief(teacher.episode.observation), reply.head, reply.law, law_is_optional)


def _kind(system_id: str, rules: str) -> str:
    return f"{system_id} {rules}"


def _choose(weights: Sequence[float], rng: np.random.Generator) -> int:
    return int(rng.choice(len(weights), p=np.divide(weights, sum(weights))))


def _noise(rng: np.random.Generator) -> float:
    if rng.random() < _SHARE_WITH_OTHER_NOISE:
        return float(rng.choice(_OTHER_NOISES))
    return DEFAULT_NOISE
