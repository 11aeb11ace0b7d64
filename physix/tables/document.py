"""Opening a file: its bytes to sheets, and those to tables. Its kind is told from its content."""

import io
import re
import zipfile
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path, PurePosixPath

from charset_normalizer import from_bytes

from physix.errors import InputError
from physix.tables.cells import COMMA, POINT
from physix.tables.containers import (
    mat_size,
    read_json,
    read_mat,
    read_ods,
    read_workbook,
    read_xlsx,
)
from physix.tables.delimited import split_lines
from physix.tables.long_tables import widened_if_long
from physix.tables.sheet import (
    MAX_BYTES,
    MAX_UNPACKED_BYTES,
    MEMORY_PER_BYTE,
    READING_MEMORY,
    SMALL_READ_MEMORY,
    MemoryBudget,
    Sheet,
    Texts,
    check_bytes,
)
from physix.tables.table import Table, read_tables
from physix.tables.timestamps import DATE_ORDERS
from physix.wording import Note, counted, listed, quoted

DECIMAL_MARKS = {"point": POINT, "comma": COMMA}

MEMORY = MemoryBudget(READING_MEMORY, SMALL_READ_MEMORY)

_ZIP, _XLS, _MAT, _MAT_HDF5 = (
    b"PK\x03\x04",
    b"\xd0\xcf\x11\xe0",
    b"MATLAB 5.0 MAT",
    b"MATLAB 7.3 MAT",
)
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log", ".lvm", ".json")

# With other scripts among them, a lone ° or µ is taken for a letter of one of those.
_UNICODE, _WESTERN = ["utf_32", "utf_16", "utf_8"], ["cp1252", "latin_1"]
# Numbers that are stored as bytes hold a few NULs in a row. UTF-16 holds fewer, and padding more.
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1e\x7f]|(?<!\0)\0{4,15}(?!\0)")
# A terminal's colours, the NULs that loggers pad with after a power cut, and DOS's Ctrl-Z.
_COLOUR, _UNSEEN = re.compile(rb"\x1b\[[\d;]*m"), b"\0\x1a\x1b\x1f"
_HEAD_BYTES = 65_536
_NOT_READABLE = (
    "The file is not text or a workbook: export its data from its program as CSV or xlsx."
)


