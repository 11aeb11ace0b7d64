"""The runs in which a law is sought: checked and thinned, with what is known of each variable."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from physix.equations.tree import TIME
from physix.equations.units import has_dimension, is_angle, is_degrees
from physix.errors import InputError
from physix.numerics.noise_weights import weighted_by_roughness
from physix.numerics.runs import Runs
from physix.numerics.samples import Samples
from physix.numerics.trajectory import Trajectory
from physix.selection.free_forms.description_length import FormCosts
from physix.signals.rates import measured_rates

MIN_SAMPLES = 8
# Beyond this, the square of a cubic term would overflow.
MAX_SIZE = 1e45
# Forms are chosen on about this many samples, or more where cycles need them, up to the limit.
# Constants are then fitted to them all.
_USUAL_SAMPLES = 1250
_MOST_SAMPLES = 5000
_FEWEST_PER_RUN = 80


@dataclass(frozen=True, eq=False)
class Dataset:
    """Raises `InputError` if the runs do not belong together, or are too short."""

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
    def in_degrees(self) -> set[str]:
        """The quantities that are angles in degrees."""
        return {name for name, unit in self.units.items() if unit and is_degrees(unit)}

    @cached_property
    def runs(self) -> Runs:
        """With every sample."""
        return Runs.of(self.trajectories)

    @cached_property
    def thinned(self) -> Runs:
        """What every candidate is fitted to and scored on. Each run keeps its share of samples."""
        total = sum(len(run.t) for run in self.runs)
        thinned = []
        for run in self.runs:
            usual = max(_FEWEST_PER_RUN, _USUAL_SAMPLES * len(run.t) // total)
            most = max(_FEWEST_PER_RUN, _MOST_SAMPLES * len(run.t) // total)
            # With too many cycles for `most`, only the beginning of the run is kept.
            rows = run.thinning(usual=usual, most=most, beginning=True).rows
            # Even without a reading, the first row is where the run's start is stated.
            thinned.append(run.rows(np.union1d([0], rows)))
        keeps_all = sum(len(run.t) for run in thinned) == total
        return self.runs if keeps_all else Runs(thinned)

    @cached_property
    def samples(self) -> Samples:
        """The thinned runs' measured variables, weighted by their noise."""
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
        """For each measured variable whose slope is another measured variable, that other."""
        tables = [
            (run.t, np.column_stack([run.values[name] for name in self.measured]))
            for run in self.thinned
        ]
        return {self.measured[x]: self.measured[v] for x, v in measured_rates(tables).items()}

    @property
    def positions(self) -> list[str]:
        """The measured variables that are not the rate of another."""
        return [name for name in self.measured if name not in self.rate_of.values()]

    @property
    def may_hide_states(self) -> bool:
        """False if each run states a start for all that it measured: that is the whole state."""
        return not np.isfinite(self.samples.known_starts).all()

    def with_hidden_rates(self, rate_of: Mapping[str, str]) -> Samples:
        """`samples`, with a further column for each of these unmeasured rates of positions."""
        if not rate_of:
            return self.samples
        samples = Samples.of(self.thinned, (*self.measured, *rate_of.values()), rate_of)
        weights = np.pad(self.samples.weights, ((0, 0), (0, len(rate_of))))
        return replace(samples, weights=weights)

    def form_costs(self, samples: Samples) -> FormCosts:
        """The prior for free forms in the variables of `samples`, which may include hidden ones."""
        names = samples.variables
        rate_of = self.rate_of | {names[x]: names[v] for x, v in samples.rate_of.items()}
        curves = dict(zip(self.measured, self.samples.states.T, strict=True))
        curves |= samples.inputs

        units = {name: unit for name, unit in self.units.items() if unit}
        angles = {name for name, unit in units.items() if is_angle(unit)}
        dimensioned = {name for name, unit in units.items() if name != TIME and has_dimension(unit)}
        dimensioned |= {v for x, v in rate_of.items() if x in dimensioned | angles}
        return FormCosts(
            names,
            self.inputs,
            rate_of,
            hidden=frozenset(names) - set(self.measured),
            amounts=frozenset(name for name, curve in curves.items() if is_positive(curve)),
            dimensioned=frozenset(dimensioned),
            angles=frozenset(angles),
        )


def is_positive(curve: np.ndarray) -> bool:
    """For a smoothed curve, which may dip a little under zero where the quantity does not."""
    return bool(curve.min() > -0.02 * curve.max())
