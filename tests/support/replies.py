"""Reading a reply to its equation, and checking what that means."""

import math

import numpy as np
import pytest

from physix.equations.equation import constant_values
from physix.equations.reader import read_equation
from physix.equations.tree import evaluate
from physix.replies.proposal import parse_reply

SPRING = ["x", "vx"]
PENDULUM = ["theta", "dtheta"]


def read(reply, variables):
    proposal = parse_reply(reply)
    equation = read_equation(proposal.equation, variables, proposal.params)
    return equation.filled(constant_values(equation, proposal.params))


def assert_means(equation, means):
    """Python itself reads the expected text, so that the parser is not its own judge."""
    assert set(equation.variables) == set(means)
    rng = np.random.default_rng(0)
    point = {name: rng.uniform(0.2, 0.9) for name in ("t", *means)}
    for variable, rate in equation.items():
        expected = eval(means[variable], vars(math) | point)  # noqa: S307
        assert float(evaluate(rate, point)) == pytest.approx(expected, rel=1e-12)
