"""Fitting the user's form as it is written, and again with an offset for the sensor's zero.

The form as written is always the answer. The one with an offset is only a rival, and raises a doubt
if the evidence clearly favours it.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Name
from physix.lab.typed.form import TypedForm
from physix.numerics.fitting.assumptions import fit_assuming
from physix.numerics.fitting.fit_result import Fit, unknowns_of
from physix.numerics.law import OK, POOR, Law
from physix.numerics.runs import Runs
from physix.numerics.trajectory import Trajectory
from physix.search.named.variants import USUAL_BASELINE
from physix.selection.candidate import Candidate
from physix.selection.diagnostics import doubts_on_constants, misfit_doubt
from physix.selection.discovery import Discovery, Rival
from physix.selection.doubts import CONFIDENT, Doubt, FitFailed, OffsetFitsBetter
from physix.selection.layout import MOST_STRETCHES
from physix.selection.ranking import Ranking

# What the user is told of where each of the two forms came from.
TYPED_SOURCE = "your equation"
_OFFSET_SOURCE = "with an offset"


def fit_typed_form(form: TypedForm, runs: Sequence[Trajectory]) -> Discovery:
    """The form as it is written, with the doubts on its fit and on its constants."""
    runs = Runs.of(runs)
    law = fit_assuming(form.equation, runs, form.knowledge)
    doubt_on_fit = misfit_doubt(law, runs)
    # Noise, or a plate's blanks, can keep R² low under the right law.
    if law.status == POOR and not doubt_on_fit:
        law = replace(law, status=OK)
    if not law.ok:
        doubt_on_fit = FitFailed(law.notes[0])

    doubts: list[Doubt] = [doubt_on_fit] if doubt_on_fit else []
    doubts += doubts_on_constants(law, runs, is_chosen=False)
    return Discovery(law, source=TYPED_SOURCE, reasons_for_doubt=tuple(doubts), trajectories=runs)


def with_offset_rival(found: Discovery, form: TypedForm, runs: Sequence[Trajectory]) -> Discovery:
    """Adds the form with an offset as a rival to `found`, if it fits and gives another curve."""
    if not form.may_shift or not found.law.match:
        return found
    # The evidence weighs only some of so many runs, so a second fit to them all is not worthwhile.
    if len(runs) > MOST_STRETCHES:
        return found
    runs = Runs.of(runs)
    equation, offsets = about_offsets(form.equation, runs)
    if not offsets:
        return found

    # Where the runs have constants of their own, each has its own offset too.
    per_run = form.knowledge.per_run
    if per_run:
        per_run = (*per_run, *offsets)
    shifted = fit_assuming(equation, runs, replace(form.knowledge, guess=offsets, per_run=per_run))
    if not shifted.ok or len(shifted.undetermined) > len(found.law.undetermined):
        return found

    candidates = [
        _candidate(found.law, runs, TYPED_SOURCE, prior_cost=0.0),
        _candidate(shifted, runs, _OFFSET_SOURCE, prior_cost=USUAL_BASELINE),
    ]
    answers = {answer.candidate.source: answer for answer in Ranking.of(candidates, runs).answers()}
    if len(answers) < len(candidates):
        return found
    as_written = answers[TYPED_SOURCE]
    with_offset = answers[_OFFSET_SOURCE]

    rival = Rival(
        shifted,
        probability=with_offset.probability,
        behind=as_written.log_probability - with_offset.log_probability,
        tied=False,
        source=_OFFSET_SOURCE,
    )
    found = replace(found, probability=as_written.probability, rivals=(rival,))
    if with_offset.probability > CONFIDENT:
        return found.with_doubt(OffsetFitsBetter(tuple(offsets), shifted.match))
    return found


def _candidate(law: Law, runs: Runs, source: str, prior_cost: float) -> Candidate:
    """`prior_cost` is minus the log of its prior."""
    held = {name: law.params[name] for name in law.held}
    fit = Fit.at(law.equation, runs, unknowns_of(law), held, law.per_run)
    return Candidate(fit, law.equation, source, prior_cost)


def about_offsets(
    equation: Equation, runs: Sequence[Trajectory]
) -> tuple[Equation, dict[str, float]]:
    """The equation with `x - x_0` for each measured `x`, and a first guess for each such offset.

    A measured rate, such as `vx`, gets no offset.
    """
    names_in_use = (*equation.variables, *equation.names)
    shifts = {}
    guesses = {}
    for name, values in runs[0].values.items():
        if name not in equation.names or name in equation.rate_of.values():
            continue
        offset = _offset_name(name, names_in_use)
        shifts[name] = Name(name) - Name(offset)
        # A variable of second order swings about its offset, so its mean is a good guess.
        guesses[offset] = float(np.nanmean(values)) if name in equation.rate_of else 0.0
    return replace(equation.substitute(shifts), stated=equation.stated), guesses


def _offset_name(variable: str, names_in_use: Collection[str]) -> str:
    """The first of `x_0`, `x_1`, … that is not in use, with or without its underscore."""
    taken = {name.replace("_", "") for name in names_in_use}
    number = 0
    while f"{variable}{number}".replace("_", "") in taken:
        number += 1
    return f"{variable}_{number}"
