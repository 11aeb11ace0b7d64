"""The search for a fit's best optimum: local fits from many starts, and when to stop.

The starts come from the two sources in `local_optima.py`, in turn. The search ends once a fit
leaves only noise, or several starts agree on the best fit, or the work is spent.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Call, Name, names_in, walk
from physix.numerics.fitting.budgets import NEAREST, QUICK, THOROUGH, WORK_PER_SAMPLE
from physix.numerics.fitting.local_optima import LocalOptima
from physix.numerics.fitting.shooting import Estimate, Shooter
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.samples import Samples

# So many starts are tried even if they overrun the allowance, up to this many times.
_FEWEST_STARTS = 3
_MOST_STARTS = 200
# Real data never leaves only noise. The best fit is then trusted once this many starts have ended
# at it, and this share of a thorough fit's work or starts is spent.
_AGREEING_STARTS = 4
_LEAST_SHARE_SPENT = 0.15
# Where a second, equally good fit may exist, this share is spent on looking for it.
_SHARE_FOR_TWINS = 0.05
# No other optimum is sought where every state is seen and no more of its variance is left.
_NEGLIGIBLE_MISFIT = 1e-4
SOLVER_ERROR = 1e-9
"""This share of the variance is only the integrator's error."""
# Where a switching time and a dead time are first looked for, as shares of the recording.
_SWITCH_SHARES = np.linspace(0.05, 0.95, 10)
_DELAY_SHARES = np.geomspace(0.003, 0.4, 8)


def best_optima(
    shooter: Shooter,
    form: Equation,
    guess: Mapping[str, float],
    start: Estimate | None,
    budget: float,
) -> list[Estimate]:
    """The best optimum that was found, and then any others as good.

    Among equals, fewer negative constants lead, and then the nearest to `guess`. An optimum that is
    not `ok` holds the constants of a chaotic motion, or of a form that cannot be simulated.
    """
    if start is not None and budget == NEAREST:
        return [start]
    samples = shooter.samples
    guess = {name: guess[name] for name in form.constants if name in guess}
    if start is None and len(guess) == len(form.constants):
        start = Estimate(np.array([*guess.values()], float), samples.runs, samples.first_states)

    allowance = budget + min(budget / QUICK, 1.0) * WORK_PER_SAMPLE * len(samples.t)
    search = _Multistart(shooter, form, guess, allowance)
    if start is not None:
        search.keep(shooter.minimise(search.program, start, iterations=12))
    if not search.is_finished():
        search.run()
    return search.best_and_equals()


def is_as_good(estimate: Estimate, best: Estimate) -> bool:
    """To within about half a nat, which the data cannot tell apart."""
    sample_count = len(best.predicted) or 1
    return estimate.misfit < best.misfit * (1 + 1 / sample_count) + SOLVER_ERROR * sample_count


