from concurrent.futures import CancelledError

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from physix import Episode, InputError, discover, same_form, simulate
from physix.equations.reader import read_equation
from physix.search.discover import search
from physix.signals.glitches import find_glitches

T = np.linspace(0, 10, 150)
SPRING = "x'' = -4*x - 0.3*vx"
AT_REST = {"x": 2.0, "vx": 0.0}


def has_form(law, truth):
    return same_form(law.equation.filled(law.params), truth, law.equation.variables)


@pytest.mark.parametrize(
    ("truth", "initial", "noise"),
    [
        ("x' = -2.1*x/(3 + x)", {"x": 12.0}, 0.001),
        ("x' = 0.4*x*log(9/x)", {"x": 0.1}, 0.001),
        ("x' = -0.2*x**1.6", {"x": 7.0}, 0.001),
        ("x' = 1.4*exp(-0.6*x)", {"x": 0.2}, 0.0),
        ("x' = 0.3 + 3*x**3/(8 + x**3) - 0.45*x", {"x": 0.5}, 0.0),
        ("x'' = -3*x - 0.4*vx*abs(vx)", AT_REST, 0.01),
        ("x'' = -6*x - 0.9*sign(vx)", AT_REST, 0.01),
        ("x'' = -7*sin(x) - 0.2*vx", AT_REST, 0.01),
        ("x'' = -9*x - 0.5*vx + 3*cos(1.3*t + 1)", AT_REST, 0.01),
        ("x' = 1.2*x - 0.4*x*y; y' = 0.25*x*y - 0.9*y", {"x": 9.0, "y": 1.5}, 0.01),
    ],
)
def test_the_law_is_found_from_times_and_values(measure, truth, initial, noise):
    found = discover(T, measure(truth, initial, T, noise))
    assert has_form(found, truth), found
    assert found.adequate


def test_chaos_with_few_samples_to_a_turn_is_found(measure):
    truth = "x' = 36*(y - x); y' = 20*y - x*z; z' = x*y - 3*z"
    t = np.linspace(0, 8, 150)
    assert has_form(discover(t, measure(truth, {"x": 3.0, "y": 5.0, "z": 17.0}, t, 0)), truth)


def test_a_measured_rate_is_noticed_whatever_its_name(measure):
    observed = measure(SPRING, AT_REST, T)
    found = discover(T, {"a": observed["vx"], "b": observed["x"]})
    assert found.rhs["b"] == "a"
    assert not {"a", "b"} & set(found.params)


@pytest.mark.parametrize(
    ("truth", "initial"),
    [(SPRING, AT_REST), ("x'' = -9.8", {"x": 3.0, "vx": 40.0}), ("x' = 2 - 0.5*x", {"x": 9.0})],
)
def test_the_order_is_chosen_from_position_alone(measure, truth, initial):
    found = discover(T, measure(truth, initial, T, only=["x"]))
    assert found.equation.variables == tuple(initial)
    assert has_form(found, truth), found


@pytest.mark.parametrize(
    ("second", "epoch", "unit", "offset"),
    [(1e-6, 0, 1e-12, 0), (3e7, 1.7e9, 1e23, 0), (1, 1900, 180 / np.pi, 0), (1, 0, 1, 1e4)],
)
def test_units_and_offsets_do_not_matter(measure, second, epoch, unit, offset):
    truth, t = "x'' = -7*sin(x) - 0.2*vx", np.linspace(0, 10, 300)
    x = measure(truth, {"x": 2.6, "vx": 0.0}, t, 0.003)["x"]
    found = discover(epoch + second * t, {"x": offset + unit * x})
    over_the_top = {"x": offset, "vx": 7 * unit / second}
    predicted = simulate(found.equation, found.params, over_the_top, epoch + second * t[:60])
    expected = simulate(truth, {}, {"x": 0.0, "vx": 7.0}, t[:60]).values["x"]
    assert (predicted.values["x"] - offset) / unit == pytest.approx(expected, abs=0.3), found


