"""Choosing what separates a text file's cells, and splitting a line at it.

The separator is the one under which the most digits end up in cells that read as values.
"""

import csv
from collections.abc import Sequence
from typing import NamedTuple

from physix.tables.number_cells import is_value

# Stands for any stretch of white space.
SPACES = " "
# This can stand between numbers that have decimal commas: `0,5, 1,25`.
_SPACED_COMMA = ", "
# In order of preference.
_SEPARATORS = ("\t", ";", "|", ",", _SPACED_COMMA, SPACES)
# A score of this share of the best is as good. Spaces split titles too, and so find a few more
# numbers than the true separator does.
AS_GOOD_SHARE = 0.9


class Separator(NamedTuple):
    text: str
    score: int
    """How many digits of the sample it puts into values."""


def choose_separator(sample: Sequence[str]) -> Separator:
    """`sample` holds lines from all over the file."""
    scores = {separator: _digits_in_values(sample, separator) for separator in _SEPARATORS}
    threshold = AS_GOOD_SHARE * max(scores.values())
    best = next(separator for separator in _SEPARATORS if scores[separator] >= threshold)
    if best == "," and scores[_SPACED_COMMA] == scores[","] and _only_spaced_commas_align(sample):
        best = _SPACED_COMMA
    return Separator(best, scores[best])


def _digits_in_values(sample: Sequence[str], separator: str) -> int:
    digits = 0
    for line in sample:
        cells = split_cells(line, separator)
        if len(cells) <= 1:
            continue
        values = [cell for cell in cells if is_value(cell)]
        is_sentence = separator == SPACES and len(cells) > 3 * len(values)
        if not is_sentence:
            digits += sum(map(str.isdigit, "".join(values)))
    return digits


def _only_spaced_commas_align(sample: Sequence[str]) -> bool:
    """Whether all lines have equally many `, `, though not equally many commas."""
    spaced_counts = {line.count(_SPACED_COMMA) for line in sample}
    comma_counts = {line.count(",") for line in sample}
    return len(spaced_counts) == 1 and len(comma_counts) > 1


def split_cells(line: str, separator: str) -> list[str]:
    """Split a line and remove its quotes. A separator inside quotes does not split."""
    if '"' in line and separator != _SPACED_COMMA:
        pieces = line.split('"')
        inside_quotes = "".join(pieces[1::2])
        if separator in inside_quotes:
            return _split_as_csv(line, separator)
        line = "".join(pieces)
    return line.split() if separator == SPACES else line.split(separator)


def _split_as_csv(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = line.strip()
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
