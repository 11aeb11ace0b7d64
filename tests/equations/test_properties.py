import contextlib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from physix import InputError
from physix.equations.equation import Equation, to_latex
from physix.equations.reader import read_equation
from physix.equations.tree import BINARY_FUNCTIONS, UNARY_FUNCTIONS, Call, Name, Number, evaluate
from physix.replies.proposal import parse_reply

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

POINT = {"x": 0.7, "vx": -0.4, "t": 1.3, "k": 2.1, "gamma": 0.3, "E": 1.7, "omega_0": 0.9}
BINARY = ("+", "-", "*", "/", "**", *BINARY_FUNCTIONS)


def expressions(numbers):
    return st.recursive(
        st.sampled_from([*POINT, "pi"]).map(Name) | numbers.map(Number),
        lambda inner: (
            st.builds(Call, st.sampled_from(BINARY), st.tuples(inner, inner))
            | st.builds(Call, st.sampled_from(("neg", "neg", *UNARY_FUNCTIONS)), st.tuples(inner))
        ),
        max_leaves=10,
    )


def assert_reads_back(rate, write):
    equation = Equation.of({"x": Name("vx"), "vx": rate})
    again = read_equation(write(equation), ["x", "vx"], POINT)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(evaluate(again.rates[1], POINT), evaluate(rate, POINT), 1e-9)


@seeded
@given(expressions(st.floats(allow_nan=False, allow_infinity=False).map(lambda v: v + 0.0)))
def test_printed_text_reads_back_to_the_same_value(rate):
    assert_reads_back(rate, Equation.text)


@seeded
@given(expressions(st.sampled_from([2.0, -3.0, 0.25, -1.5, 2e-7])))
def test_typeset_latex_reads_back_to_the_same_value(rate):
    assert_reads_back(rate, lambda equation: to_latex(equation)[0])


PIECES = [
    *"x v k t d e 2 . 0.5 ' '' = = + - * / ^ ( ) [ ] { } | , ; : \" \\ _ $ ` # ² θ ẋ".split(),  # noqa: SIM905
    *("x'' = ", "dx/dt", "sin", "max", r"\frac", r"\dot", r"\boxed{", "<think>", "</think>"),
    *('{"equation": "', '"params": {', '"k": ', "where ", " ", "\n", "```"),
]


@settings(seeded, max_examples=1000)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_a_proposal_or_an_input_error(text):
    for reply in (text, f"x'' = {text}"):
        with contextlib.suppress(InputError):
            proposal = parse_reply(reply)
            equation = read_equation(proposal.equation, ["x", "vx"], proposal.params)
            assert equation.variables[:2] == ("x", "vx")
            assert len(to_latex(equation)) >= 1
