"""What the user knows of their form: held values, bounds, constants of each run, and starts.

The options use the names that the user typed. Throughout, `renames` gives the equation's name for
each of those that had to change.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from physix.equations.equation import RAMP, Equation, rate_name, shown_name
from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.lab.measuring.measurements import Measurements
from physix.numerics.fitting.knowledge import ALL, Knowledge
from physix.numerics.parse_stated_values import Amount, split_errors
from physix.numerics.trajectory import Trajectory
from physix.numerics.unit_conversion import Conversion
from physix.wording import Note, listed, quoted


def knowledge_of_constants(
    options: Options, conversion: Conversion, renames: Mapping[str, str]
) -> Knowledge:
    """In the units of the fit. Raises `InputError` if an option names no constant of the form."""
    equation = conversion.equation

    def constant(typed_name: str, option: str) -> str:
        name = renames.get(typed_name, typed_name)
        _check_name(name, equation.constants, "constant", option)
        return name

    _, typed_errors = split_errors(options.equation)
    errors = {renames.get(name, name): error for name, error in typed_errors.items()}

    held = {constant(name, "hold"): amount for name, amount in options.held.items()}
    for name, amount in held.items():
        if not amount and name not in equation.stated:
            remedy = f"State one beside the equation, as in '…, {name} = 2'."
            raise InputError(f"{name} has no value to keep. {remedy}", ("hold",))
    limits = {constant(name, "bounds"): ends for name, ends in options.limits.items()}

    fixed = {}
    for name, amount in held.items():
        fixed[name] = conversion.value_of(name, *amount) if amount else equation.stated[name]
    bounds = {}
    for name, (low, high) in limits.items():
        bounds[name] = (conversion.value_of(name, *low), conversion.value_of(name, *high))

    per_run = options.per_run
    if per_run == (ALL,):
        per_run = tuple(name for name in equation.constants if name not in held)
    return Knowledge(
        fixed=fixed,
        bounds=bounds,
        per_run=tuple(constant(name, "per_run") for name in per_run),
        between=options.between if equation.variables else RAMP,
        noise_model=options.noise_model,
        errors=conversion.errors_of(errors),
    )


def known_starts(
    options: Options, equation: Equation, renames: Mapping[str, str]
) -> dict[str, Amount]:
    """By the equation's names for its variables, such as `vx` where the user wrote `x'`."""
    shown_names = [shown_name(variable, equation.variables) for variable in equation.variables]
    starts = {}
    for typed_name, amount in options.starts.items():
        without_primes = typed_name.rstrip("'")
        name = renames.get(without_primes, without_primes)
        if typed_name.endswith("'"):
            name = equation.rate_of.get(name, rate_name(name))
        if name not in equation.variables:
            _check_name(typed_name, shown_names, "variable", "initial")
            name = typed_name
        starts[name] = amount
    return starts


def _check_name(name: str, names: Collection[str], kind: str, option: str) -> None:
    if name not in names:
        choices = listed(list(names), 9) or "none"
        text = f"{quoted(name)} is not a {kind} of the equation, which has {choices}."
        raise InputError(text, (option,))


def with_starts(
    measurements: Measurements, starts: dict[str, float], at_zero: bool
) -> Measurements:
    """Gives every run these starts. `at_zero` says that the user wrote one as in `x(0) = 1`.

    A dose is often given at t = 0, and first measured a little later. Such runs are extended back
    to t = 0 if the starts are `at_zero`. Otherwise the starts are those of the first sample.
    """
    first_time = measurements.window.start
    begins_soon_after_zero = any(0 < run.t[0] < run.t[-1] / 2 for run in measurements.experiments)
    text = f"The known start is taken at the first sample, t = {first_time:.10g}"

    if begins_soon_after_zero and at_zero:
        measurements = measurements.with_runs(_extended_to_zero)
    elif begins_soon_after_zero:
        remedy = f"For t = 0, write {next(iter(starts))}(0)=…"
        measurements = measurements.with_notes(Note(f"{text}. {remedy}", ("initial",)))
    elif at_zero and first_time != 0:
        measurements = measurements.with_notes(Note(text, ("initial",)))
    return measurements.with_runs(lambda run: replace(run, initial=starts))


def _extended_to_zero(run: Trajectory) -> Trajectory:
    """With a row at t = 0 in which nothing is measured, and the inputs are as in the first row."""
    if run.t[0] <= 0:
        return run
    first_row_twice = run.rows(np.insert(np.arange(len(run.t)), 0, 0))
    values = {name: np.r_[np.nan, y] for name, y in run.values.items()}
    return replace(first_row_twice, t=np.r_[0.0, run.t], values=values)
