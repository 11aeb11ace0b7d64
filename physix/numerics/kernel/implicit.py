"""Linearly implicit Euler, extrapolated: states and tangents of a stiff law, for fitting it.

The method keeps its order with any Jacobian, so the state's own serves for the tangents too.
"""

import math

import numpy as np

from physix.numerics.kernel.arrays import Instructions, Matrix, RegisterNumbers, Vector
from physix.numerics.kernel.explicit import DIVERGED, OK, TOO_MANY_STEPS
from physix.numerics.kernel.jit import entry, inner
from physix.numerics.kernel.machine import Machine, rates, run

ORDER = 4
# The rows of `k` hold the extrapolations, and then these.
STATE, _NEW, _SLOPE, ROWS = range(ORDER, ORDER + 4)


@inner
def _invert(outputs: np.ndarray, gradients: np.ndarray, h: float, matrix: np.ndarray) -> None:
    """Leave h / (1 - h J) in the right half of `matrix`, by Gauss-Jordan."""
    n = len(outputs)
    for i in range(n):
        for j in range(n):
            matrix[i, j], matrix[i, n + j] = (i == j) - h * gradients[outputs[i], j], h * (i == j)
    for p in range(n):
        largest = p
        for i in range(p, n):
            largest = i if abs(matrix[i, p]) > abs(matrix[largest, p]) else largest
        pivot = matrix[largest, p]
        for j in range(2 * n):
            matrix[largest, j], matrix[p, j] = matrix[p, j], matrix[largest, j] / pivot
        for i in range(n):
            factor = matrix[i, p] if i != p else 0.0
            for j in range(2 * n):
                matrix[i, j] -= factor * matrix[p, j]


@inner
def _step(
    machine: Machine, gradients: np.ndarray, matrix: np.ndarray, k: np.ndarray, t: float, h: float
) -> None:
    """Leave the state after the step in k[ORDER - 1], and one of an order less in k[ORDER - 2]."""
    code, outputs, registers, tangents = machine
    n, directions = len(outputs), tangents.shape[1]
    for i in range(n + 1):
        registers[i] = k[STATE, i] if i < n else t
    run(code, registers, gradients)
    for parts in range(1, ORDER + 1):
        _invert(outputs, gradients, h / parts, matrix)
        for i in range(k.shape[1]):
            k[_NEW, i] = k[STATE, i]
        for part in range(1, parts + 1):
            rates(code, outputs, registers, tangents, t + h * part / parts, k[_NEW], k[_SLOPE])
            for i in range(n):
                for j in range(n):
                    weight = matrix[i, n + j]
                    k[_NEW, i] += weight * k[_SLOPE, j]
                    for d in range(directions):
                        k[_NEW, n + i * directions + d] += (
                            weight * k[_SLOPE, n + j * directions + d]
                        )
        for i in range(k.shape[1]):  # Aitken-Neville.
            value = k[_NEW, i]
            for j in range(1, parts):
                k[j - 1, i], value = value, value + (value - k[j - 1, i]) * (parts - j) / j
            k[parts - 1, i] = value


@entry
def integrate_implicit(
    setup: Instructions,
    code: Instructions,
    outputs: RegisterNumbers,
    registers: Vector,
    tangents: Matrix,
    gradients: Matrix,
    matrix: Matrix,
    k: Matrix,
    scales: Vector,
    inputs: Matrix,
    piece: int,
    t: Vector,
    tolerance: float,
    max_steps: int,
    out: Matrix,
) -> tuple[int, int]:
    """Advance k[STATE] from t[0], landing on each time to write it to `out`.

    `scales` are sizes too small to matter. Returns the status and the steps tried.
    """
    machine, n, span = (code, outputs, registers, tangents), len(outputs), t[-1] - t[0]
    run(setup, registers, tangents)
    now, h, steps = 0.0, 1e-6 * span, 0
    for row in range(len(t)):
        while now < t[row] - t[0]:
            while inputs[piece, -1] - t[0] <= now:
                piece += 1
            for i in range(inputs.shape[1] - 1):
                registers[n + 1 + i] = inputs[piece, i]
            goal = min(t[row], inputs[piece, -1]) - t[0]
            taken, steps = min(h, goal - now), steps + 1
            _step(machine, gradients, matrix, k, t[0] + now, taken)
            error = 1e-10
            for i in range(n):
                new, miss = k[ORDER - 1, i], abs(k[ORDER - 1, i] - k[ORDER - 2, i])
                # What has not yet moved has no scale to be judged by.
                if not math.isfinite(miss):
                    error = np.inf
                elif (scales[i] > 0) | (taken > 1e-12 * span):
                    error = max(error, miss / (abs(new) + scales[i] + 1e-300) / tolerance)
            h = min(5 * h, taken * max(0.1, 0.85 * error ** (-1 / ORDER)))
            if error < 1:
                now = goal if taken >= goal - now else now + taken
                for i in range(k.shape[1]):
                    k[STATE, i] = k[ORDER - 1, i]
                for i in range(n):
                    scales[i] = max(scales[i], 1e-3 * abs(k[STATE, i]))
            elif h < max(4e-16 * now, 1e-30 * span):
                return DIVERGED, steps
            if steps >= max_steps:
                return TOO_MANY_STEPS, steps
        for i in range(k.shape[1]):
            out[row, i] = k[STATE, i]
    return OK, steps
