"""Fits that slopes alone cannot start: hidden states, stiffness, slow beginnings, many runs."""

import numpy as np
import pytest

from physix import fit, simulate
from physix.numerics.fitting import polish
from tests.support.curves import AT_REST, SPRING, T, measure

ROBERTSON = "a' = -p*a + q*b*c; b' = p*a - q*b*c - r*b**2; c' = r*b**2"
RATES = {"p": 0.04, "q": 1e4, "r": 3e7}
DECADES = np.append(0, np.geomspace(1e-5, 100, 80))
ORAL, DOSE = "G' = -a*G; C' = a*G - e*C", {"G": 8.0, "C": 0.0}


@pytest.mark.parametrize(
    ("law", "params", "start", "t", "only"),
    [
        (ROBERTSON, RATES, {"a": 1, "b": 0, "c": 0}, DECADES, None),
        (ROBERTSON, RATES, {"a": 1, "b": 0, "c": 0}, 4 * T, None),
        (
            "A' = -f*A + r*B; B' = f*A - (r + k)*B",
            {"f": 2e3, "r": 1e3, "k": 0.05},
            {"A": 1, "B": 0},
            DECADES,
            None,
        ),
        (
            "S' = -b*S*I; I' = b*S*I - g*I",
            {"b": 4e-7, "g": 0.1},
            {"S": 1e6, "I": 10},
            3 * T,
            None,
        ),
        (
            "S' = -b*S*I; I' = b*S*I - g*I; R' = g*I",
            {"b": 5e-6, "g": 0.2},
            {"S": 1e5, "I": 3, "R": 0},
            8 * T,
            ["R"],
        ),
        (
            "x'' = -k*x + c*(y - x); y'' = -k*y + c*(x - y)",
            {"k": 9.0, "c": 0.8},
            AT_REST | {"y": 0, "vy": 0},
            3 * T,
            ["x"],
        ),
    ],
    ids=["stiff", "stiff and even", "equilibrium", "early", "recovered alone", "one of two"],
)
def test_hard_fits_need_no_starting_values(law, params, start, t, only):
    found = fit(law, t, measure(law, params, start, t, noise=0.005, only=only))
    assert found.params == pytest.approx(params, rel=0.06)
    assert (found.notes, set(found.errors)) == ((), set(params))


def test_many_short_runs_of_a_law_that_changes_with_time_are_fitted():
    law, params = "S' = -V*exp(-d*t)*S/(K + S)", {"V": 7.0, "d": 0.1, "K": 70.0}
    runs = [measure(law, params, {"S": 5.0 * n}, T[::20], seed=n) for n in range(1, 31)]
    assert fit(law, T[::20], runs).params == pytest.approx(params, rel=0.03)


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize(("quick", "slow"), ["ae", "ea"])
def test_a_second_fit_that_is_as_good_is_named_and_a_guess_chooses(quick, slow, noise):
    observed = measure(ORAL, {"a": 1.5, "e": 0.2}, DOSE, noise=noise, only=["C"])
    law = fit(ORAL, T, observed, guess={quick: 2.0, slow: 0.1})
    assert law.params == pytest.approx({quick: 1.5, slow: 0.2}, rel=0.05)
    assert law.twin == pytest.approx({quick: 0.2, slow: 1.5}, rel=0.05)
    assert "fitted as well by" in law.notes[0]
    assert fit(ORAL, T, observed, bounds={quick: (1, None)}).twin == {}


def test_of_equal_fits_the_one_with_positive_constants_is_given():
    law = "G' = -a*G; C' = a*G - (e + p)*C + q*P; P' = p*C - q*P"
    params, t = {"a": 2, "e": 0.3, "p": 0.6, "q": 0.15}, np.append(0, np.geomspace(0.05, 48, 40))
    observed = measure(law, params, DOSE | {"P": 0}, t, 0.01, only=["C"])
    assert min(fit(law, t, observed, initial={"C": 0, "P": 0}).params.values()) > 0


def test_a_close_fit_that_leaves_far_more_than_noise_says_so():
    observed = measure("x'' = -k*x - c*vx*abs(vx)", {"k": 4, "c": 0.3}, AT_REST, noise=0.002)
    law = fit(SPRING, T, observed)
    assert law.match > 0.98
    assert "times the scatter" in law.notes[0]


def test_a_fit_that_runs_out_of_work_is_not_called_good(monkeypatch):
    x = simulate("x' = -x**2", {}, {"x": 1.0}, T).values
    monkeypatch.setattr(polish, "_CONVERGED", -1.0)
    assert fit("x' = -k*(x - a)", T, x).status == "not_converged"


def test_a_rate_too_quick_to_be_seen_does_not_spoil_the_others():
    law, t = "x' = k*(u - x); y' = x - b*y", np.linspace(0, 10, 60)
    inputs, random = {"u": t > 5}, np.random.default_rng(0)
    for _ in range(3):
        clean = simulate(law, {"k": 1e5, "b": 0.5}, {"x": 0, "y": 1}, t, inputs).values
        found = fit(law, t, {x: random.normal(y, 0.01) for x, y in clean.items()}, inputs=inputs)
        assert (found.ok, found.params["b"]) == (True, pytest.approx(0.5, rel=0.02))


@pytest.mark.parametrize("per_run", [[], ["a", "e"]])
def test_constants_that_the_form_treats_alike_are_twins(per_run):
    law = "C'' = -(a + e)*vC - a*e*C"
    observed = measure(law, {"a": 1.5, "e": 0.2}, {"C": 0.0, "vC": 5.0}, only=["C"])
    found = fit(law, T, [observed] * 2, per_run=per_run)
    assert found.twin == {"a": found.params["e"], "e": found.params["a"]}
