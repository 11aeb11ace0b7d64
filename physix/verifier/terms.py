"""Comparing a law's terms with the true ones, by their values and not by how they are spelled.

The true form is fitted to the law's rates, over the states that the experiments reach. If no
residual is left, the law is that form written differently, and the fit tells how large each term
is. Otherwise both are multiplied out, and the terms that they share are counted.
"""

from __future__ import annotations

from collections.abc import Mapping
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

_POINT_COUNT = 600
# A term or a residual that is under this share of its rate is ignored.
_NEGLIGIBLE = 1e-3

# A true term counts as present only if these are within such a factor of their true values:
_SIZE_FACTOR = 10.0  # its size and its coefficient,
_SCALE_FACTOR = 2.0  # a scale inside it, such as the h of h*tanh(x/h),
_EXPONENT_FACTOR = 1.12  # and its exponent.

_MAX_NUMBERS_TRIED = 24
# A weak ridge penalty, so that constants which the rates cannot separate stay where they are.
_RIDGE = 1e-5
_MAX_RESIDUAL = 1e6

Points = Mapping[str, np.ndarray]
"""The states at which rates are compared: an array of values for each variable and for the time."""


@dataclass(frozen=True, eq=False)
class Terms:
    true_form: bool
    """Whether the law has every true term, at roughly its size, and no other that matters."""
    sizes: np.ndarray
    """The size of each true term in the law, as a multiple of its size in the true law."""
    precision: float
    """The share of the law's terms that are true ones."""
    recall: float
    """The share of the true terms that the law has."""


@np.errstate(all="ignore")
def compare_terms(problem: Problem, truth: Truth, law: Law) -> Terms:
    proposed = law.equation.filled(law.params)
    true = truth.equation.filled(truth.params)
    if set(proposed.variables) != set(true.variables):
        return Terms(true_form=False, sizes=np.zeros(1), precision=0.0, recall=0.0)

    points = _sample_points(problem, true)
    fitted_params, residual = _TrueFormFit(truth, proposed, points).solve()
    sizes = _term_sizes(truth, fitted_params, points)
    # The forms are also compared as written, which lets a phase or an exponent be a little off.
    if _has_every_true_term(truth, fitted_params, sizes) and (
        residual < _NEGLIGIBLE or same_form(proposed, true, problem.variables)
    ):
        return Terms(true_form=True, sizes=sizes, precision=1.0, recall=1.0)
    return Terms(
        true_form=False,
        sizes=sizes,
        precision=_share_of_terms_in(proposed, true, points),
        recall=_share_of_terms_in(true, proposed, points),
    )


