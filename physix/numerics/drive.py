"""Measured inputs as the kernel takes them: straight pieces between the samples."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Drive:
    pieces: np.ndarray
    """A row for each piece: the inputs' values, their slopes, and the times since and until."""
    bounds: np.ndarray
    """The pieces of trajectory r are bounds[r] to bounds[r + 1]. Its last one never ends."""

    @classmethod
    def of(cls, t: np.ndarray, inputs: Sequence[np.ndarray], runs: Iterable[np.ndarray]) -> Drive:
        """`inputs` are sampled at `t`, and `runs` holds each trajectory's (first, end)."""
        if not inputs:
            return UNDRIVEN
        table = np.stack(inputs, axis=1)
        parts = [_pieces(t[first:end], table[first:end]) for first, end in runs]
        return cls(np.concatenate(parts), np.cumsum([0, *map(len, parts)]))

    def find(self, runs: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The piece that holds just after each of `times`, in the trajectory beside it."""
        found = np.zeros(len(times), dtype=np.int64)
        for run in np.unique(runs) if self is not UNDRIVEN else ():
            first, end = self.bounds[run : run + 2]
            own = runs == run
            found[own] = first + np.searchsorted(self.pieces[first:end, -1], times[own], "right")
        return found


UNDRIVEN = Drive(np.full((1, 1), np.inf), np.array([0, 1]))


def _pieces(t: np.ndarray, table: np.ndarray) -> np.ndarray:
    # Two values at one time are a jump, which needs no piece.
    begins = np.flatnonzero(np.diff(t) > 0)
    if not len(begins):
        return np.concatenate([table[-1], 0 * table[-1], [t[0], np.inf]])[None]
    values = table[begins]
    slopes = (table[begins + 1] - values) / (t[begins + 1] - t[begins])[:, None]
    # While nothing changes, the integrator may stride over the samples.
    level = ~slopes.any(axis=1)
    kept = np.append(True, ~(level[1:] & level[:-1] & (values[1:] == values[:-1]).all(axis=1)))
    since = t[begins[kept]]
    return np.column_stack([values[kept], slopes[kept], since, np.append(since[1:], np.inf)])


def bridged(t: np.ndarray, values: np.ndarray) -> np.ndarray:
    """An input with straight lines across its gaps, and level beyond its first and last value."""
    gaps = np.isnan(values)
    return np.where(gaps, np.interp(t, t[~gaps], values[~gaps]), values) if gaps.any() else values
