"""Which column is the time, and what stands in for it where none is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from physix.tables import headers
from physix.tables.cells import Parsed
from physix.tables.fields import fields_among, total
from physix.tables.limits import MIN_ROWS
from physix.tables.stamps import in_last_field
from physix.tables.table import Column, Table
from physix.tables.units import LAST_FIELD, is_unit, time_unit
from physix.wording import Remark, listed

# A spreadsheet counts days from 1900. These are 1968 and 2091.
_SERIAL_DATES = (25_000, 70_000)


@dataclass(frozen=True)
class Pace:
    """How a column moves from row to row."""

    rising: float
    """The share of its changes that are upward."""
    moving: float
    """The share of its rows that differ from the one before."""
    even: float
    """The share of its changes that are close to `step`."""
    step: float


def pace(column: Column) -> Pace:
    steps = np.diff(column.values[np.isfinite(column.values)])
    changes = steps[steps != 0]
    if not len(changes):
        return Pace(0, 0, 0, 0)
    step = float(np.median(changes))
    even = np.abs(changes - step) <= 0.25 * abs(step)
    return Pace(float((changes > 0).mean()), len(changes) / len(steps), float(even.mean()), step)


def numeric_columns(table: Table) -> list[Column]:
    enough = min(MIN_ROWS, len(table.lines) - 1)
    return [c for c in table.columns if c.levels is None and np.isfinite(c.values).sum() >= enough]


def counts_rows(column: Column) -> bool:
    moves = pace(column)
    return moves.step == 1 and moves.even > 0.8 and moves.moving == 1


def guess_time(table: Table) -> Column | None:
    """By name if possible, else by pace. Falls back on the interval that the file states."""
    paces = {column: pace(column) for column in numeric_columns(table)}
    named = [
        c for c, moves in paces.items() if (c.is_time_by_name or c.cells.stamps) and moves.step
    ]
    if named:
        best = max(named, key=lambda column: _fitness(column, paces[column]))
        whole = _put_together([column for column in table.columns if column.levels is None])
        return whole if whole and (best in whole.parts or paces[best].moving < 0.9) else best
    rising = [c for c, moves in paces.items() if moves.rising >= 0.75 and _may_be_time(c)]
    counters = [c for c in rising if headers.names_counter(c.label) or counts_rows(c)]
    # The last numeric column is what was measured, however steadily it rises.
    inner = [c for c in rising if c is not [*paces][-1]]
    clocks = [c for c in rising if c not in counters and _ticks(c, paces[c])]
    if any(paces[c].moving > 0.95 for c in clocks + counters if c in inner):
        # What stands still beside a clock numbers the trials or the packets.
        rising = [c for c in rising if paces[c].moving > 0.75]
        clocks = [c for c in clocks if c in rising]
    if clocks and (not counters or clocks[0] in inner) and len(paces) > 1:
        return clocks[0]
    if table.settings.interval:
        return counters[0] if counters else even_time(table, table.settings.interval, "s")
    steady = [c for c in rising if c in counters or paces[c].even > 0.6 or _leads(c, table)]
    return steady[0] if steady and len(paces) > 1 else None


def _ticks(column: Column, moves: Pace) -> bool:
    """Evenly, or with jitter about a steady rate."""
    if moves.even > 0.9:
        return True
    steps = np.diff(column.values[np.isfinite(column.values)])
    if moves.rising < 0.95 or moves.moving < 0.99 or len(steps) < 12:
        return False
    rates = [part[part > 0].mean() for part in np.array_split(steps, 3) if (part > 0).any()]
    return bool(max(rates) < 1.5 * min(rates))


def _fitness(column: Column, moves: Pace) -> tuple[bool, ...]:
    counts = (
        not column.unit and counts_rows(column) and len(headers.words(column.label).split()) > 1
    )
    moving = moves.moving
    return _is_one_way(moves), moving > 0.3, not column.cells.stamps, moving > 0.9, not counts


def _put_together(columns: Sequence[Column]) -> Column | None:
    if not (fields := fields_among(columns)):
        return None
    parts = tuple(fields.values())
    note = f"was put together from {listed([*map(str, parts)], len(parts))}"
    time = replace(_worked_out(*total(fields), note), parts=parts)
    return time if _is_one_way(pace(time)) else None


def _is_one_way(moves: Pace) -> bool:
    return not 0.1 < moves.rising < 0.75


def _worked_out(values: np.ndarray, unit: str, note: str) -> Column:
    """Its position is 0: it is not in the file."""
    cells = Parsed(values, np.zeros(len(values), bool), unit, (Remark(note),))
    return Column(0, "time", "time", unit, cells)


def _may_be_time(column: Column) -> bool:
    """Not if its unit or name says that it is something else, as for a spectrum."""
    other_unit = bool(column.unit) and is_unit(column.unit)
    other_name = headers.names_derived(column.label) or headers.names_run(column.label)
    return not (other_name or (other_unit and not time_unit(column.unit)))


def _leads(column: Column, table: Table) -> bool:
    return column is table.columns[0] and pace(column).rising > 0.95


def even_time(table: Table, interval: float, unit: str, start: float | None = None) -> Column:
    """A time for each row, at a fixed interval."""
    start = table.settings.start if start is None else start
    values = start + interval * np.arange(len(table.lines))
    note = f"is not in the file: the rows are taken to be {interval:g} {unit}".rstrip() + " apart"
    return _worked_out(values, unit, note)


def as_time(column: Column, table: Table) -> Column:
    """With the file's own interval applied to a row counter, or to stamps that only round it."""
    interval, values = table.settings.interval, column.values
    if not column.position:
        return column
    if interval and column.cells.stamps:
        exact = interval * np.arange(len(values))
        if np.abs(values - values[0] - exact).max() < interval:
            note = f"rounds its stamps, so the stated interval of {interval:g} s is used instead"
            return _with(column, exact, "s", note)
    elif column.is_time_by_name:
        if _holds_serial_dates(column):
            return _with(
                column, values, "d", "holds a spreadsheet's date numbers, which count days"
            )
        if column.unit in ("", *LAST_FIELD) and (fields := _typed_as_clock(values)) is not None:
            note = (
                "never has a fraction above .59, so 2.30 was read as 2:30, which spaces it evenly"
            )
            return _with(column, fields, LAST_FIELD.get(column.unit, ""), note)
    elif interval and counts_rows(column):
        note = f"counts samples, which the file says are {interval:g} s apart"
        return _with(
            column, table.settings.start + interval * (values - np.nanmin(values)), "s", note
        )
    return column