@dataclass(frozen=True)
class Format:
    """Settles what a file can leave ambiguous."""

    decimal: str | None = None
    """One of `DECIMAL_MARKS`."""
    dates: str | None = None
    """One of `DATE_ORDERS`."""
    encoding: str | None = None
    """Of a text file, by any name that Python knows."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise InputError(f"The decimal mark is 'point' or 'comma', not {self.decimal!r}.")
        if self.dates not in (None, *DATE_ORDERS):
            raise InputError(f"The order of dates is 'dmy' or 'mdy', not {self.dates!r}.")
        try:
            b"0".decode("utf-8" if self.encoding is None else self.encoding, errors="replace")
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"There is no encoding {self.encoding!r:.40}. "
                "Give one such as utf-8, cp1251 or shift_jis."
            ) from None


@dataclass(frozen=True, eq=False)
class Document:
    name: str
    tables: tuple[Table, ...]

    @property
    def sheets(self) -> list[str]:
        """The names of those that hold numbers. Empty for a text file."""
        return list(dict.fromkeys(table.sheet for table in self.tables if table.sheet))

    @property
    def files(self) -> list[str]:
        """The names of those that were joined. One empty name for a single file."""
        return list(dict.fromkeys(table.file for table in self.tables))


def joined(documents: Sequence[Document]) -> Document:
    """Several files as runs of one system, numbered through all of them."""
    if len(documents) == 1:
        return documents[0]
    if not documents:
        raise InputError("There is no file to read.")
    names = [document.name for document in documents]
    # A class hands in many a data.csv.
    names = [
        f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names, 1)
    ]
    tables = (
        replace(table, file=name)
        for name, document in zip(names, documents, strict=True)
        for table in document.tables
    )
    return Document(listed(names, 3), tuple(tables))


def open_file(path: str | Path, format: Format | None = None) -> Document:
    return open_bytes(read_bytes(Path(path)), Path(path).name, format)


def open_bytes(data: bytes, name: str, format: Format | None = None) -> Document:
    """Its kind is told from its content, never from `name`."""
    format = format or Format()
    if not re.search(rb"[^\s\xef\xbb\xbf]", data):
        raise InputError(f"{name} is empty.")
    decimal = DECIMAL_MARKS.get(format.decimal or "")
    with MEMORY.reserved(MEMORY_PER_BYTE * _unpacked_size(data)):
        sheets = [sheet for sheet in _read_sheets(data, format.encoding) if sheet.columns]
        read = (table for sheet in sheets for table in read_tables(sheet, decimal, format.dates))
        tables = [*map(widened_if_long, read)]
    if not tables:
        raise InputError(
            f"{name} holds no rows of numbers. It needs a row for each sample, "
            "with a time and a measured value."
        )
    if bare := [quoted(s.name) for s in sheets if s.name not in {t.sheet for t in tables}]:
        note = Note(f"Skipped {counted(len(bare), 'sheet')} with no numbers: {listed(bare)}")
        tables = [replace(table, notes=(*table.notes, note)) for table in tables]
    return Document(name, tuple(tables))


def read_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size, MAX_BYTES, "The file is")
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)  # A pipe states no size.
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _unpacked_size(data: bytes) -> int:
    """Checked against the limits, with nothing unpacked yet."""
    check_bytes(len(data), MAX_BYTES, "The file is")
    with _refusing_damage():
        if data.startswith(_ZIP):
            size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        else:
            size = mat_size(data) if data.startswith(_MAT) else len(data)
    check_bytes(size, MAX_UNPACKED_BYTES, "Unpacked, the file is")
    return size


def _read_sheets(data: bytes, encoding: str | None) -> list[Sheet]:
    if data.startswith(_MAT_HDF5):
        raise InputError("This is a MATLAB 7.3 file: save it again with save(..., '-v7').")
    if not data.startswith((_ZIP, _XLS, _MAT)):
        return _text_sheets(data, encoding)
    with _refusing_damage():
        if data.startswith(_ZIP):
            return _archive(data, encoding)
        return read_mat(data) if data.startswith(_MAT) else read_workbook(data)


@contextmanager
def _refusing_damage() -> Iterator[None]:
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
    data, notes = _as_utf8(data, encoding)
    head = data[:_HEAD_BYTES].decode(errors="ignore")
    if len(_CONTROL.findall(head)) > 0.03 * len(head.replace("\0", "")) or head.startswith("%PDF"):
        raise InputError(_NOT_READABLE)
    lines = _lines(data)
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
            raise InputError(_NOT_READABLE)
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


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, tuple[Note, ...]]:
    """Not a string, which one wide character makes twice or four times the size of its file."""
    if encoding:
        return data.decode(encoding, errors="replace").encode(errors="replace"), ()
    # Columns of digits are no prose, so it looks at one character, and takes what decodes.
    found = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=inf,
        cp_isolation=_UNICODE + _WESTERN,
        preemptive_behaviour=False,
    ).best()
    if found is None:
        raise InputError(_NOT_READABLE)
    note = f"The file is not UTF-8 and was read as {found.encoding}, which affects only its labels"
    utf8 = data if found.encoding == "utf_8" else found.output()
    return utf8, (Note(note, ("encoding",)),) if found.encoding in _WESTERN else ()


def _lines(utf8: bytes) -> Texts:
    if BOM_UTF8[:1] in utf8:  # One byte is found far faster than three.
        utf8 = utf8.replace(BOM_UTF8, b"")
    if b"\x1b" in utf8:
        utf8 = _COLOUR.sub(b"", utf8)
    if any(byte in utf8 for byte in _UNSEEN):
        utf8 = utf8.translate(None, _UNSEEN)
    if b"\r" in utf8:
        utf8 = utf8.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return Texts.from_utf8(memoryview(utf8)[: len(utf8) - utf8.endswith(b"\n")])
