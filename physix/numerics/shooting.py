"""Least squares by multiple shooting: constants, and a start for each segment of the data."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from physix.equations.equation import Equation, backwards
from physix.numerics.integrate import Course, StepControl, integrate, integrate_either_way, read_out
from physix.numerics.kernel.explicit import OK
from physix.numerics.kernel.least_squares import Stepper, normal_equations
from physix.numerics.program import Program, compile_equation
from physix.numerics.samples import Samples

# The allowance of steps, and the longest step, are set for each batch of this many trajectories.
_BATCH = 4
LONG = 1000
"""Samples beyond which fits are dear, and may span very many cycles."""


@dataclass(frozen=True, eq=False)
class Estimate:
    constants: np.ndarray
    segments: np.ndarray
    """Rows (first, end) of the samples."""
    starts: np.ndarray
    """The state at each segment's first sample."""
    misfit: float = math.inf
    """Minus the log likelihood. Infinite if not simulated to the end."""
    predicted: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    grams: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 0)))
    """The normal equations of each segment."""

    @classmethod
    def named(
        cls, program: Program, segments: np.ndarray, values: Sequence[Mapping[str, float]]
    ) -> Estimate:
        """From each segment's start and constants. The first one's constants serve for all."""
        starts = np.array([[own.get(x, 0.0) for x in program.variables] for own in values], float)
        return cls(np.array([values[0][c] for c in program.constants], float), segments, starts)

    def by_name(self, program: Program) -> list[dict[str, float]]:
        names = (*program.variables, *program.constants)
        rows = (np.append(start, self.constants).tolist() for start in self.starts)
        return [dict(zip(names, row, strict=True)) for row in rows]

    @property
    def ok(self) -> bool:
        return self.misfit < math.inf


