"""SciPy's LSODA, for the equations that an explicit method cannot afford."""

import threading
import warnings

import numpy as np
from scipy.integrate import LSODA

from physix.numerics.kernel.integrator import DIVERGED, OK, TOO_MANY_STEPS, UNDEFINED
from physix.numerics.kernel.machine import rates, run
from physix.numerics.program import Program

# Each step passes through Python, so this is about a third of a second.
MAX_STIFF_STEPS = 20_000
# LSODA keeps global state before SciPy 1.17, and so do warning filters.
_ONE_AT_A_TIME = threading.Lock()


def integrate_stiff(
    program: Program,
    registers: np.ndarray,
    y0: np.ndarray,
    t: np.ndarray,
    scales: np.ndarray,
    tolerance: float,
    out: np.ndarray,
) -> tuple[int, int, float]:
    """Fill `out` as the kernel does. Returns the status, the rows written and the time reached."""
    no_tangents = np.empty((len(registers), 0))
    run(program.setup, registers, no_tangents)
    start, elapsed = float(t[0]), t - t[0]

    def slope(now: float, y: np.ndarray) -> np.ndarray:
        result = np.empty(len(y))
        rates(program.plain_code, program.outputs, registers, no_tangents, start + now, y, result)
        return result

    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore", category=UserWarning):
        solver = LSODA(
            slope, 0.0, y0, elapsed[-1], rtol=tolerance, atol=tolerance * scales,
            max_step=program.longest_step(elapsed[-1], len(t)),
        )  # fmt: skip
        row = int(np.searchsorted(elapsed, 0.0, side="right"))
        for _ in range(MAX_STIFF_STEPS + len(t) * program.may_pulse):
            solver.step()
            if solver.status == "failed" or not np.isfinite(solver.y).all():
                return UNDEFINED if np.isnan(solver.y).any() else DIVERGED, row, start + solver.t
            if solver.t >= elapsed[row]:
                end = int(np.searchsorted(elapsed, solver.t, side="right"))
                out[row:end] = solver.dense_output()(elapsed[row:end]).T
                row = end
            if row == len(t):
                return OK, row, float(t[-1])
    return TOO_MANY_STEPS, row, start + solver.t
