"""What a user knows, and what they did not measure."""

import numpy as np
import pytest

from physix import InputError, fit, simulate
from physix.equations.tree import Name
from physix.numerics.fitting.fit_result import with_errors
from physix.numerics.trajectory import Trajectory
from tests.support.curves import AT_REST, COOLED, COOLING, SPRING, T, measure

PENDULUM = "theta'' = -g/L*sin(theta) - c*dtheta"
SWINGS = measure(
    PENDULUM, {"g": 9.81, "L": 0.83, "c": 0.1}, {"theta": 1.0, "dtheta": 0.0}, only=["theta"]
)


def test_a_stated_value_is_kept_where_the_data_cannot_separate_it():
    law = fit(f"{PENDULUM}, L = 0.83, c = 0.5", T, SWINGS)
    assert law.params == pytest.approx({"g": 9.81, "L": 0.83, "c": 0.1}, rel=0.04)
    assert (law.kept, law.moved, law.inseparable) == (("L",), {"c": 0.5}, ())
    assert list(law.errors) == ["g", "c"]
    assert "(hold)" in law.notes[-1]


def test_of_two_stated_values_that_act_together_only_one_is_kept():
    law = fit(f"{PENDULUM}, L = 0.83, g = 5", T, SWINGS)
    assert (law.params["L"], law.params["g"]) == (0.83, pytest.approx(9.81, rel=0.01))


def test_a_stated_value_that_no_fit_can_keep_is_given_up():
    law = fit("T' = -a**2*b*(T - room), b = -1", T, COOLED)
    assert law.match > 0.99
    assert (law.kept, law.moved) == ((), {"b": -1})


def test_a_held_constant_keeps_its_value_and_has_no_variance():
    law = fit(f"{COOLING}, room = 21", T, COOLED, hold=["room"])
    assert (law.params["room"], law.held, law.moved) == (21, ("room",), {})
    assert law.covariance == pytest.approx(np.diag([law.errors["k"] ** 2, 0]))


def test_a_bound_gives_the_best_fit_within_it():
    law = fit(COOLING, T, COOLED, bounds={"room": (22, 30), "k": (0, None)})
    assert (law.params["room"], law.at_bounds) == (22, ("room",))
    assert law.params == pytest.approx(fit(COOLING, T, COOLED, fixed={"room": 22}).params, 1e-4)


def test_bounds_choose_between_equal_fits():
    law, params = "x'' = -(a + b)*vx - a*b*x", {"a": 2.0, "b": 0.3}
    observed = measure(law, params, {"x": 0.0, "vx": 1.0}, only=["x"])
    for quick, slow in ("ab", "ba"):
        found = fit(law, T, observed, bounds={quick: (1, np.inf)}).params
        assert (found[quick], found[slow]) == pytest.approx((2.0, 0.3), rel=0.05)


def test_readings_count_by_their_sigma():
    sigma = np.where(np.arange(len(T)) % 2, 20.0, 0.01)
    clean = 20 + 60 * np.exp(-0.3 * T)
    law = fit(COOLING, T, {"T": np.random.default_rng(0).normal(clean, sigma)}, sigma={"T": sigma})
    assert law.params == pytest.approx({"k": 0.3, "room": 20}, rel=1e-3)
    assert law.ok


def test_errors_follow_sigma_unless_the_scatter_is_larger():
    scatter = 0.02 * COOLED["T"].std()
    plain, small, large = (
        fit(COOLING, T, COOLED, sigma=sigma).errors["k"]
        for sigma in (None, {"T": scatter / 10}, {"T": scatter * 10})
    )
    assert (small, large) == pytest.approx((plain, 10 * plain), rel=0.15)


@pytest.mark.parametrize("stiffnesses", [(4.0, 4.2, 3.9), (1.0, 9.0, 60.0)])
def test_a_constant_may_differ_from_run_to_run(stiffnesses):
    runs = [measure(SPRING, {"k": k, "c": 0.3}, AT_REST, only=["x"]) for k in stiffnesses]
    law = fit(SPRING, T, runs, per_run=["k"])
    assert law.per_run["k"] == pytest.approx(stiffnesses, rel=0.01)
    assert law.params == {"k": law.per_run["k"][0], "c": pytest.approx(0.3, rel=0.02)}
    alone = fit(SPRING, T, runs[2], fixed={"c": law.params["c"]})
    assert law.per_run_errors["k"][2] == pytest.approx(alone.errors["k"], rel=0.3)
    assert law.predict(T, run=2).values["x"] == pytest.approx(law.curves[2].values["x"])
    again = with_errors(law, [Trajectory(T, run) for run in runs])
    assert again.errors == pytest.approx(law.errors, rel=1e-3)


