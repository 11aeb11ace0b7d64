"""Headers, tables on their side, and which column is which."""

# A case to a line.
# ruff: noqa: E501

import re

import numpy as np
import pytest

from tests.support.tables import COOLING, STEPS, arrays, headers, lines, noted, read

T = (10 * STEPS).tolist()
ROWS = lines("", T, COOLING)
NUMBERED = lines("", STEPS + 1, T, COOLING)
QUOTED = lines("", [f'"{n + 1}"' for n in STEPS], T, [round(x) for x in COOLING])
CAMPBELL = """"TOA5","Roof","CR1000","1234","CR1000.Std.32","CPU:wall.CR1","5","Table1"
"TIMESTAMP","RECORD","AirT"
"TS","RN","Deg C"
"","","Avg"
""" + lines("", [f'"2024-03-01 10:{t // 60:02}:{t % 60:02}"' for t in T], STEPS, COOLING)

# The file, the headers of its time and measured column, and the unit of the latter.
HEADERS = {
    "wrapped in quotes": ('"Time\n(s)","Water\ntemp\n(K)"\n' + ROWS, "Time (s)", "Water temp (K)", "K"),
    "wrapped over two rows": ("Elapsed,Water\ntime (s),temp (K)\n" + ROWS, "Elapsed time (s)", "Water temp (K)", "K"),
    "the time on the upper row": ("Time,Water\nsince start,temp (K)\n" + ROWS, "Time since start", "Water temp (K)", "K"),
    "one header wrapped": (",Water\nTime,temp (K)\n" + ROWS, "Time", "Water temp (K)", "K"),
    "one unit wrapped": ("Time (s),Water\n,temp (K)\n" + ROWS, "Time (s)", "Water temp (K)", "K"),
    "wrapped, with units": ("Elapsed,Water\ntime,temp\n(s),(K)\n" + ROWS, "Elapsed time", "Water temp", "K"),
    "a name above": ("Name,Ada\ntime,temp\n" + ROWS, "time", "temp", ""),
    "a day above": ("Date,Monday\ntime,temp\n" + ROWS, "time", "temp", ""),
    "statistics": ("Time,Temp\nSmp,Avg\n" + ROWS, "Time", "Temp", ""),
    "units and statistics": ("Time,Temp\ns,degC\nSmp,Avg\n" + ROWS, "Time", "Temp", "°C"),
    "units and remarks": ("Time,Temp\ns,K\nstopwatch,old probe\n" + ROWS, "Time", "Temp", "K"),
    "Campbell": (CAMPBELL, "TIMESTAMP", "AirT", "°C"),
    "R with commas": ("t,temp\n" + NUMBERED, "t", "temp", ""),
    "R with tabs": (("t,temp\n" + NUMBERED).replace(",", "\t"), "t", "temp", ""),
    "R with spaces": (("t,temp\n" + NUMBERED).replace(",", " "), "t", "temp", ""),
    "R with named rows": (lines("t\ttemp", [f"s{n}" for n in STEPS], T, COOLING, separator="\t"), "t", "temp", ""),
    "a last column with no name": (lines("t,temp", T, COOLING, ["ok"] * 30), "t", "temp", ""),
    "a comment as the header": ("# by Ada, Monday\n# t,temp\n# probe A, dry\n" + ROWS, "t", "temp", ""),
    "a comment over the header": ("# time, heat\nt,C\n" + ROWS, "t", "C", ""),
    "a comment under the header": ("t,temp\n# probe A, dry\n" + ROWS, "t", "temp", ""),
    "a sentence as a comment": ("# Cooling of water, second try\n" + ROWS, "", "", ""),
    "a title as a comment": ("# Cooling curve\n" + ROWS.replace(",", " "), "", "", ""),
    "a comment on the last columns": (lines("% temp rate", [1] * 30, T, COOLING, np.gradient(COOLING, T), separator=" "), "", "temp", ""),
    "a substrate": ("t,S\n" + ROWS, "t", "S", ""),
    "a substrate under a title": ("Enzyme,lot two\nt,S\n" + ROWS, "t", "S", ""),
    "a heart rate": (lines("t,HR,Load (W)", T, COOLING, np.cos(STEPS**2)), "t", "HR", ""),
}  # fmt: skip


