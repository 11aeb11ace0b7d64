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
from physix.numerics.law import CHAOTIC, NOT_CONVERGED, NOT_SIMULATED, POOR, Law, simulated_law
from physix.numerics.multistart import is_as_good
from physix.numerics.noise_models import CONSTANT, with_noise_model
from physix.numerics.program import Program, compile_equation
from physix.numerics.samples import Runs, Samples
from physix.numerics.shooting import CHAOTIC_GROWTH, Estimate, Shooter, is_chaotic
from physix.numerics.simulation import Simulation
from physix.numerics.trajectory import Trajectory
from physix.numerics.uncertainty import uncertainty

Values = Mapping[str, float]

# Standard errors by which a second, equally good fit must differ to be reported.
_TWIN_DISTANCE = 6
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
    """`equation` with `held` filled in. Constants of each run are variables in it."""
    estimate: Estimate
    equally_good: Sequence[Estimate] = ()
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
        """At exactly these starts and constants, one set for each run."""
        free = equation.filled(held or {})
        form = with_per_run(free, [name for name in free.constants if name in per_run])
        program = compile_equation(form)
        shooter = Shooter(Runs.of(runs).samples_under(form), implicit=True)
        given = Estimate.named(program, shooter.samples.runs, unknowns)
        with np.errstate(all="ignore"):
            return cls(equation, held or {}, shooter, program, shooter.evaluate(program, given))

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
        first = unknowns_of(self)[0]
        return {name: first[name] for name in self.equation.constants}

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
        return self.ok and self.samples.only_noise_left(self.estimate.predicted)

    @property
    def predicted(self) -> np.ndarray:
        """Shape (samples, columns), with the rows and columns of `samples`."""
        return self.estimate.predicted

    @property
    def explained(self) -> float:
        """Nearly `match`, but from the fit's own curves, with no new simulation."""
        return 1 - float(self.samples.unexplained(self.predicted).mean()) if self.ok else 0.0

    @cached_property
    def jacobian(self) -> np.ndarray | None:
        """The slopes of `predicted`: by the start of a sample's own run, then by the constants."""
        with np.errstate(all="ignore"):
            out = self.shooter.tangents(self.program, self.estimate)
        count, n = self.samples.observed.shape
        return None if out is None else out[:, n:].reshape(count, n, -1)

    @cached_property
    def without_errors(self) -> Law:
        """As a `Law`, before the slower work on its uncertainty."""
        params = {**self.held, **self.estimate.by_name(self.program)[0]}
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
                at_bounds=self._at_bounds(law),
                twin=self._twin(law),
                excess=self._excess(),
            )

    def with_errors(self) -> Law:
        """`without_errors`, with the covariance of its unknowns."""
        with np.errstate(all="ignore"):
            found = uncertainty(self.shooter, self.program, self.estimate)
        if found is None:
            return self.without_errors
        names = self.equation.constants
        # Each run's own constants are judged run by run, in `Law.undetermined_in`.
        shared = [name for name in names if name not in self.per_run or len(self.curves) == 1]
        return replace(
            self.without_errors,
            errors=found.errors(names),
            inseparable=found.inseparable(shared),
            uncertainty=found,
        )

    def _status(self, law: Law) -> str:
        if law.ok and not self.converged:
            return NOT_CONVERGED
        is_lost = law.status == POOR and not self.ok
        if is_lost and is_chaotic(self.shooter, self.program, self.estimate, CHAOTIC_GROWTH):
            return CHAOTIC
        return law.status

    def _at_bounds(self, law: Law) -> tuple[str, ...]:
        def reaches(name: str, ends: tuple[float, float]) -> bool:
            return any(value in ends for value in law.per_run.get(name, [law.params[name]]))

        fitted = law.params.keys() - self.held.keys()
        return tuple(c for c, ends in self.bounds.items() if c in fitted and reaches(c, ends))

    def _excess(self) -> float:
        if not self.ok:
            return 1.0
        # Second differences take out a smooth misfit, and leave six times the white noise.
        ratios = [
            np.mean(residual**2) / (np.mean(np.diff(residual, 2) ** 2) / 6 + _LEAST_NOISE)
            for residual in self.samples.residuals(self.estimate.predicted)
        ]
        return float(np.sqrt(max(1.0, *ratios)))

    def _twin(self, law: Law) -> dict[str, float]:
        """The constants in which an equally good fit lies far outside the errors of `law`."""
        if not law.ok:
            return {}
        for other in (*self._swapped(list(law.errors)), *self.equally_good):
            values = other.by_name(self.program)[0]
            apart = {
                name: values[name]
                for name, error in law.errors.items()
                if not math.isclose(
                    abs(values[name]),
                    abs(law.params[name]),
                    rel_tol=0.05,
                    abs_tol=_TWIN_DISTANCE * error,
                )
            }
            if apart:
                return apart
        return {}

    def _swapped(self, names: Sequence[str]) -> Iterator[Estimate]:
        """The fits that are as good with the values of two of `names` exchanged."""
        best = self.shooter.evaluate(self.program, self.estimate)
        unknowns = self.estimate.by_name(self.program)
        for a, b in islice(combinations(names, 2), _MOST_SWAPS):
            exchanged = [run | {a: run[b], b: run[a]} for run in unknowns]
            trial = Estimate.named(self.program, self.estimate.segments, exchanged)
            trial = self.shooter.evaluate(self.program, trial)
            if is_as_good(trial, best):
                yield trial

    def without_runaways(self) -> Fit:
        """If it cannot be simulated, with each constant as many decades smaller as fits as well.

        A rate that is too quick for the samples to show may run off beyond the simulator's reach.
        """
        if not self.ok or self.without_errors.status != NOT_SIMULATED:
            return self
        best = current = self.shooter.evaluate(self.program, self.estimate)
        for factors in 0.1 ** np.eye(len(self.program.constants)):
            for _ in range(_MOST_DECADES):
                smaller = replace(current, constants=current.constants * factors)
                smaller = self.shooter.evaluate(self.program, smaller)
                if not is_as_good(smaller, best):
                    break
                current = smaller
        return replace(self, estimate=current)


def unknowns_of(fitted: Law | Fit) -> list[dict[str, float]]:
    """Each run's start and constants."""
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
    held = {name: law.params[name] for name in law.held}
    with np.errstate(all="ignore"):
        weighted = with_noise_model(runs, law.curves, law.noise_model)
    fit = Fit.at(law.equation, weighted, unknowns_of(law), held, law.per_run)
    return law.with_errors_of(fit.with_errors())
