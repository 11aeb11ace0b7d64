"""What the user is told beside the law: notes on its fit, and how to settle a tie with a rival."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from physix.equations.dimensions import constant_units
from physix.lab.finding import Finding
from physix.lab.measuring.measurements import Measurements
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory
from physix.numerics.unit_conversion import KELVIN, raised
from physix.selection.design import next_experiment
from physix.selection.diagnostics import misfit_doubt
from physix.selection.discovery import Discovery
from physix.signals.rounding import is_flat
from physix.wording import Note, listed, percent

_ZERO_CELSIUS_IN_KELVIN = 273.15


def notes_on_fit(found: Discovery, measurements: Measurements) -> list[Note]:
    """The law's remarks, and whatever else helps to read or to improve the fit."""
    law = found.law
    runs = measurements.experiments
    notes = list(law.remarks)

    # A free form is held to a stricter test, which shows patterns too small to raise a doubt.
    if not found.doubts and misfit_doubt(law, runs, is_free=True):
        text = (
            f"A small pattern is left, {percent(1 - law.match)} of the variance with the noise. "
            "Real apparatus mostly leaves one"
        )
        notes.append(Note(text))

    temperatures = _temperatures_in_celsius(law, measurements.units)
    if temperatures:
        notes.append(Note(listed(temperatures)))

    steady_inputs = _steady_inputs(runs)
    if law.equation.variables and steady_inputs:
        text = (
            f"The input {listed(steady_inputs)} never changes here, so its effect cannot be told "
            "from a constant's. Measure at a second setting to separate them"
        )
        notes.append(Note(text))

    runs_share_all = len(measurements.fitted_runs) > 1 and not law.per_run
    if runs_share_all and found.doubts:
        text = (
            "The runs share all constants. If they are of different set-ups, give a form, "
            "and each run its own"
        )
        notes.append(Note(text, ("equation", "per_run")))
    return notes


def _temperatures_in_celsius(law: Law, column_units: Mapping[str, str]) -> list[str]:
    """Such as `Ta is 20 °C`, for each constant in kelvin that the law takes a power of."""
    units = constant_units(law.equation, column_units)
    return [
        f"{name} is {value - _ZERO_CELSIUS_IN_KELVIN:.4g} °C"
        for name, value in law.params.items()
        if units.get(name) == KELVIN and name in raised(law.equation)
    ]


def _steady_inputs(runs: Sequence[Trajectory]) -> list[str]:
    """The inputs that keep one value through all the runs."""
    return [
        name
        for name in runs[0].inputs
        if is_flat(np.concatenate([run.inputs[name] for run in runs]))
    ]


def with_advice(finding: Finding) -> Finding:
    """Adds the measurement that would tell the law from its tied rivals.

    That is a step in an input that never changed, or else another start, or else a longer run.
    """
    as_read = finding.context.as_read
    steady_inputs = _steady_inputs(as_read.experiments)
    if steady_inputs:
        return replace(finding, advice=_advice_to_step(steady_inputs[0], as_read))

    rivals = [rival.law for rival in finding.rivals if rival.tied]
    start = next_experiment(finding.law, rivals, finding.measurements.experiments)
    if start:
        return replace(finding, next_experiment=start, advice=_advice_to_start_at(start, finding))
    return replace(finding, advice=_advice_to_record_longer(as_read))


def _advice_to_step(name: str, measurements: Measurements) -> str:
    """To halve the input of that name, or to raise it to 1 if it is 0."""
    column = measurements.inputs[name]
    level = measurements.trajectory.inputs[name][0]
    new_level = level / 2 or 1
    change = f"from {_amount(level, column.unit)} to {_amount(new_level, column.unit)}"
    return f"To settle it, step {column.label or name} {change} halfway through a run."


def _advice_to_start_at(start: Mapping[str, float], finding: Finding) -> str:
    equation = finding.law.equation
    column_units = finding.measurements.units
    units = constant_units(equation, column_units) | column_units

    labels = {x: column.label or x for x, column in finding.context.as_read.columns.items()}
    rate_labels = {rate: f"the rate of {labels.get(x, x)}" for x, rate in equation.rate_of.items()}
    labels = rate_labels | labels

    values = [
        f"{labels.get(name, name)} at {_amount(value, units.get(name, ''))}"
        for name, value in start.items()
    ]
    return f"To settle it, measure a run that starts with {listed(values, 9)}."


def _advice_to_record_longer(measurements: Measurements) -> str:
    longest = max(run.t[-1] - run.t[0] for run in measurements.experiments)
    duration = _amount(2 * longest, measurements.units["t"])
    return (
        "No other start tells them apart. "
        f"To settle it, record for {duration} or more, or with less noise."
    )


def _amount(value: float, unit: str) -> str:
    """To three significant digits, written as `1230 s` and not as `1.23e+03 s`."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:g} {unit}".strip()