@pytest.mark.parametrize("kind", HEADERS)
def test_the_columns_get_their_own_names(kind):
    text, time, measured, unit = HEADERS[kind]
    found = read(text)
    assert (headers(found), [*found.units.values()][1]) == ([time, measured], unit)
    assert arrays(found) == [T, COOLING]


def test_whole_numbers_after_quoted_row_names_are_not_decimal_commas():
    assert headers(read('"t","temp"\n' + QUOTED)) == ["t", "temp"]


JITTERED = np.cumsum(np.random.default_rng(0).integers(20, 60, 30)).tolist()


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("", (JITTERED, COOLING, STEPS // 2)),
        ("", (STEPS, JITTERED, COOLING)),
        ("", (STEPS // 3, JITTERED, COOLING)),
        ("", (JITTERED, STEPS, COOLING)),
        ("packet,board,probe", (STEPS + 1000, JITTERED, COOLING)),
        ("time step,time,temp", (STEPS, JITTERED, COOLING)),
        ("t,Tset,Tmeas", (JITTERED, np.round(COOLING, -1), COOLING)),
        ("t,SP,PV", (JITTERED, 80 - 2 * STEPS, COOLING)),
        ("t,target angle,angle", (JITTERED, np.round(COOLING), COOLING)),
    ],
)
def test_the_real_time_and_the_measured_value_are_guessed(header, columns):
    assert arrays(read(lines(header, *columns), whole=True)) == [JITTERED, COOLING]


def test_a_set_point_with_no_telling_name_is_known_by_its_lack_of_noise():
    t = np.arange(200) / 20
    measured = np.random.default_rng(0).normal(0.9 * np.sin(t - 0.3), 0.01)
    assert headers(read(lines("t,q_d,q", t, np.sin(t), measured))) == ["t", "q"]


@pytest.mark.parametrize("header", ["", "trial,a,b"])
@pytest.mark.parametrize("trials", [2, 5])
def test_a_trial_number_is_not_the_time(header, trials):
    found = read(lines(header, np.repeat(range(trials), 30), T * trials, COOLING * trials))
    assert (len(found.runs), arrays(found)) == (trials, [T, COOLING])


def wide(corner, times, labels, separator=","):
    rows = [[label, *(n * x for x in COOLING[: len(times)])] for n, label in enumerate(labels, 1)]
    return "".join(separator.join(map(str, row)) + "\n" for row in [[corner, *times], *rows])


WELLS = [f"{row}{n}" for row in "ABCDEFGH" for n in range(1, 13)]
EIGHT = [0, 5, 10, 20, 30, 60, 90, 120]
YEARS = range(1990, 1998)
TECAN = "Device,Spark\n\nCycle Nr.,1,2,3,4,5,6,7,8\n" + wide("Time [s]", EIGHT, WELLS[:4]).replace(
    "A1,", "Temp. [°C],30,30.1,30,30.2,30,30,30.1,30\nA1,"
)

# The file, its times and their unit, and the names of its runs.
WIDE = {
    "a plate": (wide("Time (min)", EIGHT, WELLS), EIGHT, "min", WELLS),
    "two wells": (wide("Time (min)", EIGHT, WELLS[:2]), EIGHT, "min", WELLS[:2]),
    "Tecan": (TECAN + "\nEnd Time,today\n", EIGHT, "s", WELLS[:4]),
    "no corner": (wide("", EIGHT, "XY", "\t"), EIGHT, "", ["X", "Y"]),
    "no labels": (wide("-", range(8), "--").replace("-,", ""), [*range(8)], "", ["line 2", "line 3"]),
    "a mean below": (wide("Well", EIGHT, ["P", "Q", "Mean"]), EIGHT, "", ["P", "Q"]),
    "labels last": (re.sub(r"(\w+),(.*)", r"\2,\1", wide("Well", EIGHT, "PQ")), EIGHT, "", ["P", "Q"]),
    "one row": (wide("Sample", EIGHT, ["milk"]), EIGHT, "", ["milk"]),
    "spaces": (wide("Time (h)", EIGHT, ["ctrl", "drug"], " "), EIGHT, "h", ["ctrl", "drug"]),
    "units in the times": (wide("Well", [f"{t} h" for t in EIGHT], "PQ"), EIGHT, "h", ["P", "Q"]),
    "days": (wide("Plant", [f"Day {t}" for t in EIGHT], "PQ"), EIGHT, "d", ["P", "Q"]),
    "a title over the times": (",Time (h)\n" + wide("Flask", EIGHT, "PQ"), EIGHT, "h", ["P", "Q"]),
    "numbered subjects": (wide("Subject", EIGHT, [1, 2, 3]), EIGHT, "", ["1", "2", "3"]),
    "replicates": (wide("Group", EIGHT, ["wt", "wt", "ko"]), EIGHT, "", ["wt", "wt", "ko"]),
    "clocks": (wide("Well", [f"0:{t // 60:02}:{t % 60:02}" for t in EIGHT], "PQ"), EIGHT, "s", ["P", "Q"]),
    "years": (wide("Country", YEARS, ["Chad", "Peru"]), [*YEARS], "year", ["Chad", "Peru"]),
    "years from R": (wide("Country", [f"X{y}" for y in YEARS], "PQ"), [*YEARS], "year", ["P", "Q"]),
    "several labels": (wide("Name,Code", YEARS, ["Chad,TCD", "Peru,PER"]), [*YEARS], "year", ["Chad", "Peru"]),
    "dates": (wide("Region,Lat", [f"1/{22 + d}/20" for d in range(8)], ["P,33.9", "Q,41.1"]), [*range(8)], "d", ["P", "Q"]),
    "wells as columns": (lines(",".join(["Time", *WELLS[:12]]), EIGHT, *(n * np.array(COOLING[:8]) for n in range(1, 13))), EIGHT, "", WELLS[:12]),
}  # fmt: skip


@pytest.mark.parametrize("kind", WIDE)
def test_each_row_of_a_wide_table_is_a_run(kind):
    text, times, unit, labels = WIDE[kind]
    found = read(text, run="all", keep_glitches=True, whole=True)
    assert (found.run_labels, found.units) == (tuple(labels), {"t": unit, "x": ""})
    for n, run in enumerate(found.experiments, 1):
        assert run.t.tolist() == times
        assert run.values["x"] == pytest.approx(n * np.array(COOLING[:8]))


def test_a_row_of_a_wide_table_is_chosen_by_its_name():
    assert read(WIDE["a plate"][0], columns=("B1",)).run == 13
    assert noted(read(WIDE["Tecan"][0]), "outside the table", "lines 1, 3 and 11")


def test_rows_that_name_quantities_are_one_run():
    found = read(wide("Year", YEARS, ["Hares", "Lynx"]), columns=("Hares", "Lynx"))
    assert (len(found.runs), [*found.columns]) == (1, ["H", "L"])


@pytest.mark.parametrize(
    "text",
    [
        lines("Time,1,2,3,4,5,6", T, *[COOLING] * 6),
        lines("Time,0.1,0.2,0.5,1,2,5", T, *[COOLING] * 6),
        lines(
            "id,t,a,b,c,d,e", [f"s{n}" for n in STEPS], T, *(np.add(COOLING, n) for n in range(5))
        ),
        lines("", ["DATA"] * 30, T, *(np.add(COOLING, n) for n in range(5))),
    ],
    ids=["numbered channels", "doses as headers", "a first row that rises", "a tag on each line"],
)
def test_an_upright_table_is_left_so(text):
    assert arrays(read(text)) == [T, COOLING]


def test_numbered_columns_that_reach_the_thousands_are_not_years():
    names = [f"c{number}" for number in range(1490, 1530)]
    text = lines(",".join(["t", *names]), T, *[COOLING] * len(names))
    assert arrays(read(text)) == [T, COOLING]
