import numpy as np
import pytest

from physix import fit, simulate
from physix.numerics.trajectory import Trajectory
from physix.selection.design import next_experiment

T = np.linspace(0, 10, 200)


def measured(equation, start, name="x"):
    clean = simulate(equation, {}, start, T).values[name]
    return Trajectory(
        T, {name: clean + np.random.default_rng(0).normal(0, 0.02 * clean.std(), 200)}
    )


def fitted(runs, *equations):
    return [fit(text, [r.t for r in runs], [r.values for r in runs]) for text in equations]


def test_a_wide_swing_from_rest_is_chosen_and_does_tell_a_pendulum_from_a_spring():
    runs = [measured("x'' = -7*sin(x)", {"x": 0.1, "vx": 0})]
    forms = ("x'' = -k*x", "x'' = -k*sin(x)")
    spring, pendulum = fitted(runs, *forms)
    assert spring.match == pytest.approx(pendulum.match, abs=1e-5)

    start = next_experiment(spring, [pendulum], runs, {"x": (-2, 2), "vx": (-1, 1)})
    assert abs(start["x"]) > 1
    assert start["vx"] == 0
    spring, pendulum = fitted([*runs, measured("x'' = -7*sin(x)", start)], *forms)
    assert spring.match < 0.9 < pendulum.match


def test_no_experiment_is_offered_where_the_laws_agree_from_every_start():
    runs = [measured("x'' = -7*x", {"x": 1, "vx": 0})]
    law, rearranged = fitted(runs, "x'' = -k*x", "x'' = -w**2*x")
    assert next_experiment(law, [rearranged], runs) is None
    assert next_experiment(law, [], runs) is None


def test_without_limits_the_start_lies_near_the_data_and_keeps_its_sign():
    runs = [measured("x' = -0.1*x**2", {"x": 2.0})]
    law, rival = fitted(runs, "x' = -k*x**2", "x' = a - k*x")
    assert 0.3 < next_experiment(law, [rival], runs)["x"] < 2.7


def test_a_threshold_that_was_barely_reached_sends_the_next_run_well_past_it():
    runs = [measured("x' = -0.3*x - 2*max(x - 2, 0)", {"x": 2.3})]
    law = fit("x' = -k*x - a*max(x - d, 0)", T, runs[0].values, guess={"k": 0.3, "a": 2, "d": 2})
    allowed = {"x": (0.0, 2.6)}
    assert next_experiment(law, [], runs, allowed, explore=True)["x"] > 2.3
    # Without a constant inside a function, so small a step beyond the data shows nothing.
    (plain,) = fitted(runs, "x' = -k*x")
    assert next_experiment(plain, [], runs, allowed, explore=True) is None
