import pytest

from physix import InputError
from physix.equations.forms import same_form
from tests.cases import load_cases


@pytest.mark.parametrize("case", load_cases("forms"), ids=lambda case: case["proposal"])
def test_sample_pairs_get_their_label(case):
    assert same_form(case["proposal"], case["truth"], case["variables"]) is case["same_form"]


def compare(proposal, truth):
    return same_form(f"x' = {proposal}; y' = x", f"x' = {truth}; y' = x", ["x", "y"])


SAME = [
    ("2*cos(1.3*t)", "0.4*sin(2*t + 1)"),
    ("2*cos(1.3*t)", "0.4*sin(2*t) + 3*cos(2*t)"),
    ("1 - cos(x)", "sin(x/2)**2"),
    ("-x", "-3*x*(sin(y)**2 + cos(y)**2)"),
    ("sin(x - y)", "sin(x)*cos(y) - cos(x)*sin(y)"),
    ("tan(x)", "2*sin(x)/cos(x)"),
    ("x*abs(x)", "x*sqrt(x**2)"),
    ("x*abs(x)", "sign(2*x)*abs(x)**2.06"),
    ("sign(x)", "x/abs(x)"),
    ("x**3", "x*abs(x)**2.1"),
    ("x**1.5", "x*sqrt(3*x)"),
    ("x**1.5", "abs(x)**1.54"),
    ("x*(1 - x/70)", "x*(1 - (x/60)**1.04)"),
    ("(1 - x)**2", "(2 - x)**2.05"),
    ("exp(-x)", "3*2**(x + 1)"),
    ("x*log(2*x)", "x*(0.3 - 0.2*log(x**2))"),
    ("x/(x**2 + y**2)**1.5", "-3*x/sqrt(x**2 + y**2)**3"),
    ("x/(x**2 + y**2)**1.5", "x/((x*x + y*y)*sqrt(y**2 + x**2))"),
    ("x/(x**2 + y**2)**1.5", "x*(x**2 + y**2)**-1.45"),
    ("x*sqrt(x**2 + y**2)", "(x**2 + y**2)*x/sqrt(x**2 + y**2)"),
    ("x/(1 + x)", "3 - 6/(2 + x)"),
    ("x/(1 + x) - 0.3*x", "x*(2 - x)/(5 + x)"),
    ("x**2.5/(3 + x**2.5)", "1/(1 + (2/x)**2.55)"),
    ("x + 1", "(x**2 - 4)/(x - 2)"),
    ("1/(1 + exp(x))", "exp(2*x)/(3 + exp(2*x))"),
    ("1/(1 + exp(x))", "0.5 + 0.5*tanh(x)"),
    ("max(x, 0)", "(x + abs(x))/2"),
    ("-x", "-x + 0.1*y + 0.2*y - 0.3*y"),
    ("-x", "-x + 0*exp(y) + sin(0*t)"),
    ("-2*(x - y) - x", "y - 5*x"),
]
DIFFERENT = [
    ("sin(x)", "x"),
    ("sin(x)", "sinh(x)"),
    ("sin(x)", "sin(x) + sin(2*x)"),
    ("sin(x)", "sin(x)**2"),
    ("sin(x)", "sin(y)"),
    ("cos(t)", "exp(-0.1*t)*cos(t)"),
    ("x*abs(x)", "x**2"),
    ("sign(x)", "tanh(1000*x)"),
    ("sign(x)", "1"),
    ("x**2", "x**2.11"),
    ("x**1.5", "x**1.4"),
    ("-x", "-x + 1e-9*x**3"),
    ("-x", "-(x - 0.01)"),
    ("x/(1 + x)", "1/(1 + x)"),
    ("x/(1 + x)", "x/(1 + x) + 0.2"),
    ("x/(1 + x)", "x/(1 + x**2)"),
    ("x/(1 + x**2) - 0.4*x + 2", "(x + 0.5)/(1 + x**2) - 0.4*x + 2"),
    ("tan(x)", "tan(x) + 1"),
    ("tanh(x)", "tanh(x) + 1"),
    ("x/(x**2 + y**2)**1.5", "x/(x**2 + y**2)"),
    ("-x", "-x*9**9**9"),
    ("-x", "x/0"),
    ("x/(1 + x)", "((x + y + t + 1)**8 + 1)**8/(x + 2)"),
    ("x/(1 + x)", "1/(1 + ((((x**8)**8)**8)**8)**8)"),
]


@pytest.mark.parametrize(("truth", "proposal"), SAME)
def test_rearrangements_keep_the_form(truth, proposal):
    assert compare(proposal, truth)
    assert compare(truth, proposal)


@pytest.mark.parametrize(("truth", "proposal"), DIFFERENT)
def test_other_terms_make_another_form(truth, proposal):
    assert not compare(proposal, truth)
    assert not compare(truth, proposal)


def test_a_constant_without_a_value_is_named():
    with pytest.raises(InputError, match="'k'"):
        compare("-k*x", "-x")


def test_a_threshold_is_the_same_with_a_step_or_a_maximum():
    ramp = "x' = 1 - x - 2*max(x - 0.5, 0)"
    assert same_form("x' = 1 - x - 3*(x - 0.6)*heaviside(x - 0.6)", ramp, ["x"])
    assert not same_form("x' = 1 - x - 3*heaviside(x - 0.6)", ramp, ["x"])
