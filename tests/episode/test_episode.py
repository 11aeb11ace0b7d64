import json
import subprocess
import sys

import numpy as np
import pytest

from physix import Episode, InputError
from physix.episode import EpisodeRecord
from physix.episode.curves import predictions
from physix.episode.record_file import dump_record
from tests.support.laws import play, true_reply


def test_truth_and_verdict_are_hidden_until_the_episode_is_over():
    episode = Episode("damped_spring", seed=1, max_turns=2)
    assert not episode.step("x'' = -x").done
    running = episode.to_dict()
    assert (running["status"], running["truth"], running["verdict"]) == ("running", None, None)
    assert episode.step("x'' = -2*x").done
    over = episode.to_dict()
    assert over["status"] == "out_of_turns"
    assert over["truth"]["params"].keys() == {"k", "c"}


def test_a_finished_episode_takes_no_more_turns():
    episode = Episode(seed=1)
    episode.step(true_reply(episode))
    with pytest.raises(InputError, match="over"):
        episode.step("x'' = -x")


def test_an_observation_holds_nothing_secret():
    assert vars(Episode(seed=1).observation).keys() == {
        *("hint", "variables", "experiments", "rules", "max_turns", "history"),
        *("allowed", "experiments_left"),
    }


def test_one_seed_gives_one_record():
    a, b = (play(Episode("lorenz", 5, rules="discovery"), "x'=a*y; y'=b*x; z'=c") for _ in "ab")
    assert a == b


def test_a_blank_seed_is_drawn_and_recorded():
    record = Episode().to_dict()
    assert Episode(seed=record["seed"]).to_dict() == record


def test_a_preview_costs_no_turn_and_takes_other_constants():
    episode = Episode(seed=1)
    turn = episode.preview("x'' = -k*x - c*vx, k = 1, c = 1", episode.problem.truth.params)
    assert turn.reward.match > 0.99
    assert episode.turns == []


def test_a_fault_of_the_reply_is_named_only_if_no_law_could_be_read():
    episode = Episode(seed=1)
    assert episode.step("x'' = -", fault="Cut off.").error.startswith("Cut off.")
    assert "Cut off" not in episode.step("x'' = -x", fault="Cut off.").mismatch_summary


def test_feedback_does_not_say_twice_that_a_reply_was_cut_off_or_empty():
    episode = Episode(seed=1)
    for text in ("", "<think>So", '{"equation": "x\'\' = -k*x - c'):
        assert episode.step(text, fault="It was cut off.").error == "It was cut off."
    assert "no variable y" in episode.step('{"equation": "y\' = 1", "r', fault="Cut off.").error


def test_a_variable_with_no_start_is_an_ordinary_bad_turn():
    assert "start for vT" in Episode("newton_cooling", seed=1).step("T'' = -T").error


def test_the_record_is_strict_json_even_when_a_law_diverges():
    record = play(Episode(seed=1), "x'' = x**3 # \ud800")
    assert json.loads(dump_record(record)) == record
    assert None in record["verdict"]["experiments"][0]["predicted"]["x"]


def test_the_curves_can_be_drawn_from_the_record_alone():
    episode = Episode(seed=1, rules="discovery")
    record = play(episode, "m*x'' + k*x = 0")
    stored = EpisodeRecord.read(record)
    curves = predictions(stored, stored.turns[0])
    for curve, scored in zip(curves, episode.turns[0].law.curves, strict=True):
        np.testing.assert_allclose(curve.values["x"], scored.values["x"], atol=1e-9)


def test_importing_physix_loads_no_page_and_no_model_client():
    code = "import physix, sys; print(*{'gradio', 'openai', 'huggingface_hub'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_an_attempt_has_the_numbers_that_its_feedback_words():
    episode = Episode("duffing", seed=1, rules="discovery")
    episode.step("x'' = -k*x - c*vx")
    episode.step("x'' = -k*x - c*vx - b*x**3")
    wrong, right = episode.observation.history
    assert f"{wrong.residual.ratio:.1f} times the noise" in wrong.feedback
    assert (wrong.residual.variable, wrong.residual.term) == ("vx", "x**3")
    assert not wrong.residual.only_noise
    assert right.residual.only_noise


def test_under_experiment_rules_an_attempt_names_no_term():
    episode = Episode("duffing", seed=1, rules="experiment")
    episode.step('{"equation": "d2x/dt2 = -k*x - c*vx", "experiment": {"x": 2, "vx": 0}}')
    [attempt] = episode.observation.history
    assert attempt.residual.ratio > 2
    assert attempt.residual.term is None


def test_a_control_character_before_a_digit_is_an_ordinary_bad_turn():
    assert Episode(seed=1).step("a\x017 b").error
