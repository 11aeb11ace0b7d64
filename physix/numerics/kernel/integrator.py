"""Adaptive Dormand-Prince 5(4) with dense output, for any program of the register machine."""

import math

import numpy as np
from scipy.integrate import RK45

from physix.numerics.kernel.jit import inner, jit
from physix.numerics.kernel.machine import rates, run
from physix.numerics.kernel.switches import cross, slide, tripped

OK, DIVERGED, UNDEFINED, TOO_MANY_STEPS, STIFF = range(5)

# The tableau. Its last stage is the step's result, and the next step's first stage.
_A = np.zeros((7, 6))
_A[:6, :5], _A[6] = RK45.A, RK45.B
_C = np.append(RK45.C, 1.0)
_ERROR, _DENSE = np.array(RK45.E), np.array(RK45.P)

# A variable that has decayed below this share of its range is no longer followed in relative terms.
# Nor is one that swings through zero, below this far larger share.
_FADED, _SWINGING = 1e-5, 0.2
# Steps held down by stability, done and still to do, at which an implicit solver is quicker.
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


@inner
def _judge(
    y: np.ndarray, new: np.ndarray, k: np.ndarray, h: float, seen: np.ndarray, tiny: bool
) -> tuple[float, bool]:
    """A step's relative error, and whether stability rather than accuracy limits it.

    Rows of `seen` are each variable's lowest and highest value so far, and its least scale. Error
    counts against the smaller of size and range, so neither units nor offsets matter.
    """
    worst = rate_gap = state_gap = 0.0
    for i in range(seen.shape[1]):
        error = between = 0.0
        for stage in range(7):
            error += _ERROR[stage] * k[stage, i]
        if not math.isfinite(error + new[i]):
            return np.inf, False
        # What has not yet moved has no scale, and `x' = t**7` has the same error at any step.
        if error == 0 or (tiny and seen[0, i] == seen[1, i]):
            continue
        size = max(abs(y[i]), abs(new[i]))
        extent = max(seen[1, i], new[i]) - min(seen[0, i], new[i])
        faded = _SWINGING if seen[0, i] < 0 < seen[1, i] else _FADED
        scale = min(size + faded * extent, extent) + 1e-7 * size + seen[2, i] + 1e-300
        worst = max(worst, abs(h * error) / scale)
        for stage in range(6):
            between += (_A[6, stage] - _A[5, stage]) * k[stage, i]
        rate_gap += abs(k[6, i] - k[5, i]) / scale
        state_gap += abs(between) / scale
    return worst, rate_gap > 2.5 * state_gap  # The method is stable up to h * eigenvalue = 3.3.


@jit
def integrate(
    setup: np.ndarray,
    code: np.ndarray,
    outputs: np.ndarray,
    switches: np.ndarray,
    registers: np.ndarray,
    tangents: np.ndarray,
    y: np.ndarray,
    t: np.ndarray,
    least_scale: np.ndarray,
    tolerance: float,
    longest_step: float,
    max_steps: int,
    out: np.ndarray,
) -> tuple[int, int, float, int]:
    """Advance `y` from t[0], and write it to a row of `out` at each time in `t`.

    Returns the status, the rows written, the time reached and the steps tried.
    """
    n, size, machine = len(outputs), len(y), (code, outputs, registers, tangents)
    k, new, probe = np.zeros((7, size)), np.empty(size), np.empty(size)
    sliding, seen = np.zeros(len(switches)), np.zeros((3, n))
    for i in range(n):
        seen[0, i], seen[1, i], seen[2, i] = y[i], y[i], least_scale[i]

    start, span, n_sliding = t[0], t[-1] - t[0], 0
    run(setup, registers, tangents)
    for j in range(len(switches)):
        rates(code, outputs, registers, tangents, start, y, probe)
        registers[switches[j, 0]] = np.sign(registers[switches[j, 1]])
        if registers[switches[j, 0]] == 0 and cross(machine, switches[j, 0], switches[j, 1], y):
            sliding[j], n_sliding = 1, n_sliding + 1
    row = 0
    while row < len(t) and t[row] == start:
        for i in range(size):
            out[row, i] = y[i]
        row += 1

    # Time is counted from the start, so that a calendar date costs no precision.
    now, h, resume, halfway = 0.0, span / len(t), 0.0, 0.0
    first_stage, landing, stiff_steps, steps = 0, -1, 0, 0
    while row < len(t):
        if steps >= max_steps:
            # Steps that were long and have collapsed point to stiffness too, as at a steep `tanh`.
            stalled = 4 * stiff_steps > steps or 0.9 * now < halfway
            return STIFF if stalled else TOO_MANY_STEPS, row, start + now, steps
        if 2 * steps <= max_steps:
            halfway = now
        steps += 1
        h = min(h, longest_step, span - now)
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
                slide(machine, switches, sliding, time, new, k[stage])
        first_stage = 1

        error, stiff = _judge(y, new, k, h, seen, h < 1e-9 * span)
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

        switch = tripped(registers, switches, sliding)
        if landing < 0 and switch >= 0:
            low, high, landing = 0.0, 1.0, switch
            for _ in range(36):  # Bisection cannot be misled by a start a hair past the surface.
                middle = 0.5 * (low + high)
                _interpolate(y, k, h, middle, new)
                time = start + (now + middle * h)
                rates(code, outputs, registers, tangents, time, new, probe)
                if n_sliding:
                    slide(machine, switches, sliding, time, new, probe)
                switch = tripped(registers, switches, sliding)
                if switch >= 0:
                    high, landing = middle, switch
                else:
                    low = middle
            resume, h = h, max(high * h, 1e-14 * span)
            continue

        end = span if h >= span - now else now + h
        while row < len(t) and t[row] - start <= end:
            _interpolate(y, k, h, (t[row] - start - now) / h, out[row])
            row += 1
        now = end
        for i in range(size):
            y[i], k[0, i] = new[i], k[6, i]
        for i in range(n):
            seen[0, i], seen[1, i] = min(seen[0, i], y[i]), max(seen[1, i], y[i])
        h *= min(10.0, factor)

        if landing >= 0:
            sign, g = switches[landing, 0], switches[landing, 1]
            if sliding[landing]:
                registers[sign] = np.sign(registers[sign])
                sliding[landing], n_sliding = 0, n_sliding - 1
            elif cross(machine, sign, g, y):
                sliding[landing], n_sliding = 1, n_sliding + 1
            h, first_stage, landing = resume, 0, -1
        stiff_steps += stiff
        if (
            stiff
            and stiff_steps > max(_STIFF_STEPS, steps // 4)
            and span - now > _STIFF_REMAINDER * h
        ):
            return STIFF, row, start + now, steps
    return OK, row, t[-1], steps
