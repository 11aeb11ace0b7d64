"""`physix.fit`: a caller's arguments, checked and brought to one set of units, and then fitted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from physix.equations.equation import Equation
from physix.equations.reader import read_model
from physix.errors import InputError
from physix.numerics.arguments import Observed, Times, as_trajectories, as_units
from physix.numerics.fitting.assumptions import fit_assuming
from physix.numerics.fitting.knowledge import Bounds, Knowledge
from physix.numerics.law import Law
from physix.numerics.parse_stated_values import Amount, split_errors, split_units
from physix.numerics.unit_conversion import in_fitting_units


def fit(
    equation: str | Equation,
    t: Times,
    observed: Observed,
    *,
    inputs: Observed | None = None,
    sigma: Observed | None = None,
    initial: Mapping[str, float] | Sequence[Mapping[str, float] | None] | None = None,
    guess: Mapping[str, float] | None = None,
    fixed: Mapping[str, float] | None = None,
    hold: Collection[str] | None = None,
    bounds: Bounds | None = None,
    per_run: Collection[str] | None = None,
    units: Mapping[str, str] | None = None,
    between: str | None = None,
    noise_model: str | None = None,
) -> Law:
    """Fit the named constants of `equation`, and the start, to `observed`, such as {"x": array}.

    For several trajectories, give lists. NaN marks a missing value. A variable that is not observed
    is hidden, and an observed column may be a formula of the state, as in `Q = (T - Tm)/R`.

    Constants need no `guess`. One stated beside the equation, as in `L = 61 cm`, is kept if it is
    in `hold`, has an error as in `61 ± 0.5 cm`, or cannot be separated from others. Those in
    `fixed`, and the starts in `initial`, are held too. `units` gives those of `t` and the columns.
    The data chooses `between` and `noise_model` unless you do. If the fit fails, `ok` is false and
    `notes` says why.
    """
    runs = as_trajectories(t, observed, initial, inputs, sigma)
    knowledge = Knowledge.from_arguments(guess, fixed, hold, bounds, per_run, between, noise_model)
    column_units = as_units(units or {})

    stated_errors: dict[str, Amount] = {}
    stated_units: dict[str, str] = {}
    if isinstance(equation, str):
        text, stated_errors = split_errors(equation)
        if units:
            text, stated_units = split_units(text)
        measured = dict.fromkeys(name for run in runs for name in run.values)
        # The reader needs only the constants' names, to tell `kx` from `k*x`.
        constants = dict.fromkeys(knowledge.names, 1.0)
        equation = read_model(text, measured, runs[0].inputs, constants, needs_a_law=False)
    if not isinstance(equation, Equation):
        raise InputError("The equation must be text, such as \"x'' = -k*x\".")

    if not units:
        errors = {name: error for name, (error, _) in stated_errors.items()}
        return fit_assuming(equation, runs, replace(knowledge, errors=errors))

    conversion = in_fitting_units(equation, column_units, stated_units)
    knowledge = replace(knowledge, errors=conversion.errors_of(stated_errors))
    converted_runs = [conversion.convert(run) for run in runs]
    law = fit_assuming(conversion.equation, converted_runs, knowledge)
    notes = (*conversion.notes, *law.assumptions)
    return replace(law, assumptions=notes).with_units(conversion.units)
