"""The experiments as selection sees them: thinned, and with what is known of their variables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from physix.equations.tree import TIME
from physix.equations.units import has_dimension, is_angle, is_degrees
from physix.errors import InputError
from physix.numerics.noise_models import weighted_by_roughness
from physix.numerics.samples import Runs, Samples
from physix.numerics.trajectory import Trajectory
from physix.selection.description_length import FormCosts
from physix.selection.form_prior import FormPrior
from physix.signals.smoothing import measured_rates

MIN_SAMPLES = 8
# Beyond this, the square of a cubic term would overflow.
MAX_SIZE = 1e45
# Forms are chosen on about this many samples, or more where cycles need them, up to the limit.
# Constants are then fitted to them all.
_USUAL_SAMPLES, MAX_SAMPLES = 1250, 5000


@dataclass(frozen=True, eq=False)
class Dataset:
    trajectories: Sequence[Trajectory]
    units: Mapping[str, str] = field(default_factory=dict)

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
    def runs(self) -> Runs:
        return Runs.of(self.trajectories)

    @cached_property
    def thinned(self) -> Runs:
        """What every candidate is fitted to and weighed on."""
        total, kept = sum(len(run.t) for run in self.trajectories), []
        for run in self.trajectories:
            usual, most = (
                max(10 * MIN_SAMPLES, count * len(run.t) // total)
                for count in (_USUAL_SAMPLES, MAX_SAMPLES)
            )
            rows = run.thinning(usual=usual, most=most, beginning=True).rows
            # Even without a reading, the first row is where the run's start is stated.
            kept.append(run.rows(np.union1d([0], rows)))
        return self.runs if sum(len(run.t) for run in kept) == total else Runs(kept)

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

    def form_costs(self, samples: Samples) -> FormCosts:
        names, units = samples.variables, {x: unit for x, unit in self.units.items() if unit}
        rate_of = self.rate_of | {names[x]: names[v] for x, v in samples.rate_of.items()}
        curves = dict(zip(self.measured, self.samples.states.T, strict=True)) | {**samples.inputs}
        angles = {x for x, unit in units.items() if is_angle(unit)}
        dimensioned = {x for x, unit in units.items() if x != TIME and has_dimension(unit)}
        dimensioned |= {v for x, v in rate_of.items() if x in dimensioned | angles}
        return FormCosts(
            FormPrior(),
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
