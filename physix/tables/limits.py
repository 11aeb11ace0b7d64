"""How much a measured file may hold. Each limit is checked before the work that it bounds."""

from physix.errors import InputError

MAX_BYTES = 100_000_000
# A workbook spends about four times the bytes of a CSV on the same cells.
MAX_UNPACKED_BYTES = 400_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 20_000_000
MAX_LINE_CHARS = 50_000
MAX_TABLES = 1_000

# Reading takes at most this many times a file's unpacked size. Large reads share the total.
MEMORY_PER_BYTE = 8
READING_MEMORY, SLIGHT_MEMORY = 1_600_000_000, 50_000_000

# Fewer rows than this leave nothing to check a law with, after its constants are fitted.
MIN_ROWS = 5


def check_bytes(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{what} {-(-size // 10**5) / 10:,g} MB, and the limit is {limit / 1e6:,.0f} MB. "
            "Export a shorter stretch, or fewer columns."
        )


def check_shape(rows: int, columns: int = 1, cells: int = 0) -> None:
    """`cells` counts those of all sheets so far, where there are several."""
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (max(rows * columns, cells), MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"The file has {count:,} {what}, and the limit is {limit:,}. "
                "Export a shorter stretch, or fewer columns."
            )


def check_line_length(longest: int) -> None:
    if longest > MAX_LINE_CHARS:
        raise InputError(
            f"A line has {longest:,} characters, and the limit is {MAX_LINE_CHARS:,}. "
            "The file needs a line for each sample."
        )
