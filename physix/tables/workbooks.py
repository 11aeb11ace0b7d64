"""Reading spreadsheets (xlsx, xls and ods) into sheets of text.

The calamine library is quick, but loads a sheet as a full rectangle, which one far-off cell makes
huge. So a sparse xlsx file goes to openpyxl, and an ods file has its blank stretches shortened.
"""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from physix.tables.delimited import split_lines
from physix.tables.limits import check_cell_count, check_shape
from physix.tables.sheet import Sheet, sheet_of

Rows = Iterable[Sequence[object]]

# In xlsx, a filled cell opens as `<c r="AB12">`. This captures its column, `AB`.
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})\d+"[^>/]*>')
# This captures the row, `12`, of the last filled cell.
_LAST_FILLED_ROW = re.compile(rb'(?s).* r="[A-Z]{1,3}(\d{1,9})"[^>/]*>')
# A rectangle of this many cells takes 3 MB, however sparse it is.
_HARMLESS_CELLS = 100_000

# In ods, a row or cell may have a repeat count, such as `number-rows-repeated="1000"`.
_REPEAT_COUNT = re.compile(rb'number-(rows|columns)-repeated="(\d{1,18})"')
# A blank row that is repeated 100 times or more. This captures the count.
_BLANK_ROWS = re.compile(
    rb'<table:table-row [^<>]*?number-rows-repeated="(\d{3,9})"[^<>]*?'
    rb"(?:/>|>(?:\s*<table:table-cell[^<>]*/>)*\s*</table:table-row>)"
)
# The count of a blank cell that is repeated 100 times or more.
_BLANK_CELL_COUNT = re.compile(rb'(?<=number-columns-repeated=")\d{3,}(?="[^<>]*/>)')
# Blank rows are replaced by one row that holds this private-use character and their count.
_GAP_MARK = "\ue000"
_GAP_ROW = (
    f'<table:table-row><table:table-cell office:value-type="string"><text:p>{_GAP_MARK}\\1</text:p>'
    "</table:table-cell></table:table-row>"
).encode()

_EXCEL_DAY_ZERO = datetime(1899, 12, 31)


def read_workbook(data: bytes) -> list[Sheet]:
    """Read any kind of workbook with calamine."""
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        names = [
            sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
        ]
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        return _sheets((sheet.name, _calamine_rows(sheet)) for sheet in sheets)


def _calamine_rows(sheet: CalamineSheet) -> Rows:
    """The rows, with the empty columns on the left that calamine leaves out."""
    if sheet.start is None:
        return ()
    _, first_column = sheet.start
    margin = [""] * first_column
    return ([*margin, *row] for row in sheet.iter_rows())


def read_xlsx(data: bytes, archive: zipfile.ZipFile) -> list[Sheet]:
    """`archive` is `data`, opened."""
    names = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/.*\.xml", name)]
    if not any(_is_sparse(archive.read(name)) for name in names):
        return read_workbook(data)
    import openpyxl  # It reads row by row, at a quarter of the speed.

    with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()
        return _sheets((sheet.title, sheet.values) for sheet in workbook.worksheets)


def _is_sparse(xml: bytes) -> bool:
    """Whether the rectangle around a worksheet's filled cells is mostly empty, and large."""
    last_row = _LAST_FILLED_ROW.match(xml)
    height = int(last_row[1]) if last_row else 0
    columns = {cell[1] for cell in _FILLED_CELL.finditer(xml)}
    width = max(map(_column_number, columns), default=0)
    # A filled cell takes at least twenty bytes, so this allows four cells for each filled one.
    return height * width > _HARMLESS_CELLS + len(xml) / 5


def _column_number(letters: bytes) -> int:
    """1 for `A`, and 27 for `AA`."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def read_ods(archive: zipfile.ZipFile) -> list[Sheet]:
    """Read a copy of the workbook in which long blank stretches are shortened."""
    xml = _BLANK_ROWS.sub(_GAP_ROW, archive.read("content.xml"))
    xml = _BLANK_CELL_COUNT.sub(b"100", xml)
    most_repeats = {b"rows": 1, b"columns": 1}
    for match in _REPEAT_COUNT.finditer(xml):
        axis, count = match.groups()
        most_repeats[axis] = max(most_repeats[axis], int(count))
    check_shape(most_repeats[b"rows"], most_repeats[b"columns"])

    shortened = io.BytesIO()
    with zipfile.ZipFile(shortened, "w") as copy:
        copy.writestr("content.xml", xml)
        for name in ("mimetype", "META-INF/manifest.xml"):
            copy.writestr(name, archive.read(name))
    return read_workbook(shortened.getvalue())


def _sheets(worksheets: Iterable[tuple[str, Rows]]) -> list[Sheet]:
    sheets = []
    total_cells = 0
    for name, rows in worksheets:
        sheet = sheet_of(_numbered_rows(rows), name)
        total_cells += len(sheet.lines) * len(sheet.columns)
        check_cell_count(total_cells)
        if len(sheet.columns) == 1:
            # It may be a CSV that was opened with the wrong separator and saved as a workbook.
            split = split_lines(sheet.columns[0])
            sheet = replace(split, name=name, lines=sheet.lines[split.lines - 1])
        sheets.append(sheet)
    return sheets


def _numbered_rows(rows: Rows) -> Iterator[tuple[int, list[str]]]:
    """Yield each row as text, with the number that it had before blank rows were removed."""
    removed_rows = 0
    for line, row in enumerate(rows, 1):
        if not row:
            continue
        cells = list(map(_cell_text, row))
        if cells[0].startswith(_GAP_MARK) and cells[0][1:].isdecimal():
            removed_rows += int(cells[0][1:]) - 1
        else:
            yield line + removed_rows, cells


def _cell_text(cell: object) -> str:
    # Excel stores a duration of more than 24 hours as a date early in 1900.
    if isinstance(cell, date) and cell.year == 1900 and cell.month <= 2:
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        return str(moment - _EXCEL_DAY_ZERO)
    return "" if cell is None else str(cell)
