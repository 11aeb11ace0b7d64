"""From short segments to whole trajectories, in steps too small to slip a cycle."""

import numpy as np

from physix.equations import Equation
from physix.numerics.prediction import backwards
from physix.numerics.program import Program, compile_equation
from physix.numerics.shooting import Estimate, Shooter

JOINED, _GROWTH = 3, 1.4
# A start whose error grows this much cannot be pinned down by any measurement.
CHAOTIC_GROWTH = 1e5


def whole(shooter: Shooter, estimate: Estimate) -> Estimate:
    """One segment for each trajectory, not yet simulated."""
    return shooter.joined(estimate, len(estimate.segments))


def lengthen(shooter: Shooter, program: Program, short: Estimate) -> tuple[Estimate, bool]:
    """The fit to whole trajectories, and whether chaos put that out of reach.

    If so, the constants are those of the longest segments that could be followed.
    """
    samples, current = shooter.samples, short
    while len(current.segments) > len(samples.runs):
        longer = shooter.descend(program, shooter.joined(current, JOINED), iterations=20)
        if longer.misfit > 4 * current.misfit and samples.only_noise_left(current.predicted):
            grown = grow(shooter, program, current)
            if grown.ok and samples.only_noise_left(grown.predicted):
                return grown, False
            if is_chaotic(shooter, program, whole(shooter, current), CHAOTIC_GROWTH):
                return whole(shooter, current), True
        if not longer.ok:
            return grow(shooter, program, current), False
        current = longer
    return current, False


def grow(shooter: Shooter, program: Program, estimate: Estimate, share: float = 0.0) -> Estimate:
    """Fit ever longer beginnings of the trajectories, from `share` of each or else one segment."""
    runs, current = shooter.samples.runs, whole(shooter, estimate)
    share = share or len(runs) / len(estimate.segments)
    while True:
        lengths = np.ceil(min(share, 1.0) * (runs[:, 1] - runs[:, 0])).astype(np.int64)
        segments = np.stack([runs[:, 0], runs[:, 0] + lengths], axis=1)
        start = Estimate(current.constants, segments, current.starts)
        current = shooter.descend(program, start, iterations=20 if share >= 1 else 8)
        if share >= 1:
            return current
        share *= _GROWTH


def is_chaotic(shooter: Shooter, program: Program, estimate: Estimate, limit: float) -> bool:
    """Whether an error in the start of a long, bounded segment grows over `limit`-fold."""
    samples, n = shooter.samples, len(program.variables)
    starts, segments = estimate.starts, estimate.segments
    if (
        samples.t[segments[:, 1] - 1] - samples.t[segments[:, 0]]
    ).max() < 20 * samples.time_constant:
        return False
    free = np.ones_like(starts)
    out = shooter.fly(program, estimate.constants, starts, free, segments, samples.t, n)
    if out is None:
        return False
    growth = np.abs(out[:, n:]).reshape(-1, n, n) * samples.spreads / samples.spreads[:, None]
    bounded = np.abs(out[:, :n] - samples.states).max(axis=0) < 20 * samples.spreads
    return bool(bounded.all() and growth.max() > limit)


def traced_back(shooter: Shooter, equation: Equation, short: Estimate) -> Estimate:
    """The fit from a start found by running the law backwards from later segments.

    Growth that begins below the noise says nothing about its start until it is well under way.
    """
    samples, program = shooter.samples, compile_equation(equation)
    if program.inputs:  # What is driven does not grow from nothing.
        return whole(shooter, short)
    reverse, firsts, trials = compile_equation(backwards(equation)), short.segments[:, 0], []
    for share in (0.3, 0.5, 0.7, 0.9):
        picks = np.searchsorted(firsts, samples.runs @ [1 - share, share], side="right") - 1
        t = -samples.t[np.stack([firsts[picks], samples.runs[:, 0]], axis=1)].ravel()
        pairs, starts = np.arange(len(t)).reshape(-1, 2) + np.array([0, 1]), short.starts[picks]
        out = shooter.fly(reverse, short.constants, starts, starts, pairs, t, 0)
        if out is not None:
            start = Estimate(short.constants, samples.runs, out[1::2].copy())
            trials.append(shooter.descend(program, start, iterations=0))
    best = min(trials, key=lambda trial: trial.misfit, default=whole(shooter, short))
    return shooter.descend(program, best, iterations=20) if best.ok else best
