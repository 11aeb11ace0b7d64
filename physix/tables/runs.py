"""Splitting a table into the runs of an experiment.

The columns are grouped first, for runs that stand side by side. Each group's rows are then split
where the time restarts, and by a column of labels such as `trial`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from physix.tables import headers
from physix.tables.computed_time import as_time
from physix.tables.limits import MIN_ROWS
from physix.tables.table import Column, Table, usual_step
from physix.tables.time_column import numeric_columns, times_side_by_side
from physix.wording import Note, on_lines, quoted

_MAX_LABEL_CHARS = 40
_MAX_LABELLED_RUNS = 1000
# Two times are far apart if they differ by more than this many usual steps.
_FAR_STEPS = 10


@dataclass(frozen=True, eq=False)
class TableRun:
    """One run of the experiment."""

    table: Table
    time: Column
    columns: tuple[Column, ...]
    """The columns that belong to this run, apart from its time."""
    rows: np.ndarray
    """Indices into the table, in order of time. Each of these rows has a time."""
    label: str
    notes: tuple[Note, ...] = ()


class _ColumnGroup(NamedTuple):
    time: Column
    columns: tuple[Column, ...]
    label: str


def runs_in(table: Table, time: Column) -> list[TableRun]:
    runs = []
    for group in _column_groups(table, time):
        group_time = as_time(group.time, table)
        row_groups, notes = _row_groups(table, group_time, group.columns)
        for rows in row_groups:
            names = [table.file, table.sheet, group.label]
            if len(row_groups) > 1:
                names.append(_label_of_rows(table, group.columns, rows))
            label = ", ".join(filter(None, names)) or f"from line {table.lines[0]}"
            runs.append(TableRun(table, group_time, group.columns, rows, label, notes))
    return runs


def _column_groups(table: Table, time: Column) -> list[_ColumnGroup]:
    times = times_side_by_side(time, numeric_columns(table))
    others = tuple(column for column in table.columns if column not in (*times, *time.parts))
    runs = [column for column in others if column.is_run]
    if runs:
        return [_ColumnGroup(time, (run,), run.header[:_MAX_LABEL_CHARS]) for run in runs]
    if len(times) == 1:
        return _groups_by_tag(time, others)
    return _groups_by_position(times, others)


def _groups_by_tag(time: Column, columns: tuple[Column, ...]) -> list[_ColumnGroup]:
    """Runs that share a time are told apart if every column has a tag such as `Run 2`."""
    by_tag: dict[str, list[Column]] = {}
    for column in columns:
        by_tag.setdefault(_tag(column), []).append(column)
    if len(by_tag) < 2 or "" in by_tag:
        return [_ColumnGroup(time, columns, "")]
    return [_ColumnGroup(time, tuple(tagged), tag) for tag, tagged in by_tag.items()]


def _groups_by_position(times: Sequence[Column], columns: Sequence[Column]) -> list[_ColumnGroup]:
    """A column belongs to the time on its left, or on its right if a time ends the table."""
    time_positions = [time.position for time in times]
    do_times_lead = any(column.position > time_positions[-1] for column in columns)
    members: dict[int, list[Column]] = {}
    for column in columns:
        next_time = int(np.searchsorted(time_positions, column.position))
        owner = max(next_time - 1, 0) if do_times_lead else next_time
        members.setdefault(owner, []).append(column)

    groups = []
    for index, time in enumerate(times):
        measured = tuple(members.get(index, ()))
        titles = [_tag(time), headers.prefix(time.header), time.above]
        titles += [column.above for column in measured]
        label = next(filter(None, titles), f"from column {time.position}")
        groups.append(_ColumnGroup(time, measured, label[:_MAX_LABEL_CHARS]))
    return groups


def _tag(column: Column) -> str:
    return headers.run_tag(column.header) or headers.run_tag(column.above)


def _row_groups(
    table: Table, time: Column, columns: Sequence[Column]
) -> tuple[list[np.ndarray], tuple[Note, ...]]:
    """The rows of each run in order of time, and notes on those that were moved or left out."""
    t = time.values
    always_rises = (t[1:] > t[:-1]).all()
    if always_rises and not any(headers.names_run(column.label) for column in columns):
        return [np.arange(len(t))], ()

    rows, notes = _oldest_first(t)
    is_outlier = _outlying_times(t[rows])
    if is_outlier.any():
        notes.append(table.skipped(rows[is_outlier], "whose time is far out of place"))
        rows = rows[~is_outlier]

    groups = []
    out_of_order: list[int] = []
    for segment in np.split(rows, _restarts(t[rows])):
        steps_back = np.diff(t[segment]) < 0
        out_of_order.extend(segment[1:][steps_back])
        in_order = segment[np.argsort(t[segment], kind="stable")]
        groups += _split_by_label(t, in_order, columns)
    if out_of_order:
        where = on_lines(table.lines[out_of_order].tolist())
        notes.append(Note(f"Time steps back on {where}, so the rows were sorted"))

    enough = min(MIN_ROWS, max(map(len, groups)))
    too_short = [group for group in groups if len(group) < enough]
    if too_short:
        notes.append(table.skipped(np.sort(np.concatenate(too_short)), "too few to be a run"))
    return [group for group in groups if len(group) >= enough], tuple(notes)


def _oldest_first(t: np.ndarray) -> tuple[np.ndarray, list[Note]]:
    """The rows that have a time. Occasional falls are left, since each may start a run."""
    rows = np.flatnonzero(np.isfinite(t))
    steps = np.diff(t[rows])
    falls = (steps < 0).sum()
    rises = (steps > 0).sum()
    if falls > 9 * rises:
        return rows[::-1], [Note("The newest row comes first, so the rows were reversed")]
    if falls > max(0.3 * len(steps), 2):
        note = Note("The rows are not in order of time, so they were sorted")
        return rows[np.argsort(t[rows], kind="stable")], [note]
    return rows, []


def _far_distance(t: np.ndarray) -> float:
    steps = np.diff(t)
    return _FAR_STEPS * usual_step(steps[steps > 0])


def _outlying_times(t: np.ndarray) -> np.ndarray:
    """A mask of the times that are far from two neighbours that agree, as on a garbled line."""
    far = _far_distance(t)
    before = t[:-2]
    here = t[1:-1]
    after = t[2:]
    neighbours_agree = (before < after) & (after - before <= far)
    is_outlier = np.zeros(len(t), bool)
    is_outlier[1:-1] = neighbours_agree & ((here < before - far) | (here > after + far))
    return is_outlier


def _restarts(t: np.ndarray) -> list[int]:
    """The indices where time falls by more than rows that are merely out of order would make it."""
    far = _far_distance(t)
    run_start = 0
    restarts = []
    for index in np.flatnonzero(np.diff(t) < 0) + 1:
        fall = t[index - 1] - t[index]
        run_so_far = t[index - 1] - t[run_start]
        recovers = index + 1 < len(t) and t[index + 1] > t[index - 1]
        if fall > far or (fall > 0.5 * run_so_far and not recovers):
            run_start = int(index)
            restarts.append(run_start)
    segments = pairwise([*restarts, len(t)])
    return [start for start, stop in segments if not _were_added_later(t, start, stop)]


def _were_added_later(t: np.ndarray, start: int, stop: int) -> bool:
    """Whether these are only a few rows, which fill in times that the earlier rows lack."""
    return stop - start < MIN_ROWS and not np.isin(t[start:stop], t[:start]).any()


def _split_by_label(t: np.ndarray, rows: np.ndarray, columns: Sequence[Column]) -> list[np.ndarray]:
    """Split by a column named like `trial`, or by one that explains why times repeat."""
    repeats = _count_repeats(t[rows])
    max_groups = min(len(rows) / MIN_ROWS, _MAX_LABELLED_RUNS)
    for column in columns:
        names_run = headers.names_run(column.label)
        if not names_run and repeats < 0.3 * len(rows):
            continue
        keys = column.group_keys[rows]
        distinct = list(dict.fromkeys(keys[np.isfinite(keys)].tolist()))
        if not 1 < len(distinct) <= max_groups or np.isnan(keys).any():
            continue
        groups = [rows[keys == key] for key in distinct]
        if names_run:
            return groups
        explains_repeats = sum(_count_repeats(t[group]) for group in groups) < 0.05 * repeats
        # Numbers are labels only if there are about as many of them as rows at each time.
        rows_per_time = len(rows) / (len(rows) - repeats)
        if explains_repeats and (column.levels or len(distinct) <= 2 * rows_per_time):
            return groups
    return [rows]


def _count_repeats(t: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(t) == 0))


def _label_of_rows(table: Table, columns: Sequence[Column], rows: np.ndarray) -> str:
    """What the rows of a stacked run have in common: `strain 'T', replicate 2`."""
    shared = []
    for column in columns[:20]:
        keys = column.group_keys[rows]
        if not (keys == keys[0]).all():
            continue
        value = quoted(column.levels.words[keys[0]], 20) if column.levels else f"{keys[0]:g}"
        if column.header:
            shared.append(f"{column.label[:30]} {value}")
        else:
            shared.append(f"{value} in {column}")
    return ", ".join(shared[:4]) or f"from line {table.lines[rows.min()]}"
