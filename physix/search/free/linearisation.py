"""How the samples would move if a term were added to a rate: the fit, linearised.

This turns choosing terms into a linear regression that weighs the noise as a simulation would. Time
is cut into short cells, in each of which a term counts as constant. The term shifts the state in
its cell, and the law's own dynamics carry that shift on to later samples.

About a spline and no law at all, this is the integral form of sparse regression.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Name
from physix.numerics.fitting.shooting import Estimate, Shooter
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.kernel.arrays import Matrices, Matrix
from physix.numerics.kernel.jit import entry
from physix.numerics.samples import Samples

# A cell ends when a variable has moved by this share of its spread, or a share of the run has
# passed. Samples that are denser than that are pooled.
_CELL_TRAVEL = 0.3
_CELLS_PER_RUN = 150
_MOST_CELLS_PER_SAMPLE = 8
# Noise of over this share of each variance hides the error of far fewer cells.
_NOISY = 1e-5
_CELLS_PER_NOISY_RUN = 45


@dataclass(frozen=True, eq=False)
class Cells:
    """Each segment begins with a cell of no length, at its first sample."""

    ends: np.ndarray
    """The time at which each cell ends."""
    segments: np.ndarray
    """Rows (first, end) of the cells."""
    cell_of_sample: np.ndarray
    """For each sample, the cell at whose end it is counted."""
    runs: np.ndarray
    """The run that each cell is in."""

    @classmethod
    def along(cls, samples: Samples, segments: np.ndarray, states: np.ndarray) -> Cells:
        t = samples.t
        # Progress is counted in cells, and a node is a sample at which a cell ends.
        progress = np.append(0.0, np.cumsum(_cells_between_samples(samples, states)))
        is_node = np.diff(np.floor(progress + 0.5), prepend=-1) > 0
        is_node[segments[:, 0]] = True
        is_node[segments[:, 1] - 1] = True
        nodes = np.flatnonzero(is_node)

        cells_before_node = np.maximum(1, np.diff(progress[nodes], prepend=0).round()).astype(int)
        first_nodes = np.searchsorted(nodes, segments[:, 0])
        cells_before_node[first_nodes] = 1
        cell_of_node = np.cumsum(cells_before_node) - 1

        ends = np.interp(np.arange(cell_of_node[-1] + 1), cell_of_node, t[nodes])
        nearest_node = (
            np.interp(np.arange(len(t)), nodes, np.arange(len(nodes))).round().astype(int)
        )
        bounds = np.append(cell_of_node[first_nodes], len(ends))
        return cls(
            ends=ends,
            segments=np.stack([bounds[:-1], bounds[1:]], axis=1),
            cell_of_sample=cell_of_node[nearest_node],
            runs=np.repeat(samples.run_of[nodes], cells_before_node),
        )

    @cached_property
    def previous(self) -> np.ndarray:
        """The cell at whose end each begins. For the first of a segment, that is itself."""
        previous = np.arange(len(self.ends)) - 1
        previous[self.segments[:, 0]] += 1
        return previous

    @cached_property
    def middles(self) -> np.ndarray:
        return (self.ends[self.previous] + self.ends) / 2

    def middles_by_run(self) -> Iterator[tuple[int, np.ndarray]]:
        return enumerate(np.split(self.middles, 1 + np.flatnonzero(np.diff(self.runs))))

    def inputs(self, samples: Samples) -> dict[str, np.ndarray]:
        """In the middle of each cell."""
        by_run = [samples.inputs_at(run, t) for run, t in self.middles_by_run()]
        return {name: np.concatenate([run[name] for run in by_run]) for name in samples.inputs}

    def smoothed(self, samples: Samples, derivative: int = 0) -> np.ndarray:
        """The samples' splines, in the middle of each cell."""
        by_run = [samples.smoothed(run, t, derivative) for run, t in self.middles_by_run()]
        return np.concatenate(by_run)


