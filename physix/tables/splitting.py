"""Text to cells. The separator is the one under which the most digits form whole values."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from physix.errors import InputError
from physix.tables.cells import is_value
from physix.tables.headers import names_time
from physix.tables.limits import check_line_length, check_shape
from physix.tables.logs import keyed_digits, keyed_sheet, take_stamps
from physix.tables.sheet import Sheet, sample_of
from physix.wording import quoted

SPACES = " "
# In order of preference. A comma with a space can stand between numbers with decimal commas.
SEPARATORS = ("\t", ";", "|", ",", ", ", SPACES)
# Stands between cells once quotes and separators are dealt with.
_BREAK = "\x1f"
# A header is looked for among this many lines.
_TOP = 150
# Not a spreadsheet's #N/A, nor a column that is headed # or %.
_COMMENT = re.compile(r"^\s*(#+(?!N/A|[A-Z/0]+[!?])|//+|%+|!)(?![#%]|\s*[,;])[ ]*")
_ENCLOSED = re.compile(r"\s*(?:\(.*\)|\[.*\]|\|.*\|)\s*")
_ONE_QUOTED_CELL = re.compile(r'"[^",;\t]*[,;\t][^"]*"')
# Ways to cut a row of names that may themselves hold spaces.
_NAME_BREAKS = (r"\s*\t\s*|\s{2,}", r"\s*[,;]\s*", r"(?<![/\s])\s+(?![\s(\[/])", r"\s+")


def split_text(text: str) -> Sheet:
    for line_end in ("\r\r\n", "\r\n", "\r"):
        text = text.replace(line_end, "\n")
    check_shape(text.count("\n"))
    lines = text.replace(_BREAK, " ").rstrip().split("\n")
    check_line_length(max(map(len, lines)))
    stamps, lines = take_stamps(lines, sample_of(lines))
    lines = _unwrapped(lines)
    sample = sample_of(lines)
    scores = {separator: _digits_in_values(sample, separator) for separator in SEPARATORS}
    # Spaces cut titles too, and so find a few more numbers than the true separator does.
    separator = next(s for s in SEPARATORS if scores[s] >= 0.9 * max(scores.values()))
    if keyed_digits(sample) >= max(0.9 * scores[separator], 1):
        return keyed_sheet(lines, stamps)
    if separator == "," and scores[", "] == scores[","] and _only_spaced_commas_align(sample):
        separator = ", "
    columns = _columns(_marked(lines, separator), separator)
    return Sheet([stamps, *columns] if stamps else columns, np.arange(1, len(lines) + 1))


def _unwrapped(lines: list[str]) -> list[str]:
    """Without the brackets of printed tuples, or the outer bars of a Markdown table."""
    sample = sample_of(lines)
    # A spreadsheet that took each line for one cell saves it in quotes, header and all.
    if sample and all(map(_ONE_QUOTED_CELL.fullmatch, sample)) and not is_value(sample[0]):
        return [line.strip('"') for line in lines]
    if 2 * sum(bool(_ENCLOSED.fullmatch(line)) for line in sample) <= len(sample):
        return lines
    return [line.strip()[1:-1] if _ENCLOSED.fullmatch(line) else line for line in lines]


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


def _marked(lines: list[str], separator: str) -> list[str]:
    """Each line with `_BREAK` between its cells."""
    lines = _with_quotes_closed(lines)
    marked = [_BREAK.join(_cells(line, separator)) for line in lines]
    width = _usual_width(marked)
    for index, line in enumerate(lines):
        if line.lstrip()[:1] not in "0123456789-+." and (
            _COMMENT.match(line) or marked[index].count(_BREAK) != width - 1
        ):
            marked[index] = _BREAK.join(_unusual_cells(line, separator, width))
    return marked


def _unusual_cells(line: str, separator: str, width: int) -> list[str]:
    """Of a comment, which may be the header, or of a line that does not fit the table."""
    bare = _COMMENT.sub("", line)
    cells = _cells(bare, separator)
    if any(map(is_value, cells)):
        # A row that was commented out stays out.
        return cells if bare == line else [line]
    cut_otherwise = len(cells) != width and (separator == SPACES or len(cells) == 1)
    return _names(bare, width) if cut_otherwise else cells


def _with_quotes_closed(lines: list[str]) -> list[str]:
    """Joins a header cell that a spreadsheet wrapped onto a second line."""
    lines = list(lines)
    for index in range(min(len(lines) - 1, _TOP)):
        here, below = lines[index : index + 2]
        if here.count('"') % 2 and below.count('"') % 2:
            lines[index : index + 2] = "", f"{here} {below}"
    return lines


def _names(line: str, width: int) -> list[str]:
    for pattern in _NAME_BREAKS:
        names = re.split(pattern, line.strip())
        if len(names) == width:
            return names
    if line.count('"') == 2 * (width - 1):  # R leaves the column of row names without a header.
        return ["", *line.split('"')[1::2]]
    return [line]


def _usual_width(marked: Sequence[str]) -> int:
    rows = [line.split(_BREAK) for line in sample_of(marked)]
    widths = Counter(len(row) for row in rows if any(map(is_value, row)))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _columns(marked: list[str], separator: str) -> list[list[str]]:
    widths = np.array([line.count(_BREAK) + 1 for line in marked])
    usual = _usual_width(marked)
    worded = [line for line in marked[:_TOP] if not any(map(is_value, line.split(_BREAK)[:50]))]
    named = max((line.count(_BREAK) + 1 for line in worded), default=0)
    if separator == "," and 1 < named < usual and any(map(_names_a_time, worded)):
        _refuse_bare_commas(marked, named)
    for index in np.flatnonzero(_misshapen(widths, max(usual, named), usual, separator)):
        cells = marked[index].split(_BREAK)
        if is_value(cells[0]) and is_value(cells[-1]):
            # Two lines run together, or a cell lost between spaces: no telling which is which.
            marked[index], widths[index] = f"{separator.join(cells)} …", 1
    width = int(widths.max())
    check_shape(len(marked), width)
    for index in np.flatnonzero(widths < width):
        marked[index] += _BREAK * (width - widths[index])
    cells = _BREAK.join(marked).split(_BREAK)
    return [cells[column::width] for column in range(width)]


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
