import asyncio
import threading

import numpy as np
import pytest

from physix import Episode
from physix.numerics.trajectory import Trajectory
from physix.players.programs.search import SearchPlayer
from physix.players.run import Run
from physix.problems.problem import Problem


def play(episode):
    run = Run(episode, SearchPlayer())
    asyncio.run(run.finish())
    return run.to_dict()


@pytest.mark.parametrize("rules", ["classic", "discovery"])
@pytest.mark.parametrize("system_id", ["duffing", "logistic_growth", "predator_prey"])
def test_no_earlier_step_ends_the_episode_before_the_true_law(system_id, rules):
    record = play(Episode(system_id, seed=1, rules=rules))
    matches = [turn["reward"]["match"] for turn in record["turns"]]
    assert (record["status"], record["verdict"]["label"]) == ("converged", "recovered")
    assert matches == sorted(matches)
    assert all(turn["rationale"] for turn in record["turns"])


def test_with_one_turn_it_plays_its_best_law():
    assert play(Episode("duffing", seed=1, max_turns=1))["verdict"]["label"] == "recovered"


def test_after_its_best_law_it_has_nothing_to_add():
    t = np.linspace(0, 10, 60)
    walk = Trajectory(t, {"x": np.cumsum(np.random.default_rng(5).normal(size=len(t)))})
    record = play(Episode.on(Problem("walk", None, "", (walk,))))
    assert record["status"] == "ended"
    assert 0 < len(record["turns"]) < record["max_turns"]


def test_cancelling_a_turn_stops_the_search_behind_it(monkeypatch):
    started = threading.Event()
    stopped = threading.Event()

    def endless(_, *, progress, cancelled, **options):
        progress(0.0, "Thinking")
        started.set()
        while not cancelled():
            stopped.wait(0.001)
        stopped.set()

    async def cancel(player):
        turn = asyncio.create_task(player.propose(Episode(seed=1).observation))
        assert await asyncio.to_thread(started.wait, 30)
        assert player.activity == "Thinking"
        turn.cancel()
        await asyncio.wait([turn])

    monkeypatch.setattr("physix.players.programs.search.search", endless)
    player = SearchPlayer()
    asyncio.run(cancel(player))
    assert stopped.wait(10)
    assert (player.activity, player.discovery) == ("", None)


def test_no_hidden_rate_is_proposed_where_the_start_is_exact():
    episode = Episode("physix1_003", seed=0, max_turns=1, rules="experiment")
    [turn] = play(episode)["turns"]
    assert turn["equation"].startswith("dH/dt")
