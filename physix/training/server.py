"""Episodes as an OpenEnv environment. Needs the `openenv` extra.

uvicorn physix.training.server:app
"""

import json
import uuid
from typing import Any

from physix import extras

extras.require("openenv", "The OpenEnv server")

import numpy as np
from openenv.core.env_server import Action, Environment, Observation, State, create_app
from pydantic import Field, model_validator

from physix.episode.episode import DEFAULT_TURNS, Episode
from physix.errors import InputError
from physix.players.prompts.chat import build_messages
from physix.problems.catalogue import DEFAULT_SYSTEM
from physix.training.data import training_seed
from physix.training.rewards import step_reward
from physix.verifier.rules import EXPERIMENT

MAX_SESSIONS = 64


class PhysixAction(Action):
    reply: str = Field(description="The reply that the prompt asks for, or its JSON object.")

    @model_validator(mode="before")
    @classmethod
    def _from_the_reply_itself(cls, action: Any) -> Any:
        """Also accept a reply's JSON object, which the library `verifiers` sends as the action."""
        if not isinstance(action, dict):
            return action
        has_text = isinstance(action.get("reply"), str)
        if has_text and action.keys() <= cls.model_fields.keys():
            return action
        if action.keys() == {"reply"}:
            return {"reply": json.dumps(action["reply"])}
        return {"reply": json.dumps(action)}


class PhysixObservation(Observation):
    messages: list[dict[str, str]] = Field(description="The prompt for the next turn.")
    observation: dict[str, Any] | None = Field(
        None, description="All the data that the prompt is drawn from."
    )
    turn: dict[str, Any] | None = Field(None, description="The answer to the last reply.")
    record: dict[str, Any] | None = Field(None, description="With the verdict, at the end.")


class PhysixEnvironment(Environment[PhysixAction, PhysixObservation, State]):
    """Each connection plays its own episodes. An episode's rewards add up to between 0 and 1."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self) -> None:
        super().__init__()
        self._episode: Episode | None = None
        self._id: str | None = None
        self._prompt_only = False

    def reset(
        self,
        seed: int | None = None,
        episode_id: str | None = None,
        system_id: str = DEFAULT_SYSTEM,
        rules: str = EXPERIMENT,
        max_turns: int = DEFAULT_TURNS,
        noise: float | None = None,
        blind: bool = False,
        prompt_only: bool = False,
    ) -> PhysixObservation:
        """With no seed it draws a training seed, which only the final record tells.

        `prompt_only` is for a client that shows a model the whole observation.
        """
        self._prompt_only = prompt_only
        if seed is None:
            seed = training_seed(np.random.default_rng())
        self._episode = Episode(
            system_id, seed, max_turns, rules, noise=noise, blind=blind, show_fitted=False
        )
        self._id = episode_id or str(uuid.uuid4())
        return self._observed(self._episode)

    def step(self, action: PhysixAction, timeout_s: float | None = None) -> PhysixObservation:
        episode = self._episode
        if not episode:
            raise InputError("Reset first. An episode lives on one WebSocket connection.")
        turn = episode.step(action.reply)
        max_return = 1 if episode.ruleset.chooses_experiments else 1 + episode.max_turns
        return self._observed(
            episode,
            reward=step_reward(episode) / max_return,
            done=episode.done,
            turn=None if self._prompt_only else turn.to_dict(),
            record=episode.to_dict() if episode.done else None,
        )

    @property
    def state(self) -> State:
        turns = len(self._episode.turns) if self._episode else 0
        return State(episode_id=self._id, step_count=turns)

    def _observed(self, episode: Episode, **outcome: Any) -> PhysixObservation:
        seen = episode.observation
        data = None if self._prompt_only else seen.to_dict()
        return PhysixObservation(messages=build_messages(seen), observation=data, **outcome)


app = create_app(PhysixEnvironment, PhysixAction, PhysixObservation, "physix", MAX_SESSIONS)
