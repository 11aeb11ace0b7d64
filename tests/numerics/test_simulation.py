import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import erf

from physix import InputError
from physix.equations.equation import Equation
from physix.equations.tree import BINARY_FUNCTIONS, UNARY_FUNCTIONS, Name, call, evaluate
from physix.numerics.simulation import simulate
from tests.cases import REPOSITORY, load_cases

T = np.linspace(0, 10, 101)
AT_REST = {"x": 1.0, "vx": 0.0}


def end_of(equation, initial, t_end, samples=11):
    result = simulate(equation, {}, initial, np.linspace(0, t_end, samples))
    assert result.ok, result.status
    return {name: values[-1] for name, values in result.values.items()}


@pytest.mark.parametrize("case", load_cases("simulations"), ids=lambda case: case["kind"])
def test_equations_that_fool_ordinary_solvers_end_rightly(case):
    t = np.linspace(0, case["t_end"], case["samples"])
    result = simulate(case["equation"], {}, case["initial"], t)
    assert result.ok != case.get("fails", False)
    for name, expected in case.get("expect", {}).items():
        reached = np.interp(case["at"], t, result.values[name])
        assert reached == pytest.approx(expected, abs=case["within"])


@pytest.mark.parametrize("size", [1e-200, 1e-12, 1.0, 1e23])
@pytest.mark.parametrize("second", [1e-9, 1.0, 3e7])
def test_a_spring_follows_its_closed_form_in_any_units(size, second):
    result = simulate("x'' = -k*x", {"k": 4 / second**2}, {"x": size, "vx": 0.0}, T * second)
    assert result.values["x"] / size == pytest.approx(np.cos(2 * T), abs=2e-6)


def test_offsets_in_time_and_value_cost_no_accuracy():
    result = simulate("x' = 1e6 - x", {}, {"x": 1e6 + 1}, 1.7e9 + np.arange(11.0))
    assert result.values["x"] - 1e6 == pytest.approx(np.exp(-np.arange(11.0)), abs=1e-6)


@pytest.mark.parametrize("function", [*UNARY_FUNCTIONS, *BINARY_FUNCTIONS, "**", "/"])
def test_every_function_agrees_with_scipy(function):
    x, t = Name("x"), Name("t")
    arguments = [0.5 + 0.3 * call("sin", x + t)] + [0.4] * (function not in UNARY_FUNCTIONS)
    rate = call(function, *arguments) - x
    judge = solve_ivp(
        lambda now, y: evaluate(rate, {"x": y, "t": now}), (0, 3), [0.2], rtol=1e-9, atol=1e-11
    )
    assert end_of(Equation.of({"x": rate}), {"x": 0.2}, 3)["x"] == pytest.approx(
        judge.y[0, -1], abs=2e-5
    )


@pytest.mark.parametrize(
    ("equation", "status", "stopped_at"),
    [
        ("x' = x**2", "diverged", 1.0),
        ("x' = 1000*x", "diverged", 0.7),
        ("x' = -1/x", "diverged", 0.5),
        ("x' = sqrt(x - 2)", "undefined", 0.0),
        ("x' = log(2.95 - t)", "undefined", 2.95),
        ("x' = sin(1e9*t)*1e9", "too_many_steps", 0.0),
    ],
)
def test_a_run_says_why_and_where_it_stopped(equation, status, stopped_at):
    result = simulate(equation, {}, {"x": 1.0}, T)
    assert (result.status, result.stopped_at) == (status, pytest.approx(stopped_at, abs=0.02))
    assert np.array_equal(np.isfinite(result.values["x"]), result.stopped_at >= T)


@pytest.mark.parametrize("friction", ["sign(vx)", "vx/abs(vx)", "tanh(1e7*vx)"])
def test_dry_friction_sticks_however_it_is_written(friction):
    assert end_of(f"x'' = -x - 0.3*{friction}", AT_REST, 50)["x"] == pytest.approx(-0.2, abs=1e-4)


def test_a_stuck_block_breaks_free_when_the_push_exceeds_friction():
    end = end_of("x'' = 0.5*t - sign(vx)", {"x": 0.0, "vx": 0.0}, 5)
    assert end == pytest.approx({"x": 0.5 * 3**3 / 6, "vx": 0.5 * 3**2 / 2}, rel=1e-6)


