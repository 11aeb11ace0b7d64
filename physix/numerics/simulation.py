"""From an equation, its constants and a start to a trajectory."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from physix.equations import Equation, constant_values, read_equation
from physix.errors import InputError
from physix.numerics.checks import Columns, as_inputs, as_number, as_times
from physix.numerics.drive import Drive
from physix.numerics.kernel.integrator import ROWS, STATE, STIFF, integrate
from physix.numerics.program import Program, compile_equation
from physix.numerics.stiff import integrate_stiff

STATUSES = ("ok", "diverged", "undefined", "too_many_steps")
TOLERANCE = 1e-7
# Counted in steps, so a busy server gives the same score as an idle one. Enough for about five
# thousand cycles, and spent in about a tenth of a second. Long equations get fewer.
MAX_STEPS = 250_000
_MAX_INSTRUCTION_STEPS = 40 * MAX_STEPS


@dataclass(frozen=True, eq=False)
class Simulation:
    status: str
    """One of `STATUSES`."""
    t: np.ndarray
    values: Mapping[str, np.ndarray]
    """Each has the shape of `t`, with NaN past `stopped_at`."""
    stopped_at: float

    @property
    def ok(self) -> bool:
        return self.status == "ok"


def simulate(
    equation: str | Equation,
    params: Mapping[str, float] | None,
    initial: Mapping[str, float],
    t: ArrayLike,
    inputs: Columns | None = None,
) -> Simulation:
    """Integrate from the state `initial` at `t[0]`, sampling at the times `t`.

    `inputs` are measured drives, such as {"u": array}: sampled at `t`, and linear between. A run
    that diverges, leaves its domain or spends its steps keeps the samples it reached, and `status`
    says why it stopped.
    """
    if not isinstance(initial, Mapping) or not initial:
        raise InputError("initial must give each variable's start, such as {'x': 1.0, 'vx': 0.0}.")
    if params is not None and not isinstance(params, Mapping):
        raise InputError("params must give each constant's value, such as {'k': 4.0}.")
    times = as_times(t)
    drives = as_inputs(times, inputs)
    if isinstance(equation, str):
        equation, program = _read(equation, tuple(initial), tuple(params or ()), tuple(drives))
    elif isinstance(equation, Equation):
        equation = equation.driven_by(drives) if drives else equation
        program = compile_equation(equation)
    else:
        raise InputError("The equation must be text, such as \"x'' = -k*x\".")
    if missing := [name for name in equation.variables if name not in initial]:
        raise InputError(f"initial needs a start for {', '.join(missing)}.")
    if missing := [name for name in equation.inputs if name not in drives]:
        raise InputError(f"inputs needs the values of {', '.join(missing)} at each time in t.")
    y0 = [as_number(initial[name], "The start of", name) for name in equation.variables]
    values = constant_values(equation, params or {})
    return run_program(program, [values[name] for name in program.constants], y0, times, drives)


@lru_cache(maxsize=256)
def _read(
    text: str, variables: tuple[str, ...], constants: tuple[str, ...], inputs: tuple[str, ...]
) -> tuple[Equation, Program]:
    # The reader needs only the constants' names, to tell `kx` from `k*x`.
    equation = read_equation(text, variables, dict.fromkeys(constants, 1.0), inputs=inputs)
    return equation, compile_equation(equation)


def run_program(
    program: Program,
    constants: np.ndarray | list[float],
    y0: np.ndarray | list[float],
    t: np.ndarray,
    inputs: Mapping[str, np.ndarray],
) -> Simulation:
    """`simulate`, for input that has been checked."""
    n, whole = len(program.variables), np.array([[0, len(t)]])
    starts, out = np.zeros((1, n)), np.empty((len(t), n))
    starts[0, : len(y0)] = y0
    drive = Drive.of(t, [inputs[name] for name in program.inputs], whole)
    max_steps = min(MAX_STEPS, _MAX_INSTRUCTION_STEPS // (len(program.code) + 1)) + len(t)
    longest = program.longest_step(t[-1] - t[0], len(t))
    control = StepControl(0.0, TOLERANCE, longest, max_steps + len(drive.pieces) - 1)
    status, rows, stopped_at, _, last = march(
        program, constants, starts, starts, whole, t, drive, whole[0, :1], control, out
    )
    if status == STIFF:
        scales = _scales(out[:rows], last)
        status, rows, stopped_at = integrate_stiff(
            program, constants, starts[0], t, drive.pieces, scales, TOLERANCE, out
        )
    if rows < len(t):
        out[rows:] = math.nan
    if program.readout:
        formulas = program.readout.along(constants, t[:rows], out[:rows], _cut(inputs, rows))
        out[:rows, n - formulas.shape[1] :] = formulas[:, :, 0]
    values = dict(zip(program.variables, out.T.copy(), strict=True))
    return Simulation(STATUSES[status], t, values, stopped_at)


def _cut(inputs: Mapping[str, np.ndarray], rows: int) -> dict[str, np.ndarray]:
    return {name: values[:rows] for name, values in inputs.items()}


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
    segments: np.ndarray,
    t: np.ndarray,
    drive: Drive,
    pieces: np.ndarray,
    control: StepControl,
    out: np.ndarray,
) -> tuple[int, int, float, int, np.ndarray]:
    """The kernel's `integrate`, given room to work in. Also returns the last state reached."""
    n, size, count = len(program.variables), out.shape[1], len(program.registers)
    k, seen = np.zeros((ROWS, size)), np.empty((3, n))
    seen[2] = control.least_scale
    status, rows, reached, steps = integrate(
        program.setup, program.code, program.outputs, program.switches, program.loaded(constants),
        np.zeros((count, size // n - 1)), np.zeros((len(program.switches), 3, n + 1)),
        np.zeros((count, n + 1)), k, seen, drive.pieces, pieces, starts, free, segments, t,
        control.tolerance, control.longest_step, control.max_steps, out,
    )  # fmt: skip
    return status, rows, reached, steps, k[STATE]


def _scales(samples: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Sizes too small to matter, judged from as far as the kernel got."""
    sizes = np.maximum(np.abs(samples).max(axis=0), np.abs(last))
    return 1e-4 * np.where(sizes > 0, sizes, sizes.max() or 1.0)
