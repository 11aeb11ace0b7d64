import pytest

from physix.equations.reader import read_equation
from physix.selection.free_forms.description_length import FormCosts
from physix.selection.free_forms.structure import Kind, structure_of


def test_a_rarer_function_costs_more_and_a_rearrangement_the_same():
    costs = FormCosts(("x",), (), {}, frozenset())

    def cost(text):
        return costs.form_cost(structure_of(read_equation(text)))

    assert cost("x' = -k*x") < cost("x' = -k*x**3") < cost("x' = -k*x*atan(b*x)")
    assert cost("x' = r*x*(1 - x/K)") == pytest.approx(cost("x' = a*x - b*x**2"))


def test_each_constant_gets_its_role():
    roles = structure_of(read_equation("x' = -k*(x - c) + a*x**p/(K + x)")).roles
    assert [roles[name].kind for name in "kcpK"] == [
        Kind.COEFFICIENT, Kind.ORIGIN, Kind.EXPONENT, Kind.DENOMINATOR,
    ]  # fmt: skip
