"""Auditing a saved file, which holds one record or a comparison of two, by scoring it again."""

from pathlib import Path
from typing import Any

from physix.episode.audit import Audit, audit_record
from physix.episode.audit_fields import as_json
from physix.episode.record import EpisodeRecord
from physix.episode.record_file import load_json
from physix.players.comparison import standing
from physix.players.comparison_winner import ranked_label

# By each side's key in the file, the prefix of the lines about it.
_PREFIXES = {"a": "A: ", "b": "B: "}


def audit_file(source: Path | bytes) -> tuple[Audit, dict[str, EpisodeRecord]]:
    """The audit, and each rescored record by its prefix: "A: " and "B: ", or "" for a lone one."""
    stored = load_json(source)
    if isinstance(stored, dict) and _PREFIXES.keys() <= stored.keys():
        return _audit_comparison(stored)
    audit = audit_record(stored)
    return audit, {"": EpisodeRecord.read(audit.record)}


def _audit_comparison(stored: dict[str, Any]) -> tuple[Audit, dict[str, EpisodeRecord]]:
    audits = {prefix: audit_record(stored[side]) for side, prefix in _PREFIXES.items()}
    records = {}
    discrepancies = []
    notes = []
    unchecked = {"reason"}
    for prefix, audit in audits.items():
        records[prefix] = EpisodeRecord.read(audit.record)
        discrepancies += [prefix + line for line in audit.discrepancies]
        notes += [prefix + line for line in audit.notes]
        unchecked.update(audit.unchecked)

    a, b = records.values()
    rescored = standing(a, b)
    for key in ("seed", "winner"):
        if stored.get(key) == rescored[key]:
            continue
        line = (
            f"The {key} is recorded as {as_json(stored.get(key))}, "
            f"but comes out as {as_json(rescored[key])}."
        )
        if key == "winner" and (_was_ranked_differently(a) or _was_ranked_differently(b)):
            notes.append(f"{line} Earlier releases ranked such a pair in another way.")
        else:
            discrepancies.append(line)
    if (a.episode_id, a.max_turns) != (b.episode_id, b.max_turns):
        discrepancies.append("The two sides did not play the same problem.")
    return Audit(rescored, discrepancies, notes, sorted(unchecked)), records


def _was_ranked_differently(record: EpisodeRecord) -> bool:
    """Whether earlier releases ranked this side by another rule.

    They let a side with no turns be beaten, and credited a right form that missed the data.
    """
    if record.scoring_version == 1 and not record.turns:
        return True
    return record.verdict is not None and ranked_label(record) != record.verdict.label
