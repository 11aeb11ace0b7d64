"""Choosing which of a document's runs are fitted, and which one is held out to check the law.

Run numbers are counted from 1, as the user gives them.
"""

from collections.abc import Sequence

import numpy as np

from physix.equations.units import time_unit
from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.lab.measuring.column_lookup import columns_of_runs, matching
from physix.lab.option_values import check_run_count
from physix.signals.noise import MOSTLY_NOISE, noise_level
from physix.signals.rounding import is_flat, resolution, snapped
from physix.tables.document import Document
from physix.tables.limits import MIN_ROWS
from physix.tables.runs import TableRun
from physix.wording import Note, counted, listed, quoted


def fitted_runs(document: Document, runs: Sequence[TableRun], options: Options) -> list[TableRun]:
    """Those that the user asked for, or else the most suitable one. Never the held-out run."""
    checked = checked_run(runs, options)
    if options.run_numbers:
        fitted = list(dict.fromkeys(_run_numbered(number, runs) for number in options.run_numbers))
    elif options.takes_all_runs or options.group or len(document.files) > 1:
        fitted = list(runs)
    else:
        fitted = [_default_run(runs, options)]
    if fitted == [checked]:
        raise InputError(f"Run {options.check_run} is the one being fitted. Check on another.")
    check_run_count(len(fitted))
    return [run for run in fitted if run is not checked]


def checked_run(runs: Sequence[TableRun], options: Options) -> TableRun | None:
    """The run that the user holds out, if any."""
    if options.check_run is None:
        return None
    return _run_numbered(options.check_run, runs)


def _run_numbered(number: int, runs: Sequence[TableRun]) -> TableRun:
    if number > len(runs):
        raise InputError(f"There is no run {number}: the data holds {counted(len(runs), 'run')}.")
    return runs[int(number) - 1]


def _default_run(runs: Sequence[TableRun], options: Options) -> TableRun:
    """The first run that has the named time, then most of the named columns, then is not blank."""
    columns = columns_of_runs(runs)
    named_times = matching(options.time, columns) if options.time else []
    matches_by_name = [set(matching(name, columns)) for name in options.columns]

    def suitability(run: TableRun) -> tuple[bool, int, bool]:
        has_named_time = any(run.time.position == time.position for time in named_times)
        named_columns = sum(not matches.isdisjoint(run.columns) for matches in matches_by_name)
        return has_named_time, named_columns, not _is_blank(run)

    return max(runs, key=suitability)


def blanks_to_skip(runs: Sequence[TableRun], options: Options) -> list[TableRun]:
    """The blank runs, if some constants are fitted per run and at least two other runs remain.

    A blank determines none of its constants, which would spoil the fit of the other runs.
    """
    if not options.per_run:
        return []
    blanks = [run for run in runs if _is_blank(run)]
    return blanks if len(runs) - len(blanks) > 1 else []


def _is_blank(run: TableRun) -> bool:
    """Whether the run is a single column, such as a plate's well, in which nothing happens."""
    if not run.columns or not run.columns[0].is_run:
        return False
    y = run.columns[0].values[run.rows]
    measured = np.isfinite(y)
    t = run.time.values[run.rows][measured]
    y = y[measured]
    if len(y) < MIN_ROWS or is_flat(y):
        return True
    y = snapped(y)
    # A reading that flickers in its last digit shows no noise, but is off by up to half a step.
    noise = max(noise_level(t, y), resolution(y) / 2)
    return bool(noise > MOSTLY_NOISE * y.std())


def run_notes(
    document: Document, options: Options, runs: Sequence[TableRun], fitted: Sequence[TableRun]
) -> list[Note]:
    """A note on each of the sheet, the run and the time column that was chosen for the user."""
    notes = []
    first = fitted[0]

    sheets_read = {run.table.sheet for run in runs}
    other_sheets = [quoted(sheet) for sheet in document.sheets if sheet not in sheets_read]
    if options.sheet is None and other_sheets:
        text = f"Read the sheet {quoted(first.table.sheet)}, not {listed(other_sheets)}"
        notes.append(Note(text, ("sheet",)))

    is_one_of_several = len(fitted) == 1 and len(runs) > 1
    if options.run is None and is_one_of_several and len(document.files) == 1:
        text = f"The file holds {len(runs)} runs. This is run {runs.index(first) + 1}"
        notes.append(Note(f"{text}: {first.label}. Several can be fitted together", ("run",)))

    time = first.time
    is_clearly_time = time.is_time_by_name or time.cells.stamps or time_unit(time.unit)
    if options.time is None and not is_clearly_time:
        notes.append(Note(f"No header names a time, so {time} was taken for it", ("time",)))
    return notes
