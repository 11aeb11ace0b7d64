"""Rate laws of several amounts, whose terms no row of the table holds."""

import json

import numpy as np
import pytest

from physix import discover, same_form, simulate
from tests.cases import REPOSITORY

T = np.linspace(0, 10, 100)
LINES = (REPOSITORY / "tests/cases/laws.jsonl").read_text("utf-8").splitlines()
CASES = {case["kind"]: case for case in map(json.loads, LINES)}


def found_from(truth, starts, names="xy"):
    random, runs = np.random.default_rng(0), []
    for start in starts:
        clean = simulate(truth, {}, dict(zip(names, start, strict=True)), T).values
        runs.append({x: y * random.normal(1, 0.01, len(T)) for x, y in clean.items()})
    return discover([T] * len(runs), runs, effort=0.5)


def has_form(law, truth):
    return same_form(law.equation.filled(law.params), truth, law.equation.variables)


@pytest.mark.parametrize(
    "kind", ["two substrates compete for one enzyme", "activation times repression"]
)
def test_a_fitted_sum_and_a_product_of_saturations_are_found(kind):
    truth = "; ".join(f"{x}' = {rate}" for x, rate in CASES[kind]["rhs"].items())
    found = found_from(truth, CASES[kind]["starts"][:3])
    assert has_form(found, truth), found
    assert not found.doubts


def test_one_flux_in_two_rates_has_one_set_of_constants():
    truth = "x' = -1.7*x/(0.6 + x); y' = 1.7*x/(0.6 + x) - 0.4*y"
    found = found_from(truth, [(6, 0.5), (2, 3)])
    assert has_form(found, truth), found
    assert sorted(found.params.values()) == pytest.approx([0.4, 0.6, 1.7], rel=0.05)


def test_a_variable_that_stands_still_is_no_poor_fit():
    found = found_from("x' = 0; y' = 0.4 - 0.7*y", [(2, 4)])
    assert found.rhs["x"] == "0"
    assert found.note.startswith("Only noise is left")
    assert not any("poorly" in doubt for doubt in found.doubts)


def test_a_term_that_one_run_cannot_show_is_a_doubt():
    # Where x is always y/2, a term in x acts as one in y does.
    found = found_from("x' = -0.5*x + 0.1*y; y' = -0.3*y", [(2, 4)])
    assert found.doubts
