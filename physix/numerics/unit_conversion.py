"""Bringing a form's stated values, and the columns that it needs otherwise, to one set of units."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from physix.equations import units as vocabulary
from physix.equations.dimensions import clashes, constant_units
from physix.equations.equation import Equation, rate_name
from physix.equations.notation import to_plain
from physix.equations.tree import TIME, Call, Expr, Name, evaluate, names_in, signed_terms, walk
from physix.equations.units import RADIAN, converted, dimension, factor, powers, written
from physix.errors import InputError
from physix.numerics.trajectory import Trajectory
from physix.wording import Note, listed, quoted

KELVIN = "K"
_STATED = re.compile(
    r"(?:^|[,;\n]|\b(?:with|where|and) )\s*(\w+)\s*=([^,;\n=]+?)(?=[,;\n]| and |$)"
)
_DEGREE, _ACCELERATION = "deg", "m/s²"
# In kelvin. A lower temperature beside a column in °C is on that column's scale.
_COLDEST_ROOM = 200
_CIRCULAR = ("sin", "cos", "tan", "cot")
# sin(x/2) takes a bare angle. With a smaller factor, such as pi/180, the law converts it itself.
_LEAST_BARE_FACTOR = 0.1


@dataclass(frozen=True, eq=False)
class Conversion:
    equation: Equation
    """With its stated values in `units`."""
    units: Mapping[str, str]
    """Of the time, the columns, and the constants that were given with one."""
    changed: Mapping[str, str] = field(default_factory=dict)
    """The file's own unit of each column that is fitted in another."""
    notes: tuple[Note, ...] = ()

    def convert(self, run: Trajectory) -> Trajectory:
        scales = {x: factor(unit, self.units[x]) or 1.0 for x, unit in self.changed.items()}

        def levels(values: Mapping[str, Any]) -> dict[str, Any]:
            rates = {rate_name(x): scale for x, scale in scales.items()}
            return {
                x: converted(y, self.changed[x], self.units[x])
                if x in scales
                else y * rates.get(x, 1)
                for x, y in values.items()
            }

        sigma = {x: y * scales.get(x, 1.0) for x, y in run.sigma.items()}
        initial = run.initial and {x: float(y) for x, y in levels(run.initial).items()}
        return Trajectory(run.t, levels(run.values), initial, levels(run.inputs), sigma)

    def value_of(self, name: str, number: float, unit: str) -> float:
        """A value for a constant or a variable, in the unit that it is fitted in."""
        if not unit:
            return number
        target = (constant_units(self.equation, self.units) | {**self.units}).get(name, unit)
        as_level = dimension(target) == dimension(KELVIN) and _is_level(name, self.equation)
        if (size := factor(unit, target)) is None:
            needed = f"in {target}" if target else "as a pure number"
            raise InputError(
                f"{name} is given in {unit}, but the form and the columns need it {needed}."
            )
        level = converted(np.array(number), unit, target) if as_level else None
        return float(f"{number * size if level is None else level:.14g}")


def split_units(text: str) -> tuple[str, dict[str, str]]:
    """With `L = 61` for `L = 61 cm`, and the unit of each such value."""
    units = {}
    # In `m = 20 g`, g is a gram even where the form has gravity.
    names = set(re.findall(r"\w+", _STATED.sub("", text))) - {"g"}

    def bare(found: re.Match[str]) -> str:
        # The reader would take `0.5 m` for 0.5, even where the form has a mass m.
        is_value = vocabulary.si_value(found[2]) is not None
        if re.search("dot$|^d.*dt", found[1]):
            return found[0]
        if not (quantity := with_unit(found[2], () if is_value else names)):
            if is_value and re.search(r"\d [(\[]?[^\W\dx]", found[2]):
                raise InputError(f"Cannot read the unit in {quoted(found[0].strip(',; '))}.")
            return found[0]
        units[to_plain(found[1]).strip()] = quantity[1]
        return f"{found[0][: found.start(2) - found.start()]} {quantity[0]!r}"

    return _STATED.sub(bare, text), units


def with_unit(text: str, names: Any = ()) -> tuple[float, str] | None:
    found = vocabulary.number_and_unit(
        text.replace("−", "-").replace("²", "^2").replace("³", "^3"), names
    )
    return found and (
        found[0],
        vocabulary.standard_unit(found[1]) if "(" not in found[1] else found[1],
    )


def in_fitting_units(
    equation: Equation, columns: Mapping[str, str], given: Mapping[str, str]
) -> Conversion:
    """`columns` has the unit of each column and of t, and `given` those that came with values."""
    turned = to_radians(columns) if _takes_bare_sine(equation, columns) else {}
    warm = need_kelvin(equation, columns)
    notes = [radians_note(turned)] if turned else []
    if warm:
        notes.append(Note(f"Fitted {listed(warm)} in kelvin, since the form takes powers of it"))
    units = {**columns, **turned, **dict.fromkeys(warm, KELVIN)}
    given = {name: unit for name, unit in given.items() if name in equation.constants}
    # Of these spellings, the one that leaves the other constants the plainest units.
    spellings = (given, {name: vocabulary.in_base_units(unit) for name, unit in given.items()})
    options = (_with_constants(equation, units, each) for each in spellings)
    units = min(options, key=lambda option: _clutter(equation, option))
    result = Conversion(equation, units, {x: columns[x] for x in (*turned, *warm)})
    if implied := _implied_units(result, given):
        return in_fitting_units(equation, columns, given | implied)
    stated = {c: result.value_of(c, v, given.get(c, "")) for c, v in equation.stated.items()}
    changed = {c: value for c, value in stated.items() if value != equation.stated[c]}
    if moved := [f"{c} = {v:.6g} {vocabulary.simplest(units[c])}" for c, v in changed.items()]:
        notes.append(Note(f"In the units of the data, {listed(moved, 9)}"))
    return replace(result, equation=replace(equation, stated=stated), notes=tuple(notes))


