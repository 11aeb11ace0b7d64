"""The measurements that a law is sought for, and the account of how they were taken from a file."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from physix.errors import InputError
from physix.lab.columns import Roles, choose_columns
from physix.lab.options import Options
from physix.lab.runs import checked_run, find_runs, fitted_runs, run_notes, with_units
from physix.lab.samples import prepare, read_rows, suggestion
from physix.lab.symbols import assign_symbols, spellings_of
from physix.numerics.trajectory import Trajectory
from physix.numerics.unit_conversion import Conversion
from physix.signals.glitches import is_flat
from physix.signals.smoothing import measured_rates
from physix.signals.thinning import overview
from physix.signals.window import Window
from physix.tables import headers
from physix.tables.document import Document, joined, open_bytes, read_bytes
from physix.tables.runs import TableRun
from physix.tables.table import Column
from physix.wording import Note, counted, listed

_MOST_NOTES = 30


@dataclass(frozen=True, eq=False)
class Measurements:
    """Where several runs are fitted, what speaks of one run speaks of the first."""

    name: str
    runs: Sequence[TableRun]
    series: TableRun
    """The chosen one of `runs`."""
    columns: Mapping[str, Column]
    """By symbol, main one first."""
    recording: Trajectory
    """Every row of the run that holds a time and any of the chosen columns."""
    suggested: Window | None
    trajectory: Trajectory
    """What a law is fitted to and scored on: the window, merged and thinned."""
    glitches: np.ndarray
    """The times of the values that were left out as glitches."""
    held_out: Trajectory | None
    """Another run, if one was chosen as the check."""
    notes: tuple[Note, ...]
    inputs: Mapping[str, Column] = field(default_factory=dict)
    uncertainties: Mapping[str, Column] = field(default_factory=dict)
    """By the symbol of the column that each belongs to."""
    further: Mapping[int, Trajectory] = field(default_factory=dict)
    """The fitted runs after the first, by number."""

    @property
    def rows(self) -> int:
        return len(self.recording.t)

    @property
    def run(self) -> int:
        return self.runs.index(self.series) + 1

    @property
    def window(self) -> Window:
        return Window(float(self.trajectory.t[0]), float(self.trajectory.t[-1]))

    @property
    def experiments(self) -> tuple[Trajectory, ...]:
        return self.trajectory, *self.further.values()

    @property
    def run_numbers(self) -> tuple[int, ...]:
        return self.run, *self.further

    @property
    def run_labels(self) -> tuple[str, ...]:
        return tuple(self.runs[number - 1].label for number in self.run_numbers)

    @property
    def points(self) -> int:
        return sum(len(run.t) for run in self.experiments)

    @property
    def extent(self) -> str:
        return counted(len(self.experiments), "run") if self.further else counted(self.rows, "row")

    @property
    def all_columns(self) -> dict[str, Column]:
        """By symbol: the time, what was measured, and the inputs."""
        return {"t": self.series.time, **self.columns, **self.inputs}

    @property
    def units(self) -> dict[str, str]:
        return {symbol: column.unit for symbol, column in self.all_columns.items()}

    @property
    def names(self) -> dict[str, str]:
        """The symbol that each symbol, header or label of a chosen column stands for."""
        return spellings_of({**self.columns, **self.inputs})

    def renamed(self, names: Mapping[str, str]) -> Self:
        """With other symbols for its columns."""

        def keyed(by_symbol: Mapping[str, Any]) -> dict[str, Any]:
            return {names.get(x, x): value for x, value in by_symbol.items()}

        def run(old: Trajectory) -> Trajectory:
            return Trajectory(old.t, keyed(old.values), None, keyed(old.inputs), keyed(old.sigma))

        roles = {
            role: keyed(getattr(self, role)) for role in ("columns", "inputs", "uncertainties")
        }
        return replace(self.with_runs(run), **roles)  # type: ignore[arg-type]

    def converted(self, conversion: Conversion) -> Self:
        def relabelled(columns: Mapping[str, Column]) -> dict[str, Column]:
            units = conversion.units
            return {
                x: replace(c, unit=units[x]) if x in conversion.changed else c
                for x, c in columns.items()
            }

        own = self.with_runs(conversion.convert).with_notes(*conversion.notes)
        return replace(own, columns=relabelled(self.columns), inputs=relabelled(self.inputs))

    def with_runs(self, change: Callable[[Trajectory], Trajectory], recording: bool = True) -> Self:
        return replace(
            self,
            recording=change(self.recording) if recording else self.recording,
            trajectory=change(self.trajectory),
            further={number: change(run) for number, run in self.further.items()},
            held_out=self.held_out and change(self.held_out),
        )

    def with_notes(self, *notes: Note) -> Self:
        return replace(self, notes=(*self.notes, *notes))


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
    runs = find_runs(with_units(document, options.column_units), options)
    fitted, checked = fitted_runs(document, runs, options), checked_run(runs, options)
    series = fitted[0]
    notes = [*series.table.notes, *run_notes(document, options, runs, fitted)]
    roles = choose_columns(series, runs, options, notes)
    reader = _Reader(runs, roles, options)
    recording, first = reader.read(series)
    further = {runs.index(run) + 1: reader.read(run)[1] for run in fitted[1:]}
    other = reader.read(checked, is_check=True)[1] if checked else None
    columns = dict(zip(recording.values, roles.measured, strict=True))
    for symbol, column in columns.items():
        curves = (run.values[symbol] for run in (first, *further.values()))
        if all(is_flat(y[np.isfinite(y)]) for y in curves):
            raise InputError(f"{column} does not change here, so there is no law to find.")
    return Measurements(
        document.name,
        runs,
        series,
        columns,
        recording,
        # The steps of an input are what the experiment is about, and no place to cut it.
        None if roles.driven else suggestion(recording),
        first,
        np.array([]),
        other,
        (*notes, *reader.notes(numbered=bool(further))),
        dict(zip(recording.inputs, roles.inputs, strict=True)),
        dict(zip(recording.sigma, roles.uncertainties.values(), strict=True)),
        further,
    )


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
            return recording, prepare(recording, options, notes)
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
