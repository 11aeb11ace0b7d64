"""Like columns side by side, taken as runs where the user asks for more runs than there are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from physix.lab.measuring.guess_columns import are_alike, looks_like_input, reason_by_name
from physix.lab.measuring.runs import find_runs, matching
from physix.lab.options import Options
from physix.lab.typed.formula import name_for
from physix.search.named.catalogue import laws
from physix.tables.document import Document
from physix.tables.runs import TableRun
from physix.tables.table import Column
from physix.tables.time_column import numeric_columns


def with_like_columns_as_runs(document: Document, options: Options) -> tuple[Document, Options]:
    """The options then name no column, since each run has only one."""
    numbers = [*options.run_numbers, options.check_run or 0]
    if options.inputs or options.uncertainties or not (options.takes_all_runs or max(numbers) > 1):
        return document, options
    series, *others = find_runs(document, options)
    like = [] if others else _like_columns(series, options)
    if len(like) < 2:
        return document, options
    columns = tuple(replace(c, is_run=True) if c in like else c for c in series.table.columns)
    tables = (replace(t, columns=columns) if t is series.table else t for t in document.tables)
    return replace(document, tables=tuple(tables)), replace(options, columns=())


def _like_columns(series: TableRun, options: Options) -> Sequence[Column]:
    """For a form of one variable, any in one unit. Otherwise they must also take one course."""
    columns = [matching(name, series.table.columns)[0] for name in options.columns] or [
        column
        for column in numeric_columns(series.table)
        if column in series.columns
        if not (reason_by_name(series, column) or looks_like_input(series, column))
    ]
    units = Counter(column.unit for column in columns).most_common(1)
    like = [column for column in columns if column.unit == units[0][0]]
    if options.equation:
        named = [c for c in series.columns if name_for(c, options.equation) in (c.header, c.label)]
        return like if len(named) < 2 else []
    if options.law:
        return like if len(laws()[options.law].measured) == 1 else []
    return like if all(are_alike(series, like[0], other) for other in like[1:]) else []
