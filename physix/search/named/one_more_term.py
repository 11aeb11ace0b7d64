"""The likeliest named laws, each with the plain terms that would help it most."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Expr, Name, Number, call
from physix.numerics.fitter import NEAREST, fit_equation
from physix.numerics.knowledge import Knowledge
from physix.numerics.noise_models import with_noise_model
from physix.numerics.samples import Runs
from physix.selection.added_terms import AddedTerms, with_terms
from physix.selection.candidate import Candidate
from physix.selection.ranking import Ranking

ONE_MORE = ", plus one term"
# Minus the log prior that a named law lacks a term. Which term it is costs the rest.
LACKS_A_TERM = 1.5
_LAWS_EXTENDED, _TERMS_FITTED = 2, 2
# In standard errors.
_SIGNIFICANT = 2.5


@np.errstate(all="ignore")
def with_one_more_term(named: Ranking, runs: Runs) -> list[Candidate]:
    """`named` ranks named laws that are fitted to `runs`."""
    extended: list[Candidate] = []
    for answer in named.answers()[:_LAWS_EXTENDED]:
        fit = answer.candidate.fit
        if fit.per_run:
            continue
        alike = [candidate for candidate in named.candidates if candidate.fit is fit]
        weighted = Runs.of(with_noise_model(runs, fit.curves, named.evidence.noise_model))
        extended += _extended(alike, weighted)
    return extended


@np.errstate(all="ignore")
def lacks_a_term(candidate: Candidate, runs: Runs) -> bool:
    """Whether a score test finds a plain term that would help. `candidate` is fitted to `runs`."""
    if candidate.per_run:
        return True
    terms = list(_plain_terms(candidate.equation))
    added = AddedTerms.to(candidate.equation, candidate.unknowns, terms, runs)
    return added is None or not np.abs(added.estimates).max() < _SIGNIFICANT


def _extended(alike: Sequence[Candidate], runs: Runs) -> Iterator[Candidate]:
    """`alike` share a fit, and so do their extensions."""
    first = alike[0]
    terms = list(_plain_terms(first.equation))
    added = AddedTerms.to(first.equation, first.unknowns, terms, runs)
    if added is None:
        return
    taken = {name for each in alike for name in (*each.equation.variables, *each.equation.names)}
    name = next(name for name in ("eps", "eps_1", "eps_2") if name not in taken)
    start = [run | {name: 0.0} for run in first.unknowns]
    for index in np.argsort(-added.gains)[:_TERMS_FITTED]:
        term = {name: terms[index]}
        equation, knowledge = with_terms(first.equation, term), Knowledge(bounds=first.bounds)
        fit = fit_equation(equation, runs, knowledge, start=start, budget=NEAREST)
        for each in alike:
            yield replace(
                each,
                fit=fit,
                equation=with_terms(each.equation, term),
                source=f"{each.name}{ONE_MORE}",
                cost=each.cost + LACKS_A_TERM + np.log(len(terms)),
                name=None,
                formulas={},
            )


def _plain_terms(equation: Equation) -> Iterator[tuple[str, Expr]]:
    states: list[Expr] = [*map(Name, equation.variables)]
    for variable in (x for x in equation.variables if x not in equation.rate_of):
        own = Name(variable)
        terms: list[Expr] = [Number(1.0), own * call("abs", own), call("sign", own), Name(TIME)]
        terms += [x**n if n > 1 else x for x in states for n in (1, 2, 3)]
        terms += [own * x for x in states if x != own]
        yield from ((variable, term) for term in terms)
