"""From pools of fitted candidates to a `Discovery`: the winner, its rivals, and the way to it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Expr
from physix.errors import InputError
from physix.numerics.law import OK, POOR, Law, simulated_law
from physix.numerics.noise_models import NOISE_FLOOR
from physix.numerics.program import compile_equation
from physix.numerics.quick_fit import law_from, refit
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter, lengthen, whole
from physix.numerics.simulation import TOLERANCE
from physix.numerics.trajectory import Trajectory
from physix.selection import doubts
from physix.selection.design import largest_open_term, next_experiment
from physix.selection.doubts import Step
from physix.selection.evidence import WORK_A_LAW, Evidence, add_candidate
from physix.selection.pool import Candidate, Fit, Pool, leaves_only_noise
from physix.selection.ranking import Ranked, behave_alike, by_consensus, final_ranking
from physix.selection.simplify import Remainder, parts_of, written

# Nats. A rival further behind needs no experiment to rule it out.
_LIVE = 6.0


@dataclass(frozen=True, eq=False)
class Rival:
    law: Law
    behind: float
    """Nats of description length behind the law that was chosen. Each is a factor e in the odds."""
    tied: bool
    """Whether the data leaves it about as likely."""
    source: str = ""
    name: str | None = None

    @property
    def standing(self) -> str:
        """How much worse it is, for people."""
        if self.tied or self.behind < 1:
            return "ties" if self.tied else "about as likely"
        odds = f"{np.exp(self.behind):.0f}" if self.behind < np.log(1000) else "over 1,000"
        return f"{odds} times less likely"


@dataclass(frozen=True, eq=False, repr=False)
class Discovery(Law):
    """The law with the shortest description, and what else there is to know."""

    rivals: tuple[Rival, ...] = ()
    """The runners-up, and the closest fit with each number of constants. Fewest constants first."""
    steps: tuple[Step, ...] = ()
    """Ever better and larger laws, ending with this one."""
    adequate: bool = False
    """Whether it leaves only noise, or under a hundredth of the variance."""
    note: str = ""
    """A sentence or two on how far to trust it."""
    glitches: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """The times of each variable's stray readings, which count as missing, in `match` too."""
    source: str = ""
    """Who suggested the form: the search, a named law, or whoever gave it as a candidate."""
    doubts: tuple[str, ...] = ()
    """Sentences. Empty only where there is no doubt."""
    trajectories: Sequence[Trajectory] = ()
    """What it was found in."""
    name: str | None = None
    """Of the named law that it is. None for a free form."""
    about: str = ""
    formulas: Mapping[str, Expr] = field(default_factory=dict)
    """The quantities that users of that law report."""

    @classmethod
    def of(cls, law: Law, **rest: Any) -> Self:
        return cls(**{each.name: getattr(law, each.name) for each in fields(Law)}, **rest)

    def with_law(self, law: Law) -> Self:
        return replace(self, **{each.name: getattr(law, each.name) for each in fields(Law)})

    @property
    def tied(self) -> bool:
        """Whether the data cannot tell it from a rival."""
        return any(rival.tied for rival in self.rivals)

    @cached_property
    def next_experiment(self) -> dict[str, float] | None:
        """The start that would best tell it from its rivals, or None where none is needed."""
        live = [rival.law for rival in self.rivals if rival.tied or rival.behind < _LIVE]
        return next_experiment(self, live, self.trajectories) if self.doubts and live else None


_MOST_TIED, _MOST_SIZES, _MOST_STEPS = 5, 4, 4
# A law that leaves under this many times what another does fits about as well.
_AS_WELL = 1.5
# Standard errors. With every constant nearer to zero, a rival is a straight line in disguise.
_ACTS = 3.0
# Nats that a term must gain to stay.
_NEXT_TO_NOTHING = 1.5
# Under this share of its rate, a term is far weaker than the prior expects, and must gain more.
_FAINT, _GAIN_IF_FAINT = 1e-3, 5.0


@np.errstate(all="ignore")
def select(
    trajectories: Sequence[Trajectory],
    candidates: Iterable[Candidate],
    *,
    units: Mapping[str, str] | None = None,
) -> Discovery:
    """The best of `candidates`, with the others as its rivals."""
    evidence, pools = Evidence(trajectories, units or {}), list[Pool]()
    given = [add_candidate(candidate, evidence, pools) for candidate in candidates]
    if not pools:
        raise InputError("None of the candidates can be simulated over this data.")
    return conclude(pools, evidence, given)


