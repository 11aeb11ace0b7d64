"""What a fitted law offers: errors, predictions, and other forms of itself."""

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.optimize import curve_fit
from scipy.signal import lfilter

from physix import InputError, fit, simulate
from physix.numerics.fitting.budgets import NEAREST
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.trajectory import Trajectory
from physix.wording import rounded
from tests.support.curves import COOLED, COOLING, T, measure

HEATED, U = "x' = b*u - k*x", {"u": 1.0 * (T % 4 < 2)}


@pytest.fixture(scope="module")
def cooling():
    return fit(COOLING, T, COOLED)


@pytest.fixture(scope="module")
def heated():
    x = simulate(HEATED, {"b": 2.0, "k": 0.5}, {"x": 1.0}, T, U).values["x"]
    return fit(HEATED, T, {"x": np.random.default_rng(0).normal(x, 0.02)}, inputs=U)


def cooled(t, k, room, start):
    return room + (start - room) * np.exp(-k * t)


def test_with_white_noise_the_covariance_is_about_that_of_least_squares(cooling):
    covariance = curve_fit(cooled, T, COOLED["T"], [1, 1, 1])[1]
    assert cooling.covariance == pytest.approx(covariance[:2, :2], rel=0.3)
    assert cooling.errors_of(0)["T"] ** 2 == pytest.approx(covariance[2, 2], rel=0.3)


def test_a_band_holds_the_true_curve_before_within_and_beyond_the_data():
    t, inside = np.array([-2.0, 5.0, 30.0]), []
    for seed in range(30):
        observed = measure(COOLING, {"k": 0.3, "room": 20.0}, {"T": 80.0}, seed=seed)
        band = fit(COOLING, T, observed).predict(t)
        deviations = (cooled(t, 0.3, 20, 80) - band.values["T"]) / (
            band.upper["T"] - band.lower["T"]
        )
        inside.append(4 * deviations)
    # In standard errors. They allow for a drift that the residual may hide, so they err wide.
    assert np.sqrt(np.mean(np.square(inside), axis=0)) == pytest.approx([0.85] * 3, abs=0.3)


def test_a_start_that_is_given_is_exact_and_holds_at_the_first_time(cooling):
    band = cooling.predict([100, 101], initial={"T": 5})
    assert band.values["T"] == pytest.approx(cooled(np.arange(2), *cooling.params.values(), 5))
    assert band.lower["T"][0] == band.upper["T"][0] == 5
    assert band.lower["T"][1] < band.upper["T"][1]


def test_a_driven_law_predicts_with_its_own_inputs_or_with_new_ones(heated):
    fitted = heated.curves[0].values["x"]
    assert heated.predict(T[::7]).values["x"] == pytest.approx(fitted[::7])
    later = heated.predict(10 + T, inputs={"u": 0 * T}).values["x"]
    assert later == pytest.approx(fitted[-1] * np.exp(-heated.params["k"] * T), rel=1e-3)
    with pytest.raises(InputError, match="inputs needs the values of u"):
        heated.predict(10 + T)


def test_a_law_converts_to_sympy(heated):
    (b, k), (u, x) = heated.params.values(), sympy.symbols("u x")
    assert heated.to_sympy() == {"x": b * u - k * x}


def test_a_notebook_shows_the_law_and_its_constants_typeset():
    latex = fit(COOLING, 1e6 * T, COOLED)._repr_latex_()
    assert r"T' = -k" in latex
    assert r") \times 10^{-7}" in latex
    assert latex.count(r"\pm") == 2


@pytest.mark.parametrize(
    ("form", "status"), [("x' = -k*x", "poor"), ("x' = sqrt(-1 - a*a)", "not_simulated")]
)
def test_a_fit_that_failed_says_so(form, status):
    law = fit(form, T, {"x": np.sin(3 * T)})
    assert (law.status, law.ok) == (status, False)
    assert law.notes[0].startswith("The fit")
    assert status.replace("_", " ") in repr(law)


def test_constants_take_their_units_from_the_columns(cooling):
    law = cooling.with_units({"t": "min", "T": "°C"})
    assert (law.units["k"], law.units["room"]) == ("1/min", "°C")
    assert r"\text{1/min}" in law._repr_latex_()


def test_data_frames_go_in_as_they_are(heated):
    table = pd.DataFrame({"t": T, "x": heated.curves[0].values["x"], **U}, dtype="Float64")
    table.loc[5, "x"] = pd.NA
    table.index += 100
    law = fit(HEATED, table["t"], table[["x"]], inputs=table[["u"]])
    assert law.params == pytest.approx(heated.params, rel=1e-4)
    band = law.predict(table["t"], inputs=table[["u"]])
    assert band.values["x"] == pytest.approx(heated.curves[0].values["x"], rel=1e-4)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (9.8123, 0.021, "9.81 ± 0.02"),
        (9.8123, 0.0142, "9.812 ± 0.014"),
        (-0.001, 0.3, "0.0 ± 0.3"),
        (184248.0, 310.0, "184200 ± 300"),
        (3.0412e7, 2.2e5, "(3.04 ± 0.02)e7"),
        (1760000013.243, 0.031, "1760000013.24 ± 0.03"),
        (0.83, None, "0.83"),
    ],
)
def test_a_value_ends_where_its_error_does(value, error, text):
    assert rounded(value, error) == text


def test_dates_are_refused_with_the_way_to_convert_them():
    with pytest.raises(InputError, match="total_seconds"):
        fit(COOLING, pd.Series(pd.date_range("2020", periods=len(T))), COOLED)


def test_errors_allow_for_noise_that_drifts(cooling):
    deviations = []
    for seed in range(30):
        drift = lfilter([0.1], [1, -0.95], np.random.default_rng(seed).normal(size=2 * len(T)))
        measured = cooled(T, 0.3, 20, 80) + drift[len(T) :]
        law = fit_equation(
            cooling.equation, [Trajectory(T, {"T": measured})], start=cooling, budget=NEAREST
        ).law
        plain = np.sqrt(curve_fit(cooled, T, measured, [0.3, 20, 80])[1][0, 0])
        deviations.append(abs(law.params["k"] - 0.3) / np.array([law.errors["k"], plain]))
    ours, least_squares = np.mean(np.array(deviations) < 1.96, axis=0)
    assert least_squares < 0.6 < 0.82 < ours
