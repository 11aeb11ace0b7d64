import pytest

from physix.equations.reader import read_equation
from physix.selection.free_forms import prices
from physix.selection.free_forms.description_length import FormCosts
from physix.selection.free_forms.idioms import descriptions
from physix.selection.free_forms.signs import sign_cost
from physix.selection.free_forms.structure import Kind, structure_of

NONE = frozenset()
ONE_VARIABLE = FormCosts(("x",), (), {}, NONE)
MOTION = FormCosts(("x", "vx"), (), {"x": "vx"}, NONE)
AMOUNTS = FormCosts(("x", "y"), (), {}, NONE, amounts=frozenset("xy"))


def structure(text, inputs=()):
    return structure_of(read_equation(text, inputs=inputs))


def cost(text, costs=ONE_VARIABLE):
    return costs.form_cost(structure(text, costs.inputs))


def test_a_rarer_function_costs_more_and_a_rearrangement_the_same():
    assert cost("x' = -k*x") < cost("x' = -k*x**3") < cost("x' = -k*x*atan(b*x)")
    assert cost("x' = r*x*(1 - x/K)") == pytest.approx(cost("x' = a*x - b*x**2"))


def test_each_constant_gets_its_role():
    roles = structure("x' = -k*(x - c) + a*x**p/(K + x) + b*max(x - d, 0)").roles
    assert [roles[name].kind for name in "kcpKd"] == [
        Kind.COEFFICIENT, Kind.ORIGIN, Kind.EXPONENT, Kind.DENOMINATOR, Kind.PLACE,
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("term", "idiom"),
    [
        ("x*abs(x)", "drag"),
        ("x/(K + x)", "saturation"),
        ("1/(1 + exp(b*x))", "logistic"),
        ("sign(x)*abs(x)**p", "odd power"),
    ],
)
def test_a_known_product_is_described_as_one_function(term, idiom):
    (summand,) = structure(f"x' = a*{term}").rows["x"]
    names = [
        (each.powers, [f.name for f in each.functions]) for each in descriptions(summand.shape)
    ]
    assert ((), [idiom]) in names


def test_a_flux_between_two_rates_is_cheaper_than_two_terms():
    flux = cost("x' = -a*x*y; y' = b*x*y", AMOUNTS)
    assert flux < cost("x' = -a*x*y; y' = b*x*y**2", AMOUNTS)


def test_the_order_of_the_rates_does_not_matter():
    one = cost("x' = -a*x/(K + x); y' = b*x/(K + x) - c*y", AMOUNTS)
    assert one == pytest.approx(cost("y' = b*x/(K + x) - c*y; x' = -a*x/(K + x)", AMOUNTS))


def test_a_rate_of_time_alone_and_an_unused_input_are_dear():
    assert cost("x' = a*t") > cost("x' = a*x") + prices.RESTATES_CURVE
    driven = FormCosts(("x",), ("u",), {}, NONE)
    assert cost("x' = -a*x", driven) > cost("x' = a*u", driven)


def test_the_sine_of_a_voltage_is_dear():
    voltage = FormCosts(("x",), (), {}, NONE, dimensioned=frozenset("x"))
    assert cost("x' = a*sin(x)", voltage) - cost("x' = a*sin(x)") == pytest.approx(
        prices.UNIT_CLASH
    )


@pytest.mark.parametrize(
    ("costs", "text", "sensible", "odd"),
    [
        (MOTION, "x'' = -k*x + c*vx", {"k": 1, "c": -1}, {"k": 1, "c": 1}),
        (ONE_VARIABLE, "x' = a*x/(K + x)", {"a": 1, "K": 1}, {"a": 1, "K": -1}),
        (AMOUNTS, "x' = a*y; y' = -b*y", {"a": 1, "b": 1}, {"a": -1, "b": 1}),
        (AMOUNTS, "x' = a*x**2; y' = -b*y", {"a": -1, "b": 1}, {"a": 1, "b": 1}),
    ],
    ids=["friction that pushes", "a pole", "a loss with nothing left", "runaway growth"],
)
def test_a_sign_that_makes_no_physical_sense_costs(costs, text, sensible, odd):
    assert sign_cost(costs, structure(text), sensible) == 0
    assert sign_cost(costs, structure(text), odd) > 1


def test_van_der_pol_s_push_is_free_since_another_term_brakes():
    van_der_pol = structure("x'' = -k*x + c*vx - b*x**2*vx")
    assert sign_cost(MOTION, van_der_pol, {"k": 1, "c": 1, "b": 1}) == 0