@dataclass(eq=False)
class Shooter:
    """Fits programs to `samples`, and counts the work."""

    samples: Samples
    floor: float = 1.0
    """Weighted residuals much smaller than this count as in plain least squares. Larger ones
    lower the weight of their variable."""
    tolerance: float = 1e-6
    steps_per_sample: int = 30
    limit: float = math.inf
    """The work beyond which a descent only evaluates its start."""
    work: float = 0.0
    """In units of about a microsecond, but counted, so that no result depends on load."""
    stepper: Stepper = field(default_factory=Stepper)
    implicit: bool = False
    """Whether to use the kernel's implicit method, where an equation turns out stiff."""

    def __post_init__(self) -> None:
        self._least_scale = 1e-3 * np.nan_to_num(self.samples.spreads)
        self._held: tuple[np.ndarray | None, np.ndarray] = (None, np.empty(0))

    def known_starts(self, segments: np.ndarray) -> np.ndarray:
        """The exact state at the start of each segment, or NaN."""
        if self._held[0] is not segments:
            known = np.full((len(segments), len(self.samples.variables)), np.nan)
            known[np.isin(segments[:, 0], self.samples.runs[:, 0])] = self.samples.known
            self._held = segments, known
        return self._held[1]

    def shoot(
        self,
        program: Program,
        constants: np.ndarray,
        starts: np.ndarray,
        free: np.ndarray,
        segments: np.ndarray,
        t: np.ndarray,
        directions: int,
        runs: np.ndarray | None = None,
    ) -> np.ndarray | None:
        """States and then tangents at each time in `t`, or None if a segment stops early.

        `runs` gives the trajectory whose inputs drive each segment. It is needed only where `t` is
        not that of the samples, and there is more than one.
        """
        samples, firsts = self.samples, segments[:, 0]
        out = np.zeros((len(t), len(program.variables) * (1 + directions)))
        drive, pieces = samples.drive(program, constants)
        if t is samples.t:
            pieces = pieces[firsts]
        else:
            pieces = drive.find(0 * firsts if runs is None else runs, t[firsts])
        batches = -(-len(samples.runs) // _BATCH)
        longest = program.longest_step(samples.span, len(samples.t) // batches)
        max_steps = 1000 * batches + self.steps_per_sample * len(t) + 2 * (len(drive.pieces) - 1)
        if program.may_pulse:  # It takes this many even where nothing happens.
            max_steps += math.ceil(len(samples.runs) * samples.span / longest)
        # Growth from a tiny seed is followed in relative terms, or its error becomes the seed.
        least_scale = np.abs(starts).min(axis=0, where=starts != 0, initial=np.inf)
        np.minimum(least_scale, self._least_scale, out=least_scale)
        control = StepControl(least_scale, self.tolerance, longest, max_steps)
        case = (program, constants, starts, free, Course(t, segments, drive, pieces))
        if self.implicit:
            status, steps = integrate_either_way(*case, control, out)
        else:
            status, _, _, steps, _ = integrate(*case, control, out)
        per_step = 0.1 + 0.02 * (len(program.code) + 3 * len(starts[0])) * (1 + directions / 6)
        self.work += 20 + steps * per_step + 1e-3 * out.size * (4 + directions / 3)
        if status != OK:
            return None
        read_out(program, constants, t, samples.inputs, out)
        return out

    def tangents(self, program: Program, estimate: Estimate) -> np.ndarray | None:
        free = np.isnan(self.known_starts(estimate.segments)).astype(float)
        directions = len(program.variables) + len(program.constants)
        return self.shoot(
            program, estimate.constants, estimate.starts, free, estimate.segments,
            self.samples.t, directions,
        )  # fmt: skip

    def evaluate(self, program: Program, estimate: Estimate) -> Estimate:
        """With its misfit and curves under these samples."""
        return self.descend(program, estimate, iterations=0)

    def expected_gain(self, estimate: Estimate) -> float:
        """The gain in log likelihood that an undamped Gauss-Newton step predicts."""
        return self.stepper.step(estimate.grams, 1e-11, estimate.constants, estimate.starts)[2]

    def descend(
        self,
        program: Program,
        start: Estimate,
        iterations: int = 40,
        enough: float = 1e-3,
        rival: float = math.inf,
    ) -> Estimate:
        """Levenberg-Marquardt from `start`. Never uphill.

        Stops when a step gains less than `enough` in log likelihood, or when the misfit `rival`
        is out of reach.
        """
        known = self.known_starts(start.segments)
        constants, starts = self.stepper.clipped(start.constants, start.starts)
        starts = np.where(np.isnan(known), starts, known)
        best = self._evaluated(program, Estimate(constants, start.segments, starts))
        damping, boost = 1e-5, 4.0
        # Under the floor, misfit shrinks with the residual. So must what counts as a gain.
        resolution = (self.tolerance / self.floor) ** 2
        has_moved = True
        for iteration in range(iterations if best.ok else 0):
            trifle = enough * min(1.0, 2 * best.misfit / self.samples.observed.size + resolution)
            if has_moved:
                hope = self.expected_gain(best)
            # The promise is linear in the squares, so near half the samples it has no bound at all.
            modest = hope < 0.2 * len(self.samples.t) or iteration >= 10
            hopeless = iteration >= 2 and modest and best.misfit - 4 * hope > rival
            if hope < trifle or hopeless or self.work > self.limit:
                break
            constants, starts, promise = self.stepper.step(
                best.grams, damping, best.constants, best.starts
            )
            trial = Estimate(constants, best.segments, starts)
            trial = self._evaluated(program, trial, to_beat=best.misfit)
            has_moved = trial.ok
            if trial.ok:
                gain, best, boost = best.misfit - trial.misfit, trial, 4.0
                damping *= 0.1 if gain > 0.6 * promise else 0.5 if gain > 0.2 * promise else 2
                damping = max(damping, 1e-14)
                if gain < trifle and iteration >= 4:
                    break
            elif promise < trifle:
                break
            else:
                damping, boost = damping * boost, boost * 3
        return best

    def _evaluated(self, program: Program, at: Estimate, to_beat: float = math.inf) -> Estimate:
        """With its misfit and normal equations, unless it stops early or is no better."""
        samples, n = self.samples, len(program.variables)
        if (out := self.tangents(program, at)) is not None:
            m = out.shape[1] // n - 1
            grams = np.zeros((len(at.segments), m, m + 1))
            cost = normal_equations(
                out, samples.observed, samples.weights, at.segments, self.floor, to_beat,
                np.empty(m + 1 + n), grams,
            )  # fmt: skip
            if cost < to_beat:
                return Estimate(
                    at.constants, at.segments, at.starts, cost, out[:, :n].copy(), grams
                )
        return Estimate(at.constants, at.segments, at.starts)

    def joined(self, estimate: Estimate, factor: int) -> Estimate:
        """With every `factor` segments of a trajectory made one, from the first one's start."""
        firsts, segments, kept = estimate.segments[:, 0], [], []
        for first, end in self.samples.runs:
            inside = np.flatnonzero((first <= firsts) & (firsts < end))
            for group in np.array_split(inside, -(-len(inside) // factor)):
                kept.append(group[0])
                segments.append((firsts[group[0]], estimate.segments[group[-1], 1]))
        return Estimate(estimate.constants, np.array(segments), estimate.starts[kept])


def warranted_tolerance(samples: Samples, noise: float, finest: float = 1e-6) -> float:
    """An integrator's tolerance that keeps its error far under `noise`, a share of the variance."""
    if noise < 1e-9:
        return 2e-7
    # The error adds up with each cycle.
    turns = samples.span / samples.time_constant
    warranted = 0.3 * np.sqrt(noise) / max(10, turns) ** 2
    return float(np.clip(warranted, finest, 3e-5))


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
    out = shooter.shoot(program, estimate.constants, starts, free, segments, samples.t, n)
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
        out = shooter.shoot(reverse, short.constants, starts, starts, pairs, t, 0)
        if out is not None:
            start = Estimate(short.constants, samples.runs, out[1::2].copy())
            trials.append(shooter.evaluate(program, start))
    best = min(trials, key=lambda trial: trial.misfit, default=whole(shooter, short))
    return shooter.descend(program, best, iterations=20) if best.ok else best