class _Multistart:
    def __init__(
        self, shooter: Shooter, form: Equation, guess: Mapping[str, float], allowance: float
    ) -> None:
        self.shooter = shooter
        self.samples = shooter.samples
        self.form = form
        self.program = compile_equation(form)
        self.guess = guess
        self.allowance = allowance
        self.optima: list[Estimate] = []
        constants = np.array([guess.get(name, 1.0) for name in form.constants])
        self.best = Estimate(constants, self.samples.runs, self.samples.first_states)
        self._work_before = shooter.work

    @property
    def work(self) -> float:
        return self.shooter.work - self._work_before

    def keep(self, optimum: Estimate) -> None:
        self.optima.append(optimum)
        # A gain under half a nat may only be the same fit, with a phase shifted by a whole cycle.
        if optimum.misfit < self.best.misfit * (1 - 1 / len(self.samples.t)):
            self.best = optimum

    def run(self) -> None:
        sources = LocalOptima(self.shooter, self.form, self._with_event_times(self.guess))
        from_slopes = sources.from_slopes(effort=1.0 if self.allowance >= QUICK else 0.25)
        from_draws = sources.from_random_draws()
        work_per_start = max(self.allowance / 10, min(self.allowance, QUICK), QUICK / 10)
        for number in range(1, _MOST_STARTS + 1):
            self.shooter.work_limit = self.shooter.work + work_per_start
            optimum = next(from_slopes, None) if number % 2 else None
            optimum = optimum or next(from_draws)
            if sources.found_chaos:
                self.best = optimum
                self.optima = []
                break
            self.keep(optimum)
            overrun = _FEWEST_STARTS if number < _FEWEST_STARTS else 1
            if self.is_finished() or self.work > overrun * self.allowance:
                break
        self.shooter.work_limit = np.inf

    def is_finished(self) -> bool:
        best = self.best
        if not best.ok:
            return False
        is_thorough = self.allowance >= THOROUGH
        share_spent = max(self.work / THOROUGH, len(self.optima) / _MOST_STARTS)
        has_hidden_state = bool(self.samples.hidden(self.form))
        unexplained = self.samples.unexplained(best.predicted).max()
        is_close = not has_hidden_state and unexplained < _NEGLIGIBLE_MISFIT

        if (is_close and is_thorough) or self.samples.only_noise_left(best.predicted):
            if not is_thorough:
                return True
            # Other signs may give the same curve, as they do for a logistic on a baseline.
            may_have_twin = has_hidden_state or self._negatives(self.best_and_equals()[0]) > 0
            return not may_have_twin or share_spent > _SHARE_FOR_TWINS

        agreeing = sum(optimum.misfit <= 1.01 * best.misfit for optimum in self.optima)
        if self.allowance < QUICK:
            return agreeing >= _FEWEST_STARTS
        return share_spent > _LEAST_SHARE_SPENT and agreeing >= _AGREEING_STARTS

    def best_and_equals(self) -> list[Estimate]:
        guessed = np.array([self.guess.get(name, np.nan) for name in self.program.constants])

        def distance_from_guess(estimate: Estimate) -> float:
            """Rounded, so that the same fit found again is no nearer."""
            values = estimate.constants
            return round(np.nansum(abs(values - guessed) / (abs(values) + abs(guessed))), 1)

        equals = [optimum for optimum in self.optima if is_as_good(optimum, self.best)]
        if not equals:
            return [self.best]
        fewest = min(map(self._negatives, equals))
        physical = [optimum for optimum in equals if self._negatives(optimum) == fewest]
        return sorted(physical, key=distance_from_guess)

    def _negatives(self, estimate: Estimate) -> int:
        """How many constants are negative, of those that were not guessed to be."""
        values = zip(self.program.constants, estimate.constants, strict=True)
        return sum(value < 0 for name, value in values if self.guess.get(name, 1.0) > 0)

    def _with_event_times(self, guess: Mapping[str, float]) -> Mapping[str, float]:
        """With each switching time and dead time from a scan, since no gradient leads to them."""
        grids = _event_grids(self.form, self.samples)
        grids = {name: grid for name, grid in grids.items() if name not in guess}
        # Several switches begin spread out, in the order in which they are written.
        best_times = {
            name: grid[len(grid) * place // (len(grids) + 1)]
            for place, (name, grid) in enumerate(grids.items(), 1)
        }
        best_values = dict(guess)
        best_misfit = np.inf

        stepper = self.shooter.stepper
        unknowns = (*self.program.variables, *self.program.constants)
        for name, grid in grids.items():
            for time in stepper.within_bounds(unknowns.index(name), grid):
                times = best_times | {name: time}
                form = self.form.filled(times)
                others = [i for i, unknown in enumerate(unknowns) if unknown not in times]
                shooter = replace(self.shooter, stepper=stepper.only(others), work=0.0)
                optimum = best_optima(shooter, form, guess, None, QUICK / 20)[0]
                if optimum.misfit < best_misfit:
                    best_misfit = optimum.misfit
                    best_times = times
                    best_values = optimum.by_name(compile_equation(form))[0] | times
        return {name: best_values[name] for name in self.form.constants if name in best_values}


def _event_grids(form: Equation, samples: Samples) -> dict[str, np.ndarray]:
    """The values to try for each constant that is a switching time or a dead time."""
    added_to_time = [
        name
        for side in form.sides
        for node in walk(side)
        if isinstance(node, Call) and node.function in ("+", "-") and Name(TIME) in node.arguments
        for name in names_in(node)
    ]
    grids = dict.fromkeys(added_to_time, samples.t.min() + samples.span * _SWITCH_SHARES)
    grids |= dict.fromkeys(names_in(*form.delays.values()), samples.span * _DELAY_SHARES)
    return {name: grid for name, grid in grids.items() if name in form.constants}
