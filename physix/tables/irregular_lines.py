"""Splitting a line that is a comment, or that does not have as many cells as the rows of data.

Such a line may be the header. Several ways to split it are tried, and the first that gives a name
for each column is taken. A sentence is left in one piece.
"""

import re
from collections.abc import Sequence

from physix.tables.data_rows import ColumnKind, DataRows
from physix.tables.headers import names_time
from physix.tables.number_cells import is_value
from physix.tables.separators import SPACES, split_cells

# A leading `#`, `//`, `%` or `!`. Not a spreadsheet's `#N/A`, nor a column that is headed # or %.
COMMENT_MARK = re.compile(r"^\s*(#+(?!N/A|[A-Z/0]+[!?])|//+|%+|!)(?![#%]|\s*[,;])[ ]*")

# Where to split a row of names that may themselves hold spaces, in order of preference.
_NAME_SEPARATORS = (
    r"\s{2,}|\t",  # At wide gaps.
    r"(?:(?<!\s)\s*+)?[,;]\s*",  # At commas and semicolons.
    r"(?<![/\s])\s++(?![(\[/])",  # At spaces, but not within `t (s)` or `t / s`.
    r"\s+",  # At all spaces.
)
# A word that marks a sentence.
_PROSE_WORD = re.compile(
    r"(?<!\S)(=|of|the|from|with|and|on|at|by|for|in|is|are|was|were|since|vs\.?|data)(?!\S)", re.I
)
# Words in sentence case, such as `Cooling curve`.
_TITLE = re.compile(r"[A-Z][a-z]{2,}( [a-z]+)+")


def split_irregular_line(line: str, data: DataRows) -> list[str]:
    text = COMMENT_MARK.sub("", line)
    is_comment = text != line
    cells = split_cells(text, data.separator)
    if not any(map(is_value, cells)):
        return _split_names(text, cells, data, is_comment)
    if is_comment:
        return [line]  # A row that was commented out stays out.
    # A row's label may hold spaces: `sample A 0.5 1.2`.
    label_words = len(cells) - data.width + 1
    if data.separator == SPACES and label_words > 1:
        label = cells[:label_words]
        if not any(map(is_value, label)):
            return [" ".join(label), *cells[label_words:]]
    return cells


def _split_names(line: str, cells: list[str], data: DataRows, is_comment: bool) -> list[str]:
    """Split a line that holds no value. `cells` is that line, split as the data is."""
    splits = _possible_splits(line, cells, data)
    if is_comment:
        splits = [
            names
            for names in splits
            if _could_be_header(names, line, data, is_split_as_data=names is cells)
        ]
    for names in splits:
        if len(names) == data.width:
            return names
    for names in splits:
        if _omits_first_columns(names, data, is_comment):
            return [""] * (data.width - len(names)) + names
    if splits == [cells] and data.separator != SPACES:
        return cells
    return [line]


def _possible_splits(line: str, cells: list[str], data: DataRows) -> list[list[str]]:
    has_real_separator = data.separator != SPACES and len(cells) != 1
    if len(cells) == data.width or has_real_separator:
        return [cells]
    splits = [re.split(pattern, line.strip()) for pattern in _NAME_SEPARATORS]
    return [cells, *splits] if '"' in line else splits


def _could_be_header(
    names: Sequence[str], comment: str, data: DataRows, is_split_as_data: bool
) -> bool:
    """Whether the pieces of a comment read as the names of columns, and not as a sentence."""
    if any(_PROSE_WORD.fullmatch(name.strip()) for name in names[:-1]):
        return False
    if any(names_time(name.strip()) for name in names):
        return True
    if _PROSE_WORD.search(comment) or _TITLE.fullmatch(comment.strip()):
        return False
    return is_split_as_data or data.separator in (SPACES, "\t")


def _omits_first_columns(names: Sequence[str], data: DataRows, is_comment: bool) -> bool:
    """Whether too few names belong to the last columns, as when R leaves row names unheaded."""
    omitted = data.width - len(names)
    if omitted < 1 or len(names) < 2 or not data.rows or data.kinds[-1] is ColumnKind.BLANK:
        return False
    unnamed_kinds = data.kinds[:omitted]
    named_kinds = zip(names, data.kinds[omitted:], strict=True)
    # What the column holds that the first name of a time would stand over.
    time_kind = next((kind for name, kind in named_kinds if names_time(name.strip())), None)
    if time_kind in (ColumnKind.MEASURED, ColumnKind.TEXT):
        return False

    if omitted == 1:
        if data.has_quoted_row_names:
            return True
        if unnamed_kinds[0] in (ColumnKind.ROW_NUMBERS, ColumnKind.TEXT):
            return time_kind is not None or not _TITLE.fullmatch(" ".join(names))
    if time_kind is not None:
        return time_kind is ColumnKind.STAMPS
    return is_comment and data.separator == SPACES and ColumnKind.MEASURED not in unnamed_kinds
