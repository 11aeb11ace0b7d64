"""From a ranking to a `Discovery`: the winner is refitted to all samples, and given its doubts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physix.numerics.fitting.assumptions import with_assumptions
from physix.numerics.fitting.budgets import NEAREST, QUICK
from physix.numerics.fitting.fit_result import Fit
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.law import CHAOTIC, Law
from physix.numerics.trajectory import Trajectory
from physix.selection.candidate import Candidate
from physix.selection.dataset import Dataset
from physix.selection.diagnostics import (
    LARGE_DISCREPANCY,
    Residual,
    doubts_on_constants,
    misfit_doubt,
)
from physix.selection.discovery import Discovery, Rival
from physix.selection.doubts import CONFIDENT, AnotherLawIsLikely, Chaotic, Doubt, OtherField
from physix.selection.open_terms import open_term
from physix.selection.ranking import Answer, Ranking
from physix.wording import Note, chance, listed

_MOST_RIVALS = 8
# The full data calls for fresh starts if it multiplies the misfit of the thinned data by this.
_SURPRISING_MISFIT = 3.0
# In standard errors.
_CLEARLY_APART = 3.0


@np.errstate(all="ignore")
def conclude(
    ranking: Ranking, dataset: Dataset, field: str | None = None, knowledge: Knowledge | None = None
) -> Discovery | None:
    """The likeliest answer, fitted to every sample. None if no candidate can be simulated."""
    answers = ranking.answers(field)
    if not answers:
        return None
    best, *others = answers
    runs = dataset.runs
    law = _fitted_to_all_samples(best.candidate, dataset, knowledge or Knowledge())
    law = replace(law, assumptions=(*law.assumptions, *_note_on_variant(best, law)))
    rivals = [_as_rival(answer, best, runs) for answer in others[:_MOST_RIVALS]]

    doubts: list[Doubt] = []
    if best.probability < CONFIDENT:
        rivals[0] = replace(rivals[0], tied=True)
        runner_up = rivals[0]
        doubts.append(
            AnotherLawIsLikely(_name_of(runner_up), runner_up.probability, 1 - best.probability)
        )
    base_law = best.candidate.base_law
    # With no other answer, the user has picked this law.
    if others and field and base_law and base_law.is_outside(field):
        doubts.append(OtherField(base_law.field, field))
    # A term that the data added to a named law is as free as any.
    misfit = misfit_doubt(law, runs, is_free=not best.candidate.name)
    if misfit:
        doubts.append(misfit)
    doubts += doubts_on_constants(law, runs, is_chosen=True)
    # A named law says that no term is missing. One run of several variables seldom shows as much.
    if not base_law and not doubts and len(dataset.positions) > 1:
        missing = open_term(law, dataset.thinned)
        if missing:
            doubts.append(missing)

    only_noise = law.ok and all(Residual.of(law, runs, x).is_noise for x in runs[0].values)
    return Discovery(
        law,
        probability=best.probability,
        rivals=tuple(rivals),
        reasons_for_doubt=tuple(doubts),
        adequate=only_noise or law.status == CHAOTIC or 1 - law.match < LARGE_DISCREPANCY,
        note=_summary(law, only_noise, doubts),
        source=best.candidate.source,
        trajectories=runs,
        field=field,
        candidate=best.candidate,
        also_known_as=best.also_known_as,
        ranking=ranking,
    )


def _fitted_to_all_samples(candidate: Candidate, dataset: Dataset, knowledge: Knowledge) -> Law:
    """Candidates were fitted to thinned samples."""
    runs = dataset.runs
    equation = candidate.equation
    knowledge = replace(knowledge, bounds=candidate.bounds, per_run=candidate.per_run)
    unweighted = replace(knowledge, noise_model=None)
    start = _unknowns_by_run(candidate, runs)
    fit = fit_equation(equation, runs, unweighted, start=start, budget=NEAREST)
    if 1 - fit.match > _SURPRISING_MISFIT * (1 - candidate.fit.match) + LARGE_DISCREPANCY:
        guess = {name: start[0][name] for name in equation.constants}
        fit = fit_equation(equation, runs, replace(unweighted, guess=guess), budget=QUICK)
    return with_assumptions(fit, runs, knowledge)


def _note_on_variant(best: Answer, law: Law) -> list[Note]:
    """The errors hold for one set of modifiers. Another may be nearly as likely, and differ."""
    if not best.variants:
        return []
    variant, share = max(best.variants, key=lambda pair: pair[1])
    values = variant.unknowns[0]
    differing = [
        f"{name} = {values[name]:.4g}"
        for name, error in law.errors.items()
        if name in values and abs(values[name] - law.params[name]) > _CLEARLY_APART * error
    ]
    if differing and share > 1 - CONFIDENT:
        return [Note(f"As “{variant.name}”, at {chance(share)}, it has {listed(differing)}")]
    return []


def _unknowns_by_run(candidate: Candidate, runs: Sequence[Trajectory]) -> list[dict[str, float]]:
    """A chaotic run was fitted in pieces, of which only the first starts where the run does."""
    samples = candidate.fit.samples
    # One iterator serves all runs, so each goes on from the pieces of the run before.
    pieces = zip(samples.t[samples.runs[:, 0]], candidate.unknowns, strict=True)
    return [next(unknowns for time, unknowns in pieces if time == run.t[0]) for run in runs]


def _as_rival(answer: Answer, best: Answer, runs: Sequence[Trajectory]) -> Rival:
    candidate = answer.candidate
    unknowns = _unknowns_by_run(candidate, runs)
    at_every_sample = Fit.at(candidate.equation, runs, unknowns, per_run=candidate.per_run)
    behind = best.log_probability - answer.log_probability
    return Rival(
        law=at_every_sample.without_errors,
        probability=answer.probability,
        behind=behind,
        tied=bool(behind < np.log(CONFIDENT / (1 - CONFIDENT))),
        source=candidate.source,
        name=candidate.name,
        id=candidate.id,
    )


def _name_of(rival: Rival) -> str:
    if rival.name:
        return f"“{rival.name}”"
    return rival.law.equation.filled(rival.law.params).shown(digits=3)


def _summary(law: Law, only_noise: bool, doubts: Sequence[Doubt]) -> str:
    """`Discovery.note`."""
    if law.status == CHAOTIC:
        text = str(Chaotic())
    elif only_noise:
        text = "Only noise is left."
    elif 1 - law.match < LARGE_DISCREPANCY:
        text = "It follows the data closely, though what is left is more than noise."
    else:
        text = f"No law found fits well: the best explains {law.match:.0%} of the variance."
    ties = [str(doubt) for doubt in doubts if isinstance(doubt, AnotherLawIsLikely)]
    return " ".join([text, *ties])
