"""Sheets from the formats that hold typed values: workbooks, JSON and MATLAB.

calamine is quick, but loads a sheet as a full rectangle, which one far-off cell makes huge.
"""

import io
import json
import pickle
import re
import struct
import subprocess
import sys
import warnings
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from physix.errors import InputError
from physix.tables.cells import is_value
from physix.tables.delimited import split_lines
from physix.tables.headers import names_time
from physix.tables.sheet import (
    MAX_COLUMNS,
    MAX_TABLES,
    MIN_ROWS,
    Sheet,
    Texts,
    check_shape,
    sheet_of,
)
from physix.wording import listed

Rows = Iterable[Sequence[object]]

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})\d+"[^>/]*>')
_ROW_NUMBER = re.compile(rb'(?s).* r="[A-Z]{1,3}(\d{1,9})"[^>/]*>')
# A rectangle of this many cells takes 3 MB.
_SMALL = 100_000

_BLANK_ROWS = re.compile(
    rb'<table:table-row [^<>]*?number-rows-repeated="(\d{3,9})"[^<>]*?'
    rb"(?:/>|>(?:\s*<table:table-cell[^<>]*/>)*\s*</table:table-row>)"
)
_BLANK_CELLS = re.compile(rb'(?<=number-columns-repeated=")\d{3,}(?="[^<>]*/>)')
_REPEATS = re.compile(rb'number-(rows|columns)-repeated="(\d{1,18})"')
# Heads a row that stands for many blank ones, and is followed by their number.
_GAP = "\ue000"
_GAP_ROW = (
    f'<table:table-row><table:table-cell office:value-type="string"><text:p>{_GAP}\\1</text:p>'
    "</table:table-cell></table:table-row>"
).encode()


