"""Expression trees as SymPy expressions, built from the tree and never from text."""

import operator
from collections.abc import Callable

import sympy

from physix.equations.tree import PI, Call, Expr, Name

ARITHMETIC: dict[str, Callable[..., sympy.Expr]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "neg": operator.neg,
}  # fmt: skip
_FUNCTIONS = ARITHMETIC | {"**": operator.pow, "abs": sympy.Abs, "min": sympy.Min, "max": sympy.Max}
# Whole numbers up to this stay exact, so that x**2 is a square.
_LARGEST_EXACT = 100


def to_sympy(expr: Expr) -> sympy.Expr:
    """Every name but `pi` is a plain symbol, `E`, `I` and `gamma` included."""
    if isinstance(expr, Name):
        return sympy.pi if expr.name == PI else sympy.Symbol(expr.name)
    if isinstance(expr, Call):
        arguments = [to_sympy(argument) for argument in expr.arguments]
        if expr.function == "**" and all(argument.is_number for argument in arguments):
            return sympy.Pow(*arguments, evaluate=False)  # 9**9**9 would take hours.
        return (_FUNCTIONS.get(expr.function) or getattr(sympy, expr.function))(*arguments)
    exact = abs(expr.value) <= _LARGEST_EXACT and expr.value == int(expr.value)
    return sympy.Integer(int(expr.value)) if exact else sympy.Float(expr.value)
