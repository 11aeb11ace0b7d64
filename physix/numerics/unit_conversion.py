"""Bringing a form, its stated values and the data's columns to one consistent set of units.

The columns keep their units where they can, and stated values are converted to suit them. There
are two exceptions. A temperature is fitted in kelvin where the form takes powers of it. An angle in
degrees is converted inside each sine.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from physix.equations.degrees import angles_to_convert, for_degrees
from physix.equations.dimensions import clashes, constant_units
from physix.equations.equation import Equation, rate_name
from physix.equations.tree import TIME, Call, Expr, Name, signed_terms, walk
from physix.equations.units import (
    converted,
    dimension,
    factor,
    has_dimension,
    in_base_units,
    is_temperature_scale,
    powers,
    simplest,
    written,
)
from physix.errors import InputError
from physix.numerics.parse_stated_values import Amount
from physix.numerics.trajectory import Trajectory
from physix.wording import Note, listed

KELVIN = "K"
_ACCELERATION = "m/s²"
# In kelvin. A lower temperature beside a column in °C is on that column's scale.
_COLDEST_ROOM = 200


@dataclass(frozen=True, eq=False)
class Conversion:
    equation: Equation
    """With its stated values in `units`."""
    units: Mapping[str, str]
    """Of the time, the columns, and the constants that were given with one."""
    changed: Mapping[str, str] = field(default_factory=dict)
    """The file's own unit of each column that is fitted in another."""
    notes: tuple[Note, ...] = ()
    angles: Collection[str] = ()
    """The names in degrees for which the form was rewritten."""

    def convert(self, run: Trajectory) -> Trajectory:
        """From the file's units to those of the fit."""
        scales = {x: factor(unit, self.units[x]) or 1.0 for x, unit in self.changed.items()}
        rate_scales = {rate_name(x): scale for x, scale in scales.items()}

        def in_new_unit(name: str, values: Any) -> Any:
            # A reading may move by an offset, as from °C to K. A rate or a sigma is only scaled.
            if name in self.changed:
                return converted(values, self.changed[name], self.units[name])
            return values * rate_scales.get(name, 1)

        initial = run.initial and {x: float(in_new_unit(x, y)) for x, y in run.initial.items()}
        return Trajectory(
            t=in_new_unit(TIME, run.t),
            values={x: in_new_unit(x, y) for x, y in run.values.items()},
            initial=initial,
            inputs={u: in_new_unit(u, y) for u, y in run.inputs.items()},
            sigma={x: y * scales.get(x, 1.0) for x, y in run.sigma.items()},
        )

    def errors_of(self, errors: Mapping[str, Amount]) -> dict[str, float]:
        """The standard errors of stated values, in the units that those values now have."""
        in_new_units = {}
        for name, (error, unit) in errors.items():
            scale = factor(unit, self.units.get(name, "")) if unit else 1.0
            if scale is None:
                raise InputError(f"The error of {name} is in {unit}, which is not its unit.")
            in_new_units[name] = error * scale
        return in_new_units

    def value_of(self, name: str, number: float, unit: str) -> float:
        """A value for a constant or a variable, in the unit that it is fitted in."""
        if not unit:
            return number
        all_units = {**constant_units(self.equation, self.units), **self.units}
        target = all_units.get(name, unit)
        is_reading = dimension(target) == dimension(KELVIN) and _is_reading(name, self.equation)
        scale = factor(unit, target)
        if scale is None:
            needed = f"in {target}" if target else "as a pure number"
            raise InputError(
                f"{name} is given in {unit}, but the form and the columns need it {needed}."
            )
        reading = converted(np.array(number), unit, target) if is_reading else None
        value = number * scale if reading is None else reading
        # Without the last digits, 61 cm is 0.61 m and not 0.6100000000000001.
        return float(f"{value:.14g}")


