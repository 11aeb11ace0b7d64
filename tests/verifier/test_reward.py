import numpy as np
import pytest

from physix import Episode, simulate
from tests.support.laws import reply, true_reply


@pytest.fixture
def episode():
    return Episode("damped_spring", seed=1)


def test_match_is_the_mean_clipped_r_squared(episode):
    turn = episode.step(true_reply(episode, k=1.1))
    (run,) = episode.observation.experiments
    curve = simulate(turn.equation, turn.params, run.initial, run.t).values
    scores = [1 - np.mean((y - curve[name]) ** 2) / y.var() for name, y in run.values.items()]
    assert turn.reward.match == pytest.approx(np.clip(scores, 0, 1).mean())
    assert 0 < turn.reward.match < 0.93


def test_total_weighs_the_four_counted_parts(episode):
    r = episode.step(true_reply(episode, k=1.1)).reward
    assert r.progress == r.match
    assert r.total == pytest.approx(0.5 * r.match + 0.2 * r.progress + 0.2 * r.simplicity + 0.1)


def test_a_bloated_equation_earns_less_than_the_plain_one(episode):
    truth = episode.problem.truth
    plain = episode.preview(reply(f"{truth.equation}", truth.params)).reward
    bloated = episode.preview(reply(f"{truth.equation} + 0*x**3", truth.params)).reward
    assert bloated.match == pytest.approx(plain.match)
    assert bloated.total < plain.total


def test_alternating_bad_and_good_turns_earns_no_extra_progress(episode):
    good = true_reply(episode, k=1.1)
    rewards = [episode.step(text).reward for text in (good, "x'' = 0") * 3]
    assert sum(reward.progress for reward in rewards) == rewards[0].match


def test_an_unreadable_reply_earns_nothing_and_a_divergent_one_only_format(episode):
    assert episode.step("x'' = -k*x").reward.total == 0
    assert episode.step("x'' = x**3").reward.total == pytest.approx(0.1)


def test_diagnostics_stay_high_when_a_wrong_frequency_has_ruined_the_match():
    episode = Episode("spring_mass", seed=1)
    reward = episode.step(true_reply(episode, k=1.1**2)).reward
    assert reward.match < 0.2
    assert reward.freq == pytest.approx(1 / 1.1, abs=0.01)
    assert min(reward.shape, reward.amplitude) > 0.9


@pytest.mark.parametrize("law", ["x'' = 4000*x", "x' = 1e300; vx' = 0", "x' = 0; vx' = 0"])
def test_every_part_stays_between_zero_and_one(episode, law):
    assert all(0 <= part <= 1 for part in episode.step(law).to_dict()["reward"].values())
