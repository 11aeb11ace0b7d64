"""Setting a law's terms beside the true ones, by their values and not by how they are spelled.

The true form is fitted to the law's own rates, over the states that the experiments reach. If
nothing is left, the law is that form in other words, and the fit tells how large each term is.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from physix.equations.equation import Equation
from physix.equations.expansion import Monomial, Sum, expand
from physix.equations.forms import same_form, terms_alike
from physix.equations.tree import TIME, Expr, Number, evaluate, signed_terms, walk
from physix.numerics.fitting.linearity import linear_constants
from physix.numerics.fitting.magnitudes import exponents
from physix.numerics.law import Law
from physix.problems.problem import Problem
from physix.problems.system import Truth

_POINTS = 600
# What is under this share of a rate does not matter.
_NEGLIGIBLE = 1e-3
# Further than these factors from the truth, a term is switched off or is another one: by its size
# or coefficient, by a scale inside it, as the h of h*tanh(x/h), and by its exponent.
_SIZE, _SCALE, _EXPONENT = 10.0, 2.0, 1.12
_MOST_NUMBERS = 24

Points = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Terms:
    true_form: bool
    """Whether every true term is there, if not at its size, and no other that matters."""
    sizes: np.ndarray
    """Of each true term in the law, as a multiple of its size in the true one."""
    precision: float
    """The share of the law's terms that are true ones."""
    recall: float
    """The share of the true terms that the law has."""


@np.errstate(all="ignore")
def compare_terms(problem: Problem, truth: Truth, law: Law) -> Terms:
    ours, theirs = law.equation.filled(law.params), truth.equation.filled(truth.params)
    if {*ours.variables} != {*theirs.variables}:
        return Terms(False, np.zeros(1), 0.0, 0.0)
    points = _points(problem, theirs)
    params, left = _nearest_constants(truth, ours, points)
    near, true = (_terms(truth.equation, {**points, **values}) for values in (params, truth.params))
    sizes = np.array([a @ b / (b @ b) for a, b in zip(near, true, strict=True) if b.any()])
    factors = dict.fromkeys(linear_constants(truth.equation), _SIZE)
    factors |= dict.fromkeys(exponents(truth.equation), _EXPONENT)
    ratios = [(params[c] / v, factors.get(c, _SCALE)) for c, v in truth.params.items() if v]
    ratios += [(size, _SIZE) for size in sizes]
    present = all(1 / factor < ratio < factor for ratio, factor in ratios)
    # The forms are also compared as written, which lets a phase or an exponent be a little off.
    if present and (left < _NEGLIGIBLE or same_form(ours, theirs, problem.variables)):
        return Terms(True, sizes, 1.0, 1.0)
    return Terms(False, sizes, _share_in(ours, theirs, points), _share_in(theirs, ours, points))


def _points(problem: Problem, true: Equation) -> dict[str, np.ndarray]:
    """Each variable is drawn on its own, so that terms which move together come apart."""
    rng, runs = np.random.default_rng(0), problem.held_out
    reached = {x: np.concatenate([run.values[x] for run in runs]) for x in problem.variables}
    reached[TIME] = np.concatenate([run.t for run in runs])
    points = {}
    for name, values in reached.items():
        spread = rng.uniform(values.min(), values.max(), _POINTS // 2)
        points[name] = rng.permutation(np.r_[rng.choice(values, _POINTS // 2), spread])
    defined = np.isfinite([evaluate(rate, points) for rate in true.rates]).all(axis=0)
    return {name: values[defined] for name, values in points.items()}


def _terms(equation: Equation, values: Mapping[str, np.ndarray | float]) -> list[np.ndarray]:
    return [evaluate(term, values) for rate in equation.rates for _, term in signed_terms(rate)]


def _nearest_constants(
    truth: Truth, law: Equation, points: Points
) -> tuple[dict[str, float], float]:
    """Those with which the true form has the rates of `law`, and the largest share that is left."""
    names, true = list(truth.params), np.array([*truth.params.values()])
    rates = dict(law.items())
    wanted = np.array([evaluate(rates[x], points) for x in truth.equation.variables])

    def true_rates(constants: np.ndarray) -> np.ndarray:
        values = {**points, **dict(zip(names, constants, strict=True))}
        return np.array([evaluate(rate, values) for rate in truth.equation.rates])

    scales = np.sqrt(np.mean(true_rates(true) ** 2, axis=1, keepdims=True)) + 1e-300

    def gaps(constants: np.ndarray) -> np.ndarray:
        return np.nan_to_num((true_rates(constants) - wanted) / scales, nan=1e6).clip(-1e6, 1e6)

    def cost(constants: np.ndarray) -> float:
        return float(np.sum(gaps(constants) ** 2))

    def fitted(start: np.ndarray) -> np.ndarray:
        def residuals(steps: np.ndarray) -> np.ndarray:
            # The slight pull keeps constants that trade against each other where they were.
            return np.r_[gaps(start + steps * true).ravel(), 1e-5 * steps]

        return start + true * least_squares(residuals, 0 * true, max_nfev=30).x

    # No slope leads to a threshold or a frequency, so the law's own numbers are tried for them.
    numbers = (x.value for rate in law.rates for x in walk(rate) if isinstance(x, Number))
    sizes = list(dict.fromkeys(map(abs, numbers)))[:_MOST_NUMBERS]

    def snapped(constants: np.ndarray) -> np.ndarray:
        for own in np.eye(len(true), dtype=bool):
            tries = (np.where(own, np.sign(true) * size, constants) for size in sizes)
            constants = min([constants, *tries], key=cost)
        return constants

    best = true
    if names:
        best = min(fitted(snapped(fitted(true))), fitted(snapped(snapped(true))), key=cost)
    left = float(np.sqrt(np.mean(gaps(best) ** 2, axis=1)).max())
    return dict(zip(names, best.tolist(), strict=True)), left


def _share_in(law: Equation, other: Equation, points: Points) -> float:
    """Of the terms of `law` that matter, the share that `other` has too, with their sign."""
    found, rates = [], dict(other.items())
    for variable, rate in law.items():
        if variable not in law.rate_of:
            pool = [part for term in _expanded(rates[variable], points) for part in term]
            found += [_is_in(term, pool) for term in _expanded(rate, points)]
    return float(np.mean(found)) if found else 0.0


def _expanded(rate: Expr, points: Points) -> Iterable[Sum]:
    """Each term that matters, multiplied out. Empty where it cannot be."""
    least = _NEGLIGIBLE * np.linalg.norm(evaluate(rate, points))
    for sign, term in signed_terms(rate):
        if not np.linalg.norm(evaluate(term, points)) <= least:
            parts: Sum = ()
            with suppress(ArithmeticError, ValueError):
                parts = expand(sign * term)
            yield parts


def _is_in(term: Sum, pool: list[Monomial]) -> bool:
    return bool(term) and all(
        any(terms_alike(a, b) and (a.coefficient / b.coefficient).real > 0 for b in pool)
        for a in term
    )
