import io
import re
import zipfile
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from physix.equations.equation import rate_name
from physix.equations.reader import read_equation
from physix.errors import InputError
from physix.tables.document import Format, open_file
from physix.tables.limits import MAX_BYTES, MAX_ROWS
from tests.support.tables import COOLING, STEPS, arrays, lines, noted, read

T = [0, 0.5, 1, 1.5, 2, 2.5]
X = [1250.5, 980.25, -310.75, -1100.5, -20.5, 640.25]
CSV = "t,x\n" + "".join(f"{t},{x}\n" for t, x in zip(T, X, strict=True))


def table(times, values=X, header="t;x"):
    return "\n".join([header, *(f"{t};{x}" for t, x in zip(times, values, strict=True))])


SPELLINGS = {
    "semicolons and decimal commas": CSV.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CSV.replace(",", " ").replace(".", ","),
    "comma and space, decimal commas": CSV.replace(",", "| ").replace(".", ",").replace("|", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CSV),
    "bars": CSV.replace(",", "|"),
    "doubled tabs": CSV.replace(",", "\t").replace("t\t", "t\t\t"),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "doubled carriage returns": CSV.replace("\n", "\r\r\n"),
    "UTF-16 with no mark": CSV.encode("utf-16-le"),
    "UTF-32": CSV.encode("utf-32"),
    "padded with NULs": CSV + "\0" * 500,
    "thousands commas": table(T, [f"{x:,}" for x in X]),
    "thousands points": table(T, [f"{x:_}".replace(".", ",").replace("_", ".") for x in X]),
    "thousands spaces": table(T, [f"{x:_}".replace("_", "\u202f") for x in X]),
    "typographic minus": CSV.replace("-", "−"),
    "Fortran exponents": table(T, [f"{x:.6E}".replace("E", "D") for x in X]),
    "units in cells": table([f"{t} s" for t in T], [f"{x}mV" for x in X]),
    "prefixes in cells": table(T, ["1.2505 V", *(f"{x} mV" for x in X[1:])]),
    "a separator line": "sep=,\n" + CSV,
    "a numeric preamble": "6,2\n0.5,1000\n" + CSV,
    "a wrapped header": CSV.replace("t,x", '"t\n(s)","x\n(m)"'),
    "a row that is commented out": CSV.replace("1,-310", "# 0.7,99\n1,-310"),
    "a message with a comma": CSV.replace("1,-310", "low battery, going on\n1,-310"),
    "the header again": CSV.replace("1,-310", "t,x\n1,-310"),
    "a total": CSV + "Total,1439.25\n",
    "printed tuples": "".join(f"({t}, {x})\n" for t, x in zip(T, X, strict=True)),
    "words between the numbers": "".join(f"t {t} s x {x} mm\n" for t, x in zip(T, X, strict=True)),
    "named with decimal commas": re.sub(r"(.*),(.*)", r"t=\1; x=\2", CSV[4:]).replace(".", ","),
    "ESP-IDF colours": re.sub(r"(.*),(.*)", "\x1b[0;32mI (7) app: t=\\1 x=\\2\x1b[0m", CSV[4:]),
    "uncertainties in cells": table(T, [f"{x} ± 0.5" for x in X]),
    "SI notation": table(T, ["1.2505k", "0.98025k", "-310.75", "-1.1005k", "-20.5", "640.25"]),
    "each line in quotes": re.sub(r"(.+)", r'"\1"', CSV),
    "numbers in the header": CSV.replace(",", "\t").replace("t\tx", "Time - Plot 0\tx - Plot 0"),
    "row names from R": '"t" "x"\n' + "".join(f'"{i + 1}" {T[i]} {X[i]}\n' for i in range(6)),
    "on its side": "\n".join(",".join(map(str, row)) for row in (["t", *T], ["x", *X])),
    "newest first": table(T[::-1], X[::-1]),
    "shuffled": table(*zip(*[(T[i], X[i]) for i in (3, 0, 5, 2, 4, 1)], strict=True)),
    "two rows swapped": table(*zip(*[(T[i], X[i]) for i in (0, 1, 3, 2, 4, 5)], strict=True)),
    "an index first": "i,t,x\n" + "".join(f"{i},{T[i]},{X[i]}\n" for i in range(6)),
    "an unnamed index first": "".join(f"{i},{T[i]},{X[i]}\n" for i in range(6)),
    "time last": table(X, T, "x;t"),
    "a garbled time": CSV.replace("1,-310", "750,5\n1,-310"),
    "two lines run together": CSV.replace("1,-310", "0.7,40.8,33\n1,-310"),
}  # fmt: skip


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_same_table_reads_the_same_however_it_is_written(spelling):
    assert arrays(read(SPELLINGS[spelling])) == [pytest.approx(T), pytest.approx(X)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("header", ["Höhe (µm)", "Température (°C)", "a (m/s²)", "°"])
def test_western_labels_survive_their_encoding(header, encoding):
    (column,) = read(table(T, header=f"t;{header}").encode(encoding)).columns.values()
    assert column.header == header


@pytest.mark.parametrize(("header", "encoding"), [("Высота (K)", "cp1251"), ("温度、", "cp932")])
def test_another_script_keeps_its_numbers_and_is_settled_by_naming_the_encoding(header, encoding):
    data = table(T, header=f"t;{header}").encode(encoding)
    assert arrays(read(data)) == [T, X]
    assert noted(read(data), "--encoding")
    settled = read(data, Format(encoding=encoding))
    assert ([c.header for c in settled.columns.values()], settled.notes) == ([header], ())


@pytest.mark.parametrize("encoding", ["klingon", "rot13", "", 5])
def test_an_unknown_encoding_is_refused(encoding):
    with pytest.raises(InputError, match="no encoding"):
        Format(encoding=encoding)


@pytest.mark.parametrize(
    ("stamps", "unit", "step"),
    [
        ([f"2024-03-31T0{h}:00:00Z" for h in range(6)], "s", 3600),
        ([f"2024-03-31 0{h + (h > 1)}:00:00+0{1 + (h > 1)}:00" for h in range(6)], "s", 3600),
        (["11:58:00 AM", "11:59:00 AM", *(f"12:0{m}:00 PM" for m in range(4))], "s", 60),
        (["23:59:58", "23:59:59", *(f"00:00:0{s}" for s in range(4))], "s", 1),
        (["0:58.5", "0:59.5", *(f"1:0{s}.5" for s in range(4))], "s", 1),
        (["5/7/24 23:58", "5/7/24 23:59", *(f"5/8/24 0:0{m}" for m in range(4))], "s", 60),
        ([f"{day}/03/2024" for day in range(10, 16)], "d", 1),
        ([f"0{day}.03.2024" for day in range(1, 7)], "d", 1),
        (["30 Jan 2024", "31 Jan 2024", *(f"{day} Feb 2024" for day in range(1, 5))], "d", 1),
    ],
)
def test_stamps_become_time_since_the_first_row(stamps, unit, step):
    found = read(table(stamps))
    assert found.trajectory.t == pytest.approx(step * np.arange(6))
    assert found.series.time.unit == unit


def test_a_workbook_gives_its_dates_as_time():
    workbook, saved = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["Taken", "Mass (g)"])
    for t, x in zip(T, X, strict=True):
        workbook.active.append([datetime(2024, 1, 2, 23, 59, 59) + timedelta(seconds=t), x])
    workbook.save(saved)
    assert arrays(read(saved.getvalue())) == [pytest.approx(T), X]


