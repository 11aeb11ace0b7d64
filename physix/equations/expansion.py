"""Multiplying an expression out into a sum of monomials, whatever way it was written.

Sines and cosines become complex exponentials, so trigonometric identities are plain arithmetic
and a phase is part of a coefficient. Every other factor is |base|^exponent, odd or even, so that
`v*abs(v)` and `sign(v)*v**2` coincide.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from physix.equations.tree import PI, Call, Expr, Name, Number, call, signed_terms

MAX_TERMS = 400
MAX_EXPANDED_POWER = 8
# What rounding leaves of terms that cancel.
_CANCELLED = 1e-12


class TooManyTermsError(ArithmeticError):
    pass


class Base(NamedTuple):
    kind: str
    """`name`, `sum`, `exp`, or a function with no algebra of its own, such as `atan`."""
    name: str = ""
    inside: tuple[Monomial, ...] = ()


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


def expand(expr: Expr) -> Sum:
    """Raises `ArithmeticError` or `ValueError` if `expr` is undefined or too large to expand."""
    return _add(
        Monomial(term.factors, sign * term.coefficient)
        for sign, summand in signed_terms(expr)
        for term in _multiply_out(_product(summand))
    )


def divide(terms: Sum, divisor: Monomial) -> Sum:
    inverse = _power(divisor, -1)
    return _add(_times(term, inverse) for term in terms)


def _rounded(value: complex) -> complex:
    return complex(float(f"{value.real:.12g}") + 0.0, float(f"{value.imag:.12g}") + 0.0)


def _add(terms: Iterable[Monomial]) -> Sum:
    alike: dict[tuple[Power, ...], list[complex]] = {}
    for factors, coefficient in terms:
        alike.setdefault(factors, []).append(coefficient)
    if len(alike) > MAX_TERMS:
        raise TooManyTermsError
    if not all(cmath.isfinite(sum(parts)) for parts in alike.values()):
        raise OverflowError
    return tuple(
        Monomial(factors, sum(parts))
        for factors, parts in sorted(alike.items(), key=lambda item: repr(item[0]))
        if abs(sum(parts)) > _CANCELLED * max(map(abs, parts))
    )


def _times(left: Monomial, right: Monomial) -> Monomial:
    merged = {factor.base: factor for factor in left.factors}
    for base, exponent, odd in right.factors:
        _, other_exponent, other_odd = merged.get(base, (base, 0, False))
        total = exponent + other_exponent
        total = 0 if abs(total) < 1e-10 * abs(exponent) else total
        parity = None if odd is None or other_odd is None else odd != other_odd
        merged[base] = Power(base, _rounded(total), parity)
    factors = (factor for factor in merged.values() if factor.exponent or factor.odd)
    return Monomial(tuple(sorted(factors, key=repr)), left.coefficient * right.coefficient)


def _power(term: Monomial, exponent: float) -> Monomial:
    whole = exponent == int(exponent)

    def parity(odd: bool | None) -> bool | None:
        return odd and (exponent % 2 == 1 if whole else None)

    factors = tuple(Power(b, e * exponent, parity(odd)) for b, e, odd in term.factors)
    coefficient = term.coefficient ** int(exponent) if whole else abs(term.coefficient) ** exponent
    return _times(Monomial(()), Monomial(factors, coefficient))


def _multiply_out(term: Monomial) -> Sum:
    def is_polynomial(factor: Power) -> bool:
        n = factor.exponent.real
        whole = n == int(n) and 0 < n <= MAX_EXPANDED_POWER
        return factor.base.kind == "sum" and whole and factor.odd in (None, n % 2 == 1)

    sums = [factor for factor in term.factors if is_polynomial(factor)]
    if not sums:
        return (term,)
    # A step goes first, so that (x - d)*heaviside(x - d) meets its own sign and gives |x - d|.
    bases = {factor.base for factor in sums}
    steps = [
        factor
        for factor in sums
        if any(f.base in bases and not f.exponent for t in factor.base.inside for f in t.factors)
    ]
    sums = steps or sums
    terms: Sum = (Monomial(tuple(f for f in term.factors if f not in sums), term.coefficient),)
    for base, exponent, _ in sums:
        if len(terms) * len(base.inside) > 4 * MAX_TERMS:
            raise TooManyTermsError
        for _ in range(int(exponent.real)):
            terms = _add(_times(a, b) for a in terms for b in base.inside)
    return _add(piece for each in terms for piece in _multiply_out(each))


def _single(base: Base, *, odd: bool = True) -> Monomial:
    return Monomial((Power(base, 1 + 0j, odd),))


def _factored(terms: Sum) -> Monomial:
    """A sum as one factor, with its common part outside: `2 + 4/x` is `2 (x + 2) / x`."""
    if len(terms) < 2:
        return terms[0] if terms else Monomial((), 0)
    common = []
    for base in {f.base for term in terms for f in term.factors if f.base.kind != "exp"}:
        absent = Power(base, 0, False)
        each = (next((f for f in term.factors if f.base == base), absent) for term in terms)
        common.append(min(each, key=lambda factor: factor.exponent.real))
    outside = Monomial(tuple(factor for factor in common if factor.exponent))
    terms = _add(piece for term in divide(terms, outside) for piece in _multiply_out(term))
    if not terms:
        return Monomial((), 0)
    lead = terms[0].coefficient
    inside = tuple(Monomial(term.factors, _rounded(term.coefficient / lead)) for term in terms)
    return _times(_single(Base("sum", inside=inside)), Monomial(outside.factors, lead))


def _exponential(argument: Sum, scale: complex = 1) -> Monomial:
    def each(term: Monomial) -> Monomial:
        if not term.factors:
            return Monomial((), cmath.exp(scale * term.coefficient))
        base = Base("exp", inside=(Monomial(term.factors),))
        return Monomial((Power(base, scale * term.coefficient, False),))

    return reduce(_times, map(each, argument), Monomial(()))


def _logarithm(term: Monomial) -> Monomial:
    def each(base: Base, exponent: complex) -> Monomial:
        logged = (
            base.inside[0] if base.kind == "exp" else _single(Base("log", inside=(_single(base),)))
        )
        return Monomial(logged.factors, exponent)

    parts = [each(base, exponent) for base, exponent, _ in term.factors]
    return _factored(_add([Monomial((), math.log(abs(term.coefficient))), *parts]))


# Each is a*exp(s*u) + b*exp(-s*u), listed as (s, a, b).
_EXPONENTIAL_PAIRS = {
    "sin": (1j, -0.5j, 0.5j), "cos": (1j, 0.5, 0.5), "sinh": (1, 0.5, -0.5), "cosh": (1, 0.5, 0.5)
}  # fmt: skip


def _product(expr: Expr) -> Monomial:
    """`expr` as one term. Sums stay whole inside it, so that equal ones cancel."""
    match expr:
        case Number(value):
            return Monomial((), value)
        case Name(name):
            return Monomial((), math.pi) if name == PI else _single(Base("name", name))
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
        even = (Power(b, e, None if odd is None else False) for b, e, odd in inner.factors)
        return _times(Monomial(()), Monomial(tuple(even), abs(inner.coefficient)))
    if function == "sign":
        odd = tuple(Power(factor.base, 0j, True) for factor in inner.factors if factor.odd)
        return Monomial(odd, inner.coefficient / (abs(inner.coefficient) or 1))
    terms = _add(_multiply_out(inner))
    if function == "exp":
        return _exponential(terms)
    if function in ("tan", "cot"):
        ratio = _times(_as_exponentials("sin", terms), _power(_as_exponentials("cos", terms), -1))
        return ratio if function == "tan" else _power(ratio, -1)
    if function in _EXPONENTIAL_PAIRS:
        return _as_exponentials(function, terms)
    if not any(term.factors for term in terms):
        return Monomial((), getattr(math, function)(sum(term.coefficient.real for term in terms)))
    inside = tuple(Monomial(term.factors, _rounded(term.coefficient)) for term in terms)
    return _single(Base(function, inside=inside))


def _as_exponentials(function: str, argument: Sum) -> Monomial:
    scale, forward, backward = _EXPONENTIAL_PAIRS[function]
    halves = ((scale, forward), (-scale, backward))
    return _factored(_add(_times(_exponential(argument, s), Monomial((), w)) for s, w in halves))
