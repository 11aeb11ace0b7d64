"""Choosing all rates at once: about a smooth curve, a full polynomial, or the best law so far."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.interpolate import CubicSpline

from physix.numerics.program import compile_equation
from physix.numerics.samples import NOISE_FLOOR, Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.search.free.forms import Constant, Form, Frame, Sketch, Term, monomials
from physix.search.free.pool import Pool, PoolFit
from physix.search.free.proposals import Suggestion
from physix.search.free.trials import Trials
from physix.search.free.vocabulary import Breadth, with_inputs

# First suggestions tried for all rates together, before there is a law to vary.
_JOINT_SEEDS = 6
# And then for each rate.
_SEEDS = 10
# On long data, a law that leaves less of the variance than this is as good a guide as any.
_FOLLOWED = 0.01
# A law that leaves under this many times what the full polynomial does cannot learn from it.
_NEAR = 1.3
_MOST_CONSTANTS, _VALUES_A_CONSTANT = 60, 6
_RIDGE = 1e-2


class Seeder:
    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self.seeds: dict[tuple[int, ...], dict[int, list[Suggestion]]] = {}
        """The latest suggestions for each rate, by the variables that they centre."""
        self._polynomial_tried = False

    def from_curve(
        self, centred: tuple[int, ...], origins: Mapping[Constant, float], breadth: Breadth
    ) -> None:
        trials = self.trials
        blank = replace(trials.frame.blank, centred=centred)
        self._try(
            blank,
            trials.proposer.from_curve(blank, {**origins, **trials.known}, trials.short, breadth),
            origins,
        )

    def from_polynomial(self) -> None:
        """Where a smooth curve misses quick turns, a full polynomial law may follow them."""
        trials = self.trials
        followed = trials.long and trials.pool.best.unexplained.max() < _FOLLOWED
        if self._polynomial_tried or followed or trials.frame.known:
            return
        self._polynomial_tried = True
        empty = Pool[Sketch](trials.pool.shooter, trials.short, trials.pool.form_costs)
        if (
            len(trials.frame.names) > 1
            and trials.allow()
            and (pool := fit_polynomial(empty, trials.frame))
        ):
            trials.states = pool.best.estimate.predicted
            within_reach = _NEAR * pool.best.unexplained.sum() + NOISE_FLOOR**2
            for breadth in trials.breadths:
                if trials.pool.best.unexplained.sum() > within_reach:
                    self._about(pool, pool.best, breadth)

    def from_law(self, law: PoolFit[Sketch], breadth: Breadth) -> None:
        """About the curves of `law`, in short segments.

        Over long ones the linearised fit is unfair to a form that is stable in another way.
        """
        trials = self.trials
        trials.states = law.estimate.predicted
        starts = trials.states[trials.short[:, 0]]
        guide = replace(law, estimate=replace(law.estimate, segments=trials.short, starts=starts))
        self._about(trials.pool, guide, breadth)
        if len(seeds := self.seeds[()]) > 1 and not law.draft.form.centred:
            for suggestions in seeds.values():
                trials.substitute(law, suggestions, _SEEDS // 2, near=False)

    def from_common_forces(self) -> None:
        """For a lone position, every pair of them."""
        trials, frame = self.trials, self.trials.frame
        if frame.hidden and len(frame.rows) == 1:
            parent = next(f for f in trials.pool.ranked() if not f.draft.form.centred)
            pairs = list(trials.proposer.common_pairs(*frame.rows))
            trials.substitute(parent, pairs, len(pairs), near=False)

    def _about(self, pool: Pool[Sketch], guide: PoolFit[Sketch], breadth: Breadth) -> None:
        frame, propose = self.trials.frame, self.trials.proposer.from_law
        found = {row: propose(pool, guide, [row], breadth, afresh=True) for row in frame.rows}
        self._try(frame.blank, found, {})

    def _try(
        self, blank: Form, found: dict[int, Iterator[Suggestion]], origins: Mapping[Constant, float]
    ) -> None:
        """The leading suggestions for all rates together, and then the others one by one."""
        trials, frame = self.trials, self.trials.frame
        seeds = {row: list(islice(each, 6 * _SEEDS)) for row, each in found.items()}
        for position in seeds.keys() & frame.rate_of.keys():
            term = frame.link(position)
            link = Suggestion({position: [term]}, {term.coefficient(position): 1.0})
            seeds[position][:0] = [link] * _JOINT_SEEDS
        self.seeds[blank.centred], ours = seeds, set()
        for together in islice(zip(*seeds.values(), strict=False), _JOINT_SEEDS):
            form, values = blank, dict(origins)
            for suggestion in together:
                form = form.with_rows(suggestion.rows)
                values.update(suggestion.values)
            if frame.draft(form) not in ours and trials.worth_retrying(form):
                trials.attempt(form, values, None, near=False)
            ours.add(frame.draft(form))
        for row, suggestions in seeds.items():
            if parent := next((f for f in trials.pool.ranked() if f.draft in ours), None):
                before, count = (
                    set(trials.pool.attempts),
                    2 if row in frame.rate_of else _SEEDS,
                )
                trials.substitute(parent, suggestions, count, near=False)
                ours |= set(trials.pool.attempts) - before


def fit_polynomial(pool: Pool[Sketch], frame: Frame) -> Pool[Sketch] | None:
    """A pool that holds only that law, on the segments of `pool` or else on shorter ones."""
    samples, n = pool.samples, len(frame.names)
    rows = [row for row in frame.rows if row not in frame.rate_of]
    powers = [p for degree in range(4 if n <= 2 else 3) for p in monomials(n, degree)]
    affordable = min(_MOST_CONSTANTS, np.count_nonzero(samples.weights) / _VALUES_A_CONSTANT)
    if len(powers) * len(rows) > affordable:
        return None
    terms = {row: map(Term, powers) if row in rows else [frame.link(row)] for row in frame.rows}
    draft = frame.draft(frame.blank.with_rows(terms))

    # First over the shortest of segments, and by plain least squares. With few samples to a cycle
    # the smoother takes the signal for noise, so the samples as they are get a turn too.
    program, segments = compile_equation(draft.equation), samples.short_segments(1.0, fewest=3)
    shooter, fits = Shooter(samples, steps_per_sample=20, tolerance=1e-5), []
    raw = np.where(samples.weights > 0, samples.observed, samples.states)
    for states, slopes in ((samples.states, samples.slopes), (raw, _raw_slopes(samples, raw))):
        sizes = _regress(powers, with_inputs(states, samples.inputs), slopes)
        values = {Term(p).coefficient(r): sizes[i, r] for i, p in enumerate(powers) for r in rows}
        constants = np.array([values.get(draft.constants[name], 1.0) for name in program.constants])
        start = Estimate(constants, segments, states[segments[:, 0]])
        fits.append(shooter.descend(program, start, iterations=2, enough=1.0))
    best = min(fits, key=lambda fit: fit.misfit)
    start = best if best.ok else Estimate(0 * constants, segments, raw[segments[:, 0]])
    best = shooter.descend(program, start, iterations=20, enough=1.0)
    pool.shooter.work += shooter.work
    if not best.ok:
        return None
    named = dict(zip(program.constants, best.constants, strict=True))
    for home in (pool, Pool[Sketch](pool.shooter, segments, pool.form_costs)):
        if home.attempt(draft, named, best.predicted[home.segments[:, 0]], iterations=15):
            return home
    return None


def _raw_slopes(samples: Samples, states: np.ndarray) -> np.ndarray:
    slopes = samples.slopes.copy()
    for first, end in samples.stretches:
        t, once = np.unique(samples.t[first:end], return_index=True)
        if len(t) > 3:
            slopes[first:end] = CubicSpline(t, states[first + once])(samples.t[first:end], 1)
    return slopes


def _regress(powers: list[tuple[int, ...]], states: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    table = np.stack([(states**p).prod(axis=1) for p in powers], axis=1)
    norms = np.abs(table).max(axis=0) + 1e-300
    table /= norms
    gram = table.T @ table + _RIDGE**2 * np.eye(len(powers))
    return np.linalg.solve(gram, table.T @ slopes) / norms[:, None]
