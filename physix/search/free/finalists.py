"""The search's best forms, written as people would write them, as candidates for the one score."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count, islice

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Expr, Name, Number
from physix.numerics.fitting.budgets import NEAREST, QUICK
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.runs import Runs
from physix.search.draft import Draft
from physix.search.free.constant_costs import Constraint
from physix.search.free.forms import FittedForm
from physix.search.free.pool import Pool, PoolFit
from physix.search.free.space import FormDraft, values_of
from physix.selection.candidate import Candidate
from physix.selection.dataset import Dataset
from physix.selection.free_forms.signs import sign_cost
from physix.selection.free_forms.structure import structure_of
from physix.selection.ranking import Ranking
from physix.selection.simplify import tidied, without_weakest_terms

# From each pool: so many of the best as exact laws, and so many as approximations.
_EXACT_FINALISTS = 16
_APPROXIMATE_FINALISTS = 6
# The best form is also tried without up to so many of its weakest terms.
_MOST_PRUNED = 8
_COEFFICIENT_LETTERS = "abcfghjkmrsuz"


@dataclass(frozen=True, eq=False)
class FreeCandidate(Candidate):
    resumes_from: FittedForm | None = None
    """Where a later search, on more runs, can start."""


def finalists(pool: Pool, dataset: Dataset, between: str | None) -> list[Candidate]:
    """Each is fitted once more, as it is written, by the fitter that all candidates share."""
    _try_without_weakest_terms(pool)
    exact = pool.ranked()[:_EXACT_FINALISTS]
    approximate = pool.ranked_as_approximations()[:_APPROXIMATE_FINALISTS]
    runs = _segments_as_runs(pool, dataset)

    candidates: list[Candidate] = []
    for finalist in dict.fromkeys([*exact, *approximate]):
        draft = finalist.draft
        _, constraints = pool.constants_cost(finalist)
        # The constants of known terms have no letter. They keep their names, and are not replaced.
        constraints = [c for c in constraints if {c.name, c.twin or c.name} <= draft.letters.keys()]
        equation, params = _as_written(finalist, constraints)
        variables = finalist.program.variables
        start = [
            dict(zip(variables, row, strict=True)) | params for row in finalist.estimate.starts
        ]
        fit = fit_equation(equation, runs, Knowledge(between=between), start=start, budget=NEAREST)

        cost = finalist.form_cost + sum(constraint.cost for constraint in constraints)
        form = FittedForm(draft.form, values_of(finalist)) if isinstance(draft, FormDraft) else None
        candidates.append(
            FreeCandidate(
                fit, fit.equation, draft.source, cost, required=draft.required, resumes_from=form
            )
        )
    return candidates


def given_form(draft: Draft, dataset: Dataset, between: str | None) -> Candidate:
    """A form that a model or a caller proposed, at the same prior as if the search had."""
    knowledge = Knowledge(guess=draft.guess, between=between)
    fit = fit_equation(draft.equation, dataset.thinned, knowledge, budget=QUICK)
    structure = structure_of(fit.equation)
    costs = dataset.form_costs(fit.samples)
    cost = costs.form_cost(structure) + sign_cost(costs, structure, fit.params)
    return Candidate(fit, fit.equation, draft.source, cost)


def likeliest_forms(ranking: Ranking) -> list[FittedForm]:
    """The free forms in `ranking`, likeliest first."""
    priors = [candidate.log_prior(None) for candidate in ranking.candidates]
    forms = []
    for i in np.argsort(-(ranking.log_evidence + priors), kind="stable"):
        candidate = ranking.candidates[i]
        if isinstance(candidate, FreeCandidate) and candidate.resumes_from:
            forms.append(candidate.resumes_from)
    return forms


def _try_without_weakest_terms(pool: Pool) -> None:
    best = pool.best
    draft = best.draft
    samples = pool.samples
    states = dict(zip(samples.variables, best.estimate.predicted.T, strict=True))
    values = {**best.values, **states, **samples.inputs, TIME: samples.t}
    pool.shooter.work_limit = pool.shooter.work + QUICK
    remainders = without_weakest_terms(draft.equation, values, draft.required)
    for remainder in islice(remainders, _MOST_PRUNED):
        smaller = Draft(remainder.equation, {}, draft.source, draft.letters, draft.required)
        pool.attempt(smaller, best.values, best.estimate.starts, iterations=10, may_give_up=False)


def _segments_as_runs(pool: Pool, dataset: Dataset) -> Runs:
    """With the pool's weights as sigmas. Only chaos keeps segments shorter than whole runs."""
    samples = pool.samples
    # Errors never assume less noise than a sigma states. Halved, it acts only as a weight.
    levels = samples.residual_rms(pool.best.estimate.predicted) / 2 + 1e-300
    pieces = []
    for first, end in pool.segments:
        run = samples.run_of[first]
        offset = samples.runs[run, 0]
        piece = dataset.thinned[run].rows(slice(first - offset, end - offset))
        weights = samples.weights[first:end]
        weights = np.where(weights > 0, weights, np.nan)
        sigma = {name: levels[i] / weights[:, i] for i, name in enumerate(dataset.measured)}
        pieces.append(replace(piece, sigma=sigma))
    return Runs(pieces)


def _as_written(
    fit: PoolFit, constraints: Collection[Constraint]
) -> tuple[Equation, dict[str, float]]:
    """The equation with short names, and their values.

    Constants are positive, with their signs in the equation, unless they are places. One that is
    constrained is replaced by its number or by its twin.
    """
    letters = fit.draft.letters
    values = fit.values
    constraint_on = {constraint.name: constraint for constraint in constraints}

    def magnitude(name: str) -> Expr:
        constraint = constraint_on.get(name)
        if constraint is None:
            return Name(name)
        return magnitude(constraint.twin) if constraint.twin else Number(abs(constraint.factor))

    made_positive = [c for c in letters if c in values and not fit.structure.roles[c].is_point]
    with_signs = {c: -magnitude(c) if values[c] < 0 else magnitude(c) for c in made_positive}
    signed = fit.draft.equation.substitute(with_signs)
    equation = Equation.of({x: tidied(rate) for x, rate in signed.items()}, signed.inputs)

    names = _short_names(equation, letters)
    params = {}
    for constant in equation.constants:
        value = abs(values[constant]) if constant in made_positive else values[constant]
        params[names.get(constant, constant)] = value
    return equation.rename(names), params


def _short_names(equation: Equation, letters: Mapping[str, str]) -> dict[str, str]:
    """For each placeholder. The few that have a letter of their own choose first."""
    placeholders = [name for name in equation.constants if name in letters]
    placeholders.sort(key=lambda name: not letters[name])
    taken = {*equation.variables, *equation.names}
    names = {}
    for placeholder in placeholders:
        name = next(name for name in _spellings(letters[placeholder]) if name not in taken)
        names[placeholder] = name
        taken.add(name)
    return names


def _spellings(letter: str) -> Iterator[str]:
    """Endless: `K`, `K_2`, `K_3` and so on, or for a coefficient `a`, `b`, `c` and so on."""
    yield from [letter] if letter else _COEFFICIENT_LETTERS
    for number in count(2):
        yield f"{letter or 'a'}_{number}"
