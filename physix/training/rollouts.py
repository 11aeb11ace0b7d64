"""Whole episodes for TRL's GRPOTrainer, each paid by its verdict. Needs the `train` extra."""

import json
from collections.abc import Sequence
from typing import Any

import torch
from trl.models import unwrap_model_for_generation

from physix.episode.episode import DEFAULT_TURNS, Episode
from physix.players.prompts.chat import build_messages
from physix.training.data import Row
from physix.training.rewards import verdict_worth

Messages = list[dict[str, str]]
Tokens = list[int]


class Rollouts:
    """A `rollout_func` for the problems in `rows`, to be used with `verdict_reward`.

    Each turn has a prompt of its own, as it has on the page, so an episode is no one sequence of
    tokens. Of each episode one turn is drawn to learn from, and it earns what the episode did.
    """

    def __init__(self, rows: Sequence[Row], max_turns: int = DEFAULT_TURNS) -> None:
        # TRL passes the prompts without their other columns.
        self._rows = {_key(row["prompt"]): row for row in rows}
        self._max_turns = max_turns

    def __call__(self, prompts: list[Messages], trainer: Any) -> dict[str, Any]:
        episodes = [
            Episode(row["system_id"], row["seed"], self._max_turns, row["rules"], show_fitted=False)
            for row in (self._rows[_key(prompt)] for prompt in prompts)
        ]
        played: dict[Episode, list[tuple[Tokens, Tokens]]] = {episode: [] for episode in episodes}
        while running := [episode for episode in episodes if not episode.done]:
            asked = [build_messages(episode.observation) for episode in running]
            for episode, turn in zip(running, _generate(asked, trainer), strict=True):
                episode.step(trainer.processing_class.decode(turn[1], skip_special_tokens=True))
                played[episode].append(turn)
        # PyTorch's generator, since that is the one which a checkpoint restores.
        drawn = [turns[int(torch.randint(len(turns), ()))] for turns in played.values()]
        return {
            "prompt_ids": [prompt for prompt, _ in drawn],
            "completion_ids": [completion for _, completion in drawn],
            "logprobs": None,
            "worth": [verdict_worth(episode) for episode in episodes],
            "turns": [len(episode.turns) for episode in episodes],
        }


def _key(prompt: Messages) -> str:
    return json.dumps(prompt, sort_keys=True)


def _generate(prompts: list[Messages], trainer: Any) -> list[tuple[Tokens, Tokens]]:
    """The tokens of each prompt, and of the reply that the model in training gives to it."""
    batch = trainer.processing_class.apply_chat_template(
        prompts,
        add_generation_prompt=True,
        padding=True,
        tokenizer_kwargs={"padding_side": "left"},
        return_tensors="pt",
        **trainer.chat_template_kwargs,
    ).to(trainer.accelerator.device)
    wrapped, settings = trainer.model_wrapped, trainer.generation_kwargs
    with (
        unwrap_model_for_generation(
            wrapped, trainer.accelerator, generation_kwargs=settings
        ) as model,
        torch.no_grad(),
    ):
        output = model.generate(**batch, generation_config=trainer.generation_config)
    turns = []
    for ids, mask, whole in zip(batch["input_ids"], batch["attention_mask"], output, strict=True):
        reply = whole[len(ids) :].tolist()
        ends = (i + 1 for i, token in enumerate(reply) if token in trainer.eos_token_ids)
        turns.append((ids[mask.bool()].tolist(), reply[: next(ends, None)]))
    return turns
