"""From an equation, its constants and a start to a trajectory."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from physix.equations import Equation, constant_values, read_equation
from physix.errors import InputError
from physix.numerics.checks import as_number, as_times
from physix.numerics.kernel.integrator import STIFF, integrate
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
) -> Simulation:
    """Integrate from the state `initial` at `t[0]`, sampling at the times `t`.

    A run that diverges, leaves its domain or spends its steps keeps the samples it reached, and
    `status` says why it stopped.
    """
    if not isinstance(initial, Mapping) or not initial:
        raise InputError("initial must give each variable's start, such as {'x': 1.0, 'vx': 0.0}.")
    if params is not None and not isinstance(params, Mapping):
        raise InputError("params must give each constant's value, such as {'k': 4.0}.")
    if isinstance(equation, str):
        equation, program = _read(equation, tuple(initial), tuple(params or ()))
    elif isinstance(equation, Equation):
        program = compile_equation(equation)
    else:
        raise InputError("The equation must be text, such as \"x'' = -k*x\".")
    if missing := [name for name in program.variables if name not in initial]:
        raise InputError(f"initial needs a start for {', '.join(missing)}.")
    y0 = [as_number(initial[name], "The start of", name) for name in program.variables]
    values = constant_values(equation, params or {})
    return run_program(program, [values[name] for name in program.constants], y0, as_times(t))


@lru_cache(maxsize=256)
def _read(
    text: str, variables: tuple[str, ...], constants: tuple[str, ...]
) -> tuple[Equation, Program]:
    # The reader needs only the constants' names, to tell `kx` from `k*x`.
    equation = read_equation(text, variables, dict.fromkeys(constants, 1.0))
    return equation, compile_equation(equation)


def run_program(
    program: Program,
    constants: np.ndarray | list[float],
    y0: np.ndarray | list[float],
    t: np.ndarray,
) -> Simulation:
    """`simulate`, for input that has been checked."""
    n, registers, y = len(y0), program.loaded(constants), np.array(y0, dtype=float)
    out = np.empty((len(t), n))
    max_steps = min(MAX_STEPS, _MAX_INSTRUCTION_STEPS // (len(program.code) + 1)) + len(t)
    status, rows, stopped_at, _ = integrate(
        program.setup, program.code, program.outputs, program.switches,
        registers, np.empty((len(registers), 0)), y, t,
        np.zeros(n), TOLERANCE, program.longest_step(t[-1] - t[0], len(t)), max_steps, out,
    )  # fmt: skip
    if status == STIFF:
        status, rows, stopped_at = integrate_stiff(
            program, registers, np.array(y0), t, _scales(out[:rows], y), TOLERANCE, out
        )
    if rows < len(t):
        out[rows:] = math.nan
    values = dict(zip(program.variables, out.T.copy(), strict=True))
    return Simulation(STATUSES[status], t, values, stopped_at)


def _scales(samples: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Sizes too small to matter, judged from as far as the kernel got."""
    sizes = np.maximum(np.abs(samples).max(axis=0), np.abs(last))
    return 1e-4 * np.where(sizes > 0, sizes, sizes.max() or 1.0)
