"""Durations, units, thousands marks and codes for a missing reading."""

# A case to a line.
# ruff: noqa: E501

import numpy as np
import pytest

from physix.tables.document import Format
from tests.support.tables import COOLING, STEPS, arrays, lines, noted, read


def minutes(n):
    return divmod(10 * n, 60)


def stopwatch(seconds):
    hours, (m, s) = seconds // 3600, divmod(seconds % 3600, 60)
    return f"{hours}:{m:02}:{s:02}" if hours else f"{m:02}:{s:02}"


# The header of the time, how row n is written, its unit, and the step in that unit.
TIMES = {
    "mm:ss into hours": ("Time", lambda n: stopwatch(150 * n), "s", 150),
    "mm:ss but for the last": ("Time", lambda n: stopwatch(125 * n), "s", 125),
    "whole minutes into hours": ("Time", lambda n: stopwatch(300 * n), "s", 300),
    "hundredths into hours": ("Time", lambda n: f"{stopwatch(150 * n)}.00", "s", 150),
    "seconds into minutes": ("Time", lambda n: stopwatch(3 * n)[1:] if n > 19 else 3 * n, "s", 3),
    "a clock that omits :00": (
        "Time", lambda n: f"9:{n // 2:02}{':30' * (n % 2)}", "s", 30
    ),
    "mm:ss by its header": ("Time (mm:ss)", lambda n: stopwatch(10 * n), "s", 10),
    "h:mm by its header": ("Time (hh:mm)", lambda n: stopwatch(10 * n), "min", 10),
    "m:ss under minutes": ("t (min)", lambda n: stopwatch(10 * n), "s", 10),
    "min s": ("Time", lambda n: "{} min {} s".format(*minutes(n)), "s", 10),
    "min s under minutes": ("t (min)", lambda n: "{} min {} s".format(*minutes(n)), "min", 1 / 6),
    "h min": ("Time", lambda n: "{} h {} min".format(*minutes(n)), "min", 10),
    "2h20": ("Zeit", lambda n: "{}h{:02}".format(*minutes(n)), "min", 10),
    "1m10s": ("Time", lambda n: "{}m{}s".format(*minutes(n)).replace("m0s", "m"), "s", 10),
    "in words": ("Time", lambda n: "{} minutes and {} secs".format(*minutes(n)), "s", 10),
    "primes": ("Time", lambda n: "{}'{:02}\"".format(*minutes(n)), "s", 10),
    "ISO": ("Time", lambda n: "PT{}M{}S".format(*minutes(n)), "s", 10),
    "days and hours": ("Age", lambda n: "{} d {} h".format(*divmod(6 * n, 24)), "h", 6),
    "s and min": ("Time", lambda n: f"{10 * n} s" if n % 3 else f"{n / 6:g} min", "s", 10),
    "min into hours": ("Time", lambda n: f"{n / 2:g} hrs" if n > 17 else f"{30 * n} min", "min", 30),
    "bare, then minutes": ("t (s)", lambda n: f"{n / 4:g} min" if n > 3 else 15 * n, "s", 15),
    "min.sec": ("Time (min.sec)", lambda n: "{}.{:02}".format(*minutes(n)), "s", 10),
    "min,sec": ("Zeit [mm,ss]", lambda n: "{},{:02}".format(*minutes(n)), "s", 10),
    "h.mm less its zeros": ("Time h.mm", lambda n: float("{}.{:02}".format(*minutes(n))), "min", 10),
    "min.sec, unannounced": ("Time (min)", lambda n: "{}.{:02}".format(*minutes(n)), "s", 10),
    "tenths of a minute": ("Time (min)", lambda n: f"{n / 10:.2f}", "min", 0.1),
    "two columns": ("Minutes;Seconds", lambda n: "{};{}".format(*minutes(n)), "s", 10),
    "two short columns": ("min;s", lambda n: "{};{}".format(*minutes(n)), "s", 10),
    "two named alike": ("Time (h);Time (min)", lambda n: "{};{}".format(*minutes(n)), "min", 10),
    "three columns": ("h;min;s", lambda n: "{};{};{}".format(n // 24, *divmod(150 * n % 3600, 60)), "s", 150),
    "a calendar with hours": ("Year;Month;Day;Hour", lambda n: f"2024;2;{1 + n // 4};{n % 4 * 6}", "h", 6),
    "minutes written once": ("min;sec", lambda n: f"{'' if n % 6 else n // 6};{n % 6 * 10}", "s", 10),
    "a date and an hour": ("Date;Hour", lambda n: f"2024-01-{1 + n // 4:02};{n % 4 * 6}", "h", 6),
    "one time in two units": ("t (s);t (min)", lambda n: f"{2 * n};{n / 30}", "s", 2),
}  # fmt: skip


@pytest.mark.parametrize("kind", TIMES)
def test_a_time_reads_the_same_however_it_is_written(kind):
    header, written, unit, step = TIMES[kind]
    found = read(lines(f"{header};Temp", map(written, range(30)), COOLING, separator=";"))
    assert arrays(found) == [pytest.approx(step * STEPS), COOLING]
    assert (found.series.time.unit, len(found.runs)) == (unit, 1)


def test_hours_and_minutes_go_on_past_midnight():
    found = read(lines("Hour,Minute,T", (23 + STEPS // 6) % 24, STEPS % 6 * 10, COOLING))
    assert arrays(found) == [(23 * 60 + 10 * STEPS).tolist(), COOLING]


@pytest.mark.parametrize("header", ["day,h", "min,s", "Year,US"])
def test_what_is_named_like_a_unit_of_time_can_be_measured(header):
    y = np.round(COOLING) // 4
    assert arrays(read(lines(header, STEPS, y), whole=True)) == [STEPS.tolist(), y.tolist()]


def test_a_header_that_its_numbers_contradict_is_named():
    found = read(lines("Time (min.sec),T", STEPS / 4, COOLING))
    assert arrays(found)[0] == pytest.approx(STEPS / 4)
    assert noted(found, "plain numbers", "min.sec")


@pytest.mark.parametrize(
    ("unit", "other"),
    [("g", lambda x: f"{x / 1000} kg"), ("°C", lambda x: f"{x * 1.8 + 32} °F"),
     ("mL", lambda x: f"{x * 1000} µL"), ("m", lambda x: f"{x * 100} cm")],
)  # fmt: skip
def test_cells_in_another_unit_are_converted(unit, other):
    cells = [other(x) if n % 4 == 1 else f"{x} {unit}" for n, x in enumerate(COOLING)]
    found = read(lines("t,y", STEPS, cells))
    assert arrays(found)[1] == pytest.approx(COOLING)
    assert noted(found, f"read as {unit}")


@pytest.mark.parametrize("separator", [";", "\t", ","])
@pytest.mark.parametrize("order", [1, -1])
def test_points_mark_thousands_where_the_numbers_follow_on_so(separator, order):
    counts = (400 * 1.2**STEPS).astype(int).tolist()[::order]
    cells = [f"{n:,}".replace(",", ".") for n in counts]
    text = lines(f"day{separator}N", STEPS, cells, separator=separator)
    assert arrays(read(text))[1] == counts
    assert noted(read(text), "thousands", "--decimal")
    assert min(arrays(read(text, Format(decimal="point")))[1]) < 2


def test_points_that_read_both_ways_are_decimals_with_a_note():
    text = lines("t;x", STEPS, [f"{x / 10:.3f}" for x in COOLING], separator=";")
    assert arrays(read(text))[1][0] == 8.1
    assert noted(read(text), "thousands", "--decimal")
    assert arrays(read(text, Format(decimal="comma")))[1][0] == 8100
    assert read(text.replace(";", ",")).notes == ()


def test_a_whole_number_among_decimals_is_no_sign_of_thousands():
    x = [9.125, 7.375, 6, 4.875, 4, 3.125, 2.625]
    assert arrays(read(lines("t;x", range(7), x, separator=";")))[1] == x


@pytest.mark.parametrize(
    "code", [-999, -9999.0, -99.9, 9999, 999.9, -127, -1, -200, 65535, -32768, 1e30]
)
@pytest.mark.parametrize("lost", [range(8, 14), range(4), range(12, 30)])
def test_a_stretch_of_a_loggers_code_is_missing(code, lost):
    found = read(lines("t,T", STEPS, [code if n in lost else x for n, x in enumerate(COOLING)]))
    assert arrays(found) == [np.delete(STEPS, lost).tolist(), np.delete(COOLING, lost).tolist()]
    assert noted(found, f"{len(lost)} cells of {code:.10g}")


@pytest.mark.parametrize(
    "y",
    [
        np.minimum(40 * STEPS, 999),
        np.maximum(8 - STEPS, -1),
        np.where(STEPS % 10 < 5, 0, 255),
        np.where(STEPS % 10 < 5, 1, -1),
        -990 - STEPS,
    ],
    ids=["saturates", "comes to rest", "is switched", "changes sign", "passes through"],
)
def test_a_reading_that_only_looks_like_a_code_is_kept(y):
    assert read(lines("t,y", STEPS, y), columns=("y",)).recording.values["y"].tolist() == [*y]
