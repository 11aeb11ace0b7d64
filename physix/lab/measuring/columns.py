"""The role of each column of a run: measured, an input, or an uncertainty."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from physix.equations.reader import MAX_VARIABLES, read_equation
from physix.errors import InputError
from physix.lab.measuring.guess_columns import (
    LIKE,
    UNCERTAINTY,
    drives,
    guess_columns,
    looks_like_input,
)
from physix.lab.measuring.runs import columns_of, matching
from physix.lab.measuring.symbols import assign_symbols, replace_names, spellings_of, time_names
from physix.lab.options import Options
from physix.numerics.stated_values import split_units
from physix.replies.proposal import parse_reply
from physix.tables import headers
from physix.tables.runs import TableRun
from physix.tables.table import Column
from physix.wording import Note, counted, listed, quoted

# Each may bring an unmeasured rate into the law.
MAX_MEASURED = MAX_VARIABLES // 2
MAX_INPUTS = 8


@dataclass(frozen=True, eq=False)
class Roles:
    series: TableRun
    measured: Sequence[Column]
    inputs: Sequence[Column] = ()
    uncertainties: dict[int, Column] = field(default_factory=dict)
    """By the index of the measured column that each belongs to."""
    driven: bool = False
    """Whether a column drives the measured ones, be it among `inputs` or not."""
    like: Sequence[Column] = ()
    """The columns that were passed over since they could be further runs."""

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
            if doubt := column.cells.doubt:
                raise InputError(f"{column} {doubt.text}.", doubt.options)

    @property
    def columns(self) -> list[Column]:
        return [*self.measured, *self.inputs, *self.uncertainties.values()]

    def carried_to(self, series: TableRun, runs: Sequence[TableRun]) -> Roles:
        """The same roles in another run."""
        return Roles(
            series,
            [_counterpart(column, series, runs) for column in self.measured],
            [_counterpart(column, series, runs) for column in self.inputs],
            {at: _counterpart(column, series, runs) for at, column in self.uncertainties.items()},
            self.driven,
        )


def choose_columns(
    series: TableRun, runs: Sequence[TableRun], options: Options, notes: list[Note]
) -> Roles:
    def named(name: str) -> Column:
        return _named(name, series, runs, options.run is None, notes)

    measured = [*map(named, options.columns)]
    inputs = [*map(named, options.inputs or ())]
    pairs = [_paired(text) for text in options.uncertainties]
    spreads = [named(name) for _, name in pairs]
    free = [c for c in series.columns if c not in (*measured, *inputs, *spreads)]
    likely = [column for column in free if looks_like_input(series, column)]
    passed: dict[Column, str] = {}
    if not measured and free and free[0].is_run:
        measured = free[:1]
    if not measured:
        measured, passed = guess_columns(series, free, likely)
    if not measured:
        raise _nothing_measured(series, passed)
    guessed = not options.columns
    if options.inputs is None and guessed:
        inputs = [c for c in likely if c not in measured and drives(series, c, measured)]
        inputs = inputs[:MAX_INPUTS]
    described, named_inputs, remarks = _named_in_form(options, series, measured, inputs, spreads)
    if guessed and described and set(described) != set(measured):
        measured, passed = described, {}
    likely = [column for column in likely if column not in measured]
    inputs = [column for column in inputs if column not in measured]
    if options.inputs is None and not named_inputs and likely:
        if inputs:
            role = "input that drives" if len(inputs) == 1 else "inputs that drive"
            text = f"Took {listed(inputs)} as the {role} the system"
        else:
            text = f"{listed(likely)} may drive the system, and can be an input"
        notes.append(Note(text, ("inputs",)))
    inputs += named_inputs
    notes += _passed_over({c: reason for c, reason in passed.items() if c not in inputs})
    notes += remarks
    owners = _owners([owner for owner, _ in pairs], measured)
    uncertainties = dict(zip(owners, spreads, strict=True))
    driven = bool(inputs) or any(drives(series, column, measured) for column in likely)
    like = [column for column, reason in passed.items() if reason == LIKE]
    return Roles(series, measured, inputs, uncertainties, driven, like)


def _named_in_form(
    options: Options,
    series: TableRun,
    measured: Sequence[Column],
    inputs: Sequence[Column],
    spreads: Sequence[Column],
) -> tuple[list[Column], list[Column], list[Note]]:
    """The columns that the user's form gives a law for, the further inputs it names, and notes."""
    if not (text := options.equation or options.known):
        return [], [], []
    chosen = dict(zip(assign_symbols(measured, {}, inputs), (*measured, *inputs), strict=True))
    others = [c for c in series.columns if c.levels is None and c not in spreads and c.header]
    columns = {name: c for c in reversed(others) for name in (c.header, c.label)}
    columns |= {name: chosen[symbol] for name, symbol in spellings_of(chosen).items()}
    # A tracker's column vx is the rate that the form means by that name, and no input.
    columns = {n: c for n, c in columns.items() if c in chosen.values() or not _is_rate(n, columns)}
    keys = {name: f"q_{column.position}" for name, column in columns.items()}
    keyed, used = replace_names(split_units(text)[0], time_names(series.time) | keys)
    try:
        delayed = re.findall(r"(q_\d+)\s*\(\s*t\s*-", keyed)
        law = read_equation(parse_reply(keyed).equation, inputs=delayed)
    except InputError:
        return [], [], []  # It is read again with its own names, for a message about those.

    mentioned = {columns[name]: name for name in used if name in columns}
    defined = {c for c, name in mentioned.items() if re.search(rf"\b{keys[name]}\s*=", keyed)}
    moving = {c for c, name in mentioned.items() if keys[name] in law.variables}
    rates = {c for c in moving if keys[mentioned[c]] in law.rate_of.values()}
    described = [c for c in measured if c in moving | defined]
    described += [c for c in mentioned if c in moving - rates and c not in described]
    if options.known or options.columns or not described:
        described = list(measured)

    driving, notes = [], []
    for column, name in mentioned.items():
        if column in {*moving, *defined, *described, *inputs}:
            continue
        # A tracker's export has columns called a, r and K, and so have the laws of its users.
        if len(name) == 1 and column not in measured:
            text = f"{name} is fitted as a constant, though a column has that name too"
        else:
            text = f"The equation names the column {column}, so that is taken as an input"
            driving.append(column)
        notes.append(Note(text, ("inputs",)))
    return described, driving, notes


