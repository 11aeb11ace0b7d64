"""A doubt on a free form: a term that it lacks, and that the runs so far cannot rule out.

Each missing monomial is made as large as a score test allows, with the law's own unknowns making
up for it. Its effect from other starts is then taken from the sensitivities. If that effect is
large, the law may predict badly there, however well it fits here.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations_with_replacement
from operator import mul

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Name, Number, names_in, substitute
from physix.numerics.fitting.fit_result import unknowns_of
from physix.numerics.law import Law
from physix.numerics.simulation import run_program, run_tangents
from physix.numerics.trajectory import Trajectory
from physix.selection.added_terms import AddedTerm, score_test
from physix.selection.doubts import OpenTerm
from physix.selection.free_forms.structure import Shape, structure_of
from physix.selection.steps import describe_addition

_OTHER_STARTS = 12
_TIMES_COMPARED = 40
# A term may be this many standard errors larger than it is fitted to be.
_STANDARD_ERRORS = 2.0
# It matters if it could move the curves by this share of their variance, from this share of starts.
_LARGE_SHIFT = 0.1
_SHARE_OF_STARTS = 0.3


@np.errstate(all="ignore")
def open_term(law: Law, runs: Sequence[Trajectory]) -> OpenTerm | None:
    """The one that matters most, if any does. `law` was fitted to `runs`, or to more like them."""
    missing = _missing_monomials(law.equation)
    if not missing or law.equation.outputs:
        return None
    equation, original_of = _with_constants_unshared(law.equation)
    unknowns = [
        run | {name: run[original] for name, original in original_of.items()}
        for run in unknowns_of(law)
    ]
    test = score_test(equation, unknowns, missing, runs)
    if test is None:
        return None
    largest_changes = test.shifts * (np.abs(test.z_scores) + _STANDARD_ERRORS)

    program = test.padded.program
    n = len(law.equation.variables)
    constants = np.array([unknowns[0].get(name, 0.0) for name in program.constants])
    like = runs[0].rows(np.linspace(0, len(runs[0].t) - 1, _TIMES_COMPARED).astype(int))
    measured = [program.variables.index(name) for name in like.values]
    spreads = np.array([np.nanstd(y) or 1.0 for y in runs[0].values.values()])

    # A row for each start, and a column for each term.
    matters = []
    for start in _other_starts(law).tolist():
        curves = run_program(program, constants, start, like.t, like.inputs)
        if not curves.ok:
            continue
        by_constants = run_tangents(program, constants, start, like.t, like.inputs)[:, measured, n:]
        shifts = by_constants @ largest_changes / spreads[:, None]
        variance = np.sum([curves.values[name].var() for name in like.values] / spreads**2)
        matters.append((shifts**2).mean(axis=0).sum(axis=0) > _LARGE_SHIFT * variance)
    if not matters:
        return None
    shares = np.mean(matters, axis=0)
    if shares.max() <= _SHARE_OF_STARTS:
        return None
    variable, term = missing[np.argmax(shares)]
    return OpenTerm(describe_addition(law.equation, variable, term))


def _with_constants_unshared(equation: Equation) -> tuple[Equation, dict[str, str]]:
    """With constants of its own in each rate, and the constant that each of them was."""
    rates = []
    original_of: dict[str, str] = {}
    for variable, rate in equation.items():
        constants = [name for name in names_in(rate) if name in equation.constants]
        renamed = {name: f"{name} in {variable}" for name in constants}
        rates.append(substitute(rate, {old: Name(new) for old, new in renamed.items()}))
        original_of |= {new: old for old, new in renamed.items()}
    return replace(equation, rates=tuple(rates)), original_of


def _missing_monomials(equation: Equation) -> list[AddedTerm]:
    """Up to the second degree. A position's rate is its speed, and lacks nothing."""
    present = structure_of(equation).terms
    monomials = [
        powers
        for degree in (0, 1, 2)
        for powers in combinations_with_replacement(sorted(equation.variables), degree)
    ]
    return [
        (x, reduce(mul, map(Name, powers)) if powers else Number(1.0))
        for x in equation.variables
        for powers in monomials
        if x not in equation.rate_of and (x, Shape(powers)) not in present
    ]


def _other_starts(law: Law) -> np.ndarray:
    """Up to half the data's range beyond it, or, for what is positive, by a factor of two or so."""
    variables = law.equation.variables
    states = np.vstack([np.column_stack([c.values[x] for x in variables]) for c in law.curves])
    low = states.min(axis=0)
    high = states.max(axis=0)
    shares = np.random.default_rng(0).uniform(size=(_OTHER_STARTS, len(variables)))

    uniform = low + (high - low) * (2 * shares - 0.5)
    least = np.maximum(low, 0.03 * high) / 2
    log_uniform = least * (2.5 * high / least) ** shares
    is_amount = (low > 0) & (high < 10 * (high - low))
    return np.where(is_amount, log_uniform, uniform)
