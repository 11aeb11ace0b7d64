"""A law told in steps: its strongest terms first, and what each further one gains.

The steps are found backwards, by dropping the weakest term and fitting what is left.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from physix.equations.equation import Equation
from physix.equations.printing import to_text
from physix.equations.tree import TIME, Expr, substitute
from physix.numerics.fitting.budgets import NEAREST
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory
from physix.selection.free_forms.structure import Kind, structure_of
from physix.selection.simplify import Remainder, tidied, without_weakest_terms
from physix.wording import percent

_MOST_STEPS = 4


@dataclass(frozen=True, eq=False)
class Step:
    law: Law
    reason: str
    """What changed since the step before, and what that gained."""


def steps_to(law: Law, runs: Sequence[Trajectory], required: Collection[Expr]) -> list[Step]:
    """Ever larger parts of `law` that each fit better, ending with `law` itself."""
    steps_backwards = []
    larger = law
    # A term whose loss does not worsen the fit joins the next step.
    additions = []
    remainders = without_weakest_terms(law.equation, _values_along(law), required)
    for remainder in islice(remainders, _MOST_STEPS - 1):
        smaller = fit_equation(remainder.equation, runs, start=law, budget=NEAREST).without_errors
        additions.append(_describe_dropped(remainder, law))
        if all(curve.ok for curve in smaller.curves) and smaller.match < larger.match:
            change = f"from {percent(1 - smaller.match)} to {percent(1 - larger.match)}"
            reason = f"Adding {' and '.join(additions)} cuts the unexplained variance {change}."
            steps_backwards.append(Step(larger, reason))
            larger = smaller
            additions = []

    if steps_backwards:
        opening = "The strongest effects first, with the weaker ones left out."
    else:
        left = percent(1 - law.match)
        opening = f"The simplest law that follows the data leaves {left} of its variance."
    return [Step(larger, opening), *reversed(steps_backwards)]


def describe_addition(equation: Equation, variable: str, term: Expr) -> str:
    """For a sentence that begins with "Adding", as in `a term in vx to d2x/dt2`."""
    text = to_text(term).removeprefix("-")
    what = "a constant" if text == "1" else f"a term in {text}"
    position = next((x for x, v in equation.rate_of.items() if v == variable), None)
    rate = f"d2{position}/dt2" if position else f"d{variable}/dt"
    return f"{what} to {rate}"


def _values_along(law: Law) -> dict[str, np.ndarray | float]:
    """The value of every name at each sample."""
    runs = [{**curve.values, **curve.inputs, TIME: curve.t} for curve in law.curves]
    joined = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
    return {**law.params, **joined}


def _describe_dropped(remainder: Remainder, law: Law) -> str:
    coefficients = structure_of(law.equation).constants(Kind.COEFFICIENT)
    bare_term = tidied(substitute(remainder.dropped, dict.fromkeys(coefficients, 1.0)))
    return describe_addition(law.equation, remainder.variable, bare_term)
