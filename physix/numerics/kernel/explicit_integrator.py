"""The explicit integrator: Dormand-Prince 5(4), with adaptive steps and dense output.

It integrates the state together with its tangents, which are the sensitivities that a fit needs.
Steps land exactly where an input bends and where a `sign` changes. It gives up on a stiff law,
which the caller then hands to an implicit method.
"""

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
from physix.numerics.kernel.machine import Machine, execute, rates
from physix.numerics.kernel.switches import SLIDING, Switches, cross, first_crossed, slide

OK, DIVERGED, UNDEFINED, TOO_MANY_STEPS, STIFF = range(5)

# The Butcher tableau. Its last stage is the step's result, and the next step's first stage.
_A = np.zeros((7, 6))
_A[:6, :5] = RK45.A
_A[6] = RK45.B
_C = np.append(RK45.C, 1.0)
_ERROR_WEIGHTS = np.array(RK45.E)
_DENSE_OUTPUT = np.array(RK45.P)

# The work array `k` has a row for each of the seven stages, and then these.
STATE, _TRIAL_STATE, _SCRATCH, ROWS = range(7, 11)
# The rows of `ranges`: each variable's extremes so far, and a size too small to matter.
_LOWEST, _HIGHEST, LEAST_SCALE = range(3)

# A variable that has decayed below this share of its range is no longer followed in relative terms.
_DECAYED_SHARE = 1e-5
# The same for a variable that oscillates through zero.
_OSCILLATING_SHARE = 0.2
# A law is stiff once stability has limited so many steps, with so many more still to do.
_STIFF_STEPS = 500
_STIFF_STEPS_LEFT = 30_000
_BISECTIONS = 36


