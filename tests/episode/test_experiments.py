import json

import pytest

from physix import Episode, InputError
from physix.episode import EpisodeRecord, write_reply
from physix.episode.curves import predictions
from physix.players.comparison import standing
from tests.support.exploits import obeying_the_feedback, played
from tests.support.laws import play, true_reply

LINEAR = "x'' = -k*x - c*vx"
TRUE = f"{LINEAR} - b*x**3"
EVERYTHING = f"{TRUE} + a + d*x**2 + e*x*vx + f*vx**3 + g*x**2*vx"
WIDE = {"x": 2.0, "vx": 0}


def duffing(**settings):
    return Episode("duffing", seed=1, rules="experiment", **settings)


def ask(law, start=WIDE):
    return write_reply(law, {}, experiment=start)


def final(law):
    return write_reply(law, {}, final=True)


def test_an_experiment_joins_the_data_that_the_constants_are_fitted_on():
    episode = duffing()
    first = episode.observation
    assert (len(first.experiments), first.experiments_left) == (1, 4)
    assert first.allowed["vx"][0] <= 0 <= first.allowed["vx"][1]
    assert episode.step(LINEAR).reward.match > 0.99
    turn = episode.step(ask(LINEAR))
    seen = episode.observation
    assert (seen.experiments[1].initial, seen.experiments_left) == (WIDE, 3)
    assert seen.history[1].experiment == WIDE
    assert turn.reward.match < 0.9
    record = episode.to_dict()
    assert [len(predictions(episode.record, turn)) for turn in episode.record.turns] == [1, 2]
    assert (record["format"], record["episode_id"]) == (2, duffing().episode_id)


def test_only_a_final_law_ends_the_episode():
    episode = duffing()
    turn = episode.step(ask(TRUE))
    assert turn.mismatch_summary.endswith("Only noise is left.")
    assert (turn.done, turn.converged) == (False, False)
    assert episode.step(final(TRUE)).done
    assert (episode.status, episode.verdict.label) == ("converged", "recovered")


@pytest.mark.parametrize(
    "law",
    [LINEAR, EVERYTHING, f"{TRUE} + 1e-9*x**2", f"{LINEAR} - b*x**3*(1 + e*vx)", f"{TRUE} - j*x"],
)
def test_a_final_law_that_misfits_or_holds_an_idle_term_does_not_converge(law):
    record = play(duffing(), ask(TRUE), final(law))
    assert (record["status"], record["best_turn"]) == ("ended", 2)
    assert (record["verdict"]["label"] == "recovered") == law.endswith(("j*x", "1e-9*x**2"))


def test_the_sum_of_everything_gains_nothing_by_writing_its_constants_out():
    episode = duffing()
    law = episode.step(ask(EVERYTHING)).law
    episode.step(final(law.equation.filled(law.params)))
    assert (episode.status, episode.verdict.same_form) == ("ended", False)


@pytest.mark.parametrize(("rules", "label"), [("discovery", "recovered"), ("experiment", "missed")])
def test_obeying_the_feedback_finds_a_law_only_under_discovery_rules(rules, label):
    episode = played(Episode("dry_friction", 1, rules=rules), obeying_the_feedback)
    assert episode.verdict.label == label


@pytest.mark.parametrize(("law", "status"), [(TRUE, "converged"), (LINEAR, "out_of_turns")])
def test_the_last_turn_is_judged_whether_final_or_not(law, status):
    assert play(duffing(max_turns=2), ask(TRUE), law)["status"] == status


def test_the_verdict_is_of_the_last_readable_law_even_if_an_earlier_one_was_better():
    record = play(duffing(), ask(TRUE), LINEAR, "no idea")
    assert (record["best_turn"], record["verdict"]["label"]) == (2, "missed")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (ask(TRUE, {"x": 99, "vx": 0}), "x = 99.0 is outside the allowed range"),
        (ask(TRUE, {"x": 1, "vx": 0, "y": 1}), "'y' is not a variable"),
        (ask(TRUE, {"x": "far", "vx": 0}), "not run"),
        (write_reply("x'' = -k*", {}, experiment=WIDE, final=True), "k"),
    ],
)
def test_a_bad_turn_says_why_and_spends_only_the_turn(reply, cause):
    episode = duffing()
    turn = episode.step(reply)
    assert cause in turn.error
    assert (turn.reward.total, turn.done, turn.experiment) == (0, False, None)
    assert (len(episode.observation.experiments), episode.observation.experiments_left) == (1, 4)


def test_there_is_no_fifth_experiment_and_no_free_look():
    episode = duffing()
    assert len(episode.preview(ask(TRUE)).law.curves) == 1
    turns = [episode.step(ask(TRUE)) for _ in range(5)]
    assert [turn.error is None for turn in turns] == [True] * 4 + [False]
    assert "No experiments are left" in turns[-1].error


def test_feedback_speaks_of_each_experiment_and_of_no_term():
    feedback = duffing().step(ask(LINEAR)).mismatch_summary
    assert "Experiment 1: R²" in feedback
    assert "Experiment 2: R²" in feedback
    assert "The worst fit is of" in feedback
    assert not {"k", "c", "*", "grows"} & set(feedback.replace("*", " * ").split())


@pytest.mark.parametrize(
    ("system_id", "start"),
    [("duffing", {"x": 1e-6, "vx": 0}), ("kepler_orbit", {"x": 1.5, "vx": 0, "y": 0, "vy": 0})],
)
def test_a_start_that_is_faint_or_is_cut_short_does_not_count_against_the_truth(system_id, start):
    episode = Episode(system_id, seed=1, rules="experiment")
    truth = episode.problem.truth.equation
    episode.step(write_reply(truth, {}, experiment=start, final=True))
    assert episode.turns[0].reward.match > 0.99
    assert "Only noise is left." in episode.turns[0].mismatch_summary


def test_the_observation_is_json_that_holds_nothing_secret():
    episode = duffing()
    episode.step(ask(LINEAR))
    shown = json.dumps(episode.observation.to_dict(), allow_nan=False)
    assert json.loads(shown)["experiments_left"] == 3
    assert not any(word in shown for word in ("seed", "duffing", "x**3"))


def test_other_rules_pass_over_both_requests():
    episode = Episode("duffing", seed=1, rules="discovery")
    turn = episode.step(write_reply(LINEAR, {}, experiment={"x": 99}, final=True))
    assert (turn.error, turn.done, episode.observation.allowed) == (None, False, None)
    with pytest.raises(InputError, match="No experiment can be run"):
        Episode.on(episode.problem, rules="experiment")


def test_a_comparison_is_not_won_by_not_looking():
    blind = play(duffing(), final(LINEAR))
    looked = play(duffing(), ask(f"{LINEAR} - b*x*abs(x)"))
    assert blind["turns"][0]["reward"]["match"] > looked["turns"][0]["reward"]["match"]
    assert standing(*map(EpisodeRecord.read, (blind, looked)))["winner"] == "b"
    once, twice = (play(duffing(), *[ask(TRUE)] * n, true_reply(duffing())) for n in (1, 2))
    assert (
        "it needed 2 experiments, and A needed 3 experiments"
        in standing(*map(EpisodeRecord.read, (twice, once)))["reason"]
    )
