"""From files to `Measurements`, with a note for the user on every choice that was made on the way.

The steps are: open the files, find their runs, choose the runs to fit, choose the columns in the
first of those, and read the same columns from each.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from physix.equations.units import standard_unit
from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.lab.measuring.column_lookup import is_exact_name, with_units
from physix.lab.measuring.columns import choose_columns
from physix.lab.measuring.like_columns import with_like_columns_as_runs
from physix.lab.measuring.measurements import Measurements
from physix.lab.measuring.run_choice import blanks_to_skip, checked_run, fitted_runs, run_notes
from physix.lab.measuring.run_reader import RunReader
from physix.lab.measuring.runs import find_runs
from physix.lab.report.groups import check_groups, group_of
from physix.lab.typed.formula import is_formula, with_columns_of_formula
from physix.numerics.trajectory import Trajectory
from physix.signals.rounding import is_flat
from physix.tables import headers
from physix.tables.document import Document, joined, open_bytes, read_bytes
from physix.tables.runs import TableRun
from physix.tables.table import Column


def read_measurements(path: str | Path, options: Options | None = None) -> Measurements:
    path = Path(path)
    options = options or Options()
    document = open_files([(read_bytes(path), path.name)], options)
    return measure(document, options)


def open_files(files: Sequence[tuple[bytes, str]], options: Options) -> Document:
    """One document from the (content, name) of each file. Several files are runs of one system."""
    documents = []
    for data, name in files:
        try:
            documents.append(open_bytes(data, name, options.format))
        except InputError as error:
            if len(files) == 1 or name in str(error):
                raise
            raise InputError(f"{name}: {error}", error.options) from None
    return joined(documents)


def measure(document: Document, options: Options | None = None) -> Measurements:
    """The document's measurements, in the units that the user gave.

    The user may give a unit by a column's exact header, by its symbol, or by a looser spelling, in
    that order of priority. Symbols are known only after reading, so this may read twice.
    """
    options = options or Options()
    units = options.column_units
    by_header = {name: unit for name, unit in units.items() if is_exact_name(name, document)}
    measurements = _measure(with_units(document, by_header), options)

    by_symbol = {}
    for name, unit in units.items():
        if name not in by_header and name in measurements.all_columns:
            by_symbol[name] = standard_unit(unit)
    by_any_spelling = {name: unit for name, unit in units.items() if name not in by_symbol}
    if by_any_spelling != by_header:
        measurements = _measure(with_units(document, by_any_spelling), options)
    return measurements.with_units(by_symbol)


def _measure(document: Document, options: Options) -> Measurements:
    if is_formula(options.equation):
        options = with_columns_of_formula(document, options)
    document, options = with_like_columns_as_runs(document, options)

    runs = find_runs(document, options)
    fitted = fitted_runs(document, runs, options)
    checked = checked_run(runs, options)
    blanks = blanks_to_skip(fitted, options)
    fitted = [run for run in fitted if run not in blanks]
    first_run = fitted[0]
    notes = [*first_run.table.notes, *run_notes(document, options, runs, fitted)]
    roles = choose_columns(first_run, runs, options, notes)

    reader = RunReader(runs, roles, options)
    recording, first_experiment = reader.read(first_run)
    experiments = [first_experiment]
    for run in fitted[1:]:
        experiments.append(reader.read(run).experiment)
    held_out = reader.read(checked, is_held_out=True).experiment if checked else None
    notes += reader.notes(several_fitted=len(fitted) > 1)

    columns = dict(zip(recording.values, roles.measured, strict=True))
    _require_change(columns, experiments)
    if options.group:
        check_groups([group_of(run, options.group) for run in fitted])

    number_of = {run: number for number, run in enumerate(runs, start=1)}
    return Measurements(
        name=document.name,
        runs=runs,
        series=first_run,
        time=first_run.time,
        columns=columns,
        recording=recording,
        experiments=tuple(experiments),
        run_numbers=tuple(number_of[run] for run in fitted),
        inputs=dict(zip(recording.inputs, roles.inputs, strict=True)),
        uncertainties=dict(zip(recording.sigma, roles.uncertainties.values(), strict=True)),
        held_out=held_out,
        notes=tuple(notes),
        is_driven=roles.is_driven,
        like_columns=roles.like_columns,
        blanks=tuple(number_of[run] for run in blanks),
        doses={number_of[run]: _dose_times(run) for run in fitted},
    )


def _require_change(columns: Mapping[str, Column], experiments: Sequence[Trajectory]) -> None:
    for symbol, column in columns.items():
        curves = [run.values[symbol] for run in experiments]
        if all(is_flat(y[np.isfinite(y)]) for y in curves):
            raise InputError(f"{column} does not change here, so there is no law to find.")


def _dose_times(run: TableRun) -> list[float]:
    """The times at which a column of doses is positive. Empty if there is no such column."""
    t = run.time.values[run.rows]
    # Clock readings are counted from the run's first row, as the samples are.
    origin = t[0] if run.time.cells.stamps else 0.0
    for column in run.columns:
        holds_numbers = column.levels is None
        if holds_numbers and headers.names_dose(column.label):
            is_given = column.values[run.rows] > 0
            # A dose that stands in most rows is a label of the run, not an event in it.
            if is_given.mean() < 0.5:
                return list(t[is_given] - origin)
    return []
