"""Measured inputs as piecewise linear functions of time, which is how the integrators take them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from physix.equations.equation import HOLD, RAMP
from physix.numerics.integration.program import Constants, Program


@dataclass(frozen=True, eq=False)
class InputPieces:
    table: np.ndarray
    """A row for each straight piece: the inputs' values, their slopes, its beginning and end."""
    bounds: np.ndarray
    """The pieces of run r are the rows bounds[r] to bounds[r + 1]. Its last one never ends."""

    @classmethod
    def of(
        cls,
        program: Program,
        constants: Constants,
        t: np.ndarray,
        inputs: Mapping[str, np.ndarray],
        runs: Iterable[np.ndarray],
    ) -> InputPieces:
        """`inputs` are sampled at `t`, and `runs` holds each run's rows (first, end) of `t`."""
        if not program.inputs:
            return NO_INPUTS
        values = np.stack([inputs[name] for name in program.inputs], axis=1)
        tables = []
        for rows in starmap(slice, runs):
            if program.delays:
                dead_times = program.dead_times(constants)
                knots, delayed = _delayed(t[rows], values[rows], dead_times, program.between)
                tables.append(_straight_pieces(knots, delayed, RAMP))
            else:
                tables.append(_straight_pieces(t[rows], values[rows], program.between))
        return cls(np.concatenate(tables), np.cumsum([0, *map(len, tables)]))

    def find(self, runs: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The piece that holds just after each of `times`, in the run that `runs` gives for it."""
        pieces = np.zeros(len(times), dtype=np.int64)
        if self is NO_INPUTS:
            return pieces
        for run in np.unique(runs):
            first, end = self.bounds[run : run + 2]
            ends = self.table[first:end, -1]
            in_run = runs == run
            pieces[in_run] = first + np.searchsorted(ends, times[in_run], "right")
        return pieces


NO_INPUTS = InputPieces(np.full((1, 1), np.inf), np.array([0, 1]))


def fill_gaps(t: np.ndarray, values: np.ndarray) -> np.ndarray:
    """An input with straight lines across its NaNs, and level beyond its first and last value."""
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    return np.where(gaps, np.interp(t, t[~gaps], values[~gaps]), values)


def _delayed(
    t: np.ndarray, values: np.ndarray, dead_times: Sequence[float], between: str
) -> tuple[np.ndarray, np.ndarray]:
    """Knots, and the values at them, of each input made later by its dead time.

    A jump becomes a steep ramp, since the derivative by a dead time comes from the slopes.
    """
    knots = t
    if between == HOLD:
        knots = np.repeat(t, 2)[1:]
        values = np.repeat(values, 2, axis=0)[:-1]
    ramp_length = 1e-4 * (t[-1] - t[0]) / len(t)
    is_before_jump = np.append(np.diff(knots) == 0, False)
    knots = knots - ramp_length * is_before_jump

    shifted_knots = np.add.outer(dead_times, knots).ravel()
    grid = np.unique(np.r_[t[0], t[-1], shifted_knots].clip(t[0], t[-1]))
    columns = [
        np.interp(grid, knots + dead_time, column)
        for dead_time, column in zip(dead_times, values.T, strict=True)
    ]
    return grid, np.column_stack(columns)


def _straight_pieces(t: np.ndarray, values: np.ndarray, between: str) -> np.ndarray:
    """`InputPieces.table` for one run."""
    # Two values at one time are a jump, which needs no piece.
    firsts = np.flatnonzero(np.diff(t) > 0)
    if not len(firsts):
        return np.concatenate([values[-1], 0 * values[-1], [t[0], np.inf]])[None]
    levels = values[firsts]
    slopes = (values[firsts + 1] - levels) / (t[firsts + 1] - t[firsts])[:, None]
    if between == HOLD:
        slopes[:] = 0.0

    # Equal flat pieces are merged, so that the integrator can take long steps across them.
    is_flat = ~slopes.any(axis=1)
    repeats_last = is_flat[1:] & is_flat[:-1] & (levels[1:] == levels[:-1]).all(axis=1)
    kept = np.append(True, ~repeats_last)
    beginnings = t[firsts[kept]]
    ends = np.append(beginnings[1:], np.inf)
    return np.column_stack([levels[kept], slopes[kept], beginnings, ends])
