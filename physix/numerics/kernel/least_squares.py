"""Levenberg-Marquardt for multiple shooting: the normal equations, and one step within bounds.

A segment is a range of samples, simulated from a start of its own. Derivatives are ordered by that
start and then by the constants, which all segments share.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from physix.numerics.kernel.arrays import IndexTable, Matrices, Matrix, Vector
from physix.numerics.kernel.jit import entry, inlined

# The most that one step changes the logarithm of an unknown that moves by ratios.
_MAX_LOG_STEP = 2.5
LOW, HIGH, BY_RATIO, MOVES = range(4)


@entry
def normal_equations(
    out: Matrix,
    observed: Matrix,
    weights: Matrix,
    segments: IndexTable,
    floor: float,
    to_beat: float,
    line: Vector,
    grams: Matrices,
) -> float:
    """Minus the log likelihood, where each variable's noise is unknown but above `floor`.

    If that is under `to_beat`, each segment's [J r]' [J r], less its last row, is added to `grams`.
    `line` is a work array for a row of [J r] and for each variable's noise.
    """
    n, m = observed.shape[1], grams.shape[1]
    total = 0.0
    for i in range(n):
        squares, count = 0.0, 0.0
        for s in range(len(segments)):
            for row in range(segments[s, 0], segments[s, 1]):
                miss = weights[row, i] * (observed[row, i] - out[row, i])
                squares += miss * miss
                count += weights[row, i] > 0
        variance = squares / count if count else squares
        line[m + 1 + i] = math.sqrt(variance + floor * floor)
        total += 0.5 * count * math.log1p(variance / (floor * floor))
    for s in range(len(segments) if total < to_beat else 0):
        for row in range(segments[s, 0], segments[s, 1]):
            for i in range(n):
                if weights[row, i] > 0:
                    weight = weights[row, i] / line[m + 1 + i]
                    for d in range(m):
                        line[d] = weight * out[row, n + i * m + d]
                    line[m] = weight * (observed[row, i] - out[row, i])
                    for d in range(m):
                        for e in range(m + 1):
                            grams[s, d, e] += line[d] * line[e]
    return total


@entry
def damped_step(
    grams: Matrices,
    damping: float,
    rules: Matrix,
    blocks: Matrices,
    constants: Vector,
    starts: Matrix,
) -> float:
    """Move `constants` and `starts` by a Levenberg-Marquardt step. Returns the expected gain.

    `rules` has a column for each unknown, and the rows `LOW`, `HIGH`, `BY_RATIO` and `MOVES`.
    `blocks` is a work array of zeros, with room for one gram more. Each start is eliminated within
    its own segment, and what is left gathers in the last block, so the work is linear in segments.
    """
    n, m, shared = starts.shape[1], blocks.shape[1], len(starts)
    for s in range(shared):
        for d in range(m):
            for e in range(m + 1):
                blocks[s, d, e] = grams[s, d, e]
    # An unknown whose bound is active stays there, and the rest move as if it were fixed.
    for d in range(m):
        of_all_segments = 0.0
        for s in range(shared):
            of_all_segments += grams[s, d, m]
        for s in range(shared):
            value = starts[s, d] if d < n else constants[d - n]
            gradient = grams[s, d, m] if d < n else of_all_segments
            presses_low = value <= rules[LOW, d] and gradient < 0
            presses_high = value >= rules[HIGH, d] and gradient > 0
            if presses_low or presses_high or not rules[MOVES, d]:
                blocks[s, d, m] = 0.0
                for e in range(m):
                    blocks[s, d, e] = blocks[s, e, d] = 0.0

    expected = 0.0
    for s in range(shared + 1):
        first, end = (0, n) if s < shared else (n, m)
        for d in range(m if s < shared else 0):
            blocks[s, d, d] *= 1 + damping
        gain = 0.0
        for p in range(first, end):  # Gauss-Jordan. What has no effect is not moved.
            inverse = 1 / blocks[s, p, p] if blocks[s, p, p] > 1e-300 else 0.0
            gain += blocks[s, p, m] * inverse * blocks[s, p, m]
            for e in range(m + 1):
                blocks[s, p, e] *= inverse
            for d in range(first, m):
                factor = blocks[s, d, p] if d != p else 0.0
                for e in range(m + 1):
                    blocks[s, d, e] -= factor * blocks[s, p, e]
        expected += gain
        for d in range(end, m):
            for e in range(n, m + 1):
                blocks[shared, d, e] += blocks[s, d, e]
    for d in range(n, m):
        constants[d - n] = _moved(constants[d - n], blocks[shared, d, m], rules, d)
    for s in range(shared):
        for i in range(n):
            change = blocks[s, i, m]
            for d in range(n, m):
                change -= blocks[s, i, d] * blocks[shared, d, m]
            starts[s, i] = _moved(starts[s, i], change, rules, i)
    return 0.5 * expected


@inlined
def _moved(value: float, change: float, rules: np.ndarray, unknown: int) -> float:
    if rules[BY_RATIO, unknown] and value != 0:
        moved = value * math.exp(min(max(change / value, -_MAX_LOG_STEP), _MAX_LOG_STEP))
    else:
        moved = value + change
    return min(max(moved, rules[LOW, unknown]), rules[HIGH, unknown])


@dataclass(frozen=True, eq=False)
class Stepper:
    """Takes steps within bounds. The unknowns are a segment's start, and then the constants."""

    bounds: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))
    """Each unknown's lowest value, and its highest. Empty where there are none."""
    by_ratio: np.ndarray | None = None
    """Which unknowns move as their logarithms would: over decades, and never through zero."""
    moving: np.ndarray | None = None
    """Which unknowns move at all. None for all of them."""
    _rules_by_count: dict[int, np.ndarray] = field(default_factory=dict, init=False)

    def step(
        self, grams: np.ndarray, damping: float, constants: np.ndarray, starts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The constants and starts after a Levenberg-Marquardt step, and the expected gain."""
        blocks = np.zeros((len(starts) + 1, *grams.shape[1:]))
        constants, starts = constants.copy(), starts.copy()
        expected = damped_step(
            grams, damping, self._rules(grams.shape[1]), blocks, constants, starts
        )
        return constants, starts, expected

    def _rules(self, count: int) -> np.ndarray:
        """For the kernel. A stepper with no bounds serves fits of any `count` of unknowns."""
        if count not in self._rules_by_count:
            rules = np.tile([[-np.inf], [np.inf], [0.0], [1.0]], count)
            if self._bounded:
                rules[[LOW, HIGH]] = self.bounds
            if self.by_ratio is not None:
                rules[BY_RATIO] = self.by_ratio
            if self.moving is not None:
                rules[MOVES] = self.moving
            self._rules_by_count[count] = rules
        return self._rules_by_count[count]

    def clipped(self, constants: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._bounded:
            return constants, starts
        n = starts.shape[1]
        return constants.clip(*self.bounds[:, n:]), starts.clip(*self.bounds[:, :n])

    def only(self, unknowns: list[int]) -> Stepper:
        """With the bounds of those unknowns alone."""
        return Stepper(self.bounds[:, unknowns]) if self._bounded else Stepper()

    def within_bounds(self, unknown: int, values: np.ndarray) -> np.ndarray:
        """Those of `values` that the unknown may take."""
        if not self._bounded:
            return values
        low, high = self.bounds[:, unknown]
        return values[(low <= values) & (values <= high)]

    @cached_property
    def _bounded(self) -> bool:
        return bool(np.isfinite(self.bounds).any())
