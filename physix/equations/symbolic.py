"""Converts expression trees to SymPy, and reduces them to fractions in lowest terms.

SymPy's expressions are built node by node. No text is passed to its parser, which runs `eval`.
"""

import operator
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import sympy

from physix.equations.expansion import MAX_EXPANDED_POWER, MAX_TERMS, TooManyTermsError
from physix.equations.tree import PI, UNARY_FUNCTIONS, Call, Expr, Name, Number, call

_ARITHMETIC: dict[str, Callable[..., sympy.Expr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
}
# SymPy knows each of the other functions by the name that the tree uses.
_FUNCTIONS = _ARITHMETIC | {
    "**": operator.pow,
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
}
# Whole numbers up to this stay exact, so that x**2 is a square.
_LARGEST_EXACT = 100
# A fraction of a higher degree takes too long to reduce.
_MAX_DEGREE = 24


def to_sympy(expr: Expr) -> sympy.Expr:
    """Every name but `pi` is a plain symbol, `E`, `I` and `gamma` included."""
    if isinstance(expr, Name):
        return sympy.pi if expr.name == PI else sympy.Symbol(expr.name)
    if isinstance(expr, Number):
        is_exact = abs(expr.value) <= _LARGEST_EXACT and expr.value == int(expr.value)
        return sympy.Integer(int(expr.value)) if is_exact else sympy.Float(expr.value)

    arguments = [to_sympy(argument) for argument in expr.arguments]
    if expr.function == "**" and all(argument.is_number for argument in arguments):
        return sympy.Pow(*arguments, evaluate=False)  # 9**9**9 would take hours.
    if expr.function in _FUNCTIONS:
        return _FUNCTIONS[expr.function](*arguments)
    if expr.function in UNARY_FUNCTIONS:
        return getattr(sympy, expr.function)(*arguments)
    return sympy.Function(expr.function)(*arguments)  # A delayed input.


class RationalFunction(NamedTuple):
    numerator: Expr
    denominator: Expr
    whole_part: Expr | None
    """The quotient of the two. None where it would depend on the sign of a growth rate."""
    remainder: Expr | None


class _Size(NamedTuple):
    """Upper bounds for an expression that is written as one fraction."""

    top: int
    """On the count of terms in the numerator."""
    bottom: int
    """On the count of terms in the denominator."""
    degree: int


def as_fraction(expr: Expr) -> RationalFunction:
    """`expr` in lowest terms. Raises `ArithmeticError` if it divides by zero or is too large."""
    _checked_size(expr)
    placeholders: dict[Expr, sympy.Symbol] = {}
    numerator, denominator = sympy.fraction(sympy.cancel(_with_placeholders(expr, placeholders)))
    if not placeholders:
        return RationalFunction(expr, Number(1), whole_part=expr, remainder=Number(0))

    atoms = sorted(placeholders, key=repr)
    generators = [placeholders[atom] for atom in atoms]
    top = sympy.Poly(numerator, *generators, domain="QQ")
    bottom = sympy.Poly(denominator, *generators, domain="QQ")
    top_tree = _to_tree(top, atoms)
    bottom_tree = _to_tree(bottom, atoms)

    exponentials = [atom for atom in atoms if isinstance(atom, Call) and atom.function == "exp"]
    if any(denominator.has(placeholders[atom]) for atom in exponentials):
        return RationalFunction(top_tree, bottom_tree, whole_part=None, remainder=None)
    quotient, remainder = top.div(bottom)
    return RationalFunction(
        top_tree,
        bottom_tree,
        whole_part=_to_tree(quotient, atoms),
        remainder=_to_tree(remainder, atoms),
    )


def _to_tree(polynomial: sympy.Poly, atoms: list[Expr]) -> Expr:
    """`atoms` are the expressions that the polynomial's generators stand for."""
    terms = []
    for exponents, coefficient in polynomial.terms():
        factors = [atom**n for atom, n in zip(atoms, exponents, strict=True) if n]
        terms.append(_balanced("*", [Number(float(coefficient)), *factors]))
    return _balanced("+", terms)


def _balanced(function: str, operands: list[Expr]) -> Expr:
    """The sum or product of `operands` as a balanced tree, which keeps recursion shallow."""
    if len(operands) == 1:
        return operands[0]
    half = len(operands) // 2
    left = _balanced(function, operands[:half])
    right = _balanced(function, operands[half:])
    return call(function, left, right)


def _whole_power(expr: Expr) -> tuple[Expr, int] | None:
    """The base and the exponent, if `expr` is a small whole power."""
    match expr:
        case Call("**", (base, Number(n))) if n == int(n) and abs(n) <= MAX_EXPANDED_POWER:
            return base, int(n)
    return None


def _checked_size(expr: Expr) -> _Size:
    """Raises `TooManyTermsError` if `expr`, or a part of it, is too large to reduce."""
    size = _size(expr)
    if max(size.top, size.bottom) > MAX_TERMS or size.degree > _MAX_DEGREE:
        raise TooManyTermsError
    return size


def _size(expr: Expr) -> _Size:
    power = _whole_power(expr)
    if power:
        base, exponent = power
        size = _checked_size(base)
        n = abs(exponent)
        if exponent > 0:
            return _Size(size.top**n, size.bottom**n, size.degree * n)
        return _Size(size.bottom**n, size.top**n, size.degree * n)
    match expr:
        case Number():
            return _Size(top=1, bottom=1, degree=0)
        case Call("neg", (operand,)):
            return _checked_size(operand)
        case Call("+" | "-" | "*" | "/" as function, (left, right)):
            return _size_of_operation(function, _checked_size(left), _checked_size(right))
    return _Size(top=1, bottom=1, degree=1)


def _size_of_operation(function: str, left: _Size, right: _Size) -> _Size:
    degree = left.degree + right.degree
    if function == "*":
        return _Size(left.top * right.top, left.bottom * right.bottom, degree)
    if function == "/":
        return _Size(left.top * right.bottom, left.bottom * right.top, degree)
    top = left.top * right.bottom + left.bottom * right.top
    bottom = left.bottom * right.bottom
    if bottom == 1:
        degree = max(left.degree, right.degree)
    return _Size(top, bottom, degree)


def _with_placeholders(expr: Expr, placeholders: dict[Expr, sympy.Symbol]) -> sympy.Expr:
    """`expr` as a ratio of polynomials, so that SymPy evaluates no function.

    Each name and each function call becomes a symbol, which is added to `placeholders`.
    """
    if isinstance(expr, Number):
        return sympy.Rational(*Decimal(repr(expr.value)).as_integer_ratio())
    power = _whole_power(expr)
    if power:
        base, exponent = power
        result = _with_placeholders(base, placeholders) ** exponent
    elif isinstance(expr, Call) and expr.function in _ARITHMETIC:
        operands = [_with_placeholders(argument, placeholders) for argument in expr.arguments]
        result = _ARITHMETIC[expr.function](*operands)
    else:
        return placeholders.setdefault(expr, sympy.Symbol(f"a{len(placeholders)}"))
    if result.has(sympy.zoo, sympy.nan):
        raise ZeroDivisionError
    return result
