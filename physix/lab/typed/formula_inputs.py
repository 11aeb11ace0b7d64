"""Preparing measurements for a plain formula, whose argument is often not a time.

The column that a formula is a function of was read in the place of the time. Here it becomes an
input too, under the formula's name for it.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Call, Name, call, walk
from physix.errors import InputError
from physix.lab.measuring.measurements import Measurements
from physix.lab.measuring.symbols import symbol_for
from physix.lab.typed.formula import mentions, name_for, subjects_of
from physix.lab.typed.names import can_be_symbol
from physix.numerics.trajectory import Trajectory

# What a formula may call its argument, whatever the column's header.
_GENERIC_ARGUMENT = "x"
# Under a logarithm, an input of 0 is replaced by this share of the input's largest value.
_NEARLY_ZERO = 1e-30


def for_formula(text: str, measurements: Measurements) -> Measurements:
    """Names the measured column after the formula's left side, and makes its argument an input."""
    subjects = [name for name in subjects_of(text) if can_be_symbol(name)]
    if len(subjects) == 1 and len(measurements.columns) == 1:
        [measured] = measurements.columns
        measurements = measurements.renamed({measured: subjects[0]})

    axis = measurements.time
    name = name_for(axis, text)
    is_of_time = mentions(text, TIME) or (name and axis.is_time_by_name)
    if is_of_time:
        return measurements
    if not name or name in measurements.columns:
        if not mentions(text, _GENERIC_ARGUMENT) or _GENERIC_ARGUMENT in measurements.names:
            raise InputError(
                f"The formula must hold t, or name the column that it is of, such as {axis}."
            )
        name = _GENERIC_ARGUMENT

    symbol = name if can_be_symbol(name) else symbol_for(axis)
    if symbol in measurements.all_columns:
        symbol += "_1"
    measurements = measurements.with_runs(partial(_with_axis_as_input, symbol))
    return replace(measurements, inputs={**measurements.inputs, symbol: axis})


def _with_axis_as_input(symbol: str, run: Trajectory) -> Trajectory:
    return replace(run, inputs={**run.inputs, symbol: run.t})


def with_limits_at_zero(equation: Equation, measurements: Measurements) -> Measurements:
    """Moves an input's zeros just above 0, where a formula takes the input's logarithm.

    A control has a dose of 0. A formula that has log(dose) inside a power, as a dose-response curve
    does, has a finite limit there. For any other, this raises `InputError`.
    """
    nodes = [node for formula in equation.outputs.values() for node in walk(formula)]
    powers = [node for node in nodes if isinstance(node, Call) and node.function in ("exp", "**")]
    for name in equation.inputs:
        logarithm = call("log", Name(name))
        if logarithm not in nodes:
            continue
        if not any((run.inputs[name] == 0).any() for run in measurements.experiments):
            continue
        if not any(logarithm in walk(power) for power in powers):
            raise InputError(
                f"The formula takes the logarithm of {name}, which is 0 in some rows. "
                "Leave them out.",
                ("start",),
            )
        measurements = measurements.with_runs(partial(_with_zeros_raised, name))
    return measurements


def _with_zeros_raised(name: str, run: Trajectory) -> Trajectory:
    values = run.inputs[name]
    raised = np.where(values == 0, _NEARLY_ZERO * np.abs(values).max(), values)
    return replace(run, inputs={**run.inputs, name: raised})
