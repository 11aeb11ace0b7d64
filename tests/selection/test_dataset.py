import numpy as np
import pytest

from physix import InputError
from physix.numerics.trajectory import Trajectory
from physix.selection.dataset import Dataset

T = np.linspace(0, 6, 50)


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([Trajectory(T, {"x": T}), Trajectory(T, {"y": T})], "same variables"),
        ([Trajectory(T, {"x": T}), Trajectory(T, {"x": T}, inputs={"u": T})], "same inputs"),
        ([Trajectory(0 * T, {"x": T})], "different times"),
        ([Trajectory(T[:5], {"x": T[:5]})], "at least 8"),
    ],
)
def test_runs_that_cannot_be_searched_are_refused(runs, message):
    with pytest.raises(InputError, match=message):
        Dataset(runs)


def test_a_unit_that_would_overflow_is_refused():
    with pytest.raises(InputError, match="change its unit"):
        _ = Dataset([Trajectory(T, {"x": 1e60 * T})]).samples


def test_a_long_run_is_thinned_and_keeps_its_start(measured):
    dataset = Dataset([measured("x' = -0.7*x", {"x": 2.0}, t=np.linspace(0, 6, 50_000))])
    (thinned,) = dataset.thinned
    assert 500 < len(thinned.t) <= 5000
    assert thinned.t[0] == 0
    assert len(dataset.runs[0].t) == 50_000


def test_a_column_that_is_the_slope_of_another_is_its_rate(measured):
    dataset = Dataset([measured("x' = w; w' = -4*x", {"x": 1.0, "w": 0.0})])
    assert (dataset.rate_of, dataset.positions) == ({"x": "w"}, ["x"])


def test_a_start_that_is_stated_in_full_rules_out_hidden_states():
    assert Dataset([Trajectory(T, {"x": T})]).may_hide_states
    assert not Dataset([Trajectory(T, {"x": T}, initial={"x": 0.0})]).may_hide_states