def _typed_as_clock(values: np.ndarray) -> np.ndarray | None:
    """Where 0.40, 0.50, 1.00 and 1.10 are evenly spaced only as minutes and seconds."""
    fields = in_last_field(values)
    if fields is None or (fields % 1 > 0).any():
        return None
    typed, meant = (np.diff(t[np.isfinite(t)]).round(6) for t in (values, fields))
    uneven = [
        (steps != np.median(steps))[steps > 0].sum() for steps in (typed, meant) if len(steps)
    ]
    return fields if uneven and uneven[0] > 2 * uneven[1] + 1 else None


def _holds_serial_dates(column: Column) -> bool:
    values, header = column.values[np.isfinite(column.values)], column.header.lower()
    # Whole numbers of this size under `timestamp` are more likely a board's milliseconds.
    dated = "dat" in header or header == "when" or ("stamp" in header and (values % 1).any())
    low, high = _SERIAL_DATES
    return bool(dated and not column.unit and ((low < values) & (values < high)).all())


def _with(column: Column, values: np.ndarray, unit: str, note: str) -> Column:
    cells = replace(column.cells, values=values, notes=(Remark(note),), doubt=None)
    return replace(column, label="time", unit=unit, cells=cells)


def side_by_side(time: Column, columns: Sequence[Column]) -> list[Column]:
    """`time` and the times of the runs beside it, left to right."""
    moves = pace(time)

    def is_alike(column: Column) -> bool:
        if time.header:
            return (headers.stem(column.header), column.unit) == (
                headers.stem(time.header),
                time.unit,
            ) and (
                pace(column).rising >= 0.75 and (time.is_time_by_name or _keeps_pace(column, moves))
            )
        return _keeps_pace(column, moves)

    alike = [column for column in columns if column is time or is_alike(column)]
    adjacent = any(b.position - a.position == 1 for a, b in pairwise(alike))
    return alike if time in alike and not adjacent else [time]


def _keeps_pace(column: Column, moves: Pace) -> bool:
    own = pace(column)
    return own.even > 0.9 and abs(own.step - moves.step) < 0.01 * moves.step
