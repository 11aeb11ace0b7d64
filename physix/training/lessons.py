"""What the small model learns from: briefs, each with the reply to give."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from physix.episode.episode import Episode
from physix.players.brief import END, build_brief
from physix.problems.catalogue import preset_systems
from physix.problems.system import System
from physix.training.data import training_seed

# A constant is taught with digits enough to tell so many values in its range apart.
_LEVELS = 20
# A system is drawn in proportion to this, plus the share of its first turns that fail.
_LEAST_WEIGHT = 0.25
# Problems of one system stand together, so that a batch holds their hint once.
_IN_A_ROW = 3


@dataclass(frozen=True)
class Lesson:
    system_id: str
    brief: str
    constants: str
    """The reply's first line. The law follows it, and is the same for all problems of a system."""

    def reply(self, with_law: bool = True) -> str:
        return f"{self.constants}\n" + (f"{_law(self.system_id)}{END}" if with_law else "")


def hinted_systems() -> dict[str, System]:
    """The built-in systems whose hint tells their law, as a mystery's does not."""
    return {name: s for name, s in preset_systems("systems").items() if not s.choices}


def draw_episodes(
    count: int, failures: Mapping[str, float], rng: np.random.Generator
) -> list[Episode]:
    """On training seeds. `failures` has the share of first turns that fail, for each system."""
    weights = _LEAST_WEIGHT + np.array([*failures.values()])
    drawn = rng.choice([*failures], math.ceil(count / _IN_A_ROW), p=weights / weights.sum())
    names = np.repeat(drawn, _IN_A_ROW)[:count]
    return [Episode(str(name), training_seed(rng), show_fitted=False) for name in names]


def true_lesson(episode: Episode) -> Lesson:
    """The episode's next turn, answered with the true constants."""
    system, truth = hinted_systems()[episode.problem.system_id], episode.problem.truth
    assert truth
    values = []
    for name, value in truth.params.items():
        low, high = system.params[name]
        decimals = max(0, -math.floor(math.log10((high - low) / _LEVELS)))
        values.append(f"{name}={value:.{decimals}f}")
    return Lesson(system.system_id, build_brief(episode.observation), ", ".join(values))


def play(episode: Episode, constants: str) -> bool:
    """Take a turn with these constants. Whether a second turn can follow from a readable try."""
    turn = episode.step(f"{constants}\n{_law(episode.problem.system_id)}")
    return bool(turn.law and not turn.done)


def best_lesson(episode: Episode, samples: Sequence[str]) -> Lesson | None:
    """The sample that the verifier pays most for, if it converges."""
    system_id = episode.problem.system_id
    turns = {text: episode.preview(f"{text}\n{_law(system_id)}") for text in samples}
    best = max(turns, key=lambda text: turns[text].reward.total)
    lesson = Lesson(system_id, build_brief(episode.observation), best)
    return lesson if turns[best].converged else None


def _law(system_id: str) -> str:
    return hinted_systems()[system_id].equation
