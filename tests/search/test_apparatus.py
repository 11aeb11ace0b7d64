"""Thresholds, switches and drifts, each added to a textbook law."""

import numpy as np
import pytest

import physix
from physix.numerics.trajectory import Trajectory
from physix.search.discover import search

T = np.linspace(0, 10, 150)


def runs_of(law, starts, noise=0.005):
    random, runs = np.random.default_rng(0), []
    for start in starts:
        clean = physix.simulate(law, {}, start, T).values
        noisy = {name: random.normal(y, noise * y.std()) for name, y in clean.items()}
        runs.append(Trajectory(T, noisy, start))
    return runs


def is_law(found, law):
    return physix.same_form(
        found.equation.filled(found.params).text(), law, found.equation.variables
    )


@pytest.mark.parametrize(
    "law",
    [
        "x' = 1 - 0.5*x - 0.8*max(x - 2.6, 0)",
        "x' = 1 - 0.5*x + 0.6*heaviside(t - 4.2)",
        "x' = 1 - 0.5*x - 0.7*x*exp(-0.4*t)",
        "x' = 1 - 0.5*x - 0.5*max(x - 2.3, 0)**1.5",
    ],
)
def test_the_term_is_found(law):
    runs = runs_of(law, [{"x": 0.2}, {"x": 3.5}, {"x": 7.0}], noise=0.002)
    assert is_law(search(runs, named_laws=False), law)


def test_a_search_goes_on_from_the_law_of_the_gentle_run():
    law = "x'' = -4*x - 0.3*vx - 5*max(x - 1, 0)"
    gentle, bold = runs_of(law, [{"x": 0.5, "vx": 0.0}, {"x": 2.0, "vx": 0.0}])
    earlier = search([gentle], named_laws=False, effort=0.2)
    assert is_law(earlier, "x'' = -4*x - 0.3*vx")
    assert is_law(search([gentle, bold], earlier=earlier, named_laws=False, effort=0.4), law)


def test_a_step_beside_a_drive_is_fitted_over_many_runs():
    # The integrator takes short steps all through each run, and its allowance has to cover them.
    law = "x' = 1 - sqrt(x) - 0.2*x*heaviside(2 - x) + 0.1*x*sin(1.6*t)"
    runs = runs_of(law, [{"x": x} for x in (0.1, 1.0, 2.7, 4.4, 5.0)], noise=0.01)
    assert is_law(search(runs, named_laws=False), law)
