"""The loops of multiple shooting.

A segment is a range of samples, simulated from a start of its own. Tangents run first along that
start and then along the constants, which all segments share.
"""

import numpy as np

from physix.numerics.kernel.integrator import OK, integrate
from physix.numerics.kernel.jit import inner, jit
from physix.numerics.kernel.machine import run


@jit
def shoot(
    setup: np.ndarray,
    code: np.ndarray,
    outputs: np.ndarray,
    switches: np.ndarray,
    registers: np.ndarray,
    starts: np.ndarray,
    free: np.ndarray,
    segments: np.ndarray,
    t: np.ndarray,
    least_scale: np.ndarray,
    tolerance: float,
    longest_step: float,
    max_steps: int,
    out: np.ndarray,
) -> tuple[int, int]:
    """Fill `out` with states and tangents. Returns the status and the steps tried."""
    n, size = len(outputs), out.shape[1]
    directions = size // n - 1
    y, tangents = np.empty(size), np.zeros((len(registers), directions))
    for d in range(n, directions):
        tangents[d + 1, d] = 1.0
    spent = 0
    for s in range(len(segments)):
        for i in range(n):
            y[i] = starts[s, i]
            for d in range(directions):
                y[n + i * directions + d] = free[s, i] if d == i else 0.0
        first, end = segments[s, 0], segments[s, 1]
        status, _, _, steps = integrate(
            setup, code, outputs, switches, registers, tangents, y, t[first:end],
            least_scale, tolerance, longest_step, max_steps - spent, out[first:end],
        )  # fmt: skip
        spent += steps
        if status != OK:
            return status, spent
    return OK, spent


@inner
def misfit(
    out: np.ndarray,
    observed: np.ndarray,
    weights: np.ndarray,
    segments: np.ndarray,
    floor: float,
    variances: np.ndarray,
) -> float:
    """Minus the log likelihood, where each variable's noise is unknown but above `floor`."""
    total = 0.0
    for i in range(observed.shape[1]):
        squares, count = 0.0, 0
        for s in range(len(segments)):
            for row in range(segments[s, 0], segments[s, 1]):
                squares += (weights[row, i] * (observed[row, i] - out[row, i])) ** 2
                count += weights[row, i] > 0
        variances[i] = squares / max(count, 1) + floor * floor
        total += 0.5 * count * np.log1p(squares / max(count, 1) / (floor * floor))
    return total


@jit
def normal_equations(
    out: np.ndarray,
    observed: np.ndarray,
    weights: np.ndarray,
    segments: np.ndarray,
    variances: np.ndarray,
) -> np.ndarray:
    """For each segment, [J r]' [J r] without its last row."""
    n = observed.shape[1]
    m = out.shape[1] // n - 1
    grams, line = np.zeros((len(segments), m, m + 1)), np.empty(m + 1)
    for s in range(len(segments)):
        for row in range(segments[s, 0], segments[s, 1]):
            for i in range(n):
                if weights[row, i] > 0:
                    weight = weights[row, i] / np.sqrt(variances[i])
                    for d in range(m):
                        line[d] = weight * out[row, n + i * m + d]
                    line[m] = weight * (observed[row, i] - out[row, i])
                    for d in range(m):
                        for e in range(m + 1):
                            grams[s, d, e] += line[d] * line[e]
    return grams


@inner
def _eliminate(a: np.ndarray, first: int, end: int) -> float:
    """Gauss-Jordan on those pivots. Returns twice the fall in misfit that they promise."""
    promise = 0.0
    for p in range(first, end):
        inverse = 1 / a[p, p] if a[p, p] > 1e-300 else 0.0  # What has no effect is not moved.
        promise += a[p, -1] * inverse * a[p, -1]
        for e in range(a.shape[1]):
            a[p, e] *= inverse
        for d in range(first, len(a)):
            factor = a[d, p] if d != p else 0.0
            for e in range(a.shape[1]):
                a[d, e] -= factor * a[p, e]
    return promise


@jit
def damped_step(
    grams: np.ndarray, damping: float, constants: np.ndarray, starts: np.ndarray
) -> float:
    """Move `constants` and `starts` by a Levenberg-Marquardt step. Returns the promised gain.

    Each start is eliminated within its own segment, so the work is linear in the segments.
    """
    n, m = starts.shape[1], grams.shape[1]
    blocks, shared = np.empty(grams.shape), np.zeros((m, m + 1))
    promise = 0.0
    for s in range(len(grams)):
        for d in range(m):
            for e in range(m + 1):
                blocks[s, d, e] = grams[s, d, e]
            blocks[s, d, d] *= 1 + damping
        promise += _eliminate(blocks[s], 0, n)
        for d in range(n, m):
            for e in range(n, m + 1):
                shared[d, e] += blocks[s, d, e]
    promise += _eliminate(shared, n, m)
    for d in range(n, m):
        constants[d - n] += shared[d, m]
    for s in range(len(grams)):
        for i in range(n):
            starts[s, i] += blocks[s, i, m]
            for d in range(n, m):
                starts[s, i] -= blocks[s, i, d] * shared[d, m]
    return 0.5 * promise


@jit
def rates_along(
    setup: np.ndarray,
    code: np.ndarray,
    outputs: np.ndarray,
    registers: np.ndarray,
    t: np.ndarray,
    states: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[row, i] is the rate of variable i at states[row], then its slope by each constant."""
    n, directions = len(outputs), out.shape[2] - 1
    tangents = np.zeros((len(registers), directions))
    for d in range(directions):
        tangents[n + 1 + d, d] = 1.0
    run(setup, registers, tangents)
    for row in range(len(t)):
        registers[n] = t[row]
        for i in range(n):
            registers[i] = states[row, i]
        run(code, registers, tangents)
        for i in range(n):
            out[row, i, 0] = registers[outputs[i]]
            for d in range(directions):
                out[row, i, d + 1] = tangents[outputs[i], d]