def _cells_between_samples(samples: Samples, states: np.ndarray) -> np.ndarray:
    """How many cells each step from one sample to the next deserves. It may be a fraction."""
    inputs = [u / (np.ptp(u) or 1.0) for u in samples.inputs.values()]
    moves = np.abs(np.diff(np.column_stack([states / samples.spreads, *inputs]), axis=0))
    by_travel = moves.max(axis=1) / _CELL_TRAVEL
    is_noisy = samples.unexplained(samples.states).min() > _NOISY
    cells_per_run = _CELLS_PER_NOISY_RUN if is_noisy else _CELLS_PER_RUN
    by_time = np.diff(samples.t) / samples.span * cells_per_run
    return np.minimum(np.maximum(by_travel, by_time), _MOST_CELLS_PER_SAMPLE)


class LinearResponse:
    """The change in the weighted samples, pooled by cell, when something is added to the rates.

    For each cell, `by_state` is the derivative of the state at its end by that at its beginning,
    and `by_rate` the derivative by a constant added to each rate. The starts of the segments are
    fitted again wherever they are `free`, so every result is orthogonal to a change of those.
    """

    def __init__(
        self,
        cells: Cells,
        by_state: np.ndarray,
        by_rate: np.ndarray,
        weights: np.ndarray,
        residual: np.ndarray,
        free: np.ndarray,
    ) -> None:
        cell_count, n, _ = by_state.shape
        first_cells = cells.segments[:, 0]
        self._by_state = by_state.copy()
        self._by_state[first_cells] = 0.0  # Nothing carries over from one segment to the next.
        self._by_rate = by_rate

        # The samples of a cell are pooled into their weighted mean.
        precision = np.zeros((cell_count, n))
        weighted_sum = np.zeros((cell_count, n))
        np.add.at(precision, cells.cell_of_sample, weights**2)
        np.add.at(weighted_sum, cells.cell_of_sample, weights**2 * residual)
        self._weights = np.sqrt(precision)
        is_measured = precision > 0
        pooled = weighted_sum[is_measured] / self._weights[is_measured]
        self.scatter = max(0.0, float(np.sum((weights * residual) ** 2) - pooled @ pooled))
        """The sum of squares that pooling hides."""

        by_start = np.empty((len(pooled), n))
        for i in range(n):
            change = np.zeros((cell_count, n))
            change[first_cells, i] = free[:, i]
            by_start[:, i] = self._propagated(change, np.ones((cell_count, 1)))[:, 0]
        rows_of_segments = np.append(0, np.cumsum(is_measured.sum(axis=1)))[cells.segments]
        self._start_directions = [
            (slice(first, end), _orthonormal(by_start[first:end]))
            for first, end in rows_of_segments
            if end > first
        ]
        self.residual = self._with_starts_refitted(pooled)

    def to(self, where: int | Sequence[int], columns: np.ndarray) -> np.ndarray:
        """The response to each of `columns`, which has a row for each cell.

        A column is added to the one rate `where`, or to all the rates in those proportions.
        """
        change = self._by_rate[:, :, where] if isinstance(where, int) else self._by_rate @ where
        return self._with_starts_refitted(self._propagated(change, columns))

    def _propagated(self, change: np.ndarray, columns: np.ndarray) -> np.ndarray:
        change = np.ascontiguousarray(change)
        columns = np.ascontiguousarray(columns)
        shifts = np.zeros((2, change.shape[1], columns.shape[1]))
        out = np.empty((np.count_nonzero(self._weights), columns.shape[1]))
        propagate(self._by_state, change, columns, self._weights, shifts, out)
        return out

    def _with_starts_refitted(self, shifts: np.ndarray) -> np.ndarray:
        for rows, directions in self._start_directions:
            shifts[rows] -= directions @ (directions.T @ shifts[rows])
        return shifts


@entry
def propagate(
    by_state: Matrices,
    change: Matrix,
    columns: Matrix,
    weights: Matrix,
    shifts: Matrices,
    out: Matrix,
) -> None:
    """For each column, cell after cell: shift = by_state @ shift + change * column.

    Every variable that has weight at a cell's end gives the next row of `out`. `shifts` is a work
    array of zeros, of shape (2, variables, columns).
    """
    n = by_state.shape[1]
    width = columns.shape[1]
    row = 0
    for cell in range(len(by_state)):
        shift = shifts[cell % 2]
        previous = shifts[1 - cell % 2]
        for i in range(n):
            factor = change[cell, i]
            for c in range(width):
                shift[i, c] = factor * columns[cell, c]
            for j in range(n):
                factor = by_state[cell, i, j]
                if factor != 0:
                    for c in range(width):
                        shift[i, c] += factor * previous[j, c]
            weight = weights[cell, i]
            if weight > 0:
                for c in range(width):
                    out[row, c] = weight * shift[i, c]
                row += 1


