"""Which unknowns enter an equation linearly, so that regression finds them with no search."""

from collections.abc import Collection, Iterable

from physix.equations.equation import Equation
from physix.equations.tree import Call, Expr, Name, names_in, walk


def linear_constants(equation: Equation) -> list[str]:
    """Constants in which the rates are jointly linear, chosen greedily."""
    nodes = [node for rate in equation.rates for node in walk(rate)]
    # A constant that stands in few places rules out few others.
    rarest_first = sorted(equation.constants, key=lambda name: nodes.count(Name(name)))
    chosen: list[str] = []
    for name in rarest_first:
        if _are_linear(equation.rates, [*chosen, name]):
            chosen.append(name)
    return chosen


def linear_unknowns(equation: Equation) -> list[str]:
    """The starts and constants of which the simulated curves are linear functions.

    If the equation is linear in its variables, those are all starts, and constants such as a level
    or an input's gain. Otherwise they are constants that stand in an output's formula alone.
    """
    dead_times = names_in(*equation.delays.values())
    constants = [name for name in equation.constants if name not in dead_times]
    # The sides are the rates, and the formulas of any outputs.
    if _are_linear(equation.sides, equation.variables):
        chosen = list(equation.variables)
    else:
        chosen = []
        constants = [name for name in constants if name not in names_in(*equation.rates)]
    for name in constants:
        if _are_linear(equation.sides, [*chosen, name]):
            chosen.append(name)
    return chosen


def _are_linear(expressions: Iterable[Expr], names: Collection[str]) -> bool:
    return all(_degree(expr, names) <= 1 for expr in expressions)


def _degree(expr: Expr, names: Collection[str]) -> int:
    """The degree of `expr` in `names`: 0, 1, or more for anything that is not linear."""
    if not isinstance(expr, Call):
        return int(isinstance(expr, Name) and expr.name in names)
    degrees = [_degree(argument, names) for argument in expr.arguments]
    if expr.function in ("+", "-", "neg"):
        return max(degrees)
    if expr.function == "*" or (expr.function == "/" and not degrees[1]):
        return sum(degrees)
    return 2 if any(degrees) else 0