class _Finalist(Ranked):
    @cached_property
    def fitted(self) -> tuple[Law, bool]:
        return self.refitted(*written(self.fit, self.pool.constants_cost(self.fit)[1]))

    @property
    def law(self) -> Law:
        return self.fitted[0]

    def refitted(self, equation: Equation, params: Mapping[str, float]) -> tuple[Law, bool]:
        """A form near its own, fitted to whole trajectories, and whether only noise is left."""
        samples, program = self.pool.samples, compile_equation(equation)
        shooter = Shooter(samples, NOISE_FLOOR, TOLERANCE, limit=WORK_A_LAW)
        values = np.array([params[name] for name in program.constants])
        first = Estimate(values, self.pool.segments, self.fit.estimate.starts)
        estimate = shooter.descend(program, first, iterations=15)
        white = estimate.ok and leaves_only_noise(samples, estimate.predicted)
        longer = lengthen(shooter, program, estimate)[0] if estimate.ok else whole(shooter, first)
        law = law_from(equation, {}, shooter, program, longer)
        followed = longer.ok and leaves_only_noise(samples, longer.predicted)
        return replace(law, status=OK) if followed and law.status == POOR else law, white

    def parts(self, equation: Equation, params: Mapping[str, float], count: int) -> list[Remainder]:
        samples = self.pool.samples
        states = dict(zip(samples.variables, self.fit.estimate.predicted.T, strict=True))
        along = {**params, **states, **samples.inputs, TIME: samples.t}
        return list(islice(parts_of(equation, along, self.fit.candidate.required), count))


def conclude(pools: Sequence[Pool], evidence: Evidence, given: Collection[Fit | None]) -> Discovery:
    """Each of the fits that were `given` is among the rivals, however it fares."""
    trajectories, ranked = evidence.trajectories, _finalists(by_consensus(final_ranking(pools)))
    winner = next((f for f in ranked[:10] if all(c.ok for c in f.law.curves)), ranked[0])
    winner = _pruned(pools, winner)
    others = [f for f in _finalists(final_ranking(pools)) if f.fit is not winner.fit]
    tied = _tied(winner, others)
    by_size = {f.size: f for f in reversed(others) if 0 < f.size <= winner.size + 1}
    sized = [by_size[size] for size in sorted(by_size)[-_MOST_SIZES:]]
    chosen = _distinct([winner, *tied, *sized, *(f for f in others if f.fit in given)])

    law, white = winner.fitted
    if len(winner.pool.samples.t) < sum(len(run.t) for run in trajectories):
        law = refit(law, trajectories)
    rivals = [
        Rival(
            _extended(f.law, trajectories),
            behind=max(0.0, f.score - winner.score),
            tied=f in tied,
            source=f.fit.candidate.source,
        )
        for f in chosen[1:]
        if f.law.match > 0
    ]
    ties = [rival.law for rival in rivals if rival.tied]
    parts = [
        (part, _extended(winner.refitted(part.equation, law.params)[0], trajectories))
        for part in winner.parts(law.equation, law.params, _MOST_STEPS - 1)
    ]
    return Discovery.of(
        law,
        rivals=tuple(sorted(rivals, key=lambda rival: len(rival.law.params))),
        steps=doubts.steps(law, parts),
        adequate=bool(white or law.match > doubts.ADEQUATE_MATCH),
        note=doubts.note(law, white, ties),
        doubts=doubts.doubts(law, white, ties, evidence) or _open_terms(winner, evidence),
        trajectories=trajectories,
        source=winner.fit.candidate.source,
    )


def _open_terms(winner: Ranked, evidence: Evidence) -> tuple[str, ...]:
    found = largest_open_term(winner) if len(evidence.positions) > 1 else None
    if found is None or found.share <= evidence.prior.open_share:
        return ()
    return (doubts.open_term(winner.fit.candidate.equation, found.variable, found.term),)


def _finalists(ranking: Sequence[Ranked]) -> list[_Finalist]:
    return [_Finalist(s.pool, s.fit, s.score, s.exact) for s in ranking]


