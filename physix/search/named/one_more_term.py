"""Named laws with one plain term added, for data that a named law almost explains.

A score test says which terms would help most, and only those are fitted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Expr, Name, Number, call
from physix.numerics.fitting.budgets import NEAREST
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.noise_models import with_noise_model
from physix.numerics.runs import Runs
from physix.selection.added_terms import AddedTerm, score_test, with_terms
from physix.selection.candidate import Candidate
from physix.selection.ranking import Ranking

# Minus the log prior that a named law lacks a term. Which term it is costs the rest.
_MISSING_TERM_COST = 1.5
_LAWS_EXTENDED = 2
_TERMS_FITTED = 2
# In standard errors.
_SIGNIFICANT = 2.5


@np.errstate(all="ignore")
def with_one_more_term(named: Ranking, runs: Runs) -> list[Candidate]:
    """Extensions of the likeliest laws in `named`, which are fitted to `runs`."""
    extended: list[Candidate] = []
    for answer in named.answers()[:_LAWS_EXTENDED]:
        fit = answer.candidate.fit
        if fit.per_run:
            continue
        sharing_fit = [candidate for candidate in named.candidates if candidate.fit is fit]
        weighted = Runs.of(with_noise_model(runs, fit.curves, named.evidence.noise_model))
        extended += _extensions(sharing_fit, weighted)
    return extended


@np.errstate(all="ignore")
def leaves_nothing_to_explain(candidate: Candidate, runs: Runs) -> bool:
    """Whether it is a common law that leaves only noise, in which no plain term is significant.

    No other law can then do better. `candidate` is fitted to `runs`.
    """
    is_common = candidate.base_law and candidate.base_law.common
    if not is_common or candidate.per_run or not candidate.fit.only_noise_left:
        return False
    test = score_test(
        candidate.equation, candidate.unknowns, _plain_terms(candidate.equation), runs
    )
    return test is not None and bool(np.abs(test.z_scores).max() < _SIGNIFICANT)


def _extensions(sharing_fit: Sequence[Candidate], runs: Runs) -> Iterator[Candidate]:
    """The candidates share a fit, and so do their extensions."""
    first = sharing_fit[0]
    terms = _plain_terms(first.equation)
    test = score_test(first.equation, first.unknowns, terms, runs)
    if test is None:
        return
    taken = {
        name for each in sharing_fit for name in (*each.equation.variables, *each.equation.names)
    }
    coefficient = next(name for name in ("eps", "eps_1", "eps_2") if name not in taken)
    start = [run | {coefficient: 0.0} for run in first.unknowns]
    knowledge = Knowledge(bounds=first.bounds)

    for index in np.argsort(-test.gains)[:_TERMS_FITTED]:
        added = {coefficient: terms[index]}
        equation = with_terms(first.equation, added)
        fit = fit_equation(equation, runs, knowledge, start=start, budget=NEAREST)
        for candidate in sharing_fit:
            yield replace(
                candidate,
                fit=fit,
                equation=with_terms(candidate.equation, added),
                source=f"{candidate.name}, plus one term",
                cost=candidate.cost + _MISSING_TERM_COST + np.log(len(terms)),
                name=None,
                formulas={},
            )


def _plain_terms(equation: Equation) -> list[AddedTerm]:
    """For each rate: a constant, two frictions, a drift, powers, and products with its variable."""
    states: list[Expr] = [Name(name) for name in equation.variables]
    added = []
    for variable in equation.variables:
        if variable in equation.rate_of:
            continue
        own = Name(variable)
        terms: list[Expr] = [Number(1.0), own * call("abs", own), call("sign", own), Name(TIME)]
        for x in states:
            terms += [x, x**2, x**3]
        terms += [own * x for x in states if x != own]
        added += [(variable, term) for term in terms]
    return added
