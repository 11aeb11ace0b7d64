"""Experiments as selection sees them, and fitting a candidate to them from a mere guess."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME
from physix.equations.units import has_dimension, is_angle, is_degrees
from physix.errors import InputError
from physix.numerics.initial_guess import Guesser
from physix.numerics.noise_models import NOISE_FLOOR, weighted_by_roughness
from physix.numerics.quick_fit import fit_trajectories
from physix.numerics.samples import Samples
from physix.numerics.shooting import Shooter
from physix.numerics.trajectory import Trajectory
from physix.selection.description_length import FormCosts
from physix.selection.pool import LONG, Candidate, Fit, Pool
from physix.selection.prior import Prior
from physix.signals.smoothing import measured_rates

MIN_SAMPLES = 8
# Beyond this, the square of a cubic term would overflow.
MAX_SIZE = 1e45
# Forms are chosen on about this many samples, or more where cycles need them, up to the limit.
# Constants are then fitted to them all.
_USUAL_SAMPLES, MAX_SAMPLES = 1250, 5000
# A law that follows noisy data takes a fraction of this many steps to a time constant.
_STEPS_A_TURN = 40
# The work allowed for the last descent, in the units of `Shooter.work`.
WORK_A_LAW = 1e5


@dataclass(frozen=True, eq=False)
class Evidence:
    trajectories: Sequence[Trajectory]
    units: Mapping[str, str] = field(default_factory=dict)
    prior: Prior = field(default_factory=Prior)

    def __post_init__(self) -> None:
        runs = self.trajectories
        if any(set(run.values) != set(self.measured) for run in runs):
            raise InputError("Every trajectory must hold the same variables.")
        if any(set(run.inputs) != set(self.inputs) for run in runs):
            raise InputError("Every trajectory must hold the same inputs.")
        if any(run.t[0] == run.t[-1] for run in runs):
            raise InputError("Every trajectory needs samples at different times.")
        if sum(len(np.unique(run.t)) for run in runs) < MIN_SAMPLES:
            raise InputError(f"The search needs at least {MIN_SAMPLES} samples at different times.")

    @property
    def measured(self) -> tuple[str, ...]:
        return tuple(self.trajectories[0].values)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.trajectories[0].inputs)

    @cached_property
    def degrees(self) -> set[str]:
        """The quantities that are angles in degrees."""
        return {x for x, unit in self.units.items() if unit and is_degrees(unit)}

    @cached_property
    def thinned(self) -> list[Trajectory]:
        total, kept = sum(len(run.t) for run in self.trajectories), []
        for run in self.trajectories:
            usual, most = (
                max(10 * MIN_SAMPLES, count * len(run.t) // total)
                for count in (_USUAL_SAMPLES, MAX_SAMPLES)
            )
            kept.append(run.rows(run.thinning(usual=usual, most=most, beginning=True).rows))
        return kept

    @cached_property
    def samples(self) -> Samples:
        """Of the measured variables alone."""
        samples = Samples.of(self.thinned, self.measured, {})
        for name, size in zip(("t", *self.measured), (samples.span, *samples.spreads), strict=True):
            if not 1 / MAX_SIZE < size < MAX_SIZE:
                raise InputError(
                    f"{name} varies by about {size:.0e}. The search takes {1 / MAX_SIZE:.0e} "
                    f"to {MAX_SIZE:.0e}, so change its unit."
                )
        return weighted_by_roughness(samples)

    @cached_property
    def rate_of(self) -> dict[str, str]:
        """For each measured variable whose slope is another, that other."""
        pairs = measured_rates([(run.t, self._table(run)) for run in self.thinned])
        return {self.measured[x]: self.measured[v] for x, v in pairs.items()}

    @property
    def may_hide_rates(self) -> bool:
        """An exact start that names no rate says that there is none."""
        return not np.isfinite(self.samples.known).all()

    @property
    def positions(self) -> list[str]:
        """The measured variables that are not rates."""
        return [x for x in self.measured if x not in self.rate_of.values()]

    def with_hidden(self, hidden: Sequence[str], rate_of: Mapping[str, str]) -> Samples:
        """With columns for `hidden` states, some of which may be rates."""
        if not hidden:
            return self.samples
        links = {x: v for x, v in rate_of.items() if v in hidden}
        samples = Samples.of(self.thinned, (*self.measured, *hidden), links)
        return replace(samples, weights=np.pad(self.samples.weights, ((0, 0), (0, len(hidden)))))

    def pool(self, samples: Samples, segments: np.ndarray, left: np.ndarray | None = None) -> Pool:
        """Empty, and no more exact than the share of the variance that is `left` warrants."""
        least = np.min(
            samples.unexplained(samples.states), initial=np.inf if left is None else left.min()
        )
        # The integrator's error has to stay far under the noise, and adds up with each cycle.
        turns = samples.span / samples.time_constant
        warranted = 0.3 * np.sqrt(least) / max(10, turns) ** 2
        finest = 3e-6 if len(samples.t) > LONG and least > 1e-5 else 1e-6
        tolerance = 2e-7 if least < 1e-9 else float(np.clip(warranted, finest, 3e-5))
        # With few steps to a sample, a stiff form is given up quickly.
        steps = 6 + 4000 // len(samples.t)
        if least > self.prior.clean:
            steps = min(steps, round(_STEPS_A_TURN * turns * len(samples.runs) / len(samples.t)))
        shooter = Shooter(samples, NOISE_FLOOR, tolerance, steps)
        return Pool(shooter, segments, self._form_costs(samples))

    def _form_costs(self, samples: Samples) -> FormCosts:
        names, units = samples.variables, {x: unit for x, unit in self.units.items() if unit}
        rate_of = self.rate_of | {names[x]: names[v] for x, v in samples.rate_of.items()}
        curves = dict(zip(self.measured, self.samples.states.T, strict=True)) | {**samples.inputs}
        angles = {x for x, unit in units.items() if is_angle(unit)}
        dimensioned = {x for x, unit in units.items() if x != TIME and has_dimension(unit)}
        dimensioned |= {v for x, v in rate_of.items() if x in dimensioned | angles}
        return FormCosts(
            self.prior,
            names,
            self.inputs,
            rate_of,
            hidden=frozenset(names) - set(self.measured),
            amounts=frozenset(x for x, y in curves.items() if is_positive(y)),
            dimensioned=frozenset(dimensioned),
            angles=frozenset(angles),
        )

    def _table(self, run: Trajectory) -> np.ndarray:
        return np.column_stack([run.values[x] for x in self.measured])


def is_positive(curve: np.ndarray) -> bool:
    return bool(curve.min() > -0.02 * curve.max())  # A smooth curve may dip a little under zero.


def add_candidate(candidate: Candidate, evidence: Evidence, pools: list[Pool]) -> Fit | None:
    """Add it to one of `pools`, or to a new one there, unless it cannot be simulated."""
    equation = candidate.equation
    if missing := [x for x in evidence.measured if x not in equation.variables]:
        raise InputError(f"The candidate {equation} has no law for {missing[0]}.")
    pool = next((p for p in pools if {*p.samples.variables} == {*equation.variables}), None)
    if pool is None:
        hidden = [x for x in equation.variables if x not in evidence.measured]
        samples = evidence.with_hidden(hidden, equation.rate_of)
        pool = evidence.pool(samples, samples.runs)
    rates, samples = dict(equation.items()), pool.samples
    ordered = Equation.of({x: rates[x] for x in samples.variables}, evidence.inputs)
    candidate = replace(candidate, equation=ordered, guess={**equation.stated, **candidate.guess})
    pool.shooter.limit = pool.shooter.work + WORK_A_LAW
    _from_many_starts(candidate, evidence, pool)
    if pool.fits and pool not in pools:
        pools.append(pool)
    return pool.fits.get(candidate)


def regressed(equation: Equation, samples: Samples, guess: Mapping[str, float]) -> dict[str, float]:
    """Constants of plausible size, with those that enter linearly fitted to the samples' slopes."""
    guesser, names = Guesser(equation, samples), equation.constants
    likeliest = guesser.draw(0.0) | dict(guess)
    values = guesser.regress(np.array([likeliest[name] for name in names]))[1]
    return dict(zip(names, values.tolist(), strict=True))


def _from_many_starts(candidate: Candidate, evidence: Evidence, pool: Pool) -> None:
    law = fit_trajectories(candidate.equation, evidence.thinned, guess=candidate.guess)
    starts = np.array([list(initial.values()) for initial in law.initials])
    if len(pool.segments) > len(starts):  # Chaos keeps this pool's segments short.
        starts = pool.best.estimate.starts
    pool.attempt(candidate, law.params, starts, to_the_end=True)
