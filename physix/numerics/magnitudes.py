"""How large an equation's constants must be, in the data's own units.

Terms of a sum are of one size, and so are the two sides of the equation; the argument of a function
is near 1. In logarithms these are linear conditions, which least squares solves.
"""

from collections.abc import Mapping

import numpy as np

from physix.equations import Call, Equation, Expr, Name, Number
from physix.equations.tree import TIME, names_in, walk
from physix.numerics.evaluation import evaluate


def exponents(equation: Equation) -> set[str]:
    """The constants that stand in an exponent that holds no variable."""
    powers = (
        set(names_in(node.arguments[1]))
        for rate in (*equation.rates, *equation.outputs.values())
        for node in walk(rate)
        if isinstance(node, Call) and node.function == "**"
    )
    return set().union(*(names for names in powers if names <= set(equation.constants)))


def magnitudes(
    equation: Equation,
    sizes: Mapping[str, float],
    rate_sizes: Mapping[str, float],
    given: Mapping[str, float],
) -> dict[str, float]:
    """A size for each constant and variable that neither `sizes` nor `given` holds.

    `sizes` has `t` and the variables that are known, and `given` at least the exponents.
    """
    known = {"pi": np.pi, **given, **sizes}
    unknown = [name for name in (*equation.constants, *equation.variables) if name not in known]
    # A size is a vector: its logarithm's share of each unknown, and then a number.
    basis = np.eye(len(unknown) + 1)
    one, conditions = np.zeros(len(basis)), []

    def number(value: float) -> np.ndarray:
        return basis[-1] * np.log(abs(value) or 1.0)

    def size(expr: Expr) -> np.ndarray:
        if isinstance(expr, Number):
            return number(expr.value)
        if isinstance(expr, Name):
            name = expr.name
            return number(known[name]) if name in known else basis[unknown.index(name)]
        a, b = size(expr.arguments[0]), one
        if len(expr.arguments) == 2:
            b = size(expr.arguments[1])
        match expr.function:
            case "*":
                return a + b
            case "/":
                return a - b
            case "neg" | "abs":
                return a
            case "sqrt":
                return a / 2
            case "sign":
                return one
            case "+" | "-" | "min" | "max":
                conditions.append(a - b)
                return (a + b) / 2
            case "**" if set(names_in(expr.arguments[1])) <= set(given):
                return a * float(evaluate(expr.arguments[1], given))
        conditions.extend([a, b])
        return one

    for variable, rate in equation.items():
        steady = size(Name(variable)) - number(sizes[TIME])
        wanted = number(rate_sizes[variable]) if variable in rate_sizes else steady
        conditions.append(size(rate) - wanted)
    conditions += [
        size(formula) - size(Name(y)) for y, formula in equation.outputs.items() if y in sizes
    ]
    table = np.nan_to_num(conditions, posinf=0.0, neginf=0.0)
    logarithms = np.linalg.lstsq(table[:, :-1], -table[:, -1])[0]
    return dict(zip(unknown, np.exp(logarithms.clip(-600, 600)).tolist(), strict=True))