def _pruned(pools: Sequence[Pool], winner: _Finalist) -> _Finalist:
    """Without the terms that gain next to nothing, or only follow a solver's error.

    A form that somebody gave stays whole. The next few parts join the pool as rivals.
    """
    pool, best, fits = winner.pool, winner.fit, []
    draft = best.candidate
    pool.shooter.limit = pool.shooter.work + WORK_A_LAW
    parts = winner.parts(draft.equation, best.values, 2 * _MOST_STEPS) if draft.letters else []
    for part in parts:
        smaller = Candidate(
            part.equation, source=draft.source, letters=draft.letters, required=draft.required
        )
        starts = best.estimate.starts
        fits.append(pool.attempt(smaller, best.values, starts, iterations=10, to_the_end=True))
    scores = {entry.fit: entry.score for entry in final_ranking(pools)}
    for part, fit in zip(parts, fits, strict=True):
        if fit is None:
            continue
        needed = _GAIN_IF_FAINT if part.share < _FAINT else _NEXT_TO_NOTHING
        worse = scores[fit] > winner.score + needed
        if worse and fit.unexplained.max() > pool.prior.solver_error:
            break
        winner = replace(winner, fit=fit, score=min(winner.score, scores[fit]))
    return winner


def _tied(winner: _Finalist, others: Sequence[_Finalist]) -> list[_Finalist]:
    """Really different laws that the data leaves about as likely. Closest first."""
    best, prior = winner.fit, winner.pool.prior
    if not winner.exact:
        others = [f for f in others if _rivals_approximation(winner, f)]
    as_well = [
        f
        for f in others
        if f.pool is not winner.pool
        and f.score < winner.score + prior.other_order
        and len(f.fit.values) <= len(best.values)
        and max(f.fit.constants.certainty(prior).values(), default=0.0) > _ACTS
        and (f.fit.unexplained < _AS_WELL * (best.unexplained + f.pool.tolerated)).all()
    ][:8]
    other_order = [
        f
        for i, f in enumerate(as_well)
        if not any(g.pool is f.pool and behave_alike(g, f) for g in as_well[:i])
    ][: _MOST_TIED - 1]
    close = [
        f
        for f in others[: 3 * _MOST_TIED]
        if f.pool is winner.pool
        and f.score < winner.score + prior.tied
        and not best.structure.terms <= f.fit.structure.terms
        and not behave_alike(winner, f)
    ]
    return _distinct([winner, *close])[1 : 1 + _MOST_TIED - len(other_order)] + other_order


def _rivals_approximation(winner: Ranked, other: Ranked) -> bool:
    """Scores of approximations are coarse, so a tie also takes as close a fit and no more parts."""
    pool, ratios = winner.pool, other.fit.unexplained / winner.fit.unexplained
    looser = 0.5 * pool.trust * len(pool.samples.t) * np.log(ratios).sum()
    behind = max(other.score - winner.score, looser)
    return other.size <= winner.size and behind < pool.prior.tied


def _distinct(finalists: Sequence[_Finalist]) -> list[_Finalist]:
    """Without those that are an earlier one rearranged, and so have its very curves."""
    kept: list[_Finalist] = []
    for finalist in finalists:
        if not any(_is_repeat(finalist.law, other.law) for other in kept):
            kept.append(finalist)
    return kept


def _is_repeat(law: Law, other: Law) -> bool:
    letters = dict(zip(law.equation.constants, other.equation.constants, strict=False))
    # Two fits of one form stop a little apart. Further apart, they have found different valleys.
    slack = 1e-2 if law.equation.rename(letters) == other.equation else 1e-6
    return abs(law.match - other.match) <= slack * (1 - law.match)


def _extended(law: Law, trajectories: Sequence[Trajectory]) -> Law:
    """At every sample, of which selection may have seen only some."""
    if all(len(c.t) == len(run.t) for c, run in zip(law.curves, trajectories, strict=True)):
        return law
    samples = Samples.of(trajectories, law.equation.variables, law.equation.rate_of)
    starts = np.array([list(initial.values()) for initial in law.initials])
    extended = simulated_law(law.equation, law.params, samples, starts)
    return replace(law, curves=extended.curves, match=extended.match)
