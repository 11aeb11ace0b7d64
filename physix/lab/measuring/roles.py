"""The role of each chosen column of a run, and how the same roles are found in another run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from physix.equations.reader import MAX_VARIABLES
from physix.errors import InputError
from physix.tables import headers
from physix.tables.runs import TableRun
from physix.tables.table import Column
from physix.wording import quoted

# Each measured column may bring its unmeasured rate into the law as a second variable.
MAX_MEASURED = MAX_VARIABLES // 2
MAX_INPUTS = 8


@dataclass(frozen=True, eq=False)
class Roles:
    """Raises `InputError` on construction if the columns cannot play these roles."""

    series: TableRun
    """The run that the roles are for."""
    measured: Sequence[Column]
    """The variables of the law."""
    inputs: Sequence[Column] = ()
    """The columns that drive the system, such as a heater's power."""
    uncertainties: dict[int, Column] = field(default_factory=dict)
    """By the index of the measured column that each belongs to."""
    is_driven: bool = False
    """Whether some column drives the measured ones, even one that is not among `inputs`."""
    like_columns: Sequence[Column] = ()
    """The columns that were passed over as replicates, such as x2 and x3 beside x1."""

    def __post_init__(self) -> None:
        if len(self.measured) > MAX_MEASURED:
            raise InputError(f"Choose at most {MAX_MEASURED} columns, not {len(self.measured)}.")
        if len(self.inputs) > MAX_INPUTS:
            raise InputError(f"Choose at most {MAX_INPUTS} inputs, not {len(self.inputs)}.")

        # Two measured columns may share one column of uncertainties.
        chosen = (self.series.time, *self.measured, *self.inputs, *set(self.uncertainties.values()))
        positions = [column.position for column in chosen]
        for column in self.columns:
            if positions.count(column.position) > 1:
                raise InputError(f"{column} is chosen twice. A column plays one part.")
            if column.levels is not None:
                distinct_words, _ = column.levels
                example = quoted(distinct_words[-1])
                raise InputError(f"{column} holds text such as {example}, not numbers.")

        # A doubt is something that the user must settle, such as which mark is the decimal point.
        for column in (self.series.time, *self.columns):
            doubt = column.cells.doubt
            if doubt:
                raise InputError(f"{column} {doubt.text}.", doubt.options)

    @property
    def columns(self) -> list[Column]:
        """The measured columns, then the inputs, then the uncertainties."""
        return [*self.measured, *self.inputs, *self.uncertainties.values()]

    def carried_to(self, series: TableRun, runs: Sequence[TableRun]) -> Roles:
        """The same roles in `series`, which is another of the document's `runs`."""

        def carried(column: Column) -> Column:
            return counterpart(column, series, runs)

        return Roles(
            series,
            measured=[carried(column) for column in self.measured],
            inputs=[carried(column) for column in self.inputs],
            uncertainties={index: carried(column) for index, column in self.uncertainties.items()},
            is_driven=self.is_driven,
        )


def counterpart(column: Column, target: TableRun, runs: Sequence[TableRun]) -> Column:
    """The column of the run `target` that corresponds to `column` of one of the other `runs`.

    It is found by its header, or else by its place if both runs have as many columns.
    """
    source = next((run for run in runs if column in run.columns), None)
    if source is not None:
        by_header = _counterpart_by_header(column, source, target)
        if by_header is not None:
            return by_header
        if len(source.columns) == len(target.columns):
            return target.columns[source.columns.index(column)]
    raise InputError(f"The run {quoted(target.label)} has no column like {column}.")


def _counterpart_by_header(column: Column, source: TableRun, target: TableRun) -> Column | None:
    candidates = _with_same_stem(column, target)
    if not candidates:
        return None
    for candidate in candidates:
        if candidate.header == column.header and not candidate.has_twin:
            return candidate
    # The second of x1 and x2 corresponds to the second of x3 and x4, or to the last there is.
    rank = _with_same_stem(column, source).index(column)
    return candidates[min(rank, len(candidates) - 1)]


def _with_same_stem(column: Column, run: TableRun) -> list[Column]:
    """A stem is a header without its unit and its number: `theta` for `theta2 (rad)`."""
    stem = headers.stem(column.header)
    return [other for other in run.columns if headers.stem(other.header) == stem]
