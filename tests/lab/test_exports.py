"""The exported files hold the law that was scored, and show a file's headers only as text."""

import csv
import io
import json
import re
import runpy

import numpy as np
import pytest
from scipy.signal import lfilter

from physix import find_law, replay
from physix.lab.report.exports import text_exports
from physix.numerics.r_squared import r_squared
from physix.plots.report import export_files
from tests.lab.helpers import CASES
from tests.support.measured import (
    SPRING,
    T,
    asked,
    csv_of,
    fitted,
    measurements_of,
    motor,
    spring,
    stacked,
)

ODD_HEADER = '=1+1 """ \\end{align*} {x} $a$ <b> (m)'


@pytest.fixture(scope="module")
def finding():
    quoted = ODD_HEADER.replace('"', '""')
    return fitted(csv_of(spring(offset=2), header=f't,"{quoted}"'), "x'' = -k*(x - x_0) - b*x'")


def run_script(finding, folder):
    (folder / "law.py").write_text(text_exports(finding)["law.py"], encoding="utf-8")
    return runpy.run_path(str(folder / "law.py"))["predicted"]


@pytest.mark.parametrize(
    ("truth", "form", "t"),
    [
        ("x'' = -9*x - 0.3*x'", "x'' = -lambda*x - state*x'", T + 1.7e9),
        ("x'' = -9*x - 0.7*sign(x')", "x'' = -k*x - f*sign(x')", T),
        ("x'' = -9*atan(x) + cos(pi*t)", "x'' = -k*atan(x) + a*cos(pi*t)", T),
    ],
    ids=["keywords and Unix time", "dry friction that sticks", "functions of time"],
)
def test_the_script_reproduces_the_curve_without_physix(truth, form, t, tmp_path):
    found = fitted(csv_of(spring(law=truth), t=t), form)
    assert "import physix" not in text_exports(found)["law.py"]
    assert found.law.match > 0.999
    assert run_script(found, tmp_path)["x"] == pytest.approx(
        found.law.curves[0].values["x"], abs=1e-3
    )


def test_the_predictions_are_the_curve_that_was_scored(finding):
    _, *rows = csv.reader(io.StringIO(text_exports(finding)["predictions.csv"]))
    t, measured, predicted, residual = np.array(rows, float).T
    assert np.array_equal(t, T)
    assert r_squared(measured, predicted) == pytest.approx(finding.law.match, abs=1e-12)
    assert np.array_equal(residual, measured - predicted)


def test_the_record_replays_and_carries_the_reported_law(finding):
    text = text_exports(finding)["record.json"]
    assert replay(text).discrepancies == []
    assert json.loads(text)["discovery"]["law"]["rhs"] == finding.law.rhs


def test_the_latex_holds_the_form_and_each_constant(finding):
    latex = text_exports(finding)["law.tex"]
    assert r"\ddot{x} &= -k\,\left(x - x_{0}\right) - b\,\dot{x}" in latex
    assert re.search(r"k &= [89]\.\d{3,4} \\pm 0\.00\d+ ", latex)


def test_a_header_stays_text_in_every_export(finding, tmp_path):
    files = text_exports(finding)
    for name, comment in (("law.tex", "%"), ("law.py", "#")):
        holding = [line for line in files[name].splitlines() if "=1+1" in line]
        assert [line[0] for line in holding] == [comment]
    headers = next(csv.reader(io.StringIO(files["predictions.csv"])))
    assert "=1+1" in headers[1]
    assert all(header[0].isalpha() for header in headers)
    assert len(run_script(finding, tmp_path)["x"]) == len(T)


def test_the_report_stands_alone_and_shows_a_header_as_text(finding):
    report = export_files(finding)["report.html"].decode()
    assert not re.search(r"http|<script|<link|<b>", report)
    assert "&lt;b&gt;" in report
    assert 'src="data:image/png;base64,' in report
    assert finding.constants[0].text in report


