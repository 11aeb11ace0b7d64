"""What a fit has to assume: its stated values, the clock's zero, the inputs and the noise.

Each assumption departs from the plain one only where the fit shows the need, and leaves a note.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physix.equations.equation import HOLD, RAMP, Equation
from physix.equations.tree import TIME, Call, Expr, Name
from physix.numerics.fit_result import Fit, unknowns_of
from physix.numerics.fitter import NEAREST, QUICK, fit_equation
from physix.numerics.initial_guess import Guesser
from physix.numerics.knowledge import Knowledge
from physix.numerics.law import Law
from physix.numerics.noise_models import CONSTANT, COUNTS, RELATIVE, is_even, noise_cost
from physix.numerics.samples import Runs, Samples
from physix.numerics.time_scales import is_too_fast, sets_fastest_rate
from physix.numerics.trajectory import Trajectory
from physix.wording import Note

# The log likelihood by which the data must favour an assumption over the plain one.
_EVIDENCE = 5.0
# A recording that starts this many times its own length from zero has a clock of its own.
_FAR = 2.0
# An error under this share of a constant's natural size pins it down, if only to about zero.
_NEGLIGIBLE = 0.2
# The match of computed data, and the independent share of a residual that is noise and no misfit.
_EXACT, _NOISE = 1 - 1e-8, 0.25
# A stated value is given up after all if holding it multiplies the misfit by more than this.
_NO_WORSE = 1.05
_GROWTH = {RELATIVE: "in proportion to the value", COUNTS: "as that of counts does"}


def fit_assuming(equation: Equation, runs: Sequence[Trajectory], knowledge: Knowledge) -> Law:
    """A user's form, under the likeliest assumptions that `knowledge` leaves open."""
    runs = Runs.of(runs)
    measured = [name for name in knowledge.errors if name in equation.constants]
    knowledge = replace(knowledge, hold=(*knowledge.hold, *measured))
    plain = replace(knowledge, between=knowledge.between or RAMP, noise_model=None)
    fit = fit_equation(equation, runs, plain)
    notes = []

    first = float(min(run.t[0] for run in runs))
    rates = tuple(_counted_from(first, rate) for rate in equation.rates)
    if rates != equation.rates and abs(first) > _FAR * max(np.ptp(run.t) for run in runs):
        shifted = fit_equation(replace(equation, rates=rates), runs, plain)
        if _gain(fit, shifted, runs) < _EVIDENCE:
            fit = shifted
            notes.append(Note(f"The clock starts far from zero, so t counts from {first:.12g}"))

    decided = (*fit.held, *knowledge.guess)
    stated = {
        c: equation.stated[c] for c in fit.params if c in equation.stated and c not in decided
    }
    fit, kept = _with_stated_values(fit, runs, plain, stated)
    law = with_assumptions(fit, runs, replace(knowledge, fixed={**knowledge.fixed, **kept}))
    for name, error in knowledge.errors.items():
        law = _with_stated_error(law, runs, knowledge, name, error)
    return replace(
        law,
        assumptions=(*notes, *law.assumptions),
        kept=tuple(kept),
        moved={name: value for name, value in stated.items() if name not in kept},
    )


def _with_stated_error(law: Law, runs: Runs, knowledge: Knowledge, name: str, error: float) -> Law:
    """Each unknown gains, as a further error, what it moves by when that stated value does."""
    if law.uncertainty is None or not error:
        return law
    before = after = unknowns_of(law)
    if name in law.params:
        held = {c: law.params[c] for c in law.held}
        held[name] += error
        moved = replace(knowledge, fixed=held, between=law.between, noise_model=law.noise_model)
        after = unknowns_of(fit_equation(law.equation, runs, moved, start=law, budget=NEAREST))
    shifts = [{x: new[x] - old[x] for x in old} for old, new in zip(before, after, strict=True)]
    uncertainty = law.uncertainty.with_source(name, error, shifts)
    return replace(law, uncertainty=uncertainty, errors=uncertainty.errors([*law.params]))


def _with_stated_values(
    fit: Fit, runs: Runs, knowledge: Knowledge, stated: dict[str, float]
) -> tuple[Fit, dict[str, float]]:
    """Holding the `stated` values that the data cannot separate from others, and which they are."""
    # Of `g/L` with both stated, the later is likelier to have been measured.
    offered = [
        name
        for name in reversed(stated)
        if knowledge.allows(name, stated[name]) and name not in knowledge.per_run
    ]
    uncertainty = fit.law.uncertainty if offered else None
    if uncertainty is None:
        return fit, {}
    kept = {name: stated[name] for name in uncertainty.redundant(offered)}
    if not kept:
        return fit, {}
    holding = replace(knowledge, fixed={**knowledge.fixed, **kept}, guess=fit.params)
    again = fit_equation(fit.equation, runs, holding)
    if 1 - again.match <= _NO_WORSE * (1 - fit.match) + 1e-9:
        return again, kept
    return fit, {}


