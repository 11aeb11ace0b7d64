"""Whether a fitted law has a term that the data does not need, by backward elimination.

Each summand is dropped in turn, and the rest is fitted again. A term is redundant if dropping it
improves the Bayesian information criterion (BIC): chi-squared + constants * log(samples).
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Call, Expr, Number
from physix.numerics.fitting.budgets import QUICK
from physix.numerics.fitting.fitter import MAX_CONSTANTS
from physix.numerics.law import Law
from physix.problems.problem import Problem
from physix.verifier.proposal_to_law import quick_fit
from physix.verifier.residuals import compare_curves, scaled_residuals

# Without a term that it needs, a law cannot fit, and a full budget would be spent in vain.
_REFIT_BUDGET = QUICK / 10


def has_redundant_term(problem: Problem, law: Law) -> bool:
    """A law with too many constants to fit counts as having one.

    Written numbers are fitted like named constants, and every term costs at least one constant. So
    a term cannot be hidden by writing its coefficient out, or by sharing that of another.
    """
    equation, numbers = law.equation.with_numbers_named()
    if len(equation.constants) > MAX_CONSTANTS:
        return True
    full = law
    if numbers:
        full = quick_fit(equation, problem.experiments, guess={**law.params, **numbers})
    full_chi_squared = _chi_squared(problem, full)
    sample_count = sum(len(run.t) * len(run.values) for run in problem.experiments)
    cost_per_constant = np.log(sample_count)

    for shorter in _equations_less_one_term(equation):
        constants_saved = max(1, len(equation.constants) - len(shorter.constants))
        refitted = quick_fit(shorter, problem.experiments, guess=full.params, budget=_REFIT_BUDGET)
        increase = _chi_squared(problem, refitted) - full_chi_squared
        if increase < constants_saved * cost_per_constant:
            return True
    return False


def _chi_squared(problem: Problem, law: Law) -> float:
    """Infinite if the law cannot be simulated to the end."""
    residuals = scaled_residuals(compare_curves(problem, law))
    if not residuals:
        return np.inf
    return sum(float(residual @ residual) for residual in residuals)


def _equations_less_one_term(equation: Equation) -> Iterator[Equation]:
    for i, (variable, rate) in enumerate(equation.items()):
        if variable in equation.rate_of:
            continue  # x' = vx is a definition.
        # A rate with no sum in it is one term, and dropping that leaves 0.
        shorter_rates = list(_less_one_summand(rate)) or [Number(0)]
        for shorter in shorter_rates:
            yield replace(equation, rates=_with_item(equation.rates, i, shorter))


def _less_one_summand(expr: Expr) -> Iterator[Expr]:
    """Each way to drop one summand, at any depth.

    The last summand goes first, since that is where a player adds a term to try it.
    """
    if not isinstance(expr, Call):
        return
    if _is_sum(expr):
        left, right = expr.arguments
        yield left
        # a + b + c is stored as (a + b) + c. The recursion below drops a and b one at a time.
        if not _is_sum(left):
            yield right if expr.function == "+" else -right
    for i, argument in enumerate(expr.arguments):
        for shorter in _less_one_summand(argument):
            yield Call(expr.function, _with_item(expr.arguments, i, shorter))


def _is_sum(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.function in ("+", "-")


def _with_item(items: tuple[Expr, ...], index: int, item: Expr) -> tuple[Expr, ...]:
    return (*items[:index], item, *items[index + 1 :])
