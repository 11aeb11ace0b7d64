"""Expression trees in SymPy, built from the tree and never from text."""

import operator
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from typing import NamedTuple

import sympy

from physix.equations.expansion import MAX_EXPANDED_POWER, MAX_TERMS, TooManyTermsError
from physix.equations.tree import PI, UNARY_FUNCTIONS, Call, Expr, Name, Number, call

_ARITHMETIC: dict[str, Callable[..., sympy.Expr]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "neg": operator.neg,
}  # fmt: skip
_FUNCTIONS = _ARITHMETIC | {
    "**": operator.pow,
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
}
# Whole numbers up to this stay exact, so that x**2 is a square.
_LARGEST_EXACT = 100


_MAX_DEGREE = 24


def to_sympy(expr: Expr) -> sympy.Expr:
    """Every name but `pi` is a plain symbol, `E`, `I` and `gamma` included."""
    if isinstance(expr, Name):
        return sympy.pi if expr.name == PI else sympy.Symbol(expr.name)
    if isinstance(expr, Call):
        arguments = [to_sympy(argument) for argument in expr.arguments]
        if expr.function == "**" and all(argument.is_number for argument in arguments):
            return sympy.Pow(*arguments, evaluate=False)  # 9**9**9 would take hours.
        if expr.function in (*_FUNCTIONS, *UNARY_FUNCTIONS):
            return (_FUNCTIONS.get(expr.function) or getattr(sympy, expr.function))(*arguments)
        return sympy.Function(expr.function)(*arguments)  # A delayed input.
    exact = abs(expr.value) <= _LARGEST_EXACT and expr.value == int(expr.value)
    return sympy.Integer(int(expr.value)) if exact else sympy.Float(expr.value)


class RationalFunction(NamedTuple):
    numerator: Expr
    denominator: Expr
    whole_part: Expr | None
    """The quotient of the two. None where it would depend on the sign of a growth rate."""
    remainder: Expr | None


def as_fraction(expr: Expr) -> RationalFunction:
    """In lowest terms. Raises `ArithmeticError` if `expr` divides by zero or is too large."""
    _bounds(expr)
    symbols: dict[Expr, sympy.Symbol] = {}
    numerator, denominator = sympy.fraction(sympy.cancel(_with_placeholders(expr, symbols)))
    if not symbols:
        return RationalFunction(expr, Number(1), expr, Number(0))
    atoms = sorted(symbols, key=repr)
    top, bottom = (
        sympy.Poly(p, *map(symbols.get, atoms), domain="QQ") for p in (numerator, denominator)
    )

    def tree(polynomial: sympy.Poly) -> Expr:
        return _balanced("+", [monomial(*term) for term in polynomial.terms()])

    def monomial(powers: tuple[int, ...], coefficient: sympy.Rational) -> Expr:
        factors = (atom**n for atom, n in zip(atoms, powers, strict=True) if n)
        return _balanced("*", [Number(float(coefficient)), *factors])

    exponential = any(
        isinstance(a, Call) and a.function == "exp" and denominator.has(symbols[a]) for a in atoms
    )
    quotient, remainder = (None, None) if exponential else map(tree, top.div(bottom))
    return RationalFunction(tree(top), tree(bottom), quotient, remainder)


def _balanced(sign: str, operands: list[Expr]) -> Expr:
    if len(operands) <= 2:
        return reduce(lambda left, right: call(sign, left, right), operands)
    half = len(operands) // 2
    return call(sign, _balanced(sign, operands[:half]), _balanced(sign, operands[half:]))


def _whole_power(expr: Expr) -> tuple[Expr, int] | None:
    match expr:
        case Call("**", (base, Number(n))) if n == int(n) and abs(n) <= MAX_EXPANDED_POWER:
            return base, int(n)
    return None


def _bounds(expr: Expr) -> tuple[int, int, int]:
    """Upper bounds on the terms above and below the line, and on the degree."""
    top = bottom = degree = 1
    if power := _whole_power(expr):
        (top, bottom, degree), n = _bounds(power[0]), abs(power[1])
        top, bottom = (top**n, bottom**n) if power[1] > 0 else (bottom**n, top**n)
        degree *= n
    elif isinstance(expr, Number):
        degree = 0
    elif isinstance(expr, Call) and expr.function == "neg":
        return _bounds(expr.arguments[0])
    elif isinstance(expr, Call) and expr.function in ("+", "-", "*", "/"):
        (a, b, m), (c, d, n) = map(_bounds, expr.arguments)
        top, bottom = {"*": (a * c, b * d), "/": (a * d, b * c)}.get(
            expr.function, (a * d + b * c, b * d)
        )
        degree = max(m, n) if expr.function in "+-" and bottom == 1 else m + n
    if max(top, bottom) > MAX_TERMS or degree > _MAX_DEGREE:
        raise TooManyTermsError
    return top, bottom, degree


def _with_placeholders(expr: Expr, symbols: dict[Expr, sympy.Symbol]) -> sympy.Expr:
    """All but ratios of polynomials becomes a symbol, so SymPy evaluates no function."""
    if isinstance(expr, Number):
        return sympy.Rational(*Decimal(repr(expr.value)).as_integer_ratio())
    if power := _whole_power(expr):
        result = _with_placeholders(power[0], symbols) ** power[1]
    elif isinstance(expr, Name) or expr.function not in _ARITHMETIC:
        return symbols.setdefault(expr, sympy.Symbol(f"a{len(symbols)}"))
    else:
        result = _ARITHMETIC[expr.function](
            *(_with_placeholders(a, symbols) for a in expr.arguments)
        )
    if result.has(sympy.zoo, sympy.nan):
        raise ZeroDivisionError
    return result
