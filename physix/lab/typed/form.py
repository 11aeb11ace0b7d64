"""Making the user's typed form ready to fit.

The form and the measurements are brought to the same names and the same units, and the options add
what the user knows of the constants and the starts. Notes tell the user how the form was read.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from physix.equations.equation import Equation
from physix.lab.discover_options import Options
from physix.lab.measuring.measurements import Measurements
from physix.lab.typed.constant_options import knowledge_of_constants, known_starts, with_starts
from physix.lab.typed.derived import read_formulas
from physix.lab.typed.formula import is_formula
from physix.lab.typed.formula_inputs import for_formula, with_limits_at_zero
from physix.lab.typed.names import read_form, with_names_of_form
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.parse_stated_values import split_units
from physix.numerics.unit_conversion import in_fitting_units
from physix.wording import Note, listed, quoted

# As in `x(0) = 1`.
_START_IN_TEXT = re.compile(r"\(\s*0\s*\)\s*=")


@dataclass(frozen=True, eq=False)
class TypedForm:
    equation: Equation
    """In the names and the units of the fit."""
    knowledge: Knowledge
    may_shift: bool
    """Whether the form is also tried with an offset for the sensor's zero, as a rival."""
    units: Mapping[str, str]
    """The units of the columns, and of the constants that were given one, as in `L = 0.83 m`."""
    angles: Collection[str] = ()
    """The variables that are in degrees, and that the equation now converts inside each sine."""

    @property
    def is_formula(self) -> bool:
        """Whether it is a plain formula, with no derivative."""
        return not self.equation.variables


def pose_form(options: Options, measurements: Measurements) -> tuple[TypedForm, Measurements]:
    """Reads `options.equation`. Raises `InputError` if it does not suit the data or the options.

    Also returns the measurements as the form needs them: in its names, in the units of the fit,
    with the known starts, and with the notes.
    """
    text, units_in_text = split_units(options.equation)
    if is_formula(text):
        measurements = for_formula(text, measurements)
    measurements = with_names_of_form(text, measurements)
    as_typed, renames = read_form(text, measurements)
    notes = _notes_on_reading(text, as_typed, renames, measurements)

    given_units = _given_units(units_in_text, options, renames)
    conversion = in_fitting_units(as_typed, measurements.units, given_units)
    equation = conversion.equation
    # The result is not needed yet. This refuses a bad formula before the slow fit.
    read_formulas(options.formulas, equation, equation.stated)
    measurements = with_limits_at_zero(equation, measurements).with_notes(*notes)

    starts = known_starts(options, equation, renames)
    if starts:
        # The starts join the runs in the file's units, and are converted with them below.
        file_units = {**conversion.units, **measurements.units}
        to_file_units = replace(conversion, equation=as_typed, units=file_units)
        values = {name: to_file_units.value_of(name, *amount) for name, amount in starts.items()}
        measurements = with_starts(measurements, values, at_zero=options.starts_at_zero)

    # A form with outputs or hidden variables says for itself how it relates to the sensor.
    models_the_sensor = equation.outputs or _hidden_variables(equation, measurements)
    form = TypedForm(
        equation,
        knowledge=knowledge_of_constants(options, conversion, renames),
        may_shift=not (options.as_written or models_the_sensor),
        units=conversion.units,
        angles=conversion.angles,
    )
    return form, measurements.converted(conversion)


def _given_units(
    units_in_text: Mapping[str, str], options: Options, renames: Mapping[str, str]
) -> dict[str, str]:
    """Each constant's unit: from beside the equation, or else from its held value or its bounds."""
    upper_bounds = {name: high for name, (_, high) in options.limits.items()}
    units = dict(units_in_text)
    for name, amount in {**upper_bounds, **options.held}.items():
        if amount is None:
            continue
        _, unit = amount
        if unit:
            units.setdefault(name, unit)
    return {renames.get(name, name): unit for name, unit in units.items()}


def _hidden_variables(equation: Equation, measurements: Measurements) -> list[str]:
    """Those that no column holds, other than the rates of other variables."""
    not_hidden = {*measurements.columns, *equation.rate_of.values()}
    return [name for name in equation.variables if name not in not_hidden]


def _notes_on_reading(
    text: str, equation: Equation, renames: Mapping[str, str], measurements: Measurements
) -> list[Note]:
    """On whatever the user may not expect in how `text` was read as `equation`."""
    notes = []
    changes = [
        f"{quoted(old)} to {new}" for old, new in renames.items() if new not in equation.derivatives
    ]
    if changes:
        notes.append(Note(f"Renamed {listed(changes, 9)} in the equation, to suit the columns"))

    hidden = _hidden_variables(equation, measurements)
    if hidden:
        remedy = "A hidden start is fitted unless you give it"
        notes.append(Note(f"No column holds {listed(hidden, 9)}. {remedy}", ("initial",)))

    unused_inputs = [
        f"{symbol} ({column})"
        for symbol, column in measurements.inputs.items()
        if symbol not in equation.inputs
    ]
    if unused_inputs:
        notes.append(Note(f"The equation does not use the input {listed(unused_inputs)}"))

    if _START_IN_TEXT.search(text):
        notes.append(Note("A start written beside the equation is not used", ("initial",)))
    return notes
