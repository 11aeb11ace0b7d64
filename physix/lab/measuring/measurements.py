"""The measurements that a law is sought for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from itertools import starmap
from typing import Any, Self

import numpy as np

from physix.lab.measuring.samples import inside, suggestion
from physix.lab.measuring.symbols import spellings_of
from physix.numerics.trajectory import Trajectory
from physix.numerics.unit_conversion import Conversion
from physix.signals.events import Window
from physix.tables.runs import TableRun
from physix.tables.table import Column
from physix.wording import Note, counted, listed


@dataclass(frozen=True, eq=False)
class Measurements:
    """Where several runs are fitted, what speaks of one run speaks of the first."""

    name: str
    runs: Sequence[TableRun]
    series: TableRun
    """The chosen one of `runs`."""
    time: Column
    columns: Mapping[str, Column]
    """By symbol, main one first."""
    recording: Trajectory
    """Every row of the run that holds a time and any of the chosen columns."""
    experiments: tuple[Trajectory, ...]
    """What a law is fitted to and scored on: each run's window or stretches, merged and thinned."""
    run_numbers: tuple[int, ...]
    """Of each of `experiments`."""
    _: KW_ONLY
    inputs: Mapping[str, Column] = field(default_factory=dict)
    uncertainties: Mapping[str, Column] = field(default_factory=dict)
    """By the symbol of the column that each belongs to."""
    held_out: Trajectory | None = None
    """Another run, if one was chosen as the check."""
    notes: tuple[Note, ...] = ()
    is_driven: bool = False
    """The steps of an input are what the experiment is about, and no place to cut it."""
    like_columns: Sequence[Column] = ()
    """Those that could be further runs."""
    blanks: tuple[int, ...] = ()
    """The numbers of the runs that were asked for and not fitted, since nothing happens in them."""
    doses: Mapping[int, Sequence[float]] = field(default_factory=dict)
    """By run, the times at which a column says that one was given."""
    glitches: np.ndarray = field(default_factory=lambda: np.array([]))
    """The times of the values that were left out as glitches."""
    was_cut: bool = False
    """Whether PhysiX chose stretches, by itself."""

    @property
    def rows(self) -> int:
        return len(self.recording.t)

    @property
    def run(self) -> int:
        return self.run_numbers[0]

    @property
    def trajectory(self) -> Trajectory:
        return self.experiments[0]

    @property
    def further(self) -> tuple[Trajectory, ...]:
        return self.experiments[1:]

    @cached_property
    def suggested(self) -> Window | None:
        return None if self.is_driven else suggestion(self.recording)

    @property
    def stretches(self) -> list[tuple[int, Window]]:
        """The run's number and the times of each of `experiments`."""
        windows = (Window(float(run.t[0]), float(run.t[-1])) for run in self.experiments)
        return list(zip(self.run_numbers, windows, strict=True))

    @property
    def window(self) -> Window:
        """Around all that is fitted of the run."""
        own = [window for number, window in self.stretches if number == self.run]
        return Window(own[0].start, own[-1].end)

    @property
    def left_out(self) -> list[Window]:
        """The parts of the recording that hold rows, and lie outside its stretches."""
        t = self.recording.t
        own = [(w.start, w.end) for number, w in self.stretches if number == self.run]
        gaps = np.reshape([-np.inf, *np.ravel(own), np.inf], (-1, 2))
        return [
            Window(float(max(start, t[0])), float(min(end, t[-1])))
            for start, end in gaps
            if ((start < t) & (t < end)).any()
        ]

    @property
    def fitted_runs(self) -> list[int]:
        return list(dict.fromkeys(self.run_numbers))

    @property
    def run_labels(self) -> tuple[str, ...]:
        """Of each of `experiments`."""

        def label(number: int, window: Window) -> str:
            run, since = self.runs[number - 1].label, f"from t = {window.start:.6g}"
            if self.run_numbers.count(number) == 1:
                return run
            return f"{run}, {since}" if self.fitted_runs[1:] else since

        return tuple(starmap(label, self.stretches))

    @property
    def points(self) -> int:
        return sum(len(run.t) for run in self.experiments)

    @property
    def extent(self) -> str:
        runs = len(self.fitted_runs) + len(self.blanks)
        return counted(runs, "run") if runs > 1 else counted(self.rows, "row")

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
        own = self.with_runs(conversion.convert).with_notes(*conversion.notes)
        return own.with_units({x: conversion.units[x] for x in conversion.changed})

    def with_runs(self, change: Callable[[Trajectory], Trajectory], recording: bool = True) -> Self:
        return replace(
            self,
            recording=change(self.recording) if recording else self.recording,
            experiments=tuple(map(change, self.experiments)),
            held_out=self.held_out and change(self.held_out),
        )

    def only(self, indices: Sequence[int]) -> Self:
        """With those of `experiments`."""
        experiments = tuple(self.experiments[index] for index in indices)
        numbers = tuple(self.run_numbers[index] for index in indices)
        return replace(self, experiments=experiments, run_numbers=numbers)

    def cut_to(self, cut: Sequence[tuple[int, Window]]) -> Self:
        """With these stretches of `experiments`, and a note of it. An empty cut leaves all."""
        if not cut:
            return self
        part = self.only([index for index, _ in cut])
        stretches = tuple(inside(self.experiments[index], window) for index, window in cut)
        part = replace(part, experiments=stretches, was_cut=True)
        if self.held_out and (window := suggestion(self.held_out)):
            part = replace(part, held_out=inside(self.held_out, window))
        return part.with_notes(Note(part._account_of_cut(self), ("start", "end", "whole")))

    def _account_of_cut(self, whole: Self) -> str:
        def spans(windows: Sequence[Window]) -> str:
            return listed([f"{each.start:.6g} to {each.end:.6g}" for each in windows], 3)

        left_out = counted(whole.points - self.points, "point")
        if len(self.experiments) > len(whole.experiments):
            starts = listed([f"{window.start:.6g}" for _, window in self.stretches], 3)
            text = f"Fitted {len(self.experiments)} stretches between events, each with its own"
            where = f" at t = {spans(self.left_out)}" if self.left_out else ""
            ending = f". Left out {left_out}{where}" if whole.points > self.points else ""
            return f"{text} start, from t = {starts}{ending}"
        if self.further:
            return f"Left out {left_out} at the ends of the runs, which the law cannot explain"
        return (
            f"Left out t = {spans(self.left_out)} ({left_out}), which the law cannot explain. "
            f"Used t = {spans([self.window])}"
        )

    def with_units(self, units: Mapping[str, str]) -> Self:
        """With these units for the columns of those symbols. No value changes."""

        def relabelled(columns: Mapping[str, Column]) -> dict[str, Column]:
            return {x: replace(c, unit=units[x]) if x in units else c for x, c in columns.items()}

        time = relabelled({"t": self.time})["t"]
        return replace(
            self, time=time, columns=relabelled(self.columns), inputs=relabelled(self.inputs)
        )

    def with_notes(self, *notes: Note) -> Self:
        return replace(self, notes=(*self.notes, *notes))
