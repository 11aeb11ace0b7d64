"""Reading the same columns from one run after another, and collecting the notes on them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.lab.measuring.roles import Roles
from physix.lab.measuring.rows import read_rows
from physix.lab.measuring.samples import prepare
from physix.lab.measuring.symbols import assign_symbols
from physix.lab.typed.formula import is_formula
from physix.numerics.trajectory import Trajectory
from physix.signals.rates import measured_rates
from physix.signals.thinning import overview
from physix.tables import headers
from physix.tables.runs import TableRun
from physix.wording import Note, listed

_MAX_NOTES = 30


class RunData(NamedTuple):
    recording: Trajectory
    """Every row of the run."""
    experiment: Trajectory
    """The samples to fit: the user's window of the recording, merged and thinned."""


class RunReader:
    """`runs` are all the runs of the document, and `first` the roles in the first fitted one.

    That run must be read first, since the symbols of the columns are chosen from its values.
    """

    def __init__(self, runs: Sequence[TableRun], first: Roles, options: Options) -> None:
        self._runs = runs
        self._first = first
        self._options = options
        self._symbols: Sequence[str] = ()
        self._notes_by_run: dict[int, list[Note]] = {}

    def read(self, run: TableRun, is_held_out: bool = False) -> RunData:
        """If the document has several runs, an `InputError` says which one it is about."""
        number = self._number_of(run)
        notes = list(run.notes)
        self._notes_by_run[number] = notes
        try:
            recording = self._recording(run, notes)
            # The user's start and end apply only to the fitted runs.
            options = Options() if is_held_out else self._options
            # A formula is fitted to each row, so rows that share a time are kept apart.
            merge_times = not is_formula(self._options.equation)
            return RunData(recording, prepare(recording, options, notes, merge_times))
        except InputError as error:
            if len(self._runs) == 1:
                raise
            raise InputError(f"Run {number} ({run.label}): {error}", error.options) from None

    def notes(self, several_fitted: bool) -> list[Note]:
        """Each distinct note once. One that holds for only some runs begins with their numbers."""
        runs_by_note: dict[Note, list[int]] = {}
        for number, run_notes in self._notes_by_run.items():
            for note in dict.fromkeys(run_notes):
                runs_by_note.setdefault(note, []).append(number)

        first_number = self._number_of(self._first.series)
        notes = []
        for note, numbers in runs_by_note.items():
            is_about_all_runs = len(numbers) == len(self._notes_by_run)
            is_about_the_only_fitted_run = not several_fitted and first_number in numbers
            if is_about_all_runs or is_about_the_only_fitted_run:
                notes.append(note)
            else:
                noun = "Runs" if len(numbers) > 1 else "Run"
                notes.append(note.about(f"{noun} {listed(numbers)}:"))

        hidden = len(notes) - _MAX_NOTES
        if hidden > 0:
            return [*notes[:_MAX_NOTES], Note(f"{hidden} more notes are not shown")]
        return notes

    def _number_of(self, run: TableRun) -> int:
        return self._runs.index(run) + 1

    def _recording(self, run: TableRun, notes: list[Note]) -> Trajectory:
        first = self._first
        roles = first if run is first.series else first.carried_to(run, self._runs)
        if run.table is not first.series.table:
            notes += run.table.notes
            notes += _notes_on_other_headers(roles, first)
        t, values = read_rows(roles, first, self._runs, notes)
        if not self._symbols:
            measured = values[:, : len(roles.measured)]
            rates = measured_rates([overview(t, measured)])
            self._symbols = assign_symbols(roles.measured, rates, roles.inputs)
        return _as_trajectory(t, values, roles, self._symbols)


def _notes_on_other_headers(roles: Roles, first: Roles) -> list[Note]:
    """A note for each column that is not headed like its counterpart in the first run."""
    return [
        Note(f"{column} stands for {original}")
        for column, original in zip(roles.columns, first.columns, strict=True)
        if headers.stem(column.header) != headers.stem(original.header)
    ]


def _as_trajectory(
    t: np.ndarray, values: np.ndarray, roles: Roles, symbols: Sequence[str]
) -> Trajectory:
    """The columns of `values` are the measured ones, then the inputs, then the uncertainties."""
    curves = np.ascontiguousarray(values.T)
    inputs_start = len(roles.measured)
    inputs_end = inputs_start + len(roles.inputs)
    symbols_with_uncertainty = [symbols[index] for index in roles.uncertainties]
    return Trajectory(
        t,
        values=dict(zip(symbols[:inputs_start], curves[:inputs_start], strict=True)),
        inputs=dict(zip(symbols[inputs_start:], curves[inputs_start:inputs_end], strict=True)),
        sigma=dict(zip(symbols_with_uncertainty, curves[inputs_end:], strict=True)),
    )
