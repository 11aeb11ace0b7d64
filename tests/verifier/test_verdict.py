from dataclasses import replace

import pytest

from physix import Episode, systems
from physix.players.prompts.chat import build_messages
from physix.problems.catalogue import pose
from tests.support.laws import WRONG_LAWS, play, reply, true_form, true_reply


@pytest.mark.parametrize("system_id", systems())
def test_the_true_form_is_recovered_without_its_constants(system_id):
    for seed in range(2):
        episode = Episode(system_id, seed, rules="discovery")
        episode.step(true_form(episode))
        assert (episode.status, episode.verdict.label) == ("converged", "recovered")


@pytest.mark.parametrize(("system_id", "law"), WRONG_LAWS)
def test_a_plausible_wrong_law_is_never_credited(system_id, law):
    record = play(Episode(system_id, seed=0, rules="discovery"), law)
    assert record["status"] == "ended"
    assert record["verdict"]["label"] in ("fits_only", "missed")


def test_the_right_law_with_a_wrong_number_is_right_form():
    episode = Episode("damped_spring", seed=1)
    record = play(episode, true_reply(episode, k=1.1))
    assert record["verdict"]["label"] == "right_form"
    assert record["turns"][0]["fitted"]["match"] > 0.999


def test_written_numbers_are_fitted_too_for_the_turn_card():
    turn = Episode("damped_spring", seed=1).step("x'' = -3*x - 0.1*vx")
    assert turn.reward.match == 0
    assert turn.fitted.match > 0.999


def test_a_curve_that_converges_under_classic_rules_can_be_fits_only():
    fitted = Episode("simple_pendulum", seed=1).step("theta'' = -k*theta, k = 5").fitted
    record = play(Episode("simple_pendulum", seed=1), reply(fitted.equation, fitted.params))
    assert (record["status"], record["verdict"]["label"]) == ("converged", "fits_only")


def test_another_form_that_is_as_good_predicts():
    episode = Episode("damped_spring", seed=1, rules="discovery")
    verdict = play(episode, "x'' = -k*x - c*vx + 0.05*cos(40*t)")["verdict"]
    assert (verdict["label"], verdict["same_form"]) == ("predicts", False)


def test_the_best_turn_is_judged_and_not_the_last():
    episode = Episode("damped_spring", seed=1)
    verdict = play(episode, true_reply(episode, k=1.1), "x'' = -x", "no idea")["verdict"]
    assert (verdict["turn"], verdict["label"]) == (1, "right_form")


def test_an_episode_with_no_readable_turn_is_missed():
    assert play(Episode(seed=1), "no idea")["verdict"]["label"] == "missed"


@pytest.mark.parametrize("rules", ["classic", "discovery"])
def test_changing_held_out_data_changes_no_prompt_feedback_or_reward(rules):
    problem = pose("duffing", 1, experiments=2)
    other = pose("duffing", 2)
    episodes = [
        Episode.on(variant, rules=rules)
        for variant in (problem, replace(problem, held_out=other.held_out, truth=other.truth))
    ]
    a, b = (play(episode, "x'' = -k*x, k = 3", true_reply(episodes[0])) for episode in episodes)
    assert a["turns"] == b["turns"]
    assert build_messages(episodes[0].observation) == build_messages(episodes[1].observation)
    assert a["verdict"]["held_out_match"] != b["verdict"]["held_out_match"]
