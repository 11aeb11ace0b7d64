"""Released names, which now live in `physix.tables` and `physix.lab.measuring`."""

from physix.lab.measuring import Measurements, Selection, measure, read_measurements
from physix.signals.window import Window
from physix.tables import (
    DATE_ORDERS,
    DECIMAL_MARKS,
    MAX_BYTES,
    MAX_ROWS,
    Column,
    Document,
    Format,
    Table,
    open_bytes,
    open_file,
)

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
