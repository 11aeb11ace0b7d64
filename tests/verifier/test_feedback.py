import re

import pytest

from physix import Episode
from tests.support.laws import true_form, true_reply


def test_a_wrong_period_is_measured():
    episode = Episode("spring_mass", seed=1)
    assert (
        "period is 12% too long" in episode.step(true_reply(episode, k=1.12**-2)).mismatch_summary
    )


@pytest.mark.parametrize(
    ("system_id", "factors", "fact"),
    [
        ("damped_spring", {"c": 0}, "the data decays and your curve does not"),
        ("damped_spring", {"c": 0.5}, "decays too slowly"),
        ("damped_spring", {"c": -1}, "the data decays and your curve grows"),
        ("damped_spring", {"c": 50}, "the data oscillates with a period of 2.1"),
        ("rlc_circuit", {"a": 1.6}, "centres on"),
        ("newton_cooling", {"k": 2}, "changes too fast"),
        ("logistic_growth", {"K": 0.5}, "at the end yours is"),
        ("free_fall", {"g": 0}, "at the end yours is"),
    ],
)
def test_the_plainest_fault_is_named(system_id, factors, fact):
    episode = Episode(system_id, seed=1)
    assert fact in episode.step(true_reply(episode, **factors)).mismatch_summary


@pytest.mark.parametrize("k", [0.7, 1, 1.5, 2, 3])
def test_a_steady_swing_is_never_said_to_grow_or_decay(k):
    feedback = Episode("damped_spring", seed=1).preview(f"x'' = -{k}*x").mismatch_summary
    assert "the data decays and your curve does not" in feedback


def test_a_divergence_is_dated():
    episode = Episode("logistic_growth", seed=1)
    start = episode.observation.experiments[0].initial["N"]
    assert "diverges near t = 2." in episode.step(f"N' = N**2/{2.2 * start}").mismatch_summary


@pytest.mark.parametrize(
    ("system_id", "law", "pattern"),
    [
        ("free_fall_drag", "y'' = -g", "dvy/dt grows with vy*abs(vy)"),
        ("free_fall_drag", "y'' = -c*vy*abs(vy)", "dvy/dt is a constant"),
        ("damped_spring", "x'' = -k*x", "dvx/dt grows with vx."),
        ("dry_friction", "x'' = -k*x", "dvx/dt grows with sign(vx)"),
        ("duffing", "x'' = -k*x - c*vx", "dvx/dt grows with x**3"),
        ("van_der_pol", "x'' = -k*x + c*vx", "dvx/dt grows with x**2*vx"),
    ],
)
def test_discovery_feedback_says_what_the_residual_looks_like(system_id, law, pattern):
    turn = Episode(system_id, seed=1, rules="discovery").step(law)
    assert pattern in turn.mismatch_summary
    assert re.match(r"Fitted \w+ = ", turn.mismatch_summary)
    assert not turn.done


@pytest.mark.parametrize("noise", [0, 0.02, 0.2])
def test_discovery_converges_at_the_noise_whatever_its_level(noise):
    episode = Episode("duffing", seed=1, rules="discovery", noise=noise)
    assert not episode.step("x'' = -k*x - c*vx").done
    turn = episode.step(true_form(episode))
    assert episode.status == "converged"
    assert turn.params == pytest.approx(episode.problem.truth.params, rel=0.1)


def test_a_high_match_is_not_enough_under_discovery_rules():
    turn = Episode("free_fall_drag", seed=1, rules="discovery").step("y'' = -g - c*vy")
    assert turn.reward.match > 0.93
    assert not turn.done


def test_constants_that_cannot_be_separated_are_named():
    turn = Episode("spring_mass", seed=1, rules="discovery").step("m*x'' + k*x = 0")
    assert "cannot separate k and m" in turn.mismatch_summary


@pytest.mark.parametrize("rules", ["classic", "discovery"])
@pytest.mark.parametrize(
    ("system_id", "law"),
    [
        ("lorenz", "x' = 10*(y - x); y' = x*(15 - z) - y; z' = x*y - 2.7*z"),
        ("lorenz", "x' = -3*y; y' = 3*x; z' = 0"),
        ("coupled_springs", "x1'' = -3*x1 - 0.1*vx1; x2'' = -3*x2"),
    ],
)
def test_chaos_and_beats_are_given_no_period_and_no_decay(system_id, law, rules):
    for seed in range(8):
        feedback = Episode(system_id, seed, rules=rules).preview(law).mismatch_summary
        assert not re.search("period|decay|steady|oscillat|data grows", feedback), feedback
