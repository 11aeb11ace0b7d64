"""A file's bytes to sheets: text, a workbook, or a zip of text files as phyphox exports."""

import io
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from physix.errors import InputError
from physix.tables.decoding import decode
from physix.tables.limits import MAX_BYTES, MAX_UNPACKED_BYTES, check_bytes, check_shape
from physix.tables.sheet import Sheet
from physix.tables.splitting import split_text

_ZIP = b"PK\x03\x04"
_XLS = b"\xd0\xcf\x11\xe0"
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log", ".lvm")
_DAMAGED = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})\d+"[^>/]*>')
_ROW_NUMBER = re.compile(rb'<row r="(\d{1,9})"[^>/]*>')


def read_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size, MAX_BYTES, "The file is")
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)  # A pipe states no size.
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_sheets(data: bytes, encoding: str | None) -> list[Sheet]:
    check_bytes(len(data), MAX_BYTES, "The file is")
    if not data.startswith((_ZIP, _XLS)):
        return [_text_sheet(data, encoding)]
    try:
        return _archive(data, encoding) if data.startswith(_ZIP) else _workbook(data)
    except InputError:
        raise
    except _DAMAGED as error:
        raise InputError(
            "The workbook or archive is damaged, or protected by a password. "
            "Save it again, or export it as CSV."
        ) from error


def _text_sheet(data: bytes, encoding: str | None, name: str = "") -> Sheet:
    text, notes = decode(data, encoding)
    sheet = split_text(text)
    return Sheet(sheet.columns, sheet.lines, name, notes=notes + sheet.notes)


def _archive(data: bytes, encoding: str | None) -> list[Sheet]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        check_bytes(sum(m.file_size for m in members), MAX_UNPACKED_BYTES, "Unpacked, the file is")
        if any(member.filename.startswith("xl/") for member in members):
            _check_extent(archive)
            return _workbook(data)
        texts = [member for member in members if _is_text(PurePosixPath(member.filename))]
        if not texts:
            raise InputError("The file is neither an xlsx workbook nor a zip of CSV files.")
        check_bytes(sum(member.file_size for member in texts), MAX_BYTES, "Unpacked, the file is")
        return [
            _text_sheet(archive.read(m), encoding, PurePosixPath(m.filename).stem) for m in texts
        ]


def _is_text(path: PurePosixPath) -> bool:
    return path.suffix.lower() in _TEXT_SUFFIXES and not path.name.startswith(".")


def _check_extent(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one stray far-off cell could exhaust memory."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            xml = archive.read(name)
            last = _ROW_NUMBER.match(xml, xml.rfind(b"<row ", 0, xml.rfind(b"</c>")))
            widths = map(_column_number, set(_FILLED_CELL.findall(xml)))
            check_shape(int(last[1]) if last else 1, max(widths, default=1))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _workbook(data: bytes) -> list[Sheet]:
    sheets, cells = [], 0
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        for entry in workbook.sheets_metadata:
            if entry.typ == SheetTypeEnum.WorkSheet:
                sheet = workbook.get_sheet_by_name(entry.name)
                cells += sheet.height * sheet.width
                check_shape(sheet.height, sheet.width, cells)
                sheets.append(_worksheet(sheet))
    return sheets


def _worksheet(sheet: CalamineSheet) -> Sheet:
    rows = sheet.to_python(skip_empty_area=False)
    columns = [list(map(str, column)) for column in zip(*rows, strict=True)]
    if len(columns) == 1:
        # A CSV that was opened with the wrong separator and saved as a workbook.
        text = split_text("\n".join(columns[0]))
        return Sheet(text.columns, text.lines, sheet.name, notes=text.notes)
    return Sheet(columns, np.arange(1, len(rows) + 1), sheet.name, typed=True)
