"""Fitting the user's own form as it is written, with the same form about an offset as its rival."""

from collections.abc import Sequence
from dataclasses import replace

from physix.lab.typed.form import TypedForm, about_offsets
from physix.numerics.fitting.assumptions import fit_assuming
from physix.numerics.fitting.fit_result import Fit, unknowns_of
from physix.numerics.law import OK, POOR, Law
from physix.numerics.samples import Runs
from physix.numerics.trajectory import Trajectory
from physix.search.named.variants import USUAL_BASELINE
from physix.selection.candidate import Candidate
from physix.selection.diagnostics import doubts_on_constants, misfit_doubt
from physix.selection.discovery import Discovery, Rival
from physix.selection.doubts import CONFIDENT, Doubt, FitFailed, OffsetFitsBetter
from physix.selection.layout import MOST_STRETCHES
from physix.selection.ranking import Ranking

OWN_FORM, WITH_OFFSET = "your equation", "with an offset"


def fit_own_form(form: TypedForm, runs: Sequence[Trajectory]) -> Discovery:
    runs = Runs.of(runs)
    law = fit_assuming(form.equation, runs, form.knowledge)
    misfit = misfit_doubt(law, runs)
    # Noise, or a plate's blanks, can keep R² low under the right law.
    if law.status == POOR and not misfit:
        law = replace(law, status=OK)
    if not law.ok:
        misfit = FitFailed(law.notes[0])
    doubts: list[Doubt] = [misfit] if misfit else []
    doubts += doubts_on_constants(law, runs, is_chosen=False)
    return Discovery(law, source=OWN_FORM, reasons_for_doubt=tuple(doubts), trajectories=runs)


def with_offset_rival(found: Discovery, form: TypedForm, runs: Sequence[Trajectory]) -> Discovery:
    # The score weighs only some runs of a plate, which is not worth fitting twice.
    if not (form.may_shift and found.law.match) or len(runs) > MOST_STRETCHES:
        return found
    runs = Runs.of(runs)
    equation, offsets = about_offsets(form.equation, runs)
    if not offsets:
        return found
    # Where runs have constants of their own, as a class's have, each has its own zero too.
    per_run = form.knowledge.per_run and (*form.knowledge.per_run, *offsets)
    shifted = fit_assuming(equation, runs, replace(form.knowledge, guess=offsets, per_run=per_run))
    if not shifted.ok or len(shifted.undetermined) > len(found.law.undetermined):
        return found

    both = [
        _candidate(found.law, runs, OWN_FORM, 0.0),
        _candidate(shifted, runs, WITH_OFFSET, USUAL_BASELINE),
    ]
    answers = {answer.candidate.source: answer for answer in Ranking.of(both, runs).answers()}
    if len(answers) < len(both):
        return found
    own, other = answers[OWN_FORM], answers[WITH_OFFSET]
    behind = own.log_probability - other.log_probability
    rival = Rival(shifted, other.probability, behind, tied=False, source=WITH_OFFSET)
    found = replace(found, probability=own.probability, rivals=(rival,))
    if other.probability > CONFIDENT:
        return found.with_doubt(OffsetFitsBetter(tuple(offsets), shifted.match))
    return found


def _candidate(law: Law, runs: Runs, source: str, cost: float) -> Candidate:
    held = {name: law.params[name] for name in law.held}
    fit = Fit.at(law.equation, runs, unknowns_of(law), held, law.per_run)
    return Candidate(fit, law.equation, source, cost)
