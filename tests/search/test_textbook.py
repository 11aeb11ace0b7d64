"""Curves as real instruments give them, on which a closer form than the textbook's can be found."""

import numpy as np
import pytest

from physix import discover, same_form, simulate


def is_of_form(law, truth):
    return same_form(law.equation.filled(law.params), truth, ["x"])


@pytest.mark.parametrize("seed", range(3))
def test_a_straight_line_is_no_fall(seed):
    t = np.linspace(0, 5, 48)
    law = discover(t, {"x": np.random.default_rng(seed).normal(3 + 12 * t, 0.02)}, effort=0.3)
    assert (law.equation.shown(), law.doubts) == ("x' = v", ())


def test_a_rise_and_fall_in_few_samples_is_two_exponentials():
    t = np.array([0, 0.25, 0.6, 1.1, 2, 3.8, 5, 7, 9, 12, 24])
    level = np.random.default_rng(2).normal(10 * (np.exp(-0.1 * t) - np.exp(-1.3 * t)), 0.25)
    assert is_of_form(discover(t, {"x": level}, effort=0.3), "x'' = -x - x'")


def test_a_sensor_s_slight_bend_gets_no_terms_and_no_doubt():
    t = np.linspace(0, 4, 400)
    true = 1 - np.exp(-t)
    read = np.random.default_rng(0).normal(true + 0.003 * np.sin(11 * true), 0.002)
    law = discover(t, {"x": read}, units={"t": "ms", "x": "V"}, effort=0.3)
    assert is_of_form(law, "x' = 1 - x")
    assert law.doubts == ()


def test_a_textbook_law_does_not_hide_a_law_that_fits_far_better():
    t = np.linspace(0, 6, 20)
    curve = simulate("x' = x - 0.2*x**3", {}, {"x": 0.1}, t).values["x"]
    law = discover(t, {"x": np.random.default_rng(1).normal(curve, 0.007)})
    assert is_of_form(law, "x' = x - x**3")


def test_a_law_is_not_its_own_rival_under_other_letters():
    t = np.linspace(0, 10, 20)
    x = 3 / (1 + 1.2 * t) + np.random.default_rng(5).normal(0, 0.02, len(t))
    found = discover(t, {"x": x})
    assert found.equation.text() == "dx/dt = -k*x**2"
    assert "dx/dt = -a*x**2" not in [rival.law.equation.text() for rival in found.rivals]
