"""A user's own form, with what they know of it, and a note of every change made to it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from physix.equations.equation import RAMP, Equation, rate_name, shown_name
from physix.equations.reader import read_equation, read_model
from physix.equations.tokens import FUNCTIONS
from physix.equations.tree import PI, TIME, Call, Name, call, walk
from physix.errors import InputError
from physix.lab.measuring.measurements import Measurements
from physix.lab.measuring.symbols import replace_names, symbol_for, time_names
from physix.lab.options import Options
from physix.lab.report.quantities import read_formulas
from physix.lab.typed.formula import ARGUMENT, is_formula, mentions, name_for, subjects_of
from physix.numerics.fitting.knowledge import ALL, Knowledge
from physix.numerics.stated_values import Amount, split_errors, split_units
from physix.numerics.trajectory import Trajectory
from physix.numerics.unit_conversion import Conversion, in_fitting_units
from physix.replies.proposal import parse_reply
from physix.wording import Note, listed, quoted

_START_IN_TEXT = re.compile(r"\(\s*0\s*\)\s*=")
# What a law in other letters calls its one input.
_INPUT = "u"
_NEXT_TO_NOTHING = 1e-30


@dataclass(frozen=True, eq=False)
class TypedForm:
    equation: Equation
    knowledge: Knowledge
    may_shift: bool
    """Whether it is also tried about an offset."""
    units: Mapping[str, str]
    """Of the columns, and of the constants that were given with one, as in `L = 0.83 m`."""
    angles: Collection[str] = ()
    """The names in degrees for which it was rewritten."""

    @property
    def is_formula(self) -> bool:
        return not self.equation.variables


def pose_form(options: Options, measurements: Measurements) -> tuple[TypedForm, Measurements]:
    """With the measurements as the form takes them: its columns, its starts, perhaps kelvin."""
    text, given = split_units(options.equation)
    if is_formula(text):
        measurements = _for_formula(text, measurements)
    measurements = _in_own_names(text, measurements)
    equation, names = read_form(text, measurements)
    notes = _on_the_reading(equation, names, measurements)
    if _START_IN_TEXT.search(text):
        notes.append(Note("A start written beside the equation is not used", ("initial",)))
    amounts = {**{c: high for c, (_, high) in options.limits.items()}, **options.held}
    given |= {
        name: amount[1]
        for name, amount in amounts.items()
        if amount and amount[1] and name not in given
    }
    conversion = in_fitting_units(
        equation, measurements.units, {names.get(c, c): u for c, u in given.items()}
    )
    equation, as_read = (
        conversion.equation,
        replace(conversion, equation=equation, units={**conversion.units, **measurements.units}),
    )
    read_formulas(options.formulas, equation, equation.stated)
    measurements = _with_limits_at_zero(equation, measurements).with_notes(*notes)
    if starts := _starts(options, equation, names):
        values = {x: as_read.value_of(x, *amount) for x, amount in starts.items()}
        measurements = _started(measurements, values, options.starts_at_zero)
    # A model with parts that nobody measured has said how it meets the sensor.
    may_shift = not (options.as_written or equation.outputs or _hidden(equation, measurements))
    errors = {names.get(c, c): error for c, error in split_errors(options.equation)[1].items()}
    knowledge = replace(_knowledge(options, conversion, names), errors=conversion.errors_of(errors))
    form = TypedForm(equation, knowledge, may_shift, conversion.units, conversion.angles)
    return form, measurements.converted(conversion)


def _for_formula(text: str, read: Measurements) -> Measurements:
    """In the formula's names. A first column that is not called t is also an input."""
    subjects = [name for name in subjects_of(text) if _can_be_symbol(name)]
    if len(subjects) == len(read.columns) == 1:
        read = read.renamed({next(iter(read.columns)): subjects[0]})
    name = name_for(read.time, text)
    if mentions(text, TIME) or (name and read.time.is_time_by_name):
        return read
    if not name or name in read.columns:
        if not mentions(text, ARGUMENT) or ARGUMENT in read.names:
            raise InputError(
                f"The formula must hold t, or name the column that it is of, such as {read.time}."
            )
        name = ARGUMENT
    symbol = name if _can_be_symbol(name) else symbol_for(read.time)
    symbol += "_1" * (symbol in read.all_columns)
    read = read.with_runs(lambda run: replace(run, inputs={**run.inputs, symbol: run.t}))
    return replace(read, inputs={**read.inputs, symbol: read.time})


