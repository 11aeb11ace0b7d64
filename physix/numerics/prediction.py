"""A fitted law at new times, with a band for what the data left uncertain."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from physix.equations import Equation, Name
from physix.equations.tree import TIME
from physix.errors import InputError
from physix.numerics.program import compile_equation
from physix.numerics.simulation import Simulation, run_program, run_tangents
from physix.numerics.uncertainty import Uncertainty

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


def backwards(equation: Equation) -> Equation:
    """The same law, in a time that runs the other way."""
    mirrored = equation.substitute({TIME: -Name(TIME)})
    return replace(mirrored, rates=tuple(-rate for rate in mirrored.rates))


@dataclass(frozen=True, eq=False)
class Forecast:
    equation: Equation
    params: Mapping[str, float]
    start: Mapping[str, float]
    since: float
    """The time at which `start` holds."""
    exact: frozenset[str]
    """The variables whose start was given, and not fitted."""
    uncertainty: Uncertainty | None
    run: int

    @np.errstate(all="ignore")
    def band(self, t: np.ndarray, grid: np.ndarray, inputs: Mapping[str, np.ndarray]) -> Band:
        """At `t`. The inputs are sampled at `grid`, which holds `t` and `since`."""
        first = int(np.searchsorted(grid, self.since))
        table = self._table(self.equation, grid, inputs, slice(first, None))
        if t[0] < self.since:
            before = self._table(backwards(self.equation), -grid, inputs, slice(first, None, -1))
            table, first = np.concatenate([before[:, :0:-1], table], axis=1), 0
        rows = np.searchsorted(grid, t)
        # Of two rows at one time, the second has the inputs after their jump.
        repeats = np.arange(len(t)) - np.searchsorted(t, t)
        rows = np.minimum(rows + repeats, np.searchsorted(grid, t, side="right") - 1)
        names = (*self.equation.variables, *self.equation.outputs)
        values, widths = table[:, rows - first]
        curves = (values, values - widths, values + widths)
        return Band(t, *(dict(zip(names, curve.T.copy(), strict=True)) for curve in curves))

    def _table(
        self, equation: Equation, t: np.ndarray, inputs: Mapping[str, np.ndarray], rows: slice
    ) -> np.ndarray:
        """The values, and the band's half widths, each by time and variable."""
        program = compile_equation(equation)
        constants = np.array([self.params[name] for name in program.constants])
        start = [self.start[name] for name in equation.variables]
        case = (program, constants, start, t[rows].copy(), {u: inputs[u][rows] for u in inputs})
        values = np.stack(list(run_program(*case).values.values()), axis=1)
        if self.uncertainty is None:
            return np.array([values, np.full(values.shape, np.inf)])
        names, errors = (*program.variables, *program.constants), []
        for tangents in run_tangents(*case).transpose(1, 2, 0):
            slopes = {x: s * (x not in self.exact) for x, s in zip(names, tangents, strict=True)}
            errors.append(self.uncertainty.error(slopes, self.run))
        factor = stdtrit(self.uncertainty.spare, (1 + CONFIDENCE) / 2)
        return np.array([values, factor * np.transpose(errors)])


def drive_through(
    names: tuple[str, ...],
    t: np.ndarray,
    given: Mapping[str, np.ndarray],
    fitted: Simulation,
    since: float,
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Times that hold `t` and `since`, and the inputs at them: as `given`, or else as `fitted`."""
    if missing := [name for name in names if name not in given]:
        if given or t[0] < fitted.t[0] or t[-1] > fitted.t[-1]:
            raise InputError(f"inputs needs the values of {', '.join(missing)} at each time in t.")
        return _with_times(fitted.t, fitted.inputs, t)
    if names and since < t[0]:
        before = fitted.t < t[0]
        inputs = {name: np.append(fitted.inputs[name][before], given[name]) for name in names}
        return np.append(fitted.t[before], t), inputs
    return _with_times(t, given, np.array([since]))


def _with_times(
    t: np.ndarray, inputs: Mapping[str, np.ndarray], more: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    new = np.setdiff1d(more, t)
    places = np.searchsorted(t, new)
    spread = {name: np.insert(u, places, np.interp(new, t, u)) for name, u in inputs.items()}
    return np.insert(t, places, new), spread
