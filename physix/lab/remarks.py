"""What a fit's state means for the user, and what to measure next."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physix.equations.dimensions import constant_units
from physix.lab.finding import Finding
from physix.lab.measuring import Measurements
from physix.numerics import Law, Trajectory
from physix.selection.design import next_experiment
from physix.signals.levels import is_flat
from physix.wording import Remark, listed

# Runs that one set of constants follows worse than this may be of different apparatus.
_SHARED = 0.95


def on_the_fit(law: Law, runs: Sequence[Trajectory], doubted: bool) -> list[str]:
    remarks: list[str] = [
        f"The data determines {listed(group, 9)} only together. Give one of them as a number."
        if len(group) > 1
        else f"The data does not determine {group[0]}."
        for group in law.inseparable
    ]
    if steady := _steady_inputs(runs):
        text = f"The input {listed(steady)} never changes here, so its effect cannot be told from"
        remarks.append(f"{text} a constant's. Measure at a second setting to separate them.")
    if law.twin:
        twin = listed([f"{name} = {value:.4g}" for name, value in law.twin.items()], 9)
        remarks.append(Remark(f"The data is fitted as well by {twin}. A limit chooses", "--bounds"))
    if law.kept:
        kept = listed([f"{name} = {law.params[name]:g}" for name in law.kept], 9)
        remarks.append(f"Kept {kept} as stated, since the data cannot separate it from the rest.")
    if law.moved:
        moved = listed([f"{name} = {value:g}" for name, value in law.moved.items()], 9)
        remarks.append(Remark(f"Took {moved} as a starting guess, and fitted it", "--hold"))
    if law.at_bounds:
        text = f"The fit ends on the limit of {listed(law.at_bounds, 9)}, so the data wants more"
        remarks.append(Remark(text, "--bounds"))
    if len(runs) > 1 and not law.per_run and (doubted or law.match < _SHARED):
        text = "The runs share all constants. If they are of different set-ups, give a form"
        remarks.append(Remark(f"{text}, and each run its own", "--equation", "--per-run"))
    return remarks


def _steady_inputs(runs: Sequence[Trajectory]) -> list[str]:
    return [u for u in runs[0].inputs if is_flat(np.concatenate([run.inputs[u] for run in runs]))]


def with_advice(finding: Finding, read: Measurements) -> Finding:
    """With the measurement that would settle its tie, in the units in which the file was `read`."""
    law, fitted = finding.law, finding.measurements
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
    turned = {x for x, unit in fitted.units.items() if unit != read.units[x]}
    turned |= {rate for x, rate in law.equation.rate_of.items() if x in turned}
    start = {x: math.degrees(value) if x in turned else value for x, value in start.items()}
    units = constant_units(law.equation, read.units) | dict(read.units)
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
