import pytest

from physix.equations.dimensions import clashes, constant_units, unit_of
from physix.equations.reader import read_equation, read_model
from physix.equations.units import has_dimension, is_angle, is_degrees, size_in_si


@pytest.mark.parametrize(
    ("law", "units", "expected"),
    [
        ("y'' = -g - q*vy*abs(vy)", {"t": "s", "y": "cm"}, {"g": "cm/s²", "q": "1/cm"}),
        ("T' = -(T - T0)/tau + b*u", {"t": "min", "T": "°C", "u": "W"},
         {"T0": "°C", "tau": "min", "b": "°C/(min·W)"}),
        ("x'' = -w**2*x - 2*zeta*w*vx", {"t": "s"}, {"w": "1/s", "zeta": ""}),
        ("a'' = -k*sin(a) - c*va", {"t": "s", "a": "rad"}, {"k": "1/s²", "c": "1/s"}),
        ("a'' = -k*(a - a0)", {"t": "s", "a": "rad"}, {"k": "1/s²", "a0": "rad"}),
        ("N' = r*N*(1 - N/K)", {"t": "h", "N": "OD600"}, {"r": "1/h", "K": "OD600"}),
        ("h' = -a*sqrt(h)", {"t": "s", "h": "m"}, {"a": "m^0.5/s"}),
        ("y'' = -9.81 - b*vy", {"t": "s", "y": "m"}, {"b": "1/s"}),
        ("x' = -k*x**p", {"t": "s", "x": "m"}, {"p": ""}),
        ("x'' = -k/m*x", {"t": "s", "x": "m"}, {}),
        ("x' = s - k*x", {"t": "s", "x": ""}, {"k": "1/s"}),
    ],
)  # fmt: skip
def test_each_constant_gets_the_unit_that_the_columns_imply(law, units, expected):
    equation = read_equation(law, inputs=["u"])
    found = constant_units(equation, units)
    assert {name: found[name] for name in equation.constants if name in found} == expected
    assert clashes(equation, units) == 0


def test_a_zero_gives_no_unit_to_a_column_that_has_none():
    assert constant_units(read_equation("x' = 0"), {"t": "s", "x": ""}) == {}


def test_a_measured_formula_gives_units_to_a_hidden_state():
    model = read_model("C*Tm' = Q; Q = (T - Tm)/R", ["Q"], ["T"])
    found = constant_units(model, {"t": "s", "Q": "W", "T": "K"})
    assert (found["Tm"], found["R"], found["C"]) == ("K", "K/W", "W·s/K")


def test_only_a_bare_quantity_inside_a_function_clashes():
    units = {"t": "s", "V": "mV"}
    assert clashes(read_equation("V' = -k*sin(V)"), units) == 1
    assert clashes(read_equation("V' = -k*sin(a*V)"), units) == 0


@pytest.mark.parametrize(
    ("formula", "unit"), [("2*pi*sqrt(m/k)", "s"), ("log(2)*m/c", "s"), ("k/m + c/m", None)]
)
def test_a_derived_quantity_has_a_unit_even_where_its_parts_have_none(formula, unit):
    law = read_equation("m*x'' = -k*x - c*vx")
    assert unit_of(read_equation(f"z' = {formula}").rates[0], law, {"t": "s"}) == unit


def test_units_are_told_apart_and_odd_ones_stay_labels():
    assert all(map(is_degrees, ["°", "deg", "degrees"])) and not is_degrees("°C")
    assert is_angle("rad") and not is_angle("rad/s")
    assert has_dimension("m/s²") and has_dimension("µF") and has_dimension("m s^-1")
    assert not any(map(has_dimension, ["rad", "%", "a.u.", "m^9^9^9", "m**9**9**9", "((", ""]))
    assert size_in_si("mN/m") == pytest.approx(1e-3) and size_in_si("widgets") is None
