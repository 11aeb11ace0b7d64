"""Choosing the role of each column of a run: measured, an input, or an uncertainty.

The user's options come first, then the columns that the user's equation names, and then a guess
from the headers and values. Functions that take `notes` append to it what the user should know.
"""

from collections.abc import Sequence
from typing import NamedTuple

from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.lab.measuring.column_lookup import columns_of_runs, matching
from physix.lab.measuring.equation_columns import columns_in_equation
from physix.lab.measuring.exclusions import UNCERTAINTY
from physix.lab.measuring.guess_columns import guess_columns
from physix.lab.measuring.guess_inputs import drives, looks_like_input
from physix.lab.measuring.redundancy import LIKE_COLUMN
from physix.lab.measuring.roles import MAX_INPUTS, Roles, counterpart
from physix.tables.runs import TableRun
from physix.tables.table import Column
from physix.wording import Note, counted, listed, quoted

_MAX_REASONS_LISTED = 8

PassedOver = dict[Column, str]
"""The columns that a guess did not take as measured, each with the reason."""


class _UncertaintyOption(NamedTuple):
    """One entry of the option: `x=dx`, or only `dx`."""

    measured_name: str
    """Empty if the entry names none. It then goes by the order of the measured columns."""
    column_name: str


def choose_columns(
    series: TableRun, runs: Sequence[TableRun], options: Options, notes: list[Note]
) -> Roles:
    """The roles in `series`, which is one of the document's `runs`."""

    def column_named(name: str) -> Column:
        return _column_named(name, series, runs, notes, run_was_chosen=options.run is not None)

    # What the options name.
    measured = [column_named(name) for name in options.columns]
    inputs = [column_named(name) for name in options.inputs or ()]
    uncertainty_options = [_read_uncertainty_option(text) for text in options.uncertainties]
    uncertainties = [column_named(option.column_name) for option in uncertainty_options]

    # A guess at what they leave open.
    taken = {*measured, *inputs, *uncertainties}
    unassigned = [column for column in series.columns if column not in taken]
    likely_inputs = [column for column in unassigned if looks_like_input(series, column)]
    passed_over: PassedOver = {}
    if not options.columns:
        measured, passed_over = _guess_measured(series, unassigned, likely_inputs)
        if options.inputs is None:
            inputs = _guess_inputs(series, likely_inputs, measured)

    # The user's equation overrides the guess.
    in_equation = columns_in_equation(options, series, measured, inputs, uncertainties)
    if set(in_equation.measured) != set(measured):
        measured = in_equation.measured
        passed_over = {}
    likely_inputs = [column for column in likely_inputs if column not in measured]
    inputs = [column for column in inputs if column not in measured]

    if options.inputs is None and likely_inputs and not in_equation.further_inputs:
        notes.append(_note_on_guessed_inputs(inputs, likely_inputs))
    inputs += in_equation.further_inputs
    notes += _notes_on_passed_over(passed_over, inputs)
    notes += in_equation.notes

    measured_indices = _measured_indices(uncertainty_options, measured)
    return Roles(
        series,
        measured,
        inputs,
        uncertainties=dict(zip(measured_indices, uncertainties, strict=True)),
        is_driven=bool(inputs) or any(drives(series, each, measured) for each in likely_inputs),
        like_columns=[column for column, reason in passed_over.items() if reason == LIKE_COLUMN],
    )


def _column_named(
    name: str, series: TableRun, runs: Sequence[TableRun], notes: list[Note], run_was_chosen: bool
) -> Column:
    """A matching column of this run, or of a run beside it, or else this run's counterpart."""
    matches = matching(name, columns_of_runs(runs))
    in_this_run = [column for column in matches if column in series.columns]
    if len(in_this_run) > 1:
        column = in_this_run[0]
        positions = listed([each.position for each in in_this_run])
        text = f"{quoted(name)} heads columns {positions}. This is column {column.position}"
        notes.append(Note(text, ("columns",)))
        return column

    # Once the user has chosen a run, the columns of the runs beside it are out of reach.
    within_reach = (series.time,) if run_was_chosen else series.table.columns
    usable = in_this_run or [column for column in matches if column in within_reach]
    if not usable:
        column = counterpart(matches[0], series, runs)
        notes.append(Note(f"In this run, column {column.position} stands for {quoted(name)}"))
        return column

    column = usable[0]
    other_headers = [other.header for other in series.table.columns if other is not column]
    if name.isdecimal() and name in other_headers:
        notes.append(Note(f"{name} was taken as a position, not as the header of another column"))
    return column