def test_measured_columns_may_be_formulas_of_a_hidden_state():
    inside, outside = 20 + 3 * np.sin(T), 5 + 4 * np.cos(1.7 * T)
    rate, params = "C*Tm' = (a - Tm)/R1 - (Tm - b)/R2", {"C": 9.0, "R1": 0.1, "R2": 0.4}
    inputs = {"a": inside, "b": outside}
    wall = simulate(rate, params, {"Tm": 12.0}, T, inputs).values["Tm"]
    noise = np.random.default_rng(0).normal(0, 0.3, (2, len(T)))
    fluxes = {"Qi": (inside - wall) / 0.1 + noise[0], "Qo": (wall - outside) / 0.4 + noise[1]}
    law = fit(f"{rate}; Qi = (a - Tm)/R1; Qo = (Tm - b)/R2", T, fluxes, inputs=inputs)
    assert law.params == pytest.approx(params, rel=0.01)
    assert law.initial == pytest.approx({"Tm": 12.0}, rel=0.01)
    band = law.predict(T[50:])
    assert band.values["Qo"] == pytest.approx(law.curves[0].values["Qo"][50:])
    assert np.all(abs((band.upper["Qo"] - band.lower["Qo"]) - 0.2) < 0.2)


def test_a_column_may_be_a_variable_under_another_name_and_a_start_partly_known():
    law, params = "S' = -b*S*I; I' = b*S*I - g*I", {"b": 0.002, "g": 0.45}
    ill = measure(law, params, {"S": 762.0, "I": 1.0}, only=["I"])["I"]
    found = fit(f"{law}; B = I", T, {"B": ill}, initial={"S": 762})
    assert found.params == pytest.approx(params, rel=0.02)
    assert found.initial == {"S": 762, "I": pytest.approx(1.0, rel=0.2)}


def test_a_constant_that_only_scales_a_hidden_state_is_undetermined():
    law = "G' = -a*G; C' = f*G - e*C"
    observed = measure(law, {"a": 1.5, "f": 1.0, "e": 0.2}, {"G": 8.0, "C": 0.0}, only=["C"])
    found = fit(law, T, observed)
    assert (found.inseparable, set(found.errors)) == ((("f",),), {"a", "e"})
    band = found.predict(T)
    assert (np.isinf(band.upper["G"][0]), np.isfinite(band.upper["C"]).all()) == (True, True)


def test_a_ratio_of_inseparable_constants_has_an_error():
    law, held = fit(PENDULUM, T, SWINGS), fit(PENDULUM, T, SWINGS, fixed={"L": 1})
    assert law.derive(Name("g") / Name("L")) == pytest.approx(held.derive(Name("g")), rel=1e-3)
    assert law.derive(Name("g") * Name("L"))[1] is None
    assert np.isnan(law.covariance).tolist() == [[1, 1, 1], [1, 1, 1], [1, 1, 0]]


def test_columns_may_be_sampled_at_different_times():
    law, params = "A' = -a*A; B' = a*A - b*B", {"a": 0.9, "b": 0.3}
    observed = measure(law, params, {"A": 5.0, "B": 0.0})
    observed["A"][(np.arange(len(T)) % 20 > 0) | (T > 4)] = np.nan
    observed["B"][(np.arange(len(T)) % 2 == 0) | (T < 3)] = np.nan
    assert fit(law, T, observed).params == pytest.approx(params, rel=0.05)


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({"hold": ["k"]}, "k cannot be held, since it has no value"),
        ({"hold": {"k": 1}}, "hold must list names"),
        ({"per_run": ["T"]}, "'T' is not a constant"),
        ({"per_run": "k", "fixed": {"k": 1}}, "both held and fitted"),
        ({"bounds": {"k": (2, 1)}}, "from 2 down to 1"),
        ({"bounds": {"k": 2}}, r"must be \(lowest, highest\)"),
        ({"bounds": {"k": (0, np.nan)}}, "bound of k"),
        ({"bounds": {"k": (0, 1)}, "fixed": {"k": 2}}, "outside its bounds"),
        ({"sigma": {"T": 0}}, "above 0"),
        ({"sigma": {"x": 1}}, "not observed"),
    ],
)
def test_knowledge_that_cannot_hold_is_named(known, message):
    with pytest.raises(InputError, match=message):
        fit(COOLING, T, COOLED, **known)


def test_a_column_may_be_blank_in_one_run():
    law, params = "A' = -a*A; B' = a*A - b*B", {"a": 0.9, "b": 0.3}
    whole = measure(law, params, {"A": 5.0, "B": 0.0})
    runs = [whole | {"B": np.nan * T}, whole]
    assert fit(law, T, runs).params == pytest.approx(params, rel=0.02)


def test_as_many_unknowns_as_samples_leave_no_errors():
    law = fit(COOLING, T[::70], {"T": COOLED["T"][::70]})
    assert (law.errors, law.notes[0][:9]) == ({}, "No errors")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("second", "size"), [(1e-200, 1e-250), (1, 1e250), (1, 0)])
def test_numbers_that_overflow_raise_no_warning(second, size):
    law = fit(COOLING, second * T, {"T": size * COOLED["T"]})
    assert law.ok == (law.match > 0.99)
    assert law.predict(second * 5.0).values["T"].shape == (1,)