def _with_limits_at_zero(equation: Equation, read: Measurements) -> Measurements:
    """A control has a dose of 0, where a formula in log(dose) has only a limit."""
    nodes = [node for formula in equation.outputs.values() for node in walk(formula)]
    powers = [node for node in nodes if isinstance(node, Call) and node.function in ("exp", "**")]
    for name in equation.inputs:
        logarithm = call("log", Name(name))
        if logarithm not in nodes or all(run.inputs[name].all() for run in read.experiments):
            continue
        if not any(logarithm in walk(power) for power in powers):
            raise InputError(
                f"The formula takes the logarithm of {name}, which is 0 in some rows. "
                "Leave them out.",
                ("start",),
            )
        read = read.with_runs(partial(_just_above_zero, name))
    return read


def _just_above_zero(name: str, run: Trajectory) -> Trajectory:
    values = run.inputs[name]
    raised = np.where(values == 0, _NEXT_TO_NOTHING * np.abs(values).max(), values)
    return replace(run, inputs={**run.inputs, name: raised})


def _can_be_symbol(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)) and name not in (*FUNCTIONS, TIME, PI)


def _in_own_names(text: str, measurements: Measurements) -> Measurements:
    """With the form's names for its columns as their symbols, where a law can use them."""
    symbols = {*measurements.columns, *measurements.inputs}
    equation, names = read_form(text, measurements)
    own = {
        symbol: name
        for name, symbol in names.items()
        if symbol in symbols - {*equation.derivatives}
        and _can_be_symbol(name)
        and name not in symbols
    }
    return measurements.renamed(own | {rate_name(x): rate_name(name) for x, name in own.items()})


def _started(read: Measurements, starts: dict[str, float], at_zero: bool) -> Measurements:
    """A dose is often given at t = 0, and first measured a little later."""
    first = read.window.start
    late = any(0 < run.t[0] < run.t[-1] / 2 for run in read.experiments)
    if at_zero and late:
        read = read.with_runs(_from_zero)
    elif late or (at_zero and first):
        advice = f". For t = 0, write {next(iter(starts))}(0)=…" if late else ""
        text = f"The known start is taken at the first sample, t = {first:.10g}{advice}"
        read = read.with_notes(Note(text, ("initial",)))
    return read.with_runs(lambda run: replace(run, initial=starts))


def _from_zero(run: Trajectory) -> Trajectory:
    if run.t[0] <= 0:
        return run
    early = run.rows(np.r_[0, : len(run.t)])
    values = {x: np.r_[np.nan, y] for x, y in run.values.items()}
    return replace(early, t=np.r_[0.0, run.t], values=values)


def _hidden(equation: Equation, measurements: Measurements) -> list[str]:
    seen = {*measurements.columns, *equation.rate_of.values()}
    return [x for x in equation.variables if x not in seen]


def _on_the_reading(
    equation: Equation, names: Mapping[str, str], measurements: Measurements
) -> list[Note]:
    notes = []
    changes = [
        f"{quoted(old)} to {new}" for old, new in names.items() if new not in equation.derivatives
    ]
    if changes:
        notes.append(Note(f"Renamed {listed(changes, 9)} in the equation, to suit the columns"))
    if hidden := _hidden(equation, measurements):
        text = f"No column holds {listed(hidden, 9)}. A hidden start is fitted unless you give it"
        notes.append(Note(text, ("initial",)))
    if idle := [f"{u} ({c})" for u, c in measurements.inputs.items() if u not in equation.inputs]:
        notes.append(Note(f"The equation does not use the input {listed(idle)}"))
    return notes


def _knowledge(options: Options, conversion: Conversion, names: Mapping[str, str]) -> Knowledge:
    equation, value = conversion.equation, conversion.value_of

    def constant(name: str, option: str) -> str:
        return _among(names.get(name, name), equation.constants, "constant", option)

    held = {constant(name, "hold"): amount for name, amount in options.held.items()}
    for name in (
        name for name, amount in held.items() if not amount and name not in equation.stated
    ):
        text = f"{name} has no value to keep. State one beside the equation, as in '…, {name} = 2'."
        raise InputError(text, ("hold",))
    limits = {constant(name, "bounds"): ends for name, ends in options.limits.items()}
    free = [name for name in equation.constants if name not in held]
    per_run = free if options.per_run == (ALL,) else options.per_run
    return Knowledge(
        fixed={
            c: value(c, *amount) if amount else equation.stated[c] for c, amount in held.items()
        },
        bounds={c: (value(c, *low), value(c, *high)) for c, (low, high) in limits.items()},
        per_run=tuple(constant(name, "per_run") for name in per_run),
        between=options.between if equation.variables else RAMP,
        noise_model=options.noise_model,
    )