def read_workbook(data: bytes) -> list[Sheet]:
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        names = [s.name for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        return _worksheets((name, _rows(workbook.get_sheet_by_name(name))) for name in names)


def _rows(sheet: CalamineSheet) -> Rows:
    if sheet.start is None:
        return ()
    margin = [""] * sheet.start[1]
    return ([*margin, *row] for row in sheet.iter_rows())


def read_xlsx(data: bytes, archive: zipfile.ZipFile) -> list[Sheet]:
    names = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/.*\.xml", name)]
    if not any(_is_sparse(archive.read(name)) for name in names):
        return read_workbook(data)
    import openpyxl  # Goes row by row, at a quarter of the speed.

    with warnings.catch_warnings(action="ignore"):  # About styles and extensions.
        sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()
        return _worksheets((sheet.title, sheet.values) for sheet in sheets)


def _is_sparse(xml: bytes) -> bool:
    last = _ROW_NUMBER.match(xml)
    width = max(map(_column_number, {found[1] for found in _FILLED_CELL.finditer(xml)}), default=0)
    # A cell that holds something takes at least twenty bytes.
    return int(last[1] if last else 0) * width > _SMALL + len(xml) / 5


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def read_ods(archive: zipfile.ZipFile) -> list[Sheet]:
    """With its long blank stretches closed up first."""
    xml = _BLANK_CELLS.sub(b"100", _BLANK_ROWS.sub(_GAP_ROW, archive.read("content.xml")))
    repeats = {(found[1], int(found[2])) for found in _REPEATS.finditer(xml)}
    check_shape(*(max(n for k, n in {*repeats, (w, 1)} if k == w) for w in (b"rows", b"columns")))
    with zipfile.ZipFile(closed := io.BytesIO(), "w") as copy:
        copy.writestr("content.xml", xml)
        for name in ("mimetype", "META-INF/manifest.xml"):
            copy.writestr(name, archive.read(name))
    return read_workbook(closed.getvalue())


def _worksheets(books: Iterable[tuple[str, Rows]]) -> list[Sheet]:
    sheets, cells = [], 0
    for name, rows in books:
        sheet = sheet_of(_numbered(rows), name)
        check_shape(0, 0, cells := cells + len(sheet.lines) * len(sheet.columns))
        if len(sheet.columns) == 1:
            # A CSV that was opened with the wrong separator and saved as a workbook.
            text = split_lines(sheet.columns[0])
            sheet = replace(text, name=name, lines=sheet.lines[text.lines - 1])
        sheets.append(sheet)
    return sheets


def _text(cell: object) -> str:
    """Excel keeps a time past 24 hours as a date in 1900, of which the day counts."""
    if isinstance(cell, date) and (cell.year, cell.month) in ((1900, 1), (1900, 2)):
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        return str(moment - datetime(1899, 12, 31))
    return "" if cell is None else str(cell)


def _numbered(rows: Rows) -> Iterator[tuple[int, list[str]]]:
    closed = 0
    for line, row in filter(itemgetter(1), enumerate(rows, 1)):
        cells = [*map(_text, row)]
        if cells[0].startswith(_GAP) and cells[0][1:].isdecimal():
            closed += int(cells[0][1:]) - 1
        else:
            yield line + closed, cells


_NESTING = (dict, list, np.ndarray)
_NAMELESS = ("", "data", "value", "values")
_MAT_HEADER, _MAT_COMPRESSED = 128, 15
_LOAD_MAT = """
import io, pickle, sys, scipy.io
file = io.BytesIO(sys.stdin.buffer.read())
pickle.dump(scipy.io.loadmat(file, simplify_cells=True), sys.stdout.buffer)
"""


@dataclass(frozen=True)
class _Place:
    keys: tuple[str, ...] = ()
    run: tuple[tuple[int, int], ...] = ()
    """For each list of runs on the way here: which it is, and of how many."""
    part: str = ""
    """Of a matrix."""

    def under(self, key: object) -> "_Place":
        """`x` names the variable in `{"x": {"unit": "m", "values": [...]}}`."""
        return (
            self if self.keys and key in _NAMELESS else replace(self, keys=(*self.keys, str(key)))
        )

    @property
    def name(self) -> str:
        return " ".join([*self.keys[-1:], self.part]).strip()


_Vector = tuple[_Place, Sequence[object]]


def read_json(lines: Texts) -> list[Sheet]:
    """Nothing for text that is not one JSON value, such as a log with one on each line."""
    if not re.match(r"\s*[\[{]", lines.block(0)):
        return []
    try:
        return _sheets(json.loads("\n".join(lines.blocks)))
    except json.JSONDecodeError as error:
        if len(lines) <= 2 and error.msg != "Extra data":
            raise InputError(f"The JSON is broken: {error}. Export it again.") from None
        return []
    except RecursionError:
        raise InputError("The JSON is nested too deeply to be a table.") from None


def mat_size(data: bytes) -> int:
    """Once unpacked, as each variable states it."""
    tag = struct.Struct("<II" if data[_MAT_HEADER - 2 : _MAT_HEADER] == b"IM" else ">II")
    at, size = _MAT_HEADER, 0
    while at < len(data):
        kind, length = tag.unpack_from(data, at)
        start, at = at + tag.size, at + tag.size + length
        if kind == _MAT_COMPRESSED:
            length = tag.unpack(zlib.decompressobj().decompress(data[start:at], tag.size))[1]
        size += length
    return size


def read_mat(data: bytes) -> list[Sheet]:
    """SciPy's reader can crash on a damaged file, so it gets a process of its own."""
    command = [sys.executable, "-P", "-c", _LOAD_MAT]
    variables = pickle.loads(
        subprocess.run(command, input=data, capture_output=True, check=True).stdout
    )
    if sheets := _sheets({k: v for k, v in variables.items() if not k.startswith("__")}):
        return sheets
    raise InputError("The MATLAB file holds no arrays of numbers: export a table with writetable.")


def _sheets(tree: object) -> list[Sheet]:
    settings, vectors, cells = [], [], 0
    for place, values in _variables(tree, _Place()):
        if len(values) == 1:
            settings.append((place.name, str(values[0])))
        elif len(values) > 1:
            vectors.append((place, values))
            check_shape(len(values), cells=(cells := cells + len(values)))
    enough = min(MIN_ROWS, max((len(values) for _, values in vectors), default=0))
    groups = _grouped([vector for vector in vectors if len(vector[1]) >= enough])
    if len(groups) > MAX_TABLES:
        raise InputError(f"The file has {len(groups):,} tables, and the limit is {MAX_TABLES:,}.")
    sheets = [_sheet(group, len(groups) > 1) for group in groups]
    return [replace(sheet, settings=settings[:MAX_COLUMNS]) for sheet in sheets]


def _grouped(vectors: Sequence[_Vector]) -> list[list[_Vector]]:
    # Several parts with a time of their own are runs, or sensors that are read apart.
    timed = {place.keys[:-1] for place, _ in vectors if names_time(place.name)}
    groups: dict[tuple[object, ...], list[_Vector]] = defaultdict(list)
    for place, values in vectors:
        owner = place.keys[:-1] if len(timed) > 1 and place.keys[:-1] in timed else ()
        groups[owner, place.run, len(values)].append((place, values))
    # Runs with no time share the one that stands beside them.
    shared = set()
    for (_, run, length), group in groups.items():
        if run and ((), (), length) in groups and not any(names_time(p.name) for p, _ in group):
            group[:0] = groups[(), (), length]
            shared.add(((), (), length))
    return [group for key, group in groups.items() if key not in shared]


def _sheet(variables: Sequence[_Vector], named: bool) -> Sheet:
    check_shape(1, len(variables))
    places = [place for place, _ in variables]
    uses = Counter(place.name for place in places)
    headers = [": ".join([*p.keys[-2:-1], p.name]) if uses[p.name] > 1 else p.name for p in places]
    columns = [
        Texts.of(chain([header], ("" if cell is None else str(cell) for cell in values)))
        for header, (_, values) in zip(headers, variables, strict=True)
    ]
    owners = listed([*dict.fromkeys(key for place in places for key in place.keys[:1])], 2)
    name = " ".join([owners, *(f"{{{number}}}" for number, _ in places[-1].run)]).strip()
    return Sheet(columns, np.arange(len(columns[0])), name if named else "")


def _variables(node: Any, place: _Place) -> Iterator[_Vector]:
    if isinstance(node, np.ndarray):
        # Objects of MATLAB's own classes come as bytes with named fields.
        if node.dtype.kind in "biufUO" and node.ndim <= 2:
            is_matrix = node.ndim == 2 and node.dtype != object
            yield from _matrix(node, place) if is_matrix else _variables(node.tolist(), place)
    elif isinstance(node, dict):
        yield from _of_mapping(node, place)
    elif not isinstance(node, list):
        yield place, [node]
    elif not any(isinstance(item, _NESTING) for item in node):
        yield place, node
    elif signals := _signals(node):
        yield from _of_mapping(signals, place)
    elif _are_records(node):
        records = [item if isinstance(item, dict) else {} for item in node]
        keys = dict.fromkeys(chain.from_iterable(records))
        check_shape(len(records), len(keys))
        for key in keys:
            yield from _variables([record.get(key) for record in records], place.under(key))
    elif _are_rows(node):
        yield from _matrix(np.array(node, object), place)
    else:
        for number, item in enumerate(node, 1):
            yield from _variables(item, replace(place, run=(*place.run, (number, len(node)))))


def _of_mapping(node: Mapping[Any, Any], place: _Place) -> Iterator[_Vector]:
    names, rows = node.get("columns"), node.get("data")
    if isinstance(names, list) and isinstance(rows, list) and _are_rows([names, *rows]):
        yield from _variables(node.get("index", []), place.under("index"))
        yield from _variables([names, *rows], place)
    elif len(node) >= MIN_ROWS and all(map(is_value, node)):
        # Keyed by time, or by the number of the row as pandas does it.
        if list(node) != list(map(str, range(len(node)))):
            yield _Place(("index",), place.run), list(node)
        yield from _variables(list(node.values()), place)
    else:
        for key, value in node.items():
            yield from _variables(value, place.under(key))


def _signals(items: list[Any]) -> dict[str, Any]:
    """By name, if each is a struct with a name and one series, as dSPACE and Simulink save them."""
    signals = {}
    for item in items:
        fields = (
            {key.lower(): value for key, value in item.items()} if isinstance(item, dict) else {}
        )
        name = fields.get("name", fields.get("label"))
        series = [v for v in fields.values() if isinstance(v, np.ndarray) and len(v) >= MIN_ROWS]
        if not isinstance(name, str) or len(series) != 1:
            return {}
        unit = fields.get("unit")
        signals[
            name.replace('"', "") + (f" ({unit})" if isinstance(unit, str) and unit else "")
        ] = series[0]
    return signals if len(signals) == len(items) else {}


def _are_records(items: list[Any]) -> bool:
    """Each one sample, and not a run with samples of its own."""
    first = next(item for item in items if isinstance(item, _NESTING))
    return isinstance(first, dict) and not any(
        isinstance(value, list | np.ndarray) and len(value) >= MIN_ROWS for value in first.values()
    )


def _are_rows(items: list[Any]) -> bool:
    return all(
        isinstance(item, list)
        and len(item) == len(items[0])
        and not any(isinstance(cell, _NESTING) for cell in item)
        for item in items
    )


def _matrix(cells: np.ndarray, place: _Place) -> Iterator[_Vector]:
    """Its samples lie along the longer side."""
    check_shape(max(cells.shape), min(cells.shape))
    side = "row" if cells.shape[0] < cells.shape[1] else "column"
    for number, values in enumerate(cells if side == "row" else cells.T, 1):
        if len(values) and isinstance(values[0], str) and not is_value(values[0]):
            yield place.under(values[0]), values[1:]
        else:
            yield replace(place, part=f"{side} {number}"), values
