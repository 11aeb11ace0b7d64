"""Finding the runs of a document: choosing its sheets, and the time column of each table.

`physix.tables.runs` then splits each table into its runs.
"""

from collections.abc import Sequence

from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.lab.measuring.column_lookup import columns_of_tables, matching
from physix.tables import headers
from physix.tables.computed_time import even_time
from physix.tables.document import Document
from physix.tables.limits import MIN_ROWS
from physix.tables.runs import TableRun, runs_in
from physix.tables.table import Column, Table
from physix.tables.time_column import guess_time
from physix.wording import listed, quoted

_MAX_LISTED = 20


def find_runs(document: Document, options: Options) -> list[TableRun]:
    """The runs of all files. Each file is read by itself, since their layouts may differ."""
    runs = []
    for file in document.files:
        tables = [table for table in document.tables if table.file == file]
        try:
            runs += _runs_of_file(tables, options)
        except InputError as error:
            # Only in a document of several files do the tables carry a file's name.
            if not file:
                raise
            raise InputError(f"{file}: {error}", error.options) from None
    return runs


def _runs_of_file(tables: list[Table], options: Options) -> list[TableRun]:
    tables = _on_chosen_sheet(tables, options)
    tables = _on_sheets_with_named_columns(tables, options)
    times = {}
    for table in tables:
        time = _time_column(table, tables, options)
        if time is not None:
            times[table] = time
    if not times:
        raise _no_time_error(tables, options)

    # Another sheet holds further runs only if it has the same columns as the main table.
    main = max(times, key=_rank_as_main_table)
    runs = []
    for table, time in times.items():
        if table.sheet == main.sheet or _header_stems(table) == _header_stems(main):
            runs += runs_in(table, time)
    return runs


def _on_chosen_sheet(tables: list[Table], options: Options) -> list[Table]:
    if options.sheet is None:
        return tables
    wanted = headers.folded(str(options.sheet))
    chosen = [table for table in tables if headers.folded(table.sheet) == wanted]
    if not chosen:
        names = list(dict.fromkeys(quoted(table.sheet) for table in tables if table.sheet))
        choices = listed(names, _MAX_LISTED) or "none"
        raise InputError(
            f"No sheet {quoted(options.sheet)} holds numbers. Those that do: {choices}."
        )
    return chosen


def _on_sheets_with_named_columns(tables: list[Table], options: Options) -> list[Table]:
    """The tables of the sheets that hold every column which the user named."""
    names = list(options.columns)
    if options.time:
        names.append(options.time)
    for name in names:
        found = set(matching(name, columns_of_tables(tables)))
        sheets = {table.sheet for table in tables if not found.isdisjoint(table.columns)}
        tables = [table for table in tables if table.sheet in sheets]
    return tables


def _time_column(table: Table, all_tables: Sequence[Table], options: Options) -> Column | None:
    """Made from the user's interval, or named by the user, or else guessed."""
    if options.interval is not None:
        interval, unit = options.step
        return even_time(table, interval, unit, start=0.0)
    if options.time is None:
        return guess_time(table)
    for column in matching(options.time, columns_of_tables(all_tables)):
        holds_numbers = column.levels is None
        if column in table.columns and holds_numbers:
            return column
    return None


def _no_time_error(tables: list[Table], options: Options) -> InputError:
    if options.time is not None:
        column = matching(options.time, columns_of_tables(tables))[0]
        example = ""
        if column.levels:
            distinct_words, _ = column.levels
            example = quoted(distinct_words[-1])
        return InputError(f"{column} cannot be the time: it holds text such as {example}.")
    columns = listed(tables[0].columns, _MAX_LISTED)
    return InputError(
        f"No column looks like a time among {columns}. Name it, or give the time between rows. "
        "If one column depends on another, give a formula, such as y = a*x/(K + x).",
        ("time", "interval", "equation"),
    )


def _rank_as_main_table(table: Table) -> tuple[bool, bool]:
    """Prefers a table with enough rows, and then one that names a time or states an interval.

    The user's choice of time plays no part, so changing it does not switch to another sheet.
    """
    has_enough_rows = len(table.lines) >= MIN_ROWS
    names_a_time = any(column.is_time_by_name for column in table.columns)
    return has_enough_rows, names_a_time or bool(table.settings.interval)


def _header_stems(table: Table) -> list[str]:
    return [headers.stem(column.header) for column in table.columns]