def with_gaps():
    x = spring()
    y = 2 * spring(seed=1)
    x[1::2] = y[::2] = np.nan
    text = csv_of(x, y, header="t,x,F").replace("nan", "")
    return asked(measurements_of(text, columns=("x", "F")), f"{SPRING}; F = m*x")


def weighted():
    sigma = np.linspace(0.002, 0.02, len(T))
    text = csv_of(spring(noise=sigma), sigma, header="t,x,dx")
    return asked(measurements_of(text, columns=("x",), uncertainties=("dx",)), SPRING)


def driven():
    return asked(measurements_of(motor()), "Speed' = -a*Speed + b*Voltage")


def of_a_class():
    """Three students' springs, which differ in their stiffness."""
    curves = [spring(law=f"x'' = -{k}*x - 0.3*x'", seed=k) for k in (7, 9, 12)]
    runs = measurements_of(stacked(curves), run="all")
    return asked(runs, SPRING, per_run="k", derive="period = 2*pi/sqrt(k)")


@pytest.mark.parametrize("find", [with_gaps, weighted, driven, of_a_class])
def test_the_script_and_the_record_hold_any_kind_of_experiment(find, tmp_path, capsys):
    finding = find()
    assert finding.law.match > 0.998
    assert finding.checked
    assert finding.verdict.label == "predicts"
    assert finding.doubts == ()
    run_script(finding, tmp_path)
    by_script, scored = map(float, re.findall(r"\d\.\d+", capsys.readouterr().out))
    assert by_script == pytest.approx(scored, abs=1e-5)
    record = json.loads(export_files(finding)["record.json"])
    assert replay(record).discrepancies == []
    record["discovery"]["law"]["initials"][-1][finding.law.equation.variables[0]] += 1
    assert replay(record).discrepancies


def test_a_class_gets_a_row_of_constants_for_each_run():
    rows = list(csv.DictReader(io.StringIO(text_exports(of_a_class())["constants.csv"])))
    assert [float(row["k"]) for row in rows[:3]] == pytest.approx([7, 9, 12], rel=0.002)
    assert float(rows[1]["period"]) == pytest.approx(2 * np.pi / 3, rel=0.001)
    assert all(0 < float(row["b error"]) < 0.003 for row in rows[:4])
    assert rows[3]["run"] == "all together"
    assert rows[3]["k"] == ""


def test_a_column_with_the_name_of_a_keyword_gives_a_script_that_runs(tmp_path):
    text = csv_of(np.exp(-T / 4), header="t,lambda")
    predicted = run_script(fitted(text, "lambda' = -k*lambda"), tmp_path)
    assert predicted["lambda"] == pytest.approx(np.exp(-T / 4), abs=1e-4)


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("bounce.csv", {"equation": "y'' = -g"}),
        ("pend_deg.csv", {"equation": "Angle'' = -g/L*sin(Angle) - b*Angle', L = 61 ± 1 cm"}),
        ("lids.csv", {"law": "newton_cooling", "per_run": "all", "group": "Condition"}),
        ("plate96.csv", {"law": "logistic", "run": "7-12", "per_run": "all"}),
    ],
)
def test_the_record_of_stretches_plates_and_stated_errors_passes_its_audit(file, options, tmp_path):
    find_law(CASES / file, export=tmp_path, **options)
    assert replay(tmp_path / "record.json").discrepancies == []


def test_a_noisy_fit_is_not_said_to_miss_and_its_record_passes_its_audit():
    t = np.arange(200.0)
    drifting = lfilter([1], [1, -0.33], np.random.default_rng(0).normal(0, 0.08, len(t)))
    finding = fitted(csv_of(2 - np.exp(-t / 10) + drifting, t=t), "x' = -k*(x - c)", whole=True)
    assert finding.verdict.label == "missed"
    assert finding.check.label == "predicts"
    assert replay(text_exports(finding)["record.json"]).discrepancies == []
