"""SciPy's stiff solvers, for a simulation on which the explicit integrator has given up.

They are accurate but slow, and give no tangents. So fits use the kernel's implicit integrator.
"""

import threading
import warnings

import numpy as np
from scipy.integrate import BDF, LSODA

from physix.numerics.integration.program import Constants, Program
from physix.numerics.kernel.explicit_integrator import DIVERGED, OK, TOO_MANY_STEPS, UNDEFINED
from physix.numerics.kernel.machine import evaluate_rows

# Each solver, with its allowance of steps. LSODA is far quicker, but can fail to notice stiffness
# where nothing moves, and BDF then goes on from there. Together they take up to half a second.
_SOLVERS = ((LSODA, 20_000), (BDF, 1_000))
_STEPS_PER_PIECE = 100
# LSODA keeps global state before SciPy 1.17, and so do warning filters.
_ONE_AT_A_TIME = threading.Lock()


class _RightHandSide:
    """A program's rates and their Jacobian, as SciPy calls them. Time counts from `start`."""

    def __init__(self, program: Program, constants: Constants, start: float, width: int) -> None:
        self.program = program
        self.start = start
        self.n = len(program.variables)
        self.registers = program.load_registers(constants)
        self.row = np.empty((1, self.n + width))
        """The first registers: the state, the time and a piece of the inputs."""
        self.state_seeds = program.tangent_seeds(by_state=True)[:, : self.n].copy()
        self.no_seeds = self.state_seeds[:, :0].copy()

    def load_piece(self, piece: np.ndarray) -> None:
        self.row[0, self.n + 1 :] = piece[:-1]

    def rates(self, now: float, y: np.ndarray) -> np.ndarray:
        return self._evaluate(now, y, self.no_seeds)[:, 0]

    def jacobian(self, now: float, y: np.ndarray) -> np.ndarray:
        return self._evaluate(now, y, self.state_seeds)[:, 1:]

    def _evaluate(self, now: float, y: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        program = self.program
        self.row[0, : self.n] = y
        self.row[0, self.n] = self.start + now
        out = np.empty((1, self.n, 1 + seeds.shape[1]))
        code = program.code_with_signs
        evaluate_rows(program.setup, code, program.outputs, self.registers, seeds, self.row, out)
        return out[0]


def integrate_stiff(
    program: Program,
    constants: Constants,
    y0: np.ndarray,
    t: np.ndarray,
    pieces: np.ndarray,
    scales: np.ndarray,
    tolerance: float,
    out: np.ndarray,
) -> tuple[int, int, float]:
    """Fill `out` with the states at the times `t`, after those at t[0].

    `pieces` is `InputPieces.table`, and `scales` are sizes too small to matter. Returns the status,
    the number of rows written and the time reached.
    """
    start = float(t[0])
    elapsed = t - t[0]
    piece_ends = np.minimum(pieces[:, -1] - start, elapsed[-1])
    rhs = _RightHandSide(program, constants, start, pieces.shape[1])
    options: dict[str, object] = {
        "rtol": tolerance,
        "atol": tolerance * scales,
        "jac": rhs.jacobian,
        "max_step": program.longest_step(elapsed[-1], len(t)),
    }
    extra_steps = len(t) * program.may_pulse + _STEPS_PER_PIECE * (len(pieces) - 1)

    now = 0.0
    y = y0
    row = int(np.searchsorted(elapsed, 0.0, side="right"))
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        for make_solver, steps in _SOLVERS:
            end = 0.0
            for _ in range(steps + extra_steps):
                # A multistep method's history is of no use past a bend, so each piece restarts it.
                if now >= end:
                    piece = np.searchsorted(piece_ends, now, side="right")
                    end = piece_ends[piece]
                    rhs.load_piece(pieces[piece])
                    if piece:  # At rest, LSODA would open with a step that it cannot recover from.
                        fastest = np.abs(np.nan_to_num(rhs.jacobian(now, y))).max()
                        options["first_step"] = 0.5 / (fastest + 1 / (end - now))
                    solver = make_solver(rhs.rates, now, y, end, **options)

                try:
                    solver.step()
                except ValueError:  # BDF refuses a Jacobian that is not finite.
                    return UNDEFINED, row, start + now
                now = solver.t
                y = solver.y
                if solver.status == "failed" or not np.isfinite(y).all():
                    status = UNDEFINED if np.isnan(y).any() else DIVERGED
                    return status, row, start + now

                if now >= elapsed[row]:
                    reached = int(np.searchsorted(elapsed, now, side="right"))
                    out[row:reached] = solver.dense_output()(elapsed[row:reached]).T
                    row = reached
                if row == len(t):
                    return OK, row, float(t[-1])
    return TOO_MANY_STEPS, row, start + now
