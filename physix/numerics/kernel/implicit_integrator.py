"""The implicit integrator for fitting a stiff law: linearly implicit Euler, extrapolated.

A step of size h is taken in 1, 2, ... ORDER equal parts, and the results are extrapolated to parts
of size zero (Deuflhard's method). It keeps its order with any Jacobian, so the state's own Jacobian
serves for the tangents too.
"""

import math

import numpy as np

from physix.numerics.kernel.arrays import Instructions, Matrix, RegisterNumbers, Vector
from physix.numerics.kernel.explicit_integrator import DIVERGED, OK, TOO_MANY_STEPS
from physix.numerics.kernel.jit import entry, inner
from physix.numerics.kernel.machine import Machine, execute, rates

ORDER = 4
# The work array `k` has a row for the extrapolation of each order, and then these.
STATE, _TRIAL_STATE, _SLOPE, ROWS = range(ORDER, ORDER + 4)


@inner
def _invert(outputs: RegisterNumbers, gradients: Matrix, h: float, matrix: Matrix) -> None:
    """Leave h (I - h J)^-1 in the right half of `matrix`, by Gauss-Jordan with partial pivoting."""
    n = len(outputs)
    for i in range(n):
        for j in range(n):
            matrix[i, j] = (i == j) - h * gradients[outputs[i], j]
            matrix[i, n + j] = h * (i == j)
    for p in range(n):
        largest = p
        for i in range(p, n):
            if abs(matrix[i, p]) > abs(matrix[largest, p]):
                largest = i
        pivot = matrix[largest, p]
        for j in range(2 * n):
            normalised = matrix[largest, j] / pivot
            matrix[largest, j] = matrix[p, j]
            matrix[p, j] = normalised
        for i in range(n):
            factor = matrix[i, p] if i != p else 0.0
            for j in range(2 * n):
                matrix[i, j] -= factor * matrix[p, j]


@inner
def _step(
    machine: Machine, gradients: Matrix, matrix: Matrix, k: Matrix, t: float, h: float
) -> None:
    """Leave the state after the step in k[ORDER - 1], and one of an order less in k[ORDER - 2]."""
    code, outputs, registers, tangents = machine
    n = len(outputs)
    directions = tangents.shape[1]

    # The Jacobian, at the start of the step.
    for i in range(n):
        registers[i] = k[STATE, i]
    registers[n] = t
    execute(code, registers, gradients)

    trial = k[_TRIAL_STATE]
    slope = k[_SLOPE]
    for parts in range(1, ORDER + 1):
        _invert(outputs, gradients, h / parts, matrix)
        for i in range(k.shape[1]):
            trial[i] = k[STATE, i]
        for part in range(1, parts + 1):
            rates(code, outputs, registers, tangents, t + h * part / parts, trial, slope)
            for i in range(n):
                for j in range(n):
                    weight = matrix[i, n + j]
                    trial[i] += weight * slope[j]
                    for d in range(directions):
                        trial[n + i * directions + d] += weight * slope[n + j * directions + d]

        # Aitken-Neville extrapolation, with the table's last row kept in `k`.
        for i in range(k.shape[1]):
            value = trial[i]
            for j in range(1, parts):
                previous = k[j - 1, i]
                k[j - 1, i] = value
                value += (value - previous) * (parts - j) / j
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

    `scales` are sizes too small to matter, and `inputs` has a row for each straight piece of the
    inputs, from `piece` on. Returns the status and the steps tried.
    """
    machine = (code, outputs, registers, tangents)
    n = len(outputs)
    span = t[-1] - t[0]
    execute(setup, registers, tangents)
    now = 0.0
    h = 1e-6 * span
    steps = 0
    for row in range(len(t)):
        while now < t[row] - t[0]:
            while inputs[piece, -1] - t[0] <= now:
                piece += 1
            for i in range(inputs.shape[1] - 1):
                registers[n + 1 + i] = inputs[piece, i]
            goal = min(t[row], inputs[piece, -1]) - t[0]
            taken = min(h, goal - now)
            steps += 1
            _step(machine, gradients, matrix, k, t[0] + now, taken)

            # The error, as a multiple of the tolerance, is the gap between the two highest orders.
            error = 1e-10
            for i in range(n):
                value = k[ORDER - 1, i]
                gap = abs(value - k[ORDER - 2, i])
                if not math.isfinite(gap):
                    error = np.inf
                # What has not yet moved has no scale to be judged by.
                elif (scales[i] > 0) | (taken > 1e-12 * span):
                    error = max(error, gap / (abs(value) + scales[i] + 1e-300) / tolerance)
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
