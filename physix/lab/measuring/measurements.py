"""The measurements that a law is sought for, and the account of how they were taken from a file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from physix.errors import InputError
from physix.lab.measuring.choosing import Choice, choose
from physix.lab.measuring.options import Selection
from physix.lab.measuring.preparing import Prepared, prepare
from physix.lab.measuring.recording import record
from physix.lab.measuring.runs import checked_run, find_runs, fitted_runs, run_notes
from physix.lab.measuring.symbols import assign_symbols
from physix.numerics import Trajectory
from physix.signals.levels import is_flat
from physix.signals.rates import measured_rates
from physix.signals.thinning import overview
from physix.signals.window import Window
from physix.tables import Format, headers
from physix.tables.document import Document, open_file
from physix.tables.series import Series
from physix.tables.table import Column
from physix.wording import Remark, listed

_MOST_NOTES = 30


@dataclass(frozen=True, eq=False)
class Measurements:
    """Where several runs are fitted, what speaks of one run speaks of the first."""

    name: str
    runs: Sequence[Series]
    series: Series
    """The chosen one of `runs`."""
    columns: Mapping[str, Column]
    """By symbol, main one first."""
    recording: Trajectory
    """Every row of the run that holds a time and any of the chosen columns."""
    suggested: Window | None
    trajectory: Trajectory
    """What a law is fitted to and scored on: the window, merged, thinned and less glitches."""
    glitches: np.ndarray
    """The times of the values that were left out as glitches."""
    other: Trajectory | None
    """Another run, if one was chosen as the check."""
    notes: tuple[str, ...]
    inputs: Mapping[str, Column] = field(default_factory=dict)
    uncertainties: Mapping[str, Column] = field(default_factory=dict)
    """By the symbol of the column that each belongs to."""
    further: Mapping[int, Trajectory] = field(default_factory=dict)
    """The fitted runs after the first, by number."""
    document: Document | None = None
    selection: Selection = field(default_factory=Selection)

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
    def units(self) -> dict[str, str]:
        columns = {"t": self.series.time, **self.columns, **self.inputs}
        return {symbol: column.unit for symbol, column in columns.items()}

    @property
    def names(self) -> dict[str, str]:
        """The symbol that each symbol, header or label of a chosen column stands for."""
        chosen = {**self.columns, **self.inputs}
        spelled = {name: s for s, c in chosen.items() for name in (c.header, c.label) if name}
        return spelled | {symbol: symbol for symbol in chosen}

    @property
    def unused(self) -> dict[str, Column]:
        """The run's other columns of numbers, by header and by label."""
        chosen = (*self.columns.values(), *self.inputs.values(), *self.uncertainties.values())
        others = [c for c in self.series.columns if c.levels is None and c not in chosen]
        spelled = {name: c for c in reversed(others) if c.header for name in (c.header, c.label)}
        return {name: column for name, column in spelled.items() if name not in self.names}


def read_measurements(
    path: str | Path, selection: Selection | None = None, format: Format | None = None
) -> Measurements:
    return measure(open_file(path, format), selection)


def measure(document: Document, selection: Selection | None = None) -> Measurements:
    selection = selection or Selection()
    runs = find_runs(document, selection)
    fitted, checked = fitted_runs(document, runs, selection), checked_run(runs, selection)
    series = fitted[0]
    notes = [*series.table.notes, *run_notes(document, selection, runs, fitted)]
    choice = choose(series, runs, selection, notes)
    reader = _Reader(runs, choice, selection)
    recording, first = reader.read(series)
    further = {runs.index(run) + 1: reader.read(run)[1].trajectory for run in fitted[1:]}
    other = reader.read(checked, is_check=True)[1].trajectory if checked else None
    columns = dict(zip(recording.values, choice.measured, strict=True))
    for symbol, column in columns.items():
        curves = (run.values[symbol] for run in (first.trajectory, *further.values()))
        if all(is_flat(y[np.isfinite(y)]) for y in curves):
            raise InputError(f"{column} does not change here, so there is no law to find.")
    return Measurements(
        document.name,
        runs,
        series,
        columns,
        recording,
        first.suggested,
        first.trajectory,
        first.glitches,
        other,
        (*notes, *reader.notes(numbered=bool(further))),
        dict(zip(recording.inputs, choice.inputs, strict=True)),
        dict(zip(recording.sigma, choice.uncertainties.values(), strict=True)),
        further,
        document,
        selection,
    )


class _Reader:
    """Takes the columns that were chosen in the first run from one run after another."""

    def __init__(self, runs: Sequence[Series], first: Choice, selection: Selection) -> None:
        self._runs, self._first, self._selection = runs, first, selection
        self._symbols: Sequence[str] = ()
        self._notes: dict[int, list[Remark]] = {}

    def read(self, series: Series, is_check: bool = False) -> tuple[Trajectory, Prepared]:
        first, selection, number = self._first, self._selection, self._runs.index(series) + 1
        notes = self._notes[number] = [*series.notes]
        if is_check:
            # A window that was chosen is one of the fitted runs.
            selection = Selection(keep_glitches=selection.keep_glitches)
        try:
            choice = first if series is first.series else first.carried_to(series, self._runs)
            if series.table is not first.series.table:
                notes += [*series.table.notes, *_stand_ins(choice, first)]
            t, values = record(choice, first, self._runs, notes)
            if not self._symbols:
                rates = measured_rates([overview(t, values[:, : len(choice.measured)])])
                self._symbols = assign_symbols(choice.measured, rates, choice.inputs)
            recording = _named(t, values, choice, self._symbols)
            return recording, prepare(recording, choice, selection, notes)
        except InputError as error:
            if len(self._runs) == 1:
                raise
            raise InputError(Remark.of(error).about(f"Run {number} ({series.label}):")) from None

    def notes(self, numbered: bool) -> list[Remark]:
        """Each is given once, with the runs that it holds for."""
        numbers = defaultdict(list)
        for number, notes in self._notes.items():
            for note in dict.fromkeys(notes):
                numbers[note].append(number)
        first = self._runs.index(self._first.series) + 1
        notes = [
            note.about(f"Run{'s' * (len(own) > 1)} {listed(own)}:")
            if (first not in own or numbered) and len(own) < len(self._notes)
            else note
            for note, own in numbers.items()
        ]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [Remark(f"{len(notes) - _MOST_NOTES} more notes are not shown")]
        return notes


def _stand_ins(choice: Choice, first: Choice) -> list[Remark]:
    return [
        Remark(f"{column} stands for {like}")
        for column, like in zip(choice.columns, first.columns, strict=True)
        if headers.stem(column.header) != headers.stem(like.header)
    ]


def _named(t: np.ndarray, values: np.ndarray, choice: Choice, symbols: Sequence[str]) -> Trajectory:
    columns = iter(np.ascontiguousarray(values.T))
    measured = len(choice.measured)
    return Trajectory(
        t,
        {symbol: next(columns) for symbol in symbols[:measured]},
        inputs={symbol: next(columns) for symbol in symbols[measured:]},
        sigma={symbols[index]: next(columns) for index in choice.uncertainties},
    )