def test_dates_that_read_both_ways_are_refused_until_settled():
    text = table([f"0{n}/01/2024" for n in range(1, 7)])
    with pytest.raises(InputError, match="02/01/2024", check=lambda e: "dates" in e.options):
        read(text)
    assert read(text, Format(dates="dmy")).trajectory.t[1] == 1
    assert read(text, Format(dates="mdy")).trajectory.t[1] == 31


def test_a_comma_that_reads_both_ways_is_refused_until_settled():
    text = table(range(6), [f"{n},250" for n in (9, 7, 4, 3, 2, 1)])
    with pytest.raises(InputError, match="9,250", check=lambda e: "decimal" in e.options):
        read(text)
    assert arrays(read(text, Format(decimal="comma")))[1][0] == 9.25
    assert arrays(read(text, Format(decimal="point")))[1][0] == 9250


def test_a_file_with_no_time_needs_an_interval():
    text = "x\n" + "\n".join(map(str, X))
    with pytest.raises(
        InputError, match="time between rows", check=lambda e: "interval" in e.options
    ):
        read(text)
    assert arrays(read(text, interval=0.5)) == [T, X]


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("", "no value"),
        ("#DIV/0!", "no value"),
        ("9.9e37", "no value"),
        ("1.797e308", "no value"),
        ("about 3", "not a number"),
    ],
)
def test_a_skipped_row_is_named_with_its_line(cell, reason):
    found = read(CSV.replace("-310.75", cell))
    assert found.rows == 5
    assert noted(found, reason, "line 4")


