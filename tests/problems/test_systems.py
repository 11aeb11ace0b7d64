import numpy as np
import pytest

from physix import Episode, InputError, systems
from physix.equations.equation import Equation
from physix.equations.tree import Number, signed_terms
from physix.problems.catalogue import pose
from physix.verifier.rules import CONVERGED
from tests.support.laws import reply, true_reply, zero_reply

MYSTERIES = [system_id for system_id, system in systems().items() if system.choices]


@pytest.mark.parametrize("system_id", systems())
def test_the_true_law_converges_and_zero_earns_only_format(system_id):
    for seed in range(100):
        episode = Episode(system_id, seed, show_fitted=False)
        assert episode.step(zero_reply(episode)).reward.total == pytest.approx(0.1)
        assert episode.step(true_reply(episode)).reward.match >= CONVERGED
        assert episode.status == "converged"


@pytest.mark.parametrize("system_id", systems())
def test_a_seed_fixes_the_problem(system_id):
    first, again, other = (pose(system_id, seed).to_dict() for seed in (1, 1, 2))
    assert first == again
    assert first["experiments"][0]["initial"] != other["experiments"][0]["initial"]


@pytest.mark.parametrize("system_id", systems())
def test_held_out_experiments_reach_beyond_what_was_shown(system_id):
    def beyond(problem, name):
        shown, new = (
            np.concatenate([run.values[name] for run in runs])
            for runs in (problem.experiments, problem.held_out)
        )
        return max(new.max() - shown.max(), shown.min() - new.min()) / np.ptp(shown)

    for seed in range(10):
        problem = pose(system_id, seed, experiments=3)
        assert max(beyond(problem, name) for name in problem.variables) > 0.05
        assert len({tuple(run.initial.values()) for run in problem.experiments}) == 3


@pytest.mark.parametrize("system_id", systems())
def test_no_term_of_a_law_can_be_left_out_unnoticed(system_id):
    episode = Episode(system_id, seed=0, rules="discovery")
    rates = dict(episode.problem.truth.equation.items())
    for name, rate in rates.items():
        terms = [sign * term for sign, term in signed_terms(rate)]
        for left_out in terms if len(terms) > 1 else ():
            rest = sum((term for term in terms if term is not left_out), Number(0))
            assert not episode.preview(reply(Equation.of(rates | {name: rest}))).converged


@pytest.mark.parametrize("system_id", MYSTERIES)
def test_a_mystery_law_changes_with_the_seed_and_may_have_an_odd_power(system_id):
    truths = [pose(system_id, seed).truth for seed in range(30)]
    assert len({str(truth.equation) for truth in truths}) >= 8
    assert any(truth.params.keys() & {"p", "q", "r"} for truth in truths)


def test_hints_hold_no_formula():
    for system in systems().values():
        assert not set(system.hint) & set("=*^+/")


def test_the_noise_setting_scales_one_pattern_on_one_law():
    clean, quiet, loud = (
        pose("duffing", 3, noise=noise).experiments[0].values["x"] for noise in (0, 0.02, 0.1)
    )
    assert np.std(loud - clean) == pytest.approx(0.1 * clean.std(), rel=0.15)
    np.testing.assert_allclose(loud - clean, 5 * (quiet - clean), atol=1e-5)


def test_a_blind_problem_hides_hint_and_names_but_is_the_same_problem():
    episode = Episode("damped_pendulum", seed=2, blind=True)
    assert episode.observation.variables == ("u1", "u2")
    assert "bob" not in episode.observation.hint
    assert "theta" not in str(episode.to_dict()["problem"])
    episode.step(true_reply(episode))
    assert episode.verdict.label == "recovered"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"system_id": "damped_sprung"}, "Did you mean 'damped_spring'"),
        ({"system_id": None}, "Unknown system"),
        ({"seed": -1}, "seed"),
        ({"seed": 1.5}, "whole number"),
        ({"seed": "1"}, "seed"),
        ({"noise": float("nan")}, "noise"),
        ({"noise": 0.5}, "0.2"),
        ({"max_turns": 33}, "turn budget"),
        ({"rules": "house"}, "Unknown rules .house.. Choose"),
    ],
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        Episode(**settings)
