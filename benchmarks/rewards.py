"""How many completions a second the reward functions score on one core, under classic rules.

    python -m benchmarks.rewards

No two completions share their equation, and each problem is posed inside the timing, so no cache
of texts can inflate the figure. The peer is `Episode.preview`, which pays the same rewards but
also writes feedback. Exits with 1 below the target.
"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from physix import Episode, systems
from physix.equations.equation import Equation
from physix.training import REWARD_FUNCTIONS, REWARD_WEIGHTS, TRAINING_SEEDS
from physix.training.recipe import Recipe

TARGET = 1000
PROBLEMS_PER_SYSTEM = 24


@dataclass(frozen=True)
class Group:
    """What GRPO samples for one prompt."""

    system_id: str
    seed: int
    completions: list[str]


def sample_group(system_id: str, seed: int) -> Group:
    truth = Episode(system_id, seed).problem.truth
    rng = np.random.default_rng(seed)
    replies = [
        sample_reply(truth.equation, truth.params, f"{seed % 10_000}{n}", rng)
        for n in range(Recipe.generations)
    ]
    return Group(system_id, seed, replies)


def sample_reply(law: Equation, truth: dict[str, float], tag: str, rng: np.random.Generator) -> str:
    """The right form, with constants that are 20% off and named as in no other reply."""
    names = {name: f"{name}{tag}" for name in law.constants}
    params = {names[name]: round(value * rng.lognormal(0, 0.2), 4) for name, value in truth.items()}
    rationale = "The curve's shape suggests this form, and its scales give the constants."
    reply = json.dumps(
        {"equation": law.rename(names).text(), "params": params, "rationale": rationale}
    )
    return f"Here is my proposal:\n```json\n{reply}\n```" if rng.random() < 0.25 else reply


def as_trl_does(group: Group) -> list[float]:
    size = len(group.completions)
    chats = [[{"role": "assistant", "content": text}] for text in group.completions]
    columns = {"system_id": [group.system_id] * size, "seed": [group.seed] * size}
    return list(np.dot(REWARD_WEIGHTS, [reward(chats, **columns) for reward in REWARD_FUNCTIONS]))


def as_the_page_does(group: Group) -> list[float]:
    episode = Episode(group.system_id, group.seed)
    return [episode.preview(text).reward.total for text in group.completions]


def timed(scorer: Callable[[Group], list[float]], groups: list[Group]) -> tuple[float, list[float]]:
    """Completions per CPU second, and their rewards."""
    start = time.process_time()
    totals = [total for group in groups for total in scorer(group)]
    return len(totals) / (time.process_time() - start), totals


def main() -> int:
    system_ids = list(systems()) * PROBLEMS_PER_SYSTEM
    groups = list(map(sample_group, system_ids, TRAINING_SEEDS))
    rate, totals = timed(as_trl_does, groups)
    peer_rate, peer_totals = timed(as_the_page_does, groups)
    np.testing.assert_allclose(totals, peer_totals)

    readable = np.mean(np.array(totals) > 0)
    print(f"{len(totals):,} completions on {len(groups)} problems, {readable:.0%} readable")
    print(f"reward functions  {rate:6,.0f} a second (target {TARGET:,})")
    print(f"Episode.preview   {peer_rate:6,.0f} a second; ratio {rate / peer_rate:.1f}")
    return 1 if rate < TARGET else 0


if __name__ == "__main__":
    sys.exit(main())
