import html
import json
import re

import numpy as np
import pytest

from physix import Episode
from physix.episode import write_reply
from physix.ui.views.scene import comparison_scene, scene
from tests.support.laws import true_reply


def shown(markup):
    return json.loads(html.unescape(re.search('data-scene="(.*?)"', markup)[1]))


@pytest.mark.parametrize(
    ("system_id", "kind", "names"),
    [
        ("damped_pendulum", "pendulum", ["theta"]),
        ("kepler_orbit", "orbit", ["x", "y"]),
        ("van_der_pol", "phase", ["x", "x'"]),
        ("charged_particle", "phase", ["x", "y"]),
        ("newton_cooling", "phase", ["T"]),
    ],
)
def test_the_ghost_of_the_true_law_keeps_to_the_measured_motion(system_id, kind, names):
    episode = Episode(system_id, seed=2)
    episode.step(true_reply(episode))
    data = shown(scene(episode.record))
    [take] = data["takes"]
    assert (data["kind"], data["names"]) == (kind, names)
    for name, step, real, ghost in zip(
        names, data["step"], take["path"], take["ghosts"][0]["path"], strict=True
    ):
        measured = episode.problem.experiments[0].values[name.replace("x'", "vx")]
        assert np.std(step * np.array(real) - measured) < 0.03 * np.ptp(measured)
        assert np.std(np.subtract(real, ghost)) < 0.015 * np.ptp(real)


def test_a_blind_scene_does_not_say_what_is_moving():
    episode = Episode("simple_pendulum", seed=2, blind=True)
    markup = scene(episode.record)
    assert (shown(markup)["kind"], shown(markup)["names"]) == ("phase", ["u1", "u2"])
    assert not re.search("pendulum|theta", markup)


def test_a_ghost_ends_where_its_law_blows_up_and_outlasts_an_unreadable_turn():
    episode = Episode("damped_spring", seed=2)
    episode.step("x'' = x**3")
    episode.step("No idea.")
    [take] = shown(scene(episode.record))["takes"]
    [ghost] = take["ghosts"]
    assert ghost["label"] == "turn 1"
    assert 0 < len(ghost["path"][0]) < len(take["path"][0])


def test_in_a_comparison_each_ghost_is_in_the_experiments_that_its_player_saw():
    episodes = [Episode("spring_mass", seed=2, rules="experiment") for _ in "ab"]
    for episode, x in zip(episodes, (0.5, -0.5), strict=True):
        episode.step(write_reply("x'' = -k*x", {"k": 5}, experiment={"x": x, "vx": 0}))
    takes = shown(comparison_scene([episode.record for episode in episodes]))["takes"]
    ghosts = {take["name"]: [ghost["colour"] for ghost in take["ghosts"]] for take in takes}
    assert ghosts == {"1": ["a", "b"], "A2": ["a"], "B2": ["b"]}


def test_a_ghost_may_lock_on_only_if_its_law_matches_the_whole_run():
    def matches(**factors):
        episode = Episode("damped_spring", seed=2)
        episode.step(true_reply(episode, **factors))
        return shown(scene(episode.record))["takes"][0]["ghosts"][0]["matches"]

    assert matches()
    assert not matches(k=1.3)