def _starts(options: Options, equation: Equation, names: Mapping[str, str]) -> dict[str, Amount]:
    shown = {shown_name(x, equation.variables): x for x in equation.variables}
    starts = {}
    for spelling, value in options.starts.items():
        bare = names.get(spelling.rstrip("'"), spelling.rstrip("'"))
        name = equation.rate_of.get(bare, rate_name(bare)) if spelling.endswith("'") else bare
        name = (
            name if name in equation.variables else _among(spelling, shown, "variable", "initial")
        )
        starts[name] = value
    return starts


def _among(name: str, names: Collection[str], kind: str, option: str) -> str:
    if name not in names:
        has = listed([*names], 9) or "none"
        text = f"{quoted(name)} is not a {kind} of the equation, which has {has}."
        raise InputError(text, (option,))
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


def in_symbols(text: str, measurements: Measurements) -> tuple[str, dict[str, str]]:
    """With its symbol for each header or label of a column, and the spellings so replaced."""
    names = time_names(measurements.time) | dict(measurements.names)
    used = replace_names(text, names)[1]
    spelled = {name: symbol for name, symbol in used.items() if name != symbol}
    # Who writes `Current` need not know that its symbol is I, and may mean something else by that.
    labels = {TIME, *(column.label for column in measurements.all_columns.values())}
    spelled |= {x: f"{x}_1" for x in spelled.values() if x in used and x not in labels}
    return replace_names(text, names | spelled)[0], spelled


def read_form(text: str, measurements: Measurements) -> tuple[Equation, dict[str, str]]:
    """`text` as a law for the columns, and the new name of each name that had to change."""
    text, spellings = in_symbols(text, measurements)
    proposal = parse_reply(text)
    measured, inputs = list(measurements.columns), list(measurements.inputs)
    names: dict[str, str] = {}
    if len(inputs) == 1 and inputs[0] not in text and re.search(rf"\b{_INPUT}\s*\(\s*t\s*-", text):
        names[_INPUT] = inputs[0]
        proposal = replace(proposal, equation=replace_names(proposal.equation, names)[0])
    try:
        equation = read_model(
            proposal.equation, measured, inputs, proposal.params, needs_a_law=False
        )
        stated = equation.stated
    except InputError as error:
        if is_formula(text):
            raise
        own = read_equation(proposal.equation, None, proposal.params, inputs)
        stated, names = own.stated, names | _in_order(own, measured, str(error))
        equation = read_model(own.rename(names).text(), measured, inputs)
    stated = {names.get(name, name): v for name, v in {**stated, **proposal.params}.items()}
    if len(inputs) == 1 and not equation.inputs and _INPUT in {*equation.constants} - {*stated}:
        names[_INPUT] = inputs[0]
        equation = equation.rename({_INPUT: inputs[0]}).driven_by(inputs)
    return replace(equation, stated=stated), spellings | names


def _in_order(equation: Equation, symbols: Collection[str], fault: str) -> dict[str, str]:
    """For a law in other letters. Raises `fault` if it is no such thing."""
    own = [x for x in equation.variables if x not in {*equation.rate_of.values(), *symbols}]
    rates = {rate_name(x) for x in symbols}
    wanted = [x for x in symbols if x not in {*rates, *equation.variables}]
    if wanted and len(own) > len(wanted):
        raise InputError(
            f"The law is for {listed(own)}, and the data holds {listed(wanted)}. Say what was "
            f"measured by adding a formula such as {wanted[0]} = {own[-1]}."
        )
    if not own or len(own) != len(wanted):
        raise InputError(fault)
    names = dict(zip(own, wanted, strict=True))
    names |= {rate: rate_name(names[x]) for x, rate in equation.rate_of.items() if x in names}
    return names | {c: f"{c}_1" for c in equation.constants if c in names.values()}
