"""A fitted law's curves at new times, with a confidence band by the delta method."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from physix.equations.equation import Equation, backwards
from physix.numerics.arguments import require_inputs
from physix.numerics.error_propagation import Uncertainty
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.simulation import Simulation, run_program, run_tangents

CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class Band:
    """Each array has the shape of `t`, with NaN where the simulation did not reach."""

    t: np.ndarray
    values: Mapping[str, np.ndarray]
    lower: Mapping[str, np.ndarray]
    """With `upper`, where the true curve lies at 95%. Single readings scatter more widely."""
    upper: Mapping[str, np.ndarray]
    """Both are infinite for a curve that the data does not determine."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """One run of a law, which can be followed forwards and backwards from its start."""

    equation: Equation
    params: Mapping[str, float]
    start: Mapping[str, float]
    start_time: float
    exact: frozenset[str]
    """The variables whose start was given, and so has no error."""
    uncertainty: Uncertainty | None
    run: int

    @np.errstate(all="ignore")
    def band(self, t: np.ndarray, grid: np.ndarray, inputs: Mapping[str, np.ndarray]) -> Band:
        """At `t`. The inputs are sampled at `grid`, which holds `t` and `start_time`."""
        first_row = int(np.searchsorted(grid, self.start_time))
        table = self._values_and_widths(self.equation, grid, inputs, slice(first_row, None))
        if t[0] < self.start_time:
            reverse = backwards(self.equation)
            before = self._values_and_widths(reverse, -grid, inputs, slice(first_row, None, -1))
            table = np.concatenate([before[:, :0:-1], table], axis=1)
            first_row = 0

        # Of two rows at one time, the second has the inputs after their jump.
        earlier_repeats = np.arange(len(t)) - np.searchsorted(t, t)
        last_rows = np.searchsorted(grid, t, side="right") - 1
        rows = np.minimum(np.searchsorted(grid, t) + earlier_repeats, last_rows)
        values, widths = table[:, rows - first_row]
        return Band(
            t, self._by_name(values), self._by_name(values - widths), self._by_name(values + widths)
        )

    def _by_name(self, table: np.ndarray) -> dict[str, np.ndarray]:
        names = (*self.equation.variables, *self.equation.outputs)
        return dict(zip(names, table.T.copy(), strict=True))

    def _values_and_widths(
        self, equation: Equation, t: np.ndarray, inputs: Mapping[str, np.ndarray], rows: slice
    ) -> np.ndarray:
        """Shape (2, rows, variables): the values, and the band's half widths."""
        program = compile_equation(equation)
        constants = np.array([self.params[name] for name in program.constants])
        start = [self.start[name] for name in equation.variables]
        t = t[rows].copy()
        inputs = {name: u[rows] for name, u in inputs.items()}
        curves = run_program(program, constants, start, t, inputs)
        values = np.stack(list(curves.values.values()), axis=1)
        if self.uncertainty is None:
            return np.array([values, np.full(values.shape, np.inf)])

        unknowns = (*program.variables, *program.constants)
        errors = []
        for tangents in run_tangents(program, constants, start, t, inputs).transpose(1, 2, 0):
            gradient = {
                name: slopes * (name not in self.exact)
                for name, slopes in zip(unknowns, tangents, strict=True)
            }
            errors.append(self.uncertainty.error(gradient, self.run))
        students_t = stdtrit(self.uncertainty.degrees_of_freedom, (1 + CONFIDENCE) / 2)
        return np.array([values, students_t * np.transpose(errors)])


def inputs_for_prediction(
    names: tuple[str, ...],
    t: np.ndarray,
    given: Mapping[str, np.ndarray],
    fitted: Simulation,
    start_time: float,
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Times that hold `t` and `start_time`, and the inputs at them.

    The inputs are `given` at `t`. Within the times that were `fitted`, they may be left out.
    """
    is_within_fit = fitted.t[0] <= t[0] and t[-1] <= fitted.t[-1]
    if names and not given and is_within_fit:
        return _with_more_times(fitted.t, fitted.inputs, t)
    require_inputs(names, given)
    if names and start_time < t[0]:
        before = fitted.t < t[0]
        inputs = {name: np.append(fitted.inputs[name][before], given[name]) for name in names}
        return np.append(fitted.t[before], t), inputs
    return _with_more_times(t, given, np.array([start_time]))


def _with_more_times(
    t: np.ndarray, inputs: Mapping[str, np.ndarray], more: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    new = np.setdiff1d(more, t)
    places = np.searchsorted(t, new)
    interpolated = {name: np.insert(u, places, np.interp(new, t, u)) for name, u in inputs.items()}
    return np.insert(t, places, new), interpolated
