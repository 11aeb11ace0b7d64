"""The runs of a document, which of them the user means, and the column that a name means."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from physix.equations.units import standard_unit, time_unit
from physix.errors import InputError
from physix.lab.measuring.symbols import symbol_for
from physix.lab.option_values import check_run_count
from physix.lab.options import Options
from physix.signals.glitches import is_flat
from physix.signals.noise import noise_level
from physix.tables import headers
from physix.tables.computed_time import even_time
from physix.tables.document import Document
from physix.tables.headers import folded
from physix.tables.limits import MIN_ROWS
from physix.tables.runs import TableRun, runs_in
from physix.tables.table import Column, Table
from physix.tables.time_column import guess_time
from physix.wording import Note, counted, listed, quoted

_MOSTLY_NOISE = 0.6
# Strictest first, so that `t` and `T` stay apart in a file that has both.
_SPELLINGS: tuple[Callable[[Column, str], bool], ...] = (
    lambda column, name: name.isdecimal() and len(name) < 9 and int(name) == column.position,
    lambda column, name: name == column.header,
    lambda column, name: name == column.label,
    lambda column, name: folded(name) == folded(column.header),
    lambda column, name: folded(name) in _other_names(column),
    lambda column, name: name == symbol_for(column),
)


def find_runs(document: Document, options: Options) -> list[TableRun]:
    """File by file, since each may have a layout of its own."""
    runs = []
    for file in document.files:
        try:
            runs += _runs([table for table in document.tables if table.file == file], options)
        except InputError as error:
            raise InputError(f"{file}: {error}", error.options) if file else error from None
    return runs


def with_units(document: Document, units: Mapping[str, str]) -> Document:
    """With the units that the user gave its columns, in place of any that it states."""
    every = [column for table in document.tables for column in table.columns]
    given = {c: standard_unit(unit) for name, unit in units.items() for c in matching(name, every)}
    tables = (
        replace(table, columns=tuple(replace(c, unit=given.get(c, c.unit)) for c in table.columns))
        for table in document.tables
    )
    return replace(document, tables=tuple(tables)) if given else document


def is_header(name: str, document: Document) -> bool:
    """Or a label or a position, exactly."""
    columns = (column for table in document.tables for column in table.columns)
    return any(spelled(column, name) for column in columns for spelled in _SPELLINGS[:3])


def columns_of(runs: Sequence[TableRun]) -> list[Column]:
    tables = dict.fromkeys(run.table for run in runs)
    return [column for table in tables for column in table.columns]


def _runs(tables: list[Table], options: Options) -> list[TableRun]:
    tables = _narrowed(tables, options)
    times = {table: time for table in tables if (time := _time(table, tables, options))}
    if not times:
        if options.time is not None:
            time = matching(options.time, [c for table in tables for c in table.columns])[0]
            example = quoted(time.levels[0][-1]) if time.levels else ""
            raise InputError(f"{time} cannot be the time: it holds text such as {example}.")
        columns = listed([*map(str, tables[0].columns)], 20)
        raise InputError(
            f"No column looks like a time among {columns}. Name it, or give the time between rows. "
            "If one column depends on another, give a formula, such as y = a*x/(K + x).",
            ("time", "interval", "equation"),
        )
    first = max(times, key=lambda table: (len(table.lines) >= MIN_ROWS, _is_timed(table)))
    # Other sheets are further runs if they are laid out alike, and otherwise something else.
    alike = [t for t in times if t.sheet == first.sheet or _stems(t) == _stems(first)]
    return [series for table in alike for series in runs_in(table, times[table])]


def _is_timed(table: Table) -> bool:
    """Whatever column is chosen as the time, so that the choice does not change the sheet."""
    return any(column.is_time_by_name for column in table.columns) or bool(table.settings.interval)


def _stems(table: Table) -> list[str]:
    return [headers.stem(column.header) for column in table.columns]


def _narrowed(tables: list[Table], options: Options) -> list[Table]:
    """Those of the chosen sheet, and of the sheets that hold the headers which the user named."""
    if options.sheet is not None:
        sheets = listed([*dict.fromkeys(quoted(t.sheet) for t in tables if t.sheet)], 20) or "none"
        wanted = headers.folded(str(options.sheet))
        tables = [table for table in tables if headers.folded(table.sheet) == wanted]
        if not tables:
            raise InputError(
                f"No sheet {quoted(options.sheet)} holds numbers. Those that do: {sheets}."
            )
    for name in (*options.columns, *filter(None, [options.time])):
        found = matching(name, [column for table in tables for column in table.columns])
        sheets_with = {table.sheet for table in tables if set(found) & set(table.columns)}
        tables = [table for table in tables if table.sheet in sheets_with]
    return tables


def _time(table: Table, tables: Sequence[Table], options: Options) -> Column | None:
    if options.interval is not None:
        return even_time(table, *options.step, start=0.0)
    if options.time is None:
        return guess_time(table)
    found = matching(options.time, [column for other in tables for column in other.columns])
    return next((c for c in found if c in table.columns and c.levels is None), None)


def fitted_runs(document: Document, runs: Sequence[TableRun], options: Options) -> list[TableRun]:
    checked = checked_run(runs, options)
    if options.run_numbers:
        fitted = [*dict.fromkeys(_numbered(runs, number) for number in options.run_numbers)]
    elif options.takes_all_runs or options.group or len(document.files) > 1:
        fitted = list(runs)
    else:
        fitted = [_first_holding(runs, options)]
    if fitted == [checked]:
        raise InputError(f"Run {options.check_run} is the one being fitted. Check on another.")
    check_run_count(len(fitted))
    return [run for run in fitted if run is not checked]


def checked_run(runs: Sequence[TableRun], options: Options) -> TableRun | None:
    return None if options.check_run is None else _numbered(runs, options.check_run)


def _numbered(runs: Sequence[TableRun], number: int) -> TableRun:
    if number > len(runs):
        raise InputError(f"There is no run {number}: the data holds {counted(len(runs), 'run')}.")
    return runs[int(number) - 1]


def _first_holding(runs: Sequence[TableRun], options: Options) -> TableRun:
    columns = columns_of(runs)
    times = matching(options.time, columns) if options.time else []
    named = [set(matching(name, columns)) for name in options.columns]

    def holds(series: TableRun) -> tuple[bool, int, bool]:
        in_time = any(series.time.position == time.position for time in times)
        return (
            in_time,
            sum(not found.isdisjoint(series.columns) for found in named),
            not is_blank(series),
        )

    return max(runs, key=holds)


def is_blank(series: TableRun) -> bool:
    """Whether it is a well in which nothing happens."""
    if not series.columns or not series.columns[0].is_run:
        return False
    t, y = series.time.values[series.rows], series.columns[0].values[series.rows]
    t, y = t[np.isfinite(y)], y[np.isfinite(y)]
    return len(y) < MIN_ROWS or is_flat(y) or noise_level(t, y) > _MOSTLY_NOISE * y.std()


def run_notes(
    document: Document, options: Options, runs: Sequence[TableRun], fitted: Sequence[TableRun]
) -> list[Note]:
    notes, series = [], fitted[0]
    used = {run.table.sheet for run in runs}
    unused = [quoted(sheet) for sheet in document.sheets if sheet not in used]
    if unused and options.sheet is None:
        text = f"Read the sheet {quoted(series.table.sheet)}, not {listed(unused)}"
        notes.append(Note(text, ("sheet",)))
    if len(runs) > 1 and options.run is None and len(fitted) == len(document.files) == 1:
        text = f"The file holds {len(runs)} runs. This is run {runs.index(series) + 1}"
        notes.append(Note(f"{text}: {series.label}. Several can be fitted together", ("run",)))
    time = series.time
    if options.time is None and not (
        time.is_time_by_name or time.cells.stamps or time_unit(time.unit)
    ):
        text = f"No header names a time, so {series.time} was taken for it"
        notes.append(Note(text, ("time",)))
    return notes


def _other_names(column: Column) -> set[str]:
    header, above, unit = column.header, column.above, column.unit
    names = (column.label, above, f"{header}({unit})", f"{above}({unit})", above + header)
    return set(map(folded, names))


def matching(name: str, columns: Sequence[Column]) -> list[Column]:
    """The columns that `name` stands for. Raises `InputError` if there is none."""
    for spelled in _SPELLINGS if name.strip() else ():
        if found := [column for column in columns if spelled(column, name.strip())]:
            return found
    offered = dict.fromkeys(
        f"{c.position} {quoted(c.header)}" if c.header else str(c.position) for c in columns
    )
    raise InputError(
        f"There is no column {quoted(name)}. Give a header or a position: {listed([*offered], 20)}."
    )