def _is_rate(name: str, names: Collection[str]) -> bool:
    rest = name[1:].lstrip("_")
    return name[:1] in "vd" and (not rest or rest in names)


def _named(
    name: str, series: TableRun, runs: Sequence[TableRun], from_any_run: bool, notes: list[Note]
) -> Column:
    found = matching(name, columns_of(runs))
    own = [column for column in found if column in series.columns]
    beside = series.table.columns if from_any_run else [series.time]
    column = next(iter(own or [column for column in found if column in beside]), None)
    if column is None:
        column = _counterpart(found[0], series, runs)
        notes.append(Note(f"In this run, column {column.position} stands for {quoted(name)}"))
    elif len(own) > 1:
        twins = listed([twin.position for twin in own])
        text = f"{quoted(name)} heads columns {twins}. This is column {column.position}"
        notes.append(Note(text, ("columns",)))
    elif name.isdecimal() and any(c.header == name for c in {*series.table.columns} - {column}):
        notes.append(Note(f"{name} was taken as a position, not as the header of another column"))
    return column


def _counterpart(column: Column, series: TableRun, runs: Sequence[TableRun]) -> Column:
    """The column of `series` that is named like `column`, or else that stands in its place."""

    def alike(run: TableRun) -> list[Column]:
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
            "Give them for each in order, or say whose they are, as in x=dx."
        )
        raise InputError(text, ("uncertainties",))
    return [
        measured.index(matching(name, measured)[0]) if name else at for at, name in enumerate(names)
    ]


def _reasons(passed: dict[Column, str]) -> str:
    return listed([f"{column} ({reason})" for column, reason in passed.items()], 8)


def _passed_over(passed: dict[Column, str]) -> list[Note]:
    like = [column for column, reason in passed.items() if reason == LIKE]
    others = {column: reason for column, reason in passed.items() if reason != LIKE}
    options = ("columns", "uncertainties") if UNCERTAINTY in passed.values() else ("columns",)
    notes = [Note(f"Passed over {_reasons(others)}", options)] if others else []
    if like:
        text = f"Passed over {listed(like)}. Like columns are further runs, and all can be fitted"
        notes.append(Note(f"{text} together", ("run",)))
    return notes


def _nothing_measured(series: TableRun, passed: dict[Column, str]) -> InputError:
    text = f"There is no measured column beside the time {series.time}"
    if passed:
        return InputError(f"{text}: {_reasons(passed)}.")
    return InputError(f"{text}. If the file has no time, give the step.", ("interval",))
