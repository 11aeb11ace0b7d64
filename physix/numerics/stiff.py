"""SciPy's implicit solvers, for the equations that an explicit method cannot afford."""

import threading
import warnings

import numpy as np
from scipy.integrate import BDF, LSODA

from physix.numerics.kernel.integrator import DIVERGED, OK, TOO_MANY_STEPS, UNDEFINED
from physix.numerics.kernel.machine import rates, run
from physix.numerics.program import Program

# LSODA is far quicker, but can fail to notice stiffness where nothing moves. BDF then goes on from
# there. Each step passes through Python, so together they take up to about half a second.
_METHODS = ((LSODA, 20_000), (BDF, 1_000))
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

    def jacobian(now: float, y: np.ndarray) -> np.ndarray:
        seeded, tangents = np.append(y, np.eye(len(y))), np.zeros((len(registers), len(y)))
        rates(program.plain_code, program.outputs, registers, tangents, start + now, seeded, seeded)
        return seeded[len(y) :].reshape(len(y), len(y))

    now, y, row = 0.0, y0, int(np.searchsorted(elapsed, 0.0, side="right"))
    options: dict[str, object] = {"rtol": tolerance, "atol": tolerance * scales, "jac": jacobian}
    options["max_step"] = program.longest_step(elapsed[-1], len(t))
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        for method, steps in _METHODS:
            solver = method(slope, now, y, elapsed[-1], **options)
            for _ in range(steps + len(t) * program.may_pulse):
                try:
                    solver.step()
                except ValueError:  # BDF refuses a Jacobian that is not finite.
                    return UNDEFINED, row, start + now
                now, y = solver.t, solver.y
                if solver.status == "failed" or not np.isfinite(y).all():
                    return UNDEFINED if np.isnan(y).any() else DIVERGED, row, start + now
                if now >= elapsed[row]:
                    end = int(np.searchsorted(elapsed, now, side="right"))
                    out[row:end] = solver.dense_output()(elapsed[row:end]).T
                    row = end
                if row == len(t):
                    return OK, row, float(t[-1])
    return TOO_MANY_STEPS, row, start + now
