"""The verifier as reward functions for TRL's GRPOTrainer."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from physix.episode import Episode
from physix.equations import parse_reply
from physix.errors import InputError
from physix.problems import Problem
from physix.verifier import CLASSIC, WEIGHTS, Reward, reward_for, try_proposal

Completion = str | Sequence[Mapping[str, str]]
RewardFunction = Callable[..., list[float]]

# TRL hands each batch to one function after another. Up to this size it is scored only once.
_LARGEST_BATCH = 4096


@lru_cache(maxsize=_LARGEST_BATCH)
def score(
    reply: str, system_id: str, seed: int, rules: str = CLASSIC, best_match: float = 0.0
) -> Reward:
    """What `Episode.step` would pay, without the time it spends on feedback and diagnostics."""
    problem = _problem(system_id, seed, rules)
    try:
        return reward_for(try_proposal(problem, parse_reply(reply), rules), best_match)
    except InputError:
        return Reward()


@lru_cache(maxsize=256)
def _problem(system_id: str, seed: int, rules: str) -> Problem:
    return Episode(system_id, seed, rules=rules).problem


def _reward_function(part: str) -> RewardFunction:
    def reward(
        completions: Sequence[Completion],
        *,
        system_id: Sequence[str],
        seed: Sequence[int],
        rules: Sequence[str] | None = None,
        best_match: Sequence[float] | None = None,
        **_: object,
    ) -> list[float]:
        """One value for each completion. The other arguments are the columns of `prompt_rows`."""
        rows = zip(
            map(_text, completions),
            system_id,
            seed,
            rules or [CLASSIC] * len(completions),
            best_match or [0.0] * len(completions),
            strict=True,
        )
        return [getattr(score(*row), part) for row in rows]

    # TRL logs each function under its name, and pickle finds it by that name.
    reward.__name__ = reward.__qualname__ = f"{part}_reward"
    return reward


def _text(completion: Completion) -> str:
    return completion if isinstance(completion, str) else completion[-1].get("content") or ""


match_reward = _reward_function("match")
progress_reward = _reward_function("progress")
simplicity_reward = _reward_function("simplicity")
format_reward = _reward_function("format")
total_reward = _reward_function("total")

REWARD_FUNCTIONS = [match_reward, progress_reward, simplicity_reward, format_reward]
REWARD_WEIGHTS = [WEIGHTS[f.__name__.removesuffix("_reward")] for f in REWARD_FUNCTIONS]
"""With these, `REWARD_FUNCTIONS` add up to `total_reward`, and TRL logs each part."""
