"""Choosing what a fit has to assume: the clock's zero, stated values, the inputs and the noise.

Each choice is made by fitting both ways and comparing likelihoods. A fit departs from the plain
assumption only where the data shows the need, and then leaves a note.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physix.equations.equation import HOLD, RAMP, Equation
from physix.equations.tree import TIME, Call, Expr, Name
from physix.numerics.fitting.budgets import NEAREST, QUICK
from physix.numerics.fitting.fit_result import Fit, unknowns_of
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.initial_guess import Guesser
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.law import Law
from physix.numerics.noise_models import (
    CONSTANT,
    COUNTS,
    RELATIVE,
    is_homoscedastic,
    noise_likelihood,
)
from physix.numerics.runs import Runs
from physix.numerics.samples import Samples
from physix.numerics.time_scales import is_too_fast, sets_fastest_rate
from physix.numerics.trajectory import Trajectory
from physix.wording import Note

# The log likelihood by which the data must favour an assumption over the plain one.
_CLEAR_EVIDENCE = 5.0
# A recording that starts this many times its own length from zero has a clock of its own.
_FAR_FROM_ZERO = 2.0
# An error under this share of a constant's natural size pins it down, if only to about zero.
_NEGLIGIBLE_ERROR = 0.2
# Data with this match was computed, and has no noise to model.
_EXACT_MATCH = 1 - 1e-8
# A residual with a smaller share of independent samples is a misfit, and says nothing of the noise.
_LEAST_INDEPENDENT_SHARE = 0.25
# A stated value is given up after all if holding it multiplies the misfit by more than this.
_NO_WORSE = 1.05
_GROWTH_IN_WORDS = {RELATIVE: "in proportion to the value", COUNTS: "as that of counts does"}


def fit_assuming(equation: Equation, runs: Sequence[Trajectory], knowledge: Knowledge) -> Law:
    """Fit a user's form, under the likeliest assumptions that `knowledge` leaves open."""
    runs = Runs.of(runs)
    measured_apart = [name for name in knowledge.errors if name in equation.constants]
    knowledge = replace(knowledge, hold=(*knowledge.hold, *measured_apart))
    plain = replace(knowledge, between=knowledge.between or RAMP, noise_model=None)
    fit, clock_notes = _with_likeliest_clock(equation, runs, plain)

    # A value that is stated beside the equation has served as a guess so far.
    decided = (*fit.held, *knowledge.guess)
    stated = {
        name: equation.stated[name]
        for name in fit.params
        if name in equation.stated and name not in decided
    }
    fit, kept = _with_stated_values(fit, runs, plain, stated)

    law = with_assumptions(fit, runs, replace(knowledge, fixed={**knowledge.fixed, **kept}))
    for name, error in knowledge.errors.items():
        law = _with_stated_error(law, runs, knowledge, name, error)
    return replace(
        law,
        assumptions=(*clock_notes, *law.assumptions),
        kept=tuple(kept),
        moved={name: value for name, value in stated.items() if name not in kept},
    )


@np.errstate(all="ignore")
def with_assumptions(fit: Fit, runs: Sequence[Trajectory], knowledge: Knowledge) -> Law:
    """The law of `fit`, refitted under the likeliest course of its inputs and the likeliest noise.

    `fit` is one under constant noise, and under `knowledge` otherwise.
    """
    if not fit.ok:
        return fit.law
    runs = Runs.of(runs)
    notes = []
    if fit.equation.inputs and not knowledge.between:
        fit = with_likeliest_inputs(fit, runs, replace(knowledge, noise_model=None))
        if fit.equation.between == HOLD:
            notes.append(Note("The inputs are taken as held between their samples", ("between",)))

    if knowledge.noise_model is None:
        fit = _with_likeliest_noise(fit, runs, knowledge)
        if fit.noise_model != CONSTANT:
            text = f"The noise grows {_GROWTH_IN_WORDS[fit.noise_model]}, and is weighted so"
            notes.append(Note(text, ("noise_model",)))
    elif knowledge.noise_model != CONSTANT:
        fit = fit_equation(fit.equation, runs, knowledge, start=fit, budget=QUICK)
    return replace(fit.law, assumptions=tuple(notes), vague=_vague_constants(fit.law, runs))


def _with_likeliest_clock(
    equation: Equation, runs: Runs, knowledge: Knowledge
) -> tuple[Fit, list[Note]]:
    """Where the times start far from zero, `t` in the form counts from the first sample."""
    fit = fit_equation(equation, runs, knowledge)
    first = float(min(run.t[0] for run in runs))
    duration = max(np.ptp(run.t) for run in runs)
    rates = tuple(_counted_from(first, rate) for rate in equation.rates)
    if rates == equation.rates or abs(first) <= _FAR_FROM_ZERO * duration:
        return fit, []
    shifted = fit_equation(replace(equation, rates=rates), runs, knowledge)
    if _log_likelihood_ratio(fit, shifted, runs) >= _CLEAR_EVIDENCE:
        return fit, []
    return shifted, [Note(f"The clock starts far from zero, so t counts from {first:.12g}")]


def _counted_from(first: float, expr: Expr) -> Expr:
    """With `t - first` for `t`. A time that is compared, as in `t - t_switch`, stays as it is."""
    if not isinstance(expr, Call):
        return Name(TIME) - first if expr == Name(TIME) else expr
    if expr.function in ("+", "-") and Name(TIME) in expr.arguments:
        return expr
    return Call(expr.function, tuple(_counted_from(first, part) for part in expr.arguments))


