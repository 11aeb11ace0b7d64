"""Inputs, gaps, uncertainties, and several runs or files."""

import numpy as np
import pytest

from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.lab.measuring.reading import measure
from physix.tables.document import joined, open_bytes
from physix.wording import Note
from tests.support.measured import csv_of, measurements_of

T = np.arange(300) / 10
NOISE = np.random.default_rng(0).normal(size=(3, len(T)))
STEPS = np.repeat([1.0, 4.2, 2.5, 0.3, 3.1], 60)
SQUARE = np.tile(np.repeat([0.0, 5.0], 50), 3)


def response(u, noise=0.01):
    """A first-order response to the input `u`."""
    y = np.zeros(len(u))
    for n in range(1, len(u)):
        y[n] = y[n - 1] + 0.05 * (2 * u[n - 1] - y[n - 1])
    return y + noise * NOISE[0]


def decay(start):
    return start * np.exp(-T / 9)


def headers_of(columns):
    return [column.header for column in columns.values()]


def measurements_of_files(*texts, **selection):
    documents = [open_bytes(text.encode(), f"{n}.csv") for n, text in enumerate(texts, 1)]
    return measure(joined(documents), Options(**selection))


@pytest.mark.parametrize(
    ("drive", "measured", "u"),
    [
        ("Voltage (V)", "Speed (rad/s)", STEPS),
        ("Leistung / W", "Temperatur / °C", SQUARE),
        ("CH1 (V)", "CH2 (V)", SQUARE + 0.02 * NOISE[1]),
        ("pos_ref", "pos_meas", np.sin(T)),
        ("Sollwert", "Istwert", np.sin(T)),
        ("u", "y", np.sin(T) + np.sin(2.7 * T)),
    ],
)
@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_drive_is_taken_as_an_input_over_the_whole_run(drive, measured, u, noise):
    found = measurements_of(csv_of(u, response(u, noise), t=T, header=f"t,{drive},{measured}"))
    assert headers_of(found.columns) == [measured]
    assert headers_of(found.inputs) == [drive]
    assert [*found.trajectory.inputs.values()] == [pytest.approx(u)]
    assert found.suggested is None
    assert len(found.trajectory.t) == len(T)


def test_beside_named_columns_an_input_is_only_suggested():
    text = csv_of(STEPS, response(STEPS), t=T, header="t,U,w")
    found = measurements_of(text, columns=("w",))
    assert found.inputs == {}
    assert found.suggested is None
    assert found.notes == (Note("'U' may drive the system, and can be an input", ("inputs",)),)
    assert measurements_of(text, inputs=()).inputs == {}


@pytest.mark.parametrize("other", [STEPS, decay(6).round()], ids=["unrelated", "a coarse sensor"])
def test_steps_that_drive_nothing_are_no_input(other):
    text = csv_of(np.cos(T) + 0.01 * NOISE[0], other, t=T, header="t,x,q")
    assert measurements_of(text).inputs == {}


def test_a_blank_cell_drops_its_value_and_a_blank_input_is_bridged():
    x = decay(1)
    y = decay(2)
    u = T.copy()
    x[1::2] = np.nan
    y[::3] = np.nan
    u[2:-1:4] = np.nan
    text = csv_of(x, y, u, t=T, header="t,x,y,w").replace("nan", "")
    run = measurements_of(text, columns=("x", "y"), inputs=("w",)).trajectory
    assert np.array_equal(run.values["x"], x, equal_nan=True)
    assert np.array_equal(run.values["y"], y, equal_nan=True)
    assert run.inputs["w"] == pytest.approx(T)


def test_substances_that_are_sampled_in_turns_are_both_guessed():
    a = decay(1)
    b = decay(1) - decay(1) ** 3
    a[::2] = b[1::2] = np.nan
    found = measurements_of(csv_of(a, b, t=T, header="t,A (mM),B (mM)").replace("nan", ""))
    assert [*found.columns] == ["A", "B"]


def test_columns_with_a_time_of_their_own_keep_it():
    text = csv_of(decay(1), T + 0.05, decay(2), t=T, header="t1,x,t2,y")
    run = measurements_of(text, columns=("x", "y")).trajectory
    assert run.t[np.isfinite(run.values["y"])] == pytest.approx(T + 0.05)
    assert run.t[np.isfinite(run.values["x"])] == pytest.approx(T)


def test_uncertainties_follow_their_column_and_shrink_where_rows_are_averaged():
    text = csv_of(decay(1), decay(2), 0.2 + 0 * T, t=np.repeat(T[::4], 4), header="t,x,y,dy")
    run = measurements_of(text, columns=("x", "y"), uncertainties=("y=dy",)).trajectory
    assert run.sigma == {"y": pytest.approx(np.full(75, 0.1))}
    with pytest.raises(InputError, match="say whose they are"):
        measurements_of(text, columns=("x", "y"), uncertainties=("dy",))
    with pytest.raises(InputError, match="two columns of uncertainties"):
        measurements_of(text, columns=("y",), uncertainties=("y=dy", "y=x"))


STACKED = "run,t,S\n" + "".join(
    f"{run},{t},{run * y}\n" for run in (1, 2, 3, 4) for t, y in zip(T[:9], decay(1), strict=False)
)


@pytest.mark.parametrize(
    ("run", "check_run", "fitted"),
    [
        ("all", None, (1, 2, 3, 4)),
        ("All", 2, (1, 3, 4)),
        ("3, 1", None, (3, 1)),
        ("2-4", 1, (2, 3, 4)),
        ([1, 4.0], None, (1, 4)),
        ("2", None, (2,)),
    ],
)
def test_several_runs_are_fitted_and_the_check_is_never_among_them(run, check_run, fitted):
    found = measurements_of(STACKED, run=run, check_run=check_run)
    assert found.run_numbers == fitted
    assert tuple(each.values["S"][0] for each in found.experiments) == fitted
    assert (found.held_out and found.held_out.values["S"][0]) == check_run


@pytest.mark.parametrize("run", ["some", "3-1", "1.5", "0", "1-999999", "5", [True]])
def test_runs_that_cannot_be_meant_are_refused(run):
    with pytest.raises(InputError, match="run"):
        measurements_of(STACKED, run=run)


def test_files_are_runs_whatever_their_order_of_columns_spelling_and_units():
    found = measurements_of_files(
        csv_of(decay(1), t=T, header="Time (s),U (V)"),
        csv_of(T, t=decay(2), header="U (V),Time (s)"),
        csv_of(decay(3000), t=1000 * T, header="Zeit (ms),Spannung (mV)"),
    )
    assert found.run_labels == ("1.csv", "2.csv", "3.csv")
    for start, run in enumerate(found.experiments, 1):
        assert run.t == pytest.approx(T)
        assert run.values["U"] == pytest.approx(decay(start))
    assert Note("Run 3: 'Spannung (mV)' was converted from mV to V") in found.notes


def test_a_file_that_does_not_belong_is_named():
    first = csv_of(decay(1), t=T, header="t,U (V)")
    with pytest.raises(InputError, match=r"2\.csv.*is in kg"):
        measurements_of_files(first, csv_of(decay(1), t=T, header="t,m (kg)"))
    with pytest.raises(InputError, match=r"2\.csv: No column looks like a time"):
        measurements_of_files(first, csv_of(np.cos(T), t=np.sin(T), header="a,b"))


@pytest.mark.parametrize("noise", [0, 0.01])
def test_no_window_is_suggested_in_which_nothing_moves(noise):
    found = measurements_of(csv_of((T > 12) + noise * NOISE[0], t=T))
    assert found.suggested is None
    assert found.window.end == T[-1]
