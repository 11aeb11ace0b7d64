"""The OpenEnv server, driven by verifiers' own client. Only the model is scripted."""

import asyncio
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from physix.episode import write_reply

pytest.importorskip("verifiers", reason="needs verifiers")

from verifiers.v1.tasksets.openenv.taskset import OpenEnvEnv

LAW = "x'' = -k*x - c*vx - b*x**3"


def test_verifiers_plays_an_episode_with_the_replies_that_the_prompt_asks_for(openenv_url):
    replies = [
        f"```json\n{write_reply(LAW, {}, experiment={'x': 2, 'vx': 0})}\n```",
        f"I think that {LAW}",
        "[1, 2]",
        write_reply(LAW, {}, final=True),
    ]
    prompts = []
    rewards = {}

    async def turn(prompt):
        prompts.append(prompt)
        return SimpleNamespace(terminated=False, last_reply=replies[len(prompts) - 1])

    trace = SimpleNamespace(record_reward=rewards.__setitem__)
    model = nullcontext(SimpleNamespace(turn=turn, trace=trace))
    agents = SimpleNamespace(player=SimpleNamespace(interaction=lambda _: model))
    reset = {"seed": 1, "system_id": "duffing", "prompt_only": True}
    task = SimpleNamespace(data=SimpleNamespace(base_url=openenv_url, reset=reset))
    asyncio.run(OpenEnvEnv.run(None, task, agents))

    assert rewards == {"openenv_reward": 1}
    assert "Turn 4 of 8" in prompts[-1]
    assert max(map(len, prompts)) < 8000
