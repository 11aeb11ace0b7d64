"""Levenberg-Marquardt for multiple shooting: the normal equations, and one step within bounds.

A segment is a range of samples, simulated from a start of its own. Derivatives are ordered by that
start and then by the constants, which all segments share.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from physix.numerics.kernel.jit import entry

# The most that one step changes the logarithm of an unknown that moves by ratios.
_MAX_LOG_STEP = 2.5


@entry
def normal_equations(
    out: np.ndarray,
    observed: np.ndarray,
    weights: np.ndarray,
    segments: np.ndarray,
    floor: float,
    to_beat: float,
    line: np.ndarray,
    grams: np.ndarray,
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
    blocks: np.ndarray, damping: float, constants: np.ndarray, starts: np.ndarray
) -> float:
    """Move `constants` and `starts` by a Levenberg-Marquardt step. Returns the expected gain.

    `blocks` has the grams and one of zeros, and is overwritten. Each start is eliminated within
    its own segment, and what is left gathers in the last block, so the work is linear in segments.
    """
    n, m, shared = starts.shape[1], blocks.shape[1], len(starts)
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
        constants[d - n] += blocks[shared, d, m]
    for s in range(shared):
        for i in range(n):
            starts[s, i] += blocks[s, i, m]
            for d in range(n, m):
                starts[s, i] -= blocks[s, i, d] * blocks[shared, d, m]
    return 0.5 * expected


@dataclass(frozen=True, eq=False)
class Stepper:
    """Takes steps within bounds. The unknowns are a segment's start, and then the constants."""

    bounds: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))
    """Each unknown's lowest value, and its highest. Empty where there are none."""
    by_ratio: np.ndarray | None = None
    """Which unknowns move as their logarithms would: over decades, and never through zero."""

    def step(
        self, grams: np.ndarray, damping: float, constants: np.ndarray, starts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The constants and starts after a Levenberg-Marquardt step, and the expected gain."""
        blocks = np.zeros((len(starts) + 1, *grams.shape[1:]))
        blocks[:-1] = grams
        if self._bounded:
            # An unknown whose bound is active stays there, and the rest move as if it were fixed.
            moves = ~self._active(grams[:, :, -1], constants, starts)
            blocks[:-1] *= moves[:, :, None]
            blocks[:-1, :, :-1] *= moves[:, None, :]
        new_constants, new_starts = constants.copy(), starts.copy()
        expected = damped_step(blocks, damping, new_constants, new_starts)
        if self.by_ratio is not None:
            n = starts.shape[1]
            new_starts = _by_ratio(starts, new_starts, self.by_ratio[:n])
            new_constants = _by_ratio(constants, new_constants, self.by_ratio[n:])
        return *self.clipped(new_constants, new_starts), expected

    def clipped(self, constants: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._bounded:
            return constants, starts
        n = starts.shape[1]
        return constants.clip(*self.bounds[:, n:]), starts.clip(*self.bounds[:, :n])

    @cached_property
    def _bounded(self) -> bool:
        return bool(np.isfinite(self.bounds).any())

    def _active(
        self, gradient: np.ndarray, constants: np.ndarray, starts: np.ndarray
    ) -> np.ndarray:
        n, (low, high) = starts.shape[1], self.bounds
        values = np.hstack([starts, np.tile(constants, (len(starts), 1))])
        gradient = np.hstack(
            [gradient[:, :n], np.tile(gradient[:, n:].sum(axis=0), (len(starts), 1))]
        )
        return ((values <= low) & (gradient < 0)) | ((values >= high) & (gradient > 0))


def _by_ratio(old: np.ndarray, new: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    scaled = old * np.exp((new / old - 1).clip(-_MAX_LOG_STEP, _MAX_LOG_STEP))
    return np.where(chosen & (old != 0), scaled, new)
