"""The limits on the size of a file, and the checks that enforce them."""

from physix.errors import InputError

MAX_BYTES = 100_000_000
# A workbook spends about four times the bytes of a CSV on the same cells.
MAX_UNPACKED_BYTES = 400_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 20_000_000
MAX_LINE_CHARS = 50_000
MAX_TABLES = 1_000

# Fewer rows than this leave nothing to check a law with, after its constants are fitted.
MIN_ROWS = 5
# A header is looked for among this many first lines.
TOP_LINES = 150

_REMEDY = "Export a shorter stretch, or fewer columns."


def check_bytes(size: int, limit: int, what: str) -> None:
    """`what` opens the error message, as in "The file is"."""
    if size > limit:
        # Rounded up to a tenth, so that the size shown is above the limit too.
        megabytes = -(-size // 10**5) / 10
        raise InputError(
            f"{what} {megabytes:,g} MB, and the limit is {limit / 1e6:,.0f} MB. {_REMEDY}"
        )


def check_shape(rows: int, columns: int = 1) -> None:
    _check_count(rows, MAX_ROWS, "rows")
    _check_count(columns, MAX_COLUMNS, "columns")
    check_cell_count(rows * columns)


def check_cell_count(cells: int) -> None:
    _check_count(cells, MAX_CELLS, "cells")


def _check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"The file has {count:,} {what}, and the limit is {limit:,}. {_REMEDY}")


def check_table_count(tables: int) -> None:
    if tables > MAX_TABLES:
        raise InputError(f"The file has {tables:,} tables, and the limit is {MAX_TABLES:,}.")


def check_line_length(longest: int) -> None:
    if longest > MAX_LINE_CHARS:
        raise InputError(
            f"A line has {longest:,} characters, and the limit is {MAX_LINE_CHARS:,}. "
            "The file needs a line for each sample."
        )
