"""The part of an audit that recomputes the finding which `physix discover` adds to a record.

Nothing is searched for or fitted again. Each law is simulated with its stored constants, and the
check is taken from the verdict of the replayed episode.
"""

from dataclasses import replace

from physix.episode.episode import Episode
from physix.episode.record import CheckRecord, FindingRecord, FoundLawRecord
from physix.equations.forms import same_form
from physix.errors import InputError
from physix.numerics.error_propagation import ERRORS_METHOD
from physix.numerics.fitting.fit_result import with_errors
from physix.numerics.law import Law
from physix.problems.problem import Problem
from physix.replies.proposal import Proposal
from physix.verifier.forecast import UNCHECKED, label_despite_noise, rejoined
from physix.verifier.proposal_to_law import try_fitted
from physix.verifier.verdict_types import Verdict


def recomputed_finding(stored: FindingRecord, episode: Episode) -> FindingRecord:
    """`stored`, updated with all that follows from the episode and from the laws' constants."""
    forecast = _forecast(episode)
    episode_law = _best_law(episode)

    runs = rejoined(episode.problem)
    if stored.fitted_on_check:
        runs += episode.problem.held_out
    problem = replace(episode.problem, experiments=runs)
    law = _simulated(problem, stored.law)
    return stored.model_copy(
        update={
            "law": _updated(stored.law, law),
            "rivals": [_updated(rival, _simulated(problem, rival)) for rival in stored.rivals],
            "points": sum(len(run.t) for run in runs),
            "verdict": _recomputed_check(stored.verdict, episode),
            # The episode's forecast checks the finding only if both are of the same law.
            "checked": bool(forecast and episode_law and _is_same_law(law, episode_law)),
            "cannot_tell": any(rival.tied for rival in stored.rivals),
        }
    )


def _forecast(episode: Episode) -> Verdict | None:
    """The episode's verdict, if it rests on held-out data."""
    verdict = episode.verdict
    return verdict if verdict and verdict.held_out else None


def _best_law(episode: Episode) -> Law | None:
    best = episode.best_turn
    return best.law if best else None


def _recomputed_check(stored: CheckRecord, episode: Episode) -> CheckRecord:
    forecast = _forecast(episode)
    return stored.model_copy(
        update={
            "label": _recomputed_label(stored.label, episode),
            "held_out_match": forecast.held_out_match if forecast else None,
            "weak": bool(forecast and forecast.weak),
        }
    )


def _recomputed_label(stored_label: str, episode: Episode) -> str:
    """A finding may have either the episode's label or the one that allows for noise."""
    episode_label = episode.verdict.label if episode.verdict else ""
    if stored_label == episode_label:
        return episode_label
    forecast = _forecast(episode)
    law = _best_law(episode)
    if forecast and law:
        return label_despite_noise(forecast, law)
    return UNCHECKED


def _is_same_law(a: Law, b: Law) -> bool:
    filled_a = a.equation.filled(a.params)
    filled_b = b.equation.filled(b.params)
    return a.equation == b.equation or same_form(filled_a, filled_b, a.equation.variables)


def _simulated(problem: Problem, stored: FoundLawRecord) -> Law:
    """The law with its stored constants, and with standard errors if their method is today's."""
    fit = stored.model_copy(update={"initials": stored.initials or [stored.initial]})
    try:
        law = try_fitted(problem, Proposal(stored.equation, stored.params), fit)
    except InputError as error:
        raise InputError(f"The record is damaged at discovery: {error}") from None
    if stored.errors_method == ERRORS_METHOD:
        return with_errors(law, problem.experiments)
    return law


def _updated(stored: FoundLawRecord, law: Law) -> FoundLawRecord:
    fields = law.to_dict()
    # The first release stored neither `initials` nor `held`, so their absence is no discrepancy.
    if not stored.initials:
        fields["initials"] = []
    fields["held"] = [name for name in stored.held if name in law.held]
    return stored.model_copy(update=fields)
