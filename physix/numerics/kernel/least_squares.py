"""The algebra of multiple shooting.

A segment is a range of samples, simulated from a start of its own. Tangents run first along that
start and then along the constants, which all segments share.
"""

import math

import numpy as np

from physix.numerics.kernel.jit import entry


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
    `line` has room for a row of [J r] and for each variable's noise.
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
    """Move `constants` and `starts` by a Levenberg-Marquardt step. Returns the promised gain.

    `blocks` holds the grams and then one of zeros, and is used up. Each start is eliminated within
    its own segment, and what is left gathers in the last block, so the work is linear in segments.
    """
    n, m, shared = starts.shape[1], blocks.shape[1], len(starts)
    promise = 0.0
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
        promise += gain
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
    return 0.5 * promise
