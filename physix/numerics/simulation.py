"""`physix.simulate`: from an equation, its constants and a start to a trajectory.

The explicit integrator runs first. A law that proves too stiff for it goes to SciPy's solvers.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from physix.equations.equation import BETWEEN, Equation, constant_values
from physix.equations.reader import read_equation
from physix.errors import InputError, check_choice
from physix.numerics.arguments import Columns, as_inputs, as_number, as_times, require_inputs
from physix.numerics.integration.assembler import assemble, compile_equation
from physix.numerics.integration.inputs import InputPieces
from physix.numerics.integration.integrate import (
    StepControl,
    TimeGrid,
    fill_outputs,
    integrate,
    integrate_even_if_stiff,
)
from physix.numerics.integration.program import Constants, Program
from physix.numerics.integration.scipy_fallback import integrate_stiff
from physix.numerics.kernel.explicit_integrator import DIVERGED, OK, STIFF

STATUSES = ("ok", "diverged", "undefined", "too_many_steps")
TOLERANCE = 1e-7
# Counted in steps, so a busy server gives the same score as an idle one. Enough for about five
# thousand cycles, and spent in about a tenth of a second. Long equations get fewer.
MAX_STEPS = 250_000
_MAX_INSTRUCTION_STEPS = 40 * MAX_STEPS
_FIRST_PIECE = np.zeros(1, np.int64)


@dataclass(frozen=True, eq=False)
class Simulation:
    status: str
    """One of `STATUSES`."""
    t: np.ndarray
    values: Mapping[str, np.ndarray]
    """Each has the shape of `t`, with NaN past `stopped_at`."""
    stopped_at: float
    inputs: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The inputs that drove it."""

    @property
    def ok(self) -> bool:
        return self.status == "ok"


def simulate(
    equation: str | Equation,
    params: Mapping[str, float] | None,
    initial: Mapping[str, float],
    t: ArrayLike,
    inputs: Columns | None = None,
    between: str | None = None,
) -> Simulation:
    """Integrate from the state `initial` at `t[0]`, sampling at the times `t`.

    `inputs` are measured drives, such as {"u": array}: sampled at `t`. Between samples they
    "ramp", unless `between` is "hold". A run that diverges, leaves its domain or spends its steps
    keeps the samples it reached, and `status` says why it stopped.
    """
    is_formula = isinstance(equation, Equation) and not equation.variables
    if not isinstance(initial, Mapping) or not (initial or is_formula):
        raise InputError("initial must give each variable's start, such as {'x': 1.0, 'vx': 0.0}.")
    if params is not None and not isinstance(params, Mapping):
        raise InputError("params must give each constant's value, such as {'k': 4.0}.")
    params = params or {}
    times = as_times(t)
    drives = {} if inputs is None else as_inputs(times, inputs)

    if isinstance(equation, str):
        equation, program = _read(equation, tuple(initial), tuple(params), tuple(drives))
    elif isinstance(equation, Equation):
        equation = equation.driven_by(drives) if drives else equation
        program = compile_equation(equation)
    else:
        raise InputError("The equation must be text, such as \"x'' = -k*x\".")
    if between is not None:
        program = replace(program, between=check_choice(between, "between", BETWEEN))

    unstarted = [name for name in equation.variables if name not in initial]
    if unstarted:
        raise InputError(f"initial needs a start for {', '.join(unstarted)}.")
    require_inputs(equation.inputs, drives)
    y0 = [as_number(initial[name], "The start of", name) for name in equation.variables]
    values = constant_values(equation, params)
    constants = [values[name] for name in program.constants]
    return run_program(program, constants, y0, times, drives)


@lru_cache(maxsize=256)
def _read(
    text: str, variables: tuple[str, ...], constants: tuple[str, ...], inputs: tuple[str, ...]
) -> tuple[Equation, Program]:
    # The reader needs only the constants' names, to tell `kx` from `k*x`.
    equation = read_equation(text, variables, dict.fromkeys(constants, 1.0), inputs=inputs)
    return equation, assemble(equation)


def run_program(
    program: Program,
    constants: Constants,
    y0: np.ndarray | list[float],
    t: np.ndarray,
    inputs: Mapping[str, np.ndarray],
    try_stiff: bool = True,
) -> Simulation:
    """`simulate`, for arguments that have been checked.

    Without `try_stiff`, a run that turns stiff counts as diverged, which spares the slow solver.
    """
    inputs = {name: inputs[name] for name in program.inputs}
    starts, grid, control = _one_segment(program, constants, y0, t, inputs)
    out = np.empty((len(t), len(program.variables)))
    no_free_start = np.zeros(starts.shape)
    status, rows, stopped_at, _, last_state = integrate(
        program, constants, starts, no_free_start, grid, control, out
    )
    if status == STIFF and not try_stiff:
        status = DIVERGED
    if status == STIFF:
        scales = _negligible_sizes(out[:rows], last_state)
        status, rows, stopped_at = integrate_stiff(
            program, constants, starts[0], t, grid.inputs.table, scales, TOLERANCE, out
        )

    fill_outputs(program, constants, t, inputs, out)
    if status != OK:
        out[rows:] = math.nan
    values = {name: out[:, i].copy() for i, name in enumerate(program.variables)}
    return Simulation(STATUSES[status], t, values, stopped_at, inputs)


def run_tangents(
    program: Program,
    constants: np.ndarray,
    y0: list[float],
    t: np.ndarray,
    inputs: Mapping[str, np.ndarray],
) -> np.ndarray:
    """The sensitivities, with shape (times, variables, unknowns), and NaN past an early stop.

    The unknowns are the start, and then the constants.
    """
    starts, grid, control = _one_segment(program, constants, y0, t, inputs)
    n = len(program.variables)
    out = np.full((len(t), n * (1 + n + len(constants))), math.nan)
    all_free = np.ones_like(starts)
    # SciPy's solvers give no tangents, so a stiff law goes to the kernel's implicit integrator.
    integrate_even_if_stiff(program, constants, starts, all_free, grid, control, out)
    fill_outputs(program, constants, t, inputs, out)
    return out[:, n:].reshape(len(t), n, -1)


def _one_segment(
    program: Program,
    constants: Constants,
    y0: np.ndarray | list[float],
    t: np.ndarray,
    inputs: Mapping[str, np.ndarray],
) -> tuple[np.ndarray, TimeGrid, StepControl]:
    """The integrator's arguments for a single run over all of `t`."""
    outputs = [0.0] * (len(program.variables) - len(y0))
    starts = np.array([*y0, *outputs], float, ndmin=2)
    segments = np.array((0, len(t)), ndmin=2)
    pieces = InputPieces.of(program, constants, t, inputs, segments)

    allowance = min(MAX_STEPS, _MAX_INSTRUCTION_STEPS // (len(program.code) + 1))
    max_steps = allowance + len(t) + len(pieces.table) - 1
    longest_step = program.longest_step(t.item(-1) - t.item(0), len(t))
    control = StepControl(
        least_scale=0.0, tolerance=TOLERANCE, longest_step=longest_step, max_steps=max_steps
    )
    return starts, TimeGrid(t, segments, pieces, _FIRST_PIECE), control


def _negligible_sizes(states: np.ndarray, last_state: np.ndarray) -> np.ndarray:
    """For each variable, judged from as far as the explicit integrator got."""
    sizes = np.maximum(np.abs(states).max(axis=0), np.abs(last_state))
    return 1e-4 * np.where(sizes > 0, sizes, sizes.max() or 1.0)
