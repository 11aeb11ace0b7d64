"""The part that each column of a run plays: measured, an input, or an uncertainty."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from physix.equations.reading.limits import MAX_VARIABLES
from physix.errors import InputError
from physix.lab.measuring.driving import drives, looks_like_input
from physix.lab.measuring.guessing import UNCERTAINTY, guess_columns
from physix.lab.measuring.lookup import matching
from physix.lab.measuring.options import Selection
from physix.lab.measuring.runs import columns_of
from physix.tables import headers
from physix.tables.series import Series
from physix.tables.table import Column
from physix.wording import Remark, counted, listed, quoted

# Each may bring an unmeasured rate into the law.
MAX_MEASURED = MAX_VARIABLES // 2
MAX_INPUTS = 8


@dataclass(frozen=True, eq=False)
class Choice:
    series: Series
    measured: Sequence[Column]
    inputs: Sequence[Column] = ()
    uncertainties: dict[int, Column] = field(default_factory=dict)
    """By the index of the measured column that each belongs to."""
    driven: bool = False
    """Whether a column drives the measured ones, be it among `inputs` or not."""

    def __post_init__(self) -> None:
        for chosen, most, what in (
            (self.measured, MAX_MEASURED, "columns"),
            (self.inputs, MAX_INPUTS, "inputs"),
        ):
            if len(chosen) > most:
                raise InputError(f"Choose at most {most} {what}, not {len(chosen)}.")
        # Two columns may share their uncertainties.
        roles = (*self.measured, *self.inputs, *set(self.uncertainties.values()))
        positions = [column.position for column in (self.series.time, *roles)]
        for column in self.columns:
            if positions.count(column.position) > 1:
                raise InputError(f"{column} is chosen twice. A column plays one part.")
            if column.levels is not None:
                raise InputError(
                    f"{column} holds text such as {quoted(column.levels[0][-1])}, not numbers."
                )
        for column in (self.series.time, *self.columns):
            if column.cells.doubt:
                raise InputError(column.cells.doubt.about(column))

    @property
    def columns(self) -> list[Column]:
        return [*self.measured, *self.inputs, *self.uncertainties.values()]

    def carried_to(self, series: Series, runs: Sequence[Series]) -> Choice:
        """The same choice in another run."""
        return Choice(
            series,
            [_counterpart(column, series, runs) for column in self.measured],
            [_counterpart(column, series, runs) for column in self.inputs],
            {at: _counterpart(column, series, runs) for at, column in self.uncertainties.items()},
            self.driven,
        )


def choose(
    series: Series, runs: Sequence[Series], selection: Selection, notes: list[Remark]
) -> Choice:
    def named(name: str) -> Column:
        return _named(name, series, runs, selection.run is None, notes)

    measured = [*map(named, selection.columns)]
    inputs = [*map(named, selection.inputs or ())]
    pairs = [_paired(text) for text in selection.uncertainties]
    spreads = [named(name) for _, name in pairs]
    free = [c for c in series.columns if c not in (*measured, *inputs, *spreads)]
    likely = [column for column in free if looks_like_input(series, column)]
    passed: dict[Column, str] = {}
    if not measured:
        measured, passed = guess_columns(series, free, likely)
    if not measured:
        raise InputError(_nothing_measured(series, passed))
    likely = [column for column in likely if column not in measured]
    driving = [column for column in likely if drives(series, column, measured)]
    if selection.inputs is None:
        if not selection.columns and (inputs := driving[:MAX_INPUTS]):
            role = "input that drives" if len(inputs) == 1 else "inputs that drive"
            text = f"Took {listed([*map(str, inputs)])} as the {role} the system"
            notes.append(Remark(text, "--inputs"))
        elif likely:
            text = f"{listed([*map(str, likely)])} may drive the system, and can be an input"
            notes.append(Remark(text, "--inputs"))
    notes += _passed_over({c: reason for c, reason in passed.items() if c not in inputs})
    owners = _owners([owner for owner, _ in pairs], measured)
    uncertainties = dict(zip(owners, spreads, strict=True))
    return Choice(series, measured, inputs, uncertainties, bool(inputs or driving))


def _named(
    name: str, series: Series, runs: Sequence[Series], from_any_run: bool, notes: list[Remark]
) -> Column:
    found = matching(name, columns_of(runs))
    own = [column for column in found if column in series.columns]
    beside = series.table.columns if from_any_run else [series.time]
    column = next(iter(own or [column for column in found if column in beside]), None)
    if column is None:
        column = _counterpart(found[0], series, runs)
        notes.append(Remark(f"In this run, column {column.position} stands for {quoted(name)}"))
    elif len(own) > 1:
        twins = listed([twin.position for twin in own])
        text = f"{quoted(name)} heads columns {twins}. This is column {column.position}"
        notes.append(Remark(text, "--columns"))
    elif name.isdecimal() and any(c.header == name for c in {*series.table.columns} - {column}):
        notes.append(Remark(f"{name} was taken as a position, not as the header of another column"))
    return column


def _counterpart(column: Column, series: Series, runs: Sequence[Series]) -> Column:
    """The column of `series` that is named like `column`, or else that stands in its place."""

    def alike(run: Series) -> list[Column]:
        return [c for c in run.columns if headers.stem(c.header) == headers.stem(column.header)]

    home = next((run for run in runs if column in run.columns), None)
    if home and alike(series):
        twins = [c for c in alike(series) if c.header == column.header and not c.has_twin]
        return (twins or alike(series)[alike(home).index(column) :] or alike(series)[-1:])[0]
    if home and len(home.columns) == len(series.columns):
        return series.columns[home.columns.index(column)]
    raise InputError(f"The run {quoted(series.label)} has no column like {column}.")


def _paired(text: str) -> tuple[str, str]:
    """The measured column, if one is named, and the column of its uncertainties."""
    owner, _, name = text.rpartition("=")
    return owner, name


def _owners(names: Sequence[str], measured: Sequence[Column]) -> list[int]:
    if not all(names) and len(names) != len(measured):
        text = (
            f"There are uncertainties for {len(names)} of {counted(len(measured), 'column')}. "
            "Give them for each in order, or say whose they are, as in x=dx"
        )
        raise InputError(Remark(text, "--uncertainties"))
    return [
        measured.index(matching(name, measured)[0]) if name else at for at, name in enumerate(names)
    ]


def _reasons(passed: dict[Column, str]) -> str:
    return listed([f"{column} ({reason})" for column, reason in passed.items()], 8)


def _passed_over(passed: dict[Column, str]) -> list[Remark]:
    flags = ["--columns", *["--uncertainties"] * (UNCERTAINTY in passed.values())]
    return [Remark(f"Passed over {_reasons(passed)}", *flags)] if passed else []


def _nothing_measured(series: Series, passed: dict[Column, str]) -> Remark:
    text = f"There is no measured column beside the time {series.time}"
    if passed:
        return Remark(f"{text}: {_reasons(passed)}")
    return Remark(f"{text}. If the file has no time, give the step", "--interval")
