"""The OpenEnv server, driven by OpenEnv's own client. Runs where the `openenv` extra is."""

import json
import socket
import threading

import pytest

from physix import Episode, replay
from physix.episode import write_reply
from tests.support.laws import true_reply

pytest.importorskip("openenv", reason="needs the openenv extra")

import uvicorn
from openenv.core.generic_client import GenericEnvClient

from physix.training.server import app

LAW = "x'' = -k*x - c*vx - b*x**3"


@pytest.fixture(scope="module")
def connect():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        url = f"http://127.0.0.1:{listening.getsockname()[1]}"
        yield lambda: GenericEnvClient(base_url=url).sync()
        server.should_exit = True
        thread.join()


def test_an_episode_of_several_turns_is_paid_by_its_verdict(connect):
    with connect() as env, connect() as other:
        assert env.reset(seed=1, system_id="duffing").observation["observation"]["allowed"]
        other.reset(system_id="newton_cooling")
        looked = env.step({"reply": write_reply(LAW, {}, experiment={"x": 2, "vx": 0})})
        assert (looked.reward, looked.done, looked.observation["record"]) == (0, False, None)
        assert looked.observation["observation"]["experiments_left"] == 3
        ended = env.step({"reply": write_reply(LAW, {}, final=True)})
        assert (ended.reward, ended.done) == (1, True)
        assert replay(ended.observation["record"]).discrepancies == []
        assert (env.state()["step_count"], other.state()["step_count"]) == (2, 0)


def test_a_drawn_seed_is_told_only_at_the_end(connect):
    with connect() as env:
        before = json.dumps([env.reset(max_turns=1).observation, env.state()])
        seed = env.step({"reply": "no idea"}).observation["record"]["seed"]
    assert f" {seed}" not in before
    assert "seed" not in before


def test_rewards_stay_within_one_under_released_rules(connect):
    with connect() as env:
        env.reset(seed=1, rules="classic")
        assert 0.9 < env.step({"reply": true_reply(Episode(seed=1))}).reward <= 1


def test_a_mistake_is_named_and_the_connection_lives_on(connect):
    with connect() as env:
        with pytest.raises(RuntimeError, match="Reset first"):
            env.step({"reply": LAW})
        with pytest.raises(RuntimeError, match="Did you mean 'lorenz'"):
            env.reset(system_id="lorentz")
        assert not env.reset(seed=1).done
