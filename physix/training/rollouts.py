"""Whole episodes for TRL's GRPOTrainer, each paid by its verdict. Needs the `train` extra."""

import json
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import torch
from trl.models import unwrap_model_for_generation

from physix.episode.episode import DEFAULT_TURNS, Episode
from physix.players.prompts.chat import Messages, build_messages
from physix.training.data import Row
from physix.training.rewards import verdict_worth


class _Exchange(NamedTuple):
    """The tokens of one turn."""

    prompt: list[int]
    reply: list[int]


class Rollouts:
    """A `rollout_func` for the problems in `rows`, to be used with `verdict_reward`.

    Each turn has a prompt of its own, as it has on the page, so an episode is not one sequence
    of tokens. One turn of each episode is drawn to learn from, and it earns what the episode did.
    """

    def __init__(self, rows: Sequence[Row], max_turns: int = DEFAULT_TURNS) -> None:
        # TRL passes the prompts without their other columns.
        self._rows = {_key(row["prompt"]): row for row in rows}
        self._max_turns = max_turns

    def __call__(self, prompts: list[Messages], trainer: Any) -> dict[str, Any]:
        episodes = [self._episode(prompt) for prompt in prompts]
        played = _play(episodes, trainer)
        # PyTorch's generator, since that is the one which a checkpoint restores.
        drawn = [turns[int(torch.randint(len(turns), ()))] for turns in played]
        return {
            "prompt_ids": [turn.prompt for turn in drawn],
            "completion_ids": [turn.reply for turn in drawn],
            "logprobs": None,
            "worth": [verdict_worth(episode) for episode in episodes],
            "turns": [len(episode.turns) for episode in episodes],
        }

    def _episode(self, prompt: Messages) -> Episode:
        row = self._rows[_key(prompt)]
        return Episode(
            row["system_id"], row["seed"], self._max_turns, row["rules"], show_fitted=False
        )


def _key(prompt: Messages) -> str:
    return json.dumps(prompt, sort_keys=True)


def _play(episodes: list[Episode], trainer: Any) -> list[list[_Exchange]]:
    """Play all episodes to their ends, with one batch for each turn. Gives each one's turns."""
    played: dict[Episode, list[_Exchange]] = {episode: [] for episode in episodes}
    running = [episode for episode in episodes if not episode.done]
    while running:
        prompts = [build_messages(episode.observation) for episode in running]
        for episode, turn in zip(running, _generate(prompts, trainer), strict=True):
            episode.step(trainer.processing_class.decode(turn.reply, skip_special_tokens=True))
            played[episode].append(turn)
        running = [episode for episode in running if not episode.done]
    return list(played.values())


def _generate(prompts: list[Messages], trainer: Any) -> list[_Exchange]:
    """Each prompt with the reply that the model in training gives to it, both without padding."""
    batch = trainer.processing_class.apply_chat_template(
        prompts,
        add_generation_prompt=True,
        padding=True,
        tokenizer_kwargs={"padding_side": "left"},
        return_tensors="pt",
        **trainer.chat_template_kwargs,
    ).to(trainer.accelerator.device)
    unwrapped = unwrap_model_for_generation(
        trainer.model_wrapped, trainer.accelerator, generation_kwargs=trainer.generation_kwargs
    )
    with unwrapped as model, torch.no_grad():
        output = model.generate(**batch, generation_config=trainer.generation_config)
    turns = []
    for ids, mask, whole in zip(batch["input_ids"], batch["attention_mask"], output, strict=True):
        prompt = ids[mask.bool()].tolist()
        reply = _through_first_end(whole[len(ids) :].tolist(), trainer.eos_token_ids)
        turns.append(_Exchange(prompt, reply))
    return turns


def _through_first_end(tokens: list[int], end_tokens: Container[int]) -> list[int]:
    for index, token in enumerate(tokens):
        if token in end_tokens:
            return tokens[: index + 1]
    return tokens
