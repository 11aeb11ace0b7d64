"""A typed equation: its names, stated values, bounds, known starts and refusals."""

import re

import numpy as np
import pytest

from physix import replay, simulate
from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.lab.report.exports import text_exports
from physix.wording import sentence
from tests.lab.helpers import noisy
from tests.support.measured import (
    SPRING,
    T,
    asked,
    csv_of,
    fitted,
    measurements_of,
    motor,
    notes_of,
    spring,
)

PENDULUM = "theta'' = -g/L*sin(theta) - b*theta', L = 0.83"


def pendulum(unit="rad", scale=1):
    theta = spring(law="x'' = -9.81/0.83*sin(x) - 0.3*x'")
    return measurements_of(csv_of(scale * theta, header=f"Time (s),Angle ({unit})"))


def test_a_stated_value_is_kept_where_the_data_cannot_separate_it():
    finding = asked(pendulum(), PENDULUM, derive="period = 2*pi*sqrt(L/g)")
    g, length, _ = finding.constants
    assert g.value == pytest.approx(9.81, abs=0.01)
    assert length.value == 0.83
    assert length.held
    assert "Kept L = 0.83" in notes_of(finding)
    [period] = finding.derived
    assert period.value == pytest.approx(1.8276, abs=0.001)
    assert period.unit == "s"
    assert period.error == pytest.approx(period.value * g.error / g.value / 2, rel=0.01)


def test_a_stated_unit_gives_the_other_constants_theirs():
    g, length, _ = asked(pendulum(), f"{PENDULUM} m").constants
    assert g.unit == "m/s²"
    assert length.text == "0.83 m"


def test_any_other_stated_value_is_a_guess_unless_it_is_held():
    runs = measurements_of(csv_of(spring()))
    form = f"{SPRING}, b = 0.5"
    guessed = asked(runs, form)
    assert guessed.law.params["b"] == pytest.approx(0.3, rel=0.01)
    assert "(hold)" in notes_of(guessed)
    held = asked(runs, form, hold="b")
    assert held.law.params["b"] == held.record["turns"][0]["params"]["b"] == 0.5
    assert held.doubts


def test_a_fit_that_ends_on_a_bound_says_so():
    finding = asked(measurements_of(csv_of(spring())), SPRING, bounds="b=0.35:")
    assert finding.law.params["b"] == pytest.approx(0.35)
    assert "limit of b" in notes_of(finding)


def test_a_form_as_written_gains_no_offset():
    finding = asked(measurements_of(csv_of(spring(offset=0.05))), SPRING, as_written=True)
    assert finding.law.params.keys() == {"k", "b"}


def test_the_sine_of_a_bare_angle_in_degrees_is_converted_inside_the_sine():
    finding = asked(pendulum("deg", 180 / np.pi), PENDULUM, initial=f"theta={180 / np.pi}")
    assert finding.law.params["g"] == pytest.approx(9.81, abs=0.01)
    assert finding.law.initial["theta"] == pytest.approx(180 / np.pi)
    assert finding.to_dict()["units"]["theta"] == "deg"
    assert "sin(pi*theta/180)" in finding.law.equation.text()


@pytest.mark.parametrize("force", ["k*theta", "k*sin(pi*theta/180)", "k*sin(c*theta), c = 0.017"])
def test_any_other_form_keeps_the_degrees(force):
    finding = asked(pendulum("°", 180 / np.pi), f"theta'' = -b*theta' - {force}")
    assert finding.law.initial["theta"] > 40
    assert "converts" not in notes_of(finding)


@pytest.mark.parametrize(
    ("form", "selection"),
    [
        ("Speed' = -a*Speed + b*Voltage", {}),
        ("dSpeed/dTime = -a*Speed (rad/s) + b*Voltage (V)", {"columns": ("Speed",)}),
        ("x' = -a*x + b*u", {"inputs": ("2",)}),
    ],
)
def test_a_column_named_in_a_form_drives_it(form, selection):
    finding = fitted(motor(), form, **selection)
    assert finding.law.params == pytest.approx({"a": 2, "b": 6}, rel=0.01)
    assert [*finding.to_dict()["inputs"].values()] == ["Voltage (V)"]


def test_a_column_may_have_the_name_of_a_function():
    text = motor("Time (s),Power (W),Speed (rad/s)")
    assert fitted(text, "Speed' = b*Power - a*Speed").law.params["b"] == pytest.approx(6, rel=0.01)


