"""Every file in samples/ holds the same twelve readings, as one instrument or person saves them."""

import json
from pathlib import Path

import numpy as np
import pytest

from physix.equations.reader import read_equation
from physix.lab.discover_options import Options
from physix.lab.measuring.reading import read_measurements
from tests.cases import shared

SAMPLES = Path(__file__).parent / "samples"
T = np.arange(12) / 10
X = np.round(1.5 * np.exp(-0.3 * T) * np.cos(4 * T), 3)

# File: the symbol, header and unit of the measured column, and how many runs there are.
EXPECTED = {
    "aligned.dat": ("x", "Position (m)", "m", 1),
    "arduino_monitor.txt": ("x", "Distance", "cm", 1),
    "arduino_monitor_csv.txt": ("theta", "angle_deg", "deg", 1),
    "arduino_named.log": ("x", "x", "", 1),
    "capstone.csv": ("theta", "Angle (rad)", "rad", 2),
    "cassy.csv": ("x", "Weg s_A1 / m", "m", 1),
    "cassy_lab.txt": ("T", "Temperatur &J_A11 / °C", "°C", 1),
    "date_and_clock.csv": ("h", "Level (cm)", "cm", 1),
    "json_lines.log": ("x", "x", "", 1),
    "keysight.csv": ("V", "1", "V", 1),
    "keysight_values_only.csv": ("V", "", "V", 1),
    "labview.lvm": ("V", "Voltage", "V", 1),
    "labview_no_time.lvm": ("V", "Voltage", "V", 1),
    "labview_waveform.csv": ("V_C", "V_C", "", 1),
    "logger_pro.csv": ("x", "Run 1: Position (m)", "m", 2),
    "logger_pro.txt": ("x", "x", "m", 2),
    "long_format.csv": ("x", "value", "", 2),
    "no_header.txt": ("x", "", "", 1),
    "one_reading_a_line.log": ("T", "Temperature", "°C", 1),
    "pasted.md": ("x", "x / m", "m", 1),
    "phyphox.xls": ("a", "Acceleration z (m/s^2)", "m/s^2", 1),
    "phyphox.zip": ("omega", "Gyroscope z (rad/s)", "rad/s", 1),
    "plain.csv": ("x", "Position (m)", "m", 1),
    "rigol.csv": ("CH1", "CH1", "V", 1),
    "rigol_values_only.csv": ("CH1", "CH1(V)", "V", 1),
    "siglent.csv": ("CH1", "CH1", "V", 1),
    "stacked.csv": ("x", "x", "", 2),
    "tektronix_mso.csv": ("CH2", "CH2", "V", 1),
    "tektronix_tds.csv": ("V", "", "V", 1),
    "tracker.txt": ("x", "x", "", 1),
    "tracker_two_masses.csv": ("theta", "θ", "", 2),
    "utf16.txt": ("phi", "φ [°]", "°", 1),
    "workbook.xlsx": ("x", "Position", "m", 2),
}


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.glob("[!.]*")))
def test_a_file_is_read_rightly_with_no_options(name):
    symbol, header, unit, runs = EXPECTED[name]
    found = read_measurements(SAMPLES / name)
    assert {s: (c.header, c.unit) for s, c in found.columns.items()} == {symbol: (header, unit)}
    assert (found.rows, len(found.runs)) == (12, runs)
    assert found.trajectory.t == pytest.approx(T)
    assert found.trajectory.values[symbol] == pytest.approx(X)
    assert read_equation(f"d2{symbol}/dt2 = -k*{symbol}", [symbol]).constants == ("k",)


@pytest.mark.parametrize("name", [name for name, (*_, runs) in EXPECTED.items() if runs == 2])
def test_the_second_run_is_named_in_a_note_and_can_be_chosen(name):
    assert any("2 runs" in note.text for note in read_measurements(SAMPLES / name).notes)
    found = read_measurements(SAMPLES / name, Options(run=2))
    (values,) = found.trajectory.values.values()
    assert values[:9] == pytest.approx(2 * X[:9])
    assert found.trajectory.t[:9] == pytest.approx(T[:9])


