"""Opening a file: from its bytes to sheets, and from those to tables.

The format is told from the file's first bytes, and never from its name.
"""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from physix.errors import InputError
from physix.tables.decoding import NOT_READABLE, decode_lines
from physix.tables.delimited import split_lines
from physix.tables.limits import MAX_BYTES, MAX_UNPACKED_BYTES, check_bytes
from physix.tables.long_tables import widened_if_long
from physix.tables.memory_budget import MemoryBudget
from physix.tables.nested_data import mat_size, read_json, read_mat
from physix.tables.number_cells import COMMA, POINT
from physix.tables.sheet import Sheet
from physix.tables.table import Table
from physix.tables.table_reader import read_tables
from physix.tables.timestamps import DATE_ORDERS
from physix.tables.workbooks import read_ods, read_workbook, read_xlsx
from physix.wording import Note, counted, listed, quoted

DECIMAL_MARKS = {"point": POINT, "comma": COMMA}

# Reading takes at most this many times a file's unpacked size.
_MEMORY_PER_BYTE = 8
# All the threads that are reading files share this.
_MEMORY = MemoryBudget(total=1_600_000_000, small=50_000_000)

# The first bytes of each format. An xlsx or ods workbook is a zip archive.
_ZIP = b"PK\x03\x04"
_XLS = b"\xd0\xcf\x11\xe0"
_MAT = b"MATLAB 5.0 MAT"
_MAT_HDF5 = b"MATLAB 7.3 MAT"

# The members of a plain zip archive that are read.
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log", ".lvm", ".json")
# Any byte but white space and those of UTF-8's byte order mark.
_CONTENT = re.compile(rb"[^\s\xef\xbb\xbf]")


@dataclass(frozen=True)
class Format:
    """The user's answers to what a file can leave ambiguous."""

    decimal: str | None = None
    """One of `DECIMAL_MARKS`."""
    dates: str | None = None
    """One of `DATE_ORDERS`."""
    encoding: str | None = None
    """The encoding of a text file, by any name that Python knows."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise InputError(f"The decimal mark is 'point' or 'comma', not {self.decimal!r}.")
        if self.dates not in (None, *DATE_ORDERS):
            raise InputError(f"The order of dates is 'dmy' or 'mdy', not {self.dates!r}.")
        if self.encoding is None:
            return
        try:
            b"0".decode(self.encoding, errors="replace")
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"There is no encoding {self.encoding!r:.40}. "
                "Give one such as utf-8, cp1251 or shift_jis."
            ) from None


@dataclass(frozen=True, eq=False)
class Document:
    """The tables of one file, or of several that were joined."""

    name: str
    tables: tuple[Table, ...]

    @property
    def sheets(self) -> list[str]:
        """The names of the sheets that hold numbers. Empty for a text file."""
        return list(dict.fromkeys(table.sheet for table in self.tables if table.sheet))

    @property
    def files(self) -> list[str]:
        """The names of the files that were joined. One empty name for a single file."""
        return list(dict.fromkeys(table.file for table in self.tables))


def joined(documents: Sequence[Document]) -> Document:
    """One document from several files that hold runs of the same system."""
    if len(documents) == 1:
        return documents[0]
    if not documents:
        raise InputError("There is no file to read.")
    names = [document.name for document in documents]
    unique_names = []
    tables: list[Table] = []
    for number, document in enumerate(documents, 1):
        name = document.name
        if names.count(name) > 1:
            name = f"{name} ({number})"
        unique_names.append(name)
        tables += [replace(table, file=name) for table in document.tables]
    return Document(listed(unique_names, 3), tuple(tables))


def open_file(path: str | Path, format: Format | None = None) -> Document:
    return open_bytes(read_bytes(Path(path)), Path(path).name, format)


def open_bytes(data: bytes, name: str, format: Format | None = None) -> Document:
    """`name` is used only in messages. Raises InputError if no table can be read."""
    format = format or Format()
    if not _CONTENT.search(data):
        raise InputError(f"{name} is empty.")
    decimal = DECIMAL_MARKS.get(format.decimal or "")
    tables: list[Table] = []
    with _MEMORY.reserved(_MEMORY_PER_BYTE * _checked_unpacked_size(data)):
        sheets = [sheet for sheet in _read_sheets(data, format.encoding) if sheet.columns]
        for sheet in sheets:
            tables += map(widened_if_long, read_tables(sheet, decimal, format.dates))
    if not tables:
        raise InputError(
            f"{name} holds no rows of numbers. It needs a row for each sample, "
            "with a time and a measured value."
        )
    used = {table.sheet for table in tables}
    unused = [quoted(sheet.name) for sheet in sheets if sheet.name not in used]
    if unused:
        note = Note(f"Skipped {counted(len(unused), 'sheet')} with no numbers: {listed(unused)}")
        tables = [replace(table, notes=(*table.notes, note)) for table in tables]
    return Document(name, tuple(tables))


def read_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size, MAX_BYTES, "The file is")
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)  # A pipe states no size, so the read is bounded too.
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _checked_unpacked_size(data: bytes) -> int:
    """The size that the file states, checked against the limits before anything is unpacked."""
    check_bytes(len(data), MAX_BYTES, "The file is")
    with _errors_as_damaged_file():
        if data.startswith(_ZIP):
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            size = sum(member.file_size for member in members)
        elif data.startswith(_MAT):
            size = mat_size(data)
        else:
            size = len(data)
    check_bytes(size, MAX_UNPACKED_BYTES, "Unpacked, the file is")
    return size


def _read_sheets(data: bytes, encoding: str | None) -> list[Sheet]:
    if data.startswith(_MAT_HDF5):
        raise InputError("This is a MATLAB 7.3 file: save it again with save(..., '-v7').")
    with _errors_as_damaged_file():
        if data.startswith(_ZIP):
            return _read_archive(data, encoding)
        if data.startswith(_MAT):
            return read_mat(data)
        if data.startswith(_XLS):
            return read_workbook(data)
    return _read_text(data, encoding)


@contextmanager
def _errors_as_damaged_file() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The readers of these formats share no base class of errors.
        raise InputError(
            "The file is damaged, protected by a password or of a kind that is not read: "
            "export its data as CSV."
        ) from error


def _read_text(data: bytes, encoding: str | None, name: str = "") -> list[Sheet]:
    """Read JSON or delimited text. `name` is that of an archive's member."""
    lines, notes = decode_lines(data, encoding)
    sheets = read_json(lines) or [split_lines(lines)]
    return [
        replace(sheet, name=f"{name} {sheet.name}".strip(), notes=notes + sheet.notes)
        for sheet in sheets
    ]


def _read_archive(data: bytes, encoding: str | None) -> list[Sheet]:
    """Read an xlsx or ods workbook, or else the text files in a zip archive."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if any(member.filename.startswith("xl/") for member in members):
            return read_xlsx(data, archive)
        if "content.xml" in archive.namelist():
            return read_ods(archive)
        texts = [member for member in members if _is_text_file(member)]
        if not texts:
            raise InputError(NOT_READABLE)
        check_bytes(sum(member.file_size for member in texts), MAX_BYTES, "Unpacked, the file is")
        sheets = []
        for member in texts:
            name = PurePosixPath(member.filename).stem
            sheets += _read_text(archive.read(member), encoding, name)
        return sheets


def _is_text_file(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename)
    is_hidden = path.name.startswith(".")
    return member.file_size > 0 and path.suffix.lower() in _TEXT_SUFFIXES and not is_hidden
