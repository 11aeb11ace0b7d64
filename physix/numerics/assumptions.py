"""Fitting a user's form, and what that has to assume: the clock's zero, the inputs and the noise.

Each assumption departs from the plain one only where the fit shows the need, and leaves a note.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from physix.equations.equation import HOLD, RAMP, Equation
from physix.equations.reader import read_model
from physix.equations.tree import TIME, Call, Expr, Name
from physix.errors import InputError
from physix.numerics.fitting import fit_form, refine
from physix.numerics.initial_guess import Guesser
from physix.numerics.knowledge import Bounds, Knowledge
from physix.numerics.law import Law
from physix.numerics.noise_models import CONSTANT, COUNTS, RELATIVE, noise_cost
from physix.numerics.samples import Samples
from physix.numerics.trajectory import Observed, Times, Trajectory, as_trajectories, as_units
from physix.numerics.unit_conversion import in_fitting_units, split_units
from physix.wording import Note

# Nats by which the data must favour an assumption over the plain one.
_EVIDENCE = 5.0
# A recording that starts this many times its own length from zero has a clock of its own.
_FAR = 2.0
# An error under this share of a constant's natural size pins it down, if only to about zero.
_NEGLIGIBLE = 0.2
# The match of computed data, and the independent share of a residual that is noise and no misfit.
_EXACT, _NOISE = 1 - 1e-8, 0.25
_GROWTH = {RELATIVE: "in proportion to the value", COUNTS: "as that of counts does"}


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
    in `hold` or the data cannot separate it from others. Those in `fixed`, and the starts in
    `initial`, are held too. `units` gives those of `t` and the columns. The data chooses `between`
    and `noise_model` unless you do. If the fit fails, `ok` is false and `notes` says why.
    """
    runs = as_trajectories(t, observed, initial, inputs, sigma)
    knowledge = Knowledge.given(guess, fixed, hold, bounds, per_run, between, noise_model)
    columns, stated_in = as_units(units or {}), dict[str, str]()
    if isinstance(equation, str):
        text, stated_in = split_units(equation) if units else (equation, {})
        measured = dict.fromkeys(name for run in runs for name in run.values)
        # The reader needs only the constants' names, to tell `kx` from `k*x`.
        equation = read_model(text, measured, runs[0].inputs, dict.fromkeys(knowledge.names, 1.0))
    if not isinstance(equation, Equation):
        raise InputError("The equation must be text, such as \"x'' = -k*x\".")
    if not units:
        return fit_assuming(equation, runs, knowledge)
    settled = in_fitting_units(equation, columns, stated_in)
    law = fit_assuming(settled.equation, [*map(settled.convert, runs)], knowledge)
    notes = (*settled.notes, *law.assumptions)
    return replace(law, assumptions=notes).with_units(settled.units)


def fit_assuming(equation: Equation, runs: Sequence[Trajectory], knowledge: Knowledge) -> Law:
    equation = replace(equation, between=knowledge.between or RAMP)
    law, first = fit_form(equation, runs, knowledge), float(min(run.t[0] for run in runs))
    since_start = replace(
        equation, rates=tuple(_counted_from(first, rate) for rate in equation.rates)
    )
    if since_start != equation and abs(first) > _FAR * max(np.ptp(run.t) for run in runs):
        shifted = fit_form(since_start, runs, knowledge)
        if _gain(law, shifted, runs) < _EVIDENCE:
            note = Note(f"The clock starts far from zero, so t counts from {first:.12g}")
            law = replace(shifted, assumptions=(note,))
    return with_assumptions(law, runs, knowledge)


def _counted_from(first: float, expr: Expr) -> Expr:
    """A time that is compared with another, as in `t - t_switch`, stays on the file's clock."""
    if not isinstance(expr, Call):
        return Name(TIME) - first if expr == Name(TIME) else expr
    if expr.function in ("+", "-") and Name(TIME) in expr.arguments:
        return expr
    return Call(expr.function, tuple(_counted_from(first, part) for part in expr.arguments))


@np.errstate(all="ignore")
def with_assumptions(law: Law, runs: Sequence[Trajectory], knowledge: Knowledge) -> Law:
    """`law`, refitted under the likeliest course of its inputs and the likeliest noise."""
    if not law.uncertainty:
        return law
    notes = list(law.assumptions)
    if law.equation.inputs and law.between != (between := knowledge.between or HOLD):
        other = replace(law, equation=replace(law.equation, between=between))
        other = refine(other, runs, knowledge)
        # A fitted dead time makes up for either course, and then only the input's shape can tell.
        if knowledge.between or _gain(other, law, runs) > (-2.0 if _are_steps(runs) else 0.5):
            law = other
    if law.between == HOLD and not knowledge.between:
        text = "The inputs are taken as held between their samples"
        notes.append(Note(text, ("between",)))

    if knowledge.noise_model not in (None, CONSTANT):
        law = _reweighted(law, runs, knowledge, knowledge.noise_model)
    elif not (knowledge.noise_model or runs[0].sigma or law.match > _EXACT) and _are_amounts(runs):
        others = (_reweighted(law, runs, knowledge, model) for model in _GROWTH)
        gains = {other: _gain(other, law, runs) for other in others}
        best = max(gains, key=gains.__getitem__)
        if gains[best] > _EVIDENCE and noise_cost(runs, best.curves, best.noise_model)[1] > _NOISE:
            law = best
            text = f"The noise grows {_GROWTH[law.noise_model]}, and is weighted so"
            notes.append(Note(text, ("noise_model",)))
    return replace(law, assumptions=tuple(notes), vague=_vague(law, runs))


def _reweighted(law: Law, runs: Sequence[Trajectory], knowledge: Knowledge, model: str) -> Law:
    """Iteratively reweighted least squares. Weights from the curve, not the data, add no bias."""
    law = replace(law, noise_model=model)
    for _ in range(8):
        before, law = law, refine(law, runs, knowledge)
        if not abs(_gain(law, before, runs)) > 0.05:
            break
    return law


def _gain(law: Law, other: Law, runs: Sequence[Trajectory]) -> float:
    """The nats by which `law` is likelier, allowing for residuals that hang together."""
    (cost, share), (other_cost, other_share) = (
        noise_cost(runs, x.curves, x.noise_model) for x in (law, other)
    )
    return float(np.nan_to_num((other_cost - cost) * (share if cost < other_cost else other_share)))


def _are_steps(runs: Sequence[Trajectory]) -> bool:
    """Whether the inputs change, but never twice in a row."""
    changes = [np.diff(u) != 0 for run in runs for u in run.inputs.values()]
    return any(map(np.any, changes)) and not any((c[1:] & c[:-1]).any() for c in changes)


def _are_amounts(runs: Sequence[Trajectory]) -> bool:
    """Whether all that was measured is positive, and falls or rises severalfold."""
    ends = [(np.nanmin(y), np.nanmax(y)) for run in runs for y in run.values.values()]
    return all(low > -0.02 * high for low, high in ends) and any(
        3 * low < high for low, high in ends
    )


def _vague(law: Law, runs: Sequence[Trajectory]) -> tuple[str, ...]:
    loose = {c: error for c, error in law.errors.items() if error > abs(law.params[c])}
    if not loose:
        return ()
    sizes = Guesser(law.equation, Samples.under(law.equation, runs)).draw(0.0)
    return tuple(name for name, error in loose.items() if error > _NEGLIGIBLE * abs(sizes[name]))
