"""From a chosen law to a finding: its check, its derived quantities, its notes and its advice."""

from collections.abc import Mapping
from dataclasses import replace

from physix.equations.degrees import formula_for_degrees
from physix.equations.tree import Expr, names_in
from physix.errors import InputError
from physix.lab.advice import notes_on_fit, with_advice
from physix.lab.check import Check
from physix.lab.discover_options import Options
from physix.lab.finding import Context, Finding
from physix.lab.report.plate import failures
from physix.lab.typed.derived import read_formulas
from physix.lab.typed.form import TypedForm
from physix.numerics.law import Law
from physix.selection.discovery import Discovery
from physix.selection.doubts import ForecastFails
from physix.wording import Note, listed, quoted


def complete_finding(found: Discovery, context: Context, options: Options) -> Finding:
    """`found` is the law that was chosen for `context.measurements`."""
    check = Check.of(found, context.measurements, context.form, context.player)
    # The check's other doubt is on the fit, and a law that misses has that one already.
    if isinstance(check.doubt, ForecastFails):
        found = found.with_doubt(check.doubt)

    notes = [*context.notes, *notes_on_fit(found, context.measurements)]
    if found.field and not options.field and not options.law:
        notes.append(Note(f"Took the field to be {found.field}, from the unit", ("field",)))
    user_formulas, notes_on_formulas = _user_formulas(options, found.law, context.form)
    notes += notes_on_formulas

    finding = Finding(found, context, options, check, {**found.formulas, **user_formulas})
    notes += _notes_on_runs(finding)
    finding = replace(finding, notes=tuple(notes))
    return with_advice(finding) if finding.tied else finding


def _user_formulas(
    options: Options, law: Law, form: TypedForm | None
) -> tuple[Mapping[str, Expr], list[Note]]:
    """The formulas of the quantities that the user asked to derive, and any notes on them."""
    stated = form.equation.stated if form else {}
    notes = []
    try:
        formulas = read_formulas(options.formulas, law.equation, stated)
    except InputError as error:
        # Only a note, since the user could not know what the search would call its constants.
        formulas = {}
        notes.append(Note(str(error).removesuffix("."), error.options))

    used = {*law.params, *names_in(*formulas.values())}
    unused = [name for name in stated if name not in used]
    if unused:
        notes.append(Note(f"Nothing uses the value that was stated for {listed(unused, 9)}"))

    angles = form.angles if form else ()
    formulas = {name: formula_for_degrees(formula, angles) for name, formula in formulas.items()}
    return formulas, notes


def _notes_on_runs(finding: Finding) -> list[Note]:
    """On the runs that could not be fitted, and on a plate map that cannot be drawn."""
    notes = []
    failed_runs = failures(finding.by_run)
    if failed_runs:
        notes.append(Note(failed_runs))
    wanted = finding.options.plate_map
    if wanted and not any(plate.name == wanted for plate in finding.plate_maps):
        notes.append(Note(f"There is no plate map of {quoted(wanted)}", ("plate_map",)))
    return notes
