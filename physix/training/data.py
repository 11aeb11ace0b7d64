"""Seeded prompts for GRPO, and worked examples to warm-start on."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np

from physix.episode import write_reply
from physix.episode.episode import Episode
from physix.errors import InputError, check_whole_number
from physix.players.programs.experiment_requests import random_start
from physix.players.prompts.chat import build_messages
from physix.problems.catalogue import (
    BUILT_IN,
    FROZEN,
    GENERATED,
    MAX_SEED,
    SUITES,
    TRAINING_SEEDS,
    get_system,
    pose,
)
from physix.problems.problem import Problem
from physix.signals.noise import noise_level
from physix.verifier.features import measure
from physix.verifier.rules import CLASSIC, rules_named

MAX_ROWS = 1_000_000

# The number of failed turns before a prompt is drawn from these. Half of the prompts open an
# episode, and the others teach a model to use its feedback.
_EARLIER_TURNS = (0, 0, 1, 2)
# Under experiment rules an example asks for so many experiments before it calls its law final.
_EXPERIMENTS_TAUGHT = 2
# Prompts and examples have separate random streams, so GRPO meets no problem whose answer it saw.
_PROMPT_STREAM = 0
_EXAMPLE_STREAM = 1

Row = dict[str, Any]


def prompt_rows(
    count: int, system_ids: Sequence[str] = (), *, rules: str = CLASSIC, seed: int = 0
) -> list[Row]:
    """Rows that each hold a chat `prompt`, with the columns that the reward functions take.

    The systems of `systems_named` take turns. Under experiment rules every prompt opens an
    episode, for `Rollouts` to play on.
    """
    rng = _generator(seed, _PROMPT_STREAM)
    earlier = (0,) if rules_named(rules).chooses_experiments else _EARLIER_TURNS
    return [
        {
            "prompt": build_messages(episode.observation),
            "system_id": episode.problem.system_id,
            "seed": episode.seed,
            "rules": rules,
            "best_match": max((turn.reward.match for turn in episode.turns), default=0.0),
        }
        for episode in _episodes(count, system_ids, rules, earlier, rng)
    ]


def example_rows(
    count: int, system_ids: Sequence[str] = (), *, rules: str = CLASSIC, seed: int = 0
) -> list[Row]:
    """Rows that each hold a chat `prompt`, and as its `completion` the true law."""
    rng = _generator(seed, _EXAMPLE_STREAM)
    return [
        {
            "prompt": build_messages(episode.observation),
            "completion": [{"role": "assistant", "content": _example(episode)}],
            "system_id": episode.problem.system_id,
            "seed": episode.seed,
        }
        for episode in _episodes(count, system_ids, rules, _EARLIER_TURNS, rng)
    ]


def true_reply(problem: Problem, **requests: Any) -> str:
    """The law behind a built-in problem, in the form that the prompt asks for."""
    assert problem.truth
    truth = problem.truth
    return write_reply(truth.equation, truth.params, _rationale(problem), **requests)


def systems_named(names: Sequence[str]) -> list[str]:
    """The ids of these systems, or of all in these suites. By default the built-in ones."""
    system_ids: list[str] = []
    for name in names or [BUILT_IN]:
        if name in SUITES:
            system_ids += SUITES[name]()
        else:
            system_ids.append(name)
    # `get_system` refuses an unknown id.
    return [get_system(system_id).system_id for system_id in system_ids]


def refuse_test_problems(names: Sequence[str]) -> None:
    """Raises `InputError` if any name is a test suite, or a system in one."""
    for suite in FROZEN:
        reserved = {suite, *SUITES[suite]()}
        if reserved.intersection(names):
            raise InputError(
                f"A model that was trained on {suite} cannot be measured on it. "
                f"Train on '{GENERATED}', which draws other laws."
            )


def training_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(TRAINING_SEEDS.start, TRAINING_SEEDS.stop))


def _generator(seed: int, stream: int) -> np.random.Generator:
    return np.random.default_rng([check_whole_number(seed, "The seed", 0, MAX_SEED), stream])


def _episodes(
    count: int,
    system_ids: Sequence[str],
    rules: str,
    earlier_turns: Sequence[int],
    rng: np.random.Generator,
) -> Iterator[Episode]:
    """Episodes on training seeds, in which the laws of similar problems were tried and failed."""
    count = check_whole_number(count, "The number of rows", 0, MAX_ROWS)
    refuse_test_problems(system_ids)
    chosen = systems_named(system_ids)
    for system_id in islice(cycle(chosen), count):
        episode = Episode(system_id, training_seed(rng), rules=rules, show_fitted=False)
        for _ in range(rng.choice(earlier_turns)):
            other = _similar_problem(system_id, chosen, rng)
            attempt = true_reply(other, experiment=random_start(episode.observation))
            if not episode.preview(attempt).converged:
                episode.step(attempt)
        yield episode


def _example(episode: Episode) -> str:
    """The reply to teach. Its request for an experiment is empty if the rules allow none."""
    if len(episode.turns) < _EXPERIMENTS_TAUGHT:
        return true_reply(episode.problem, experiment=random_start(episode.observation))
    return true_reply(episode.problem, final=episode.ruleset.chooses_experiments)


def _similar_problem(system_id: str, chosen: Sequence[str], rng: np.random.Generator) -> Problem:
    """Another problem in the same variables. The form of its law may be right or wrong."""
    variables = get_system(system_id).variables
    alike = [other for other in chosen if get_system(other).variables == variables]
    source = str(rng.choice([system_id, rng.choice(alike)]))
    return pose(source, training_seed(rng))


def _rationale(problem: Problem) -> str:
    """Says only what the data show, so that a model is not taught to make up reasons."""
    name = problem.variables[0]
    run = problem.experiments[0]
    y = run.values[name]
    period = measure(run.t, y, noise_level(run.t, y)).period
    if period:
        return f"{name} swings with period {period:.3g}."
    direction = "rises" if y[-1] > y[0] else "falls"
    return f"{name} {direction} to {y[-1]:.3g}."