def _with_stated_values(
    fit: Fit, runs: Runs, knowledge: Knowledge, stated: dict[str, float]
) -> tuple[Fit, dict[str, float]]:
    """The fit that holds the `stated` values which the data cannot separate, and those values."""
    # Of `g/L` with both stated, the later is likelier to have been measured.
    may_be_held = [
        name
        for name in reversed(stated)
        if knowledge.allows(name, stated[name]) and name not in knowledge.per_run
    ]
    if not may_be_held or fit.law.uncertainty is None:
        return fit, {}
    kept = {name: stated[name] for name in fit.law.uncertainty.redundant(may_be_held)}
    if not kept:
        return fit, {}
    holding = replace(knowledge, fixed={**knowledge.fixed, **kept}, guess=fit.params)
    refit = fit_equation(fit.equation, runs, holding)
    if 1 - refit.match <= _NO_WORSE * (1 - fit.match) + 1e-9:
        return refit, kept
    return fit, {}


def _with_stated_error(law: Law, runs: Runs, knowledge: Knowledge, name: str, error: float) -> Law:
    """Propagate the error of a stated value: each unknown's shift when that value moves by it."""
    if law.uncertainty is None or not error:
        return law
    before = unknowns_of(law)
    after = before
    if name in law.params:
        held = law.held_values
        held[name] += error
        moved = replace(knowledge, fixed=held, between=law.between, noise_model=law.noise_model)
        after = unknowns_of(fit_equation(law.equation, runs, moved, start=law, budget=NEAREST))
    shifts = [{x: new[x] - old[x] for x in old} for old, new in zip(before, after, strict=True)]
    uncertainty = law.uncertainty.with_source(name, error, shifts)
    return replace(law, uncertainty=uncertainty, errors=uncertainty.errors([*law.params]))


def with_likeliest_inputs(fit: Fit, runs: Runs, knowledge: Knowledge) -> Fit:
    """With the inputs either held or ramped between their samples."""
    other = RAMP if fit.equation.between == HOLD else HOLD
    changed = replace(knowledge, between=other)
    refit = fit_equation(fit.equation, runs, changed, start=fit, budget=NEAREST)
    fits = {fit.equation.between: fit, other: refit}
    # A fitted dead time makes up for either course, and then only the input's shape can tell.
    needed = -2.0 if _inputs_are_steps(runs) else 0.5
    favours_hold = _log_likelihood_ratio(fits[HOLD], fits[RAMP], runs) > needed
    return fits[HOLD] if favours_hold else fits[RAMP]


def _inputs_are_steps(runs: Sequence[Trajectory]) -> bool:
    """Whether the inputs change, but never twice in a row."""
    changes = [np.diff(u) != 0 for run in runs for u in run.inputs.values()]
    ever_change = any(each.any() for each in changes)
    change_twice = any((each[1:] & each[:-1]).any() for each in changes)
    return ever_change and not change_twice


def _with_likeliest_noise(fit: Fit, runs: Runs, knowledge: Knowledge) -> Fit:
    if runs[0].sigma or not 0 < fit.match < _EXACT_MATCH or is_homoscedastic(runs, fit.curves):
        return fit
    # Where values span decades, new weights may reveal another optimum, so fresh starts are tried.
    are_amounts = _are_wide_ranging_amounts(runs)
    budget = QUICK if are_amounts else NEAREST
    best = fit
    best_ratio = _CLEAR_EVIDENCE
    for model in (RELATIVE, COUNTS):
        if not are_amounts:
            same_curve = replace(fit, noise_model=model)
            if not _log_likelihood_ratio(same_curve, fit, runs) > _CLEAR_EVIDENCE:
                continue
        weighting = replace(knowledge, noise_model=model)
        refit = fit_equation(fit.equation, runs, weighting, start=fit, budget=budget)
        ratio = _log_likelihood_ratio(refit, fit, runs)
        if not ratio > best_ratio:
            continue
        if noise_likelihood(runs, refit.curves, model).independent_share > _LEAST_INDEPENDENT_SHARE:
            best = refit
            best_ratio = ratio
    return best


def _are_wide_ranging_amounts(runs: Sequence[Trajectory]) -> bool:
    """Whether all that was measured is positive, and some of it falls or rises severalfold."""
    ranges = [(np.nanmin(y), np.nanmax(y)) for run in runs for y in run.values.values()]
    are_positive = all(low > -0.02 * high for low, high in ranges)
    return are_positive and any(3 * low < high for low, high in ranges)


def _log_likelihood_ratio(fit: Fit, other: Fit, runs: Sequence[Trajectory]) -> float:
    """In favour of `fit`, and scaled down where the better one's residuals are correlated."""
    ours = noise_likelihood(runs, fit.curves, fit.noise_model)
    theirs = noise_likelihood(runs, other.curves, other.noise_model)
    better = ours if ours.cost < theirs.cost else theirs
    return float(np.nan_to_num((theirs.cost - ours.cost) * better.independent_share))


def _vague_constants(law: Law, runs: Sequence[Trajectory]) -> tuple[str, ...]:
    """The shared constants whose errors are too large to mean anything."""
    vague = {name for name, error in law.errors.items() if error > abs(law.params[name])}
    if vague:
        # A constant that is precisely zero also has an error above its value.
        natural = Guesser(law.equation, Samples.for_equation(law.equation, runs)).draw(0.0)
        vague = {
            name for name in vague if law.errors[name] > _NEGLIGIBLE_ERROR * abs(natural[name])
        }

    # Of a rate that is over within one sample, the data gives only a lower limit.
    rough = [
        name
        for name, error in law.errors.items()
        if error > _NEGLIGIBLE_ERROR * abs(law.params[name])
    ]
    if rough and is_too_fast(law, runs):
        vague |= {name for name in rough if sets_fastest_rate(law, name)}

    per_run = law.per_run if len(runs) > 1 else {}
    return tuple(name for name in law.errors if name in vague and name not in per_run)