@pytest.mark.parametrize(
    ("name", "selection", "factor"),
    [
        ("logger_pro.csv", Options(columns=("Latest: Position (m)",)), 2),
        ("logger_pro.csv", Options(time="4", columns=("5",)), 2),
        ("logger_pro.csv", Options(time="time", columns=("position",)), 1),
        ("logger_pro.csv", Options(columns=("Run 1: Position (m)",), run=2), 2),
        ("logger_pro.txt", Options(time="Time", columns=("Position",)), 1),
        ("capstone.csv", Options(time="Time (s)", columns=("Angle (rad)",)), 1),
        ("capstone.csv", Options(time="Time (s)", columns=("Angle (rad)",), run=2), 2),
        ("capstone.csv", Options(time="Date and Time", columns=("theta",)), 1),
        ("workbook.xlsx", Options(sheet="trial 2"), 2),
        ("workbook.xlsx", Options(time="2", columns=("3",)), 1),
        ("rigol.csv", Options(time="X", columns=("CH1",)), 1),
        ("keysight.csv", Options(time="1", columns=("2",)), 1),
        ("tektronix_tds.csv", Options(time="4", columns=("5",)), 1),
    ],
)
def test_columns_are_found_by_header_label_symbol_or_position(name, selection, factor):
    trajectory = read_measurements(SAMPLES / name, selection).trajectory
    assert trajectory.t == pytest.approx(T)
    assert [*trajectory.values.values()] == [pytest.approx(factor * X)]


def test_a_column_is_named_as_a_rate_only_if_it_is_one():
    def symbols(*columns):
        return [*read_measurements(SAMPLES / "tracker.txt", Options(columns=columns)).columns]

    assert symbols("x", "v_{x}") == ["x", "vx"]
    found = read_measurements(SAMPLES / "tracker_two_masses.csv", Options(columns=("θ", "ω")))
    assert [*found.columns] == ["theta", "dtheta"]


def test_another_run_can_be_held_back_as_the_check():
    found = read_measurements(SAMPLES / "capstone.csv", Options(check_run=2))
    assert found.trajectory.values["theta"] == pytest.approx(X)
    assert found.held_out.values["theta"] == pytest.approx(2 * X)


@pytest.mark.parametrize("index", range(13))
def test_a_real_file_gives_the_rows_and_columns_of_its_manifest(index):
    case = json.loads(shared("measured/manifest.json").read_text(encoding="utf-8"))[index]
    path = shared(f"measured/{case['file']}")
    named = read_measurements(path, Options(str(case["time"]), tuple(map(str, case["columns"]))))
    guessed = read_measurements(path)
    assert named.rows == guessed.rows == case["rows"]
    assert named.recording.t[[0, -1]] == pytest.approx([case["t_first"], case["t_last"]])
    assert {c.position for c in guessed.columns.values()} == {
        c.position for c in named.columns.values()
    }
    assert case["window"] or guessed.suggested is None
    timed = read_measurements(path, Options(time=str(guessed.series.time.position)))
    assert (timed.series.label, timed.window) == (guessed.series.label, guessed.window)


# Rows of the first run, and runs.
EXPERIMENTS = [
    (30000, 1), (1024, 1), (801, 1), (864, 1), (11, 12), (11, 24), (44, 22), (14, 1), (3654, 1),
    (9167, 4),
]  # fmt: skip


@pytest.mark.parametrize("index", range(10))
def test_a_real_experiment_is_read_with_the_columns_of_its_law(index):
    case = json.loads(shared("measured/laws.json").read_text(encoding="utf-8"))[index]
    columns, inputs = (tuple(map(str, case[key])) for key in ("columns", "inputs"))
    time = {"interval": 1} if "none" in str(case["time"]) else {"time": str(case["time"])}
    selection = Options(columns=columns, inputs=inputs, **time)
    found = read_measurements(shared(f"measured/{case['file']}"), selection)
    assert (found.rows, len(found.runs)) == EXPERIMENTS[index]
    assert all(column.label in case["law"] for column in found.inputs.values())
    assert (len(found.columns), len(found.inputs)) == (len(columns), len(inputs))


@pytest.mark.parametrize(
    ("name", "runs", "rows", "duration", "position"),
    [
        ("cool.ods", 1, 30, 290, 2),
        ("kin.csv", 3, 16, 30, 3),
        ("m999.csv", 1, 25, 290, 2),
        ("motor.csv", 1, 500, 10, 3),
        ("setpoint.csv", 1, 400, 19.95, 4),
        ("stamps_and_counter.csv", 1, 600, 23_534_747, 2),
        ("trials.txt", 2, 200, 7.96, 3),
        ("units_mixed.csv", 1, 30, 290, 2),
        ("wide_plate.csv", 24, 20, 190, 2),
        ("wide_years.csv", 10, 20, 19, 2),
    ],
)
def test_a_sample_case_is_read_as_expected(name, runs, rows, duration, position):
    found = read_measurements(shared(f"cases/tables/{name}"))
    assert (len(found.runs), found.rows) == (runs, rows)
    assert np.ptp(found.recording.t) == pytest.approx(duration)
    assert [column.position for column in found.columns.values()] == [position]


def test_picking_the_time_that_was_guessed_changes_nothing():
    guessed = read_measurements(SAMPLES / "phyphox.xls")
    picked = read_measurements(SAMPLES / "phyphox.xls", Options(time="1"))
    assert (picked.notes, picked.units, picked.rows) == (guessed.notes, guessed.units, guessed.rows)
