"""Plausible sizes for a form's constants, by dimensional analysis on the sizes of the data.

The terms of a sum are of one size, as are an equation's two sides, and a function's argument is
near 1. In logarithms these are linear conditions, which least squares solves.
"""

from collections.abc import Mapping

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Call, Expr, Name, Number, evaluate, names_in, walk


def exponents(equation: Equation) -> set[str]:
    """The constants that stand in an exponent that holds no variable."""
    found: set[str] = set()
    for side in (*equation.rates, *equation.outputs.values()):
        for node in walk(side):
            if isinstance(node, Call) and node.function == "**":
                names = set(names_in(node.arguments[1]))
                if names <= set(equation.constants):
                    found |= names
    return found


def magnitudes(
    equation: Equation,
    sizes: Mapping[str, float],
    rate_sizes: Mapping[str, float],
    given: Mapping[str, float],
) -> dict[str, float]:
    """A size for each constant and variable that neither `sizes` nor `given` holds.

    `sizes` has `t` and the variables that are known, `rate_sizes` the rates of those variables, and
    `given` the value of each exponent.
    """
    known = {"pi": np.pi, **given, **sizes}
    unknown = [name for name in (*equation.constants, *equation.variables) if name not in known]
    logs = _LogSizes(unknown, known, given)

    for variable, rate in equation.items():
        if variable in rate_sizes:
            wanted = logs.of_number(rate_sizes[variable])
        else:
            wanted = logs.of(Name(variable)) - logs.of_number(sizes[TIME])
        logs.conditions.append(logs.of(rate) - wanted)
    logs.conditions += [
        logs.of(formula) - logs.of(Name(output))
        for output, formula in equation.outputs.items()
        if output in sizes
    ]
    usual_delay = logs.of_number(sizes[TIME] / 8)
    logs.conditions += [logs.of(delay) - usual_delay for delay in equation.delays.values()]

    table = np.nan_to_num(logs.conditions, posinf=0.0, neginf=0.0)
    solution = np.linalg.lstsq(table[:, :-1], -table[:, -1])[0]
    return dict(zip(unknown, np.exp(solution.clip(-600, 600)).tolist(), strict=True))


class _LogSizes:
    """The logarithm of a size, as a vector: a coefficient for each unknown's, and then a number."""

    def __init__(
        self, unknown: list[str], known: Mapping[str, float], exponents: Mapping[str, float]
    ) -> None:
        self.unknown = unknown
        self.known = known
        self.exponents = exponents
        self.basis = np.eye(len(unknown) + 1)
        self.of_one = np.zeros(len(unknown) + 1)
        self.conditions: list[np.ndarray] = []
        """Vectors that should be zero. `of` adds those that its expression implies."""

    def of_number(self, value: float) -> np.ndarray:
        return self.basis[-1] * np.log(abs(value) or 1.0)

    def of(self, expr: Expr) -> np.ndarray:
        if isinstance(expr, Number):
            return self.of_number(expr.value)
        if isinstance(expr, Name):
            if expr.name in self.known:
                return self.of_number(self.known[expr.name])
            return self.basis[self.unknown.index(expr.name)]

        a = self.of(expr.arguments[0])
        b = self.of(expr.arguments[1]) if len(expr.arguments) == 2 else self.of_one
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
                return self.of_one
            case "+" | "-" | "min" | "max":
                self.conditions.append(a - b)
                return (a + b) / 2
            case "**" if set(names_in(expr.arguments[1])) <= set(self.exponents):
                return a * float(evaluate(expr.arguments[1], self.exponents))
        # Any other function takes and gives pure numbers near 1.
        self.conditions.extend([a, b])
        return self.of_one