def test_rows_are_counted_before_the_window_and_before_repeats_are_merged():
    found = read(table([0, 1, 1, 2, 3, 4, 5, 6], [9, 6, 8, 5, 3, 2, 4, 1]), start=1, end=5)
    assert found.rows == 8
    assert arrays(found) == [[1, 2, 3, 4, 5], [7, 5, 3, 2, 4]]
    assert noted(found, "averaged")


def test_a_window_is_only_suggested_until_a_law_shows_the_need():
    t = np.arange(200) / 10
    found = read(table(t, np.where(t < 5, 1, np.exp(-(t - 5) / 3))))
    assert (found.window.start, found.suggested.start) == pytest.approx((0, 5), abs=0.2)


@pytest.mark.parametrize(
    "headers", ["t;sin;pi", "t;x;vx", "t;lambda;e", "t;x;x", "t;温度;<b>", "t;y;d_y"]
)
def test_symbols_are_distinct_names_and_none_poses_as_a_rate(headers):
    values = [f"{x};{x**2}" for x in X]
    a, b = read(table(T, values, headers), columns=("2", "3")).columns
    equation = read_equation(f"d{a}/dt = {b}*k; d{b}/dt = -{a}", [a, b])
    assert (equation.variables, equation.constants) == ((a, b), ("k",))
    assert rate_name(a, (a, b)) != b


