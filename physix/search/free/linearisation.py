"""How the samples would move if a term were added to a rate: the fit, linearised.

This turns choosing terms into linear regression that weighs the noise as a simulation would.
About a smooth curve and no law at all, it is the integral form of sparse regression.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Name
from physix.numerics.program import compile_equation
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.search.free.subset_selection import propagate

# A term counts as constant across a cell, which ends when a variable has moved by this share of
# its spread, or a share of the time has passed. Samples that are denser than that are pooled.
_CELL_TRAVEL, _CELLS_IN_TIME, _MOST_CELLS_A_SAMPLE = 0.3, 150, 8
# Where noise is over this share of each variance, it hides the error of far fewer cells.
_NOISY, _CELLS_IN_NOISE = 1e-5, 45


@dataclass(frozen=True, eq=False)
class Cells:
    """Each segment begins with a cell of no length, at its first sample."""

    edges: np.ndarray
    """The time at which each cell ends."""
    segments: np.ndarray
    """Rows (first, end) of the cells."""
    home: np.ndarray
    """For each sample, the cell at whose end it is counted."""
    runs: np.ndarray
    """The trajectory that each cell is in."""

    @classmethod
    def along(cls, samples: Samples, segments: np.ndarray, states: np.ndarray) -> Cells:
        t = samples.t
        drives = [u / (np.ptp(u) or 1.0) for u in samples.inputs.values()]
        travel = np.abs(np.diff(np.column_stack([states / samples.spreads, *drives]), axis=0))
        travel = travel.max(axis=1) / _CELL_TRAVEL
        noisy = samples.unexplained(samples.states).min() > _NOISY
        share = np.diff(t) / samples.span
        steps = np.maximum(travel, share * (_CELLS_IN_NOISE if noisy else _CELLS_IN_TIME))
        arc = np.append(0.0, np.cumsum(np.minimum(steps, _MOST_CELLS_A_SAMPLE)))
        is_node = np.diff(np.floor(arc + 0.5), prepend=-1) > 0
        is_node[segments[:, 0]] = is_node[segments[:, 1] - 1] = True
        nodes = np.flatnonzero(is_node)
        counts = np.maximum(1, np.diff(arc[nodes], prepend=0).round()).astype(int)
        firsts = np.searchsorted(nodes, segments[:, 0])
        counts[firsts] = 1
        last_cells = np.cumsum(counts) - 1
        edges = np.interp(np.arange(last_cells[-1] + 1), last_cells, t[nodes])
        nearest = np.interp(np.arange(len(t)), nodes, np.arange(len(nodes))).round().astype(int)
        bounds = np.append(last_cells[firsts], len(edges))
        runs = np.repeat(samples.run_of[nodes], counts)
        return cls(edges, np.stack([bounds[:-1], bounds[1:]], axis=1), last_cells[nearest], runs)

    def by_run(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each trajectory, and the middles of its cells."""
        return enumerate(np.split(self.middles, 1 + np.flatnonzero(np.diff(self.runs))))

    def inputs(self, samples: Samples) -> dict[str, np.ndarray]:
        """In the middle of each."""
        each = [samples.inputs_at(run, t) for run, t in self.by_run()]
        return {name: np.concatenate([run[name] for run in each]) for name in samples.inputs}

    @cached_property
    def before(self) -> np.ndarray:
        """The cell at whose end each begins."""
        before = np.arange(len(self.edges)) - 1
        before[self.segments[:, 0]] += 1
        return before

    @cached_property
    def middles(self) -> np.ndarray:
        return (self.edges[self.before] + self.edges) / 2


