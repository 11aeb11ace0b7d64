"""SciPy's implicit solvers, for the equations that an explicit method cannot afford."""

import threading
import warnings

import numpy as np
from scipy.integrate import BDF, LSODA

from physix.numerics.kernel.integrator import DIVERGED, OK, TOO_MANY_STEPS, UNDEFINED
from physix.numerics.kernel.machine import along
from physix.numerics.program import Program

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
