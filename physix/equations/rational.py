"""An expression as one fraction in lowest terms, by SymPy.

SymPy objects are built from the checked tree, never from text. All that is not a ratio of
polynomials stands in as a placeholder, so SymPy evaluates no function and no tower of powers.
"""

from decimal import Decimal
from functools import reduce
from typing import NamedTuple

import sympy

from physix.equations.expansion import MAX_EXPANDED_POWER, MAX_TERMS, TooManyTermsError
from physix.equations.symbolic import ARITHMETIC
from physix.equations.tree import Call, Expr, Name, Number, call

_MAX_DEGREE = 24


class Fraction(NamedTuple):
    numerator: Expr
    denominator: Expr
    whole_part: Expr | None
    """The quotient of the two. None where it would depend on the sign of a growth rate."""
    remainder: Expr | None


def as_fraction(expr: Expr) -> Fraction:
    """Raises `ArithmeticError` if `expr` divides by zero or is too large."""
    _bounds(expr)
    symbols: dict[Expr, sympy.Symbol] = {}
    numerator, denominator = sympy.fraction(sympy.cancel(_to_sympy(expr, symbols)))
    if not symbols:
        return Fraction(expr, Number(1), expr, Number(0))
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
    return Fraction(tree(top), tree(bottom), quotient, remainder)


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


def _to_sympy(expr: Expr, symbols: dict[Expr, sympy.Symbol]) -> sympy.Expr:
    if isinstance(expr, Number):
        return sympy.Rational(*Decimal(repr(expr.value)).as_integer_ratio())
    if power := _whole_power(expr):
        result = _to_sympy(power[0], symbols) ** power[1]
    elif isinstance(expr, Name) or expr.function not in ARITHMETIC:
        return symbols.setdefault(expr, sympy.Symbol(f"a{len(symbols)}"))
    else:
        result = ARITHMETIC[expr.function](*(_to_sympy(a, symbols) for a in expr.arguments))
    if result.has(sympy.zoo, sympy.nan):
        raise ZeroDivisionError
    return result
