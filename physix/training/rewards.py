"""The verifier as a source of rewards: for single replies, and for the steps of an episode."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from physix.episode.episode import Episode
from physix.episode.turn import Turn
from physix.errors import InputError
from physix.problems.problem import Problem
from physix.replies.proposal import parse_reply
from physix.verifier.proposal_to_law import try_proposal
from physix.verifier.reward import WEIGHTS, Reward, reward_for
from physix.verifier.rules import CLASSIC, rules_named
from physix.verifier.verdict_types import WORTH

Completion = str | Sequence[Mapping[str, str]]
RewardFunction = Callable[..., list[float]]

# TRL hands each batch to one function after another. Up to this size it is scored only once.
_LARGEST_BATCH = 4096


@lru_cache(maxsize=_LARGEST_BATCH)
def score(
    reply: str, system_id: str, seed: int, rules: str = CLASSIC, best_match: float = 0.0
) -> Reward:
    """What `Episode.step` would pay, without the time it spends on feedback and diagnostics.

    Under experiment rules a good fit is no merit, so every part is what the verdict on this one
    reply is worth.
    """
    problem = _problem(system_id, seed, rules)
    if rules_named(rules).chooses_experiments:
        episode = Episode.on(problem, rules=rules)
        episode.step(reply)
        episode.end()
        parts = [*WEIGHTS, "total"]
        return Reward(**dict.fromkeys(parts, verdict_worth(episode)))
    try:
        return reward_for(try_proposal(problem, parse_reply(reply), rules), best_match)
    except InputError:
        return Reward()


def verdict_worth(episode: Episode) -> float:
    """What the verdict is worth, from 0 to 1. It is 0 until the episode is over."""
    return WORTH[episode.verdict.label] if episode.verdict else 0.0


def verdict_reward(*, worth: Sequence[float], **_: object) -> list[float]:
    """The reward function for `Rollouts`, which plays the episodes and passes on their worth."""
    return list(worth)


def step_reward(episode: Episode) -> float:
    """What the latest turn adds to the episode's return.

    Under experiment rules the return is the verdict's worth. Under the others it is the best turn's
    worth, which is below 1, plus, on converging, 1 for each turn that was left when that one began.
    So an episode that converges earns more than any that goes on longer.
    """
    if episode.ruleset.chooses_experiments:
        return verdict_worth(episode)
    *earlier, turn = episode.turns
    best_earlier = max(map(_worth, earlier), default=0.0)
    gain = max(0.0, _worth(turn) - best_earlier)
    if not turn.converged:
        return gain
    turns_left = episode.max_turns - turn.turn + 1
    return gain + turns_left


def _worth(turn: Turn) -> float:
    """The `total` that the turn would earn as a first turn.

    Its actual total includes `progress`, which would reward holding a good law back.
    """
    return reward_for(turn.law).total if turn.law else 0.0


@lru_cache(maxsize=256)
def _problem(system_id: str, seed: int, rules: str) -> Problem:
    return Episode(system_id, seed, rules=rules).problem


def _reward_function(part: str) -> RewardFunction:
    """A reward function as TRL calls it, which gives one field of `Reward`."""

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
    reward.__name__ = f"{part}_reward"
    reward.__qualname__ = reward.__name__
    return reward


def _text(completion: Completion) -> str:
    if isinstance(completion, str):
        return completion
    return completion[-1].get("content") or ""


match_reward = _reward_function("match")
progress_reward = _reward_function("progress")
simplicity_reward = _reward_function("simplicity")
format_reward = _reward_function("format")
total_reward = _reward_function("total")

REWARD_FUNCTIONS = [match_reward, progress_reward, simplicity_reward, format_reward]
REWARD_WEIGHTS = [WEIGHTS[part] for part in ("match", "progress", "simplicity", "format")]
"""With these, `REWARD_FUNCTIONS` add up to `total_reward`, and TRL logs each part."""