def _implied_units(conversion: Conversion, given: Mapping[str, str]) -> dict[str, str]:
    """A bare value is in the unit of the fit, unless nobody could have meant that."""
    equation, implied = conversion.equation, {}
    units = constant_units(equation, conversion.units)
    scales = [*filter(vocabulary.is_temperature_scale, conversion.changed.values())]
    for name in equation.stated.keys() - given.keys():
        value, unit = equation.stated[name], units.get(name, "")
        if 9.7 < abs(value) < 9.9 and factor(unit, _ACCELERATION) not in (None, 1):
            implied[name] = _ACCELERATION
        elif scales and unit == KELVIN and value < _COLDEST_ROOM and _is_level(name, equation):
            implied[name] = scales[0]
    return implied


def needs_other_units(equation: Equation, columns: Mapping[str, str]) -> bool:
    return bool(need_kelvin(equation, columns)) or _takes_bare_sine(equation, columns)


def need_kelvin(equation: Equation, columns: Mapping[str, str]) -> list[str]:
    warm = [x for x, unit in columns.items() if unit and vocabulary.is_temperature_scale(unit)]
    return warm if warm and not {*warm}.isdisjoint(raised(equation)) else []


def _with_constants(
    equation: Equation, columns: Mapping[str, str], given: Mapping[str, str]
) -> dict[str, str]:
    """Each takes the unit that the form demands, or else its own, spelled as the data's are."""
    units = dict(columns)
    for name, unit in given.items():
        used = (symbol for each in units.values() if each for symbol in powers(each))
        alike = {
            dimension(symbol): symbol
            for symbol in reversed([*used])
            if vocabulary.has_dimension(symbol)
        }
        own = written({alike.get(dimension(s), s): n for s, n in powers(unit).items()})
        own = own if factor(unit, own) else unit
        # V/mA stays so, since the analysis would take kΩ for an unrelated unit.
        units[name] = constant_units(equation, units, spell=str).get(name, own)
    return units


def _clutter(equation: Equation, units: Mapping[str, str]) -> tuple[int, int]:
    found = constant_units(equation, units).items()
    return clashes(equation, units), sum(len(powers(u)) for c, u in found if u and c not in units)


def _is_level(name: str, equation: Equation) -> bool:
    """Whether a temperature is a reading on a scale, and not a difference between two."""
    moving = {*equation.variables, *equation.inputs}
    if name in moving or name in raised(equation):
        return True
    for node in (node for side in equation.sides for node in walk(side)):
        signs = {term.name: sign for sign, term in signed_terms(node) if isinstance(term, Name)}
        if name in signs and any(signs.get(x) == -signs[name] for x in moving):
            return True
    return False


def raised(equation: Equation) -> Iterator[str]:
    """The names that are raised to a power or divided by, as they are and not in a difference."""

    def factors(expr: Expr) -> list[str]:
        if isinstance(expr, Call) and expr.function in ("*", "/", "neg"):
            return [name for part in expr.arguments for name in factors(part)]
        return [expr.name] if isinstance(expr, Name) else []

    for node in (node for side in equation.sides for node in walk(side)):
        match node:
            case Call("**" | "sqrt", (operand, *_)) | Call("/", (_, operand)):
                yield from factors(operand)


def _takes_bare_sine(equation: Equation, units: Mapping[str, str]) -> bool:
    """Of an angle in degrees, with no factor that could convert it, such as pi/180."""

    def slope(argument: Expr, angle: str, others: float) -> float:
        values: dict[str, Any] = dict.fromkeys(names_in(argument), others)
        return float(np.ptp(evaluate(argument, values | {angle: np.array([0.0, 1.0])})))

    slopes = (
        (slope(node.arguments[0], x, 1.0), slope(node.arguments[0], x, 2.0))
        for side in equation.sides
        for node in walk(side)
        if isinstance(node, Call) and node.function in _CIRCULAR
        for x in names_in(node)
        if vocabulary.is_degrees(units.get(x, ""))
    )
    return any(a > _LEAST_BARE_FACTOR and np.isclose(a, b) for a, b in slopes)


def to_radians(columns: Mapping[str, str]) -> dict[str, str]:
    """The new unit of each column that is in degrees, or in degrees over a time."""
    return {
        x: written(
            {RADIAN if symbol == _DEGREE else symbol: n for symbol, n in powers(unit).items()}
        )
        for x, unit in columns.items()
        if x != TIME and unit and powers(unit).get(_DEGREE) == 1
    }


def radians_note(turned: Mapping[str, str]) -> Note:
    return Note(f"Converted {listed([*turned])} from degrees to radians, in which a sine is taken")
