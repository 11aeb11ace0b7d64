import numpy as np
import pytest

from physix.equations.tree import Name, Number
from physix.numerics.fitting.fit_result import unknowns_of
from physix.selection.added_terms import score_test
from physix.selection.open_terms import open_term

X = Name("x")


def test_the_score_test_predicts_what_a_fit_with_the_term_gains(measured, fitted):
    run = measured("x' = -0.7*x - 0.02*x**2", {"x": 2.0})
    plain, longer = fitted("x' = -k*x", run), fitted("x' = -k*x + b*x**2", run)
    squares = [np.sum((run.values["x"] - each.predicted[:, 0]) ** 2) for each in (plain, longer)]

    test = score_test(plain.equation, unknowns_of(plain), [("x", X**2)], [run])
    assert test.gains[0] == pytest.approx(60 * (1 - squares[1] / squares[0]), rel=0.05)
    assert test.z_scores[0] < -3


def test_no_term_is_significant_beside_the_true_law(measured, fitted):
    run = measured("x' = -0.7*x", {"x": 2.0})
    fit = fitted("x' = -k*x", run)
    terms = [("x", term) for term in (Number(1.0), X**2, X**3)]
    assert np.abs(score_test(fit.equation, unknowns_of(fit), terms, [run]).z_scores).max() < 3


def test_a_term_stays_open_until_the_runs_cover_the_states_where_it_acts(measured, fitted):
    law, form = "x' = -0.5*x; y' = -0.5*y", "x' = -a*x; y' = -b*y"
    # With x and y in proportion, a term in y cannot be told from one in x.
    runs = [measured(law, {"x": 2.0, "y": 1.0})]
    assert "too few states" in str(open_term(fitted(form, *runs).law, runs))

    runs += [measured(law, {"x": 0.2, "y": 2.0}, seed=1), measured(law, {"x": 2, "y": 0.1}, seed=2)]
    assert open_term(fitted(form, *runs).law, runs) is None