def response_about_spline(
    samples: Samples, cells: Cells, row: int, slopes: np.ndarray
) -> tuple[LinearResponse, np.ndarray]:
    """Of only the variable `row` and its position, and the target that its terms should explain."""
    n = len(samples.variables)
    lengths = cells.ends - cells.ends[cells.previous]
    # With no law, a rate is simply integrated once, and once more for its position.
    by_state = np.tile(np.eye(n), (len(lengths), 1, 1))
    by_rate = lengths[:, None, None] * np.eye(n)
    is_affected = np.arange(n) == row
    for position, rate in samples.rate_of.items():
        if rate == row:
            by_state[:, position, rate] = lengths
            by_rate[:, position, rate] = lengths**2 / 2
            is_affected[position] = True

    weights = samples.weights * is_affected
    residual = samples.observed - samples.states
    free = np.ones((len(cells.segments), n))
    response = LinearResponse(cells, by_state, by_rate, weights, residual, free)
    return response, response.residual + response.to(row, slopes[:, [row]])[:, 0]


def response_about_law(
    shooter: Shooter, equation: Equation, estimate: Estimate, weights: np.ndarray
) -> tuple[LinearResponse, Cells, np.ndarray] | None:
    """About a fitted law, with its cells and the state in the middle of each. None if it fails."""
    samples = shooter.samples
    n = len(equation.variables)
    cells = Cells.along(samples, estimate.segments, estimate.predicted)
    cell_count = len(cells.ends)

    # The law, with a constant of value 0 added to each rate, so that it has tangents along those.
    law = equation.filled(dict(zip(equation.constants, estimate.constants, strict=True)))
    rates = tuple(Name(f"added to {i}") + rate for i, rate in enumerate(law.rates))
    program = compile_equation(replace(law, rates=rates))
    zeros = np.zeros(n)

    # One simulation gives the state at the end of each cell.
    free = np.ones_like(estimate.starts)
    runs = cells.runs[cells.segments[:, 0]]
    states = shooter.shoot(
        program, zeros, estimate.starts, free, cells.segments, cells.ends, 0, runs
    )
    if states is None:
        return None

    # A second takes each cell as a segment of three times, and gives the tangents across it.
    times = np.stack([cells.ends[cells.previous], cells.middles, cells.ends], axis=1).ravel()
    triples = 3 * (np.arange(cell_count)[:, None] + np.arange(2))
    beginnings = states[cells.previous]
    free = np.ones((cell_count, n))
    out = shooter.shoot(program, zeros, beginnings, free, triples, times, 2 * n, cells.runs)
    if out is None or not np.isfinite(out).all():
        return None

    tangents = out[2::3, n:].reshape(cell_count, n, 2 * n)
    residual = samples.observed - estimate.predicted
    free = np.isnan(shooter.known_starts(estimate.segments))
    response = LinearResponse(
        cells, tangents[:, :, :n], tangents[:, :, n:], weights, residual, free
    )
    return response, cells, out[1::3, :n].copy()


def projected_out(
    nuisance: np.ndarray, columns: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`columns`, changed in place, and `target`, each less what the `nuisance` columns explain."""
    if not nuisance.any():
        return columns, target
    directions = _orthonormal(nuisance)
    squares_before = np.einsum("ij,ij->j", columns, columns)
    columns -= directions @ (directions.T @ columns)
    is_only_rounding = np.einsum("ij,ij->j", columns, columns) < 1e-20 * squares_before
    columns[:, is_only_rounding] = 0.0
    return columns, target - directions @ (directions.T @ target)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Orthonormal columns with the same span."""
    columns = np.nan_to_num(columns / np.abs(columns).max(axis=0, initial=1e-300))
    vectors, singular, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, singular > 1e-9 * singular.max(initial=0.0)]
