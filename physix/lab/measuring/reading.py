"""From files to measurements, with an account of every choice that was made on the way."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from physix.equations.units import standard_unit
from physix.errors import InputError
from physix.lab.measuring.columns import Roles, choose_columns
from physix.lab.measuring.like_columns import with_like_columns_as_runs
from physix.lab.measuring.measurements import Measurements
from physix.lab.measuring.runs import (
    checked_run,
    find_runs,
    fitted_runs,
    is_blank,
    is_header,
    run_notes,
    with_units,
)
from physix.lab.measuring.samples import prepare, read_rows
from physix.lab.measuring.symbols import assign_symbols
from physix.lab.options import Options
from physix.lab.report.groups import check_groups, group_of
from physix.lab.typed.formula import is_formula, with_columns_of_formula
from physix.numerics.trajectory import Trajectory
from physix.signals.glitches import is_flat
from physix.signals.smoothing import measured_rates
from physix.signals.thinning import overview
from physix.tables import headers
from physix.tables.document import Document, joined, open_bytes, read_bytes
from physix.tables.runs import TableRun
from physix.wording import Note, listed

_MOST_NOTES = 30


def open_files(files: Sequence[tuple[bytes, str]], options: Options) -> Document:
    """From the content and name of each. Several are runs of one system."""
    documents = []
    for data, name in files:
        try:
            documents.append(open_bytes(data, name, options.format))
        except InputError as error:
            if len(files) == 1 or name in str(error):
                raise
            raise InputError(f"{name}: {error}", error.options) from None
    return joined(documents)


def read_measurements(path: str | Path, options: Options | None = None) -> Measurements:
    path, options = Path(path), options or Options()
    return measure(open_files([(read_bytes(path), path.name)], options), options)


def measure(document: Document, options: Options | None = None) -> Measurements:
    options = options or Options()
    # A header comes first, then a symbol as it is shown, and then any looser spelling.
    units = options.column_units
    loose = {name: unit for name, unit in units.items() if not is_header(name, document)}
    by_header = {name: unit for name, unit in units.items() if name not in loose}
    read = _measure(with_units(document, by_header), options)
    shown = {name: standard_unit(unit) for name, unit in loose.items() if name in read.all_columns}
    if len(shown) < len(loose):
        others = {name: unit for name, unit in units.items() if name not in shown}
        read = _measure(with_units(document, others), options)
    return read.with_units(shown)


def _measure(document: Document, options: Options) -> Measurements:
    if is_formula(options.equation):
        options = with_columns_of_formula(document, options)
    document, options = with_like_columns_as_runs(document, options)
    runs = find_runs(document, options)
    fitted, checked = fitted_runs(document, runs, options), checked_run(runs, options)
    blanks = _blanks(fitted, options)
    fitted = [run for run in fitted if run not in blanks]
    series = fitted[0]
    notes = [*series.table.notes, *run_notes(document, options, runs, fitted)]
    roles = choose_columns(series, runs, options, notes)
    reader = _Reader(runs, roles, options)
    recording, first = reader.read(series)
    experiments = (first, *(reader.read(run)[1] for run in fitted[1:]))
    other = reader.read(checked, is_check=True)[1] if checked else None
    columns = dict(zip(recording.values, roles.measured, strict=True))
    for symbol, column in columns.items():
        curves = (run.values[symbol] for run in experiments)
        if all(is_flat(y[np.isfinite(y)]) for y in curves):
            raise InputError(f"{column} does not change here, so there is no law to find.")
    if options.group:
        check_groups([group_of(run, options.group) for run in fitted])
    return Measurements(
        document.name,
        runs,
        series,
        series.time,
        columns,
        recording,
        experiments,
        tuple(runs.index(run) + 1 for run in fitted),
        inputs=dict(zip(recording.inputs, roles.inputs, strict=True)),
        uncertainties=dict(zip(recording.sigma, roles.uncertainties.values(), strict=True)),
        held_out=other,
        notes=(*notes, *reader.notes(numbered=len(fitted) > 1)),
        is_driven=roles.driven,
        like_columns=roles.like,
        blanks=tuple(runs.index(run) + 1 for run in blanks),
        doses={runs.index(run) + 1: _dose_times(run) for run in fitted},
    )


def _blanks(runs: Sequence[TableRun], options: Options) -> list[TableRun]:
    """Nothing determines their own constants, which would spoil the fit of the other runs."""
    blanks = [run for run in runs if options.per_run and is_blank(run)]
    return blanks if len(runs) - len(blanks) > 1 else []


def _dose_times(run: TableRun) -> list[float]:
    """Empty where the dose stands in every row, as a label of the run."""
    t = run.time.values[run.rows]
    for column in (c for c in run.columns if headers.names_dose(c.label) and not c.levels):
        is_given = column.values[run.rows] > 0
        if is_given.mean() < 0.5:
            return list(t[is_given] - t[0] * bool(run.time.cells.stamps))
    return []


class _Reader:
    """Takes the columns that were chosen in the first run from one run after another."""

    def __init__(self, runs: Sequence[TableRun], first: Roles, options: Options) -> None:
        self._runs, self._first, self._selection = runs, first, options
        self._symbols: Sequence[str] = ()
        self._notes: dict[int, list[Note]] = {}

    def read(self, series: TableRun, is_check: bool = False) -> tuple[Trajectory, Trajectory]:
        first, options, number = self._first, self._selection, self._runs.index(series) + 1
        notes = self._notes[number] = [*series.notes]
        if is_check:
            # A window that was chosen is one of the fitted runs.
            options = Options()
        try:
            roles = first if series is first.series else first.carried_to(series, self._runs)
            if series.table is not first.series.table:
                notes += [*series.table.notes, *_stand_ins(roles, first)]
            t, values = read_rows(roles, first, self._runs, notes)
            if not self._symbols:
                rates = measured_rates([overview(t, values[:, : len(roles.measured)])])
                self._symbols = assign_symbols(roles.measured, rates, roles.inputs)
            recording = _named(t, values, roles, self._symbols)
            merges = not is_formula(self._selection.equation)
            return recording, prepare(recording, options, notes, merges)
        except InputError as error:
            if len(self._runs) == 1:
                raise
            raise InputError(f"Run {number} ({series.label}): {error}", error.options) from None

    def notes(self, numbered: bool) -> list[Note]:
        """Each is given once, with the runs that it holds for."""
        numbers = defaultdict(list)
        for number, notes in self._notes.items():
            for note in dict.fromkeys(notes):
                numbers[note].append(number)
        first = self._runs.index(self._first.series) + 1
        notes = [
            note.about(f"{'Runs' if own[1:] else 'Run'} {listed(own)}:")
            if (first not in own or numbered) and len(own) < len(self._notes)
            else note
            for note, own in numbers.items()
        ]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [Note(f"{len(notes) - _MOST_NOTES} more notes are not shown")]
        return notes


def _stand_ins(roles: Roles, first: Roles) -> list[Note]:
    return [
        Note(f"{column} stands for {like}")
        for column, like in zip(roles.columns, first.columns, strict=True)
        if headers.stem(column.header) != headers.stem(like.header)
    ]


def _named(t: np.ndarray, values: np.ndarray, roles: Roles, symbols: Sequence[str]) -> Trajectory:
    columns = iter(np.ascontiguousarray(values.T))
    measured = len(roles.measured)
    return Trajectory(
        t,
        {symbol: next(columns) for symbol in symbols[:measured]},
        inputs={symbol: next(columns) for symbol in symbols[measured:]},
        sigma={symbols[index]: next(columns) for index in roles.uncertainties},
    )
