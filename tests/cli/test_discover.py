import json

import numpy as np
import pytest

from tests.support.command import discover
from tests.support.measured import SPRING, T, csv_of, motor, spring


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "lab.csv"
    path.write_text(csv_of(spring(), np.exp(-T / 4), header="Time (s),Position (m),Heat"))
    return path


def test_the_json_has_the_rows_columns_notes_and_law(file):
    done = discover(
        file, "--time", 1, "--columns", "Position (m)", "--from", 4, "--to", 12, "--json"
    )
    found = json.loads(done.stdout)
    assert (found["rows"], found["columns"], found["notes"]) == (200, {"x": "Position (m)"}, [])
    assert found["window"] == [4, 12]
    assert found["law"]["rhs"]["x"] == "vx"
    assert sorted(map(abs, found["law"]["params"].values())) == pytest.approx([0.3, 9], rel=0.02)
    assert found["law"]["match"] > 0.999


@pytest.mark.parametrize(
    "arguments",
    [
        ["FILE", "--columns", "Heat", "2"],
        ["FILE", "--columns", "Heat", "--columns", "2"],
        ["--columns", "Heat", "2", "FILE"],
    ],
)
def test_several_columns_follow_one_option_or_each_their_own(file, arguments):
    arguments = [file if argument == "FILE" else argument for argument in arguments]
    done = discover(*arguments, "--equation", f"H' = -r*H; {SPRING}", "--json")
    assert json.loads(done.stdout)["columns"] == {"H": "Heat", "x": "Position (m)"}


def test_people_get_the_guess_the_law_and_its_check_and_can_export(file, tmp_path):
    folder, plot = tmp_path / "out", tmp_path / "law.svg"
    printed = discover(file, "--equation", SPRING, "--export", folder, "--plot", plot).stdout
    for phrase in (
        "x = Position (m)",
        "Passed over 'Heat'",
        "Law: x'' = -k*x - b*x'",
        "1/s²",
        "±",
        "forecasts it well",
    ):
        assert phrase in printed
    assert "<svg" in plot.read_text(encoding="utf-8")
    names = {"law.tex", "law.py", "figure.png", "predictions.csv", "record.json"}
    names |= {"report.html", "constants.csv"}
    assert {path.name for path in folder.iterdir()} == names


def test_a_table_can_come_through_a_pipe():
    done = discover("-", "--equation", SPRING, "--json", input=csv_of(spring()))
    assert json.loads(done.stdout)["law"]["params"]["k"] == pytest.approx(9, rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--columns", "Speed"], "no column 'Speed'"),
        (["--run", 3], "no run 3"),
        (["--decimal", "dot"], "point or comma"),
        (["--equation", "x = 3*q"], "must hold t"),
        (["--equation", SPRING, "--model", "qwen-7b"], "not both"),
        (["--hold", "k"], "needs a form of your own (--hold, --equation)"),
        (["--encoding", "klingon"], "klingon"),
    ],
)
def test_a_bad_option_is_one_sentence_and_exit_code_2(file, arguments, message):
    done = discover(file, *arguments, "--json")
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_missing_file_is_named(tmp_path):
    assert "gone.csv: No such file" in discover(tmp_path / "gone.csv").stderr


def test_several_files_are_runs_of_one_system_and_the_last_is_forecast(tmp_path):
    for start in (1, 2):
        (tmp_path / f"{start}.csv").write_text(csv_of(spring(start=start, seed=start)))
    files = sorted(tmp_path.iterdir())
    found = json.loads(discover("--equation", SPRING, "--columns", "x", *files, "--json").stdout)
    assert [start["x"] for start in found["law"]["initials"]] == pytest.approx([1, 2], abs=0.01)
    assert found["checked"]
    assert "another run" in found["verdict"]["meaning"]


def test_inputs_and_what_the_user_knows_reach_the_fit():
    done = discover(
        "-", "--inputs", "Voltage", "--equation", "Speed' = (K*Voltage - Speed)/tau, K = 3",
        "--hold", "K", "--bounds", "tau=0:5", "--initial", "Speed=0", "--derive", "a = 1/tau",
        "--json", input=motor(),
    )  # fmt: skip
    found = json.loads(done.stdout)
    assert (found["inputs"], found["doubts"]) == ({"Voltage": "Voltage (V)"}, [])
    assert (found["law"]["params"]["K"], *found["law"]["initial"].values()) == (3, 0)
    rate = found["derived"]["a"]
    assert (rate["value"], rate["unit"]) == (pytest.approx(2, abs=4 * rate["error"]), "1/s")
    assert rate["error"] < 0.01
