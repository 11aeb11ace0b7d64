"""Episodes as a Gymnasium environment. Needs the `gym` extra."""

import string
from functools import partial
from typing import Any, NoReturn

from physix import extras

extras.require("gym", "The Gymnasium environment")

import gymnasium
from gymnasium.vector.utils import create_shared_memory

from physix.episode.episode import DEFAULT_TURNS, Episode
from physix.players.prompts.chat import MAX_REPLY_TOKENS, build_messages
from physix.problems.catalogue import DEFAULT_SYSTEM
from physix.training.data import training_seed
from physix.training.rewards import step_reward
from physix.verifier.rules import CLASSIC


class AnyText(gymnasium.spaces.Text):
    """Holds every string, and samples ASCII. `Text` itself would refuse a θ, or an empty reply."""

    def __init__(self) -> None:
        super().__init__(MAX_REPLY_TOKENS, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "AnyText()"


@create_shared_memory.register
def _refuse_shared_memory(space: AnyText, *args: Any, **kwargs: Any) -> NoReturn:
    """Such text has no fixed size. `AsyncVectorEnv` answers this by naming the option to set."""
    raise gymnasium.error.CustomSpaceError(f"{space} does not fit in shared memory.")


class PhysixEnv(gymnasium.Env[str, str]):
    """Text in, text out. The arguments are those of `Episode`.

    An observation is the prompt that a model gets on the page, and `info["messages"]` is the same
    as chat messages. `info["observation"]` holds every row of the data. Any text is an action, and
    `info["turn"]` is the verifier's answer to it. Nothing in `info` tells the seed.

    `reset(seed=s)` poses `Episode(system_id, seed=s)`. Without a seed it draws one of
    `TRAINING_SEEDS`. Converging, or a final law, is `terminated`; running out of turns is
    `truncated`. `step_reward` says what a step earns.
    """

    def __init__(
        self,
        system_id: str = DEFAULT_SYSTEM,
        max_turns: int = DEFAULT_TURNS,
        rules: str = CLASSIC,
        *,
        noise: float | None = None,
        blind: bool = False,
    ) -> None:
        self.observation_space = AnyText()
        self.action_space = AnyText()
        self._system = system_id
        self._pose = partial(
            Episode,
            max_turns=max_turns,
            rules=rules,
            noise=noise,
            blind=blind,
            show_fitted=False,
        )
        # Posed now, so that a bad setting fails in `make`.
        self.episode = self._pose(system_id, 0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is None:
            seed = training_seed(self.np_random)
        self.episode = self._pose(self._system, seed)
        return self._observe()

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        turn = self.episode.step(action)
        observation, info = self._observe()
        info["turn"] = turn.to_dict()
        terminated = turn.converged or turn.final
        truncated = turn.done and not terminated
        return observation, step_reward(self.episode), terminated, truncated, info

    def _observe(self) -> tuple[str, dict[str, Any]]:
        observation = self.episode.observation
        messages = build_messages(observation)
        text = "\n\n".join(message["content"] for message in messages)
        return text, {"messages": messages, "observation": observation.to_dict()}
