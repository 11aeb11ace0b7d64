import numpy as np
import pytest

from physix import Episode, systems
from physix.episode import write_reply
from physix.episode.turn import Attempt, Observation
from physix.numerics.trajectory import Trajectory
from physix.players.prompts.chat import MAX_PROMPT_TOKENS, build_messages
from physix.players.prompts.token_estimate import estimate_tokens


def prompt(observation, tokens=MAX_PROMPT_TOKENS):
    return "\n".join(message["content"] for message in build_messages(observation, tokens))


def table(text):
    """The rows of numbers in a prompt."""
    rows = [line.split(",") for line in text.splitlines() if line[:1].isdigit() and " " not in line]
    return np.array(rows, dtype=float)


@pytest.mark.parametrize("rules", ["classic", "discovery"])
@pytest.mark.parametrize("system_id", systems())
def test_the_prompt_fits_its_context_at_turn_32(system_id, rules):
    seen = Episode(system_id, seed=0, max_turns=32, rules=rules).observation
    params = {f"c{n}": 1.23456e-7 for n in range(40)}
    history = [Attempt("1.2345*x + " * 300, params, 0.1, "π≠3 " * 500) for _ in range(29)]
    history += [Attempt("BEST", {}, 0.9, "close"), Attempt("LAST", {}, 0.0, "far")]
    text = prompt(Observation(**vars(seen) | {"history": tuple(history)}))
    assert estimate_tokens(text) <= MAX_PROMPT_TOKENS
    assert "BEST" in text
    assert "LAST" in text


@pytest.mark.parametrize("system_id", ["kepler_orbit", "damped_spring", "newton_cooling"])
def test_a_larger_budget_shows_more_rows_and_each_is_kept_to(system_id):
    seen = Episode(system_id, seed=0, rules="discovery").observation
    texts = {tokens: prompt(seen, tokens) for tokens in (1472, MAX_PROMPT_TOKENS, 16_000)}
    assert all(estimate_tokens(text) <= tokens for tokens, text in texts.items())
    least, usual, most = (len(table(text)) for text in texts.values())
    assert least <= usual < most / 2


def test_the_prompt_holds_hint_start_grammar_and_feedback_but_no_secret():
    episode = Episode("damped_spring", seed=1)
    turn = episode.step("x'' = -3*x - 0.1*vx")
    text = prompt(episode.observation)
    start = episode.observation.experiments[0].initial["x"]
    for part in (episode.observation.hint, f"x = {start}", "tanh", "period", turn.mismatch_summary):
        assert part in text
    fitted = [f"{abs(value):.4g}" for value in turn.fitted.params.values()]
    for secret in ("damped_spring", *fitted):
        assert secret not in text


def test_sampling_keeps_the_oscillations_of_a_long_recording():
    t = np.linspace(1000, 1400, 20_000)
    run = Trajectory(t, {"x": 293.15 + 0.01 * np.sin(2 * np.pi * t)})
    rows = table(prompt(Observation("", ("x",), (run,), "discovery", 8)))
    assert np.diff(rows[:, 0]).max() < 1 / 5
    assert np.ptp(rows[:, 1]) == pytest.approx(0.02, rel=0.1)


@pytest.mark.parametrize("tokens", [1984, MAX_PROMPT_TOKENS])
def test_under_experiment_rules_the_prompt_offers_starts_and_shows_every_experiment(tokens):
    episode = Episode("coupled_springs", seed=0, rules="experiment")
    allowed = episode.observation.allowed
    low, high = allowed["x2"]
    for left in (4, 3, 2, 1):
        text = prompt(episode.observation, tokens)
        assert all(part in text for part in ('"experiment": {', '"final": true', f"left: {left}"))
        assert f"x2 from {low:g} to {high:g}" in text
        start = dict.fromkeys(allowed, 0) | {"x2": high / left}
        turn = episode.step(write_reply("x1'' = -k*x1; x2'' = -k*x2", {"k": 5}, experiment=start))
    text = prompt(episode.observation, tokens)
    assert all(part in text for part in ("Experiment 5, from", "No experiments are left"))
    assert turn.mismatch_summary[:60] in text
    assert estimate_tokens(text) <= tokens


def test_inputs_are_columns_and_gaps_are_blank():
    t = np.arange(201.0)
    rare = np.where(t % 10 == 2, t, np.nan)
    broken = np.where(abs(t - 100) < 30, np.nan, -t)
    run = Trajectory(t, {"x": rare, "y": broken}, inputs={"u": 1.0 * (t > 55)})
    text = prompt(Observation("", ("x", "y"), (run,), "discovery", 8))
    for part in ("Inputs: u.", "t,x,y,u\n", "\n50,52,-50,0", "\n100,102,,1"):
        assert part in text
    assert "nan" not in text


def test_chaos_is_given_no_period():
    text = prompt(Episode("lorenz", seed=0).observation, 16_000)
    assert "no one period" in text
    assert "angular frequency" not in text


def test_under_experiment_rules_the_last_turn_is_told_that_its_law_alone_is_judged():
    episode = Episode(seed=1, max_turns=2, rules="experiment")
    system, user = (message["content"] for message in build_messages(episode.observation))
    assert "Only the last law that you gave is judged" in system
    assert "last turn" not in user
    episode.step("x'' = -k*x")
    assert "its law alone is judged" in build_messages(episode.observation)[1]["content"]
