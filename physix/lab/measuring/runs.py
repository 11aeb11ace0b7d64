"""The runs of a document, and which of them the user's selection means."""

from collections.abc import Sequence

from physix.errors import InputError
from physix.lab.measuring.lookup import matching
from physix.lab.measuring.options import Selection, check_run_count
from physix.tables import headers
from physix.tables.document import Document
from physix.tables.limits import MIN_ROWS
from physix.tables.series import Series, find_series
from physix.tables.table import Column, Table
from physix.tables.timing import even_time, guess_time
from physix.wording import Remark, counted, listed, quoted


def find_runs(document: Document, selection: Selection) -> list[Series]:
    """File by file, since each may have a layout of its own."""
    runs = []
    for file in document.files:
        try:
            runs += _runs([table for table in document.tables if table.file == file], selection)
        except InputError as error:
            raise InputError(Remark.of(error).about(f"{file}:")) if file else error from None
    return runs


def columns_of(runs: Sequence[Series]) -> list[Column]:
    tables = dict.fromkeys(run.table for run in runs)
    return [column for table in tables for column in table.columns]


def _runs(tables: list[Table], selection: Selection) -> list[Series]:
    tables = _narrowed(tables, selection)
    times = {table: time for table in tables if (time := _time(table, tables, selection))}
    if not times:
        if selection.time is not None:
            time = matching(selection.time, [c for table in tables for c in table.columns])[0]
            example = quoted(time.levels[0][-1]) if time.levels else ""
            raise InputError(f"{time} cannot be the time: it holds text such as {example}.")
        columns = listed([*map(str, tables[0].columns)], 20)
        text = (
            f"No column looks like a time among {columns}. Name it, or give the time between rows"
        )
        raise InputError(Remark(text, "--time", "--interval"))
    first = max(times, key=lambda table: (len(table.lines) >= MIN_ROWS, _is_timed(table)))
    # Other sheets are further runs if they are laid out alike, and otherwise something else.
    alike = [t for t in times if t.sheet == first.sheet or _stems(t) == _stems(first)]
    return [series for table in alike for series in find_series(table, times[table])]


def _is_timed(table: Table) -> bool:
    """Whatever column is chosen as the time, so that the choice does not change the sheet."""
    return any(column.is_time_by_name for column in table.columns) or bool(table.settings.interval)


def _stems(table: Table) -> list[str]:
    return [headers.stem(column.header) for column in table.columns]


def _narrowed(tables: list[Table], selection: Selection) -> list[Table]:
    """Those of the chosen sheet, and of the sheets that hold the headers which the user named."""
    if selection.sheet is not None:
        sheets = listed([*dict.fromkeys(quoted(t.sheet) for t in tables if t.sheet)], 20) or "none"
        wanted = headers.folded(str(selection.sheet))
        tables = [table for table in tables if headers.folded(table.sheet) == wanted]
        if not tables:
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
    return next((c for c in found if c in table.columns and c.levels is None), None)


def fitted_runs(document: Document, runs: Sequence[Series], selection: Selection) -> list[Series]:
    checked = checked_run(runs, selection)
    if selection.run_numbers:
        fitted = [*dict.fromkeys(_numbered(runs, number) for number in selection.run_numbers)]
    elif selection.takes_all_runs or len(document.files) > 1:
        fitted = list(runs)
    else:
        fitted = [_first_holding(runs, selection)]
    if fitted == [checked]:
        raise InputError(f"Run {selection.check_run} is the one being fitted. Check on another.")
    check_run_count(len(fitted))
    return [run for run in fitted if run is not checked]


def checked_run(runs: Sequence[Series], selection: Selection) -> Series | None:
    return None if selection.check_run is None else _numbered(runs, selection.check_run)


def _numbered(runs: Sequence[Series], number: int) -> Series:
    if number > len(runs):
        raise InputError(f"There is no run {number}: the data holds {counted(len(runs), 'run')}.")
    return runs[int(number) - 1]


def _first_holding(runs: Sequence[Series], selection: Selection) -> Series:
    columns = columns_of(runs)
    times = matching(selection.time, columns) if selection.time else []
    named = [set(matching(name, columns)) for name in selection.columns]

    def holds(series: Series) -> tuple[bool, int]:
        in_time = any(series.time.position == time.position for time in times)
        return in_time, sum(not found.isdisjoint(series.columns) for found in named)

    return max(runs, key=holds)


def run_notes(
    document: Document, selection: Selection, runs: Sequence[Series], fitted: Sequence[Series]
) -> list[Remark]:
    notes, series = [], fitted[0]
    used = {run.table.sheet for run in runs}
    unused = [quoted(sheet) for sheet in document.sheets if sheet not in used]
    if unused and selection.sheet is None:
        text = f"Read the sheet {quoted(series.table.sheet)}, not {listed(unused)}"
        notes.append(Remark(text, "--sheet"))
    if len(runs) > 1 and selection.run is None and len(document.files) == 1:
        text = f"The file holds {len(runs)} runs. This is run {runs.index(series) + 1}"
        notes.append(Remark(f"{text}: {series.label}. Several can be fitted together", "--run"))
    if selection.time is None and not (series.time.is_time_by_name or series.time.cells.stamps):
        text = f"No header names a time, so {series.time} was taken for it"
        notes.append(Remark(text, "--time"))
    return notes
