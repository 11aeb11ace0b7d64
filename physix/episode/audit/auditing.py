"""Scoring a stored record again, and saying what in it does not follow."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from physix.episode.audit.claims import Ledger
from physix.episode.audit.finding import worked_out
from physix.episode.audit.origin import doubts_on_origin, doubts_on_truth, is_known, stored_problem
from physix.episode.audit.replaying import Replay
from physix.episode.record import EpisodeRecord, FoundLawRecord, Record, TurnRecord
from physix.errors import InputError
from physix.numerics import ERRORS_METHOD
from physix.wording import listed

MAX_RECORD_BYTES = 50_000_000
UNCHECKED = (
    "The verifier's sentences (mismatch_summary, error, meaning) are shown as recorded, and are "
    "not checked. Nor are the player, the max_turns of an episode that did not use them, a turn's "
    "latency_s, tokens, usage, reasoning and cut_off, or the wording of its raw_completion."
)
"""What no audit can vouch for. `Audit.unchecked` lists every such field of one record."""

_TAKEN = {
    "player", "error", "turns.*.mismatch_summary", "turns.*.raw_completion", "turns.*.latency_s",
    "turns.*.tokens", "turns.*.usage", "turns.*.reasoning", "turns.*.cut_off",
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


def audit_record(record: Any) -> Audit:
    """`replay`, for any value that JSON can hold."""
    stored = EpisodeRecord.read(record)
    problem = stored_problem(stored)
    episode = Replay(stored, problem)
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
