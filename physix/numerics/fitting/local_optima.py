"""The two sources of starts for a multistart search, each followed to its local optimum.

Gradient matching, on the slopes of a spline through the data, leads straight to most constants.
Slopes are missing for a hidden state, and mislead where rates lie decades apart. So constants are
also drawn at random over several decades, and then fitted on a logarithmic scale.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import cycle

import numpy as np

from physix.equations.equation import Equation
from physix.numerics.fitting.continuation import (
    fit_from_traced_start,
    fit_growing_horizon,
    lengthen_segments,
)
from physix.numerics.fitting.initial_guess import Guesser
from physix.numerics.fitting.linearity import linear_unknowns
from physix.numerics.fitting.shooting import Estimate, Shooter, best_of
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.integration.program import Program
from physix.numerics.samples import Samples

# The standard deviations of the logarithms of drawn constants, in turn.
_LOG_DEVIATIONS = (0.5, 1.0, 2.0, 3.0, 1.0)


class LocalOptima:
    """Each source yields one optimum for each start. Its work is added to that of `shooter`."""

    def __init__(self, shooter: Shooter, form: Equation, guess: Mapping[str, float]) -> None:
        self.shooter = shooter
        self.samples = shooter.samples
        self.form = form
        self.program = compile_equation(form)
        self.guess = guess
        self.guesser = Guesser(form, self.samples)
        self.found_chaos = False
        """If so, the last optimum holds constants that were fitted on short segments."""

    def from_slopes(self, effort: float) -> Iterator[Estimate]:
        """Multiple shooting from the guesser's starts, on segments that are then joined."""
        shooter = self.shooter
        samples = self.samples
        has_hidden_state = self.guesser.has_hidden_state
        segments = samples.runs if has_hidden_state else samples.short_segments()
        states = samples.states[segments[:, 0]]
        reached: list[Estimate] = []
        for values in self.guesser.starts(self.guess, effort):
            shooter.work += self.guesser.take_work()
            constants = np.array([values[name] for name in self.program.constants])
            hidden = [values.get(name, 0.0) for name in samples.variables]
            start = Estimate(constants, segments, np.where(np.isnan(states), hidden, states))
            if has_hidden_state:
                start = self._with_linear_unknowns_solved(start)
                yield fit_growing_horizon(shooter, self.program, start, share=0.25)
                continue

            short = shooter.minimise(self.program, start, iterations=25)
            if not short.ok or any(_is_same_optimum(short, earlier) for earlier in reached):
                # There is nothing new to lengthen, so this start counts as one that failed.
                yield Estimate(constants, samples.runs, samples.first_states)
                continue
            reached.append(short)
            yield self._on_whole_runs(short)

    def _on_whole_runs(self, short: Estimate) -> Estimate:
        whole, self.found_chaos = lengthen_segments(self.shooter, self.program, short)
        if self.found_chaos or len(short.segments) == len(self.samples.runs):
            return whole
        if whole.ok and self.samples.only_noise_left(whole.predicted):
            return whole
        return best_of(whole, fit_from_traced_start(self.shooter, self.form, short))

    def from_random_draws(self) -> Iterator[Estimate]:
        """Endless. Four strategies take turns, since each fails on other laws."""
        shooter = self.shooter
        program = self.program
        is_amount = _never_negative(self.samples)
        # The first share of each run that is fitted. None stands for multiple shooting.
        first_horizons = cycle((1.0, 0.4, None, 0.1))
        for number, (horizon, deviation) in enumerate(zip(first_horizons, cycle(_LOG_DEVIATIONS))):
            values = self.guesser.draw(deviation, may_be_negative=False)
            if number % 3 == 0:
                values |= self.guess
            constants = np.array([values[name] for name in program.constants])
            starts = _drawn_starts(self.samples, values, is_amount, self.guesser.random)
            start = Estimate(constants, self.samples.runs, starts)
            start = self._with_linear_unknowns_solved(start)

            if horizon is None:
                rough = _fit_in_segments(shooter, program, start)
            else:
                logarithmic = replace(on_log_scale(shooter, program, is_amount), tolerance=1e-5)
                if horizon < 1:
                    start = fit_growing_horizon(logarithmic, program, start, share=horizon)
                rough = logarithmic.minimise(program, start, iterations=60, min_gain=0.01)
                shooter.work = logarithmic.work
            yield shooter.minimise(program, rough, iterations=15)

    def _with_linear_unknowns_solved(self, start: Estimate) -> Estimate:
        """Variable projection: one Gauss-Newton step is exact for unknowns that act linearly."""
        linear = linear_unknowns(self.form)
        if not linear:
            return start
        moving = np.isin((*self.program.variables, *self.program.constants), linear)
        projecting = replace(self.shooter, stepper=replace(self.shooter.stepper, moving=moving))
        solved = projecting.minimise(self.program, start, iterations=1)
        self.shooter.work = projecting.work
        return solved


def on_log_scale(shooter: Shooter, program: Program, variables: np.ndarray) -> Shooter:
    """A copy that moves the constants by ratios, and also the starts that `variables` marks."""
    by_ratio = np.append(variables, np.ones(len(program.constants), bool))
    return replace(shooter, stepper=replace(shooter.stepper, by_ratio=by_ratio))


def _is_same_optimum(estimate: Estimate, earlier: Estimate) -> bool:
    same_signs = (np.sign(estimate.constants) == np.sign(earlier.constants)).all()
    return bool(same_signs and abs(estimate.misfit - earlier.misfit) <= 1e-3 * earlier.misfit)


def _never_negative(samples: Samples) -> np.ndarray:
    """Which variables are amounts, as far as the noise lets the data show."""
    is_amount = samples.observed.min(axis=0) >= -0.2 * samples.observed.max(axis=0)
    is_amount[list(samples.rate_of.values())] = False
    return is_amount


def _drawn_starts(
    samples: Samples, sizes: Mapping[str, float], is_amount: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """As measured, but an amount that is hidden or lost in the noise may be decades smaller."""
    firsts = samples.runs[:, 0]
    starts = np.where(samples.weights[firsts] > 0, samples.observed[firsts], samples.states[firsts])
    reductions = 10 ** -random.uniform(0, 4, len(is_amount))

    hidden = np.array([sizes.get(name, 0.0) for name in samples.variables])
    hidden *= np.where(random.random(len(is_amount)) < 0.5, reductions, 1.0)
    noise_level = 0.03 * samples.observed.max(axis=0)
    starts = np.where(is_amount & (starts < noise_level), noise_level * reductions, starts)
    return np.where(np.isnan(starts), hidden, starts)


def _fit_in_segments(shooter: Shooter, program: Program, start: Estimate) -> Estimate:
    """Multiple shooting, where a hidden state begins each segment at its value in `start`."""
    samples = shooter.samples
    segments = samples.short_segments(time_constants=6, fewest_samples=3 * len(samples.variables))
    firsts = segments[:, 0]
    states = samples.states[firsts]
    states = np.where(np.isnan(states), start.starts[samples.run_of[firsts]], states)
    short = shooter.minimise(program, Estimate(start.constants, segments, states), min_gain=0.01)
    whole, _ = lengthen_segments(shooter, program, short)
    return whole