def test_a_start_may_be_known_before_the_first_sample():
    t = np.arange(0.5, 20, 0.5)
    curve = noisy(np.exp(-0.2 * t) - np.exp(-0.9 * t), 0.002)
    runs = measurements_of(csv_of(curve, t=t, header="t,B"))
    form = "A' = -a*A; B' = a*A - b*B"
    finding = asked(runs, form, initial="B(0)=0", bounds="a=0.5:")
    assert finding.law.params == pytest.approx({"a": 0.9, "b": 0.2}, rel=0.02)
    assert replay(text_exports(finding)["record.json"]).discrepancies == []
    assert "at the first sample, t = 0.5" in notes_of(asked(runs, form, initial="B=0"))


def test_a_fit_that_failed_is_doubted():
    found = asked(measurements_of(csv_of(spring())), "x' = a*log(-1 - x**2)").to_dict()
    assert found["law"]["status"] == "not_simulated"
    assert found["doubts"][0].startswith("The fit failed")


def test_an_input_that_never_changes_leaves_its_gain_undetermined():
    warming = noisy(50 - 30 * np.exp(-T / 3), 0.02)
    runs = measurements_of(
        csv_of(warming, 0 * T + 5, header="t,x,u"), columns=("x",), inputs=("u",)
    )
    finding = asked(runs, "x' = k*(c - x) + g*u")
    assert [each.determined for each in finding.constants] == [True, False, False]
    assert "The input u never changes" in notes_of(finding)


def test_a_constant_may_have_the_letter_that_a_column_was_given():
    finding = asked(measurements_of(motor()), "Speed' = V*Voltage - a*Speed", bounds="V=0:")
    assert finding.law.params["V"] == pytest.approx(6, rel=0.01)


def test_a_tracker_s_own_columns_do_not_capture_a_form_s_letters():
    x = spring()
    text = csv_of(x, np.gradient(x, T), np.abs(x), header="t,x,vx,k")
    finding = fitted(text, "x'' = -k*x - b*vx", columns="x")
    assert finding.law.params == pytest.approx({"k": 9, "b": 0.3}, rel=0.01)
    assert "k is fitted as a constant, though a column has that name" in notes_of(finding)


def test_a_form_picks_the_column_that_it_names():
    text = csv_of(spring(), np.exp(-T / 4), header="t,x,Heat")
    assert fitted(text, "Heat' = -r*Heat").to_dict()["columns"] == {"Heat": "Heat"}


def test_an_epidemic_is_fitted_from_the_infected_alone():
    sir = "S' = -b*S*I; I' = b*S*I - g*I"
    t = np.arange(30.0)
    curve = simulate(sir, {"b": 0.001, "g": 0.25}, {"S": 900, "I": 1}, t).values["I"]
    runs = measurements_of(csv_of(noisy(curve, 1), t=t, header="t,Ill"))
    finding = asked(runs, f"{sir}; Ill = I", initial="I=1", derive="R0 = b*S/g")
    assert finding.law.params["g"] == pytest.approx(0.25, rel=0.02)
    assert finding.derived[0].value == pytest.approx(3.6, rel=0.02)
    assert "No column holds S" in notes_of(finding)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"hold": "m"}, r"'m' is not a constant of the equation, which has k and b \(hold\)"),
        ({"hold": "k"}, "no value to keep"),
        ({"bounds": "k=5:0"}, "a lower and then a higher"),
        ({"bounds": "k<5"}, "like k = 0:5"),
        ({"initial": "y=1"}, "which has x and x'"),
        ({"initial": "x=1 m"}, "x is given in m"),
        ({"derive": "T = 1/w"}, "w is not a constant"),
        ({"derive": "T = __import__('os')"}, "Cannot derive T"),
        ({"known": "x'' = -k*x"}, "not both"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(question, message):
    with pytest.raises(InputError) as refusal:
        asked(measurements_of(csv_of(spring())), SPRING, **question)
    assert re.search(message, sentence(refusal.value))


def test_a_question_may_be_typed_in_a_box_or_given_as_data():
    typed = Options(
        equation=SPRING, hold="k = 2, b", bounds="k=0:5, b=:1", initial="x(0) = 1; x' = 0"
    )
    assert typed.held == {"k": (2, ""), "b": None}
    assert typed.starts == {"x": (1, ""), "x'": (0, "")}
    given = Options(equation=SPRING, bounds={"k": [0, 5], "b": [None, 1]})
    assert typed.limits == given.limits == {"k": ((0, ""), (5, "")), "b": ((-np.inf, ""), (1, ""))}
