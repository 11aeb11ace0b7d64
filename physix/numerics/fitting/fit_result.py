"""What the fitter returns: an optimum, with its curves and Jacobian, and the `Law` that it is."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, islice

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Number
from physix.numerics.fitting.continuation import CHAOTIC_GROWTH, is_chaotic
from physix.numerics.fitting.multistart import is_as_good
from physix.numerics.fitting.shooting import Estimate, Shooter
from physix.numerics.fitting.standard_errors import estimate_uncertainty
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.integration.program import Program
from physix.numerics.law import CHAOTIC, NOT_CONVERGED, NOT_SIMULATED, POOR, Law
from physix.numerics.noise_models import CONSTANT, with_noise_model
from physix.numerics.runs import Runs
from physix.numerics.samples import Samples
from physix.numerics.simulated_law import simulated_law
from physix.numerics.simulation import Simulation
from physix.numerics.trajectory import Trajectory

Values = Mapping[str, float]

# A second, equally good fit is reported if a constant differs by so many standard errors.
_TWIN_DISTANCE = 6
# In search of one, at most so many pairs of constants exchange their values.
_MOST_SWAPS = 28
_MOST_DECADES = 30
# No data is taken to have less than this share of its variance as noise.
_LEAST_NOISE = 1e-8


@dataclass(frozen=True, eq=False)
class Fit:
    """Curves, Jacobian and errors are worked out when they are first asked for."""

    equation: Equation
    held: Values
    shooter: Shooter
    program: Program
    """Of `equation` with `held` filled in. Constants of each run are variables in it."""
    estimate: Estimate
    equally_good: Sequence[Estimate] = ()
    """Other optima that the multistart search met."""
    converged: bool = True
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    noise_model: str = CONSTANT

    @classmethod
    def at(
        cls,
        equation: Equation,
        runs: Sequence[Trajectory],
        unknowns: Sequence[Values],
        held: Values | None = None,
        per_run: Collection[str] = (),
    ) -> Fit:
        """With no fitting: at exactly these starts and constants, one set for each run."""
        held = held or {}
        free = equation.filled(held)
        form = with_per_run(free, [name for name in free.constants if name in per_run])
        program = compile_equation(form)
        shooter = Shooter(Runs.of(runs).samples_for(form), allows_stiff=True)
        given = Estimate.from_names(program, shooter.samples.runs, unknowns)
        with np.errstate(all="ignore"):
            return cls(equation, held, shooter, program, shooter.evaluate(program, given))

    @property
    def samples(self) -> Samples:
        return self.shooter.samples

    @property
    def ok(self) -> bool:
        """Whether every run could be simulated to its end."""
        return self.estimate.ok

    @property
    def params(self) -> dict[str, float]:
        """Those of the first run, where runs differ."""
        first_run = unknowns_of(self)[0]
        return {name: first_run[name] for name in self.equation.constants}

    @property
    def per_run(self) -> tuple[str, ...]:
        return tuple(name for name in self.equation.constants if name in self.program.variables)

    @property
    def match(self) -> float:
        return self.without_errors.match

    @property
    def curves(self) -> tuple[Simulation, ...]:
        return self.without_errors.curves

    @property
    def only_noise_left(self) -> bool:
        return self.ok and self.samples.only_noise_left(self.predicted)

    @property
    def predicted(self) -> np.ndarray:
        """With the rows and columns of `samples`."""
        return self.estimate.predicted

    @property
    def explained(self) -> float:
        """Nearly `match`, but from the fit's own curves, with no new simulation."""
        if not self.ok:
            return 0.0
        return 1 - float(self.samples.unexplained(self.predicted).mean())

    @cached_property
    def jacobian(self) -> np.ndarray | None:
        """Of `predicted`, with shape (samples, variables, unknowns). None if the simulation fails.

        The unknowns are the start of a sample's own run, and then the constants.
        """
        with np.errstate(all="ignore"):
            out = self.shooter.shoot_with_tangents(self.program, self.estimate)
        if out is None:
            return None
        sample_count, n = self.samples.observed.shape
        return out[:, n:].reshape(sample_count, n, -1)

    @cached_property
    def without_errors(self) -> Law:
        """As a `Law`, before the slower work on its uncertainty."""
        params = unknowns_of(self)[0]
        with np.errstate(all="ignore"):
            law = simulated_law(self.equation, params, self.samples, self.estimate.starts)
        return replace(law, held=tuple(self.held), noise_model=self.noise_model)

    @cached_property
    def law(self) -> Law:
        """With errors, and all that a reader of its constants should know."""
        with np.errstate(all="ignore"):
            law = self.with_errors()
            return replace(
                law,
                status=self._status(law),
                at_bounds=self._constants_at_bounds(law),
                twin=self._twin(law),
                excess=self._excess_over_noise(),
            )

    def with_errors(self) -> Law:
        """`without_errors`, with the covariance of its unknowns."""
        with np.errstate(all="ignore"):
            uncertainty = estimate_uncertainty(self.shooter, self.program, self.estimate)
        if uncertainty is None:
            return self.without_errors
        names = self.equation.constants
        # Each run's own constants are judged run by run, in `Law.undetermined_in`.
        shared = [name for name in names if name not in self.per_run or len(self.curves) == 1]
        return replace(
            self.without_errors,
            errors=uncertainty.errors(names),
            inseparable=uncertainty.inseparable(shared),
            uncertainty=uncertainty,
        )

    def without_runaways(self) -> Fit:
        """If it cannot be simulated, with each constant as many decades smaller as fits as well.

        A rate that is too quick for the samples to show may grow beyond the simulator's reach.
        """
        if not self.ok or self.without_errors.status != NOT_SIMULATED:
            return self
        best = self.shooter.evaluate(self.program, self.estimate)
        current = best
        for i in range(len(self.program.constants)):
            for _ in range(_MOST_DECADES):
                constants = current.constants.copy()
                constants[i] *= 0.1
                smaller = self.shooter.evaluate(self.program, replace(current, constants=constants))
                if not is_as_good(smaller, best):
                    break
                current = smaller
        return replace(self, estimate=current)

    def _status(self, law: Law) -> str:
        if law.ok and not self.converged:
            return NOT_CONVERGED
        has_lost_the_data = law.status == POOR and not self.ok
        if has_lost_the_data and is_chaotic(
            self.shooter, self.program, self.estimate, CHAOTIC_GROWTH
        ):
            return CHAOTIC
        return law.status

    def _constants_at_bounds(self, law: Law) -> tuple[str, ...]:
        names = []
        for name, ends in self.bounds.items():
            if name not in law.params or name in self.held:
                continue
            values = law.per_run.get(name, [law.params[name]])
            if any(value in ends for value in values):
                names.append(name)
        return tuple(names)

    def _excess_over_noise(self) -> float:
        """See `Law.excess`."""
        if not self.ok:
            return 1.0
        ratios = []
        for residual in self.samples.residuals(self.predicted):
            # Second differences take out a smooth misfit, and leave six times the white noise.
            white_noise = np.mean(np.diff(residual, 2) ** 2) / 6
            ratios.append(np.mean(residual**2) / (white_noise + _LEAST_NOISE))
        return float(np.sqrt(max(1.0, *ratios)))

    def _twin(self, law: Law) -> dict[str, float]:
        """The constants in which an equally good fit lies far outside the errors of `law`."""
        if not law.ok:
            return {}
        for other in (*self._equally_good_swaps(list(law.errors)), *self.equally_good):
            values = other.by_name(self.program)[0]
            far_apart = {
                name: values[name]
                for name, error in law.errors.items()
                if not math.isclose(
                    abs(values[name]),
                    abs(law.params[name]),
                    rel_tol=0.05,
                    abs_tol=_TWIN_DISTANCE * error,
                )
            }
            if far_apart:
                return far_apart
        return {}

    def _equally_good_swaps(self, names: Sequence[str]) -> Iterator[Estimate]:
        """The fits that are as good with the values of two of `names` exchanged."""
        best = self.shooter.evaluate(self.program, self.estimate)
        unknowns = self.estimate.by_name(self.program)
        for a, b in islice(combinations(names, 2), _MOST_SWAPS):
            swapped = [run | {a: run[b], b: run[a]} for run in unknowns]
            trial = Estimate.from_names(self.program, self.estimate.segments, swapped)
            trial = self.shooter.evaluate(self.program, trial)
            if is_as_good(trial, best):
                yield trial


def unknowns_of(fitted: Law | Fit) -> list[dict[str, float]]:
    """Each run's start and constants, by name."""
    if isinstance(fitted, Fit):
        return [{**fitted.held, **run} for run in fitted.estimate.by_name(fitted.program)]
    return [{**start, **fitted.params_of(run)} for run, start in enumerate(fitted.initials)]


def with_per_run(form: Equation, names: Sequence[str]) -> Equation:
    """With those constants as variables that never change, and so part of each run's start."""
    if not names:
        return form
    rates = (*form.rates, *[Number(0.0)] * len(names))
    return replace(form, variables=(*form.variables, *names), rates=rates)


def with_errors(law: Law, runs: Sequence[Trajectory]) -> Law:
    """`law`, with the errors that these samples give at exactly its constants and starts."""
    with np.errstate(all="ignore"):
        weighted = with_noise_model(runs, law.curves, law.noise_model)
    fit = Fit.at(law.equation, weighted, unknowns_of(law), law.held_values, law.per_run)
    return law.with_errors_of(fit.with_errors())
