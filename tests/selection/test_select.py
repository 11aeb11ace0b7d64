import numpy as np
import pytest

from physix import InputError, fit, simulate
from physix.equations.reader import read_equation
from physix.numerics.trajectory import Trajectory
from physix.selection.conclusion import select
from physix.selection.description_length import FormCosts
from physix.selection.doubts import doubts_about
from physix.selection.pool import Candidate
from physix.selection.prior import Prior
from physix.selection.structure import Kind, structure_of

T = np.linspace(0, 6, 120)


def measured(law, start, noise=0.003):
    curve = simulate(law, {}, {"x": start}, T).values["x"]
    return Trajectory(T, {"x": np.random.default_rng(0).normal(curve, noise)})


def chosen(run, *forms):
    return select([run], [Candidate(read_equation(form), source=form) for form in forms])


@pytest.mark.parametrize(
    ("truth", "best"),
    [("x' = -0.7*x", 0), ("x' = -0.7*x**2", 1), ("x' = -0.4*x - 0.5*x**2", 2)],
)
def test_a_term_is_kept_only_where_the_data_pays_for_it(truth, best):
    forms = ("x' = -k*x", "x' = -k*x**2", "x' = -k*x - b*x**2")
    found = chosen(measured(truth, 2.0), *forms)
    assert found.source == forms[best]
    assert all(rival.behind > 0 for rival in found.rivals)


def test_the_order_of_the_candidates_does_not_matter():
    run, forms = measured("x' = 1 - 0.7*x", 4.0), ["x' = a - k*x", "x' = -k*x**2", "x' = -k*x"]
    assert chosen(run, *forms).source == chosen(run, *forms[::-1]).source == forms[0]


def test_a_candidate_must_cover_what_was_measured():
    with pytest.raises(InputError, match="no law for x"):
        chosen(measured("x' = -x", 1.0), "y' = -k*y")


def test_a_rarer_function_costs_more_and_a_rearrangement_the_same():
    costs = FormCosts(Prior(), ("x",), (), {}, frozenset())

    def cost(text):
        return costs.form_cost(structure_of(read_equation(text)))

    assert cost("x' = -k*x") < cost("x' = -k*x**3") < cost("x' = -k*x*atan(b*x)")
    assert cost("x' = r*x*(1 - x/K)") == pytest.approx(cost("x' = a*x - b*x**2"))


def test_each_constant_gets_its_role():
    roles = structure_of(read_equation("x' = -k*(x - c) + a*x**p/(K + x)")).roles
    assert [roles[name].kind for name in "kcpK"] == [
        Kind.COEFFICIENT, Kind.ORIGIN, Kind.EXPONENT, Kind.DENOMINATOR,
    ]  # fmt: skip


def test_a_pattern_in_the_residual_is_a_doubt_and_noise_is_none():
    run = measured("x' = -0.7*x**2", 2.0)
    wrong, right = (fit(form, run.t, run.values) for form in ("x' = -k*x", "x' = -k*x**2"))
    assert "pattern" in doubts_about(wrong, [run])[0]
    assert not doubts_about(right, [run])
