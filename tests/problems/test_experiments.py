from itertools import product

import numpy as np
import pytest

from physix import InputError, simulate, systems
from physix.problems.catalogue import pose, pose_gently
from physix.problems.system import within


@pytest.mark.parametrize("system_id", systems())
def test_one_experiment_lies_within_allowed_and_the_held_out_ones_outside(system_id):
    for seed in range(5):
        problem = pose_gently(system_id, seed)
        (first,) = problem.experiments
        assert within(first.initial, problem.allowed)
        assert not any(within(run.initial, problem.allowed) for run in problem.held_out)
        assert problem.truth == pose(system_id, seed).truth


@pytest.mark.parametrize("system_id", systems())
def test_every_corner_of_allowed_and_a_start_from_rest_can_be_measured(system_id):
    problem = pose_gently(system_id, seed=1)
    allowed, truth = problem.allowed, problem.truth
    corners = [dict(zip(allowed, ends, strict=True)) for ends in product(*allowed.values())]
    middle = {name: sum(span) / 2 for name, span in allowed.items()}
    rest = middle | dict.fromkeys(truth.equation.rate_of.values(), 0)
    for start in (*corners, rest):
        run = problem.with_experiment(start).experiments[-1]
        clean = simulate(truth.equation, truth.params, start, run.t).values
        assert run.initial == start
        for name, y in run.values.items():
            assert np.std(y - clean[name]) == pytest.approx(0.02 * clean[name].std(), 0.25, 1e-12)


def test_the_seed_fixes_an_experiment_and_a_repeat_has_fresh_noise():
    start = {"x": 1, "vx": 0}
    once, again = (pose_gently("duffing", 4).with_experiment(start) for _ in range(2))
    assert once.to_dict() == again.to_dict()
    _, first, repeat = once.with_experiment(start).experiments
    assert 0 < np.std(first.values["x"] - repeat.values["x"]) < 0.05


def test_a_comet_dropped_from_rest_is_followed_until_it_nears_the_star():
    start = {"x": 2, "vx": 0, "y": 0, "vy": 0}
    first, fall = pose_gently("kepler_orbit", 0, noise=0).with_experiment(start).experiments
    assert fall.t[-1] < first.t[-1] / 4
    assert 0.1 < fall.values["x"][-1] < 0.5


def test_a_blind_player_chooses_starts_by_the_blind_names():
    problem = pose_gently("damped_pendulum", 2, blind=True).with_experiment({"u2": 0, "u1": 2})
    assert "theta" not in str(problem.to_dict())
    assert problem.to_dict()["allowed"] == {"u1": [-2.3, 2.3], "u2": [-1, 1]}


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ({"x": 2.01, "vx": 0}, "x = 2.01 is outside the allowed range. Choose x from -2 to 2"),
        ({"x": float("nan"), "vx": 0}, "outside"),
        ({"x": "1", "vx": 0}, "outside"),
        ({"x": 1}, "no start for vx"),
        ({"x": 1, "v": 0}, "'v' is not a variable"),
    ],
)
def test_a_start_that_cannot_be_used_is_told_why(start, cause):
    with pytest.raises(InputError, match=cause):
        pose_gently("damped_spring", 0).with_experiment(start)
