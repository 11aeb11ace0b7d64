"""Several trajectories as one table, in the order of an equation's variables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.interpolate import BSpline

from physix.equations.equation import Equation
from physix.equations.tree import Name
from physix.numerics.integrate import Drive, bridged
from physix.numerics.program import Program
from physix.numerics.trajectory import Trajectory
from physix.signals.noise import is_noise
from physix.signals.smoothing import smooth

# A first segment lasts this many of the data's own time constants: under half a cycle.
_SEGMENT_TIME_CONSTANTS = 2.5
# A step this many times longer than those around it is a gap, where a smooth curve means nothing.
_GAP = 10
# A law that leaves this share of every variance has not told the data from noise.
_MOSTLY_NOISE = 0.5

NOISE_FLOOR = 1e-5
"""No data is taken to be more exact than this share of its spread."""


@dataclass(frozen=True, eq=False)
class Samples:
    variables: tuple[str, ...]
    t: np.ndarray
    observed: np.ndarray
    """Shape (samples, variables)."""
    weights: np.ndarray
    """Likewise. 0 where nothing was measured."""
    runs: np.ndarray
    """A row (first, end) for each trajectory."""
    known: np.ndarray
    """Each trajectory's exact start, with NaN where it must be found."""
    rate_of: Mapping[int, int]
    """The column of a position's rate, by the position's column."""
    inputs: Mapping[str, np.ndarray]
    """Each in the shape of `t`."""
    stated_noise: np.ndarray
    """The size that its sigma gives each variable's weighted residual. 0 where there is none."""
    _drives: dict[object, tuple[Drive, np.ndarray]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        trajectories: Sequence[Trajectory],
        variables: tuple[str, ...],
        rate_of: Mapping[str, str],
    ) -> Samples:
        """Weighted by each curve's spread, so that least squares maximises R², or by its sigma."""
        table = _stacked([(run.t, run.values) for run in trajectories], variables)
        measured = np.isfinite(table)
        ends = np.cumsum([0, *(len(run.t) for run in trajectories)])
        # A variable that hardly moves in one trajectory must not outweigh all the others.
        least = 0.01 * _spreads(table)
        spreads = [np.maximum(_spreads(table[a:b]), least) for a, b in pairwise(ends)]
        weights = measured / np.repeat(spreads, np.diff(ends), axis=0)
        sigma = _stacked([(run.t, run.sigma) for run in trajectories], variables)
        stated_noise = np.zeros(len(variables))
        for i in np.flatnonzero(((sigma > 0) | ~measured).all(axis=0) & measured.any(axis=0)):
            kept = measured[:, i]
            stated_noise[i] = np.median(weights[kept, i] * sigma[kept, i])
            weights[kept, i] = stated_noise[i] / sigma[kept, i]
        known = [[(run.initial or {}).get(v, np.nan) for v in variables] for run in trajectories]
        return cls(
            variables=variables,
            t=np.concatenate([run.t for run in trajectories]).astype(float),
            observed=np.where(measured, table, 0.0),
            weights=weights,
            runs=np.stack([ends[:-1], ends[1:]], axis=1),
            known=np.array(known, dtype=float),
            rate_of={variables.index(x): variables.index(v) for x, v in rate_of.items()},
            inputs={
                name: np.concatenate([bridged(run.t, run.inputs[name]) for run in trajectories])
                for name in trajectories[0].inputs
            },
            stated_noise=stated_noise,
        )

    @classmethod
    def under(cls, equation: Equation, trajectories: Sequence[Trajectory]) -> Samples:
        """With a column for each variable and each output, as the equation's program has."""
        # A variable that is measured under another name is better known than a hidden one.
        aliases = {
            formula.name: name
            for name, formula in equation.outputs.items()
            if isinstance(formula, Name) and formula.name in equation.variables
            if all(formula.name not in run.values for run in trajectories)
        }
        names = {name: variable for variable, name in aliases.items()}
        runs = [
            replace(
                run,
                values={names.get(x, x): y for x, y in run.values.items()},
                sigma={names.get(x, x): y for x, y in run.sigma.items()},
                initial={**(run.initial or {}), **dict.fromkeys(equation.outputs, 0.0)},
            )
            for run in trajectories
        ]
        return cls.of(runs, (*equation.variables, *equation.outputs), equation.rate_of)

    def drive(self, program: Program, constants: np.ndarray) -> tuple[Drive, np.ndarray]:
        """Its inputs for the kernel, and the piece of them that begins at each sample."""
        key = program.inputs, program.between, bool(program.delays)
        if program.delays or key not in self._drives:
            drive = Drive.of(program, constants, self.t, self.inputs, self.runs)
            self._drives[key] = drive, drive.find(self.run_of, self.t)
        return self._drives[key]

    def inputs_at(self, run: int, t: np.ndarray) -> dict[str, np.ndarray]:
        rows = slice(*self.runs[run])
        return {name: np.interp(t, self.t[rows], u[rows]) for name, u in self.inputs.items()}

    def inputs_in(self, rows: slice | np.ndarray) -> dict[str, np.ndarray]:
        return {name: u[rows] for name, u in self.inputs.items()}

    @cached_property
    def measured(self) -> list[int]:
        return [i for i, column in enumerate(self.weights.T) if column.any()]

    def hidden(self, equation: Equation) -> list[str]:
        """Its variables of which some run shows nothing, neither as a column nor as a slope."""
        firsts = self.runs[:, 0]
        seen = np.add.reduceat(self.weights, firsts).all(axis=0)
        for position, rate in [*self.rate_of.items()] * 2:  # Twice, for a rate's own rate.
            seen[rate] |= seen[position]
        return [x for x, is_seen in zip(equation.variables, seen, strict=False) if not is_seen]

    @cached_property
    def run_of(self) -> np.ndarray:
        """The trajectory that each sample belongs to."""
        return np.repeat(np.arange(len(self.runs)), self.runs[:, 1] - self.runs[:, 0])

    @cached_property
    def span(self) -> float:
        """The length of the longest trajectory."""
        return max(float(self.t[end - 1] - self.t[first]) for first, end in self.runs)

    @cached_property
    def curves(self) -> list[dict[int, BSpline]]:
        """For each trajectory, a smooth curve for each variable that is measured or is a rate."""
        curves = []
        for first, end in self.runs:
            t, found = self.t[first:end], {}
            for i in self.measured:
                y, weights = self.observed[first:end, i], self.weights[first:end, i]
                if len(np.unique(t[kept := weights > 0])) > 1:
                    found[i] = smooth(t[kept], y[kept], weights[kept])
            for position, rate in [*self.rate_of.items()] * 2:  # Twice, for a rate's own rate.
                if position in found and rate not in found and found[position].k:
                    found[rate] = found[position].derivative()
            curves.append(found)
        return curves

    def smoothed(self, run: int, t: np.ndarray, derivative: int = 0) -> np.ndarray:
        """Shape (len(t), variables), with NaN for a variable of which nothing is known."""
        states = np.full((len(t), len(self.variables)), np.nan)
        for i, curve in self.curves[run].items():
            # Before a variable's first reading and after its last, a spline would run wild.
            states[:, i] = curve(np.clip(t, curve.t[0], curve.t[-1]), derivative)
        return states

    @cached_property
    def states(self) -> np.ndarray:
        return np.concatenate([self.smoothed(r, self.t[a:b]) for r, (a, b) in enumerate(self.runs)])

    @cached_property
    def firsts(self) -> np.ndarray:
        """Each run's start: as it is known, or else measured, or else on the smooth curve."""
        rows = self.runs[:, 0]
        starts = np.where(self.weights[rows] > 0, self.observed[rows], np.nan)
        starts = np.where(np.isnan(self.known), starts, self.known)
        if np.isnan(starts).any():
            starts = np.where(np.isnan(starts), np.nan_to_num(self.states[rows]), starts)
        return starts

    @cached_property
    def slopes(self) -> np.ndarray:
        runs = enumerate(self.runs)
        return np.concatenate([self.smoothed(r, self.t[a:b], 1) for r, (a, b) in runs])

    @cached_property
    def middles(self) -> np.ndarray:
        return np.median(self.states, axis=0)

    @cached_property
    def spreads(self) -> np.ndarray:
        """How much each variable varies. NaN for one of which nothing is known."""
        spreads = np.full(len(self.variables), np.nan)
        for i in range(len(spreads)):
            if i in self.measured:
                spreads[i] = _spread(self.observed[self.weights[:, i] > 0, i])
            elif i in self.rate_of.values():
                finite = np.isfinite(self.states[:, i])
                spreads[i] = _spread(self.states[finite, i]) if finite.any() else np.nan
        return spreads

    @cached_property
    def time_constant(self) -> float:
        """The time in which the quickest variable moves by its spread: 1/ω for a sine."""
        relative = np.nan_to_num(self.slopes[:, self.measured] / self.spreads[self.measured])
        return 1 / max(float(np.sqrt((relative**2).mean(axis=0).max())), 1 / self.span)

    @cached_property
    def stretches(self) -> list[tuple[int, int]]:
        """The trajectories, cut at gaps."""
        stretches: list[tuple[int, int]] = []
        for first, end in self.runs:
            steps = np.diff(self.t[first:end])
            cuts = [
                first + i + 1
                for i in np.flatnonzero(steps > _GAP * np.median(steps))
                if steps[i] > _GAP * np.median(steps[max(0, i - 8) : i + 9]) > 0
            ]
            stretches += pairwise([first, *cuts, end])
        return stretches

    def short_segments(
        self, length: float = _SEGMENT_TIME_CONSTANTS, fewest: int = 5
    ) -> np.ndarray:
        """Rows (first, end) of pieces so short that even a poor law can follow each."""
        # Each needs more samples than it has unknowns, and more again to reveal a hidden rate.
        fewest += 3 * (len(self.measured) < len(self.variables))
        segments: list[tuple[int, int]] = []
        for first, end in self.stretches:
            pieces = (self.t[end - 1] - self.t[first]) / (length * self.time_constant)
            count = max(1, round(min(pieces, (end - first) // fewest)))
            segments += pairwise(np.linspace(first, end, count + 1).astype(int))
        return np.array(segments, dtype=np.int64)

    def residuals(self, predicted: np.ndarray) -> list[np.ndarray]:
        """The weighted residual of each measured variable."""
        weighted = self.weights * (self.observed - predicted)
        return [weighted[self.weights[:, i] > 0, i] for i in self.measured]

    def unexplained(self, predicted: np.ndarray) -> np.ndarray:
        """The share of each measured variable's variance, whatever the weights."""
        squares = np.where(self.weights > 0, (self.observed - predicted) / self.spreads, 0.0) ** 2
        counts = np.count_nonzero(self.weights, axis=0)
        return squares.sum(axis=0)[self.measured] / counts[self.measured]

    def noise_left(self, predicted: np.ndarray) -> np.ndarray:
        """The root mean square of each variable's weighted residual. 0 for one not measured."""
        squares = ((self.weights * (self.observed - predicted)) ** 2).sum(axis=0)
        return np.sqrt(squares / np.maximum(1, np.count_nonzero(self.weights, axis=0)))

    def by_noise(self, predicted: np.ndarray) -> Samples:
        """With a variable's weights in each trajectory scaled by how closely it is `predicted`."""
        squares = (self.weights * (self.observed - predicted)) ** 2
        counts = np.add.reduceat(self.weights > 0, self.runs[:, 0], dtype=float)
        overall = squares.sum(axis=0) / np.maximum(1, counts.sum(axis=0)) + 1e-300
        # Two samples' worth of the overall level keeps a short trajectory from seeming exact.
        each = (np.add.reduceat(squares, self.runs[:, 0]) + 2 * overall) / (counts + 2)
        factors = np.where(self.stated_noise, 1.0, np.sqrt(overall / each))
        return replace(self, weights=self.weights * factors[self.run_of])

    def only_noise_left(self, predicted: np.ndarray) -> bool:
        """Whether each weighted residual is noise, or lost in the integrator's own error.

        A variable may stand still beside the others, and then noise is all of its variance.
        """
        left = self.unexplained(predicted)
        if not left.min() < _MOSTLY_NOISE:
            return False
        residuals = zip(left, self.residuals(predicted), strict=True)
        return all(share < NOISE_FLOOR**2 or is_noise(residual) for share, residual in residuals)


class Runs(tuple[Trajectory, ...]):
    """Trajectories that keep their `Samples`, so that the fits to them share the smoothing."""

    @classmethod
    def of(cls, runs: Sequence[Trajectory]) -> Runs:
        return runs if isinstance(runs, cls) else cls(runs)

    @cached_property
    def _tables(self) -> dict[object, Samples]:
        return {}

    def samples_under(self, equation: Equation) -> Samples:
        outputs = [(y, isinstance(f, Name) and f.name) for y, f in equation.outputs.items()]
        key = (equation.variables, *outputs, *equation.rate_of.items())
        if key not in self._tables:
            self._tables[key] = Samples.under(equation, self)
        return self._tables[key]


def _stacked(
    runs: Sequence[tuple[np.ndarray, Mapping[str, np.ndarray]]], names: Sequence[str]
) -> np.ndarray:
    """A column for each name, with NaN for a run that lacks it."""
    tables = [np.stack([run.get(x, np.full(len(t), np.nan)) for x in names], 1) for t, run in runs]
    return np.concatenate(tables).astype(float)


def _spreads(table: np.ndarray) -> np.ndarray:
    return np.array([_spread(column[np.isfinite(column)]) for column in table.T])


def _spread(values: np.ndarray) -> float:
    size = float(np.abs(values).max(initial=0.0))
    if size == 0:
        return 1.0
    # A constant series is judged against its size.
    deviation = float(np.std(values / size))
    return size * (deviation if deviation > 1e-14 else 1.0)
