"""Adaptive Dormand-Prince 5(4) with dense output, for any program of the register machine."""

import math
from typing import Any

import numpy as np
from scipy.integrate import RK45

from physix.numerics.kernel.arrays import (
    IndexTable,
    Indices,
    Instructions,
    Matrices,
    Matrix,
    RegisterNumbers,
    Vector,
)
from physix.numerics.kernel.jit import entry, inlined, inner
from physix.numerics.kernel.machine import (
    SLIDING,
    Machine,
    Switches,
    cross,
    first_crossed,
    rates,
    run,
    slide,
)

OK, DIVERGED, UNDEFINED, TOO_MANY_STEPS, STIFF = range(5)

# The tableau. Its last stage is the step's result, and the next step's first stage.
_A = np.zeros((7, 6))
_A[:6, :5], _A[6] = RK45.A, RK45.B
_C = np.append(RK45.C, 1.0)
_ERROR, _DENSE = np.array(RK45.E), np.array(RK45.P)
# The rows of `k` hold the stages, then the state, and two more to work in.
STATE, ROWS = 7, 10

# A variable that has decayed below this share of its range is no longer followed in relative terms.
# For one that oscillates through zero, the share is far larger.
_DECAYED, _OSCILLATING = 1e-5, 0.2
# A law is stiff once stability has limited so many steps, with so many more still to do.
_STIFF_STEPS, _STIFF_REMAINDER = 500, 30_000


@inner
def _interpolate(y: np.ndarray, k: np.ndarray, h: float, share: float, out: np.ndarray) -> None:
    """The state at `share` of the way through the step."""
    p, s = _DENSE, share
    w0 = s * (p[0, 0] + s * (p[0, 1] + s * (p[0, 2] + s * p[0, 3])))
    w2 = s * s * (p[2, 1] + s * (p[2, 2] + s * p[2, 3]))
    w3 = s * s * (p[3, 1] + s * (p[3, 2] + s * p[3, 3]))
    w4 = s * s * (p[4, 1] + s * (p[4, 2] + s * p[4, 3]))
    w5 = s * s * (p[5, 1] + s * (p[5, 2] + s * p[5, 3]))
    w6 = s * s * (p[6, 1] + s * (p[6, 2] + s * p[6, 3]))
    for i in range(len(y)):
        early = w0 * k[0, i] + w2 * k[2, i] + w3 * k[3, i]
        out[i] = y[i] + h * (early + w4 * k[4, i] + w5 * k[5, i] + w6 * k[6, i])


@inlined
def _step_error(
    y: np.ndarray, new: np.ndarray, k: np.ndarray, h: float, ranges: np.ndarray, tiny: bool
) -> tuple[float, bool]:
    """A step's relative error, and whether stability rather than accuracy limits it.

    Rows of `ranges` are each variable's lowest and highest value so far, and its least scale. Error
    counts against the smaller of size and range, so neither units nor offsets matter.
    """
    worst = rate_gap = state_gap = 0.0
    for i in range(ranges.shape[1]):
        error = between = 0.0
        for stage in range(7):
            error += _ERROR[stage] * k[stage, i]
        if not math.isfinite(error + new[i]):
            return np.inf, False
        # What has not yet moved has no scale, and `x' = t**7` has the same error at any step.
        if error == 0 or (tiny and ranges[0, i] == ranges[1, i]):
            continue
        size = max(abs(y[i]), abs(new[i]))
        extent = max(ranges[1, i], new[i]) - min(ranges[0, i], new[i])
        least_share = _OSCILLATING if ranges[0, i] < 0 < ranges[1, i] else _DECAYED
        scale = min(size + least_share * extent, extent) + 1e-7 * size + ranges[2, i] + 1e-300
        worst = max(worst, abs(h * error) / scale)
        for stage in range(6):
            between += (_A[6, stage] - _A[5, stage]) * k[stage, i]
        rate_gap += abs(k[6, i] - k[5, i]) / scale
        state_gap += abs(between) / scale
    return worst, rate_gap > 2.5 * state_gap  # The method is stable up to h * eigenvalue = 3.3.


