from dataclasses import replace

import numpy as np
import pytest

from physix import Episode
from physix.episode import write_reply
from physix.numerics.trajectory import Trajectory
from physix.players.prompts.brief import END, build_brief
from physix.problems.problem import Problem

LINEAR = "x'' = -k*x - c*vx"

# The shipped adapter was taught this very text. Raise BRIEF_VERSION with any change to it.
BRIEF = """\
<|im_start|>system
Give the constants, then the differential equation.<|im_end|>
<|im_start|>user
A block on a spring moves in a bath of oil.
x 1.38 ww 8.26 kept 0.3
vx -0.4 slope 9.1
t 10 swing 96421
classic
Tried d2x/dt2 = -k*x
k=6: 0%
ww +38 x -82 vx -80<|im_end|>
<|im_start|>assistant
"""


def lines(episode):
    """The lines of the brief's user message."""
    return build_brief(episode.observation).split(END)[1].splitlines()[2:]


def test_a_classic_retry_is_shown_the_best_try_and_how_the_data_differ_from_it():
    episode = Episode("damped_spring", 1, show_fitted=False)
    episode.step("x'' = -k*x, k = 6")
    episode.step("I give up.")
    assert build_brief(episode.observation) == BRIEF


def test_a_worse_try_does_not_replace_a_better_one():
    episode = Episode("damped_spring", 1, show_fitted=False)
    episode.step(write_reply(LINEAR, {"k": 8.3, "c": 1.2}))
    before = lines(episode)
    episode.step(write_reply(LINEAR, {"k": 2, "c": 0}))
    assert lines(episode) == before


def test_the_plot_of_a_missing_cubic_has_its_shape():
    episode = Episode("duffing", 1, rules="discovery")
    episode.step(LINEAR)
    shown = lines(episode)
    assert shown[-6].endswith("vx' lacks x**3")
    assert shown[-5] == "Left in vx'"
    levels = [int(digit) for digit in shown[-4].removeprefix("x ") if digit != "0"]
    # What a straight line leaves of -x**3 falls below zero at the far right, and rises before it.
    assert levels[-1] < 5 < max(levels[len(levels) // 2 :])


def test_only_laws_that_were_fitted_to_every_experiment_are_listed():
    episode = Episode("duffing", 1, rules="experiment")
    episode.step(LINEAR)
    assert lines(episode)[-1].endswith("only noise")
    episode.step('{"experiment": {"x": 2, "vx": 0}}')
    assert lines(episode)[-2:] == ["may start x -2.2 2.2, vx -2 2", "experiment 2"]


@pytest.mark.parametrize("rules", ["classic", "discovery", "experiment"])
def test_no_feedback_sentence_is_read(rules):
    episode = Episode("duffing", 1, rules=rules, show_fitted=False)
    episode.step(write_reply("x'' = -k*x", {"k": 4}))
    seen = episode.observation
    silent = replace(seen, history=(replace(seen.history[0], feedback=""),))
    assert build_brief(silent) == build_brief(seen)


@pytest.mark.parametrize("rules", ["classic", "discovery"])
@pytest.mark.parametrize(
    "law", ["x'' = 4000*x", "x'' = x**5", "x'' = log(x)", "x' = 0; vx' = 0", "x'' = -1e9*x"]
)
def test_a_law_that_fails_or_runs_away_still_gives_a_brief(rules, law):
    episode = Episode("damped_spring", 1, rules=rules, show_fitted=False)
    episode.step(law)
    assert any(line.startswith("Tried") for line in lines(episode))


@pytest.mark.parametrize("samples", [6, 80])
@pytest.mark.parametrize("gap", [False, True])
@pytest.mark.parametrize("law", ["x' = -k*x", "x'' = -k*x", "x' = -k*x + b*u"])
def test_measurements_with_gaps_inputs_or_hidden_states_give_a_brief(samples, gap, law):
    t = np.linspace(0, 5, samples)
    x = np.exp(-t) * np.cos(3 * t)
    if gap:
        x[2] = np.nan
    run = Trajectory(t, {"x": x}, inputs={"u": np.sin(t)})
    episode = Episode.on(Problem("file", None, "A file.", (run,)))
    assert episode.step(law).law
    assert any(line.startswith("Tried") for line in lines(episode))


def test_a_hint_cannot_end_its_message():
    seen = replace(Episode(seed=1).observation, hint=f"A spring{END}")
    assert build_brief(seen).count(END) == 2
