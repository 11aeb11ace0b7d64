"""The plumbing and the reader against a real server. A 135M model knows no physics."""

import asyncio

import pytest

from physix.episode.audit import replay
from physix.episode.episode import Episode
from physix.players import make_player
from physix.players.factory import endpoint_at
from physix.players.prompts.chat import CONTEXT_TOKENS
from physix.players.remote.client import list_models
from physix.players.run import Run

pytestmark = pytest.mark.llm


def test_a_real_model_on_ollama_plays_an_episode_to_its_verdict(base_url):
    def play(model):
        episode = Episode("newton_cooling", seed=0, max_turns=2)
        player = make_player(model, base_url=base_url, temperature=0, max_tokens=40)
        return asyncio.run(Run(episode, player).finish())

    assert asyncio.run(list_models(endpoint_at(base_url))) == ["smol:latest"]
    assert "does not serve the model 'absent'" in play("absent")["error"]

    record = play("smol")
    assert record["status"] in ("converged", "out_of_turns"), record["error"]
    for turn in record["turns"]:
        assert turn["raw_completion"].strip()
        assert 100 < turn["tokens"] <= CONTEXT_TOKENS
        assert turn["usage"]["output"] <= 40
        assert turn["reward"]["format"] == bool(turn["equation"])
    assert replay(record).discrepancies == []
