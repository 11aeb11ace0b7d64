"""Multiplying an expression out into a sum of monomials, whatever way it was written.

Sines and cosines become complex exponentials, so trigonometric identities are plain arithmetic
and a phase is part of a coefficient. Every other factor is |base|^exponent, odd or even, so that
`v*abs(v)` and `sign(v)*v**2` coincide.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable
from typing import NamedTuple

from physix.equations.tree import PI, Call, Expr, Name, Number, call, signed_terms

MAX_TERMS = 400
MAX_EXPANDED_POWER = 8
# A sum counts as zero if it is this small beside its parts: the rest is rounding error.
_COEFFICIENT_RTOL = 1e-12
_EXPONENT_RTOL = 1e-10


class TooManyTermsError(ArithmeticError):
    pass


class Base(NamedTuple):
    kind: str
    """`name`, `sum`, `exp`, or a function that is not expanded, such as `atan`."""
    name: str = ""
    inside: tuple[Monomial, ...] = ()
    """The terms of the sum, or of the function's argument."""


class Power(NamedTuple):
    base: Base
    exponent: complex
    """Real, unless the base is an exponential: then a growth rate and a frequency."""
    odd: bool | None
    """Whether it changes sign with its base. None for `x**1.5`, which needs x > 0."""


class Monomial(NamedTuple):
    factors: tuple[Power, ...]
    coefficient: complex = 1


Sum = tuple[Monomial, ...]

_ZERO = Monomial((), 0)
_ONE = Monomial(())


class _ExponentialPair(NamedTuple):
    """The function of u that is forward*exp(scale*u) + backward*exp(-scale*u)."""

    scale: complex
    forward: complex
    backward: complex


_EXPONENTIAL_PAIRS = {
    "sin": _ExponentialPair(scale=1j, forward=-0.5j, backward=0.5j),
    "cos": _ExponentialPair(scale=1j, forward=0.5, backward=0.5),
    "sinh": _ExponentialPair(scale=1, forward=0.5, backward=-0.5),
    "cosh": _ExponentialPair(scale=1, forward=0.5, backward=0.5),
}


def expand(expr: Expr) -> Sum:
    """Raises `ArithmeticError` or `ValueError` if `expr` is undefined or too large to expand."""
    terms = []
    for sign, summand in signed_terms(expr):
        for term in _multiply_out(_product(summand)):
            terms.append(Monomial(term.factors, sign * term.coefficient))
    return _add(terms)


def divide(terms: Sum, divisor: Monomial) -> Sum:
    inverse = _power(divisor, -1)
    return _add(_times(term, inverse) for term in terms)


def _rounded(value: complex) -> complex:
    """Round to 12 digits, so that equal factors compare equal. Adding 0.0 turns -0.0 into 0.0."""
    return complex(float(f"{value.real:.12g}") + 0.0, float(f"{value.imag:.12g}") + 0.0)


def _add(terms: Iterable[Monomial]) -> Sum:
    """Collect like terms in a canonical order, and drop those that cancel."""
    coefficients: dict[tuple[Power, ...], list[complex]] = {}
    for factors, coefficient in terms:
        coefficients.setdefault(factors, []).append(coefficient)
    if len(coefficients) > MAX_TERMS:
        raise TooManyTermsError

    collected = []
    for factors in sorted(coefficients, key=repr):
        parts = coefficients[factors]
        total = sum(parts)
        if not cmath.isfinite(total):
            raise OverflowError
        if abs(total) > _COEFFICIENT_RTOL * max(map(abs, parts)):
            collected.append(Monomial(factors, total))
    return tuple(collected)


