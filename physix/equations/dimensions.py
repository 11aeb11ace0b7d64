"""The unit of each constant, from those of the columns, and the places where units clash.

A unit is a linear form in exponents, so each sum and each function's argument gives a linear
condition. Nothing is converted: with lengths in cm, an acceleration is in cm/s².
"""

from collections.abc import Callable, Mapping
from fractions import Fraction
from itertools import count

from physix.equations.equation import Equation
from physix.equations.tree import PI, TIME, Call, Expr, Name, Number
from physix.equations.units import DEGREE, HALF_TURN, RADIAN, powers, simplest, written

# The exponent of each factor of a unit. A string is a known symbol, such as "m". The unknowns are
# a `Name`, for that name's unit, and a serial number, for the unit of a number or of a power.
_Unit = dict[str | Name | int, Fraction]
_LARGEST_SIMPLE_NUMBER = 20


def constant_units(
    equation: Equation, units: Mapping[str, str], spell: Callable[[str], str] = simplest
) -> dict[str, str]:
    """The unit of each constant and variable that `units`, given by column and for `t`, determine.

    If the equation's units clash, no inferred unit can be trusted, so only `units` come back.
    """
    analysis = _analyse(equation, units)
    if analysis.clashes:
        return {name: unit for name, unit in units.items() if unit}
    found = {name: analysis.written(Name(name)) for name in (*equation.variables, *equation.names)}
    return {name: spell(unit) for name, unit in found.items() if unit is not None}


def unit_of(expr: Expr, equation: Equation, units: Mapping[str, str]) -> str | None:
    """The unit of a formula in the equation's constants. None if undetermined or inconsistent."""
    analysis = _analyse(equation, units)
    if analysis.clashes:
        return None
    unit = analysis.written(expr)
    return simplest(unit) if unit else unit


def clashes(equation: Equation, units: Mapping[str, str]) -> int:
    """How many places are wrong whatever the constants' units, such as sin(voltage)."""
    return _analyse(equation, units).clashes


def _analyse(equation: Equation, units: Mapping[str, str]) -> "_Analysis":
    """Keep radians as a unit if that works, and otherwise treat them as pure numbers."""
    with_radians = _Analysis(equation, units, ignored_symbol=None)
    if not with_radians.clashes:
        return with_radians
    return _Analysis(equation, units, ignored_symbol=RADIAN)


def _is_simple(number: float) -> bool:
    """True for 2, 0.5 or 16. Any other number, such as 8.314 or 60, may have a unit, as may 0."""
    return 0 < abs(number) <= _LARGEST_SIMPLE_NUMBER and (4 * number).is_integer()


def _times(left: _Unit, right: _Unit, power: Fraction | int = 1) -> _Unit:
    """The unit left * right**power."""
    total = {key: left.get(key, Fraction()) + power * right.get(key, 0) for key in left | right}
    return {key: exponent for key, exponent in total.items() if exponent}


def _raised(unit: _Unit, power: Fraction) -> _Unit:
    return _times({}, unit, power)


class _Analysis:
    """Solves the conditions on an equation's units one at a time, by Gaussian elimination."""

    def __init__(
        self, equation: Equation, units: Mapping[str, str], ignored_symbol: str | None
    ) -> None:
        self.clashes = 0
        self._solved: dict[str | Name | int, _Unit] = {Name(PI): {}}
        self._serial = count()
        self._units_of_simple_numbers: list[_Unit] = []
        self._has_degrees = any(DEGREE in powers(unit) for unit in units.values() if unit)
        for name, unit in units.items():
            if unit:
                self._solved[Name(name)] = {
                    symbol: n for symbol, n in powers(unit).items() if symbol != ignored_symbol
                }
        for variable, rate in equation.items():
            self._equate(self._unit(Name(variable) / Name(TIME)), self._unit(rate))
        for name, formula in equation.outputs.items():
            self._equate(self._unit(Name(name)), self._unit(formula))
        for delay in equation.delays.values():
            self._equate(self._unit(Name(TIME)), self._unit(delay))
        self._make_simple_numbers_pure()

    def written(self, expr: Expr) -> str | None:
        """The unit of `expr` as text. None if it holds an unknown, or adds a clash."""
        clashes_before = self.clashes
        unit = self._unit(expr)
        self._make_simple_numbers_pure()
        unit = self._reduced(unit)
        symbols = {key: n for key, n in unit.items() if isinstance(key, str)}
        if len(symbols) < len(unit) or self.clashes > clashes_before:
            return None
        return written(symbols)

    def _make_simple_numbers_pure(self) -> None:
        """Do so where the other conditions allow it. The 2 of `y'' = -2` keeps a unit."""
        while self._units_of_simple_numbers:
            self._make_pure(self._units_of_simple_numbers.pop())

    def _new_unknown(self) -> _Unit:
        return {next(self._serial): Fraction(1)}

    def _unit(self, expr: Expr) -> _Unit:
        """The unit of `expr`. The conditions within it are imposed on the way."""
        match expr:
            case Name():
                return {expr: Fraction(1)}
            case Number(value):
                return self._unit_of_number(value)
            case Call("**", (base, Number(exponent))):
                return _raised(self._unit(base), Fraction(exponent).limit_denominator(1000))
        first, *others = map(self._unit, expr.arguments)
        match expr.function:
            case "*":
                return _times(first, others[0])
            case "/":
                return _times(first, others[0], -1)
            case "+" | "-" | "min" | "max":
                self._equate(first, others[0])
                return first
            case "neg" | "abs":
                return first
            case "sqrt":
                return _raised(first, Fraction(1, 2))
            case "**":
                self._equate(others[0], {})
                # In Hill's (x/K)**h, K is there to make the base a pure number.
                if isinstance(expr.arguments[0], Call) and expr.arguments[0].function == "/":
                    self._make_pure(first)
                return self._new_unknown() if self._reduced(first) else {}
            case "sign":
                return {}
        # Any other function, such as sin or exp, takes and gives a pure number.
        self._equate(first, {})
        return {}

    def _unit_of_number(self, value: float) -> _Unit:
        if abs(value) == 1:
            return {}
        if abs(value) == HALF_TURN and self._has_degrees:
            return {DEGREE: Fraction(1)}
        unit = self._new_unknown()
        if _is_simple(value):
            self._units_of_simple_numbers.append(unit)
        return unit

    def _equate(self, left: _Unit, right: _Unit) -> None:
        if not self._make_pure(_times(left, right, -1)):
            self.clashes += 1

    def _make_pure(self, unit: _Unit) -> bool:
        """Make `unit` a pure number by solving for one unknown. False if that is impossible."""
        unit = self._reduced(unit)
        unknown = next((key for key in unit if not isinstance(key, str)), None)
        if unknown is None:
            return not unit
        exponent = unit.pop(unknown)
        self._solved[unknown] = _raised(unit, -1 / exponent)
        return True

    def _reduced(self, unit: _Unit) -> _Unit:
        """A copy of `unit`, with each solved unknown replaced by its solution."""
        # Each solution mentions only unknowns that were solved after it, so one pass is enough.
        for unknown, solution in self._solved.items():
            if unknown in unit:
                solution_over_unknown = _times(solution, {unknown: Fraction(1)}, -1)
                unit = _times(unit, solution_over_unknown, unit[unknown])
        return dict(unit)
