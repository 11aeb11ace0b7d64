"""Recordings with events in them, and what is left out of those."""

import json

import numpy as np
import pytest
from pytest import approx

import physix
from physix.plots.measured import law_charts
from tests.cases import shared
from tests.lab.helpers import json_of, noisy
from tests.support.measured import csv_of, fitted, notes_of

COOLING = "x' = -k*(x - room)"


@pytest.mark.parametrize(
    ("file", "law_id", "rate", "starts"),
    [
        ("predose.csv", "one_compartment", 0.3, [0.083]),
        ("iv3.csv", "exponential_decay", 0.12, [0.5, 12.5, 24.5]),
        ("subjects_wide.csv", "exponential_decay", 0.069, [5]),
    ],
)
def test_each_dose_starts_a_stretch(file, law_id, rate, starts):
    result = json_of(file)
    assert result["law"]["id"] == law_id
    assert result["law"]["params"]["k"] == approx(rate, rel=0.05)
    assert [start for _, start, _ in result["stretches"]] == starts
    assert ("Left out t" in " ".join(result["notes"])) == (len(starts) == 1)


def test_a_column_of_doses_is_not_the_measurement_and_says_where_to_cut():
    result = json_of("doses.csv", "--law", "oral_dose")
    assert result["columns"] == {"C": "Conc (mg/L)"}
    assert result["inputs"] == {}
    assert len(result["stretches"]) > 1
    assert result["law"]["match"] > 0.98


def test_each_flight_of_a_ball_is_a_stretch():
    result = json_of("bounce.csv")
    assert result["law"]["params"]["g"] == approx(9.81, rel=0.005)
    assert len(result["stretches"]) == 5
    assert result["fitted_runs"] == [1]


def square_wave():
    t = np.arange(0, 6, 0.01)
    volts = physix.simulate("x' = 7*(u - x)", {}, {"x": 0}, t, {"u": 5.0 * (t % 2 < 1)})
    return csv_of(noisy(volts.values["x"], 0.02), t=t)


def test_the_edges_of_a_square_wave_share_a_rate_and_not_a_level():
    finding = fitted(square_wave(), law="relaxation")
    assert finding.law.params["k"] == approx(7, rel=0.02)
    assert finding.law.per_run["x_end"] == approx([5, 0] * 3, abs=0.05)


def test_a_form_with_one_level_takes_the_edges_that_go_one_way():
    finding = fitted(square_wave(), COOLING)
    assert finding.law.params["k"] == approx(7, rel=0.02)
    assert len(finding.measurements.experiments) == 3


@pytest.mark.parametrize("share_stuck", [0.2, 0.7])
def test_a_stuck_logger_loses_its_tail_and_not_the_cooling(share_stuck):
    t = np.linspace(0, 100 / (1 - share_stuck), 400)
    readings = noisy(20 + 60 * np.exp(-t / 150), 0.05)
    readings[t > 100] = readings[t <= 100][-1]
    finding = fitted(csv_of(readings, t=t), COOLING)
    assert finding.law.params["k"] == approx(1 / 150, rel=0.05)
    assert finding.to_dict()["stretches"] == [[1, 0, approx(100, abs=3)]]
    assert "Left out t" in notes_of(finding)
    assert law_charts(finding)[0].shaded == ((approx(100, abs=3), t[-1]),)
    assert not fitted(csv_of(readings, t=t), COOLING, whole=True).measurements.was_cut


def test_heating_is_left_out_though_the_peak_is_rounded():
    t = np.arange(0, 1500, 3.0)
    heated = "T' = 0.4*heaviside(200 - t) - 0.003*(T - 20); x' = (T - x)/15"
    readings = physix.simulate(heated, {}, {"T": 20, "x": 20}, t).values["x"]
    law = fitted(csv_of(noisy(readings, 0.1), t=t), COOLING).law
    assert law.params == approx({"k": 0.003, "room": 20}, rel=0.05)


def test_filling_a_tank_is_left_out_though_a_law_of_another_field_follows_it():
    t = np.arange(0, 400, 2.0)
    tank = "h' = 3*heaviside(20 - t) - 0.02*sqrt(h)"
    level = physix.simulate(tank, {}, {"h": 4}, t).values["h"]
    finding = fitted(csv_of(noisy(level, 0.6), t=t), field="fluids")
    assert finding.discovery.id == "torricelli"
    assert finding.law.params["k"] == approx(0.02, rel=0.05)


def test_a_plateau_that_the_form_describes_stays():
    t = np.arange(0, 30, 0.25)
    growth = noisy(np.minimum(1.2 / (1 + 100 * np.exp(-0.6 * t)), 1.05), 0.004)
    finding = fitted(csv_of(growth, t=t), "x' = r*x*(1 - x/K)")
    assert finding.to_dict()["stretches"] == [[1, 0, t[-1]]]


@pytest.mark.parametrize(
    ("file", "law_id", "rate"),
    [
        ("bar_cooling.csv", "newton_cooling", "k"),
        ("rc_scope.txt", "capacitor_charging", "k"),
        ("frap.txt", "relaxation", "k"),
        ("nmr_t1.txt", "relaxation", "k"),
        ("battery_pulse.mat", "battery", "tau"),
    ],
)
def test_real_recordings_reach_their_references_with_no_window(file, law_id, rate):
    cases = json.loads(shared("measured/stretches.json").read_bytes())
    (case,) = (each for each in cases if each["file"] == file)
    flags = case["options"][::2]
    values = case["options"][1::2]
    options = {flag.removeprefix("--"): value for flag, value in zip(flags, values, strict=True)}
    law = physix.find_law(shared(f"measured/{file}"), law=law_id, **options).law
    reference, tolerance = case["reference"].values()
    assert law.params[rate] == approx(reference, rel=tolerance)


def test_a_stretch_too_short_to_search_is_no_error():
    t = np.array([0, 0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24])
    plasma = np.array([0.7, 2.8, 6.6, 10.5, 11.7, 8.6, 8.4, 7.5, 6.9, 5.9, 3.3])
    assert fitted(csv_of(plasma, t=t), law="oral_dose").law.match > 0.85
