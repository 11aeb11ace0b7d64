"""Local least squares by multiple shooting, with the Levenberg-Marquardt method.

The samples are cut into segments. Each is simulated from a start of its own, and the starts are
fitted with the constants. Short segments keep a poor first guess near the data. With one segment
for each run, this is single shooting.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from physix.numerics.fitting.stepper import Stepper
from physix.numerics.integration.integrate import (
    StepControl,
    TimeGrid,
    fill_outputs,
    integrate,
    integrate_even_if_stiff,
)
from physix.numerics.integration.program import Program
from physix.numerics.kernel.explicit_integrator import OK
from physix.numerics.kernel.least_squares import normal_equations
from physix.numerics.samples import Samples

LONG_RECORD = 1000
"""Beyond this many samples, fits are slow and may span very many cycles."""

# The allowance of steps, and the longest step, are set for each batch of this many runs.
_RUNS_PER_BATCH = 4
_FIRST_DAMPING = 1e-5
_LEAST_DAMPING = 1e-14
# After a step that fails, the damping grows by this factor, which triples with each failure.
_FIRST_DAMPING_INCREASE = 4.0


@dataclass(frozen=True, eq=False)
class Estimate:
    """Values for the unknowns and, once they have been simulated, how well they fit."""

    constants: np.ndarray
    segments: np.ndarray
    """Rows (first, end) of the samples."""
    starts: np.ndarray
    """The state at each segment's first sample."""
    misfit: float = math.inf
    """Minus the log likelihood. Infinite if not simulated to the end."""
    predicted: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    grams: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 0)))
    """The normal equations of each segment. See `kernel/least_squares.py`."""

    @classmethod
    def from_names(
        cls, program: Program, segments: np.ndarray, values: Sequence[Mapping[str, float]]
    ) -> Estimate:
        """From each segment's start and constants. The first one's constants serve for all."""
        constants = np.array([values[0][name] for name in program.constants], float)
        starts = np.array([[each.get(x, 0.0) for x in program.variables] for each in values], float)
        return cls(constants, segments, starts)

    def by_name(self, program: Program) -> list[dict[str, float]]:
        """Each segment's start and constants."""
        names = (*program.variables, *program.constants)
        rows = (np.append(start, self.constants).tolist() for start in self.starts)
        return [dict(zip(names, row, strict=True)) for row in rows]

    @property
    def ok(self) -> bool:
        return self.misfit < math.inf


def best_of(*estimates: Estimate) -> Estimate:
    return min(estimates, key=lambda estimate: estimate.misfit)