def _guess_measured(
    series: TableRun, columns: list[Column], likely_inputs: list[Column]
) -> tuple[list[Column], PassedOver]:
    """At least one of `columns`. Raises `InputError` if none will do."""
    if columns and columns[0].is_run:
        return columns[:1], {}
    measured, passed_over = guess_columns(series, columns, likely_inputs)
    if measured:
        return measured, passed_over
    text = f"There is no measured column beside the time {series.time}"
    if passed_over:
        raise InputError(f"{text}: {_listed_with_reasons(passed_over)}.")
    raise InputError(f"{text}. If the file has no time, give the step.", ("interval",))


def _guess_inputs(
    series: TableRun, likely_inputs: list[Column], measured: list[Column]
) -> list[Column]:
    candidates = [column for column in likely_inputs if column not in measured]
    inputs = [column for column in candidates if drives(series, column, measured)]
    return inputs[:MAX_INPUTS]


def _read_uncertainty_option(text: str) -> _UncertaintyOption:
    measured_name, _, column_name = text.rpartition("=")
    return _UncertaintyOption(measured_name, column_name)


def _measured_indices(entries: list[_UncertaintyOption], measured: list[Column]) -> list[int]:
    """For each entry, the index of the measured column whose uncertainties it gives."""
    goes_by_order = any(not entry.measured_name for entry in entries)
    if goes_by_order and len(entries) != len(measured):
        text = (
            f"There are uncertainties for {len(entries)} of {counted(len(measured), 'column')}. "
            "Give them for each in order, or say whose they are, as in x=dx."
        )
        raise InputError(text, ("uncertainties",))
    indices = []
    for place, entry in enumerate(entries):
        if entry.measured_name:
            column = matching(entry.measured_name, measured)[0]
            indices.append(measured.index(column))
        else:
            indices.append(place)
    for index in indices:
        if indices.count(index) > 1:
            text = f"{listed([measured[index]])} is given two columns of uncertainties. Keep one."
            raise InputError(text, ("uncertainties",))
    return indices


def _note_on_guessed_inputs(inputs: list[Column], likely_inputs: list[Column]) -> Note:
    if inputs:
        role = "input that drives" if len(inputs) == 1 else "inputs that drive"
        text = f"Took {listed(inputs)} as the {role} the system"
    else:
        text = f"{listed(likely_inputs)} may drive the system, and can be an input"
    return Note(text, ("inputs",))


def _notes_on_passed_over(passed_over: PassedOver, inputs: list[Column]) -> list[Note]:
    """A column that became an input was used after all, and is not mentioned."""
    unused = {column: reason for column, reason in passed_over.items() if column not in inputs}
    like = [column for column, reason in unused.items() if reason == LIKE_COLUMN]
    others = {column: reason for column, reason in unused.items() if reason != LIKE_COLUMN}
    notes = []
    if others:
        remedies = ("columns", "uncertainties") if UNCERTAINTY in others.values() else ("columns",)
        notes.append(Note(f"Passed over {_listed_with_reasons(others)}", remedies))
    if like:
        advice = "Like columns are further runs, and all can be fitted together"
        notes.append(Note(f"Passed over {listed(like)}. {advice}", ("run",)))
    return notes


def _listed_with_reasons(passed_over: PassedOver) -> str:
    entries = [f"{column} ({reason})" for column, reason in passed_over.items()]
    return listed(entries, _MAX_REASONS_LISTED)
