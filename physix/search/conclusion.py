"""From the pools of forms to a `Discovery`: the winner, its rivals, and the way to it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cached_property

import numpy as np

from physix.equations import to_text
from physix.equations.tree import Expr, Name, substitute
from physix.numerics import Law, Trajectory
from physix.numerics.fitting import law_from
from physix.numerics.horizon import lengthen, whole
from physix.numerics.law import simulated_law
from physix.numerics.program import compile_equation
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.numerics.simulation import TOLERANCE
from physix.search.consensus import by_consensus
from physix.search.discovery import Discovery, Rival, Step
from physix.search.forms import Term, term_expr
from physix.search.naming import written
from physix.search.pool import NOISE_FLOOR, Pool
from physix.search.standings import TIED, Standing, final_standings

_MOST_TIED, _MOST_SIMPLER, _MOST_STEPS = 4, 5, 4
_MOST_OF_OTHER_ORDER = 2
_ADEQUATE_MATCH = 0.99


class Finalist(Standing):
    @cached_property
    def fitted(self) -> tuple[Law, bool]:
        """The law, fitted to whole trajectories, and whether only noise is left."""
        pool, candidate = self.pool, self.candidate
        pins = pool.constants_cost(candidate)[1]
        equation, params = written(candidate.form, candidate.values, pins, pool.samples.variables)
        program = compile_equation(equation)
        shooter = Shooter(pool.samples, NOISE_FLOOR, TOLERANCE, steps_per_sample=20)
        start = Estimate(np.array(list(params.values())), pool.segments, candidate.estimate.starts)
        estimate = shooter.descend(program, start, iterations=15)
        white = estimate.ok and pool.samples.only_noise_left(estimate.predicted)
        longer = lengthen(shooter, program, estimate)[0] if estimate.ok else whole(shooter, start)
        return law_from(equation, {}, shooter, program, longer), white

    @property
    def law(self) -> Law:
        return self.fitted[0]


def conclude(pools: Sequence[Pool], trajectories: Sequence[Trajectory]) -> Discovery:
    ranked = [Finalist(s.pool, s.candidate, s.score) for s in by_consensus(final_standings(pools))]
    winner = next((f for f in ranked[:10] if all(c.ok for c in f.law.curves)), ranked[0])
    others = [f for f in ranked[ranked.index(winner) + 1 :] if f.candidate.form.terms]
    close = [f for f in others[: 3 * _MOST_TIED] if f.score < winner.score + TIED]
    tied = _distinct([winner, *close])[1 : 1 + _MOST_TIED]
    sizes = {f.size: f for f in reversed(others) if f.size <= winner.size + 1}
    simpler = [sizes[size] for size in sorted(sizes)[-_MOST_SIMPLER - 2 :]]
    other_order = [f for f in others if f.pool is not winner.pool][:_MOST_OF_OTHER_ORDER]
    chosen = _distinct([winner, *tied, *simpler, *other_order])
    laws = {f: _on_all_samples(f, trajectories, refit=f is winner) for f in chosen}

    rivals = [Rival(laws[f], f.score - winner.score, f in tied) for f in chosen[1:]]
    rivals = sorted((r for r in rivals if r.law.match > 0), key=lambda r: len(r.law.params))
    path = [winner]
    for finalist in sorted(chosen, key=lambda f: -f.size):
        smaller = finalist.size < path[0].size and len(path) < _MOST_STEPS
        if smaller and 0.05 < laws[finalist].match < laws[path[0]].match:
            path.insert(0, finalist)
    steps = [
        Step(laws[now], _reason(before, now, laws[before] if before else None, laws[now]))
        for before, now in zip([None, *path], path, strict=False)
    ]
    law, white = laws[winner], winner.fitted[1]
    return Discovery(
        **{field.name: getattr(law, field.name) for field in fields(Law)},
        rivals=tuple(rivals),
        steps=tuple(steps),
        adequate=bool(white or law.match > _ADEQUATE_MATCH),
        note=_note(law, white, sum(rival.tied for rival in rivals)),
    )


def _distinct(finalists: Sequence[Finalist]) -> list[Finalist]:
    """Without those that are an earlier one rearranged, and so have its very curves."""
    kept: list[Finalist] = []
    for finalist in finalists:
        miss = 1 - finalist.law.match
        if not any(
            len(finalist.law.params) >= len(other.law.params)
            and abs(1 - other.law.match - miss) <= 1e-6 * miss
            for other in kept
        ):
            kept.append(finalist)
    return kept


def _on_all_samples(finalist: Finalist, trajectories: Sequence[Trajectory], refit: bool) -> Law:
    law = finalist.law
    if sum(len(run.t) for run in trajectories) == len(finalist.pool.samples.t):
        return law
    samples = Samples.of(trajectories, law.equation.variables, law.equation.rate_of)
    starts = np.array([list(initial.values()) for initial in law.initials])
    if not refit:
        whole_law = simulated_law(law.equation, law.params, samples, starts)
        return replace(whole_law, errors=law.errors, inseparable=law.inseparable)
    shooter, program = Shooter(samples, NOISE_FLOOR, TOLERANCE), compile_equation(law.equation)
    start = Estimate(np.array(list(law.params.values())), samples.runs, starts)
    return law_from(law.equation, {}, shooter, program, shooter.descend(program, start, 8))


def _terms(finalist: Finalist) -> dict[tuple[int, Term], str]:
    """Each term in words, such as "x**3 in the rate of vx"."""
    form, names = finalist.candidate.form, finalist.pool.samples.variables
    states: list[Expr] = [Name(name) for name in names]
    found = {}
    for row, term in form.terms:
        letters = {c: Name(c[0]) for c in term.constants}
        text = to_text(substitute(term_expr(term, states), letters))
        shape = Term(term.powers, tuple(f._replace(owner=-1) for f in term.factors))
        found[row, shape] = f"{'a constant' if text == '1' else text} in {names[row]}'"
    return found


def _reason(before: Finalist | None, now: Finalist, was: Law | None, law: Law) -> str:
    left = f"{100 * (1 - law.match):.2g}%"
    if before is None or was is None:
        count = len(law.params)
        constants = f"{count} constant{'s' * (count != 1)}"
        return f"The closest law found with {constants} leaves {left} of the variance unexplained."
    old, new = _terms(before), _terms(now)
    added = " and ".join(text for text in new.values() if text not in old.values())
    dropped = " and ".join(text for text in old.values() if text not in new.values())
    change = f"Adding {added}" if added else "Counting from a fitted origin"
    if len(before.candidate.form.hidden) != len(now.candidate.form.hidden):
        change = "A law of second order" if now.candidate.form.hidden else "A law of first order"
    elif added and dropped:
        change = f"Putting {added} in place of {dropped}"
    return f"{change} cuts the unexplained variance from {100 * (1 - was.match):.2g}% to {left}."


def _note(law: Law, white: bool, ties: int) -> str:
    if white and law.match < 0.5 and law.params:
        note = "It follows the data over short stretches, but no single curve follows all of it."
    elif white:
        note = "Only noise is left."
    elif law.match > _ADEQUATE_MATCH:
        note = "It follows the data closely, though what is left is more than noise."
    else:
        note = f"No law found fits well: the best explains {law.match:.0%} of the variance."
    if ties:
        others = "1 other law" if ties == 1 else f"{ties} other laws"
        note += f" The data cannot tell it from {others}; an experiment from another start may."
    return note
