"""Reading a laboratory file as it was saved.

Bytes become sheets of cells (`files`, `splitting`, `logs`), sheets become tables (`cells`,
`stamps`, `layout`, `table`), and a selection takes one run from them (`timing`, `series`,
`guessing`, `choosing`), which `measurements` cuts to a window and thins.
"""

from physix.problems.measured.document import Document, open_bytes, open_file
from physix.problems.measured.limits import MAX_BYTES, MAX_ROWS
from physix.problems.measured.measurements import Measurements, measure, read_measurements
from physix.problems.measured.selection import DATE_ORDERS, DECIMAL_MARKS, Format, Selection
from physix.problems.measured.table import Column, Table
from physix.problems.measured.window import Window

__all__ = [
    "DATE_ORDERS",
    "DECIMAL_MARKS",
    "MAX_BYTES",
    "MAX_ROWS",
    "Column",
    "Document",
    "Format",
    "Measurements",
    "Selection",
    "Table",
    "Window",
    "measure",
    "open_bytes",
    "open_file",
    "read_measurements",
]
