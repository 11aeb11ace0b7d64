import numpy as np
import pytest

from physix import InputError
from physix.equations.reader import read_equation
from physix.numerics.fit import fit
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.simulation import simulate
from physix.numerics.trajectory import Trajectory
from physix.signals.noise import noise_level
from physix.verifier.proposal_to_law import quick_fit
from tests.support.curves import AT_REST, SPRING, T, measure


@pytest.mark.parametrize(
    ("equation", "params", "initial"),
    [
        ("x' = -v*x/(K + x)", {"v": 1.4, "K": 2.0}, {"x": 6.0}),
        ("x' = r*x*(1 - x/K)", {"r": 0.9, "K": 7e5}, {"x": 2e4}),
        ("x' = -a*x**p", {"a": 0.2, "p": 1.7}, {"x": 5.0}),
        ("x' = exp(-x/s) - b", {"s": 2.0, "b": 0.3}, {"x": -2.0}),
        ("x'' = -k*x - f*sign(vx)", {"k": 6.0, "f": 0.5}, AT_REST),
        ("x'' = -k*x - c*vx + F*cos(w*t)", {"k": 9.0, "c": 0.3, "F": 2.0, "w": 4.7}, AT_REST),
        ("x' = -x + A*cos(2*pi*t/P)", {"A": 2.0, "P": 1.3}, {"x": 1.0}),
        (
            "x' = s*(y - x); y' = x*(r - z) - y; z' = x*y - b*z",
            {"s": 10.0, "r": 28.0, "b": 2.67},
            {"x": 1.0, "y": 2.0, "z": 20.0},
        ),
    ],
)
def test_constants_are_found_without_starting_values(equation, params, initial):
    law = fit(equation, T, measure(equation, params, initial, noise=0.01))
    assert law.params == pytest.approx(params, rel=0.05)
    assert law.match > 0.999


@pytest.mark.parametrize(("second", "size"), [(1e-6, 1e-12), (3e7, 1e23)])
def test_units_do_not_matter(second, size):
    law = "x'' = -g*sin(x/a) - c*vx"
    params = {"g": 9.0 * size / second**2, "a": size, "c": 0.2 / second}
    t = T * second
    found = fit(law, t, measure(law, params, {"x": 2.5 * size, "vx": 0.0}, t, only=["x"]))
    assert found.params == pytest.approx(params, rel=0.05, abs=0)


def test_hundreds_of_cycles_are_fitted_from_position_alone():
    law, params = "x'' = -k*sin(x) - c*vx", {"k": 9.2, "c": 0.004}
    t = np.linspace(0, 600, 4000)
    found = fit(law, t, measure(law, params, {"x": 1.4, "vx": 0.3}, t, 0.05, only=["x"]))
    assert found.params == pytest.approx(params, rel=0.01)
    assert found.initial == pytest.approx({"x": 1.4, "vx": 0.3}, abs=0.03)


def test_a_variable_that_was_never_measured_is_inferred():
    law, params = "s' = -b*s*i; i' = b*s*i - g*i", {"b": 2.0, "g": 0.5}
    observed = measure(law, params, {"s": 1.0, "i": 0.01}, only=["i"], noise=0.01)
    assert fit(law, T, observed).params == pytest.approx(params, rel=0.05)


def test_long_chaos_still_gives_its_constants():
    law = "x' = s*(y - x); y' = x*(r - z) - y; z' = x*y - b*z"
    params, t = {"s": 10.0, "r": 28.0, "b": 2.67}, np.linspace(0, 60, 3000)
    found = fit(law, t, measure(law, params, {"x": 1.0, "y": 2.0, "z": 20.0}, t))
    assert found.params == pytest.approx(params, rel=0.01)


def test_several_trajectories_share_constants_and_keep_their_starts():
    params, starts = {"k": 4.0, "c": 0.3}, [AT_REST, {"x": -0.5, "vx": 3.0}]
    times = [T, 100 + T[:120]]
    observed = [measure(SPRING, params, start, t) for start, t in zip(starts, times, strict=True)]
    law = fit(SPRING, times, observed, initial=[AT_REST, None])
    assert law.params == pytest.approx(params, rel=0.02)
    assert law.initials == (AT_REST, pytest.approx(starts[1], abs=0.03))


def test_gaps_and_repeated_times_are_fitted():
    t = np.sort(np.random.default_rng(1).uniform(0, 20, 300)).round(1)
    t = t[(t < 6) | (t > 13)]
    observed = measure(SPRING, {"k": 4.0, "c": 0.1}, AT_REST, t)
    observed["vx"][::2] = np.nan
    assert fit(SPRING, t, observed).params == pytest.approx({"k": 4.0, "c": 0.1}, rel=0.02)


def test_constants_that_act_only_together_are_named_until_one_is_fixed():
    observed = measure(SPRING, {"k": 4.0, "c": 0.3}, AT_REST)
    law = fit("x'' = -k/m*x - c*vx", T, observed)
    assert (law.inseparable, list(law.errors)) == ((("k", "m"),), ["c"])
    law = fit("x'' = -k/m*x - c*vx", T, observed, fixed={"m": 2.0})
    assert law.params == pytest.approx({"k": 8.0, "m": 2.0, "c": 0.3}, rel=0.02)
    assert (law.inseparable, list(law.errors)) == ((), ["k", "c"])