def _sample_points(problem: Problem, true: Equation) -> Points:
    """Random states within the range of the held-out runs, at which the true rates are defined.

    Each variable is drawn independently. That separates terms which are correlated along a run.
    """
    rng = np.random.default_rng(0)
    runs = problem.held_out
    reached = {x: np.concatenate([run.values[x] for run in runs]) for x in problem.variables}
    reached[TIME] = np.concatenate([run.t for run in runs])

    points = {}
    for name, values in reached.items():
        uniform = rng.uniform(values.min(), values.max(), _POINT_COUNT // 2)
        resampled = rng.choice(values, _POINT_COUNT // 2)
        points[name] = rng.permutation(np.r_[resampled, uniform])
    is_defined = np.isfinite([evaluate(rate, points) for rate in true.rates]).all(axis=0)
    return {name: values[is_defined] for name, values in points.items()}


class _TrueFormFit:
    """A least-squares fit of the true form's constants to the rates of a proposed law."""

    def __init__(self, truth: Truth, proposed: Equation, points: Points) -> None:
        self._true_form = truth.equation
        self._points = points
        self._names = list(truth.params)
        self._true_constants = np.array(list(truth.params.values()))

        proposed_rates = dict(proposed.items())
        self._target = np.array(
            [evaluate(proposed_rates[variable], points) for variable in truth.equation.variables]
        )
        true_rates = self._rates(self._true_constants)
        self._scales = np.sqrt(np.mean(true_rates**2, axis=1, keepdims=True)) + 1e-300

        nodes = [node for rate in proposed.rates for node in walk(rate)]
        numbers = [abs(node.value) for node in nodes if isinstance(node, Number)]
        self._written_numbers = list(dict.fromkeys(numbers))[:_MAX_NUMBERS_TRIED]

    def solve(self) -> tuple[dict[str, float], float]:
        """The best constants, and the worst rate's root mean square residual as a share of it."""
        best = self._true_constants
        if self._names:
            # Two starts: a local fit then the written numbers, or two rounds of those numbers.
            starts = [self._local_fit(best), self._try_written_numbers(best)]
            fits = [self._local_fit(self._try_written_numbers(start)) for start in starts]
            best = min(fits, key=self._cost)
        worst_residual = float(np.sqrt(np.mean(self._residuals(best) ** 2, axis=1)).max())
        return dict(zip(self._names, best.tolist(), strict=True)), worst_residual

    def _local_fit(self, start: np.ndarray) -> np.ndarray:
        """The steps from `start` are in units of the true constants."""

        def residuals(steps: np.ndarray) -> np.ndarray:
            constants = start + steps * self._true_constants
            return np.r_[self._residuals(constants).ravel(), _RIDGE * steps]

        steps = least_squares(residuals, np.zeros(len(start)), max_nfev=30).x
        return start + self._true_constants * steps

    def _try_written_numbers(self, constants: np.ndarray) -> np.ndarray:
        """Replace each constant in turn with a number of the proposed law, if that fits better.

        A gradient does not lead to a threshold or a frequency, but the law spells them out.
        """
        for index, sign in enumerate(np.sign(self._true_constants)):
            is_replaced = np.arange(len(constants)) == index
            trials = [np.where(is_replaced, sign * x, constants) for x in self._written_numbers]
            constants = min([constants, *trials], key=self._cost)
        return constants

    def _cost(self, constants: np.ndarray) -> float:
        return float(np.sum(self._residuals(constants) ** 2))

    def _residuals(self, constants: np.ndarray) -> np.ndarray:
        """Relative to each true rate's size, and always finite. The shape is (rates, points)."""
        residuals = (self._rates(constants) - self._target) / self._scales
        return np.nan_to_num(residuals, nan=_MAX_RESIDUAL).clip(-_MAX_RESIDUAL, _MAX_RESIDUAL)

    def _rates(self, constants: np.ndarray) -> np.ndarray:
        values = {**self._points, **dict(zip(self._names, constants, strict=True))}
        return np.array([evaluate(rate, values) for rate in self._true_form.rates])


def _term_sizes(truth: Truth, fitted_params: Mapping[str, float], points: Points) -> np.ndarray:
    """For each nonzero true term, the regression slope of its fitted values on its true values."""
    sizes = []
    for rate in truth.equation.rates:
        for _, term in signed_terms(rate):
            fitted = evaluate(term, {**points, **fitted_params})
            true = evaluate(term, {**points, **truth.params})
            if true.any():
                sizes.append(fitted @ true / (true @ true))
    return np.array(sizes)


def _has_every_true_term(
    truth: Truth, fitted_params: Mapping[str, float], sizes: np.ndarray
) -> bool:
    """False if the fit had to switch a true term off, or turn it into a different one."""
    factors = dict.fromkeys(truth.params, _SCALE_FACTOR)
    factors |= dict.fromkeys(linear_constants(truth.equation), _SIZE_FACTOR)
    factors |= dict.fromkeys(exponents(truth.equation), _EXPONENT_FACTOR)
    for name, true_value in truth.params.items():
        if true_value and not _is_near_one(fitted_params[name] / true_value, factors[name]):
            return False
    return all(_is_near_one(size, _SIZE_FACTOR) for size in sizes)


def _is_near_one(ratio: float, factor: float) -> bool:
    return 1 / factor < ratio < factor


def _share_of_terms_in(law: Equation, other: Equation, points: Points) -> float:
    """The share of the terms of `law` that `other` has too, with the same sign."""
    other_rates = dict(other.items())
    is_shared = []
    for variable, rate in law.items():
        if variable in law.rate_of:
            continue  # x' = vx is a definition.
        other_terms = _expanded_terms(other_rates[variable], points)
        other_monomials = [monomial for term in other_terms for monomial in term]
        for term in _expanded_terms(rate, points):
            is_shared.append(_is_among(term, other_monomials))
    return float(np.mean(is_shared)) if is_shared else 0.0


def _expanded_terms(rate: Expr, points: Points) -> list[Sum]:
    """Each term that is not negligible, multiplied out. One that cannot be is an empty sum."""
    negligible = _NEGLIGIBLE * np.linalg.norm(evaluate(rate, points))
    terms: list[Sum] = []
    for sign, term in signed_terms(rate):
        if np.linalg.norm(evaluate(term, points)) <= negligible:
            continue
        try:
            terms.append(expand(sign * term))
        except (ArithmeticError, ValueError):
            terms.append(())
    return terms


def _is_among(term: Sum, monomials: list[Monomial]) -> bool:
    """Whether each monomial of `term` has a like one of the same sign in `monomials`."""
    if not term:
        return False
    return all(any(_is_like(part, other) for other in monomials) for part in term)


def _is_like(a: Monomial, b: Monomial) -> bool:
    return terms_alike(a, b) and (a.coefficient / b.coefficient).real > 0
