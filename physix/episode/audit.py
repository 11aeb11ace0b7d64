"""Auditing a stored record: its replies are played again, and the results compared with it.

`audit_problem` checks the data and the true law, `rescoring` plays the replies, `audit_finding`
recomputes what `physix discover` added, and `audit_fields` compares the two records field by field.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from physix.episode.audit_fields import FieldComparison
from physix.episode.audit_finding import recomputed_finding
from physix.episode.audit_problem import (
    is_known_system,
    origin_discrepancies,
    stored_problem,
    truth_discrepancies,
)
from physix.episode.record import EpisodeRecord, FoundLawRecord, Record, TurnRecord
from physix.episode.record_file import load_json
from physix.episode.replaying import Replay
from physix.numerics.error_propagation import ERRORS_METHOD
from physix.wording import listed

UNCHECKED = (
    "A check cannot vouch for who played, for the wording of the replies, the reasoning and the "
    "feedback, for the times and token counts, or for a turn budget that was not used up."
)
"""What no audit can check. `Audit.unchecked` lists every such field of one record."""

# Fields that cannot be recomputed. In these patterns, `*` stands for any index of a list.
_KEPT_AS_RECORDED = {
    "player",
    "error",
    "turns.*.mismatch_summary",
    "turns.*.raw_completion",
    "turns.*.latency_s",
    "turns.*.tokens",
    "turns.*.usage",
    "turns.*.reasoning",
    "turns.*.cut_off",
    "turns.*.player",
    "turns.*.note",
}
# Messages, whose wording may differ between releases.
_MESSAGE_FIELDS = {"verdict.meaning", "turns.*.error"}
_LATEX_FIELDS = {
    "turns.*.latex",
    "turns.*.fitted.latex",
    "truth.latex",
    "discovery.law.latex",
    "discovery.rivals.*.latex",
}
# The audit's own input, which can be checked only by posing the problem again.
_DATA_FIELDS = {"system_id", "seed", "problem", "verdict.experiments"}
# The standard errors of a fitted law, and what they depend on.
_STANDARD_ERROR_FIELDS = ("errors", "errors_method", "held")


@dataclass(frozen=True)
class Audit:
    record: Record
    """The record, with the recomputed scores in place of the stored ones."""
    discrepancies: list[str]
    """A sentence for each claim that does not follow from the data. Empty if all of them do."""
    notes: list[str] = field(default_factory=list)
    """What limited this audit."""
    unchecked: list[str] = field(default_factory=list)
    """The fields that were not checked, such as `turns.*.latency_s`, with all within them."""


def replay(source: Mapping[str, Any] | Path | str) -> Audit:
    """Audit a record, its JSON text or its file. Raises `InputError` if it is damaged."""
    record = source if isinstance(source, Mapping) else load_json(source)
    return audit_record(record)


def audit_record(record: Any, version: int | None = None) -> Audit:
    """Audit any value that JSON can hold, under the scoring `version` or else the record's own."""
    stored = EpisodeRecord.read(record)
    problem = stored_problem(stored)
    episode = Replay(stored, problem, version or stored.scoring_version)
    comparison = _comparison_for(stored, is_over=episode.done)
    notes = []

    comparison.discrepancies += truth_discrepancies(problem)
    if is_known_system(stored.system_id):
        comparison.discrepancies += origin_discrepancies(stored, problem)
    else:
        comparison.unchecked |= _DATA_FIELDS
        if stored.truth:
            comparison.unchecked.add("truth")
        why = "These are measurements" if stored.seed is None else "The system is unknown here"
        notes.append(f"{why}, so the data, the hint and the seed are taken as recorded.")
    if episode.turns_read_differently:
        notes.append(_note_on_reader(episode.turns_read_differently))

    # Give the two records the same shape, so that they can be compared field by field.
    recomputed = episode.record
    n_played = len(episode.turns)
    if n_played < len(stored.turns):
        comparison.discrepancies.append(f"Turn {n_played + 1} comes after the end of the episode.")
        stored = stored.model_copy(update={"turns": stored.turns[:n_played]})
    if recomputed.verdict and not stored.verdict:
        comparison.discrepancies.append(
            "The episode is over, and the record leaves out its verdict."
        )
        recomputed = recomputed.model_copy(update={"verdict": None})
    if stored.discovery:
        finding = recomputed_finding(stored.discovery, episode)
        recomputed = recomputed.model_copy(update={"discovery": finding})

    rescored = comparison.reconcile(stored, recomputed)
    return Audit(rescored.to_dict(), comparison.discrepancies, notes, sorted(comparison.unchecked))


def _note_on_reader(turn_numbers: list[int]) -> str:
    noun = "turns" if len(turn_numbers) > 1 else "turn"
    return (
        f"Today's reader makes something else of {noun} {listed(turn_numbers, shown=8)}. "
        "What was read at the time is scored."
    )


def _comparison_for(stored: EpisodeRecord, is_over: bool) -> FieldComparison:
    """A comparison that skips the fields of this record that cannot be checked."""
    comparison = FieldComparison(kept=set(_KEPT_AS_RECORDED), replaced=set(_MESSAGE_FIELDS))
    if stored.status != "out_of_turns":
        comparison.kept.add("max_turns")
    if not is_over and stored.status in ("running", "paused", "error"):
        comparison.kept.add("status")
    for pattern, laws in _fitted_laws(stored).items():
        # Standard errors from another method would not come out the same.
        if any(law.errors_method != ERRORS_METHOD for law in laws):
            comparison.kept |= {f"{pattern}.{name}" for name in _STANDARD_ERROR_FIELDS}
    if stored.is_from_first_release:
        comparison.kept.add("turns.*.rationale")
        comparison.replaced |= _LATEX_FIELDS
    if stored.discovery:
        comparison.unchecked |= {"discovery.rivals.*.tied", "discovery.fitted_on_check"}
    return comparison


def _fitted_laws(record: EpisodeRecord) -> dict[str, Sequence[TurnRecord | FoundLawRecord]]:
    """The laws whose constants were fitted, by the pattern of their place in the record."""
    laws: dict[str, Sequence[TurnRecord | FoundLawRecord]] = {}
    if record.ruleset.fits_constants:
        laws["turns.*"] = [turn for turn in record.turns if turn.equation]
    if record.discovery:
        laws["discovery.law"] = [record.discovery.law]
        laws["discovery.rivals.*"] = record.discovery.rivals
    return laws