@pytest.mark.parametrize(
    ("equation", "params"),
    [(SPRING, {"k": 4.0, "c": 0.3}), ("x'' = -k*x - c*sign(vx)", {"k": 6.0, "c": 0.5})],
)
def test_standard_errors_match_the_scatter_over_repeated_experiments(equation, params):
    laws = [fit(equation, T, measure(equation, params, AT_REST, seed=s)) for s in range(60)]
    for name, true in params.items():
        deviations = [(law.params[name] - true) / law.errors[name] for law in laws]
        assert 0.75 < np.sqrt(np.mean(np.square(deviations))) < 1.3


def test_rhs_is_exactly_what_was_simulated_in_the_data_s_own_time():
    law, t = "x' = -k*x + a*sin(w*t)", 1900 + T
    found = fit(law, t, measure(law, {"k": 0.5, "a": 2.0, "w": 2.0}, {"x": 3.0}, t))
    again = simulate(f"x' = {found.rhs['x']}", {}, found.initial, t)
    assert found.match > 0.99
    assert np.array_equal(again.values["x"], found.curves[0].values["x"])


def test_a_stiff_law_is_fitted_from_a_guess():
    law = "a' = -p*a + 1e4*b*c; b' = p*a - 1e4*b*c - 3e7*b**2; c' = 3e7*b**2"
    start, t = {"a": 1.0, "b": 0.0, "c": 0.0}, np.linspace(0, 400, 60)
    observed = measure(law, {"p": 0.04}, start, t, only=["a", "c"])
    found = fit(law, t, observed, guess={"p": 0.1}, initial=start)
    assert found.params["p"] == pytest.approx(0.04, rel=0.02)


@pytest.mark.parametrize("form", ["x' = sqrt(-1 - a*a)", "x' = a/0", "x' = 9**9**9*x"])
def test_a_form_that_cannot_be_simulated_gets_match_zero(form):
    run = Trajectory(T, {"x": np.exp(-T)})
    assert quick_fit(read_equation(form), [run]).match == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observed": {"x": [1.0, 2.0]}}, "x has 2 values, but t has 200"),
        ({"observed": np.cos(T)}, "observed must map"),
        ({"observed": {"x": np.full(200, np.nan)}}, "x needs values"),
        ({"observed": {"x": np.full(200, np.inf)}}, "infinite"),
        ({"observed": {"x": T, "y": T}}, "y"),
        ({"fixed": {"q": 1.0}}, "'q' is not a constant"),
        ({"guess": {"k": "big"}}, "k must be a finite number"),
        ({"initial": {"z": 1.0}}, "'z' is not a variable"),
        ({"t": [T], "observed": [{"x": T}] * 2}, "2 trajectories"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        fit(**{"equation": SPRING, "t": T, "observed": {"x": np.cos(T)}} | changes)


@pytest.mark.parametrize("cycles", [1, 20, 100])
def test_noise_is_measured_without_a_law(cycles):
    random = np.random.default_rng(0)
    t = np.sort(random.uniform(0, 1, 2000))
    y = 1e9 + 50 * np.sin(2 * np.pi * cycles * t) + random.normal(size=len(t))
    assert noise_level(t, y) == pytest.approx(1.0, rel=0.1)


def test_growth_that_starts_below_the_noise_is_fitted():
    t = 3 + np.arange(200) / 20
    x = np.random.default_rng(0).normal(1 / (1 + np.exp(-2.5 * (t - 12))), 0.004)
    law = fit("x' = r*x*(1 - x/K)", t, {"x": x})
    assert law.params == pytest.approx({"r": 2.5, "K": 1.0}, rel=0.03)


def test_a_pole_beside_the_data_does_not_end_the_fit():
    law, params = "x' = a*x/(h + x) - b*x**3", {"a": 1.57, "h": 0.55, "b": 1.48}
    t = np.linspace(0, 5, 120)
    observed = [measure(law, params, {"x": start}, t) for start in (0.02, 4.3, 0.1)]
    assert fit(law, t, observed).params == pytest.approx(params, rel=0.05)


def test_a_curve_too_large_to_square_gets_match_zero_and_no_errors():
    law = fit("x' = 50*x + 0*a", T, {"x": np.exp(-T)}, initial={"x": 1.0})
    assert (law.match, law.errors) == (0, {})


@pytest.mark.parametrize(("seen", "noise"), [(1600, 0.02), (40, 0.2)], ids=["most", "a glimpse"])
def test_a_refit_to_a_longer_record_agrees_with_a_fresh_fit(seen, noise):
    t = np.linspace(0, 200, 2000)
    x = measure(SPRING, {"k": 9.0, "c": 0.01}, AT_REST, t, noise, only=["x"])["x"]
    early = fit(SPRING, t[:seen], {"x": x[:seen]})
    law = fit_equation(early.equation, [Trajectory(t, {"x": x})], start=early).law
    fresh = fit(SPRING, t, {"x": x})
    assert law.params == pytest.approx(fresh.params, rel=1e-3)
    assert law.errors == pytest.approx(fresh.errors, rel=0.05)