def _times(left: Monomial, right: Monomial) -> Monomial:
    merged = {factor.base: factor for factor in left.factors}
    for base, exponent, odd in right.factors:
        other = merged.get(base, Power(base, 0, odd=False))
        total = exponent + other.exponent
        if abs(total) < _EXPONENT_RTOL * abs(exponent):
            total = 0
        parity = None if odd is None or other.odd is None else odd != other.odd
        merged[base] = Power(base, _rounded(total), parity)
    # An odd factor with the exponent 0 is the sign of its base, so it stays.
    factors = [factor for factor in merged.values() if factor.exponent or factor.odd]
    return Monomial(tuple(sorted(factors, key=repr)), left.coefficient * right.coefficient)


def _normalized(term: Monomial) -> Monomial:
    """Round the exponents, sort the factors, and drop those that equal 1."""
    return _times(_ONE, term)


def _power(term: Monomial, exponent: float) -> Monomial:
    is_whole = exponent == int(exponent)
    factors = []
    for factor in term.factors:
        odd = factor.odd
        if odd:
            odd = exponent % 2 == 1 if is_whole else None
        factors.append(Power(factor.base, factor.exponent * exponent, odd))
    if is_whole:
        coefficient = term.coefficient ** int(exponent)
    else:
        coefficient = abs(term.coefficient) ** exponent
    return _normalized(Monomial(tuple(factors), coefficient))


def _is_expandable(factor: Power) -> bool:
    """Whether it is a small whole power of a sum. `abs(x + 1)` has the wrong parity to be one."""
    n = factor.exponent.real
    is_small_and_whole = n == int(n) and 0 < n <= MAX_EXPANDED_POWER
    return factor.base.kind == "sum" and is_small_and_whole and factor.odd in (None, n % 2 == 1)


def _holds_sign_of(bases: set[Base], terms: Sum) -> bool:
    return any(f.base in bases and not f.exponent for term in terms for f in term.factors)


def _multiply_out(term: Monomial) -> Sum:
    """Apply the distributive law to the sums among the factors of `term`."""
    sums = [factor for factor in term.factors if _is_expandable(factor)]
    if not sums:
        return (term,)
    # Expand steps first, so that in (x - d)*heaviside(x - d), (x - d)*sign(x - d) gives |x - d|.
    bases = {factor.base for factor in sums}
    steps = [factor for factor in sums if _holds_sign_of(bases, factor.base.inside)]
    sums = steps or sums

    other_factors = tuple(factor for factor in term.factors if factor not in sums)
    terms: Sum = (Monomial(other_factors, term.coefficient),)
    for base, exponent, _ in sums:
        if len(terms) * len(base.inside) > 4 * MAX_TERMS:
            raise TooManyTermsError
        for _ in range(int(exponent.real)):
            terms = _add(_times(a, b) for a in terms for b in base.inside)
    return _multiply_out_each(terms)


def _multiply_out_each(terms: Sum) -> Sum:
    return _add(piece for term in terms for piece in _multiply_out(term))


def _first_power(base: Base) -> Monomial:
    return Monomial((Power(base, 1 + 0j, odd=True),))


def _power_of(base: Base, term: Monomial) -> Power:
    """The factor of `term` that has this base, or else its zeroth power."""
    for factor in term.factors:
        if factor.base == base:
            return factor
    return Power(base, 0, odd=False)


def _common_factor(terms: Sum) -> Monomial:
    """The lowest power of each base among `terms`, exponentials apart."""
    bases = {f.base for term in terms for f in term.factors if f.base.kind != "exp"}
    common = []
    for base in bases:
        lowest = min((_power_of(base, term) for term in terms), key=lambda f: f.exponent.real)
        if lowest.exponent:
            common.append(lowest)
    return Monomial(tuple(common))


def _factored(terms: Sum) -> Monomial:
    """A sum as one factor, with its common part outside: `2 + 4/x` is `2 (x + 2) / x`."""
    if len(terms) < 2:
        return terms[0] if terms else _ZERO
    common = _common_factor(terms)
    terms = _multiply_out_each(divide(terms, common))
    if not terms:
        return _ZERO
    leading = terms[0].coefficient
    inside = tuple(Monomial(term.factors, _rounded(term.coefficient / leading)) for term in terms)
    return _times(_first_power(Base("sum", inside=inside)), Monomial(common.factors, leading))


