"""Calling the kernel's integrators, with the work arrays that they need.

Each function fills `out`, which has a row for each time: the state, and then each variable's
tangents. Those run along the start, where it is `free`, and then along the constants. The width of
`out` says how many directions are wanted, and may allow for none.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import starmap
from typing import NamedTuple

import numpy as np

from physix.numerics.integration.inputs import InputPieces
from physix.numerics.integration.program import Constants, Program
from physix.numerics.kernel import explicit_integrator as explicit
from physix.numerics.kernel import implicit_integrator as implicit

# An implicit step is as much work as this many explicit ones.
_IMPLICIT_STEP_COST = 3


class TimeGrid(NamedTuple):
    """What to integrate over."""

    t: np.ndarray
    segments: np.ndarray
    """Rows (first, end) of `t`. Each segment has a start of its own."""
    inputs: InputPieces
    first_pieces: np.ndarray
    """The piece of `inputs` at which each segment begins."""


class StepControl(NamedTuple):
    least_scale: np.ndarray | float
    """For each variable, a size below which it need not be followed in relative terms."""
    tolerance: float
    longest_step: float
    max_steps: int


class Integration(NamedTuple):
    """How far the explicit integrator got."""

    status: int
    rows_written: int
    time_reached: float
    steps: int
    last_state: np.ndarray


def integrate(
    program: Program,
    constants: Constants,
    starts: np.ndarray,
    free: np.ndarray,
    grid: TimeGrid,
    control: StepControl,
    out: np.ndarray,
) -> Integration:
    """By the explicit method."""
    n = len(program.variables)
    width = out.shape[1]
    registers = program.load_registers(constants)
    tangents = np.zeros((len(registers), width // n - 1))
    # The kernel describes these work arrays: see `switches.py` and `explicit_integrator.py`.
    surfaces = np.zeros((len(program.switches), 3, n + 1))
    gradients = np.zeros((len(registers), n + 1))
    stages = np.zeros((explicit.ROWS, width))
    ranges = np.empty((3, n))
    ranges[explicit.LEAST_SCALE] = control.least_scale
    status, rows, reached, steps = explicit.integrate_explicit(
        program.setup, program.code, program.outputs, program.switches,
        registers, tangents, surfaces, gradients, stages, ranges,
        grid.inputs.table, grid.first_pieces, starts, free, grid.segments, grid.t,
        control.tolerance, control.longest_step, control.max_steps, out,
    )  # fmt: skip
    return Integration(status, rows, reached, steps, stages[explicit.STATE])


def integrate_even_if_stiff(
    program: Program,
    constants: np.ndarray,
    starts: np.ndarray,
    free: np.ndarray,
    grid: TimeGrid,
    control: StepControl,
    out: np.ndarray,
) -> tuple[int, int]:
    """Explicitly, or else implicitly. Returns the status and the work in steps."""
    # Stiffness shows when the steps run out, so a short allowance finds it soonest.
    short = control._replace(max_steps=control.max_steps // 5)
    result = integrate(program, constants, starts, free, grid, short, out)
    steps = result.steps
    if result.status == explicit.TOO_MANY_STEPS:
        result = integrate(program, constants, starts, free, grid, control, out)
        steps += result.steps
    if result.status != explicit.STIFF:
        return result.status, steps
    status, more = _integrate_implicitly(program, constants, starts, free, grid, control, out)
    return status, steps + _IMPLICIT_STEP_COST * more


def _integrate_implicitly(
    program: Program,
    constants: np.ndarray,
    starts: np.ndarray,
    free: np.ndarray,
    grid: TimeGrid,
    control: StepControl,
    out: np.ndarray,
) -> tuple[int, int]:
    """It takes `sign` as any other function. Returns the status and the steps tried."""
    n = len(program.variables)
    width = out.shape[1]
    directions = width // n - 1
    registers = program.load_registers(constants)
    seeds = program.tangent_seeds(by_state=True)
    tangents = seeds[:, :directions].copy()
    gradients = seeds[:, :n].copy()
    matrix = np.empty((n, 2 * n))
    work = np.empty((implicit.ROWS, width))

    all_steps = 0
    for s, rows in enumerate(starmap(slice, grid.segments)):
        work[implicit.STATE] = np.append(starts[s], free[s, :, None] * np.eye(n, directions))
        scales = control.least_scale + 1e-3 * np.abs(starts[s])
        status, steps = implicit.integrate_implicit(
            program.setup, program.code_with_signs, program.outputs,
            registers, tangents, gradients, matrix, work, scales,
            grid.inputs.table, grid.first_pieces[s], grid.t[rows],
            control.tolerance, control.max_steps - all_steps, out[rows],
        )  # fmt: skip
        all_steps += steps
        if status != explicit.OK:
            break
    return status, all_steps


def fill_outputs(
    program: Program,
    constants: Constants,
    t: np.ndarray,
    inputs: Mapping[str, np.ndarray],
    out: np.ndarray,
) -> None:
    """Compute the equation's outputs, such as `y = 2*x`, and their tangents, from the states."""
    if program.readout is None:
        return
    n = len(program.variables)
    output_count = len(program.readout.outputs)
    directions = out.shape[1] // n - 1
    outputs = program.readout.evaluate(constants, t, out[:, :n], inputs, by_state=True)
    out[:, n - output_count : n] = outputs[:, :, 0]
    if not directions:
        return
    # The chain rule: through the states, plus the output's own dependence on the constants.
    state_tangents = out[:, n:].reshape(len(t), n, directions)
    tangents = outputs[:, :, 1 : 1 + n] @ state_tangents
    tangents[:, :, n:] += outputs[:, :, 1 + n : 1 + directions]
    out[:, -output_count * directions :] = tangents.reshape(len(t), -1)
