"""Calling the kernel's integrators, which need room to work in."""

from collections.abc import Mapping
from itertools import starmap
from typing import NamedTuple

import numpy as np

from physix.numerics.drive import Drive
from physix.numerics.kernel import implicit, integrator
from physix.numerics.program import Program

# An implicit step is as much work as this many explicit ones.
_IMPLICIT_STEP = 3


class Course(NamedTuple):
    """What to integrate over."""

    t: np.ndarray
    segments: np.ndarray
    """Rows (first, end) of `t`."""
    drive: Drive
    pieces: np.ndarray
    """The piece of `drive` at which each segment begins."""


class StepControl(NamedTuple):
    least_scale: np.ndarray | float
    """For each variable, a size below which it need not be followed in relative terms."""
    tolerance: float
    longest_step: float
    max_steps: int


def march(
    program: Program,
    constants: np.ndarray | list[float],
    starts: np.ndarray,
    free: np.ndarray,
    course: Course,
    control: StepControl,
    out: np.ndarray,
) -> tuple[int, int, float, int, np.ndarray]:
    """The kernel's `integrate`. Also returns the last state reached."""
    n, size, count = len(program.variables), out.shape[1], len(program.registers)
    k, seen = np.zeros((integrator.ROWS, size)), np.empty((3, n))
    seen[2] = control.least_scale
    status, rows, reached, steps = integrator.integrate(
        program.setup, program.code, program.outputs, program.switches, program.loaded(constants),
        np.zeros((count, size // n - 1)), np.zeros((len(program.switches), 3, n + 1)),
        np.zeros((count, n + 1)), k, seen, course.drive.pieces, course.pieces, starts, free,
        course.segments, course.t, control.tolerance, control.longest_step, control.max_steps, out,
    )  # fmt: skip
    return status, rows, reached, steps, k[integrator.STATE]


def _march_implicitly(
    program: Program,
    constants: np.ndarray,
    starts: np.ndarray,
    free: np.ndarray,
    course: Course,
    control: StepControl,
    out: np.ndarray,
) -> tuple[int, int]:
    """Likewise for a stiff law. Returns the status and the steps tried."""
    n, size, spent = len(program.variables), out.shape[1], 0
    seeds, directions = program.seeds(by_state=True), size // n - 1
    machine = (program.setup, program.plain_code, program.outputs, program.loaded(constants))
    room = (seeds[:, :directions].copy(), seeds[:, :n].copy(), np.empty((n, 2 * n)))
    k = np.empty((implicit.ROWS, size))
    for start, moves, rows, piece in zip(
        starts, free, starmap(slice, course.segments), course.pieces, strict=True
    ):
        k[implicit.STATE] = np.append(start, moves[:, None] * np.eye(n, directions))
        status, steps = implicit.integrate_implicitly(
            *machine, *room, k, control.least_scale + 1e-3 * np.abs(start), course.drive.pieces,
            piece, course.t[rows], control.tolerance, control.max_steps - spent, out[rows],
        )  # fmt: skip
        spent += steps
        if status != integrator.OK:
            break
    return status, spent


def march_either_way(
    program: Program,
    constants: np.ndarray,
    starts: np.ndarray,
    free: np.ndarray,
    course: Course,
    control: StepControl,
    out: np.ndarray,
) -> tuple[int, int]:
    """Explicitly, unless the law turns out stiff. Returns the status, and the work in steps."""
    case = (program, constants, starts, free, course)
    # Stiffness shows when the steps run out, so a short allowance finds it soonest.
    status, _, _, steps, _ = march(*case, control._replace(max_steps=control.max_steps // 5), out)
    if status == integrator.TOO_MANY_STEPS:
        status, _, _, more, _ = march(*case, control, out)
        steps += more
    if status == integrator.STIFF:
        status, more = _march_implicitly(*case, control, out)
        steps += _IMPLICIT_STEP * more
    return status, steps


def read_out(
    program: Program,
    constants: np.ndarray | list[float],
    t: np.ndarray,
    inputs: Mapping[str, np.ndarray],
    out: np.ndarray,
) -> None:
    """Put the equation's outputs, and their tangents, in their places in `out`."""
    if program.readout is None:
        return
    n, count = len(program.variables), len(program.readout.outputs)
    directions = out.shape[1] // n - 1
    found = program.readout.along(constants, t, out[:, :n], inputs, by_state=True)
    out[:, n - count : n] = found[:, :, 0]
    if directions:
        tangents = found[:, :, 1 : 1 + n] @ out[:, n:].reshape(len(t), n, directions)
        tangents[:, :, n:] += found[:, :, 1 + n : 1 + directions]
        out[:, -count * directions :] = tangents.reshape(len(t), -1)
