"""Guessing which columns of a run hold the measurement, where the user has named none.

Columns that are unlikely by themselves are excluded first. One of the rest becomes the main column,
and each of the others joins it unless it is redundant. Every column that is passed over gets a
reason, in a few words for the user.
"""

from collections.abc import Collection, Sequence

import numpy as np

from physix.lab.measuring.exclusions import (
    reason_as_counter,
    reason_by_name,
    reason_by_values,
    reason_unusable,
)
from physix.lab.measuring.redundancy import are_axes, is_noisy_copy, reason_redundant
from physix.lab.measuring.symbols import quantity_of
from physix.tables.runs import TableRun
from physix.tables.table import Column

# More measured columns than this are channels of a logger rather than the state of one system.
_MAX_GUESSED = 3
# Each test looks at no more columns than this, to bound the time that a wide file takes.
_MAX_EXAMINED = 16
# The symbols of a position, a height and an angle.
_POSITIONS = ("x", "h", "theta")
# An axis moves about as much as the most active one if it has this share of its spread.
_NEARLY_LARGEST = 0.7


def guess_columns(
    run: TableRun, columns: Sequence[Column], likely_inputs: Collection[Column]
) -> tuple[list[Column], dict[Column, str]]:
    """The columns to find a law for, main one first, and the reason against each of the others."""
    reasons = _exclusions(run, columns, likely_inputs)
    candidates = [column for column in columns if column not in reasons]
    if not candidates:
        return [], reasons

    main = _main_column(run, candidates[:_MAX_EXAMINED])
    for column in candidates[:_MAX_GUESSED]:
        if is_noisy_copy(run, column, ideal=main):
            reasons[main] = f"a set point or a smooth copy of {column}"
            main = column
            break

    chosen = [main]
    others = [column for column in candidates if column is not main and column not in reasons]
    for column in others[:_MAX_EXAMINED]:
        reason = _reason_redundant_with_any(run, column, chosen)
        if reason:
            reasons[column] = reason
        else:
            chosen.append(column)

    if len(chosen) > _MAX_GUESSED or len(others) > _MAX_EXAMINED:
        chosen = [main]
        for column in others:
            reasons.setdefault(column, "one of many channels")
    in_file_order = {column: reasons[column] for column in columns if column in reasons}
    return chosen, in_file_order


def _exclusions(
    run: TableRun, columns: Sequence[Column], likely_inputs: Collection[Column]
) -> dict[Column, str]:
    """The reason against each column that is unlikely by itself."""

    def reason_as_input(_: TableRun, column: Column) -> str:
        return "perhaps an input" if column in likely_inputs else ""

    excluded = {}
    for column in columns:
        reason = reason_unusable(run, column)
        if reason:
            excluded[column] = reason

    for test in (reason_by_name, reason_as_counter, reason_as_input, reason_by_values):
        remaining = [column for column in columns if column not in excluded]
        reasons = {column: test(run, column) for column in remaining[:_MAX_EXAMINED]}
        # These tests can be wrong, so one that would exclude every column is ignored.
        if not all(reasons.values()):
            excluded |= {column: reason for column, reason in reasons.items() if reason}
    return excluded


def _main_column(run: TableRun, columns: Sequence[Column]) -> Column:
    """The first position or angle, or else the first column, unless its other axis moves more."""
    positions = [each for each in columns if each.header and quantity_of(each) in _POSITIONS]
    first = positions[0] if positions else columns[0]
    axes = [column for column in columns if column is first or are_axes(first, column)]
    spreads = {column: float(np.nanstd(column.values[run.rows])) for column in axes}
    threshold = _NEARLY_LARGEST * max(spreads.values())
    return next(column for column in axes if spreads[column] >= threshold)


def _reason_redundant_with_any(run: TableRun, column: Column, chosen: Sequence[Column]) -> str:
    for other in chosen:
        reason = reason_redundant(run, column, other)
        if reason:
            return reason
    return ""
