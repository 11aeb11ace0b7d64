"""`physix.find_law`, and the safety of all that is written where the user says."""

import asyncio
import json

import numpy as np
import pandas as pd
import pytest

import physix
from tests.support.command import discover
from tests.support.measured import csv_of

T = np.arange(40.0)
Y = np.random.default_rng(0).normal(5 * np.exp(-T / 9), 0.01)
DECAY = "x' = -k*x"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "predictions.csv"
    path.write_text(csv_of(Y, t=T, header="Time (s),x (<b>)"))
    return path


def test_the_result_is_the_command_s_json(file):
    printed = json.loads(discover(file, "--equation", DECAY, "--to", 30, "--json").stdout)
    assert (
        json.loads(json.dumps(physix.find_law(file, equation=DECAY, end=30).to_dict())) == printed
    )


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"t": T, "x": Y}),
        pd.DataFrame({"t": T, "x": Y}).iloc[3:],
        pd.DataFrame({"t": T, "x": Y}).set_index("t"),
        pd.DataFrame({"x": Y}, index=pd.to_timedelta(T, unit="s")),
        pd.DataFrame({"x": Y}, index=pd.date_range("2026-03-04", periods=len(T), freq="s")),
        pd.Series(Y, index=T, name="x"),
    ],
)
def test_a_dataframe_may_have_its_time_in_a_column_or_its_index(frame):
    assert physix.find_law(frame, equation=DECAY).law.params["k"] == pytest.approx(1 / 9, rel=0.01)


def test_it_runs_inside_a_notebook_s_event_loop_and_shows_itself(file):
    async def cell():
        return physix.find_law(str(file), law="exponential_decay")

    result = asyncio.run(cell())
    shown = result._repr_html_()
    assert "Exponential decay" in shown and "<img" in shown
    assert "<b>" not in shown and "<html" not in shown
    assert "k = 0.11" in repr(result)


def test_a_wrong_option_or_source_is_named(file):
    with pytest.raises(physix.InputError, match="Did you mean 'units'"):
        physix.find_law(file, unit="x=m")
    with pytest.raises(physix.InputError, match="not dict"):
        physix.find_law({"t": T})


def test_no_export_replaces_an_input_even_one_that_physix_wrote(file, tmp_path):
    before = file.read_bytes()
    done = discover(file, "--equation", DECAY, "--export", tmp_path)
    assert (done.exit_code != 0, "is an input" in done.stderr) == (True, True)
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (before, [file])

    physix.find_law(file, equation=DECAY).export(out := tmp_path / "out")
    with pytest.raises(physix.InputError, match="is an input"):
        physix.find_law(out / "predictions.csv", export=out)


def test_an_export_replaces_only_what_physix_wrote(file, tmp_path):
    out, plot = tmp_path / "out", tmp_path / "plot.png"
    for end in (30, 35):
        assert not discover(file, "--equation", DECAY, "--to", end, "--export", out).exit_code
    assert json.loads((out / "record.json").read_bytes())["discovery"]["window"] == [0, 35]

    (out / "law.py").write_text("# My own changes\n")
    plot.write_bytes(b"A photograph")
    kept = {path: path.read_bytes() for path in (plot, *out.iterdir())}
    for flag, place in (("--export", out), ("--plot", plot)):
        assert "would be overwritten" in discover(file, "--equation", DECAY, flag, place).stderr
    assert {path: path.read_bytes() for path in kept} == kept
