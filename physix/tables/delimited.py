"""Splitting the lines of a text file, such as a CSV, into a sheet of cells.

The lines are cleaned, and a sample of them chooses the separator. Each line is then *marked*: its
separators are replaced by one control character, which no cell can hold. Marked lines are turned
into columns a block at a time, when their text is first needed.
"""

import re
from collections.abc import Sequence
from functools import cache, partial
from itertools import zip_longest

import numpy as np

from physix.errors import InputError
from physix.tables.data_rows import DataRows, sample_data_rows
from physix.tables.headers import names_time
from physix.tables.irregular_lines import COMMENT_MARK, split_irregular_line
from physix.tables.limits import MAX_LINE_CHARS, TOP_LINES, check_line_length, check_shape
from physix.tables.line_cleaning import (
    with_wrapped_headers_joined,
    without_enclosing_marks,
    without_remarks,
)
from physix.tables.logs import digits_in_named_readings, sheet_of_named_readings, split_off_stamps
from physix.tables.number_cells import is_value
from physix.tables.regular_body import parse_body
from physix.tables.separators import AS_GOOD_SHARE, SPACES, choose_separator, split_cells
from physix.tables.sheet import Sheet
from physix.tables.texts import Texts, sample_of
from physix.wording import quoted

# Stands between the cells of a marked line. Decoding has removed any that the file held.
_CELL_BREAK = "\x1f"
# A line whose first character cannot begin a number.
_NON_NUMERIC_LINE = re.compile(r"\n[ \t]*[^\d\s+.-]")
# A line counts as words if none of this many first cells is a value.
_CELLS_CHECKED = 50


def split_lines(lines: Texts) -> Sheet:
    _check_size(lines)
    lines = with_wrapped_headers_joined(lines)
    stamps, lines = split_off_stamps(lines)
    lines = without_remarks(lines)
    lines = without_enclosing_marks(lines)

    sample = sample_of(lines)
    separator = choose_separator(sample)
    if digits_in_named_readings(sample) >= max(AS_GOOD_SHARE * separator.score, 1):
        return sheet_of_named_readings(lines, stamps)

    comments = {row for row, line in enumerate(lines[:TOP_LINES]) if COMMENT_MARK.match(line)}
    columns = _columns(lines, sample_data_rows(sample, separator.text))
    if stamps:
        columns.insert(0, stamps)
    line_numbers = np.arange(1, len(lines) + 1)
    return Sheet(columns, line_numbers, separator=separator.text, comments=comments)


def _check_size(lines: Texts) -> None:
    check_shape(len(lines))
    longest = 0
    for block in lines.blocks:
        if len(block) > MAX_LINE_CHARS:
            longest = max(longest, *map(len, block.split("\n")))
    check_line_length(longest)


def _columns(lines: Texts, data: DataRows) -> list[Texts]:
    """A block that pandas has parsed is marked and split only if its text is asked for."""
    blocks = lines.blocks
    regular = parse_body(lines, data.separator, data.rows)
    irregular = [index for index in range(len(blocks)) if index not in regular.blocks]
    marked = Texts.from_blocks(_marked(blocks[index], data) for index in irregular)
    marked, width = _with_garbled_lines_joined(marked, data, len(lines))
    check_shape(len(lines), width)
    marked_blocks = dict(zip(irregular, marked.blocks, strict=True))

    @cache
    def columns_of_block(index: int) -> list[str]:
        if index in marked_blocks:
            return _split_into_columns(marked_blocks.pop(index), width)
        return _split_into_columns(_marked(blocks[index], data), width)

    def block_of_column(column: int, index: int) -> str:
        return columns_of_block(index)[column]

    return [
        Texts(
            block=partial(block_of_column, column),
            length=len(lines),
            parsed=regular.values.get(column, {}),
            notation=regular.notations.get(column, ""),
        )
        for column in range(width)
    ]


def _split_into_columns(marked_block: str, width: int) -> list[str]:
    """A block of cells for each of at least `width` columns."""
    rows = [line.split(_CELL_BREAK) for line in marked_block.split("\n")]
    columns = ["\n".join(cells) for cells in zip_longest(*rows, fillvalue="")]
    blank_column = "\n" * (len(rows) - 1)
    return columns + [blank_column] * (width - len(columns))


def _marked(block: str, data: DataRows) -> str:
    """The block with `_CELL_BREAK` between the cells of each line."""
    is_plain = '"' not in block and not _NON_NUMERIC_LINE.search(f"\n{block}")
    if is_plain and data.separator != SPACES:
        return block.replace(data.separator, _CELL_BREAK)
    marked = []
    for line in block.split("\n"):
        marked_line = _CELL_BREAK.join(split_cells(line, data.separator))
        # A blank line passes this test too, and so is left as it is.
        opens_with_number = line.lstrip()[:1] in "0123456789-+."
        if not opens_with_number:
            width = marked_line.count(_CELL_BREAK) + 1
            if width != data.width or COMMENT_MARK.match(line):
                marked_line = _CELL_BREAK.join(split_irregular_line(line, data))
        marked.append(marked_line)
    return "\n".join(marked)


def _with_garbled_lines_joined(
    marked: Texts, data: DataRows, total_lines: int
) -> tuple[Texts, int]:
    """Turn each garbled row into one cell of text. Also returns the width of the widest line.

    A row is garbled if two lines ran together, or a cell was lost between spaces. Nothing then
    tells which column each of its values belongs to.
    """
    widths = np.fromiter((line.count(_CELL_BREAK) + 1 for line in marked), np.int32, len(marked))
    top_rows = [line.split(_CELL_BREAK) for line in marked[:TOP_LINES]]
    word_rows = [row for row in top_rows if not any(map(is_value, row[:_CELLS_CHECKED]))]
    header_width = max(map(len, word_rows), default=0)
    if data.separator == "," and 1 < header_width < data.width and _name_a_time(word_rows):
        _check_for_decimal_commas(marked, header_width)

    is_suspect = widths > max(data.width, header_width)
    # Where many rows are wider, they hold a second run that ends early.
    if is_suspect.sum() > max(0.1 * total_lines, 1):
        is_suspect[:] = False
    if data.separator == SPACES:
        is_suspect |= widths < data.width

    garbled = {}
    for row in np.flatnonzero(is_suspect).tolist():
        cells = marked[row].split(_CELL_BREAK)
        if is_value(cells[0]) and is_value(cells[-1]):
            garbled[row] = f"{data.separator.join(cells)} …"
            widths[row] = 1
    if garbled:
        marked = Texts.of(garbled.get(row, line) for row, line in enumerate(marked))
    return marked, int(widths.max())


def _name_a_time(rows: Sequence[Sequence[str]]) -> bool:
    """This tells a header from a message that has a comma in it."""
    return any(names_time(cell.strip()) for row in rows for cell in row)


def _check_for_decimal_commas(marked: Sequence[str], header_width: int) -> None:
    """Refuse rows such as `0,5,1,25` under `t,x`, which are wider than it and have no point."""
    rows = [line.split(_CELL_BREAK) for line in sample_of(marked)]
    wide = [row for row in rows if len(row) > header_width and row[-1].strip()]
    if wide and not any("." in cell for row in wide for cell in row):
        raise InputError(
            f"The header names {header_width} columns, but {quoted(','.join(wide[0]))} has "
            f"{len(wide[0])}: commas seem to be both separator and decimal mark. "
            "Export the file with semicolons or tabs."
        )