def in_fitting_units(
    equation: Equation, columns: Mapping[str, str], given: Mapping[str, str]
) -> Conversion:
    """`columns` has the unit of each column and of t, and `given` those that came with values."""
    angles = angles_to_convert(equation, columns)
    if angles:
        conversion = in_fitting_units(for_degrees(equation, angles), columns, given)
        note = Note("The angle is in degrees, so the form converts it where it takes a sine")
        return replace(conversion, angles=angles, notes=(note, *conversion.notes))

    notes = []
    temperatures = need_kelvin(equation, columns)
    if temperatures:
        used = [x for x in temperatures if x != TIME or TIME in equation.names]
        notes.append(Note(f"Fitted {listed(used)} in kelvin, since the form takes powers of it"))
    column_units = {**columns, **dict.fromkeys(temperatures, KELVIN)}

    # Keep the given units or take base units, whichever leaves the other constants plainer ones.
    given = {c: unit for c, unit in given.items() if c in (*equation.constants, *equation.stated)}
    base_units = {name: in_base_units(unit) for name, unit in given.items()}
    options = [_with_constants(equation, column_units, each) for each in (given, base_units)]
    units = min(options, key=lambda option: _clashes_and_length(equation, option))
    conversion = Conversion(equation, units, changed={x: columns[x] for x in temperatures})

    implied = _implied_units(conversion, given)
    if implied:
        return in_fitting_units(equation, columns, given | implied)

    stated = {}
    changes = []
    for name, value in equation.stated.items():
        stated[name] = conversion.value_of(name, value, given.get(name, ""))
        if stated[name] != value:
            changes.append(f"{name} = {stated[name]:.6g} {simplest(units[name])}")
    if changes:
        notes.append(Note(f"In the units of the data, {listed(changes, 9)}"))
    return replace(conversion, equation=replace(equation, stated=stated), notes=tuple(notes))


def need_kelvin(equation: Equation, columns: Mapping[str, str]) -> list[str]:
    """All the columns in °C or °F, if the form takes a power of any of them. Otherwise none."""
    temperatures = [x for x, unit in columns.items() if unit and is_temperature_scale(unit)]
    if temperatures and not {*temperatures}.isdisjoint(raised(equation)):
        return temperatures
    return []


def raised(equation: Equation) -> Iterator[str]:
    """The names that are raised to a power or divided by, as they are and not in a difference."""
    for node in _nodes(equation):
        match node:
            case Call("**" | "sqrt", (operand, *_)) | Call("/", (_, operand)):
                yield from _factors(operand)


def _factors(expr: Expr) -> list[str]:
    if isinstance(expr, Call) and expr.function in ("*", "/", "neg"):
        return [name for part in expr.arguments for name in _factors(part)]
    return [expr.name] if isinstance(expr, Name) else []


def _nodes(equation: Equation) -> Iterator[Expr]:
    for side in equation.sides:
        yield from walk(side)


def _implied_units(conversion: Conversion, given: Mapping[str, str]) -> dict[str, str]:
    """A bare value is in the unit of the fit, unless nobody could have meant that.

    `g = 9.81` is in m/s² even beside a column in cm, and `room = 21` is in °C even in a fit in K.
    """
    equation = conversion.equation
    units = constant_units(equation, conversion.units)
    scales = [unit for unit in conversion.changed.values() if is_temperature_scale(unit)]
    implied = {}
    for name in equation.stated.keys() - given.keys():
        value = equation.stated[name]
        unit = units.get(name, "")
        if 9.7 < abs(value) < 9.9 and factor(unit, _ACCELERATION) not in (None, 1):
            implied[name] = _ACCELERATION
        elif scales and unit == KELVIN and value < _COLDEST_ROOM and _is_reading(name, equation):
            implied[name] = scales[0]
    return implied


def _with_constants(
    equation: Equation, columns: Mapping[str, str], given: Mapping[str, str]
) -> dict[str, str]:
    """`columns`, with the unit in which each `given` constant is fitted.

    That is the unit that the form demands, or else its own with the data's symbols, as cm for m.
    """
    units = dict(columns)
    for name, unit in given.items():
        in_use = [symbol for each in units.values() if each for symbol in powers(each)]
        # Reversed, so that the first symbol for a dimension wins.
        symbol_for = {
            dimension(symbol): symbol for symbol in reversed(in_use) if has_dimension(symbol)
        }
        respelled = written({symbol_for.get(dimension(s), s): n for s, n in powers(unit).items()})
        own = respelled if factor(unit, respelled) else unit
        # V/mA stays so, since the analysis would take kΩ for an unrelated unit.
        units[name] = constant_units(equation, units, spell=str).get(name, own)
    return units


def _clashes_and_length(equation: Equation, units: Mapping[str, str]) -> tuple[int, int]:
    """How many units clash, and how many symbols the units of the other constants need."""
    derived = constant_units(equation, units)
    length = sum(len(powers(unit)) for name, unit in derived.items() if unit and name not in units)
    return clashes(equation, units), length


def _is_reading(name: str, equation: Equation) -> bool:
    """Whether a temperature is a reading on a scale, and not a difference between two."""
    varying = {*equation.variables, *equation.inputs}
    if name in varying or name in raised(equation):
        return True
    # As `room` is in `T - room`.
    for node in _nodes(equation):
        signs = {term.name: sign for sign, term in signed_terms(node) if isinstance(term, Name)}
        if name in signs and any(signs.get(x) == -signs[name] for x in varying):
            return True
    return False
