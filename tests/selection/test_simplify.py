import numpy as np
import pytest

from physix.equations.printing import to_text
from physix.equations.reader import read_equation
from physix.equations.tree import Name, Number
from physix.selection.simplify import tidied, without_weakest_terms

EQUATION = read_equation("x' = a - b*x + c*x**2")
VALUES = {"a": 1.0, "b": 5.0, "c": 0.01, "x": np.linspace(1, 2, 5)}
X, ONE = Name("x"), Number(1.0)


def remainders(required=()):
    smaller = without_weakest_terms(EQUATION, VALUES, required)
    return [to_text(each.equation.rates[0]) for each in smaller]


def test_the_weakest_term_goes_first_and_one_stays():
    assert remainders() == ["a - b*x", "-b*x"]


def test_a_required_term_stays():
    assert remainders([Name("c") * X**2]) == ["-b*x + c*x**2", "c*x**2"]


@pytest.mark.parametrize(("expr", "text"), [(ONE * X, "x"), (X**ONE / ONE, "x"), (-ONE * X, "-x")])
def test_factors_of_one_are_dropped(expr, text):
    assert to_text(tidied(expr)) == text
