import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from physix import Episode, InputError
from physix.episode import write_reply
from physix.training import REWARD_FUNCTIONS, REWARD_WEIGHTS, prompt_rows, total_reward
from physix.training.data import true_reply
from physix.training.rewards import score
from tests.cases import load_cases

FIRST_TURN = "x'' = -7.5*x - 0.4*vx"


def as_trl_calls(function, rows, completions):
    columns = {name: [row[name] for row in rows] for name in rows[0] if name != "prompt"}
    return function(
        prompts=[row["prompt"] for row in rows],
        completions=completions,
        completion_ids=[[0]] * len(rows),
        trainer_state=None,
        **columns,
    )


def without_diagnostics(reward):
    return replace(reward, shape=0.0, freq=0.0, amplitude=0.0)


@pytest.mark.parametrize("rules", ["classic", "discovery"])
def test_a_completion_earns_exactly_what_the_same_turn_does(rules):
    episode = Episode("damped_spring", 3, rules=rules)
    best_match = episode.step("x'' = -7*x - 0.9*vx").reward.match
    replies = [true_reply(episode.problem), FIRST_TURN, "", "x'' = x**9", "x'' = -k*x", "\ud800"]
    if rules == "classic":
        replies += [case["reply"] for case in load_cases("replies")]
    scores = [score(reply, "damped_spring", 3, rules, best_match) for reply in replies]
    assert scores == [without_diagnostics(episode.preview(reply).reward) for reply in replies]
    assert 0 < scores[0].progress < scores[0].match


def test_the_weighted_parts_add_up_to_the_total():
    rows = prompt_rows(12, ["damped_spring"])
    completions = [true_reply(Episode(row["system_id"], row["seed"]).problem) for row in rows]
    completions[:2] = ["no idea", FIRST_TURN]
    parts = np.array([as_trl_calls(function, rows, completions) for function in REWARD_FUNCTIONS])
    totals = as_trl_calls(total_reward, rows, completions)
    assert REWARD_WEIGHTS @ parts == pytest.approx(totals)
    assert totals[0] == 0
    assert min(totals[2:]) > 0.75


def test_each_completion_is_scored_on_its_own_problem():
    reply = true_reply(Episode("spring_mass", 1).problem)
    own, other_seed, other_system = total_reward(
        [reply] * 3, system_id=["spring_mass", "spring_mass", "lorenz"], seed=[1, 2, 1]
    )
    assert own > 0.95 > other_seed > other_system == 0


def test_chat_completions_score_as_their_text_does():
    chats = [[{"role": "assistant", "content": FIRST_TURN}], [{"role": "assistant"}]]
    columns = {"system_id": ["damped_spring"] * 2, "seed": [3, 3]}
    assert total_reward(chats, **columns) == total_reward([FIRST_TURN, ""], **columns) != [0, 0]


def test_a_broken_row_is_an_error_and_not_a_low_reward():
    with pytest.raises(InputError, match="Unknown system"):
        total_reward([FIRST_TURN], system_id=["nothing"], seed=[0])


def test_the_functions_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(REWARD_FUNCTIONS)) == REWARD_FUNCTIONS


def test_rewards_and_data_work_where_no_extra_is_installed():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['gymnasium', 'torch', 'trl', 'datasets']));"
        "from physix.training import *; from physix.training.rewards import format_reward;"
        "[row] = example_rows(1);"
        "print(format_reward([row['completion']], system_id=[row['system_id']], seed=[0]))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[1.0]"


def test_under_experiment_rules_a_reply_earns_its_verdict_and_not_its_fit():
    line = "x'' = -k*x - c*vx"
    wide = {"x": 2, "vx": 0}
    replies = [line, write_reply(f"{line} - b*x**3", {}, experiment=wide), "no idea"]
    assert Episode("duffing", 1, rules="experiment").step(line).reward.match > 0.99
    rows = [{"system_id": "duffing", "seed": 1, "rules": "experiment", "prompt": []}] * 3
    for function in (total_reward, *REWARD_FUNCTIONS):
        assert as_trl_calls(function, rows, replies) == [0, 1, 0]
