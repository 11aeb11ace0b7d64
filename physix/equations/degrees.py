"""Rewrites a law that assumes radians for columns that hold their angles in degrees.

The data stays in degrees, and the constants keep the values that they would have in radians:
`x'' = -k*sin(x)` becomes `x'' = -180*k*sin(pi*x/180)/pi`. The method is to track the power of a
degree in the unit of each subexpression, and to multiply by pi/180 where that power is wrong.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import (
    PI,
    TIME,
    Call,
    Expr,
    Name,
    Number,
    evaluate,
    names_in,
    signed_terms,
    walk,
)
from physix.equations.units import DEGREE, HALF_TURN, powers

_TRIG_FUNCTIONS = ("sin", "cos", "tan", "cot")
# sin(x/2) still needs converting. A smaller factor, such as pi/180, is itself the conversion.
_LARGEST_CONVERSION_FACTOR = 0.1


class _Converted(NamedTuple):
    expr: Expr
    """An expression whose functions all get their arguments in radians."""
    power: float
    """The power of a degree in its unit."""


def angles_to_convert(equation: Equation, units: Mapping[str, str]) -> set[str]:
    """The names whose unit holds a degree, and their rates.

    The set is empty unless the law passes one of them to a trigonometric function unconverted.
    """
    angles = {
        x for x, unit in units.items() if x != TIME and unit and powers(unit).get(DEGREE) == 1
    }
    if not any(_is_used_as_radians(x, side) for x in angles for side in equation.sides):
        return set()
    return angles | {rate for x, rate in equation.rate_of.items() if x in angles}


def for_degrees(equation: Equation, angles: Collection[str]) -> Equation:
    """Rewrite `equation`, which assumes radians, for `angles` that are in degrees."""

    def right_side(name: str, side: Expr) -> Expr:
        return _with_power(side, angles, 1 if name in angles else 0)

    rates = tuple(right_side(name, rate) for name, rate in equation.items())
    outputs = {name: right_side(name, formula) for name, formula in equation.outputs.items()}
    return replace(equation, rates=rates, outputs=outputs)


def formula_for_degrees(formula: Expr, angles: Collection[str]) -> Expr:
    """Rewrite `formula` as `for_degrees` does. If it is itself an angle, it stays in degrees."""
    is_angle = _convert(formula, angles).power == 1
    return _with_power(formula, angles, 1 if is_angle else 0)


def _with_power(expr: Expr, angles: Collection[str], power: float) -> Expr:
    """Convert `expr`, and scale it so that its unit has that power of a degree."""
    if not power and set(angles).isdisjoint(names_in(expr)):
        return expr
    converted = _convert(expr, angles)
    if converted.power == power or converted.expr == Number(0.0):
        return converted.expr
    terms = signed_terms(expr)
    if len(terms) > 1 and not converted.power:
        return _sum([(sign, _with_power(term, angles, power)) for sign, term in terms])
    return _scaled(converted.expr, converted.power - power)


def _convert(expr: Expr, angles: Collection[str]) -> _Converted:
    if not isinstance(expr, Call):
        is_angle = isinstance(expr, Name) and expr.name in angles
        return _Converted(expr, 1.0 if is_angle else 0.0)

    operands = [_convert(argument, angles) for argument in expr.arguments]
    rebuilt = Call(expr.function, tuple(operand.expr for operand in operands))
    match expr:
        case Call("*"):
            return _Converted(rebuilt, operands[0].power + operands[1].power)
        case Call("/"):
            return _Converted(rebuilt, operands[0].power - operands[1].power)
        case Call("neg" | "abs"):
            return _Converted(rebuilt, operands[0].power)
        case Call("sign"):
            return _Converted(rebuilt, 0.0)
        case Call("**", (_, Number(exponent))):
            return _Converted(rebuilt, operands[0].power * exponent)
        case Call("+" | "-"):
            # A named constant beside an angle, as in x - x_0, is an angle in the user's unit.
            known_powers = {operand.power for operand in operands if not _is_offset(operand)}
            if known_powers == {1}:
                return _Converted(rebuilt, 1.0)
    in_radians = tuple(_with_power(argument, angles, 0) for argument in expr.arguments)
    return _Converted(Call(expr.function, in_radians), 0.0)


def _is_offset(operand: _Converted) -> bool:
    """Whether it is a lone name that can take the unit of whatever it is added to."""
    expr = operand.expr
    return not operand.power and isinstance(expr, Name) and expr.name not in (PI, TIME)


def _scaled(expr: Expr, power: float) -> Expr:
    """`expr` times (pi/180)**power."""
    top: Expr = Name(PI) if power > 0 else Number(HALF_TURN)
    bottom: Expr = Number(HALF_TURN) if power > 0 else Name(PI)
    if abs(power) != 1:
        return (top / bottom) ** abs(power) * expr
    return _times(top, expr) / bottom


def _times(factor: Expr, expr: Expr) -> Expr:
    """The product, written with `factor` first and any minus sign before it."""
    match expr:
        case Call("neg", (operand,)):
            return _times(-factor, operand)
        case Call("*" | "/" as function, (left, right)):
            return Call(function, (_times(factor, left), right))
    return factor * expr


def _sum(terms: list[tuple[int, Expr]]) -> Expr:
    """The inverse of `signed_terms`."""
    first_sign, first = terms[0]
    total = first if first_sign > 0 else -first
    for sign, term in terms[1:]:
        total = total + term if sign > 0 else total - term
    return total


def _is_used_as_radians(angle: str, expr: Expr) -> bool:
    """Whether a trigonometric function takes `angle` with no factor that could convert it."""
    for node in walk(expr):
        if isinstance(node, Call) and node.function in _TRIG_FUNCTIONS and angle in names_in(node):
            slope = _slope(node.arguments[0], angle, other_names=1.0)
            # A factor that changes with another name, as in sin(a*x), can be fitted to convert.
            is_fixed = np.isclose(slope, _slope(node.arguments[0], angle, other_names=2.0))
            if is_fixed and slope > _LARGEST_CONVERSION_FACTOR:
                return True
    return False


def _slope(argument: Expr, angle: str, other_names: float) -> float:
    """How far `argument` moves as `angle` goes from 0 to 1, with one value for all other names."""
    values: dict[str, Any] = dict.fromkeys(names_in(argument), other_names)
    values[angle] = np.array([0.0, 1.0])
    return float(np.ptp(evaluate(argument, values)))
