"""Scoring a stored record again, and saying what in it does not follow."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from physix.episode.audit_fields import TOLERANCE, Ledger, differences
from physix.episode.episode import Episode
from physix.episode.record import EpisodeRecord, FindingRecord, FoundLawRecord, Record, TurnRecord
from physix.episode.rescoring import Replay
from physix.equations.equation import constant_values
from physix.equations.forms import same_form
from physix.equations.reader import read_equation
from physix.errors import InputError
from physix.numerics.fitting.fit_result import with_errors
from physix.numerics.law import Law
from physix.numerics.simulation import simulate
from physix.numerics.uncertainty import ERRORS_METHOD
from physix.problems.catalogue import get_system
from physix.problems.problem import Problem
from physix.problems.system import Truth
from physix.replies.proposal import Proposal
from physix.verifier import forecast as forecasts
from physix.verifier.trial import mean_match, try_fitted
from physix.wording import listed

MAX_RECORD_BYTES = 50_000_000
UNCHECKED = (
    "A check cannot vouch for who played, for the wording of the replies, the reasoning and the "
    "feedback, for the times and token counts, or for a turn budget that was not used up."
)
"""What no audit can vouch for. `Audit.unchecked` lists every such field of one record."""

_TAKEN = {
    "player", "error", "turns.*.mismatch_summary", "turns.*.raw_completion", "turns.*.latency_s",
    "turns.*.tokens", "turns.*.usage", "turns.*.reasoning", "turns.*.cut_off", "turns.*.player",
    "turns.*.note",
}  # fmt: skip
_REWORDED = {"verdict.meaning", "turns.*.error"}
_TYPESET = {
    "turns.*.latex", "turns.*.fitted.latex", "truth.latex", "discovery.law.latex",
    "discovery.rivals.*.latex",
}  # fmt: skip
# The audit starts from these. Only posing the problem again can vouch for them.
_DATA = {"system_id", "seed", "problem", "verdict.experiments"}


@dataclass(frozen=True)
class Audit:
    record: Record
    """With the scores that follow from its data."""
    discrepancies: list[str]
    """Each claim that does not follow. Empty for a sound record."""
    notes: list[str] = field(default_factory=list)
    """What limited this audit."""
    unchecked: list[str] = field(default_factory=list)
    """The fields that were taken as recorded, such as `turns.*.latency_s`, with all within them."""


def replay(source: Mapping[str, Any] | Path | str) -> Audit:
    """Audit a record, its JSON text or its file. Raises `InputError` if it is damaged."""
    return audit_record(source if isinstance(source, Mapping) else load_json(source))


def audit_record(record: Any, version: int | None = None) -> Audit:
    """`replay`, for any value that JSON can hold. By default under its own scoring version."""
    stored = EpisodeRecord.read(record)
    problem = stored_problem(stored)
    episode = Replay(stored, problem, version or stored.scoring_version)
    ledger, notes = _ledger(stored, episode.done), []
    ledger.discrepancies += doubts_on_truth(problem)
    if is_known(stored.system_id):
        ledger.discrepancies += doubts_on_origin(stored, problem)
    else:
        ledger.unchecked |= _DATA | ({"truth"} if stored.truth else set())
        why = "These are measurements" if stored.seed is None else "The system is unknown here"
        notes.append(f"{why}, so the data, the hint and the seed are taken as recorded.")
    if turns := episode.reread:
        notes.append(
            f"Today's reader makes something else of {'turns' if turns[1:] else 'turn'} "
            f"{listed(turns, 8)}. What was read at the time is scored."
        )

    fresh, played = episode.record, len(episode.turns)
    if played < len(stored.turns):
        ledger.discrepancies.append(f"Turn {played + 1} comes after the end of the episode.")
        stored = stored.model_copy(update={"turns": stored.turns[:played]})
    if fresh.verdict and not stored.verdict:
        ledger.discrepancies.append("The episode is over, and the record leaves out its verdict.")
        fresh = fresh.model_copy(update={"verdict": None})
    if stored.discovery:
        fresh = fresh.model_copy(update={"discovery": worked_out(stored.discovery, episode)})
    rescored = ledger.reconcile(stored, fresh)
    return Audit(rescored.to_dict(), ledger.discrepancies, notes, sorted(ledger.unchecked))


def _ledger(stored: EpisodeRecord, over: bool) -> Ledger:
    ledger = Ledger(set(_TAKEN), set(_REWORDED))
    if stored.status != "out_of_turns":
        ledger.taken.add("max_turns")
    if not over and stored.status in ("running", "paused", "error"):
        ledger.taken.add("status")
    for place, laws in _fitted_laws(stored).items():
        if any(law.errors_method != ERRORS_METHOD for law in laws):
            ledger.taken |= {f"{place}.{key}" for key in ("errors", "errors_method", "held")}
    if stored.predates_reader:
        ledger.taken.add("turns.*.rationale")
        ledger.reworded |= _TYPESET
    if stored.discovery:
        ledger.unchecked |= {"discovery.rivals.*.tied", "discovery.fitted_on_check"}
    return ledger


def _fitted_laws(record: EpisodeRecord) -> dict[str, Sequence[TurnRecord | FoundLawRecord]]:
    fitted = [turn for turn in record.turns if turn.equation and record.ruleset.fits_constants]
    if not (found := record.discovery):
        return {"turns.*": fitted}
    return {"turns.*": fitted, "discovery.law": [found.law], "discovery.rivals.*": found.rivals}


def load_json(source: Path | str | bytes) -> Any:
    """From JSON text, or from the file that `source` names."""
    if isinstance(source, str) and source.lstrip().startswith(("{", "[")):
        source = source[: MAX_RECORD_BYTES + 1].encode(errors="replace")
    try:
        if not isinstance(source, bytes):
            with Path(source).open("rb") as file:
                source = file.read(MAX_RECORD_BYTES + 1)
    except OSError as error:
        raise InputError(f"The record cannot be opened: {error.strerror}.") from None
    if len(source) > MAX_RECORD_BYTES:
        raise InputError(f"The record is larger than {MAX_RECORD_BYTES // 10**6} MB.")
    try:
        return json.loads(source)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The record is damaged: it is not whole JSON ({error}).") from None


_MISMATCH = "The record was edited, or the system has changed"


def stored_problem(record: EpisodeRecord) -> Problem:
    """As the record has it, with every experiment that was run."""
    shown, truth = record.problem, None
    if record.truth:
        try:
            equation = read_equation(record.truth.equation, shown.variables, record.truth.params)
            truth = Truth(equation, constant_values(equation, record.truth.params))
        except InputError as error:
            raise InputError(f"The record is damaged at truth: {error}") from None
    held_out = record.verdict.experiments if record.verdict else []
    return Problem(
        record.system_id,
        record.seed,
        shown.hint,
        tuple(run.trajectory(shown.variables) for run in shown.experiments),
        tuple(run.trajectory(shown.variables) for run in held_out),
        truth,
        shown.noise,
        shown.blind,
        {name: (low, high) for name, (low, high) in (shown.allowed or {}).items()} or None,
    )


def is_known(system_id: str) -> bool:
    try:
        return bool(get_system(system_id))
    except InputError:
        return False


def doubts_on_origin(record: EpisodeRecord, stored: Problem) -> Iterator[str]:
    """For a known system, which is posed again."""
    if stored.seed is None or stored.noise is None:
        yield f"{_MISMATCH}: a problem of {stored.system_id} has a seed and a noise."
        return
    rules = replace(record.ruleset, experiments=len(stored.experiments))
    try:
        posed = rules.pose(stored.system_id, stored.seed, stored.noise, stored.blind)
        for run in stored.experiments[1:] if rules.chooses_experiments else ():
            posed = posed.with_experiment(run.initial or {})
    except InputError as error:
        yield f"{_MISMATCH}: it cannot be posed again. {error}"
        return
    claimed, true = (_facts(problem, over=bool(record.verdict)) for problem in (stored, posed))
    parts = dict.fromkeys(str(place[0]) for place, _, _ in differences(claimed, true))
    if parts:
        source = f"{stored.system_id} with seed {stored.seed}"
        yield f"{_MISMATCH}: it differs from {source} in its {', '.join(parts)}."


def _facts(problem: Problem, over: bool) -> dict[str, Any]:
    truth = problem.truth
    secrets = {
        "true law": truth and {"equation": truth.equation.text(), "params": dict(truth.params)},
        "held-out data": [run.to_dict() for run in problem.held_out],
    }
    return problem.to_dict() | (secrets if over else {})


def doubts_on_truth(problem: Problem) -> Iterator[str]:
    """This much can be asked of any system, known or not."""
    if not (truth := problem.truth):
        return
    # Noise keeps the true law from a perfect match, by the square of its share.
    slack = 2 * min(problem.noise or 0, 1) ** 2
    for what, runs, allowed in (
        ("data", problem.experiments, slack),
        ("held-out data", problem.held_out, 0),
    ):
        runs = tuple(run for run in runs if run.initial)
        curves = [simulate(truth.equation, truth.params, run.initial or {}, run.t) for run in runs]
        if runs and mean_match(runs, curves) < 1 - allowed - TOLERANCE:
            yield f"The {what} does not follow from the true law that the record states."


def worked_out(stored: FindingRecord, episode: Episode) -> FindingRecord:
    """`stored`, with what follows from the episode and from the laws' own constants."""
    problem, verdict, best = episode.problem, episode.verdict, episode.best_turn
    runs = forecasts.rejoined(problem) + (problem.held_out if stored.fitted_on_check else ())
    problem = replace(problem, experiments=runs)
    law = _simulated(problem, stored.law)
    forecast = verdict if verdict and verdict.held_out else None
    # A finding has the episode's label or, where it says more, a label that follows from that.
    label = verdict.label if verdict else ""
    if stored.verdict.label != label:
        label = forecasts.UNCHECKED
        if forecast and best and best.law:
            label = forecasts.label_despite_noise(forecast, best.law)
    check = {
        "label": label,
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
    fresh = law.to_dict()
    # The first release stored one start, and no held constants.
    fresh["initials"] = stored.initials and fresh["initials"]
    fresh["held"] = [name for name in stored.held if name in law.held]
    return stored.model_copy(update=fresh)
