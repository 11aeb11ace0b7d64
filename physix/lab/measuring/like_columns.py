"""Treating like columns as separate runs, when the user asks for several runs and there is one.

Like columns stand side by side and hold the same quantity, as "Cup 1 (°C)" and "Cup 2 (°C)" do.
"""

from collections import Counter
from dataclasses import replace

from physix.lab.discover_options import Options
from physix.lab.measuring.column_lookup import matching
from physix.lab.measuring.exclusions import reason_by_name
from physix.lab.measuring.guess_inputs import looks_like_input
from physix.lab.measuring.redundancy import are_alike
from physix.lab.measuring.runs import find_runs
from physix.lab.typed.formula import name_for
from physix.search.named.catalogue import laws
from physix.tables.document import Document
from physix.tables.runs import TableRun
from physix.tables.table import Column, Table
from physix.tables.time_column import numeric_columns


def with_like_columns_as_runs(document: Document, options: Options) -> tuple[Document, Options]:
    """The document with each like column marked as a run. Both are unchanged if there are none.

    The new options name no column, since each of those runs has only one.
    """
    if options.inputs or options.uncertainties or not _asks_for_several_runs(options):
        return document, options
    run, *other_runs = find_runs(document, options)
    if other_runs:
        return document, options
    like = _like_columns(run, options)
    if len(like) < 2:
        return document, options

    marked = _with_columns_marked_as_runs(run.table, like)
    tables = tuple(marked if table is run.table else table for table in document.tables)
    return replace(document, tables=tables), replace(options, columns=())


def _asks_for_several_runs(options: Options) -> bool:
    highest_number = max([*options.run_numbers, options.check_run or 0])
    return options.takes_all_runs or highest_number > 1


def _like_columns(run: TableRun, options: Options) -> list[Column]:
    """The candidates in the commonest unit, unless they may be different variables of one law."""
    candidates = _candidates(run, options)
    if not candidates:
        return []
    commonest_unit, _ = Counter(column.unit for column in candidates).most_common(1)[0]
    like = [column for column in candidates if column.unit == commonest_unit]

    if options.equation:
        named = [column for column in run.columns if _is_named_in(options.equation, column)]
        is_one_variable = len(named) < 2
    elif options.law:
        is_one_variable = len(laws()[options.law].measured) == 1
    else:
        # With no law to go by, their curves must also look alike.
        is_one_variable = all(are_alike(run, like[0], other) for other in like[1:])
    return like if is_one_variable else []


def _candidates(run: TableRun, options: Options) -> list[Column]:
    """The columns that the user named, or else all that look like measurements."""
    if options.columns:
        return [matching(name, run.table.columns)[0] for name in options.columns]
    numeric = [column for column in numeric_columns(run.table) if column in run.columns]
    return [
        column
        for column in numeric
        if not reason_by_name(run, column) and not looks_like_input(run, column)
    ]


def _is_named_in(equation: str, column: Column) -> bool:
    return name_for(column, equation) in (column.header, column.label)


def _with_columns_marked_as_runs(table: Table, like: list[Column]) -> Table:
    columns = [replace(each, is_run=True) if each in like else each for each in table.columns]
    return replace(table, columns=tuple(columns))
