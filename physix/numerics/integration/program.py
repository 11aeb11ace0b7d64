"""An equation as instructions for the register machine of `kernel/machine.py`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from physix.equations.equation import RAMP
from physix.numerics.kernel.machine import evaluate_rows

# Where a pulse may hide, no step is longer than this share of the whole span.
_CAUTIOUS_STEP = 1 / 400

Constants = np.ndarray | list[float]
"""Values, in the order of `Program.constants`."""


@dataclass(eq=False, slots=True)
class Program:
    """The registers hold the variables, the time, a piece of the inputs, and the constants.

    A piece is the straight line that the inputs follow at present. Literal numbers and
    intermediate results come last.
    """

    variables: tuple[str, ...]
    """The equation's variables, and then its outputs, which `readout` fills in."""
    constants: tuple[str, ...]
    inputs: tuple[str, ...]
    first_constant: int
    """The register of the first constant."""
    registers: np.ndarray
    """With the literal numbers in place."""
    setup: np.ndarray
    """The instructions that involve only constants, and so run once."""
    code: np.ndarray
    """The other instructions, without `sign`, whose value the explicit integrator sets."""
    code_with_signs: np.ndarray
    outputs: np.ndarray
    """The register of each variable's rate."""
    switches: np.ndarray
    """For each `sign(g)`: the register of the sign, and that of g."""
    may_pulse: bool
    """Whether a rate may change briefly with time, so that a long step could miss the change."""
    readout: Program | None = None
    """Gives the equation's outputs in place of its rates."""
    between: str = RAMP
    """What the inputs do between their samples."""
    delays: tuple[tuple[int, int] | None, ...] = ()
    """For each input, the register of its dead time and of a copy of that with no tangent.

    `InputPieces` shifts the input. The difference of these two is 0, and carries the derivative.
    """

    def load_registers(self, constants: Constants) -> np.ndarray:
        """Fresh registers that hold those values."""
        registers = self.registers.copy()
        registers[self.first_constant : self.first_constant + len(self.constants)] = constants
        for delay, copy in filter(None, self.delays):
            registers[copy] = registers[delay]
        return registers

    def dead_times(self, constants: Constants) -> list[float]:
        """Of each input."""
        registers = self.load_registers(constants)
        return [registers[pair[0]] if pair else 0.0 for pair in self.delays]

    def evaluate(
        self,
        constants: Constants,
        t: np.ndarray,
        states: np.ndarray,
        inputs: Mapping[str, np.ndarray] | None = None,
        by_state: bool = False,
    ) -> np.ndarray:
        """The rates at each time and state, with shape (times, rates, 1 + derivatives).

        Each rate is followed by its derivative by each constant. With `by_state`, its derivatives
        by the variables come before those.
        """
        input_columns = [(inputs or {})[name] for name in self.inputs]
        table = np.column_stack([states, t, *input_columns])
        tangents = self.tangent_seeds(by_state)
        registers = self.load_registers(constants)
        out = np.empty((len(t), len(self.outputs), 1 + tangents.shape[1]))
        evaluate_rows(
            self.setup, self.code_with_signs, self.outputs, registers, tangents, table, out
        )
        return out

    def tangent_seeds(self, by_state: bool) -> np.ndarray:
        """Each register's tangents before any instruction has run: 1 along itself, or else 0."""
        n = len(self.variables) if by_state else 0
        tangents = np.zeros((len(self.registers), n + len(self.constants)))
        np.fill_diagonal(tangents[:n], 1.0)
        np.fill_diagonal(tangents[self.first_constant :, n:], 1.0)
        return tangents

    def longest_step(self, span: float, samples: int) -> float:
        if not self.may_pulse:
            return span
        return span * min(_CAUTIOUS_STEP, 1 / samples)
