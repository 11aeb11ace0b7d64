"""Levenberg-Marquardt for multiple shooting: the normal equations, and one step within bounds.

A segment is a range of samples, simulated from a start of its own. The unknowns of a segment are
that start (n values) and then the constants, which all segments share: m unknowns in all. Its
normal equations are held as one m by (m + 1) Gram matrix, J'[J r], for Jacobian J and residual r.
"""

from __future__ import annotations

import math

from physix.numerics.kernel.arrays import IndexTable, Matrices, Matrix, Vector
from physix.numerics.kernel.jit import entry, inlined

# The most that one step changes the logarithm of an unknown that moves by ratios.
_MAX_LOG_STEP = 2.5
# The rows of `rules`, which has a column for each unknown.
LOW, HIGH, BY_RATIO, MOVES = range(4)


@entry
def normal_equations(
    simulated: Matrix,
    observed: Matrix,
    weights: Matrix,
    segments: IndexTable,
    noise_floor: float,
    to_beat: float,
    scratch: Vector,
    grams: Matrices,
) -> float:
    """Minus the log likelihood, where each variable's noise is unknown but above `noise_floor`.

    If that is under `to_beat`, each segment's normal equations are added to `grams`. A row of
    `simulated` holds the state and then its tangents. `scratch` has room for a row of [J r], and
    then for each variable's noise.
    """
    n = observed.shape[1]
    m = grams.shape[1]
    misfit = 0.0
    for i in range(n):
        squares = 0.0
        count = 0.0
        for s in range(len(segments)):
            for row in range(segments[s, 0], segments[s, 1]):
                residual = weights[row, i] * (observed[row, i] - simulated[row, i])
                squares += residual * residual
                count += weights[row, i] > 0
        variance = squares / count if count else squares
        scratch[m + 1 + i] = math.sqrt(variance + noise_floor * noise_floor)
        misfit += 0.5 * count * math.log1p(variance / (noise_floor * noise_floor))
    if not misfit < to_beat:
        return misfit

    for s in range(len(segments)):
        for row in range(segments[s, 0], segments[s, 1]):
            for i in range(n):
                if weights[row, i] > 0:
                    weight = weights[row, i] / scratch[m + 1 + i]
                    for d in range(m):
                        scratch[d] = weight * simulated[row, n + i * m + d]
                    scratch[m] = weight * (observed[row, i] - simulated[row, i])
                    for d in range(m):
                        for e in range(m + 1):
                            grams[s, d, e] += scratch[d] * scratch[e]
    return misfit


@entry
def damped_step(
    grams: Matrices,
    damping: float,
    rules: Matrix,
    blocks: Matrices,
    constants: Vector,
    starts: Matrix,
) -> float:
    """Move `constants` and `starts` by a Levenberg-Marquardt step. Returns the predicted gain.

    Each start is eliminated within its own segment, and the Schur complements add up to one system
    for the constants, so the work is linear in the segments. `blocks` is a work array of zeros,
    with a block for each segment and a last one for that system.
    """
    n = starts.shape[1]
    m = blocks.shape[1]
    count = len(starts)
    for s in range(count):
        for d in range(m):
            for e in range(m + 1):
                blocks[s, d, e] = grams[s, d, e]

    # The active set: an unknown that presses on its bound stays there, as if it were fixed.
    for d in range(m):
        total_gradient = 0.0
        for s in range(count):
            total_gradient += grams[s, d, m]
        for s in range(count):
            value = starts[s, d] if d < n else constants[d - n]
            gradient = grams[s, d, m] if d < n else total_gradient
            presses_low = value <= rules[LOW, d] and gradient < 0
            presses_high = value >= rules[HIGH, d] and gradient > 0
            if presses_low or presses_high or not rules[MOVES, d]:
                blocks[s, d, m] = 0.0
                for e in range(m):
                    blocks[s, d, e] = blocks[s, e, d] = 0.0

    # Gauss-Jordan elimination: of the start in each segment's block, then of the constants.
    predicted = 0.0
    for s in range(count + 1):
        if s < count:
            first, end = 0, n
            for d in range(m):
                blocks[s, d, d] *= 1 + damping
        else:
            first, end = n, m
        gain = 0.0
        for p in range(first, end):
            # An unknown that has no effect is not moved.
            inverse = 1 / blocks[s, p, p] if blocks[s, p, p] > 1e-300 else 0.0
            gain += blocks[s, p, m] * inverse * blocks[s, p, m]
            for e in range(m + 1):
                blocks[s, p, e] *= inverse
            for d in range(first, m):
                factor = blocks[s, d, p] if d != p else 0.0
                for e in range(m + 1):
                    blocks[s, d, e] -= factor * blocks[s, p, e]
        predicted += gain
        for d in range(end, m):
            for e in range(n, m + 1):
                blocks[count, d, e] += blocks[s, d, e]

    # Back substitution.
    for d in range(n, m):
        constants[d - n] = _moved(constants[d - n], blocks[count, d, m], rules, d)
    for s in range(count):
        for i in range(n):
            change = blocks[s, i, m]
            for d in range(n, m):
                change -= blocks[s, i, d] * blocks[count, d, m]
            starts[s, i] = _moved(starts[s, i], change, rules, i)
    return 0.5 * predicted


@inlined
def _moved(value: float, change: float, rules: Matrix, unknown: int) -> float:
    """`value` after `change`, within its bounds."""
    if rules[BY_RATIO, unknown] and value != 0:
        log_step = min(max(change / value, -_MAX_LOG_STEP), _MAX_LOG_STEP)
        moved = value * math.exp(log_step)
    else:
        moved = value + change
    return min(max(moved, rules[LOW, unknown]), rules[HIGH, unknown])
