"""Reading a laboratory file as it was saved. It knows files, and no physics.

Bytes become sheets of cells (`files`, `splitting`, `logs`), sheets become tables (`cells`,
`stamps`, `layout`, `table`), and tables hold runs (`timing`, `series`).
"""

from physix.tables.document import Document, joined, open_bytes, open_file
from physix.tables.format import DATE_ORDERS, DECIMAL_MARKS, Format
from physix.tables.limits import MAX_BYTES, MAX_ROWS
from physix.tables.table import Column, Table

__all__ = [
    "DATE_ORDERS",
    "DECIMAL_MARKS",
    "MAX_BYTES",
    "MAX_ROWS",
    "Column",
    "Document",
    "Format",
    "Table",
    "joined",
    "open_bytes",
    "open_file",
]