def test_uneven_samples_gaps_and_several_experiments_are_used(measure):
    truth, random = "x'' = -2*x - 1.5*x**3 - 0.3*vx", np.random.default_rng(3)
    first = np.sort(random.uniform(0, 14, 250))
    times = [first[(first < 5) | (first > 8)], 50 + T]
    observed = [measure(truth, AT_REST, times[0]), measure(truth, {"x": -1.0, "vx": 1.0}, times[1])]
    observed[1]["vx"][::3] = np.nan
    found = discover(times, observed)
    assert has_form(found, truth), found
    assert found.initials[1] == pytest.approx({"x": -1.0, "vx": 1.0}, abs=0.03)


def test_a_long_record_is_fitted_to_all_its_samples(measure):
    t = np.linspace(0, 10, 40_000)
    found = discover(t, measure("x' = 0.9*x - 0.1*x**2", {"x": 0.3}, t))
    assert found.params == pytest.approx({"r": 0.9, "K": 9.0}, rel=2e-3)
    assert all(len(law.curves[0].t) == len(t) for law in [found, *(r.law for r in found.rivals)])


def test_what_is_returned_is_what_was_simulated_and_always_the_same(measure):
    t = 1900 + T
    observed = measure("x' = -0.6*x + 1.5*cos(1.7*t)", {"x": 3.0}, t)
    found = discover(t, observed)
    again = simulate(f"x' = {found.rhs['x']}", {}, found.initial, t)
    assert found.match > 0.999
    assert again.values["x"] == pytest.approx(found.curves[0].values["x"], abs=1e-9)
    assert read_equation(found.equation.text(), ["x"], found.params).rhs(found.params) == found.rhs
    assert discover(t, observed).rhs == found.rhs


def test_steps_get_better_and_say_why(measure):
    found = discover(T, measure("x'' = -2*x - 1.5*x**3 - 0.3*vx", AT_REST, T))
    matches = [step.law.match for step in found.steps]
    assert len(matches) > 1
    assert matches == sorted(matches)
    assert found.steps[-1].law.rhs == found.rhs
    assert "cuts the unexplained variance" in found.steps[-1].reason


def test_a_short_fall_cannot_tell_the_laws_of_drag_apart_and_a_long_swing_can(measure):
    t = np.linspace(0, 0.6, 25)
    fall = discover(t, measure("x'' = -9.8 - 1.5*vx", {"x": 2.0, "vx": 0.0}, t, 0.01, ["x"]))
    assert fall.tied
    assert "cannot tell" in fall.note
    assert not discover(T, measure(SPRING, AT_REST, T)).tied


def test_a_random_walk_is_said_to_have_no_law():
    walk = np.cumsum(np.random.default_rng(5).normal(size=len(T)))
    found = discover(T, {"x": walk})
    assert not found.adequate
    assert "No law found" in found.note


@pytest.mark.parametrize("level", [0.0, 3.0])
def test_what_never_changes_has_no_rate(level):
    found = discover(T, {"x": np.full(len(T), level), "y": np.exp(-T)})
    assert found.rhs["x"] == "0"
    assert found.match == pytest.approx(1.0)


def test_it_reports_progress_and_stops_when_told(measure):
    shares = []
    with pytest.raises(CancelledError):
        discover(
            T,
            measure(SPRING, AT_REST, T),
            progress=lambda share, _: shares.append(share),
            cancelled=lambda: len(shares) >= 2,
        )
    assert shares[0] == 0 < shares[1] < 1
    assert len(shares) == 2


@pytest.mark.parametrize(
    ("t", "observed", "message"),
    [
        (T[:5], {"x": T[:5]}, "at least 8 samples"),
        (T, {f"x{i}": T for i in range(7)}, "at most 6 variables"),
        (T, {"t": T}, "cannot name a variable"),
        (T, {"x + 1": T}, "cannot name a variable"),
        (T, [{"x": T}, {"y": T}], "same variables"),
        (T[::-1], {"x": T}, "t falls"),
        (T, {"x": 1e200 * T}, "change its unit"),
    ],
)
def test_bad_input_is_named(t, observed, message):
    with pytest.raises(InputError, match=message):
        discover(t, observed)


