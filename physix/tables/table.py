"""A table of named columns, as the rest of PhysiX receives a file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from physix.tables import headers
from physix.tables.cells import ParsedCells
from physix.tables.preamble import Preamble
from physix.wording import Note, counted, on_lines, quoted

PREVIEW_ROWS = 6
_STEPS_SAMPLED = 20_000
# A change within this share of the usual step counts as even.
_EVEN_STEP_RTOL = 0.25


@dataclass(frozen=True)
class StepStats:
    """How a column changes from row to row."""

    rising: float
    """The share of its changes that are upward."""
    moving: float
    """The share of its rows that differ from the one before."""
    even: float
    """The share of its changes that are close to `step`."""
    step: float
    """Its median change, not counting zeros."""


def usual_step(steps: np.ndarray) -> float:
    """The median of the steps, or of a sample if they are many. 0 if there are none."""
    if not len(steps):
        return 0.0
    # The stride is made odd, so that it does not fall in step with alternating values.
    stride = (len(steps) // _STEPS_SAMPLED) | 1
    return float(np.median(steps[::stride]))


class Levels(NamedTuple):
    """A column of text, stored as categories."""

    words: np.ndarray
    """The distinct words."""
    codes: np.ndarray
    """Each row's index into `words`."""


@dataclass(frozen=True, eq=False)
class Column:
    position: int
    """Its place in the file, counted from 1. 0 for a column that was computed."""
    header: str
    """As written in the file. Empty if there is none."""
    label: str
    """The header without its unit."""
    unit: str
    cells: ParsedCells
    above: str = ""
    """The cell over its header."""
    levels: Levels | None = None
    """Given only for a column that holds more words than numbers."""
    has_twin: bool = False
    """Whether another column has the same header."""
    is_run: bool = False
    """Whether its header names a run, such as a well, and not what was measured."""
    is_sparse: bool = False
    """Whether it has a value in only some rows by design."""
    parts: tuple[Column, ...] = ()
    """The columns that it was computed from, such as hours and minutes."""
    conditions: Mapping[str, str] = field(default_factory=dict)
    """If it was a row of a wide table: that row's labels, by their headers."""

    @property
    def values(self) -> np.ndarray:
        return self.cells.values

    @property
    def group_keys(self) -> np.ndarray:
        """A number for each row, which is equal for rows that hold the same word or value."""
        return self.levels.codes if self.levels else self.values

    @property
    def name(self) -> str:
        return self.header or f"column {self.position}"

    @property
    def caption(self) -> str:
        """For an axis or a legend: `Position (m)`."""
        if self.unit.lower() in ("", self.label.lower()):
            return self.label
        return f"{self.label} ({self.unit})"

    @cached_property
    def steps(self) -> StepStats:
        steps = np.diff(self.values[np.isfinite(self.values)])
        changes = steps[steps != 0]
        if not len(changes):
            return StepStats(rising=0, moving=0, even=0, step=0)
        step = usual_step(changes)
        is_even = np.abs(changes - step) <= _EVEN_STEP_RTOL * abs(step)
        return StepStats(
            rising=np.count_nonzero(changes > 0) / len(changes),
            moving=len(changes) / len(steps),
            even=np.count_nonzero(is_even) / len(changes),
            step=step,
        )

    @cached_property
    def is_time_by_name(self) -> bool:
        # Oscilloscopes head their time `X` or `Source`, or not at all.
        if self.header.lower() in ("", "x", "source") and self.unit in ("s", "ms", "µs"):
            return True
        return headers.names_time(self.header, self.unit)

    def __str__(self) -> str:
        """How a message refers to it."""
        if not self.header:
            return self.name
        if self.has_twin:
            return f"{quoted(self.header)} in column {self.position}"
        return quoted(self.header)


@dataclass(frozen=True, eq=False)
class Table:
    sheet: str
    """The name of its sheet. Empty for a text file."""
    columns: tuple[Column, ...]
    lines: np.ndarray
    """Each row's line in the file."""
    preview: tuple[tuple[str, ...], ...]
    """The first rows as written, a cell for each of `columns`."""
    settings: Preamble
    notes: tuple[Note, ...]
    file: str = ""
    """Its file's name, in a document of several files."""

    def skipped(self, rows: np.ndarray, why: str, what: str = "row") -> Note:
        """The note for rows that are left out."""
        lines = on_lines(self.lines[rows].tolist())
        return Note(f"Skipped {counted(len(rows), what)} {why} ({lines})")
