"""Removing from a text file's lines what would hide its cells: wrapping, remarks and brackets.

The number of lines never changes, so that messages can name a line of the original file.
"""

import re

from physix.tables.limits import TOP_LINES
from physix.tables.number_cells import is_value
from physix.tables.texts import BLOCK, Texts, sample_of

# A line that ends inside a quoted cell: `t,"Water`.
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t])"[^"]*$')
_MAX_WRAPPED_LINES = 12

_ROW_WITH_REMARK = re.compile(
    # A row of numbers, which is captured.
    r"(?m)^([ \t]*[-+.\d][-+.,;:\d \teE]*[\d.])[ \t]*+"
    # Then `# lid off`, though not a spreadsheet's `#N/A` or `#DIV/0!`.
    r"(?:#(?!N/A|[A-Z/0]+[!?]|#)"
    # Or `// lid off`, or ` % lid off`.
    r"|//|(?<=\s)% +(?=[^\W\d])"
    # Or ` (lid off)` at the end of the line.
    r"|(?<=\s)\((?=[^\W\d]{3}[^\n,;\t]*\) *$))[^\n]*"
)
# A block with none of these has no remark, and need not be searched.
_REMARK_MARKS = ("#", "//", "% ", " (")

# `(1, 2)`, `[1, 2]` or `| 1 | 2 |`.
_ENCLOSED_ROW = re.compile(r"\s*(?:\(.*\)|\[.*\]|\|.*\|)\s*")
# A whole row in one pair of quotes: `"1,2"`.
_QUOTED_ROW = re.compile(r'"[^",;\t]*[,;\t][^"]*"')


def with_wrapped_headers_joined(lines: Texts) -> Texts:
    """Join the lines of a quoted header that holds line breaks, and leave blank lines behind."""
    top = lines[:BLOCK]
    for first in range(min(len(top), TOP_LINES)):
        if _has_unpaired_quote(top[first]) and _OPEN_QUOTE.search(top[first]):
            _join_until_closed(top, first)
    return Texts.from_blocks(["\n".join(top), *lines.blocks[1:]])


def _join_until_closed(lines: list[str], first: int) -> None:
    """Changes `lines` in place, if the quote that opens on line `first` is closed soon."""
    for last in range(first + 1, min(len(lines), first + _MAX_WRAPPED_LINES)):
        joined = " ".join(lines[first : last + 1])
        if not _has_unpaired_quote(joined):
            blanks = [""] * (last - first)
            lines[first : last + 1] = [joined, *blanks]
            return


def _has_unpaired_quote(line: str) -> bool:
    return line.count('"') % 2 == 1


def without_remarks(lines: Texts) -> Texts:
    """Remove a comment that follows a row's last number, and keep the row."""
    blocks = []
    for block in lines.blocks:
        if any(mark in block for mark in _REMARK_MARKS):
            block = _ROW_WITH_REMARK.sub(r"\1", block)
        blocks.append(block)
    return Texts.from_blocks(blocks)


def without_enclosing_marks(lines: Texts) -> Texts:
    """Remove what surrounds whole rows: quotes, a tuple's brackets or a Markdown table's bars."""
    sample = sample_of(lines)
    # A spreadsheet that took each line for one cell saves it in quotes, header and all.
    if sample and all(map(_QUOTED_ROW.fullmatch, sample)) and not is_value(sample[0]):
        return Texts.of(line.strip('"') for line in lines)
    enclosed = [line for line in sample if _ENCLOSED_ROW.fullmatch(line)]
    if 2 * len(enclosed) <= len(sample):
        return lines
    return Texts.of(line.strip()[1:-1] if _ENCLOSED_ROW.fullmatch(line) else line for line in lines)
