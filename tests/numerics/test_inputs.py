import numpy as np
import pandas as pd
import pytest
from scipy.signal import lsim

from physix import InputError, fit, simulate
from physix.numerics.trajectory import Trajectory

T = np.linspace(0, 20, 401)
NOISE = np.random.default_rng(0).normal(size=len(T))
STEPS = np.repeat([0.0, 2.0, 2.0, -1.0, 0.5], [40, 100, 60, 101, 100])
SPRING, AT_REST = "x'' = -k*x - c*vx + b*u", {"x": 0.0, "vx": 0.0}
PARAMS = {"k": 4.0, "c": 0.5, "b": 3.0}


@pytest.mark.parametrize("u", [NOISE, STEPS], ids=["noise", "steps"])
def test_an_input_is_linear_between_its_samples(u):
    x = simulate(SPRING, PARAMS, AT_REST, T, inputs={"u": u}).values["x"]
    assert x == pytest.approx(lsim(([3.0], [1.0, 0.5, 4.0]), u, T)[1], abs=1e-6)


@pytest.mark.parametrize(("term", "area"), [("u", 1.0), ("u**2", 2 / 3), ("sign(u)", 2.0)])
def test_a_pulse_of_one_sample_is_not_stepped_over(term, area):
    t = np.arange(10_000.0)
    run = simulate(f"x' = {term}", {}, {"x": 0.0}, t, inputs={"u": t == 7123})
    assert run.values["x"][-1] == pytest.approx(area, rel=1e-6)


def test_two_values_at_one_time_are_a_jump_that_frees_a_stuck_block():
    t, force = [0, 2, 2, 4], [0.5, 0.5, 3, 3]
    run = simulate("x'' = F - sign(vx)", {}, AT_REST, t, inputs={"F": force})
    assert run.values["x"] == pytest.approx([0, 0, 0, 4])


def test_a_stiff_law_follows_its_input():
    run = simulate("x' = 1e8*(u - x)", {}, {"x": 1.0}, T, inputs={"u": STEPS})
    assert run.values["x"][1:] == pytest.approx(STEPS[1:], abs=1e-5)


def test_each_run_is_fitted_with_its_own_input_from_data_frames():
    frames = []
    for u in (NOISE, STEPS):
        x = simulate(SPRING, PARAMS, AT_REST, T, inputs={"u": u}).values["x"]
        frames.append(pd.DataFrame({"t": T, "u": u, "x": x + 0.02 * x.std() * NOISE[::-1]}))
    frames[1] = frames[1].astype("Float64")
    frames[1].loc[10:20, ["u", "x"]] = pd.NA
    t, observed, inputs = ([frame[key] for frame in frames] for key in ("t", ["x"], ["u"]))
    law = fit(SPRING, t, observed, inputs=inputs)
    assert law.params == pytest.approx(PARAMS, rel=0.01)
    assert list(law.rhs) == ["x", "vx"]
    assert law.rhs["vx"].endswith("*u")


def test_part_of_a_trajectory_keeps_its_inputs_and_only_the_first_part_its_start():
    run = Trajectory(np.arange(3.0), {"x": np.array([1, 2, np.nan])}, {"x": 1}, {"u": T[:3]})
    assert run.rows(slice(2)).initial == {"x": 1}
    assert run.rows(slice(1, None)).to_dict() == {
        "t": [1, 2],
        "values": {"x": [2, None]},
        "initial": None,
        "inputs": {"u": [0.05, 0.1]},
    }


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"u": [1.0, 2.0]}, "u has 2 values"),
        ({"u": np.nan * T}, "u has no values"),
        ({"x": T}, "both observed and an input"),
        (T, "inputs must map"),
        ([{"u": T}] * 2, "so must inputs"),
    ],
)
def test_a_bad_input_is_named(inputs, message):
    with pytest.raises(InputError, match=message):
        fit(SPRING, T, {"x": T}, inputs=inputs)
