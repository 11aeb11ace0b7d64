"""Workbooks, JSON, MATLAB files and foreign ones, and the memory that reading takes."""

import gzip
import io
import json
import threading
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

from physix.errors import InputError
from physix.tables.document import open_bytes
from physix.tables.memory_budget import MemoryBudget
from tests.support.tables import COOLING, STEPS, arrays, headers, lines, noted, read

T = (10 * STEPS).tolist()
FRAME = pd.DataFrame({"time": T, "temp": COOLING})
COLUMNS, RECORDS = FRAME.to_dict("list"), FRAME.to_dict("records")


def saved(write, *args, **options):
    file = io.BytesIO()
    write(file, *args, **options)
    return file.getvalue()


def mat(**variables):
    return saved(savemat, variables, do_compression=True)


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def ods(more=""):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string" office:string-value="{value}"/>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = ("".join(map(cell, row)) for row in [COLUMNS, *zip(T, COOLING, strict=True)])
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="Lab">{body}{more}</table:table>',
        }
    )


def xlsx(**cells):
    book = openpyxl.Workbook()
    for row in [[*COLUMNS], *zip(T, COOLING, strict=True)]:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    return saved(book.save)


PLAIN_MAT = saved(savemat, COLUMNS, oned_as="column")
ORIENTS = ("records", "columns", "index", "split", "table")
FILES = {
    **{f"pandas {orient}": FRAME.to_json(orient=orient) for orient in ORIENTS},
    "JSON columns": json.dumps(COLUMNS, indent=2),
    "JSON under a key": json.dumps({"device": "probe", "tags": ["a"], "data": RECORDS}),
    "JSON nested records": json.dumps([{"time": r["time"], "probe": r} for r in RECORDS]).replace(
        '"probe": {"time"', '"probe": {"n"'
    ),
    "JSON rows": json.dumps([[*COLUMNS], *zip(T, COOLING, strict=True)]),
    "JSON with units": json.dumps({k: {"unit": "?", "values": v} for k, v in COLUMNS.items()}),
    "JSON of strings": json.dumps({name: [*map(str, values)] for name, values in COLUMNS.items()}),
    "JSON with a step": json.dumps({"dt": 10, "temp": COOLING}),
    "JSON in UTF-16": json.dumps(RECORDS).encode("utf-16"),
    "MATLAB vectors": mat(**COLUMNS, remark="hot", mass=2.5),
    "MATLAB struct": mat(data=COLUMNS),
    "MATLAB uncompressed": PLAIN_MAT,
    "MATLAB with a rate": mat(temp=COOLING, Fs=0.1),
    "ODS": ods(),
    "xlsx": xlsx(),
}


@pytest.mark.parametrize("kind", FILES)
def test_the_same_table_reads_the_same_in_any_container(kind):
    found = read(FILES[kind])
    assert (headers(found), arrays(found)) == (["time", "temp"], [T, COOLING])


@pytest.mark.parametrize(
    "content",
    [
        mat(M=FRAME.to_numpy()),
        mat(M=FRAME.to_numpy().T),
        FRAME.to_json(orient="values"),
        FRAME.set_index("time").to_json(),
        json.dumps(dict(zip(T, COOLING, strict=True))),
    ],
    ids=["tall", "wide", "rows", "columns keyed by time", "keyed by time"],
)
def test_values_need_no_names(content):
    assert arrays(read(content)) == [T, COOLING]


RUNS = [{"time": T[:n], "temp": COOLING[:n]} for n in (30, 20, 20)]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RUNS),
        json.dumps(dict(zip(["hot", "warm", "mild"], RUNS, strict=True))),
        mat(**{key: np.array([np.array(run[key]) for run in RUNS], object) for key in COLUMNS}),
        mat(trials=RUNS),
    ],
    ids=["a list", "by name", "cell arrays", "structs"],
)
def test_nested_runs_are_runs(content):
    found = read(content, run="all")
    assert [run.values["T"].tolist() for run in found.experiments] == [r["temp"] for r in RUNS]


