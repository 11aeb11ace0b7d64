import json
import subprocess
import sys
from itertools import product

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.optimize import brentq

from physix import Episode, InputError
from physix.players.prompts.chat import build_messages
from physix.training import TRAINING_SEEDS
from physix.training.data import true_reply
from physix.verifier.rules import CONVERGED, RULES

ENV_ID = "physix.training:PhysiX-v0"
SEED = 3


def reply_scoring(match, padding=""):
    """The true law of the default problem, made stiffer until it scores `match`."""
    episode = Episode(seed=SEED)
    truth = episode.problem.truth

    def reply(stiffer):
        params = truth.params | {"k": truth.params["k"] * stiffer}
        return json.dumps({"equation": truth.equation.text() + padding, "params": params})

    def excess_match(stiffer):
        return episode.preview(reply(stiffer)).reward.match - match

    return reply(brentq(excess_match, 1, 1.6))


def play(replies, max_turns=8):
    """The rewards, and how the episode ended."""
    env = gymnasium.make(ENV_ID, max_turns=max_turns)
    env.reset(seed=SEED)
    rewards = []
    for reply in replies:
        _, reward, terminated, truncated, _ = env.step(reply)
        rewards.append(reward)
        if terminated or truncated:
            break
    return rewards, terminated, truncated


@pytest.fixture(scope="module")
def right():
    return true_reply(Episode(seed=SEED).problem)


@pytest.fixture(scope="module")
def barely():
    """About the least that a converging reply can be worth: on the threshold, and bloated."""
    return reply_scoring(CONVERGED + 1e-4, " + 1e-9*x*vx" * 40)


@pytest.fixture(scope="module")
def almost():
    return reply_scoring(CONVERGED - 1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rules", RULES)
def test_it_passes_gymnasiums_checker_without_a_warning(rules):
    check_env(gymnasium.make(ENV_ID, system_id="newton_cooling", rules=rules).unwrapped)


def test_the_id_alone_makes_it_and_no_training_library_is_loaded():
    script = (
        f"import gymnasium, sys; gymnasium.make({ENV_ID!r}); "
        "print({'torch', 'trl', 'gradio', 'openai'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_it_shows_and_scores_what_an_episode_does():
    settings = {"system_id": "duffing", "max_turns": 3, "noise": 0.1}
    env = gymnasium.make(ENV_ID, **settings)
    episode = Episode(seed=5, **settings)
    assert env.reset(seed=5)[1]["messages"] == build_messages(episode.observation)

    observation, *_, info = env.step("x'' = -6*x")
    assert info["turn"]["reward"] == episode.step("x'' = -6*x").to_dict()["reward"]
    assert info["messages"] == build_messages(episode.observation)
    assert all(message["content"] in observation for message in info["messages"])


def test_resets_without_a_seed_repeatably_draw_training_problems():
    env = gymnasium.make(ENV_ID)

    def seeds():
        env.reset(seed=1)
        drawn = []
        for _ in range(5):
            env.reset()
            drawn.append(env.unwrapped.episode.seed)
        return drawn

    drawn = seeds()
    assert drawn == seeds()
    assert len(set(drawn)) == 5
    assert all(seed in TRAINING_SEEDS for seed in drawn)


@pytest.mark.parametrize(
    "text",
    ["", "θ̈ = −ω²θ 🙂", "\x00\ud800", "x" * 300_000, "x'' = 9**9**9", "x'' = 振*x"],
    ids=["empty", "greek", "broken", "huge", "overflow", "unknown"],
)
def test_any_text_is_an_action(text):
    env = gymnasium.make(ENV_ID)
    env.reset(seed=SEED)
    observation, reward, terminated, truncated, _ = env.step(text)
    assert text in env.action_space
    assert observation in env.observation_space
    assert 0 <= reward <= 0.1
    assert not terminated
    assert not truncated


def test_converging_is_terminated_even_on_the_last_turn(right, almost):
    assert play([almost, right], max_turns=2)[1:] == (True, False)


def test_running_out_of_turns_is_truncated(almost):
    assert play([almost, almost], max_turns=2)[1:] == (False, True)


def test_stalling_just_under_the_threshold_is_paid_only_once(almost, barely, right):
    stalled, *_ = play([almost] * 8)
    assert stalled[0] > 0.8
    assert stalled[1:] == [0] * 7
    assert sum(stalled) < sum(play([""] * 7 + [barely])[0])
    assert sum(play([almost] * 7 + [right])[0]) < sum(play([barely])[0])


def test_creeping_up_to_the_threshold_earns_no_more_than_going_straight_there(almost, right):
    creep = [*map(reply_scoring, (0.3, 0.5, 0.7, 0.8, 0.9)), almost]
    rewards, *_ = play(creep)
    assert min(rewards) > 0
    assert sum(rewards) == pytest.approx(sum(play([almost])[0]))
    returns = [sum(play([*creep[:turns], right])[0]) for turns in range(7)]
    assert returns == sorted(set(returns), reverse=True)


def test_the_worst_way_to_finish_beats_the_best_way_to_go_on_longer(almost, barely, right):
    # The returns by the turn of converging, which is 4 for an episode that never does.
    returns = {}
    for replies in product(["", almost, barely, right], repeat=3):
        rewards, terminated, _ = play(replies, max_turns=3)
        returns.setdefault(len(rewards) if terminated else 4, []).append(sum(rewards))
    for turns in (1, 2, 3):
        assert min(returns[turns]) > max(returns[turns + 1])


def test_a_bad_setting_fails_when_the_environment_is_made():
    with pytest.raises(InputError, match="Did you mean 'duffing'"):
        gymnasium.make(ENV_ID, system_id="dufing")


def test_it_runs_as_a_vector_and_shared_memory_is_refused_with_the_remedy(right):
    envs = gymnasium.make_vec(ENV_ID, 2)
    envs.reset(seed=SEED)
    assert envs.step((right, "θ"))[2].tolist() == [True, False]
    with pytest.raises(ValueError, match="shared_memory=False"):
        gymnasium.make_vec(ENV_ID, 2, vectorization_mode="async")


@pytest.mark.parametrize(("term", "worth"), [("", 0), (" - b*x**3", 1)])
def test_under_experiment_rules_only_the_verdict_pays(term, worth):
    env = gymnasium.make(ENV_ID, system_id="duffing", rules="experiment")
    law = "x'' = -k*x - c*vx"
    env.reset(seed=1)
    # The linear law asks for no experiment, and so fits all the data that it has seen.
    look = {"experiment": {"x": 2, "vx": 0}} if term else {}
    assert env.step(json.dumps({"equation": law + term, **look}))[1:4] == (0, False, False)
    final_reply = json.dumps({"equation": law + term, "final": True})
    _, reward, terminated, truncated, info = env.step(final_reply)
    assert (reward, terminated, truncated) == (worth, True, False)
    assert info["turn"]["reward"]["match"] > 0.99


def test_a_suite_in_place_of_a_system_gives_another_of_its_systems_for_each_seed():
    env = gymnasium.make(ENV_ID, system_id="builtin").unwrapped
    met = []
    for seed in (1, 2, 1):
        env.reset(seed=seed)
        met.append(env.episode.problem.system_id)
    assert met[0] == met[2] != met[1]