def _counted_from(first: float, expr: Expr) -> Expr:
    """A time that is compared with another, as in `t - t_switch`, stays on the file's clock."""
    if not isinstance(expr, Call):
        return Name(TIME) - first if expr == Name(TIME) else expr
    if expr.function in ("+", "-") and Name(TIME) in expr.arguments:
        return expr
    return Call(expr.function, tuple(_counted_from(first, part) for part in expr.arguments))


@np.errstate(all="ignore")
def with_assumptions(fit: Fit, runs: Sequence[Trajectory], knowledge: Knowledge) -> Law:
    """The law of `fit`, refitted under the likeliest course of its inputs and the likeliest noise.

    `fit` is one under constant noise, and under `knowledge` otherwise.
    """
    if not fit.ok:
        return fit.law
    runs, notes = Runs.of(runs), []
    if fit.equation.inputs and not knowledge.between:
        fit = with_likeliest_inputs(fit, runs, replace(knowledge, noise_model=None))
        if fit.equation.between == HOLD:
            notes.append(Note("The inputs are taken as held between their samples", ("between",)))

    if knowledge.noise_model is None:
        fit = _with_likeliest_noise(fit, runs, knowledge)
        if fit.noise_model != CONSTANT:
            text = f"The noise grows {_GROWTH[fit.noise_model]}, and is weighted so"
            notes.append(Note(text, ("noise_model",)))
    elif knowledge.noise_model != CONSTANT:
        fit = fit_equation(fit.equation, runs, knowledge, start=fit, budget=QUICK)
    return replace(fit.law, assumptions=tuple(notes), vague=_vague(fit.law, runs))


def with_likeliest_inputs(fit: Fit, runs: Runs, knowledge: Knowledge) -> Fit:
    fits = {fit.equation.between: fit}
    other = RAMP if fit.equation.between == HOLD else HOLD
    changed = replace(knowledge, between=other)
    fits[other] = fit_equation(fit.equation, runs, changed, start=fit, budget=NEAREST)
    # A fitted dead time makes up for either course, and then only the input's shape can tell.
    needed = -2.0 if _are_steps(runs) else 0.5
    return fits[HOLD] if _gain(fits[HOLD], fits[RAMP], runs) > needed else fits[RAMP]


def _with_likeliest_noise(fit: Fit, runs: Runs, knowledge: Knowledge) -> Fit:
    """Each noise model gets fresh starts, since small values that did not count may then."""
    if runs[0].sigma or not 0 < fit.match < _EXACT or is_even(runs, fit.curves):
        return fit
    best, best_gain = fit, _EVIDENCE
    are_amounts = _are_amounts(runs)
    for model in _GROWTH:
        if not (are_amounts or _gain(replace(fit, noise_model=model), fit, runs) > _EVIDENCE):
            continue
        weighting = replace(knowledge, noise_model=model)
        budget = QUICK if are_amounts else NEAREST
        other = fit_equation(fit.equation, runs, weighting, start=fit, budget=budget)
        gain = _gain(other, fit, runs)
        if gain > best_gain and noise_cost(runs, other.curves, model)[1] > _NOISE:
            best, best_gain = other, gain
    return best


def _gain(fit: Fit, other: Fit, runs: Sequence[Trajectory]) -> float:
    """The log likelihood by which `fit` is better, allowing for residuals that are correlated."""
    cost, share = noise_cost(runs, fit.curves, fit.noise_model)
    other_cost, other_share = noise_cost(runs, other.curves, other.noise_model)
    independent_share = share if cost < other_cost else other_share
    return float(np.nan_to_num((other_cost - cost) * independent_share))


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
    """The shared constants whose errors are too large to mean anything."""
    own = law.per_run if len(runs) > 1 else {}
    vague = {c for c, error in law.errors.items() if error > abs(law.params[c])}
    if vague:
        sizes = Guesser(law.equation, Samples.under(law.equation, runs)).draw(0.0)
        vague = {name for name in vague if law.errors[name] > _NEGLIGIBLE * abs(sizes[name])}
    # Of a rate that is over within one sample, the data gives only a lower limit.
    rough = [c for c, error in law.errors.items() if error > _NEGLIGIBLE * abs(law.params[c])]
    if rough and is_too_fast(law, runs):
        vague |= {name for name in rough if sets_fastest_rate(law, name)}
    return tuple(name for name in law.errors if name in vague and name not in own)
