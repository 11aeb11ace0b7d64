"""Fitting a form that someone means, with all that they know of it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Call, Name, names_in, walk
from physix.errors import InputError
from physix.numerics.knowledge import Knowledge
from physix.numerics.law import NOT_CONVERGED, NOT_SIMULATED, Law
from physix.numerics.multistart import FULL_WORK, best_estimates, finished, shrink_runaways, swapped
from physix.numerics.program import Program, compile_equation
from physix.numerics.quick_fit import (
    best_estimate,
    free_form,
    law_from,
    leaves_noise,
    positive,
    resumed,
    with_own,
)
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.numerics.trajectory import Trajectory

# A stated value is given up after all if holding it multiplies the misfit by more than this.
_NO_WORSE = 1.05
# Runs that are fitted alone, in search of the constants that all share.
_ALONE = 3
# Standard errors by which a second fit must differ to be worth a note.
_FAR = 6
# No data is taken to have less than this share of its variance as noise.
_EXACT = 1e-8
# For a fit that begins near its optimum, in the units of `Shooter.work`.
_REFINING_WORK, _REFINING_WORK_A_SAMPLE = 20_000, 100
# Where a switching time and a dead time are first looked for, as shares of the recording.
_SWITCH_SHARES, _DELAY_SHARES = np.linspace(0.05, 0.95, 10), np.geomspace(0.003, 0.4, 8)

Rows = list[dict[str, float]]
"""Each run's start and constants."""


@np.errstate(all="ignore")
def fit_form(
    equation: Equation, trajectories: Sequence[Trajectory], knowledge: Knowledge | None = None
) -> Law:
    """The form exactly as it is, under constant noise or the stated sigma."""
    equation, knowledge = _for_these(equation, trajectories), knowledge or Knowledge()
    held = knowledge.held(equation)
    stated = {
        name: equation.stated[name]
        for name in equation.constants
        if name in equation.stated and name not in (*held, *knowledge.guess)
    }
    guess = {**stated, **knowledge.guess}
    law = _fitted(equation, trajectories, knowledge, held, guess)

    # Of `g/L` with both stated, the later is likelier to have been measured.
    offered = [
        c for c in reversed(stated) if knowledge.allows(c, stated[c]) and c not in law.per_run
    ]
    if kept := law.uncertainty.redundant(offered) if law.uncertainty else []:
        values = {name: stated[name] for name in kept}
        again = _fitted(equation, trajectories, knowledge, held | values, {**law.params})
        if 1 - again.match <= _NO_WORSE * (1 - law.match) + 1e-9:
            law = replace(again, kept=tuple(kept))
    return replace(law, moved={c: value for c, value in stated.items() if c not in law.held})


def _for_these(equation: Equation, trajectories: Sequence[Trajectory]) -> Equation:
    """With the trajectories' inputs as its own. Raises InputError if the two do not suit."""
    for run in trajectories:
        if missing := [name for name in equation.inputs if name not in run.inputs]:
            raise InputError(f"inputs needs the values of {', '.join(missing)} at each time in t.")
        strays = {*run.values} - {*equation.outputs} | {*(run.initial or ())}
        if strays := strays - {*equation.variables}:
            raise InputError(f"'{min(strays)}' is not a variable of the equation.")
    return equation.driven_by(trajectories[0].inputs)


def _fitted(
    equation: Equation,
    trajectories: Sequence[Trajectory],
    knowledge: Knowledge,
    held: Mapping[str, float],
    guess: Mapping[str, float],
) -> Law:
    form = free_form(equation, held)
    guess = with_moments(form, trajectories, knowledge, guess)
    if own := [name for name in form.constants if name in knowledge.per_run]:
        estimates = [_run_by_run(form, own, trajectories, knowledge, guess)]
        form = with_own(form, own)
        shooter = _shooter(form, trajectories, knowledge)
    else:
        shooter = _shooter(form, trajectories, knowledge)
        estimates = best_estimates(shooter, form, _within(form, guess))
    return _finished_law(equation, held, shooter, compile_equation(form), estimates, knowledge)


@np.errstate(all="ignore")
def refine(law: Law, runs: Sequence[Trajectory], knowledge: Knowledge) -> Law:
    """The optimum nearest to `law`, under its noise model and within the bounds."""
    held, shooter, program, estimate = resumed(law, runs)
    stepper = knowledge.stepper((*program.variables, *program.constants))
    limit = _REFINING_WORK + _REFINING_WORK_A_SAMPLE * len(shooter.samples.t)
    shooter = Shooter(shooter.samples, stepper=stepper, implicit=True, limit=limit)
    found = _finished_law(law.equation, held, shooter, program, [estimate], knowledge, limit)
    kept = ("noise_model", "kept", "moved", "assumptions")
    if all(math.isclose(value, law.params[c], rel_tol=0.02) for c, value in found.params.items()):
        found = replace(found, twin=found.twin or law.twin)
    return replace(found, **{name: getattr(law, name) for name in kept})