def test_an_instrument_s_drift_is_not_called_a_discovery(measure):
    t = np.linspace(0, 10, 600)
    drift = np.cumsum(np.random.default_rng(2).normal(size=len(t)))
    cooling = measure("x' = -0.4*(x - 20)", {"x": 80.0}, t, 0.002)["x"]
    found = discover(t, {"x": cooling + 0.15 * drift / drift.std()})
    assert has_form(found, "x' = 8 - 0.4*x"), found
    assert "more than noise" in found.note


def test_a_solver_s_error_in_computed_data_gets_no_term():
    def rates(_, y):
        return [1.2 * y[0] - 0.4 * y[0] * y[1], 0.25 * y[0] * y[1] - 0.9 * y[1]]

    x, y = solve_ivp(rates, (0, 10), [9.0, 1.5], t_eval=T, rtol=1e-5, atol=1e-7).y
    assert has_form(discover(T, {"x": x, "y": y}), "x' = x - x*y; y' = x*y - y")


def test_thinning_keeps_a_variable_that_was_measured_on_alternate_rows():
    t = np.linspace(0, 10, 4000)
    slow = np.where(np.arange(len(t)) % 2, np.exp(-0.5 * t), np.nan)
    assert has_form(discover(t, {"x": np.exp(-t), "y": slow}), "x' = -x; y' = -y")


def test_stray_readings_are_left_out_and_named_unless_they_are_to_be_kept(measure):
    observed = measure(SPRING, AT_REST, T)
    observed["x"][[30, 95]] = 12.0, -3.0
    shares = []
    found = discover(T, observed, progress=lambda share, _: shares.append(share))
    assert has_form(found, SPRING), found
    assert found.glitches == {"x": (T[30], T[95])}
    assert "left out: 2 of x" in found.note
    assert shares == sorted(shares)
    kept = discover(T, observed, keep_glitches=True, effort=0.1)
    assert not kept.glitches
    assert kept.match < 0.9 < found.match


def test_what_looks_like_a_glitch_stays_if_a_law_accounts_for_it(measure):
    observed = measure("x' = -60*x**2", {"x": 9.0}, T, noise=0.001)
    assert find_glitches(T, observed["x"])[0]
    found = discover(T, observed)
    assert has_form(found, "x' = -60*x**2"), found
    assert not found.glitches


@pytest.mark.parametrize(
    ("truth", "start", "other", "noise"),
    [
        ("x' = -1.3*x + 2*sin(2.2*t)", 3.0, -2.0, 0.01),
        ("x' = 0.5*x*log(9/x)", 0.1, 14.0, 0.002),
    ],
)
def test_a_first_order_law_is_found_behind_a_sensor_s_offset(measure, truth, start, other, noise):
    found = discover(T, {"x": measure(truth, {"x": start}, T, noise)["x"] - 100})
    assert found.equation.variables == ("x",), found
    predicted = simulate(found.equation, found.params, {"x": other - 100}, T).values["x"] + 100
    assert predicted == pytest.approx(simulate(truth, {}, {"x": other}, T).values["x"], abs=0.2)


def test_a_free_swing_is_not_put_down_to_a_drive(measure):
    bond = "x'' = 4*exp(-2*x) - 4*exp(-x)"
    found = discover(T, measure(bond, {"x": -0.5, "vx": 0.0}, T, noise=0, only=["x"]))
    assert has_form(found, bond), found


def test_a_steady_force_is_not_written_as_a_spring_from_far_away():
    found = search(Episode("free_fall", seed=1_000_000).observation.experiments)
    assert has_form(found, "y'' = -9.8"), found


def test_a_faint_term_that_noise_happens_to_favour_is_dropped():
    found = search(Episode("dry_friction", seed=1, rules="discovery").observation.experiments)
    assert has_form(found, "x'' = -9*x - 0.7*sign(vx)"), found