def test_two_blocks_stick_each_in_its_own_time():
    law = "x'' = -x - 0.3*sign(vx); y'' = -4*y - 0.6*sign(vy)"
    end = end_of(law, {**AT_REST, "y": 1.0, "vy": 0.0}, 30)
    assert end == pytest.approx({"x": -0.2, "vx": 0, "y": -0.1, "vy": 0}, abs=1e-6)


def test_a_relay_slides_along_a_moving_target():
    assert end_of("x' = -2*sign(x - sin(t))", {"x": 1.0}, 9)["x"] == pytest.approx(np.sin(9), 1e-5)


@pytest.mark.parametrize(
    ("push", "area"),
    [
        ("exp(-((t - 3.217)/1e-5)**2)", 1e-5 * np.sqrt(np.pi)),
        ("max(0, 1 - abs(t - 7.1)*1e4)", 1e-4),
        ("sign(t - 4) - sign(t - 4.0001)", 2e-4),
        ("max(0, sign(1e-4 - abs(t - 2.345)))", 2e-4),
        ("sign(sin(2*pi*t))*t", -2.5),
        ("exp(-t**2)", np.sqrt(np.pi) / 2 * erf(10)),
        ("t**7", 1e8 / 8),
        ("sqrt(t)", 10**1.5 / 1.5),
    ],
)
def test_no_pulse_is_stepped_over(push, area):
    assert end_of(f"x' = {push}", {"x": 0.0}, 10)["x"] == pytest.approx(area, rel=1e-4)


def test_a_balance_of_forces_stays_at_rest():
    end = end_of("x'' = 9.81 - 7.3*x - 0.1*vx", {"x": 9.81 / 7.3 + 2e-16, "vx": 0.0}, 100)
    assert end["x"] == pytest.approx(9.81 / 7.3)


def test_stiff_chemistry_agrees_with_its_published_value_from_many_threads():
    robertson = "a' = -0.04*a + 1e4*b*c; b' = 0.04*a - 1e4*b*c - 3e7*b**2; c' = 3e7*b**2"
    with ThreadPoolExecutor(4) as pool:
        ends = list(pool.map(lambda _: end_of(robertson, {"a": 1, "b": 0, "c": 0}, 4e5), range(4)))
    assert [end["a"] for end in ends] == pytest.approx([4.9383e-3] * 4, rel=1e-3)


def test_repeated_times_and_a_single_time_are_sampled():
    result = simulate("x' = -x", {}, {"x": 1.0}, [0, 0, 1, 1, 2])
    assert result.values["x"] == pytest.approx(np.exp([0, 0, -1, -1, -2]))
    assert simulate("x' = -x", {}, {"x": 3.0}, [5]).values["x"].tolist() == [3.0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"t": [0, 2, 1]}, "falls from 2 to 1"),
        ({"t": [0, np.nan, 1]}, r"t\[1\]"),
        ({"t": []}, "flat list"),
        ({"t": ["a", "b"]}, "real numbers"),
        ({"initial": {"x": 1.0}}, "vx"),
        ({"initial": {"x": np.inf, "vx": 0}}, "start of x"),
        ({"initial": [1.0, 0.0]}, "initial must"),
        ({"params": {}}, "k"),
        ({"params": {"k": np.nan}}, "k"),
        ({"params": [4.0]}, "params must"),
        ({"equation": None}, "must be text"),
    ],
)
def test_bad_input_is_named(changes, message):
    arguments = {"equation": "x'' = -k*x", "params": {"k": 4}, "initial": AT_REST, "t": T}
    with pytest.raises(InputError, match=message):
        simulate(**arguments | changes)


def test_importing_compiles_nothing_and_needs_no_writable_cache():
    script = (
        "from physix.numerics.kernel.explicit_integrator import integrate_explicit as f;"
        "assert not f.signatures and f.stats.cache_path is None"
    )
    # This locator serves only notebook cells, so it finds no folder for a file.
    env = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    subprocess.run([sys.executable, "-c", script], env=env, cwd=REPOSITORY, check=True)


@pytest.mark.parametrize("force", ["x**2", "x**3", "x**2.5", "vx**2 + 1", "exp(x)"])
def test_a_runaway_of_two_variables_diverges_and_is_not_called_undefined(force):
    run = simulate(f"x'' = {force}", {}, {"x": 1.0, "vx": 0.0}, np.linspace(0, 20, 100))
    assert run.status == "diverged"
