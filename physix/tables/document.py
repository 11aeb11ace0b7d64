"""A measured file, read once into tables that any choice of columns can be taken from."""

import re
from dataclasses import dataclass
from pathlib import Path

from physix.errors import InputError
from physix.tables.files import read_bytes, read_sheets
from physix.tables.format import DECIMAL_MARKS, Format
from physix.tables.table import Table, read_tables


@dataclass(frozen=True, eq=False)
class Document:
    name: str
    tables: tuple[Table, ...]

    @property
    def sheets(self) -> list[str]:
        """The names of those that hold numbers. Empty for a text file."""
        return list(dict.fromkeys(table.sheet for table in self.tables if table.sheet))


def open_file(path: str | Path, format: Format | None = None) -> Document:
    return open_bytes(read_bytes(Path(path)), Path(path).name, format)


def open_bytes(data: bytes, name: str, format: Format | None = None) -> Document:
    """Its kind is told from its content, never from `name`."""
    format = format or Format()
    if not re.search(rb"[^\s\xef\xbb\xbf]", data):
        raise InputError(f"{name} is empty.")
    decimal = DECIMAL_MARKS.get(format.decimal or "")
    sheets = read_sheets(data, format.encoding)
    tables = [t for sheet in sheets for t in read_tables(sheet, decimal, format.dates)]
    if not tables:
        raise InputError(
            f"{name} holds no rows of numbers. It needs a row for each sample, "
            "with a time and a measured value."
        )
    return Document(name, tuple(tables))
