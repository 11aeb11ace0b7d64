"""From the pools of forms to a `Discovery`: the winner, its rivals, and the way to it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cached_property

import numpy as np

from physix.numerics import Law, Trajectory, refit
from physix.numerics.fitting import law_from
from physix.numerics.horizon import lengthen, whole
from physix.numerics.law import simulated_law
from physix.numerics.program import compile_equation
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.numerics.simulation import TOLERANCE
from physix.search import story
from physix.search.consensus import behave_alike, by_consensus
from physix.search.discovery import Discovery, Rival
from physix.search.evidence import Pin
from physix.search.forms import Form, coefficient
from physix.search.naming import written
from physix.search.pool import Candidate, Pool
from physix.search.residuals import NOISE_FLOOR
from physix.search.response import rates_and_slopes
from physix.search.standings import TIED, Standing, final_standings

_MOST_TIED, _MOST_SIZES, _MOST_STEPS = 5, 4, 4
# A law of the other order ties if it fits about as well with no more constants, within this many
# nats: which order is likelier is a matter of the prior, and the data has not spoken.
_OTHER_ORDER, _AS_WELL = 10.0, 1.5
_WORK_A_LAW, _NEXT_TO_NOTHING = 1e5, 1.5
# Computed data is often no more exact than this share of its variance.
_SOLVER_ERROR = 1e-8


def _fit(pool: Pool, start: Candidate, form: Form, pins: Sequence[Pin]) -> tuple[Law, bool]:
    """`form` as it is written, fitted to whole trajectories, and whether only noise is left."""
    equation, params = written(form, start.values, pins, pool.samples.variables)
    program = compile_equation(equation)
    shooter = Shooter(pool.samples, NOISE_FLOOR, TOLERANCE, limit=_WORK_A_LAW)
    first = Estimate(np.array(list(params.values())), pool.segments, start.estimate.starts)
    estimate = shooter.descend(program, first, iterations=15)
    white = estimate.ok and pool.samples.only_noise_left(estimate.predicted)
    longer = lengthen(shooter, program, estimate)[0] if estimate.ok else whole(shooter, first)
    return law_from(equation, {}, shooter, program, longer), white


class _Finalist(Standing):
    @property
    def pins(self) -> list[Pin]:
        return self.pool.constants_cost(self.candidate)[1]

    @cached_property
    def fitted(self) -> tuple[Law, bool]:
        return _fit(self.pool, self.candidate, self.candidate.form, self.pins)

    @property
    def law(self) -> Law:
        return self.fitted[0]


def conclude(pools: Sequence[Pool], trajectories: Sequence[Trajectory]) -> Discovery:
    ranked = _finalists(by_consensus(final_standings(pools)))
    winner = next((f for f in ranked[:10] if all(c.ok for c in f.law.curves)), ranked[0])
    winner = _pruned(pools, winner)
    best, parts = winner.candidate, _parts(winner)[: _MOST_STEPS - 1]
    others = [f for f in _finalists(final_standings(pools)) if f.candidate.form != best.form]
    tied = _tied(winner, others)
    by_size = {f.size: f for f in reversed(others) if 0 < f.size <= winner.size + 1}
    chosen = _distinct([winner, *tied, *(by_size[size] for size in sorted(by_size)[-_MOST_SIZES:])])

    law, white = winner.fitted
    if len(winner.pool.samples.t) < sum(len(run.t) for run in trajectories):
        law = refit(law, trajectories)
    rivals = [
        Rival(_extended(f.law, trajectories), max(0.0, f.score - winner.score), f in tied)
        for f in chosen[1:]
        if f.law.match > 0
    ]
    path = [(best.form, law)]
    links = [pin for pin in winner.pins if pin.twin is None]
    for form in parts:
        simpler = _extended(_fit(winner.pool, best, form, links)[0], trajectories)
        if all(curve.ok for curve in simpler.curves) and simpler.match < path[0][1].match:
            path.insert(0, (form, simpler))
    return Discovery(
        **{field.name: getattr(law, field.name) for field in fields(Law)},
        rivals=tuple(sorted(rivals, key=lambda rival: len(rival.law.params))),
        steps=story.steps(path),
        adequate=bool(white or law.match > story.ADEQUATE_MATCH),
        note=story.note(law, white, [rival.law for rival in rivals if rival.tied]),
    )


def _finalists(standings: Sequence[Standing]) -> list[_Finalist]:
    return [_Finalist(s.pool, s.candidate, s.score) for s in standings]


def _pruned(pools: Sequence[Pool], winner: _Finalist) -> _Finalist:
    """Without terms that gain next to nothing, or only follow a solver's error.

    The next few parts join the pool as rivals.
    """
    pool, best, fits = winner.pool, winner.candidate, []
    pool.shooter.limit = pool.shooter.work + _WORK_A_LAW
    for form in _parts(winner)[: 2 * _MOST_STEPS]:
        fits.append(
            pool.attempt(form, best.values, best.estimate.starts, iterations=10, hopeless=True)
        )
    scores = {standing.candidate: standing.score for standing in final_standings(pools)}
    for part in filter(None, fits):
        if (
            part.unexplained.max() > _SOLVER_ERROR
            and scores[part] > winner.score + _NEXT_TO_NOTHING
        ):
            break
        winner = _Finalist(pool, part, min(winner.score, scores[part]))
    return winner


def _parts(winner: _Finalist) -> list[Form]:
    """The winner less the term with the smallest share of its rate, then less two, and so on."""
    law, form = winner.candidate, winner.candidate.form
    states, t = law.estimate.predicted, winner.pool.samples.t
    slopes = rates_and_slopes(law.program, law.estimate.constants, t, states)[:, :, 1:]
    sizes = np.nan_to_num(np.abs(slopes * law.estimate.constants).mean(axis=0))
    size = {
        (r, term): sizes[r, [*law.values].index(coefficient(r, term))] for r, term in form.terms
    }
    totals = [sum(size[row, term] for term in terms) or 1.0 for row, terms in enumerate(form.rows)]
    parts = []
    for row, term in sorted(size, key=lambda placed: size[placed] / totals[placed[0]]):
        if len(form.rows[row]) > 1:
            parts.append(form := form.without(row, term))
    return parts


def _tied(winner: _Finalist, others: Sequence[_Finalist]) -> list[_Finalist]:
    """Really different laws that the data leaves about as likely. Closest first."""
    best, terms = winner.candidate, set(winner.candidate.form.terms)
    as_well = [
        f
        for f in others
        if f.pool is not winner.pool
        and f.score < winner.score + _OTHER_ORDER
        and len(f.candidate.sizes) <= len(best.sizes)
        and (f.candidate.unexplained < _AS_WELL * (best.unexplained + f.pool.tolerated)).all()
    ]
    other_order = [
        f for i, f in enumerate(as_well[:8]) if not any(behave_alike(g, f) for g in as_well[:i])
    ][: _MOST_TIED - 1]
    close = [
        f
        for f in others[: 3 * _MOST_TIED]
        if f.pool is winner.pool
        and f.score < winner.score + TIED
        and not terms <= set(f.candidate.form.terms)
        and not behave_alike(winner, f)
    ]
    return _distinct([winner, *close])[1 : 1 + _MOST_TIED - len(other_order)] + other_order


def _distinct(finalists: Sequence[_Finalist]) -> list[_Finalist]:
    """Without those that are an earlier one rearranged, and so have its very curves."""
    kept: list[_Finalist] = []
    for finalist in finalists:
        miss = 1 - finalist.law.match
        if all(abs(1 - other.law.match - miss) > 1e-6 * miss for other in kept):
            kept.append(finalist)
    return kept


def _extended(law: Law, trajectories: Sequence[Trajectory]) -> Law:
    """At every sample, of which the search may have seen only some."""
    if all(len(c.t) == len(run.t) for c, run in zip(law.curves, trajectories, strict=True)):
        return law
    samples = Samples.of(trajectories, law.equation.variables, law.equation.rate_of)
    starts = np.array([list(initial.values()) for initial in law.initials])
    extended = simulated_law(law.equation, law.params, samples, starts)
    return replace(extended, errors=law.errors, inseparable=law.inseparable)
