"""Plain formulas, of the time or of another column."""

import runpy

import numpy as np
import pytest
from pytest import approx

import physix
from tests.lab.helpers import CASES, json_of, noisy
from tests.support.measured import csv_of, fitted

DOSES = np.repeat(np.geomspace(1e-3, 1e3, 10), 3)
WIDE = np.linspace(400, 700, 150)


def test_a_peak_and_initial_rates():
    peak = json_of("peak.csv")["law"]
    assert peak["params"] == approx({"b": 3, "A": 80, "m": 4.2, "s": 0.35}, rel=0.03)
    rates = json_of("mm_rates.csv")
    assert rates["law"]["params"] == approx({"Vmax": 12, "Km": 2.5}, rel=0.03)
    assert rates["law"]["units"] == {"Vmax": "μM/min", "Km": "mM"}
    assert rates["points"] == 24
    assert rates["doubts"] == []


@pytest.mark.parametrize("header", ["[S] (mM),v0", "Concentration,Rate", "L (nM),Bound"])
def test_a_file_with_no_time_asks_for_a_formula(header):
    s = np.arange(1.0, 12)
    with pytest.raises(physix.InputError, match=r"No column looks like a time.*give a formula"):
        fitted(csv_of(s / (2 + s), t=s, header=header))


@pytest.mark.parametrize(
    ("formula", "header", "x", "curve", "truth"),
    [
        ("y = a*x + b", "Conc,Abs", np.arange(8.0), lambda x, a, b: a * x + b, (0.12, 0.5)),
        (
            "v = Vmax*S/(Km + S)",
            "S,v",
            np.geomspace(0.1, 50, 9),
            lambda x, top, half: top * x / (half + x),
            (3e-6, 2),
        ),
        (
            "Response = low + (top - low)/(1 + (EC50/Dose)**n)",
            "Dose (µM),Response",
            DOSES,
            lambda x, low, top, half, n: low + (top - low) / (1 + (half / x) ** n),
            (5, 100, 0.3, 1.4),
        ),
        (
            "I = b + A/(1 + ((Wavelength - m)/w)**2)",
            "Wavelength (nm),I",
            WIDE,
            lambda x, b, a, m, w: b + a / (1 + ((x - m) / w) ** 2),
            (10, 200, 632, 4),
        ),
        (
            "z = (x - m)/s; y = A*exp(-z**2/2)",
            "channel,counts",
            WIDE,
            lambda x, a, m, s: a * np.exp(-(((x - m) / s) ** 2) / 2),
            (900, 450, 6),
        ),
        (
            "y = A*sin(w*t)*exp(-t/tau)",
            "t,y",
            np.linspace(0, 9, 120),
            lambda t, a, w, tau: a * np.sin(w * t) * np.exp(-t / tau),
            (2, 5, 6),
        ),
        ("T = a*L**p", "L (m),T (s)", np.linspace(0.2, 2, 9), lambda x, a, p: a * x**p, (2, 0.5)),
    ],
)
def test_everyday_formulas_need_no_starting_values(formula, header, x, curve, truth):
    y = curve(x, *truth)
    finding = fitted(csv_of(noisy(y, y.std() / 300), t=x, header=header), formula)
    assert list(finding.law.params.values()) == approx(truth, rel=0.04)
    assert not finding.doubts


def test_a_formula_may_be_of_two_columns_in_any_order_of_rows():
    random = np.random.default_rng(0)
    s = random.uniform(0.2, 20, 30)
    inhibitor = random.uniform(0, 5, 30)
    v = 9 * s / (2 * (1 + inhibitor / 1.5) + s)
    text = csv_of(inhibitor, v, t=s, header="S (mM),I (µM),v")
    law = fitted(text, "v = Vmax*S/(Km*(1 + I/Ki) + S)").law
    assert law.params == approx({"Vmax": 9, "Km": 2, "Ki": 1.5}, rel=1e-3)


def test_a_formula_s_exports_reproduce_it(tmp_path):
    file = CASES / "mm_rates.csv"
    result = physix.find_law(file, equation="v0 = Vmax*S/(Km + S)", export=tmp_path)
    assert physix.replay((tmp_path / "record.json").read_text("utf-8")).discrepancies == []
    predicted = runpy.run_path(str(tmp_path / "law.py"))["predicted"]["v0"]
    assert predicted == approx(result.law.curves[0].values["v0"])


def test_the_library_fits_a_formula_too():
    t = np.linspace(0, 10, 30)
    assert physix.fit("y = a*t/(K + t)", t, {"y": 3 * t / (2 + t)}).params == approx(
        {"a": 3, "K": 2}
    )
