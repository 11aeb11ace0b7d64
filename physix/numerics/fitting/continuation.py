"""From a fit on short segments to one on whole runs, in stages that each start the next.

A long simulation from rough constants drifts out of phase, and least squares then finds a wrong
optimum. So the segments are joined a few at a time, or the fitted horizon grows step by step.
Chaos can make whole runs impossible to follow, and is detected here too.
"""

import math

import numpy as np

from physix.equations.equation import Equation, backwards
from physix.numerics.fitting.shooting import Estimate, Shooter, best_of
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.integration.program import Program
from physix.numerics.samples import Samples

JOIN_FACTOR = 3
"""So many segments become one at each stage."""
CHAOTIC_GROWTH = 1e5
"""A start whose error grows this much cannot be pinned down by any measurement."""

_HORIZON_GROWTH = 1.4
# Chaos needs this many time constants to show, and stays within this many spreads of the data.
_LEAST_CHAOTIC_DURATION = 20
_BOUNDED_SPREADS = 20
# The shares of a run from which the law is integrated backwards.
_TRACE_BACK_FROM = (0.3, 0.5, 0.7, 0.9)


def join_segments(samples: Samples, estimate: Estimate, factor: int) -> Estimate:
    """With every `factor` segments of a run made one, which keeps the first one's start."""
    firsts = estimate.segments[:, 0]
    segments = []
    kept = []
    for first, end in samples.runs:
        in_run = np.flatnonzero((first <= firsts) & (firsts < end))
        for group in np.array_split(in_run, math.ceil(len(in_run) / factor)):
            kept.append(group[0])
            segments.append((firsts[group[0]], estimate.segments[group[-1], 1]))
    return Estimate(estimate.constants, np.array(segments), estimate.starts[kept])


def as_whole_runs(samples: Samples, estimate: Estimate) -> Estimate:
    """With one segment for each run, and not yet simulated."""
    return join_segments(samples, estimate, len(estimate.segments))


def lengthen_segments(shooter: Shooter, program: Program, short: Estimate) -> tuple[Estimate, bool]:
    """The fit to whole runs, and whether chaos put that out of reach.

    If so, the constants are those of the longest segments that could be followed.
    """
    samples = shooter.samples
    current = short
    while len(current.segments) > len(samples.runs):
        joined = join_segments(samples, current, JOIN_FACTOR)
        longer = shooter.minimise(program, joined, iterations=20)
        has_lost_a_good_fit = longer.misfit > 4 * current.misfit and samples.only_noise_left(
            current.predicted
        )
        if has_lost_a_good_fit:
            grown = fit_growing_horizon(shooter, program, current)
            if grown.ok and samples.only_noise_left(grown.predicted):
                return grown, False
            whole = as_whole_runs(samples, current)
            if is_chaotic(shooter, program, whole, CHAOTIC_GROWTH):
                return whole, True
        if not longer.ok:
            return fit_growing_horizon(shooter, program, current), False
        current = longer
    return current, False


def fit_growing_horizon(
    shooter: Shooter, program: Program, estimate: Estimate, share: float = 0.0
) -> Estimate:
    """Fit ever longer beginnings of the runs, from `share` of each or else from one segment."""
    runs = shooter.samples.runs
    firsts = runs[:, 0]
    current = as_whole_runs(shooter.samples, estimate)
    share = share or len(runs) / len(estimate.segments)
    while share < 1:
        lengths = np.ceil(share * (runs[:, 1] - firsts)).astype(np.int64)
        beginnings = np.stack([firsts, firsts + lengths], axis=1)
        start = Estimate(current.constants, beginnings, current.starts)
        current = shooter.minimise(program, start, iterations=8)
        share *= _HORIZON_GROWTH
    start = Estimate(current.constants, runs, current.starts)
    return shooter.minimise(program, start, iterations=20)


def is_chaotic(shooter: Shooter, program: Program, estimate: Estimate, growth: float) -> bool:
    """Whether an error in the start of a long, bounded segment grows by more than `growth`."""
    samples = shooter.samples
    segments = estimate.segments
    durations = samples.t[segments[:, 1] - 1] - samples.t[segments[:, 0]]
    if durations.max() < _LEAST_CHAOTIC_DURATION * samples.time_constant:
        return False

    n = len(program.variables)
    free = np.ones_like(estimate.starts)
    out = shooter.shoot(
        program, estimate.constants, estimate.starts, free, segments, samples.t, directions=n
    )
    if out is None:
        return False
    # At each time, the derivative of variable i by the start of variable j.
    by_start = np.abs(out[:, n:]).reshape(-1, n, n)
    in_spreads = by_start * samples.spreads / samples.spreads[:, None]
    distances = np.abs(out[:, :n] - samples.states).max(axis=0)
    is_bounded = (distances < _BOUNDED_SPREADS * samples.spreads).all()
    return bool(is_bounded and in_spreads.max() > growth)


def fit_from_traced_start(shooter: Shooter, equation: Equation, short: Estimate) -> Estimate:
    """The fit to whole runs, from starts found by integrating backwards from later segments.

    Growth that begins below the noise says nothing about its start until it is well under way.
    """
    samples = shooter.samples
    program = compile_equation(equation)
    if program.inputs:  # What is driven does not grow from nothing.
        return as_whole_runs(samples, short)

    reverse = compile_equation(backwards(equation))
    firsts = short.segments[:, 0]
    trials = []
    for share in _TRACE_BACK_FROM:
        # For each run, two times: the start of the segment at that share, and the run's own.
        later = np.searchsorted(firsts, samples.runs @ [1 - share, share], side="right") - 1
        t = -samples.t[np.stack([firsts[later], samples.runs[:, 0]], axis=1)].ravel()
        pairs = np.arange(len(t)).reshape(-1, 2) + np.array([0, 1])
        states = short.starts[later]
        none_free = np.zeros_like(states)
        out = shooter.shoot(reverse, short.constants, states, none_free, pairs, t, directions=0)
        if out is not None:
            traced = Estimate(short.constants, samples.runs, out[1::2].copy())
            trials.append(shooter.evaluate(program, traced))
    if not trials:
        return as_whole_runs(samples, short)
    best = best_of(*trials)
    return shooter.minimise(program, best, iterations=20) if best.ok else best
