"""Whether a law holds a term that its data does not ask for."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from physix.equations import Call, Equation, Expr, Number
from physix.numerics import Law, fit_trajectories
from physix.numerics.fitting import MAX_CONSTANTS
from physix.problems import Problem
from physix.verifier.comparison import compare_curves
from physix.verifier.convergence import scaled_residuals

# Without a term that it needs, a law is hopeless, and a full fit would be slow to give up.
_EFFORT = 0.1


def has_idle_term(problem: Problem, law: Law) -> bool:
    """Whether a summand, at any depth, can be dropped for a better BIC once the rest is refitted.

    Written numbers are fitted like named ones, and every term costs at least one constant. So a
    term cannot be hidden by writing its coefficient out, or by borrowing that of another.
    """
    equation, numbers = law.equation.with_numbers_named()
    if len(equation.constants) > MAX_CONSTANTS:
        return True
    values = {**law.params, **numbers}
    whole = fit_trajectories(equation, problem.experiments, guess=values) if numbers else law
    misfit = _chi_squared(problem, whole)
    price = np.log(sum(len(run.t) * len(run.values) for run in problem.experiments))
    for shorter in _less_one_term(equation):
        saved = max(1, len(equation.constants) - len(shorter.constants))
        refitted = fit_trajectories(
            shorter, problem.experiments, guess=whole.params, effort=_EFFORT
        )
        if _chi_squared(problem, refitted) - misfit < saved * price:
            return True
    return False


def _chi_squared(problem: Problem, law: Law) -> float:
    residuals = scaled_residuals(compare_curves(problem, law)).values()
    return sum(float(r @ r) for r in residuals) if residuals else np.inf


def _less_one_term(equation: Equation) -> Iterator[Equation]:
    """Last terms first, since that is where a player adds on trial."""
    rates = equation.rates
    for i, variable in enumerate(equation.variables):
        if variable not in equation.rate_of:
            for rate in [*_less_one_summand(rates[i])] or [Number(0)]:
                yield replace(equation, rates=(*rates[:i], rate, *rates[i + 1 :]))


def _less_one_summand(expr: Expr) -> Iterator[Expr]:
    if not isinstance(expr, Call):
        return
    function, arguments = expr.function, expr.arguments
    if function in ("+", "-"):
        left, right = arguments
        yield left
        if not (isinstance(left, Call) and left.function in ("+", "-")):
            yield right if function == "+" else -right
    for i, argument in enumerate(arguments):
        for shorter in _less_one_summand(argument):
            yield Call(function, (*arguments[:i], shorter, *arguments[i + 1 :]))