@pytest.mark.parametrize(
    ("content", "selection", "message"),
    [
        ("", {}, "empty"),
        ('[{"t": 0, "x": 1}, {"t": 1', {}, "JSON is broken.*column 27"),
        ("[" * 40_000, {}, "JSON is"),
        ("t,x\n", {}, "no rows of numbers"),
        (bytes(range(256)) * 4, {}, "not text or a workbook"),
        (b"PK\x03\x04 and no more", {}, "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), {}, "damaged"),
        ("1," * 30_000, {}, "a line for each sample"),
        ("t,x\n0,1\n1,3\n2,4\n", {}, "at least 5"),
        ("t,x\n" + "".join(f"{n},5,{n},25\n" for n in range(6)), {}, "separator and decimal mark"),
        (table(T, [3] * 6), {}, "constant"),
        (table(T, [3] * 6), {"columns": ("x",)}, "does not change"),
        (table(T, "abcdef"), {"columns": ("x",)}, "holds text"),
        (table(T, "abcdef"), {"time": "x"}, "cannot be the time"),
        (CSV, {"columns": ("y",)}, "no column 'y'.*2 'x'"),
        (CSV, {"columns": ("t",)}, "chosen twice"),
        (CSV, {"run": 2}, "no run 2"),
        (CSV, {"sheet": "Raw"}, "No sheet"),
        (CSV, {"start": 2}, "from t = 0 to 2.5"),
        (CSV, {"start": 2, "end": 1}, "start before"),
        (CSV, {"check_run": 1}, "being fitted"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_cause(content, selection, message):
    with pytest.raises(InputError, match=message):
        read(content, **selection)


def test_a_file_past_a_limit_is_refused_before_it_is_parsed(tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1_000_000)
    with pytest.raises(InputError, match="limit is 100 MB"):
        open_file(tmp_path / "large.csv")
    with pytest.raises(InputError, match="limit is 2,000,000"):
        read(b"1,2\n" * (MAX_ROWS + 1))


def test_a_workbook_is_limited_by_what_it_unpacks_to(monkeypatch):
    monkeypatch.setattr("physix.tables.document.MAX_UNPACKED_BYTES", 1_000_000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2_000_000))
    with pytest.raises(InputError, match="Unpacked, the file is 2 MB"):
        read(packed.getvalue())


CELLS = st.sampled_from(
    ["0", "1", "2", "3.5", "-4,5", "1e400", "", "t", "x=1", "s", '"', "10:15", "1/2/2024", "#"]
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.lists(CELLS, max_size=4), max_size=14), st.sampled_from(",; \t"))
def test_any_table_gives_finite_measurements_or_an_input_error(rows, separator):
    lines = [separator.join([str(n), *row] if len(row) % 3 else row) for n, row in enumerate(rows)]
    try:
        found = read("\n".join(lines))
    except InputError:
        return
    assert np.isfinite(arrays(found)).all()
    assert (np.diff(found.trajectory.t) > 0).all()


def test_runs_keep_whatever_names_they_were_given():
    rows = [f"{x};{t};{2 * x}" for t, x in zip(T, X, strict=True)]
    found = read(table(T, rows, "Hot: Time (s);Hot: T (°C);Cold: Time (s);Cold: T (°C)"))
    assert [run.label for run in found.runs] == ["Hot", "Cold"]


def test_trials_that_share_a_time_are_runs_but_can_be_chosen_together():
    text = table(T, [f"{x};{x**2}" for x in X], "t;Trial 1;Trial 2")
    assert arrays(read(text, run=2))[1] == [x**2 for x in X]
    assert len(read(text, columns=("Trial 1", "Trial 2")).columns) == 2


def test_a_first_line_that_lost_its_first_digits_is_left_out_of_the_suggested_window():
    t = np.r_[3, 5000 + 10 * np.arange(99)]
    assert read(table(t, np.exp(-t / 500) * 1e5)).suggested.start == 5000


def test_columns_of_the_calendar_make_one_time():
    months = ["2023;11", "2023;12", "2024;1", "2024;2", "2024;3", "2024;4"]
    assert arrays(read(table(months, X, "year;month;x")))[0] == pytest.approx(
        2024 + np.arange(-2, 4) / 12
    )
    days = [f"{month};{n + 1}" for n, month in enumerate(months)]
    assert arrays(read(table(days, X, "Year;Month;Day;x"))) == [[0, 31, 63, 95, 125, 157], X]


@pytest.mark.parametrize("rows", [150, 300, 1200])
def test_blank_lines_between_all_rows_hide_nothing(rows):
    t = np.arange(rows)
    assert read("\n" + table(t, np.sin(t / 9)).replace("\n", "\n\n")).rows == rows


def test_a_greeting_above_whole_numbers_is_not_taken_for_their_header():
    found = read("Hello, world\n" + "".join(f"{20 * n},{n * n},7\n" for n in range(9)))
    assert arrays(found) == [[20 * n for n in range(9)], [n * n for n in range(9)]]


@pytest.mark.parametrize("separator", [",", "\t", " ", ";"])
@pytest.mark.parametrize("remark", [" # bumped, twice", "#lid off 2", "  // again", " % new probe"])
def test_a_comment_after_a_row_does_not_lose_it(separator, remark):
    clean = lines(f"t{separator}x", STEPS, COOLING, separator=separator)
    rows = clean.splitlines()
    rows[1] += remark
    rows[7] += remark
    assert arrays(read("\n".join(rows))) == arrays(read(clean))


def test_rows_that_were_added_later_are_sorted_in_whatever_the_time_is_called():
    t = [*np.geomspace(0.001, 9, 20).round(4), 7.5, 0.5, 9.5]
    found = read(lines("tau/s,echo/V", t, np.exp(-np.array(t) / 2)))
    assert (found.units["t"], found.trajectory.t.tolist()) == ("s", sorted(t))


def test_times_may_stand_in_the_header_after_columns_of_labels():
    rows = [f"{n},500,{','.join(str(n * 0.5**i) for i in range(6))}" for n in (1, 2, 3)]
    found = read("\n".join(["ID,Dose,0 min,5 min,10 min,20 min,30 min,60 min", *rows]), run=2)
    assert (len(found.runs), found.units["t"]) == (3, "min")
    assert arrays(found) == [[0, 5, 10, 20, 30, 60], [2 * 0.5**i for i in range(6)]]