def _exponential(argument: Sum, scale: complex = 1) -> Monomial:
    """exp(scale*argument), as a product with one factor for each term."""
    product = _ONE
    for term in argument:
        exponent = scale * term.coefficient
        if term.factors:
            base = Base("exp", inside=(Monomial(term.factors),))
            factor = Monomial((Power(base, exponent, odd=False),))
        else:
            factor = Monomial((), cmath.exp(exponent))
        product = _times(product, factor)
    return product


def _logarithm(term: Monomial) -> Monomial:
    """log(term), as the sum of the logarithms of its coefficient and of its factors."""
    parts = [Monomial((), math.log(abs(term.coefficient)))]
    for base, exponent, _ in term.factors:
        if base.kind == "exp":
            log_of_base = base.inside[0]
        else:
            log_of_base = _first_power(Base("log", inside=(_first_power(base),)))
        parts.append(Monomial(log_of_base.factors, exponent))
    return _factored(_add(parts))


def _absolute(term: Monomial) -> Monomial:
    factors = tuple(factor._replace(odd=False) if factor.odd else factor for factor in term.factors)
    return _normalized(Monomial(factors, abs(term.coefficient)))


def _sign(term: Monomial) -> Monomial:
    signs = tuple(Power(factor.base, 0j, odd=True) for factor in term.factors if factor.odd)
    return Monomial(signs, term.coefficient / (abs(term.coefficient) or 1))


def _product(expr: Expr) -> Monomial:
    """`expr` as one term. Sums stay whole inside it, so that equal ones cancel."""
    match expr:
        case Number(value):
            return Monomial((), value)
        case Name(name):
            return Monomial((), math.pi) if name == PI else _first_power(Base("name", name))
        case Call("+" | "-" | "neg"):
            return _factored(expand(expr))
        case Call("*", (left, right)):
            return _times(_product(left), _product(right))
        case Call("/", (top, bottom)):
            return _times(_product(top), _power(_product(bottom), -1))
        case Call("**", (base, exponent)):
            power = _product(exponent)
            if power.factors and power.coefficient:
                return _exponential(expand(exponent * call("log", base)))
            return _power(_product(base), power.coefficient.real)
        case Call("min" | "max" as function, (a, b)):
            gap = call("abs", a - b)
            return _product((a + b + (gap if function == "max" else -gap)) / 2)
        case Call(function, (argument,)):
            return _function(function, argument)
    raise TypeError(f"not an expression: {expr!r}")


def _function(function: str, argument: Expr) -> Monomial:
    inner = _product(argument)
    if function == "sqrt":
        return _power(inner, 0.5)
    if function == "log":
        return _logarithm(inner)
    if function == "abs":
        return _absolute(inner)
    if function == "sign":
        return _sign(inner)
    terms = _add(_multiply_out(inner))
    if function == "exp":
        return _exponential(terms)
    if function in ("tan", "cot"):
        ratio = _times(_as_exponentials("sin", terms), _power(_as_exponentials("cos", terms), -1))
        return ratio if function == "tan" else _power(ratio, -1)
    if function in _EXPONENTIAL_PAIRS:
        return _as_exponentials(function, terms)
    is_constant = not any(term.factors for term in terms)
    if is_constant:
        return Monomial((), getattr(math, function)(sum(term.coefficient.real for term in terms)))
    inside = tuple(Monomial(term.factors, _rounded(term.coefficient)) for term in terms)
    return _first_power(Base(function, inside=inside))


def _as_exponentials(function: str, argument: Sum) -> Monomial:
    pair = _EXPONENTIAL_PAIRS[function]
    forward = _times(_exponential(argument, pair.scale), Monomial((), pair.forward))
    backward = _times(_exponential(argument, -pair.scale), Monomial((), pair.backward))
    return _factored(_add([forward, backward]))
