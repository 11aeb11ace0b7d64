"""`Measurements`: the data that a law is sought for, and where in the user's file it came from.

A *run* is one time series of the file. An *experiment* is what is fitted from one start: a whole
run, or one stretch of a run that was cut at its events.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from physix.lab.measuring.samples import inside, suggestion
from physix.lab.measuring.spellings import spellings_of
from physix.numerics.trajectory import Trajectory
from physix.numerics.unit_conversion import Conversion
from physix.signals.window import Window
from physix.tables.runs import TableRun
from physix.tables.table import Column
from physix.wording import Note, counted, listed

_MAX_TIMES_LISTED = 3


@dataclass(frozen=True, eq=False)
class Measurements:
    """Where several runs are fitted, "the run" below means the first of them."""

    name: str
    """The document's name."""
    runs: Sequence[TableRun]
    """All the runs in the document. Run number 1 is the first."""
    series: TableRun
    """The run, as it stands in its table."""
    time: Column
    columns: Mapping[str, Column]
    """The measured columns by symbol, main one first."""
    recording: Trajectory
    """Every row of the run that holds a time and any of the chosen columns."""
    experiments: tuple[Trajectory, ...]
    """What a law is fitted to and scored on: each run's window or stretches, merged and thinned."""
    run_numbers: tuple[int, ...]
    """The number of the run that each of `experiments` comes from."""
    _: KW_ONLY
    inputs: Mapping[str, Column] = field(default_factory=dict)
    """The columns that drive the system, by symbol."""
    uncertainties: Mapping[str, Column] = field(default_factory=dict)
    """By the symbol of the column that each belongs to."""
    held_out: Trajectory | None = None
    """Another run, if one was chosen as the check."""
    notes: tuple[Note, ...] = ()
    is_driven: bool = False
    """Whether a column drives the system. Its steps are then no reason to cut the run."""
    like_columns: Sequence[Column] = ()
    """The unused columns that could be further runs."""
    blanks: tuple[int, ...] = ()
    """The numbers of the runs that were asked for and not fitted, since nothing happens in them."""
    doses: Mapping[int, Sequence[float]] = field(default_factory=dict)
    """By run number, the times at which a column says that a dose was given."""
    glitches: np.ndarray = field(default_factory=lambda: np.array([]))
    """The times of the values that were left out as glitches."""
    was_cut: bool = False
    """Whether PhysiX, and not the user, cut the runs into the stretches that are fitted."""

    @property
    def rows(self) -> int:
        """The number of rows in the run."""
        return len(self.recording.t)

    @property
    def points(self) -> int:
        """The number of samples that are fitted, over all experiments."""
        return sum(len(experiment.t) for experiment in self.experiments)

    @property
    def run(self) -> int:
        """The run's number."""
        return self.run_numbers[0]

    @property
    def fitted_runs(self) -> list[int]:
        """The number of each fitted run, once."""
        return list(dict.fromkeys(self.run_numbers))

    @property
    def trajectory(self) -> Trajectory:
        """The first experiment."""
        return self.experiments[0]

    @property
    def further_runs(self) -> tuple[Trajectory, ...]:
        """The experiments after the first."""
        return self.experiments[1:]

    @property
    def extent(self) -> str:
        """The size of the data in words: "3 runs", or "200 rows" if there is one run."""
        run_count = len(self.fitted_runs) + len(self.blanks)
        return counted(run_count, "run") if run_count > 1 else counted(self.rows, "row")

    @cached_property
    def suggested(self) -> Window | None:
        """A window that leaves out the disturbed parts of the run, if it seems to have any."""
        return None if self.is_driven else suggestion(self.recording)

    @property
    def stretches(self) -> list[tuple[int, Window]]:
        """The run number and the span of time of each of `experiments`."""
        windows = [Window(float(each.t[0]), float(each.t[-1])) for each in self.experiments]
        return list(zip(self.run_numbers, windows, strict=True))

    @property
    def window(self) -> Window:
        """From the first to the last fitted time of the run."""
        windows = self._windows_of_run()
        return Window(windows[0].start, windows[-1].end)

    @property
    def left_out(self) -> list[Window]:
        """The gaps before, between and after the run's stretches, where they hold any rows."""
        t = self.recording.t
        windows = self._windows_of_run()
        gap_starts = [-np.inf, *(window.end for window in windows)]
        gap_ends = [*(window.start for window in windows), np.inf]
        gaps = []
        for start, end in zip(gap_starts, gap_ends, strict=True):
            if ((start < t) & (t < end)).any():
                gaps.append(Window(float(max(start, t[0])), float(min(end, t[-1]))))
        return gaps

    def _windows_of_run(self) -> list[Window]:
        return [window for number, window in self.stretches if number == self.run]

    @property
    def run_labels(self) -> tuple[str, ...]:
        """A label for each of `experiments`. A stretch of a run is labelled with its start."""
        labels = []
        for number, window in self.stretches:
            run_label = self.runs[number - 1].label
            start = f"from t = {window.start:.6g}"
            if self.run_numbers.count(number) == 1:
                labels.append(run_label)
            elif len(self.fitted_runs) == 1:
                labels.append(start)
            else:
                labels.append(f"{run_label}, {start}")
        return tuple(labels)

    @property
    def all_columns(self) -> dict[str, Column]:
        """By symbol: the time, what was measured, and the inputs."""
        return {"t": self.time, **self.columns, **self.inputs}

    @property
    def units(self) -> dict[str, str]:
        return {symbol: column.unit for symbol, column in self.all_columns.items()}

    @property
    def names(self) -> dict[str, str]:
        """The symbol that each symbol, header or label of a chosen column stands for."""
        return spellings_of({**self.columns, **self.inputs})

    def with_notes(self, *notes: Note) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def with_units(self, units: Mapping[str, str]) -> Self:
        """With these units for the columns of those symbols. No value changes."""

        def relabelled(symbol: str, column: Column) -> Column:
            return replace(column, unit=units[symbol]) if symbol in units else column

        return replace(
            self,
            time=relabelled("t", self.time),
            columns={symbol: relabelled(symbol, each) for symbol, each in self.columns.items()},
            inputs={symbol: relabelled(symbol, each) for symbol, each in self.inputs.items()},
        )

    def with_runs(self, change: Callable[[Trajectory], Trajectory], recording: bool = True) -> Self:
        """With `change` applied to each trajectory. `recording=False` spares the recording."""
        return replace(
            self,
            recording=change(self.recording) if recording else self.recording,
            experiments=tuple(change(experiment) for experiment in self.experiments),
            held_out=change(self.held_out) if self.held_out else None,
        )

    def converted(self, conversion: Conversion) -> Self:
        """With the values converted to other units, and the conversion's notes added."""
        new_units = {symbol: conversion.units[symbol] for symbol in conversion.changed}
        return (
            self.with_runs(conversion.convert).with_notes(*conversion.notes).with_units(new_units)
        )

    def renamed(self, names: Mapping[str, str]) -> Self:
        """With other symbols for its columns. `names` maps old symbols to new ones."""

        def rekeyed(by_symbol: Mapping[str, Any]) -> dict[str, Any]:
            return {names.get(symbol, symbol): value for symbol, value in by_symbol.items()}

        def renamed_run(run: Trajectory) -> Trajectory:
            return Trajectory(
                run.t, rekeyed(run.values), inputs=rekeyed(run.inputs), sigma=rekeyed(run.sigma)
            )

        return replace(
            self.with_runs(renamed_run),
            columns=rekeyed(self.columns),
            inputs=rekeyed(self.inputs),
            uncertainties=rekeyed(self.uncertainties),
        )

    def only(self, indices: Sequence[int]) -> Self:
        """With only the experiments at these indices."""
        experiments = tuple(self.experiments[index] for index in indices)
        numbers = tuple(self.run_numbers[index] for index in indices)
        return replace(self, experiments=experiments, run_numbers=numbers)

    def cut_to(self, cut: Sequence[tuple[int, Window]]) -> Self:
        """With one experiment for each (index in `experiments`, window), and a note of the cut.

        The held-out run is trimmed to its own suggested window. An empty `cut` changes nothing.
        """
        if not cut:
            return self
        part = replace(
            self,
            experiments=tuple(inside(self.experiments[index], window) for index, window in cut),
            run_numbers=tuple(self.run_numbers[index] for index, _ in cut),
            held_out=_trimmed(self.held_out) if self.held_out else None,
            was_cut=True,
        )
        return part.with_notes(Note(_describe_cut(self, part), ("start", "end", "whole")))


def _trimmed(run: Trajectory) -> Trajectory:
    window = suggestion(run)
    return inside(run, window) if window else run


def _describe_cut(whole: Measurements, part: Measurements) -> str:
    points_lost = counted(whole.points - part.points, "point")
    if len(part.experiments) > len(whole.experiments):
        starts = [f"{window.start:.6g}" for _, window in part.stretches]
        text = (
            f"Fitted {len(part.experiments)} stretches between events, each with its own start, "
            f"from t = {listed(starts, _MAX_TIMES_LISTED)}"
        )
        if whole.points > part.points:
            text += f". Left out {points_lost}"
            if part.left_out:
                text += f" at t = {_listed_spans(part.left_out)}"
        return text
    if part.further_runs:
        return f"Left out {points_lost} at the ends of the runs, which the law cannot explain"
    return (
        f"Left out t = {_listed_spans(part.left_out)} ({points_lost}), "
        f"which the law cannot explain. Used t = {_listed_spans([part.window])}"
    )


def _listed_spans(windows: Sequence[Window]) -> str:
    spans = [f"{window.start:.6g} to {window.end:.6g}" for window in windows]
    return listed(spans, _MAX_TIMES_LISTED)
