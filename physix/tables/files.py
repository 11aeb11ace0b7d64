"""A file's bytes to sheets. Its kind is told from its content."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from physix.errors import InputError
from physix.tables.decoding import FOREIGN, decode
from physix.tables.limits import MAX_BYTES, MAX_UNPACKED_BYTES, check_bytes
from physix.tables.nested import mat_size, read_json, read_mat
from physix.tables.sheet import Sheet
from physix.tables.splitting import split_lines
from physix.tables.workbooks import read_ods, read_workbook, read_xlsx

_ZIP, _XLS, _MAT, _MAT_HDF5 = (
    b"PK\x03\x04",
    b"\xd0\xcf\x11\xe0",
    b"MATLAB 5.0 MAT",
    b"MATLAB 7.3 MAT",
)
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log", ".lvm", ".json")


def read_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size, MAX_BYTES, "The file is")
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)  # A pipe states no size.
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def unpacked_size(data: bytes) -> int:
    """Checked against the limits, with nothing unpacked yet."""
    check_bytes(len(data), MAX_BYTES, "The file is")
    with _damage_named():
        if data.startswith(_ZIP):
            size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        else:
            size = mat_size(data) if data.startswith(_MAT) else len(data)
    check_bytes(size, MAX_UNPACKED_BYTES, "Unpacked, the file is")
    return size


def read_sheets(data: bytes, encoding: str | None) -> list[Sheet]:
    if data.startswith(_MAT_HDF5):
        raise InputError("This is a MATLAB 7.3 file: save it again with save(..., '-v7').")
    if not data.startswith((_ZIP, _XLS, _MAT)):
        return _text_sheets(data, encoding)
    with _damage_named():
        if data.startswith(_ZIP):
            return _archive(data, encoding)
        return read_mat(data) if data.startswith(_MAT) else read_workbook(data)


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The readers of these formats share no base class of errors.
        raise InputError(
            "The file is damaged, protected by a password or of a kind that is not read: "
            "export its data as CSV."
        ) from error


def _text_sheets(data: bytes, encoding: str | None, name: str = "") -> list[Sheet]:
    lines, notes = decode(data, encoding)
    return [
        replace(sheet, name=f"{name} {sheet.name}".strip(), notes=notes + sheet.notes)
        for sheet in read_json(lines) or [split_lines(lines)]
    ]


def _archive(data: bytes, encoding: str | None) -> list[Sheet]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if any(member.filename.startswith("xl/") for member in members):
            return read_xlsx(data, archive)
        if "content.xml" in archive.namelist():
            return read_ods(archive)
        texts = [m for m in members if m.file_size and _is_text(PurePosixPath(m.filename))]
        if not texts:
            raise InputError(FOREIGN)
        check_bytes(sum(member.file_size for member in texts), MAX_BYTES, "Unpacked, the file is")
        return [
            sheet
            for member in texts
            for sheet in _text_sheets(
                archive.read(member), encoding, PurePosixPath(member.filename).stem
            )
        ]


def _is_text(path: PurePosixPath) -> bool:
    return path.suffix.lower() in _TEXT_SUFFIXES and not path.name.startswith(".")
