"""The search's best forms, written as people would write them, as candidates for the one score."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice, starmap

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Expr, Name, Number
from physix.numerics.fitter import NEAREST, QUICK, fit_equation
from physix.numerics.knowledge import Knowledge
from physix.numerics.samples import Runs
from physix.numerics.trajectory import Trajectory
from physix.search.free.constant_costs import Constraint
from physix.search.free.forms import FittedForm, Sketch, values_of
from physix.search.free.pool import Draft, Pool, PoolFit
from physix.selection.candidate import Candidate
from physix.selection.dataset import Dataset
from physix.selection.ranking import Ranking
from physix.selection.simplify import parts_of, tidied
from physix.selection.structure import structure_of

# From each pool: so many of the best as exact laws, and so many as approximations.
_EXACT, _APPROXIMATE = 16, 6
# The best form is also tried without up to so many of its weakest terms.
_MOST_PRUNED = 8
_COEFFICIENTS = "abcfghjkmrsuz"


@dataclass(frozen=True, eq=False)
class FreeCandidate(Candidate):
    resumes_from: FittedForm | None = None
    """Where a later search, on more runs, can start."""


def likeliest_forms(ranking: Ranking) -> list[FittedForm]:
    """The free forms in `ranking`, likeliest first."""
    priors = [candidate.log_prior(None) for candidate in ranking.candidates]
    order = np.argsort(-(ranking.log_evidence + priors), kind="stable")
    candidates = [ranking.candidates[i] for i in order]
    return [c.resumes_from for c in candidates if isinstance(c, FreeCandidate) and c.resumes_from]


def finalists(pool: Pool, dataset: Dataset, between: str | None) -> list[Candidate]:
    _prune(pool)
    approximations = sorted(pool.fits.values(), key=pool.rough_score)
    chosen = dict.fromkeys([*pool.ranked()[:_EXACT], *approximations[:_APPROXIMATE]])
    runs = _runs_of(pool, dataset)
    candidates: list[Candidate] = []
    for each in chosen:
        constraints = _applicable(pool.constants_cost(each)[1], each.draft)
        equation, params = _written(each, constraints)
        states = (zip(each.program.variables, start, strict=True) for start in each.estimate.starts)
        start = [dict(state) | params for state in states]
        fit = fit_equation(equation, runs, Knowledge(between=between), start=start, budget=NEAREST)
        cost = each.form_cost + sum(constraint.cost for constraint in constraints)
        draft = each.draft
        form = FittedForm(draft.form, values_of(each)) if isinstance(draft, Sketch) else None
        candidate = FreeCandidate(
            fit, fit.equation, draft.source, cost, required=draft.required, resumes_from=form
        )
        candidates.append(candidate)
    return candidates


def given_form(draft: Draft, dataset: Dataset, between: str | None) -> Candidate:
    """A form that a model or a caller proposed, at the same prior as if the search had."""
    knowledge = Knowledge(guess=draft.guess, between=between)
    fit = fit_equation(draft.equation, dataset.thinned, knowledge, budget=QUICK)
    structure, costs = structure_of(fit.equation), dataset.form_costs(fit.samples)
    cost = costs.form_cost(structure) + costs.sign_cost(structure, fit.params)
    return Candidate(fit, fit.equation, draft.source, cost)


def _prune(pool: Pool) -> None:
    best, samples = pool.best, pool.samples
    states = dict(zip(samples.variables, best.estimate.predicted.T, strict=True))
    along = {**best.values, **states, **samples.inputs, TIME: samples.t}
    pool.shooter.limit = pool.shooter.work + QUICK
    for part in islice(parts_of(best.draft.equation, along, best.draft.required), _MOST_PRUNED):
        draft = best.draft
        smaller = Draft(part.equation, {}, draft.source, draft.letters, draft.required)
        pool.attempt(smaller, best.values, best.estimate.starts, iterations=10, to_the_end=True)


def _runs_of(pool: Pool, dataset: Dataset) -> Runs:
    """The pool's segments, under its weights. Only chaos keeps them shorter than whole runs."""
    samples, pieces = pool.samples, []
    # Half the noise, since a sigma is also a floor under the noise that errors are taken from.
    levels = samples.noise_left(pool.best.estimate.predicted) / 2 + 1e-300
    for rows in starmap(slice, pool.segments):
        run = samples.run_of[rows.start]
        first = samples.runs[run, 0]
        piece: Trajectory = dataset.thinned[run].rows(slice(rows.start - first, rows.stop - first))
        weights = np.where(samples.weights[rows] > 0, samples.weights[rows], np.nan)
        sigma = {name: levels[i] / weights[:, i] for i, name in enumerate(dataset.measured)}
        pieces.append(replace(piece, sigma=sigma))
    return Runs(pieces)


def _applicable(constraints: Sequence[Constraint], draft: Draft) -> list[Constraint]:
    """The constants of known terms keep their names, and so are not replaced."""
    return [c for c in constraints if {c.name, c.twin or c.name} <= draft.letters.keys()]


def _written(
    fit: PoolFit, constraints: Collection[Constraint]
) -> tuple[Equation, dict[str, float]]:
    """The equation and its constants. A pinned constant is replaced by its number or its twin."""
    equation, letters, values = fit.draft.equation, fit.draft.letters, fit.values
    constrained = {constraint.name: constraint for constraint in constraints}
    signed = {name for name in letters if name in values and not fit.structure.roles[name].is_point}

    def size(name: str) -> Expr:
        if (constraint := constrained.get(name)) is None:
            return Name(name)
        return size(constraint.twin) if constraint.twin else Number(abs(constraint.factor))

    sizes = equation.substitute({c: -size(c) if values[c] < 0 else size(c) for c in signed})
    equation = Equation.of({x: tidied(rate) for x, rate in sizes.items()}, equation.inputs)
    names = _names(equation, letters)
    params = {
        names.get(c, c): abs(values[c]) if c in signed else values[c] for c in equation.constants
    }
    return equation.rename(names), params


def _names(equation: Equation, letters: Mapping[str, str]) -> dict[str, str]:
    names: dict[str, str] = {}
    taken = {*equation.variables, *equation.names}
    # The few with a telling letter choose first.
    for name in sorted(
        (c for c in equation.constants if c in letters), key=lambda c: not letters[c]
    ):
        names[name] = next(s for s in _spellings(letters[name]) if s not in taken)
        taken.add(names[name])
    return names


def _spellings(letter: str) -> Iterator[str]:
    yield from [letter] if letter else _COEFFICIENTS
    yield from (f"{letter or 'a'}_{number}" for number in count(2))