@inlined
def _advance(
    machine: Machine,
    switching: Switches,
    inputs: np.ndarray,
    piece: int,
    k: np.ndarray,
    ranges: np.ndarray,
    t: np.ndarray,
    row: int,
    last: int,
    tolerance: float,
    longest_step: float,
    max_steps: int,
    out: np.ndarray,
) -> tuple[int, int, float, int]:
    """Advance the state from t[row], and write it to `out` at each time up to t[last].

    Returns the status, the first row not written, the time reached and the steps tried.
    """
    code, outputs, registers, tangents = machine
    switches, surfaces, _ = switching
    y, new, probe = k[STATE], k[STATE + 1], k[STATE + 2]
    n, size, start, span = len(outputs), len(y), t[row], t[last] - t[row]

    # Time is counted from the start, so that a calendar date costs no precision.
    now, h, resume, halfway, until = 0.0, span / (last + 1 - row), 0.0, 0.0, 0.0
    landing: Any
    first_stage, landing, stiff_steps, steps, n_sliding = 0, np.int64(-1), 0, 0, 0
    while row <= last:
        if now >= until:  # The inputs bend or jump here, which may change a sign.
            while inputs[piece, -1] - start <= now:
                piece += 1
            for i in range(inputs.shape[1] - 1):
                registers[n + 1 + i] = inputs[piece, i]
            until, first_stage = inputs[piece, -1] - start, 0
            for j in range(len(switches)):
                if not surfaces[j, SLIDING, 0]:
                    rates(code, outputs, registers, tangents, start + now, y, probe)
                    registers[switches[j, 0]] = np.sign(registers[switches[j, 1]])
                    if registers[switches[j, 0]] == 0:
                        n_sliding += cross(machine, switching, j, y)
        if t[row] == start:
            for i in range(size):
                out[row, i] = y[i]
            row += 1
            continue
        if steps >= max_steps:
            # Steps that were long and have collapsed point to stiffness too, as at a steep `tanh`.
            stalled = 4 * stiff_steps > steps or 0.9 * now < halfway
            return STIFF if stalled else TOO_MANY_STEPS, row, start + now, steps
        if 2 * steps <= max_steps:
            halfway = now
        steps += 1
        full_step, goal = min(h, longest_step), min(span, until)
        h = min(full_step, goal - now)
        for stage in range(first_stage, 7):
            for i in range(size):
                new[i] = y[i]
            for earlier in range(stage):
                weight = h * _A[stage, earlier]
                for i in range(size):
                    new[i] += weight * k[earlier, i]
            time = start + (now + _C[stage] * h)
            rates(code, outputs, registers, tangents, time, new, k[stage])
            if n_sliding:
                slide(machine, switching, time, new, k[stage])
        first_stage = 1

        error, stiff = _step_error(y, new, k, h, ranges, h < 1e-9 * span)
        factor = 0.9 * (error / tolerance + 1e-10) ** -0.2
        if error > tolerance:
            h, landing = h * max(0.1, factor), -1
            if h < max(4e-16 * now, 1e-40 * span):
                # One variable that overflows turns the others into NaN too.
                undefined = overflows = False
                for i in range(n):
                    undefined |= math.isnan(k[0, i]) or math.isnan(k[6, i])
                    overflows |= abs(y[i]) + abs(k[0, i]) > 1e290
                status = UNDEFINED if undefined and not overflows else DIVERGED
                return status, row, start + now, steps
            continue

        switch = first_crossed(registers, switches, surfaces)
        if landing < 0 and switch >= 0:
            low, high, landing = 0.0, 1.0, switch
            for _ in range(36):  # Bisection is safe from a start just past the surface.
                middle = 0.5 * (low + high)
                _interpolate(y, k, h, middle, new)
                time = start + (now + middle * h)
                rates(code, outputs, registers, tangents, time, new, probe)
                if n_sliding:
                    slide(machine, switching, time, new, probe)
                switch = first_crossed(registers, switches, surfaces)
                if switch >= 0:
                    high, landing = middle, switch
                else:
                    low = middle
            resume, h = h, max(high * h, 1e-14 * span)
            continue

        end = goal if h >= goal - now else now + h
        while row <= last and t[row] - start <= end:
            _interpolate(y, k, h, (t[row] - start - now) / h, out[row])
            row += 1
        now = end
        for i in range(size):
            y[i], k[0, i] = new[i], k[6, i]
        for i in range(n):
            ranges[0, i], ranges[1, i] = min(ranges[0, i], y[i]), max(ranges[1, i], y[i])
        h *= min(10.0, factor)
        if now >= until:  # The step was cut short by the inputs, and not by its error.
            h = max(h, full_step)

        if landing >= 0:
            if surfaces[landing, SLIDING, 0]:
                registers[switches[landing, 0]] = np.sign(registers[switches[landing, 0]])
                surfaces[landing, SLIDING, 0], n_sliding = 0, n_sliding - 1
            else:
                n_sliding += cross(machine, switching, landing, y)
            h, first_stage, landing = resume, 0, -1
        stiff_steps += stiff
        if (
            stiff
            and stiff_steps > max(_STIFF_STEPS, steps // 4)
            and span - now > _STIFF_REMAINDER * h
        ):
            return STIFF, row, start + now, steps
    return OK, row, t[last], steps


@entry
def integrate_explicit(
    setup: Instructions,
    code: Instructions,
    outputs: RegisterNumbers,
    switches: Instructions,
    registers: Vector,
    tangents: Matrix,
    surfaces: Matrices,
    gradients: Matrix,
    k: Matrix,
    ranges: Matrix,
    inputs: Matrix,
    pieces: Indices,
    starts: Matrix,
    free: Matrix,
    segments: IndexTable,
    t: Vector,
    tolerance: float,
    longest_step: float,
    max_steps: int,
    out: Matrix,
) -> tuple[int, int, float, int]:
    """Fill `out` with states and tangents, for each segment (first, end) of `t` from its start.

    Tangents run along the start, where it is `free`, and then along the constants. A segment's
    inputs begin at its row in `pieces` of `inputs`. Returns what `_advance` does, for the last
    segment begun, but with the steps of all.
    """
    machine, switching = (code, outputs, registers, tangents), (switches, surfaces, gradients)
    n, directions = len(outputs), tangents.shape[1]
    for d in range(n, directions):
        tangents[d + inputs.shape[1], d] = 1.0
    run(setup, registers, tangents)
    status, row, reached, spent = OK, 0, 0.0, 0
    for s in range(len(segments)):
        for i in range(n):
            k[STATE, i] = ranges[0, i] = ranges[1, i] = starts[s, i]
            for d in range(directions):
                k[STATE, n + i * directions + d] = free[s, i] if d == i else 0.0
        for j in range(len(switches)):
            surfaces[j, SLIDING, 0] = 0
        status, row, reached, steps = _advance(
            machine, switching, inputs, pieces[s], k, ranges, t, segments[s, 0], segments[s, 1] - 1,
            tolerance, longest_step, max_steps - spent, out,
        )  # fmt: skip
        spent += steps
        if status != OK:
            break
    return status, row, reached, spent
