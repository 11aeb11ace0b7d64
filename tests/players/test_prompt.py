import numpy as np
import pytest

from physix import Episode, systems
from physix.episode import Attempt, Observation
from physix.numerics import Trajectory
from physix.players.prompt import MAX_PROMPT_TOKENS, build_messages, estimate_tokens


def prompt(observation, tokens=MAX_PROMPT_TOKENS):
    return "\n".join(message["content"] for message in build_messages(observation, tokens))


def table(text):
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
