"""A measured file, read once into tables that any choice of columns can be taken from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from physix.errors import InputError
from physix.tables.budget import MemoryBudget
from physix.tables.files import read_bytes, read_sheets, unpacked_size
from physix.tables.format import DECIMAL_MARKS, Format
from physix.tables.limits import MEMORY_PER_BYTE, READING_MEMORY, SLIGHT_MEMORY
from physix.tables.table import Table, read_tables
from physix.wording import Remark, counted, listed, quoted

MEMORY = MemoryBudget(READING_MEMORY, SLIGHT_MEMORY)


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
    with MEMORY.reserved(MEMORY_PER_BYTE * unpacked_size(data)):
        sheets = [sheet for sheet in read_sheets(data, format.encoding) if sheet.columns]
        tables = [t for sheet in sheets for t in read_tables(sheet, decimal, format.dates)]
    if not tables:
        raise InputError(
            f"{name} holds no rows of numbers. It needs a row for each sample, "
            "with a time and a measured value."
        )
    if bare := [quoted(s.name) for s in sheets if s.name not in {t.sheet for t in tables}]:
        note = Remark(f"Skipped {counted(len(bare), 'sheet')} with no numbers: {listed(bare)}")
        tables = [replace(table, notes=(*table.notes, note)) for table in tables]
    return Document(name, tuple(tables))
