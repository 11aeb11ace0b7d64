"""Spreadsheets to sheets: xlsx, xlsb, xls and ODS.

calamine is quick, but loads a sheet as a full rectangle, which one far-off cell makes huge.
"""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from physix.tables.limits import check_shape
from physix.tables.sheet import Sheet, sheet_of
from physix.tables.splitting import split_lines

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
        return _sheets((name, _rows(workbook.get_sheet_by_name(name))) for name in names)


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
        return _sheets((sheet.title, sheet.values) for sheet in sheets)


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


def _sheets(books: Iterable[tuple[str, Rows]]) -> list[Sheet]:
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


def _numbered(rows: Rows) -> Iterator[tuple[int, list[str]]]:
    closed = 0
    for line, row in filter(itemgetter(1), enumerate(rows, 1)):
        cells = ["" if cell is None else str(cell) for cell in row]
        if cells[0].startswith(_GAP) and cells[0][1:].isdecimal():
            closed += int(cells[0][1:]) - 1
        else:
            yield line + closed, cells
