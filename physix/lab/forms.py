"""A user's own form, with what they know of it, and a note of every change made to it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from physix.equations import Equation, Name, rate_name
from physix.equations.dimensions import clashes
from physix.equations.equation import shown_name
from physix.equations.reading.quantities import with_unit
from physix.errors import InputError
from physix.lab.angles import in_radians, takes_bare_sine, with_runs
from physix.lab.measuring import Measurements
from physix.lab.naming import read_form, with_named_columns
from physix.lab.question import ALL, Question
from physix.numerics import Knowledge, Trajectory
from physix.wording import Remark, listed, quoted

_START_IN_TEXT = re.compile(r"\(\s*0\s*\)\s*=")
_STATED = re.compile(r"(?:^|[,;\n])\s*(\w+)\s*=([^,;\n]+)")


@dataclass(frozen=True, eq=False)
class Form:
    equation: Equation
    knowledge: Knowledge
    may_shift: bool
    """Whether it is also tried about an offset."""
    units: Mapping[str, str]
    """Of the constants that were stated with one, as in `L = 0.83 m`."""


def pose_form(question: Question, measurements: Measurements) -> tuple[Form, Measurements]:
    """With the measurements as the form takes them: its columns, its starts, perhaps radians."""
    measurements = with_named_columns(question.equation, measurements)
    equation, names = read_form(question.equation, measurements)
    notes = _on_the_reading(equation, names, measurements)
    if _START_IN_TEXT.search(question.equation):
        notes.append(Remark("A start written beside the equation is not used", "--initial"))
    measurements = replace(measurements, notes=(*measurements.notes, *notes))
    if starts := _starts(question, equation, names):
        measurements = _started(measurements, starts, question.starts_at_zero)
    if takes_bare_sine(equation, measurements.units):
        measurements = in_radians(measurements)
    # A model with parts that nobody measured has said how it meets the sensor.
    may_shift = not (question.as_written or equation.outputs or _hidden(equation, measurements))
    units = _stated_units(question.equation, equation, measurements.units)
    return Form(equation, _knowledge(question, equation, names), may_shift, units), measurements


def _started(read: Measurements, starts: dict[str, float], at_zero: bool) -> Measurements:
    """A dose is often given at t = 0, and first measured a little later."""
    first = read.window.start
    late = any(0 < run.t[0] < run.t[-1] / 2 for run in read.experiments)
    if at_zero and late:
        read = with_runs(read, _from_zero)
    elif late or (at_zero and first):
        advice = f". For t = 0, write {next(iter(starts))}(0)=…" * late
        text = f"The known start is taken at the first sample, t = {first:.10g}{advice}"
        read = replace(read, notes=(*read.notes, Remark(text, "--initial")))
    return with_runs(read, lambda run: replace(run, initial=starts))


def _from_zero(run: Trajectory) -> Trajectory:
    if run.t[0] <= 0:
        return run
    early = run.rows(np.r_[0, : len(run.t)])
    values = {x: np.r_[np.nan, y] for x, y in run.values.items()}
    return replace(early, t=np.r_[0.0, run.t], values=values)


def _stated_units(text: str, equation: Equation, columns: Mapping[str, str]) -> dict[str, str]:
    """Those that belong to the number as it is used, and agree with the columns' units."""
    units: dict[str, str] = {}
    for name, value in _STATED.findall(text):
        number, unit = with_unit(value, equation.names) or (None, "")
        agrees = clashes(equation, {**columns, **units, name: unit}) == clashes(equation, columns)
        if name in equation.constants and unit and number == equation.stated.get(name) and agrees:
            units[name] = unit
    return units


def _hidden(equation: Equation, measurements: Measurements) -> list[str]:
    seen = {*measurements.columns, *equation.rate_of.values()}
    return [x for x in equation.variables if x not in seen]


def _on_the_reading(
    equation: Equation, names: Mapping[str, str], measurements: Measurements
) -> list[Remark]:
    notes = []
    changes = [
        f"{quoted(old)} to {new}" for old, new in names.items() if new not in equation.derivatives
    ]
    if changes:
        notes.append(Remark(f"Renamed {listed(changes, 9)} in the equation, to suit the columns"))
    if hidden := _hidden(equation, measurements):
        text = f"No column holds {listed(hidden, 9)}. A hidden start is fitted unless you give it"
        notes.append(Remark(text, "--initial"))
    if idle := [f"{u} ({c})" for u, c in measurements.inputs.items() if u not in equation.inputs]:
        notes.append(Remark(f"The equation does not use the input {listed(idle)}"))
    return notes


def _knowledge(question: Question, equation: Equation, names: Mapping[str, str]) -> Knowledge:
    def constant(name: str, flag: str) -> str:
        return _among(names.get(name, name), equation.constants, "constant", flag)

    held = {constant(name, "--hold"): value for name, value in question.held.items()}
    fixed = {name: equation.stated.get(name) if v is None else v for name, v in held.items()}
    for name in (name for name, value in fixed.items() if value is None):
        text = f"{name} has no value to keep. State one beside the equation, as in '…, {name} = 2'"
        raise InputError(Remark(text, "--hold"))
    free = [name for name in equation.constants if name not in fixed]
    per_run = free if question.per_run == (ALL,) else question.per_run
    return Knowledge(
        fixed={name: value for name, value in fixed.items() if value is not None},
        bounds={constant(name, "--bounds"): ends for name, ends in question.limits.items()},
        per_run=tuple(constant(name, "--per-run") for name in per_run),
    )


def _starts(question: Question, equation: Equation, names: Mapping[str, str]) -> dict[str, float]:
    shown = {shown_name(x, equation.variables): x for x in equation.variables}
    starts = {}
    for spelling, value in question.starts.items():
        bare = names.get(spelling.rstrip("'"), spelling.rstrip("'"))
        name = equation.rate_of.get(bare, rate_name(bare)) if spelling.endswith("'") else bare
        name = (
            name if name in equation.variables else _among(spelling, shown, "variable", "--initial")
        )
        starts[name] = value
    return starts


def _among(name: str, names: Collection[str], kind: str, flag: str) -> str:
    if name not in names:
        text = f"{quoted(name)} is not a {kind} of the equation, which has {listed([*names], 9)}"
        raise InputError(Remark(text + "none" * (not names), flag))
    return name


def about_offsets(
    equation: Equation, runs: Sequence[Trajectory]
) -> tuple[Equation, dict[str, float]]:
    """With `x - x_0` for each measured `x`, as when a sensor's zero is off, and first guesses."""
    taken = {name.replace("_", "") for name in (*equation.variables, *equation.names)}
    shifts, offsets = {}, {}
    for name, values in runs[0].values.items():
        if name in equation.names and name not in equation.rate_of.values():
            options = (f"{name}_{number}" for number in count())
            offset = next(option for option in options if option.replace("_", "") not in taken)
            shifts[name] = Name(name) - Name(offset)
            # A swing is centred on it.
            offsets[offset] = float(np.nanmean(values)) if name in equation.rate_of else 0.0
    return replace(equation.substitute(shifts), stated=equation.stated), offsets
