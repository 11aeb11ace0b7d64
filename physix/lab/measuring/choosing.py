"""From a document and the user's selection to one run and its columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from physix.equations.reading.limits import MAX_VARIABLES
from physix.errors import InputError
from physix.lab.measuring.guessing import guess_columns
from physix.lab.measuring.lookup import matching
from physix.lab.measuring.options import Selection
from physix.tables import headers
from physix.tables.document import Document
from physix.tables.limits import MIN_ROWS
from physix.tables.series import Series, find_series
from physix.tables.table import Column, Table
from physix.tables.timing import even_time, guess_time
from physix.wording import Remark, counted, listed, quoted

# Each may bring an unmeasured rate into the law.
MAX_MEASURED = MAX_VARIABLES // 2


@dataclass(frozen=True, eq=False)
class Choice:
    runs: Sequence[Series]
    series: Series
    columns: Sequence[Column]
    notes: Sequence[str]


def choose(document: Document, selection: Selection) -> Choice:
    runs = _runs(document, selection)
    named = [matching(name, _all_columns(runs)) for name in selection.columns]
    series = _run(runs, selection, named)
    notes = _run_notes(document, selection, runs, series)
    time = series.time
    if selection.time is None and not (time.is_time_by_name or time.cells.stamps):
        notes.append(Remark(f"No header names a time, so {time} was taken for it", "--time"))
    if named:
        columns = [_named(found, series, runs, selection) for found in named]
        notes += _name_notes(selection.columns, named, columns, series)
    else:
        columns, passed = guess_columns(series)
        notes += _guess_notes(columns, passed, series)
    _check(series, columns)
    return Choice(runs, series, columns, notes)


def numbered(runs: Sequence[Series], number: int) -> Series:
    if number > len(runs):
        raise InputError(f"There is no run {number}: the file holds {counted(len(runs), 'run')}.")
    return runs[int(number) - 1]


def _named(
    found: Sequence[Column], series: Series, runs: Sequence[Series], selection: Selection
) -> Column:
    """The first of `found` in this run. One of another run is taken only if no run was chosen."""
    for columns in (
        series.columns,
        series.table.columns if selection.run is None else [series.time],
    ):
        if own := [column for column in found if column in columns]:
            return own[0]
    return counterpart(found[0], series, runs)


def counterpart(column: Column, series: Series, runs: Sequence[Series]) -> Column:
    """The column of `series` that plays the part which `column` has in its own run."""

    def alike(run: Series) -> list[Column]:
        return [c for c in run.columns if headers.stem(c.header) == headers.stem(column.header)]

    home = next((run for run in runs if column in run.columns), None)
    if not (home and alike(series)):
        raise InputError(f"The run {quoted(series.label)} has no column like {column}.")
    return alike(series)[min(alike(home).index(column), len(alike(series)) - 1)]


def _all_columns(runs: Sequence[Series]) -> list[Column]:
    return [
        column for table in dict.fromkeys(run.table for run in runs) for column in table.columns
    ]


def _runs(document: Document, selection: Selection) -> list[Series]:
    tables = _tables(document, selection)
    times = {table: time for table in tables if (time := _time(table, tables, selection))}
    if not times:
        columns = listed([*map(str, tables[0].columns)], 20)
        text = (
            f"No column looks like a time among {columns}. Name it, or give the time between rows"
        )
        raise InputError(Remark(text, "--time", "--interval"))
    first = max(
        times, key=lambda table: (len(table.lines) >= MIN_ROWS, times[table].is_time_by_name)
    )
    # Other sheets are further runs if they are laid out alike, and otherwise something else.
    alike = [t for t in times if t.sheet == first.sheet or _stems(t) == _stems(first)]
    return [series for table in alike for series in find_series(table, times[table])]


def _stems(table: Table) -> list[str]:
    return [headers.stem(column.header) for column in table.columns]


def _tables(document: Document, selection: Selection) -> list[Table]:
    """Those of the chosen sheet, or those that hold the headers which the user named."""
    tables = list(document.tables)
    if selection.sheet is not None:
        wanted = headers.folded(str(selection.sheet))
        tables = [table for table in tables if headers.folded(table.sheet) == wanted]
        if not tables:
            sheets = listed([*map(quoted, document.sheets)], 20) or "none"
            raise InputError(
                f"No sheet {quoted(selection.sheet)} holds numbers. Those that do: {sheets}."
            )
    for name in (*selection.columns, *filter(None, [selection.time])):
        found = matching(name, [column for table in tables for column in table.columns])
        sheets_with = {table.sheet for table in tables if set(found) & set(table.columns)}
        tables = [table for table in tables if table.sheet in sheets_with]
    return tables


def _time(table: Table, tables: Sequence[Table], selection: Selection) -> Column | None:
    if selection.interval is not None:
        return even_time(table, selection.interval, "", start=0.0)
    if selection.time is None:
        return guess_time(table)
    found = matching(selection.time, [column for other in tables for column in other.columns])
    time = next((column for column in found if column in table.columns), None)
    if time is not None and time.levels is not None:
        raise InputError(
            f"{time} cannot be the time: it holds text such as {quoted(time.levels[0][-1])}."
        )
    return time


def _run(runs: Sequence[Series], selection: Selection, named: Sequence[Sequence[Column]]) -> Series:
    """The one asked for, or else the first that holds what was named."""
    if selection.run is not None:
        return numbered(runs, selection.run)
    times = matching(selection.time, _all_columns(runs)) if selection.time else []

    def holds(series: Series) -> tuple[bool, int]:
        in_time = any(series.time.position == time.position for time in times)
        return in_time, sum(not set(found).isdisjoint(series.columns) for found in named)

    return max(runs, key=holds)


def _run_notes(
    document: Document, selection: Selection, runs: Sequence[Series], series: Series
) -> list[str]:
    notes = []
    used = {run.table.sheet for run in runs}
    unused = [quoted(sheet) for sheet in document.sheets if sheet not in used]
    if unused and selection.sheet is None:
        text = f"Read the sheet {quoted(series.table.sheet)}, not {listed(unused)}"
        notes.append(Remark(text, "--sheet"))
    if len(runs) > 1 and selection.run is None:
        text = f"The file holds {len(runs)} runs. This is run {runs.index(series) + 1}"
        notes.append(Remark(f"{text}: {series.label}", "--run"))
    return notes


def _name_notes(
    names: Sequence[str],
    named: Sequence[Sequence[Column]],
    columns: Sequence[Column],
    series: Series,
) -> list[str]:
    notes = []
    for name, found, column in zip(names, named, columns, strict=True):
        twins = [other.position for other in found if other in series.columns]
        headed = any(c.header == name and c is not column for c in series.table.columns)
        if column not in found:
            notes.append(f"In this run, column {column.position} stands for {quoted(name)}.")
        elif len(twins) > 1:
            text = f"{quoted(name)} heads columns {listed(twins)}. This is column {column.position}"
            notes.append(Remark(text, "--columns"))
        elif headed and name.isdecimal():
            notes.append(f"{name} was taken as a position, not as the header of another column.")
    return notes


def _guess_notes(columns: Sequence[Column], passed: dict[Column, str], series: Series) -> list[str]:
    reasons = listed([f"{column} ({reason})" for column, reason in passed.items()], 8)
    if not columns:
        text = f"There is no measured column beside the time {series.time}"
        spaced = Remark(f"{text}. If the file has no time, give the step", "--interval")
        raise InputError(f"{text}: {reasons}." if passed else spaced)
    return [Remark(f"Passed over {reasons}", "--columns")] if passed else []


def _check(series: Series, columns: Sequence[Column]) -> None:
    if len(columns) > MAX_MEASURED:
        raise InputError(f"Choose at most {MAX_MEASURED} columns, not {len(columns)}.")
    positions = [column.position for column in (series.time, *columns)]
    for column in columns:
        if positions.count(column.position) > 1:
            raise InputError(f"{column} is chosen twice. A column is the time, or one variable.")
        if column.levels is not None:
            raise InputError(
                f"{column} holds text such as {quoted(column.levels[0][-1])}, not numbers."
            )
    for column in (series.time, *columns):
        if column.cells.doubt:
            raise InputError(column.cells.doubt.about(column))
