"""Degrees, pixels, stated values and the units that results are shown in."""

import numpy as np
import pytest
from pytest import approx

import physix
from physix.equations.degrees import angles_to_convert, for_degrees
from physix.equations.reader import read_model
from physix.numerics.parse_stated_values import split_errors
from tests.cases import lab_case
from tests.lab.helpers import CASES, json_of
from tests.support.measured import csv_of, fitted, measurements_of, notes_of

PENDULUM = "Angle'' = -g/L*sin(Angle) - b*Angle'"


def test_degrees_stay_degrees_where_the_law_has_no_sine():
    assert json_of("servo.csv")["law"]["params"]["K"] == approx(1, abs=0.01)
    assert json_of("temp_degrees.csv")["law"]["params"]["x_end"] == approx(22, abs=0.3)


@pytest.mark.parametrize(
    "form",
    [
        "x'' = -k*sin(x) - c*x' - c*x'*abs(x') + c*cos(k*t)",
        "x'' = -k*sin(x - c*t) + c*x'**2*cos(x)/(1 + x**2)",
        "x' = k - c*tan(x/3); y' = k*cos(x) - y*x",
    ],
)
def test_a_form_in_degrees_gives_the_same_motion_with_the_same_constants(form):
    equation = read_model(form, ["x"])
    t = np.linspace(0, 2, 9)
    angles = angles_to_convert(equation, {"x": "°"})
    start = dict.fromkeys(equation.variables, 0.5)
    params = {"k": 1.3, "c": 0.2}
    start_in_degrees = {
        name: np.degrees(value) if name in angles else value for name, value in start.items()
    }
    radians = physix.simulate(equation, params, start, t).values
    degrees = physix.simulate(for_degrees(equation, angles), params, start_in_degrees, t).values
    for name, values in radians.items():
        assert degrees[name] == approx(np.degrees(values) if name in angles else values, abs=1e-3)


def test_a_pendulum_s_periods_say_which_they_are():
    derived = physix.find_law(CASES / "pend_deg.csv", law="damped_pendulum").to_dict()["derived"]
    assert derived["small_swing_period"]["value"] == approx(2 * np.pi * (0.61 / 9.81) ** 0.5, 1e-3)
    # Bernoulli's series, for a swing of 50°.
    longer = derived["first_period"]["value"] / derived["small_swing_period"]["value"]
    assert longer == approx(1 + 0.8727**2 / 16 + 11 * 0.8727**4 / 3072, rel=1e-3)
    assert derived["first_period"]["unit"] == "s"


def test_a_pixel_has_no_size():
    law = json_of("pend_px.csv")["law"]
    assert law["params"]["g"] == approx(9.8, abs=0.01)
    assert law["units"]["g"] == "m/s²"


def test_a_stated_value_outside_the_form_brings_its_unit():
    g = json_of("pend_deg.csv")["derived"]["g"]
    assert g["value"] == approx(981, abs=1)
    assert g["unit"] == "cm/s²"


def test_a_mixed_unit_has_the_si_value_beside_it():
    assert json_of("pend_msu.csv")["si"]["g"]["value"] == approx(9.81, abs=0.01)
    assert "cm/ms² = 9.8" in lab_case("pend_msu.csv")


def test_a_number_that_may_carry_a_unit_leaves_the_unit_unknown():
    law = json_of("arrhenius.csv")["law"]
    assert law["params"]["Ea"] == approx(55_000, rel=0.02)
    assert law["units"]["Ea"] == ""
    assert law["units"]["A0"] == "1/s"


@pytest.mark.parametrize(
    ("typed", "plain", "error"),
    [
        ("L = 61.0 ± 0.5 cm", "L = 61.0 cm", (0.5, "cm")),
        ("L = (61,0 +/- 0,5) cm", "L = 61.0 cm", (0.5, "cm")),
        ("L = 61 cm ± 5 mm", "L = 61 cm", (5, "mm")),
        ("L = 50 cm +- 2%", "L = 50 cm", (1, "cm")),
        ("L = 0,61 m", "L = 0.61 m", None),
        ("L = 2 +-3*y", "L = 2 +-3*y", None),
    ],
)
def test_a_value_is_read_as_people_write_it(typed, plain, error):
    text, errors = split_errors(f"x' = -L*x, {typed}")
    assert text == f"x' = -L*x, {plain}"
    assert errors.get("L") == error


def test_a_comma_that_may_mark_thousands_is_refused():
    with pytest.raises(physix.InputError, match=r"1500 or 1\.500"):
        split_errors("x' = -L*x, L = 1,500 m")


@pytest.mark.parametrize(
    "options",
    [
        {"equation": f"{PENDULUM}, L = 61.0 ± 0.5 cm", "derive": "gravity = g; k = g/L"},
        {
            "equation": "Angle'' = -w*sin(Angle) - b*Angle', L = 61,0 cm ± 5 mm",
            "derive": "gravity = w*L; k = w",
        },
    ],
)
def test_a_stated_error_reaches_what_depends_on_it_and_nothing_else(options):
    result = physix.find_law(CASES / "pend_deg.csv", **options)
    derived = result.to_dict()["derived"]
    assert derived["gravity"]["error"] / derived["gravity"]["value"] == approx(0.5 / 61, rel=0.02)
    assert derived["k"]["error"] / derived["k"]["value"] < 3e-4
    assert result.finding.as_typed(result.law).endswith("L = 61 ± 0.5 cm")


def test_a_stated_value_that_nothing_uses_is_pointed_out():
    t = np.linspace(0, 5, 30)
    assert "stated for m" in notes_of(fitted(csv_of(np.exp(-t), t=t), "x' = -k*x, m = 2 kg"))


def test_units_take_the_symbols_that_are_shown_and_an_interval_takes_a_unit():
    y = np.exp(-np.arange(20) / 9)
    read = measurements_of(csv_of(y, t=np.arange(20), header="Zeit,Temperatur"), units="t=min; T=K")
    assert read.units == {"t": "min", "T": "K"}
    read = measurements_of("Level\n" + "\n".join(map(str, y)), interval="2,5 ms")
    assert read.units["t"] == "ms"
    assert read.trajectory.t[1] == 2.5


def test_a_unit_for_one_run_s_time_keeps_the_other_run():
    t = np.arange(20.0)
    text = csv_of(np.exp(-t / 9), t, np.exp(-t / 5), t=t, header="time,x,time,x")
    assert len(measurements_of(text, units="3=s").runs) == 2