@dataclass(eq=False)
class Shooter:
    """Simulates and fits programs on `samples`, and counts the work."""

    samples: Samples
    noise_floor: float = 1.0
    """Weighted residuals much smaller than this count as in plain least squares. Larger ones
    lower the weight of their variable."""
    tolerance: float = 1e-6
    """The integrator's."""
    steps_per_sample: int = 30
    """The integrator's allowance."""
    work_limit: float = math.inf
    """Once `work` is beyond this, `minimise` only evaluates its start."""
    work: float = 0.0
    """See `budgets.py`."""
    stepper: Stepper = field(default_factory=Stepper)
    allows_stiff: bool = False
    """Whether a law that turns out stiff is integrated implicitly. Otherwise it fails."""

    def __post_init__(self) -> None:
        self._least_scale = 1e-3 * np.nan_to_num(self.samples.spreads)
        self._last_segments: np.ndarray | None = None
        self._last_known_starts = np.empty((0, 0))

    def minimise(
        self,
        program: Program,
        start: Estimate,
        iterations: int = 40,
        min_gain: float = 1e-3,
        give_up_above: float = math.inf,
    ) -> Estimate:
        """Levenberg-Marquardt from `start`. The misfit never rises.

        It stops when a step gains less than `min_gain` in log likelihood, or when the misfit is
        not going to fall under `give_up_above`.
        """
        best = self.evaluate(program, start)
        if not best.ok:
            return best
        damping = _FIRST_DAMPING
        damping_increase = _FIRST_DAMPING_INCREASE
        has_moved = True
        for iteration in range(iterations):
            negligible = min_gain * self._gain_scale(best)
            if has_moved:
                attainable = self.gauss_newton_gain(best)
            if attainable < negligible or self.work > self.work_limit:
                break
            # A large predicted Gauss-Newton gain is unreliable, so do not give up early on it.
            is_reliable = attainable < 0.2 * len(self.samples.t) or iteration >= 10
            if iteration >= 2 and is_reliable and best.misfit - 4 * attainable > give_up_above:
                break

            constants, starts, predicted_gain = self.stepper.step(
                best.grams, damping, best.constants, best.starts
            )
            trial = Estimate(constants, best.segments, starts)
            trial = self._simulated(program, trial, to_beat=best.misfit)
            has_moved = trial.ok
            if has_moved:
                gain = best.misfit - trial.misfit
                best = trial
                damping = max(damping * _damping_factor(gain, predicted_gain), _LEAST_DAMPING)
                damping_increase = _FIRST_DAMPING_INCREASE
                if gain < negligible and iteration >= 4:
                    break
            elif predicted_gain < negligible:
                break
            else:
                damping *= damping_increase
                damping_increase *= 3
        return best

    def evaluate(self, program: Program, estimate: Estimate) -> Estimate:
        """With its misfit and curves, after bounds and known starts have been imposed."""
        known = self.known_starts(estimate.segments)
        constants, starts = self.stepper.clipped(estimate.constants, estimate.starts)
        starts = np.where(np.isnan(known), starts, known)
        return self._simulated(program, Estimate(constants, estimate.segments, starts))

    def gauss_newton_gain(self, estimate: Estimate) -> float:
        """The gain in log likelihood that an undamped step predicts."""
        _, _, gain = self.stepper.step(estimate.grams, 1e-11, estimate.constants, estimate.starts)
        return gain

    def known_starts(self, segments: np.ndarray) -> np.ndarray:
        """The exact state at the start of each segment, or NaN."""
        if segments is not self._last_segments:
            known = np.full((len(segments), len(self.samples.variables)), np.nan)
            begins_a_run = np.isin(segments[:, 0], self.samples.runs[:, 0])
            known[begins_a_run] = self.samples.known_starts
            self._last_segments = segments
            self._last_known_starts = known
        return self._last_known_starts

    def shoot_with_tangents(self, program: Program, estimate: Estimate) -> np.ndarray | None:
        """`shoot` at the samples, with the tangents along every unknown."""
        free = np.isnan(self.known_starts(estimate.segments)).astype(float)
        directions = len(program.variables) + len(program.constants)
        return self.shoot(
            program, estimate.constants, estimate.starts, free, estimate.segments,
            self.samples.t, directions,
        )  # fmt: skip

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

        Each segment has a row in `starts`, and one in `free` with 1 for each start that is fitted.
        The tangents are the first `directions` derivatives: by the start, then by the constants.
        `runs` gives the run whose inputs drive each segment. It is needed only where `t` is not
        that of the samples, and there is more than one run.
        """
        samples = self.samples
        firsts = segments[:, 0]
        inputs, piece_of_sample = samples.input_pieces(program, constants)
        if t is samples.t:
            first_pieces = piece_of_sample[firsts]
        else:
            first_pieces = inputs.find(np.zeros_like(firsts) if runs is None else runs, t[firsts])
        grid = TimeGrid(t, segments, inputs, first_pieces)
        control = self._step_control(program, starts, grid)

        n = len(program.variables)
        out = np.zeros((len(t), n * (1 + directions)))
        if self.allows_stiff:
            status, steps = integrate_even_if_stiff(
                program, constants, starts, free, grid, control, out
            )
        else:
            status, _, _, steps, _ = integrate(program, constants, starts, free, grid, control, out)

        # A model of the time taken, in microseconds: for the call, the steps and the output.
        per_step = 0.1 + 0.02 * (len(program.code) + 3 * n) * (1 + directions / 6)
        self.work += 20 + steps * per_step + 1e-3 * out.size * (4 + directions / 3)
        if status != OK:
            return None
        fill_outputs(program, constants, t, samples.inputs, out)
        return out

    def _step_control(self, program: Program, starts: np.ndarray, grid: TimeGrid) -> StepControl:
        samples = self.samples
        batches = math.ceil(len(samples.runs) / _RUNS_PER_BATCH)
        longest_step = program.longest_step(samples.span, len(samples.t) // batches)
        bends = len(grid.inputs.table) - 1
        max_steps = 1000 * batches + self.steps_per_sample * len(grid.t) + 2 * bends
        if program.may_pulse:  # It takes this many even where nothing happens.
            max_steps += math.ceil(len(samples.runs) * samples.span / longest_step)

        # Growth from a tiny start must be followed in relative terms, or the error outgrows it.
        least_scale = np.abs(starts).min(axis=0, where=starts != 0, initial=np.inf)
        np.minimum(least_scale, self._least_scale, out=least_scale)
        return StepControl(least_scale, self.tolerance, longest_step, max_steps)

    def _simulated(self, program: Program, at: Estimate, to_beat: float = math.inf) -> Estimate:
        """With its misfit and normal equations. `at` itself if it stops early, or is no better."""
        out = self.shoot_with_tangents(program, at)
        if out is None:
            return at
        n = len(program.variables)
        unknowns = n + len(program.constants)
        grams = np.zeros((len(at.segments), unknowns, unknowns + 1))
        scratch = np.empty(unknowns + 1 + n)
        misfit = normal_equations(
            out, self.samples.observed, self.samples.weights, at.segments,
            self.noise_floor, to_beat, scratch, grams,
        )  # fmt: skip
        if not misfit < to_beat:
            return at
        return Estimate(at.constants, at.segments, at.starts, misfit, out[:, :n].copy(), grams)

    def _gain_scale(self, estimate: Estimate) -> float:
        """Under the noise floor the misfit shrinks with the residual, so gains must be scaled."""
        resolution = (self.tolerance / self.noise_floor) ** 2
        return min(1.0, 2 * estimate.misfit / self.samples.observed.size + resolution)


def _damping_factor(gain: float, predicted_gain: float) -> float:
    """The better the linear model predicted a step's gain, the less damping the next one needs."""
    if gain > 0.6 * predicted_gain:
        return 0.1
    if gain > 0.2 * predicted_gain:
        return 0.5
    return 2.0


def tolerance_for_noise(samples: Samples, noise: float, finest: float = 1e-6) -> float:
    """An integrator's tolerance that keeps its error far under `noise`, a share of the variance."""
    if noise < 1e-9:
        return 2e-7
    # The integrator's error adds up with each cycle.
    time_constants = samples.span / samples.time_constant
    tolerance = 0.3 * np.sqrt(noise) / max(10, time_constants) ** 2
    return float(np.clip(tolerance, finest, 3e-5))
