"""What the user is told beside the law: notes on its fit, and how to settle a tie."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physix.equations.dimensions import constant_units
from physix.lab.finding import Finding
from physix.lab.measuring.measurements import Measurements
from physix.numerics.trajectory import Trajectory
from physix.numerics.unit_conversion import KELVIN, raised
from physix.selection.design import next_experiment
from physix.selection.diagnostics import misfit_doubt
from physix.selection.discovery import Discovery
from physix.signals.glitches import is_flat
from physix.wording import Note, listed, percent

# Runs that one set of constants follows worse than this may be of different apparatus.
_SHARED = 0.95


def notes_on_fit(law: Discovery, measurements: Measurements) -> list[Note]:
    notes, runs, doubted = list(law.law.remarks), measurements.experiments, bool(law.doubts)
    if not doubted and misfit_doubt(law.law, runs, is_free=True):
        text = (
            f"A small pattern is left, {percent(1 - law.law.match)} of the variance with the noise"
        )
        notes.append(Note(f"{text}. Real apparatus mostly leaves one"))
    units = constant_units(law.law.equation, measurements.units)
    if warm := [
        c for c in law.law.params if units.get(c) == KELVIN and c in raised(law.law.equation)
    ]:
        notes.append(Note(listed([f"{c} is {law.law.params[c] - 273.15:.4g} °C" for c in warm])))
    if law.law.equation.variables and (steady := _steady_inputs(runs)):
        text = f"The input {listed(steady)} never changes here, so its effect cannot be told from"
        notes.append(Note(f"{text} a constant's. Measure at a second setting to separate them"))
    if (
        measurements.fitted_runs[1:]
        and not law.law.per_run
        and (doubted or law.law.match < _SHARED)
    ):
        text = "The runs share all constants. If they are of different set-ups, give a form"
        notes.append(Note(f"{text}, and each run its own", ("equation", "per_run")))
    return notes


def _steady_inputs(runs: Sequence[Trajectory]) -> list[str]:
    return [u for u in runs[0].inputs if is_flat(np.concatenate([run.inputs[u] for run in runs]))]


def with_advice(finding: Finding) -> Finding:
    """With the measurement that would settle its tie, in the units of the file."""
    law, fitted, read = finding.law, finding.measurements, finding.context.as_read
    rivals = [rival.law for rival in finding.rivals if rival.tied]
    if steady := _steady_inputs(read.experiments):
        column, level = read.inputs[steady[0]], read.trajectory.inputs[steady[0]][0]
        change = f"{_amount(level, column.unit)} to {_amount(level / 2 or 1, column.unit)}"
        step = f"step {column.label or steady[0]} from {change} halfway through a run"
        return replace(finding, advice=f"To settle it, {step}.")
    if not (start := next_experiment(law, rivals, fitted.experiments)):
        span = max(run.t[-1] - run.t[0] for run in read.experiments)
        longer = f"record for {_amount(2 * span, read.units['t'])} or more, or with less noise"
        return replace(finding, advice=f"No other start tells them apart. To settle it, {longer}.")
    units = constant_units(law.equation, fitted.units) | dict(fitted.units)
    labels = {x: column.label or x for x, column in read.columns.items()}
    rates = {v: f"the rate of {labels.get(x, x)}" for x, v in law.equation.rate_of.items()}
    values = [
        f"{(rates | labels).get(x, x)} at {_amount(value, units.get(x, ''))}"
        for x, value in start.items()
    ]
    advice = f"To settle it, measure a run that starts with {listed(values, 9)}."
    return replace(finding, next_experiment=start, advice=advice)


def _amount(value: float, unit: str) -> str:
    return f"{float(f'{value:.3g}'):g} {unit}".strip()
