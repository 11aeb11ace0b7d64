"""Calling the integrators: the kernel's, and SciPy's for what stays too stiff for it."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import NamedTuple

import numpy as np
from scipy.integrate import BDF, LSODA

from physix.equations.equation import HOLD, RAMP
from physix.numerics.kernel import explicit, implicit
from physix.numerics.kernel.explicit import DIVERGED, OK, TOO_MANY_STEPS, UNDEFINED
from physix.numerics.kernel.machine import along
from physix.numerics.program import Program


@dataclass(frozen=True, eq=False)
class Drive:
    pieces: np.ndarray
    """A row for each piece: the inputs' values, their slopes, and the times since and until."""
    bounds: np.ndarray
    """The pieces of trajectory r are bounds[r] to bounds[r + 1]. Its last one never ends."""

    @classmethod
    def of(
        cls,
        program: Program,
        constants: np.ndarray | list[float],
        t: np.ndarray,
        inputs: Mapping[str, np.ndarray],
        runs: Iterable[np.ndarray],
    ) -> Drive:
        """`inputs` are sampled at `t`, and `runs` holds each trajectory's (first, end)."""
        if not program.inputs:
            return UNDRIVEN
        table = np.stack([inputs[name] for name in program.inputs], axis=1)
        parts = []
        for rows in starmap(slice, runs):
            if delays := program.delays and program.dead_times(constants):
                parts.append(_pieces(*_delayed(t[rows], table[rows], delays, program.between)))
            else:
                parts.append(_pieces(t[rows], table[rows], program.between))
        return cls(np.concatenate(parts), np.cumsum([0, *map(len, parts)]))

    def find(self, runs: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The piece that holds just after each of `times`, in the trajectory beside it."""
        found = np.zeros(len(times), dtype=np.int64)
        for run in np.unique(runs) if self is not UNDRIVEN else ():
            first, end = self.bounds[run : run + 2]
            own = runs == run
            found[own] = first + np.searchsorted(self.pieces[first:end, -1], times[own], "right")
        return found


UNDRIVEN = Drive(np.full((1, 1), np.inf), np.array([0, 1]))


def _delayed(
    t: np.ndarray, table: np.ndarray, delays: Sequence[float], between: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each input later by its dead time, and level until then.

    A jump becomes a steep ramp, since the derivative by a dead time comes from the slopes.
    """
    knots, brief = t, 1e-4 * (t[-1] - t[0]) / len(t)
    if between == HOLD:
        knots, table = np.repeat(t, 2)[1:], np.repeat(table, 2, axis=0)[:-1]
    knots = knots - brief * np.append(np.diff(knots) == 0, False)
    grid = np.unique(np.r_[t[0], t[-1], np.add.outer(delays, knots).ravel()].clip(t[0], t[-1]))
    shifted = (np.interp(grid, knots + d, u) for d, u in zip(delays, table.T, strict=True))
    return grid, np.column_stack([*shifted])


def _pieces(t: np.ndarray, table: np.ndarray, between: str = RAMP) -> np.ndarray:
    # Two values at one time are a jump, which needs no piece.
    begins = np.flatnonzero(np.diff(t) > 0)
    if not len(begins):
        return np.concatenate([table[-1], 0 * table[-1], [t[0], np.inf]])[None]
    values = table[begins]
    slopes = (table[begins + 1] - values) / (t[begins + 1] - t[begins])[:, None]
    if between == HOLD:
        slopes[:] = 0.0
    # While nothing changes, the integrator may stride over the samples.
    level = ~slopes.any(axis=1)
    kept = np.append(True, ~(level[1:] & level[:-1] & (values[1:] == values[:-1]).all(axis=1)))
    since = t[begins[kept]]
    return np.column_stack([values[kept], slopes[kept], since, np.append(since[1:], np.inf)])


def bridged(t: np.ndarray, values: np.ndarray) -> np.ndarray:
    """An input with straight lines across its gaps, and level beyond its first and last value."""
    gaps = np.isnan(values)
    return np.where(gaps, np.interp(t, t[~gaps], values[~gaps]), values) if gaps.any() else values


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


def integrate(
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
    k, seen = np.zeros((explicit.ROWS, size)), np.empty((3, n))
    seen[2] = control.least_scale
    status, rows, reached, steps = explicit.integrate_explicit(
        program.setup, program.code, program.outputs, program.switches, program.loaded(constants),
        np.zeros((count, size // n - 1)), np.zeros((len(program.switches), 3, n + 1)),
        np.zeros((count, n + 1)), k, seen, course.drive.pieces, course.pieces, starts, free,
        course.segments, course.t, control.tolerance, control.longest_step, control.max_steps, out,
    )  # fmt: skip
    return status, rows, reached, steps, k[explicit.STATE]


def _integrate_implicitly(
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
        status, steps = implicit.integrate_implicit(
            *machine, *room, k, control.least_scale + 1e-3 * np.abs(start), course.drive.pieces,
            piece, course.t[rows], control.tolerance, control.max_steps - spent, out[rows],
        )  # fmt: skip
        spent += steps
        if status != explicit.OK:
            break
    return status, spent


def integrate_either_way(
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
    status, _, _, steps, _ = integrate(
        *case, control._replace(max_steps=control.max_steps // 5), out
    )
    if status == explicit.TOO_MANY_STEPS:
        status, _, _, more, _ = integrate(*case, control, out)
        steps += more
    if status == explicit.STIFF:
        status, more = _integrate_implicitly(*case, control, out)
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


# LSODA is far quicker, but can fail to notice stiffness where nothing moves. BDF then goes on from
# there. Each step passes through Python, so together they take up to about half a second.
_METHODS = ((LSODA, 20_000), (BDF, 1_000))
# Further steps for each straight piece of the inputs.
_A_PIECE = 100
# LSODA keeps global state before SciPy 1.17, and so do warning filters.
_ONE_AT_A_TIME = threading.Lock()


def integrate_stiff(
    program: Program,
    constants: np.ndarray | list[float],
    y0: np.ndarray,
    t: np.ndarray,
    pieces: np.ndarray,
    scales: np.ndarray,
    tolerance: float,
    out: np.ndarray,
) -> tuple[int, int, float]:
    """Fill `out` as the kernel does. Returns the status, the rows written and the time reached."""
    n, start, elapsed = len(y0), float(t[0]), t - t[0]
    machine = (program.setup, program.plain_code, program.outputs, program.loaded(constants))
    table, seeds = np.empty((1, n + pieces.shape[1])), program.seeds(by_state=True)[:, :n].copy()
    unseeded = seeds[:, :0].copy()

    def rates(now: float, y: np.ndarray, tangents: np.ndarray) -> np.ndarray:
        table[0, :n], table[0, n] = y, start + now
        result = np.empty((1, n, 1 + tangents.shape[1]))
        along(*machine, tangents, table, result)
        return result[0]

    now, y, row = 0.0, y0, int(np.searchsorted(elapsed, 0.0, side="right"))
    options: dict[str, object] = {"rtol": tolerance, "atol": tolerance * scales}
    options["jac"] = lambda now, y: rates(now, y, seeds)[:, 1:]
    options["max_step"] = program.longest_step(elapsed[-1], len(t))
    ends = np.minimum(pieces[:, -1] - start, elapsed[-1])
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        for method, steps in _METHODS:
            end = 0.0
            for _ in range(steps + len(t) * program.may_pulse + _A_PIECE * (len(pieces) - 1)):
                if now >= end:  # A solver's memory of earlier steps is of no use past a bend.
                    piece = np.searchsorted(ends, now, side="right")
                    table[0, n + 1 :], end = pieces[piece, :-1], ends[piece]
                    if piece:  # At rest, LSODA would open with a step that it cannot recover from.
                        quickest = np.abs(np.nan_to_num(rates(now, y, seeds)[:, 1:])).max()
                        options["first_step"] = 0.5 / (quickest + 1 / (end - now))
                    solver = method(
                        lambda now, y: rates(now, y, unseeded)[:, 0], now, y, end, **options
                    )
                try:
                    solver.step()
                except ValueError:  # BDF refuses a Jacobian that is not finite.
                    return UNDEFINED, row, start + now
                now, y = solver.t, solver.y
                if solver.status == "failed" or not np.isfinite(y).all():
                    return UNDEFINED if np.isnan(y).any() else DIVERGED, row, start + now
                if now >= elapsed[row]:
                    reached = int(np.searchsorted(elapsed, now, side="right"))
                    out[row:reached] = solver.dense_output()(elapsed[row:reached]).T
                    row = reached
                if row == len(t):
                    return OK, row, float(t[-1])
    return TOO_MANY_STEPS, row, start + now