class Response:
    """`carry` and `push` give each cell's end state by its start state, and by each rate."""

    def __init__(
        self,
        cells: Cells,
        carry: np.ndarray,
        push: np.ndarray,
        weights: np.ndarray,
        residual: np.ndarray,
        free: np.ndarray,
    ) -> None:
        firsts, n = cells.segments[:, 0], carry.shape[1]
        self.carry, self.push = carry.copy(), push
        self.carry[firsts] = 0.0
        precision, moment = np.zeros((2, len(carry), n))
        np.add.at(precision, cells.home, weights**2)
        np.add.at(moment, cells.home, weights**2 * residual)
        self.weights = np.sqrt(precision)
        pooled = moment[precision > 0] / self.weights[precision > 0]
        self.scatter = max(0.0, float(np.sum((weights * residual) ** 2) - pooled @ pooled))
        """The sum of squares that pooling hides."""

        by_start = np.empty((len(pooled), n))
        for i in range(n):
            kick = np.zeros((len(carry), n))
            kick[firsts, i] = free[:, i]
            by_start[:, i] = self._propagated(kick, np.ones((len(carry), 1)))[:, 0]
        bounds = np.append(0, np.cumsum((precision > 0).sum(axis=1)))[cells.segments]
        self._starts = [(a, b, basis(by_start[a:b])) for a, b in bounds if b > a]
        self.residual = self._with_starts_refitted(pooled)

    def _propagated(self, push: np.ndarray, columns: np.ndarray) -> np.ndarray:
        out = np.empty((np.count_nonzero(self.weights), columns.shape[1]))
        push, columns = np.ascontiguousarray(push), np.ascontiguousarray(columns)
        shifts = np.zeros((2, push.shape[1], columns.shape[1]))
        propagate(self.carry, push, columns, self.weights, shifts, out)
        return out

    def _with_starts_refitted(self, shifts: np.ndarray) -> np.ndarray:
        for first, end, directions in self._starts:
            shifts[first:end] -= directions @ (directions.T @ shifts[first:end])
        return shifts

    def to(self, where: int | Sequence[int], columns: np.ndarray) -> np.ndarray:
        """The weighted shift of the samples for each of `columns` added to one rate, or to all
        of them in these proportions."""
        push = self.push[:, :, where] if isinstance(where, int) else self.push @ where
        return self._with_starts_refitted(self._propagated(push, columns))


def basis(columns: np.ndarray) -> np.ndarray:
    """Orthonormal columns with the same span."""
    columns = np.nan_to_num(columns / np.abs(columns).max(axis=0, initial=1e-300))
    directions, strengths, _ = np.linalg.svd(columns, full_matrices=False)
    return directions[:, strengths > 1e-9 * strengths.max(initial=0.0)]


def apart(
    free: np.ndarray, columns: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`columns` and `target`, less what the columns `free` can explain."""
    if not free.any():
        return columns, target
    directions, before = basis(free), np.einsum("ij,ij->j", columns, columns)
    columns -= directions @ (directions.T @ columns)
    columns[:, np.einsum("ij,ij->j", columns, columns) < 1e-20 * before] = 0.0
    return columns, target - directions @ (directions.T @ target)


def about_curve(
    samples: Samples, cells: Cells, row: int, slopes: np.ndarray
) -> tuple[Response, np.ndarray]:
    """The response of only the variable `row` and its position, and the target for its terms."""
    n, lengths = len(samples.variables), cells.edges - cells.edges[cells.before]
    carry, push = np.tile(np.eye(n), (len(lengths), 1, 1)), lengths[:, None, None] * np.eye(n)
    watched = np.arange(n) == row
    for position, rate in samples.rate_of.items():
        if rate == row:
            carry[:, position, rate], push[:, position, rate] = lengths, lengths**2 / 2
            watched[position] = True
    residual, free = samples.observed - samples.states, np.ones((len(cells.segments), n))
    response = Response(cells, carry, push, samples.weights * watched, residual, free)
    return response, response.residual + response.to(row, slopes[:, [row]])[:, 0]


def about_law(
    shooter: Shooter, equation: Equation, estimate: Estimate, weights: np.ndarray
) -> tuple[Response, Cells, np.ndarray] | None:
    """The response about a fitted law, its cells, and the state in the middle of each."""
    samples, n = shooter.samples, len(equation.variables)
    law = equation.filled(dict(zip(equation.constants, estimate.constants, strict=True)))
    pushed = [Name(f"push {i}") + rate for i, rate in enumerate(law.rates)]
    program, no_push = compile_equation(replace(law, rates=tuple(pushed))), np.zeros(n)
    cells = Cells.along(samples, estimate.segments, estimate.predicted)
    starts, count = estimate.starts, len(cells.edges)
    ends = shooter.shoot(
        program,
        no_push,
        starts,
        np.ones_like(starts),
        cells.segments,
        cells.edges,
        0,
        cells.runs[cells.segments[:, 0]],
    )
    if ends is None:
        return None
    times = np.stack([cells.edges[cells.before], cells.middles, cells.edges], axis=1).ravel()
    each = 3 * (np.arange(count)[:, None] + np.arange(2))
    out = shooter.shoot(
        program, no_push, ends[cells.before], np.ones((count, n)), each, times, 2 * n, cells.runs
    )
    if out is None or not np.isfinite(out).all():
        return None
    tangents = out[2::3, n:].reshape(count, n, 2 * n)
    free = np.isnan(shooter.known_starts(estimate.segments))
    residual = samples.observed - estimate.predicted
    response = Response(cells, tangents[:, :, :n], tangents[:, :, n:], weights, residual, free)
    return response, cells, out[1::3, :n].copy()
