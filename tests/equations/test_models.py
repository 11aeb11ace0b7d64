import math

import pytest
import sympy

from physix import InputError, parse_reply
from physix.equations.equation import shown_name, to_latex
from physix.equations.printing import to_text
from physix.equations.reader import read_equation, read_model
from physix.equations.symbolic import to_sympy


def test_an_input_is_neither_a_variable_nor_a_constant():
    equation = read_equation("T' = -k*T + b*u(t)", ["T"], inputs=["u", "unused"])
    assert (equation.variables, equation.inputs) == (("T",), ("u",))
    assert equation.constants == ("k", "b")
    assert equation.filled({"k": 1}).rename({"u": "P"}).inputs == ("P",)


@pytest.mark.parametrize("text", ["x' = u; u' = -x", "x' = -x + u'", "x' = u, u = 3"])
def test_an_input_takes_no_law_or_value(text):
    with pytest.raises(InputError, match="'u' is a measured input"):
        read_model(text, ["x"], ["u"])


@pytest.mark.parametrize(
    ("text", "measured", "variables", "outputs"),
    [
        ("S' = -b*S*I; I' = b*S*I - g*I", ["I"], ("I", "S"), {}),
        ("S' = -b*S*I; I' = b*S*I - g*I; B = I", ["B"], ("S", "I"), {"B": "I"}),
        ("C*Tm' = Q_in - Tm/R; Qin = (u - Tm)/R", ["Q_in"], ("Tm",), {"Q_in": "(u - Tm)/R"}),
        ("q'' = -k*q - c*vq; I = q'; V = a*q''", ["I", "V"], ("q", "vq"),
         {"I": "vq", "V": "a*(-k*q - c*vq)"}),
        ("x' = v; v' = -k*x", ["x"], ("x", "v"), {}),
        ("x'' + cx' + kx = 0", ["x"], ("x", "vx"), {}),
        ("v' = -k*v; F = c*v", ["F"], ("v",), {"F": "c*v"}),
    ],
)  # fmt: skip
def test_a_model_may_hide_states_and_measure_formulas_of_them(text, measured, variables, outputs):
    model = read_model(text, measured, ["u"])
    assert model.variables == variables
    assert {name: to_text(formula) for name, formula in model.outputs.items()} == outputs
    assert read_model(model.text(), measured, ["u"]) == model


def test_a_column_that_is_set_equal_to_itself_has_no_law():
    with pytest.raises(InputError, match="no equation for x"):
        read_model("x = x; y' = -y", ["x"])


def test_a_column_with_no_law_is_named():
    with pytest.raises(InputError, match="no equation for y"):
        read_model("x' = -x", ["x", "y"])


def test_people_see_a_rate_as_a_derivative():
    equation = read_equation("V_C'' = -k*V_C - c*vV_C")
    assert equation.shown() == "V_C'' = -k*V_C - c*V_C'"
    assert to_latex(equation) == [r"V_{C}'' = -k\,V_{C} - c\,V_{C}'"]
    assert [shown_name(n, ["omega", "vomega", "vx"]) for n in ("vomega", "vx")] == ["omega'", "vx"]


def test_sympy_gets_plain_symbols_and_no_tower_of_powers():
    (rate,) = read_equation("I' = -gamma*abs(I)**2 + sin(pi*E)").rates
    current, gamma, energy = sympy.symbols("I gamma E")
    assert to_sympy(rate) == -gamma * abs(current) ** 2 + sympy.sin(sympy.pi * energy)
    assert to_sympy(read_equation("x' = 9**9**9").rates[0]).is_Pow


def test_a_reply_may_ask_for_an_experiment_and_stand_by_its_law():
    reply = parse_reply('{"equation": "x\' = -x", "experiment": {"x":2, "vx":"?"}, "final": true}')
    assert reply.final and reply.experiment["x"] == 2 and math.isnan(reply.experiment["vx"])
    plain = parse_reply('{"equation": "x\' = -x", "experiment": null, "final": false}')
    assert plain.experiment is None and not plain.final
