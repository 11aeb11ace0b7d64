"""Several runs stacked into one table of values and weights, as the fitter takes them.

The columns are in the order of an equation's variables. The table also offers what fits need to
know of the data before there is a law: a smoothing spline, its slopes, and the data's time scale.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.interpolate import BSpline

from physix.equations.equation import Equation
from physix.equations.tree import Name
from physix.numerics.integration.inputs import InputPieces, fill_gaps
from physix.numerics.integration.program import Program
from physix.numerics.trajectory import Trajectory
from physix.signals.noise import is_noise
from physix.signals.smoothing import smooth

# A short segment lasts this many of the data's own time constants: under half a cycle.
_SEGMENT_TIME_CONSTANTS = 2.5
# A time step this many times longer than those around it is a gap, which no spline can bridge.
_GAP_RATIO = 10
# A law that leaves this share of every variance has not told the data from noise.
_MOSTLY_NOISE = 0.5

NOISE_FLOOR = 1e-5
"""No data is taken to be more exact than this share of its spread."""


@dataclass(frozen=True, eq=False)
class Samples:
    """A variable's spread is its standard deviation. `predicted` has the shape of `observed`."""

    variables: tuple[str, ...]
    t: np.ndarray
    observed: np.ndarray
    """Shape (samples, variables)."""
    weights: np.ndarray
    """Likewise. 0 where nothing was measured."""
    runs: np.ndarray
    """A row (first, end) for each run."""
    known_starts: np.ndarray
    """Each run's exact start, with NaN where it must be found."""
    rate_of: Mapping[int, int]
    """The column of a position's rate, by the position's column."""
    inputs: Mapping[str, np.ndarray]
    """Each in the shape of `t`."""
    stated_noise: np.ndarray
    """The size that its sigma gives each variable's weighted residual. 0 where there is none."""
    _input_pieces: dict[object, tuple[InputPieces, np.ndarray]] = field(
        default_factory=dict, init=False
    )

    @classmethod
    def of(
        cls,
        trajectories: Sequence[Trajectory],
        variables: tuple[str, ...],
        rate_of: Mapping[str, str],
    ) -> Samples:
        """Weighted by each curve's spread, so that least squares maximises R², or by its sigma."""
        table = _stacked([(run.t, run.values) for run in trajectories], variables)
        is_measured = np.isfinite(table)
        ends = np.cumsum([0, *(len(run.t) for run in trajectories)])

        # A variable that hardly moves in one run must not outweigh all the others.
        least_spread = 0.01 * _spreads(table)
        spreads = [np.maximum(_spreads(table[a:b]), least_spread) for a, b in pairwise(ends)]
        weights = is_measured / np.repeat(spreads, np.diff(ends), axis=0)

        # A stated sigma sets the weights within its variable, which keep their typical size.
        sigma = _stacked([(run.t, run.sigma) for run in trajectories], variables)
        has_sigma = ((sigma > 0) | ~is_measured).all(axis=0) & is_measured.any(axis=0)
        stated_noise = np.zeros(len(variables))
        for i in np.flatnonzero(has_sigma):
            rows = is_measured[:, i]
            stated_noise[i] = np.median(weights[rows, i] * sigma[rows, i])
            weights[rows, i] = stated_noise[i] / sigma[rows, i]

        starts = [[(run.initial or {}).get(x, np.nan) for x in variables] for run in trajectories]
        inputs = {
            name: np.concatenate([fill_gaps(run.t, run.inputs[name]) for run in trajectories])
            for name in trajectories[0].inputs
        }
        return cls(
            variables=variables,
            t=np.concatenate([run.t for run in trajectories]).astype(float),
            observed=np.where(is_measured, table, 0.0),
            weights=weights,
            runs=np.stack([ends[:-1], ends[1:]], axis=1),
            known_starts=np.array(starts, dtype=float),
            rate_of={variables.index(x): variables.index(v) for x, v in rate_of.items()},
            inputs=inputs,
            stated_noise=stated_noise,
        )

    @classmethod
    def for_equation(cls, equation: Equation, trajectories: Sequence[Trajectory]) -> Samples:
        """With a column for each variable and each output, as the equation's program has."""
        # Given `y = x`, the column y measures x itself. That is easier to fit than a hidden x.
        output_of = {
            formula.name: output
            for output, formula in equation.outputs.items()
            if isinstance(formula, Name) and formula.name in equation.variables
            if all(formula.name not in run.values for run in trajectories)
        }
        renamed = {output: variable for variable, output in output_of.items()}
        runs = [
            replace(
                run,
                values={renamed.get(x, x): y for x, y in run.values.items()},
                sigma={renamed.get(x, x): y for x, y in run.sigma.items()},
                initial={**(run.initial or {}), **dict.fromkeys(equation.outputs, 0.0)},
            )
            for run in trajectories
        ]
        return cls.of(runs, (*equation.variables, *equation.outputs), equation.rate_of)

    # The layout.

    @cached_property
    def measured(self) -> list[int]:
        """The columns that hold any value."""
        return [i for i, column in enumerate(self.weights.T) if column.any()]

    def hidden(self, equation: Equation) -> list[str]:
        """Its variables of which some run shows nothing, neither as a column nor as a slope."""
        is_seen = np.add.reduceat(self.weights, self.runs[:, 0]).all(axis=0)
        for position, rate in self._position_rate_pairs():
            is_seen[rate] |= is_seen[position]
        return [x for i, x in enumerate(equation.variables) if not is_seen[i]]

    def _position_rate_pairs(self) -> list[tuple[int, int]]:
        """Each twice, so that one pass over them also reaches the rate of a rate."""
        return 2 * [*self.rate_of.items()]

    @cached_property
    def run_of(self) -> np.ndarray:
        """The run that each sample belongs to."""
        return np.repeat(np.arange(len(self.runs)), self.runs[:, 1] - self.runs[:, 0])

    @cached_property
    def span(self) -> float:
        """The duration of the longest run."""
        return max(float(self.t[end - 1] - self.t[first]) for first, end in self.runs)

    @cached_property
    def stretches(self) -> list[tuple[int, int]]:
        """Rows (first, end) of the runs, cut at gaps in time."""
        stretches: list[tuple[int, int]] = []
        for first, end in self.runs:
            steps = np.diff(self.t[first:end])
            cuts = []
            for i in np.flatnonzero(steps > _GAP_RATIO * np.median(steps)):
                nearby_step = np.median(steps[max(0, i - 8) : i + 9])
                if steps[i] > _GAP_RATIO * nearby_step > 0:
                    cuts.append(first + i + 1)
            stretches += pairwise([first, *cuts, end])
        return stretches

    def short_segments(
        self, time_constants: float = _SEGMENT_TIME_CONSTANTS, fewest_samples: int = 5
    ) -> np.ndarray:
        """Rows (first, end) for multiple shooting: so short that a poor law can follow each."""
        # Each needs more samples than it has unknowns, and more again to reveal a hidden rate.
        if len(self.measured) < len(self.variables):
            fewest_samples += 3
        segments: list[tuple[int, int]] = []
        for first, end in self.stretches:
            wanted = (self.t[end - 1] - self.t[first]) / (time_constants * self.time_constant)
            possible = (end - first) // fewest_samples
            segment_count = max(1, round(min(wanted, possible)))
            segments += pairwise(np.linspace(first, end, segment_count + 1).astype(int))
        return np.array(segments, dtype=np.int64)

    # The inputs.

    def input_pieces(
        self, program: Program, constants: np.ndarray
    ) -> tuple[InputPieces, np.ndarray]:
        """The inputs as the integrator takes them, and the piece that begins at each sample."""
        key = program.inputs, program.between, bool(program.delays)
        # A dead time is a constant, so with one the pieces change at every step of a fit.
        if program.delays or key not in self._input_pieces:
            pieces = InputPieces.of(program, constants, self.t, self.inputs, self.runs)
            self._input_pieces[key] = pieces, pieces.find(self.run_of, self.t)
        return self._input_pieces[key]

    def inputs_at(self, run: int, t: np.ndarray) -> dict[str, np.ndarray]:
        rows = slice(*self.runs[run])
        return {name: np.interp(t, self.t[rows], u[rows]) for name, u in self.inputs.items()}

    def inputs_in(self, rows: slice | np.ndarray) -> dict[str, np.ndarray]:
        return {name: u[rows] for name, u in self.inputs.items()}

    # A smooth curve through the data.

    @cached_property
    def splines(self) -> list[dict[int, BSpline]]:
        """For each run, a spline for each column that is measured or is the rate of one."""
        return [self._splines_of(slice(first, end)) for first, end in self.runs]

    def _splines_of(self, rows: slice) -> dict[int, BSpline]:
        splines = {}
        for i in self.measured:
            weights = self.weights[rows, i]
            kept = weights > 0
            t = self.t[rows][kept]
            if len(np.unique(t)) > 1:
                splines[i] = smooth(t, self.observed[rows, i][kept], weights[kept])
        for position, rate in self._position_rate_pairs():
            if position in splines and rate not in splines and splines[position].k > 0:
                splines[rate] = splines[position].derivative()
        return splines

    def smoothed(self, run: int, t: np.ndarray, derivative: int = 0) -> np.ndarray:
        """Shape (len(t), variables), with NaN for a variable of which nothing is known."""
        states = np.full((len(t), len(self.variables)), np.nan)
        for i, spline in self.splines[run].items():
            # A spline extrapolates badly, so it is held level beyond a variable's readings.
            states[:, i] = spline(np.clip(t, spline.t[0], spline.t[-1]), derivative)
        return states

    def _smoothed_at_samples(self, derivative: int) -> np.ndarray:
        runs = enumerate(self.runs)
        return np.concatenate([self.smoothed(run, self.t[a:b], derivative) for run, (a, b) in runs])

    @cached_property
    def states(self) -> np.ndarray:
        """The splines' values at the samples."""
        return self._smoothed_at_samples(0)

    @cached_property
    def slopes(self) -> np.ndarray:
        """The splines' derivatives at the samples."""
        return self._smoothed_at_samples(1)

    @cached_property
    def first_states(self) -> np.ndarray:
        """Each run's start: as it is known, or else measured, or else on the spline."""
        rows = self.runs[:, 0]
        starts = np.where(self.weights[rows] > 0, self.observed[rows], np.nan)
        starts = np.where(np.isnan(self.known_starts), starts, self.known_starts)
        if np.isnan(starts).any():
            starts = np.where(np.isnan(starts), np.nan_to_num(self.states[rows]), starts)
        return starts

    @cached_property
    def medians(self) -> np.ndarray:
        return np.median(self.states, axis=0)

    @cached_property
    def spreads(self) -> np.ndarray:
        """Of each variable. NaN for one of which nothing is known."""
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
        fastest = float(np.sqrt((relative**2).mean(axis=0).max()))
        return 1 / max(fastest, 1 / self.span)

    # What a prediction leaves.

    def residuals(self, predicted: np.ndarray) -> list[np.ndarray]:
        """The weighted residual of each measured variable."""
        weighted = self.weights * (self.observed - predicted)
        return [weighted[self.weights[:, i] > 0, i] for i in self.measured]

    def unexplained(self, predicted: np.ndarray) -> np.ndarray:
        """The share of each measured variable's variance that is left, whatever the weights."""
        squares = np.where(self.weights > 0, (self.observed - predicted) / self.spreads, 0.0) ** 2
        counts = np.count_nonzero(self.weights, axis=0)
        return squares.sum(axis=0)[self.measured] / counts[self.measured]

    def residual_variance(self, predicted: np.ndarray) -> np.ndarray:
        """The mean square of each variable's weighted residual. 0 for one not measured."""
        squares = ((self.weights * (self.observed - predicted)) ** 2).sum(axis=0)
        return squares / np.maximum(1, np.count_nonzero(self.weights, axis=0))

    def residual_rms(self, predicted: np.ndarray) -> np.ndarray:
        return np.sqrt(self.residual_variance(predicted))

    def with_runs_equalised(self, predicted: np.ndarray) -> Samples:
        """Reweighted so that a variable's residual has the same variance in every run."""
        firsts = self.runs[:, 0]
        squares = (self.weights * (self.observed - predicted)) ** 2
        counts = np.add.reduceat(self.weights > 0, firsts, dtype=float)
        overall = squares.sum(axis=0) / np.maximum(1, counts.sum(axis=0)) + 1e-300
        # Two samples' worth of the overall variance keeps a short run from seeming exact.
        by_run = (np.add.reduceat(squares, firsts) + 2 * overall) / (counts + 2)
        factors = np.where(self.stated_noise, 1.0, np.sqrt(overall / by_run))
        return replace(self, weights=self.weights * factors[self.run_of])

    def only_noise_left(self, predicted: np.ndarray) -> bool:
        """Whether each weighted residual is noise, or lost in the integrator's own error."""
        shares = self.unexplained(predicted)
        # One variable may stand still beside the others, with noise as all of its variance.
        if not shares.min() < _MOSTLY_NOISE:
            return False
        pairs = zip(shares, self.residuals(predicted), strict=True)
        return all(share < NOISE_FLOOR**2 or is_noise(residual) for share, residual in pairs)


def _stacked(
    runs: Sequence[tuple[np.ndarray, Mapping[str, np.ndarray]]], names: Sequence[str]
) -> np.ndarray:
    """A column for each name, with NaN for a run that lacks it. A run is (times, columns)."""
    tables = []
    for t, columns in runs:
        blank = np.full(len(t), np.nan)
        tables.append(np.stack([columns.get(name, blank) for name in names], axis=1))
    return np.concatenate(tables).astype(float)


def _spreads(table: np.ndarray) -> np.ndarray:
    return np.array([_spread(column[np.isfinite(column)]) for column in table.T])


def _spread(values: np.ndarray) -> float:
    """The standard deviation. A constant series has none, and gets its size instead."""
    size = float(np.abs(values).max(initial=0.0))
    if size == 0:
        return 1.0
    deviation = float(np.std(values / size))
    return size * (deviation if deviation > 1e-14 else 1.0)
