"""Telling from a column's cells whether its decimal mark is the point or the comma.

Cells that allow only one mark vote for it. Where all allow both, the mark that makes the column
continuous is preferred.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from physix.tables.number_cells import COMMA, POINT, read_number

# A column is continuous if neighbours differ by less than this many powers of ten.
_MAX_JUMP_DECADES = 1.0


def decimal_mark(cells: Sequence[str]) -> str | None:
    """The mark with the most votes, or None. `1,5` votes for the comma, and `1,234` for neither."""
    votes: Counter[str] = Counter()
    for cell in cells:
        number = read_number(cell)
        if number and len(number.values) == 1:
            (only_mark,) = number.values
            votes[only_mark] += 1
    if not votes:
        return None
    mark, _ = votes.most_common(1)[0]
    # A single vote may come from a title or a total, so continuity can overrule it.
    if votes.total() == 1 and mark_by_continuity(cells) not in (None, mark):
        return None
    return mark


def first_ambiguous_cell(cells: Iterable[str]) -> str | None:
    """The first cell whose value depends on the decimal mark."""
    for cell in cells:
        number = read_number(cell)
        if number and len(set(number.values.values())) > 1:
            return cell.strip()
    return None


def mark_by_continuity(cells: Iterable[str]) -> str | None:
    """The mark under which ambiguous cells are close to their unambiguous neighbours, if any.

    `861` followed by `1.076` gives the comma, under which the second is 1076.
    """
    numbers = [read_number(cell) for cell in cells]
    allowing_both = [number.values for number in numbers if number and len(number.values) == 2]
    ratios = []
    for first, second in pairwise(allowing_both):
        is_one_ambiguous = (first[POINT] == first[COMMA]) != (second[POINT] == second[COMMA])
        if is_one_ambiguous and first[POINT] * second[POINT] > 0:
            ratios.append([first[POINT] / second[POINT], first[COMMA] / second[COMMA]])
    if not ratios:
        return None
    largest_jumps = np.abs(np.log10(ratios)).max(axis=0)
    if min(largest_jumps) < _MAX_JUMP_DECADES:
        return (POINT, COMMA)[np.argmin(largest_jumps)]
    return None
