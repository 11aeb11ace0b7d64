"""Making a `Law` from given constants and starts: each run is simulated, and compared by R²."""

from collections.abc import Mapping, Sequence
from itertools import starmap

import numpy as np

from physix.equations.equation import Equation
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.law import GOOD_MATCH, NOT_SIMULATED, OK, POOR, Law
from physix.numerics.r_squared import r_squared
from physix.numerics.samples import Samples
from physix.numerics.simulation import Simulation, run_program


def simulated_law(
    equation: Equation, params: Mapping[str, float], samples: Samples, starts: np.ndarray
) -> Law:
    """The law with these very values, and no word on their errors.

    `starts` has a row for each run, and the columns of `samples`. A constant with a value for each
    run is one of those columns.
    """
    program = compile_equation(equation)
    initials = []
    params_by_run = []
    curves = []
    for row, rows in zip(starts, starmap(slice, samples.runs), strict=True):
        values = {**params, **dict(zip(samples.variables, row.tolist(), strict=True))}
        start = {name: values[name] for name in equation.variables}
        constants = {name: values[name] for name in equation.constants}
        t = samples.t[rows]
        inputs = samples.inputs_in(rows)
        curves.append(run_program(program, [*constants.values()], [*start.values()], t, inputs))
        initials.append(start)
        params_by_run.append(constants)

    per_run = {
        name: tuple(constants[name] for constants in params_by_run)
        for name in equation.constants
        if name in samples.variables
    }
    match, status = _match_and_status(samples, curves)
    return Law(
        equation=equation,
        params=params_by_run[0],
        initials=tuple(initials),
        curves=tuple(curves),
        match=match,
        errors={},
        inseparable=(),
        status=status,
        per_run=per_run,
    )


def _match_and_status(samples: Samples, curves: Sequence[Simulation]) -> tuple[float, str]:
    if not all(curve.ok for curve in curves):
        return 0.0, NOT_SIMULATED
    predicted = np.zeros(samples.observed.shape)
    scores = []
    for curve, rows in zip(curves, starmap(slice, samples.runs), strict=True):
        for i in samples.measured:
            predicted[rows, i] = curve.values[samples.variables[i]]
            kept = samples.weights[rows, i] > 0
            if kept.any():
                scores.append(r_squared(samples.observed[rows, i][kept], predicted[rows, i][kept]))
    match = float(np.mean(scores or [0.0]))
    is_good = match > GOOD_MATCH or samples.only_noise_left(predicted)
    return match, OK if is_good else POOR