def with_moments(
    form: Equation, runs: Sequence[Trajectory], knowledge: Knowledge, guess: Mapping[str, float]
) -> Mapping[str, float]:
    """With a guess for each switching time and dead time, from a scan. No slope leads to them."""
    first, span = min(run.t[0] for run in runs), max(np.ptp(run.t) for run in runs)
    switches = [
        name
        for side in form.sides
        for node in walk(side)
        if isinstance(node, Call) and node.function in ("+", "-") and Name(TIME) in node.arguments
        for name in names_in(node)
    ]
    grids = dict.fromkeys(switches, first + span * _SWITCH_SHARES)
    grids |= dict.fromkeys(names_in(*form.delays.values()), span * _DELAY_SHARES)
    grids = {c: grid for c, grid in grids.items() if c in form.constants and c not in guess}
    # Several switches begin spread out, in the order in which they are written.
    moments = {c: g[len(g) * i // (len(grids) + 1)] for i, (c, g) in enumerate(grids.items(), 1)}
    best = Estimate(np.empty(0), np.empty(0), np.empty(0))
    for name, grid in grids.items():
        for moment in (value for value in grid if knowledge.allows(name, value)):
            rest = form.filled(tried := moments | {name: moment})
            found = best_estimate(_shooter(rest, runs, knowledge), rest, _within(rest, guess), 0.05)
            if found.misfit < best.misfit:
                best, moments, others = found, tried, found.by_name(compile_equation(rest))[0]
    return {**guess, **others, **moments} if best.ok else guess


def _finished_law(
    equation: Equation,
    held: Mapping[str, float],
    shooter: Shooter,
    program: Program,
    estimates: Sequence[Estimate],
    knowledge: Knowledge,
    work: float = FULL_WORK,
) -> Law:
    estimate, converged = finished(shooter, program, estimates[0], work)
    law = law_from(equation, held, shooter, program, positive(shooter, program, estimate))
    if law.status == NOT_SIMULATED and estimate.ok:
        law = law_from(
            equation, held, shooter, program, shrink_runaways(shooter, program, estimate)
        )
    at_bounds = [
        name
        for name, ends in knowledge.bounds.items()
        if name in {*law.params} - {*held}
        and not {*law.per_run.get(name, [law.params[name]])}.isdisjoint(ends)
    ]
    status = NOT_CONVERGED if law.ok and not converged else law.status
    equals = chain(swapped(shooter, program, estimate, list(law.errors)), estimates[1:])
    twin = _twin(law, (equal.by_name(program)[0] for equal in equals))
    excess = _excess(shooter.samples, estimate.predicted) if estimate.ok else 1.0
    return replace(law, status=status, at_bounds=tuple(at_bounds), twin=twin, excess=excess)


def _excess(samples: Samples, predicted: np.ndarray) -> float:
    """`Law.excess`."""
    left = samples.residuals(predicted)
    # Second differences take out a smooth misfit, and leave six times the variance of white noise.
    ratios = [np.mean(r**2) / (np.mean(np.diff(r, 2) ** 2) / 6 + _EXACT) for r in left]
    return float(np.sqrt(max(1.0, *ratios)))


def _twin(law: Law, equals: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """The constants in which an equally good fit lies far outside the errors of `law`."""
    for equal in equals if law.ok else ():
        if apart := {
            name: equal[name]
            for name, error in law.errors.items()
            if not math.isclose(
                abs(equal[name]), abs(law.params[name]), rel_tol=0.05, abs_tol=_FAR * error
            )
        }:
            return apart
    return {}


def _within(form: Equation, values: Mapping[str, float]) -> dict[str, float]:
    return {name: values[name] for name in form.constants if name in values}


def _shooter(form: Equation, trajectories: Sequence[Trajectory], knowledge: Knowledge) -> Shooter:
    samples = Samples.under(form, trajectories)
    stepper = knowledge.stepper((*samples.variables, *form.constants))
    return Shooter(samples, stepper=stepper, implicit=True)


def _run_by_run(
    form: Equation,
    own: Sequence[str],
    trajectories: Sequence[Trajectory],
    knowledge: Knowledge,
    guess: Mapping[str, float],
) -> Estimate:
    """The fit of `with_own(form, own)`: from one with all shared, or else from single runs."""
    wider = with_own(form, own)
    program, shooter = compile_equation(wider), _shooter(wider, trajectories, knowledge)

    def quick(part: Equation, runs: Sequence[Trajectory], start: Mapping[str, float]) -> Rows:
        found = best_estimate(_shooter(part, runs, knowledge), part, _within(part, start), 1.0)
        return found.by_name(compile_equation(part))

    def joined(rows: Rows) -> Estimate:
        return shooter.descend(program, Estimate.named(program, shooter.samples.runs, rows))

    if leaves_noise(shooter.samples, shared := joined(quick(form, trajectories, guess))):
        return shared
    # Runs that are far apart, as in frequency, leave a shared fit near none of them.
    alone = [
        best_estimates(_shooter(form, [run], knowledge), form, _within(form, guess))[0]
        for run in trajectories[:_ALONE]
    ]
    closest = min(alone, key=lambda e: e.misfit / e.segments[-1, 1])
    (lead,) = closest.by_name(compile_equation(form))
    rest = form.filled({name: lead[name] for name in program.constants})
    apart = joined([lead | quick(rest, [run], lead)[0] for run in trajectories])
    return min(shared, apart, key=lambda e: e.misfit)