def test_runs_share_a_time_that_stands_beside_them():
    series = [{"name": "hot", "data": COOLING}, {"name": "cold", "data": COOLING[::-1]}]
    assert arrays(read(json.dumps({"time": T, "series": series}), run=2)) == [T, COOLING[::-1]]


def test_a_table_keeps_its_place_on_the_sheet():
    found = read(saved(FRAME.to_excel, index=False, startrow=3, startcol=2))
    assert (found.series.time.position, found.series.table.lines[0]) == (3, 5)


def test_a_record_that_lacks_a_value_loses_only_that():
    records = [*RECORDS[:3], {"time": 30}, {"time": 40, "temp": None}, *RECORDS[5:]]
    assert arrays(read(json.dumps(records)))[1] == COOLING[:3] + COOLING[5:]


BLANKS = '<table:table-cell table:number-columns-repeated="16000"/>'
FAR_OFF = (
    f'<table:table-row table:number-rows-repeated="99968">{BLANKS}</table:table-row>'
    f'<table:table-row>{BLANKS}<table:table-cell office:value-type="float" office:value="7"/>'
    "</table:table-row>"
)


@pytest.mark.parametrize("content", [xlsx(XFD100000=7), ods(FAR_OFF)], ids=["xlsx", "ODS"])
def test_a_cell_far_from_the_table_is_skipped(content):
    """As a rectangle, either would take 50 GB."""
    found = read(content)
    assert arrays(found) == [T, COOLING]
    assert noted(found, "Skipped 1 line", "line 100000")


NOISE = np.random.default_rng(0).bytes(4000)
FOREIGN = {
    "PNG": b"\x89PNG\r\n\x1a\n" + NOISE,
    "PDF": b"%PDF-1.7\n" + b"1 0 obj\n" * 50,
    "gzip": gzip.compress(lines("t,x", range(900), range(900)).encode()),
    "npy": saved(np.save, np.arange(60.0)),
    "npz": saved(np.savez, t=STEPS),
    "docx": zipped({"word/document.xml": "<w/>"}),
    "doc": b"\xd0\xcf\x11\xe0" + NOISE,
    "MATLAB 4": saved(savemat, COLUMNS, format="4"),
    "MATLAB, cut short": mat(**COLUMNS)[:200],
    "MATLAB that crashes SciPy": PLAIN_MAT[:176] + b"\xc8" + PLAIN_MAT[177:],
    "MATLAB with no arrays": mat(remark="hot"),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_any_other_binary_file_gets_one_sentence_on_exporting_it(kind):
    with pytest.raises(InputError, match=r"^[^.]*export[^.]*\.$"):
        read(FOREIGN[kind])


def test_a_matlab_file_is_limited_by_what_it_unpacks_to(monkeypatch):
    monkeypatch.setattr("physix.tables.document.MAX_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(InputError, match=r"Unpacked, the file is 2\.5 MB"):
        read(mat(x=np.zeros(300_000)))


def test_reading_takes_under_eight_times_the_size_of_the_file():
    t = np.arange(150_000)
    data = lines("t,x,y", t / 100, np.sin(t).round(5), np.cos(t).round(5)).encode()
    tracemalloc.start()
    open_bytes(data, "long.csv")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(data) + peak < 8 * len(data)


def test_large_reads_wait_for_room_and_slight_ones_do_not():
    budget, entered = MemoryBudget(total=100, small=5), threading.Event()

    def huge():
        with budget.reserved(500):
            entered.set()

    with pytest.raises(InputError), budget.reserved(60), budget.reserved(40):
        threading.Thread(target=huge, daemon=True).start()
        with budget.reserved(5):
            assert not entered.wait(0.1)
        raise InputError("A read that fails gives its room back.")
    assert entered.wait(60)


def test_a_tiny_number_in_a_large_file_is_not_read_as_zero():
    rows = (f"{n},0.0000000000000000{1000 + n // 10}" for n in range(60_000))
    found = read("\n".join(["t,x", *rows]))
    assert found.experiments[0].values["x"].min() == pytest.approx(1e-17, rel=1e-3, abs=0)