@inner
def _interpolate(y: Vector, k: Matrix, h: float, share: float, out: Vector) -> None:
    """Write the state at `share` of the way through the step to `out`."""
    p = _DENSE_OUTPUT
    s = share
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
    y: Vector, trial: Vector, k: Matrix, h: float, ranges: Matrix, is_tiny: bool
) -> tuple[float, bool]:
    """A step's relative error, and whether stability rather than accuracy limits the step.

    Error counts against the smaller of a variable's size and its range, so neither units nor
    offsets matter. The test of stability is Hairer's: the last two stages are at the same time, so
    their difference in rate over their difference in state estimates the largest eigenvalue.
    """
    worst = 0.0
    rate_gap = 0.0
    state_gap = 0.0
    for i in range(ranges.shape[1]):
        lowest = ranges[_LOWEST, i]
        highest = ranges[_HIGHEST, i]
        error = 0.0
        for stage in range(7):
            error += _ERROR_WEIGHTS[stage] * k[stage, i]
        if not math.isfinite(error + trial[i]):
            return np.inf, False
        # What has not yet moved has no scale, and `x' = t**7` has the same error at any step.
        if error == 0 or (is_tiny and lowest == highest):
            continue

        size = max(abs(y[i]), abs(trial[i]))
        extent = max(highest, trial[i]) - min(lowest, trial[i])
        least_share = _OSCILLATING_SHARE if lowest < 0 < highest else _DECAYED_SHARE
        scale = min(size + least_share * extent, extent)
        scale = scale + 1e-7 * size + ranges[LEAST_SCALE, i] + 1e-300
        worst = max(worst, abs(h * error) / scale)

        state_difference = 0.0
        for stage in range(6):
            state_difference += (_A[6, stage] - _A[5, stage]) * k[stage, i]
        rate_gap += abs(k[6, i] - k[5, i]) / scale
        state_gap += abs(state_difference) / scale
    return worst, rate_gap > 2.5 * state_gap  # The method is stable up to h * eigenvalue = 3.3.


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
    inputs begin at its row in `pieces` of `inputs`. Returns the status, the first row not written,
    the time reached and the steps tried.
    """
    machine = (code, outputs, registers, tangents)
    switching = (switches, surfaces, gradients)
    n = len(outputs)
    directions = tangents.shape[1]
    for d in range(n, directions):
        tangents[d + inputs.shape[1], d] = 1.0
    execute(setup, registers, tangents)

    status = OK
    row = 0
    reached = 0.0
    all_steps = 0
    for s in range(len(segments)):
        for i in range(n):
            k[STATE, i] = ranges[_LOWEST, i] = ranges[_HIGHEST, i] = starts[s, i]
            for d in range(directions):
                k[STATE, n + i * directions + d] = free[s, i] if d == i else 0.0
        for j in range(len(switches)):
            surfaces[j, SLIDING, 0] = 0
        status, row, reached, steps = _integrate_segment(
            machine, switching, inputs, pieces[s], k, ranges, t, segments[s, 0], segments[s, 1] - 1,
            tolerance, longest_step, max_steps - all_steps, out,
        )  # fmt: skip
        all_steps += steps
        if status != OK:
            break
    return status, row, reached, all_steps


# One long function, since each further function adds to the compile time of a first run.
@inlined
def _integrate_segment(
    machine: Machine,
    switching: Switches,
    inputs: Matrix,
    piece: int,
    k: Matrix,
    ranges: Matrix,
    t: Vector,
    row: int,
    last: int,
    tolerance: float,
    longest_step: float,
    max_steps: int,
    out: Matrix,
) -> tuple[int, int, float, int]:
    """Advance k[STATE] from t[row], and write it to `out` at each time up to t[last]."""
    code, outputs, registers, tangents = machine
    switches, surfaces, _ = switching
    y = k[STATE]
    trial = k[_TRIAL_STATE]
    scratch = k[_SCRATCH]
    n = len(outputs)
    size = len(y)

    # Time is counted from the start, so that a calendar date costs no precision.
    start = t[row]
    span = t[last] - start
    now = 0.0
    piece_end = 0.0
    h = span / (last + 1 - row)
    # 1 where the last stage of the previous step can be reused.
    first_stage = 0
    # The switch on whose surface the present step ends, or -1.
    landing: Any = np.int64(-1)
    h_after_landing = 0.0
    sliding_count = 0
    steps = 0
    stiff_steps = 0
    time_at_half_budget = 0.0

    while row <= last:
        # Load the next straight piece of the inputs. A jump in them may change a sign.
        if now >= piece_end:
            while inputs[piece, -1] - start <= now:
                piece += 1
            for i in range(inputs.shape[1] - 1):
                registers[n + 1 + i] = inputs[piece, i]
            piece_end = inputs[piece, -1] - start
            first_stage = 0
            for j in range(len(switches)):
                if not surfaces[j, SLIDING, 0]:
                    rates(code, outputs, registers, tangents, start + now, y, scratch)
                    registers[switches[j, 0]] = np.sign(registers[switches[j, 1]])
                    if registers[switches[j, 0]] == 0:
                        sliding_count += cross(machine, switching, j, y)

        if t[row] == start:
            for i in range(size):
                out[row, i] = y[i]
            row += 1
            continue

        if steps >= max_steps:
            # Steps that were long and have collapsed point to stiffness too, as at a steep `tanh`.
            has_stalled = 4 * stiff_steps > steps or 0.9 * now < time_at_half_budget
            return STIFF if has_stalled else TOO_MANY_STEPS, row, start + now, steps
        if 2 * steps <= max_steps:
            time_at_half_budget = now

        # Compute the stages of a trial step.
        steps += 1
        full_step = min(h, longest_step)
        goal = min(span, piece_end)
        h = min(full_step, goal - now)
        for stage in range(first_stage, 7):
            for i in range(size):
                trial[i] = y[i]
            for earlier in range(stage):
                weight = h * _A[stage, earlier]
                for i in range(size):
                    trial[i] += weight * k[earlier, i]
            time = start + (now + _C[stage] * h)
            rates(code, outputs, registers, tangents, time, trial, k[stage])
            if sliding_count:
                slide(machine, switching, time, trial, k[stage])
        first_stage = 1

        # Reject it if its error is too large, and give up once the step size has underflowed.
        error, is_stiff = _step_error(y, trial, k, h, ranges, h < 1e-9 * span)
        factor = 0.9 * (error / tolerance + 1e-10) ** -0.2
        if error > tolerance:
            h *= max(0.1, factor)
            landing = -1
            if h < max(4e-16 * now, 1e-40 * span):
                # One variable that overflows turns the others into NaN too.
                is_undefined = False
                overflows = False
                for i in range(n):
                    is_undefined |= math.isnan(k[0, i]) or math.isnan(k[6, i])
                    overflows |= abs(y[i]) + abs(k[0, i]) > 1e290
                status = UNDEFINED if is_undefined and not overflows else DIVERGED
                return status, row, start + now, steps
            continue

        # If it crossed a surface, find where by bisection, and repeat the step to end there.
        switch = first_crossed(registers, switches, surfaces)
        if landing < 0 and switch >= 0:
            landing = switch
            low = 0.0
            high = 1.0
            for _ in range(_BISECTIONS):
                middle = 0.5 * (low + high)
                _interpolate(y, k, h, middle, trial)
                time = start + (now + middle * h)
                rates(code, outputs, registers, tangents, time, trial, scratch)
                if sliding_count:
                    slide(machine, switching, time, trial, scratch)
                switch = first_crossed(registers, switches, surfaces)
                if switch >= 0:
                    high = middle
                    landing = switch
                else:
                    low = middle
            h_after_landing = h
            h = max(high * h, 1e-14 * span)
            continue

        # Accept it, and write the samples that it passed.
        end = goal if h >= goal - now else now + h
        while row <= last and t[row] - start <= end:
            _interpolate(y, k, h, (t[row] - start - now) / h, out[row])
            row += 1
        now = end
        for i in range(size):
            y[i] = trial[i]
            k[0, i] = k[6, i]
        for i in range(n):
            ranges[_LOWEST, i] = min(ranges[_LOWEST, i], y[i])
            ranges[_HIGHEST, i] = max(ranges[_HIGHEST, i], y[i])
        h *= min(10.0, factor)
        if now >= piece_end:  # The step was cut short by the inputs, and not by its error.
            h = max(h, full_step)

        # On a surface, either stop sliding or set the new sign.
        if landing >= 0:
            if surfaces[landing, SLIDING, 0]:
                registers[switches[landing, 0]] = np.sign(registers[switches[landing, 0]])
                surfaces[landing, SLIDING, 0] = 0
                sliding_count -= 1
            else:
                sliding_count += cross(machine, switching, landing, y)
            h = h_after_landing
            first_stage = 0
            landing = -1

        stiff_steps += is_stiff
        is_often_stiff = stiff_steps > max(_STIFF_STEPS, steps // 4)
        if is_stiff & is_often_stiff & (span - now > _STIFF_STEPS_LEFT * h):
            return STIFF, row, start + now, steps
    return OK, row, t[last], steps
