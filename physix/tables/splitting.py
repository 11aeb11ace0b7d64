"""Text to cells. The separator is the one under which the most digits form whole values."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from operator import methodcaller

import numpy as np

from physix.errors import InputError
from physix.tables.cells import is_value
from physix.tables.headers import names_time
from physix.tables.limits import check_line_length, check_shape
from physix.tables.logs import keyed_digits, keyed_sheet, take_stamps
from physix.tables.naming import SPACES, Body, names_in
from physix.tables.sheet import Sheet
from physix.tables.texts import BLOCK, Texts, sample_of
from physix.wording import quoted

# In order of preference. A comma with a space can stand between numbers with decimal commas.
SEPARATORS = ("\t", ";", "|", ",", ", ", SPACES)
# Stands between cells once quotes and separators are dealt with. Decoding leaves none.
_BREAK = "\x1f"
# A header is looked for among this many lines.
_TOP = 150
# Not a spreadsheet's #N/A, nor a column that is headed # or %.
_COMMENT = re.compile(r"^\s*(#+(?!N/A|[A-Z/0]+[!?])|//+|%+|!)(?![#%]|\s*[,;])[ ]*")
_ENCLOSED = re.compile(r"\s*(?:\(.*\)|\[.*\]|\|.*\|)\s*")
_ONE_QUOTED_CELL = re.compile(r'"[^",;\t]*[,;\t][^"]*"')
_OPENS_WITH_NO_NUMBER = re.compile(r"\n[ \t]*[^\d\s+.-]")
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t])"[^"]*$')
_MOST_WRAPPED_LINES = 12


def split_lines(lines: Texts) -> Sheet:
    check_shape(len(lines))
    check_line_length(max(map(len, lines)))
    top = _with_quotes_closed(lines[:BLOCK])
    stamps, lines = take_stamps(Texts(["\n".join(top), *lines.blocks[1:]]))
    lines = _unwrapped(lines)
    sample = sample_of(lines)
    scores = {separator: _digits_in_values(sample, separator) for separator in SEPARATORS}
    # Spaces cut titles too, and so find a few more numbers than the true separator does.
    separator = next(s for s in SEPARATORS if scores[s] >= 0.9 * max(scores.values()))
    if keyed_digits(sample) >= max(0.9 * scores[separator], 1):
        return keyed_sheet(lines, stamps)
    if separator == "," and scores[", "] == scores[","] and _only_spaced_commas_align(sample):
        separator = ", "
    body = _body(sample, separator)
    comments = {at for at, line in enumerate(lines[:_TOP]) if _COMMENT.match(line)}
    lines = Texts(_marked(block, body) for block in lines.blocks)
    columns = _columns(lines, separator, body.width)
    numbers = np.arange(1, len(lines) + 1)
    return Sheet([stamps] * bool(stamps) + columns, numbers, "", separator, comments=comments)


def _with_quotes_closed(lines: list[str]) -> list[str]:
    """Joins a header whose cells a spreadsheet wrapped onto further lines."""
    for first in range(min(len(lines), _TOP)):
        if lines[first].count('"') % 2 and _OPEN_QUOTE.search(lines[first]):
            for last in range(first + 1, min(len(lines), first + _MOST_WRAPPED_LINES)):
                joined = " ".join(lines[first : last + 1])
                if not joined.count('"') % 2:
                    lines[first : last + 1] = [joined, *[""] * (last - first)]
                    break
    return lines


def _unwrapped(lines: Texts) -> Texts:
    """Without the brackets of printed tuples, or the outer bars of a Markdown table."""
    sample = sample_of(lines)
    # A spreadsheet that took each line for one cell saves it in quotes, header and all.
    if sample and all(map(_ONE_QUOTED_CELL.fullmatch, sample)) and not is_value(sample[0]):
        return Texts.of(line.strip('"') for line in lines)
    if 2 * sum(bool(_ENCLOSED.fullmatch(line)) for line in sample) <= len(sample):
        return lines
    return Texts.of(line.strip()[1:-1] if _ENCLOSED.fullmatch(line) else line for line in lines)


def _cells(line: str, separator: str) -> list[str]:
    if '"' in line and separator != ", ":
        pieces = line.split('"')
        if separator in "".join(pieces[1::2]):
            return _quoted_cells(line.strip() if separator == SPACES else line, separator)
        line = "".join(pieces)
    return line.split(None if separator == SPACES else separator)


def _quoted_cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]


def _digits_in_values(sample: Sequence[str], separator: str) -> int:
    digits = 0
    for row in (_cells(line, separator) for line in sample):
        values = [cell for cell in row if is_value(cell)]
        is_sentence = separator == SPACES and len(row) > 3 * len(values)
        if len(row) > 1 and not is_sentence:
            digits += sum(map(str.isdigit, "".join(values)))
    return digits


def _only_spaced_commas_align(sample: Sequence[str]) -> bool:
    spaced, bare = ({line.count(comma) for line in sample} for comma in (", ", ","))
    return len(spaced) == 1 < len(bare)


def _marked(block: str, body: Body) -> str:
    """With `_BREAK` between the cells of each line."""
    is_plain = not ('"' in block or _OPENS_WITH_NO_NUMBER.search(f"\n{block}"))
    if is_plain and body.separator != SPACES:
        return block.replace(body.separator, _BREAK)
    lines = block.split("\n")
    marked = [_BREAK.join(_cells(line, body.separator)) for line in lines]
    for index, line in enumerate(lines):
        if line.lstrip()[:1] not in "0123456789-+." and (
            _COMMENT.match(line) or marked[index].count(_BREAK) != body.width - 1
        ):
            marked[index] = _BREAK.join(_unusual_cells(line, body))
    return "\n".join(marked)


def _unusual_cells(line: str, body: Body) -> list[str]:
    """Of a comment, which may be the header, or of a line that does not fit the table."""
    bare = _COMMENT.sub("", line)
    cells = _cells(bare, body.separator)
    if any(map(is_value, cells)):
        extra = len(cells) - body.width + 1
        if body.separator == SPACES and extra > 1 and not any(map(is_value, cells[:extra])):
            cells[:extra] = [" ".join(cells[:extra])]  # A row's label may hold spaces.
        # A row that was commented out stays out.
        return cells if bare == line else [line]
    return names_in(bare, cells, body, is_comment=bare != line)


def _body(sample: Sequence[str], separator: str) -> Body:
    cut = {line: _cells(line, separator) for line in sample}
    lines = [line for line in sample if any(map(is_value, cut[line]))]
    widths = Counter(len(cut[line]) for line in lines)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    lines = [line for line in lines if len(cut[line]) == width]
    quotes_first = all(line[0] == '"' != line[-1] for line in lines)
    return Body(separator, width, [cut[line] for line in lines], quotes_first)


def _columns(marked: Texts, separator: str, usual: int) -> list[Texts]:
    widths = np.fromiter(map(methodcaller("count", _BREAK), marked), np.int32, len(marked)) + 1
    worded = [line for line in marked[:_TOP] if not any(map(is_value, line.split(_BREAK)[:50]))]
    named = max((line.count(_BREAK) + 1 for line in worded), default=0)
    if separator == "," and 1 < named < usual and any(map(_names_a_time, worded)):
        _refuse_bare_commas(marked, named)
    garbled = np.zeros(len(marked), bool)
    for index in np.flatnonzero(_misshapen(widths, max(usual, named), usual, separator)).tolist():
        cells = marked[index].split(_BREAK)
        # Two lines run together, or a cell lost between spaces: no telling which is which.
        garbled[index] = is_value(cells[0]) and is_value(cells[-1])
    widths[garbled] = 1
    width = int(widths.max())
    check_shape(len(marked), width)
    columns: list[list[str]] = [[] for _ in range(width)]
    for start, block in marked.numbered_blocks():
        lines = block.split("\n")
        for index in np.flatnonzero(garbled[start : start + BLOCK]).tolist():
            lines[index] = f"{lines[index].replace(_BREAK, separator)} …"
        for index in np.flatnonzero(widths[start : start + BLOCK] < width).tolist():
            lines[index] += _BREAK * (width - widths[start + index])
        cells = _BREAK.join(lines).split(_BREAK)
        for index, column in enumerate(columns):
            column.append("\n".join(cells[index::width]))
    return [Texts(column) for column in columns]


def _names_a_time(marked: str) -> bool:
    """Tells a header from a message with a comma in it."""
    return any(names_time(cell.strip()) for cell in marked.split(_BREAK))


def _misshapen(widths: np.ndarray, widest: int, usual: int, separator: str) -> np.ndarray:
    too_wide = widths > widest
    # Where many rows are wider, they are a second run that ends early.
    if too_wide.sum() > max(0.1 * len(widths), 1):
        too_wide[:] = False
    return too_wide | ((widths < usual) & (separator == SPACES))


def _refuse_bare_commas(marked: Sequence[str], named: int) -> None:
    rows = [line.split(_BREAK) for line in sample_of(marked)]
    wide = [row for row in rows if len(row) > named and row[-1].strip()]
    if wide and not any("." in cell for row in wide for cell in row):
        raise InputError(
            f"The header names {named} columns, but {quoted(','.join(wide[0]))} has "
            f"{len(wide[0])}: commas seem to be both separator and decimal mark. "
            "Export the file with semicolons or tabs."
        )
