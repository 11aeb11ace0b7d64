"""The law that is shown for a measured file, which its record holds under "discovery"."""

from dataclasses import replace

from physix.episode.episode import Episode
from physix.episode.record import FindingRecord, FoundLawRecord
from physix.episode.turn import finite_errors
from physix.equations import Proposal, same_form, to_latex
from physix.errors import InputError
from physix.numerics import ERRORS_METHOD, Law, with_errors
from physix.problems import Problem
from physix.verifier.forecast import rejoined
from physix.verifier.trial import try_fitted


def worked_out(stored: FindingRecord, episode: Episode) -> FindingRecord:
    """`stored`, with what follows from the episode and from the laws' own constants."""
    problem, verdict, best = episode.problem, episode.verdict, episode.best_turn
    runs = rejoined(problem) + (problem.held_out if stored.fitted_on_check else ())
    problem = replace(problem, experiments=runs)
    law = _simulated(problem, stored.law)
    forecast = verdict if verdict and verdict.held_out else None
    check = {
        "label": verdict.label if verdict else "",
        "held_out_match": forecast.held_out_match if forecast else None,
        "weak": bool(forecast and forecast.weak),
    }
    return stored.model_copy(
        update={
            "law": _restated(stored.law, law),
            "rivals": [_restated(rival, _simulated(problem, rival)) for rival in stored.rivals],
            "points": sum(len(run.t) for run in runs),
            "verdict": stored.verdict.model_copy(update=check),
            "checked": bool(forecast and best and best.law and same_law(law, best.law)),
            "cannot_tell": any(rival.tied for rival in stored.rivals),
        }
    )


def same_law(a: Law, b: Law) -> bool:
    """Whether a forecast by one is a check on the other."""
    ours, theirs = (law.equation.filled(law.params) for law in (a, b))
    return a.equation == b.equation or same_form(ours, theirs, a.equation.variables)


def _simulated(problem: Problem, law: FoundLawRecord) -> Law:
    fit = law.model_copy(update={"initials": law.initials or [law.initial]})
    try:
        found = try_fitted(problem, Proposal(law.equation, law.params), fit)
    except InputError as error:
        raise InputError(f"The record is damaged at discovery: {error}") from None
    return with_errors(found, problem.experiments) if law.errors_method == ERRORS_METHOD else found


def _restated(stored: FoundLawRecord, law: Law) -> FoundLawRecord:
    return stored.model_copy(
        update={
            "equation": law.equation.text(),
            "params": dict(law.params),
            "rhs": law.rhs,
            "latex": to_latex(law.equation),
            "initial": dict(law.initial),
            "initials": stored.initials and [dict(start) for start in law.initials],
            "match": law.match,
            "per_run": {name: list(values) for name, values in law.per_run.items()},
            "held": [name for name in stored.held if name in law.held],
            "errors": finite_errors(law),
        }
    )
