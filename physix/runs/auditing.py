"""Auditing a file that holds one record, or the two of a comparison."""

from pathlib import Path

from physix.episode import Audit, EpisodeRecord, audit_record
from physix.episode.audit.auditing import load_json
from physix.runs.comparing import standing

_SIDES = {"a": "A: ", "b": "B: "}


def audit_file(source: Path | bytes) -> tuple[Audit, dict[str, EpisodeRecord]]:
    """With each record that it holds, scored again, under the prefix that names its side."""
    stored = load_json(source)
    if not (isinstance(stored, dict) and _SIDES.keys() <= stored.keys()):
        audit = audit_record(stored)
        return audit, {"": EpisodeRecord.read(audit.record)}
    audits = {prefix: audit_record(stored[side]) for side, prefix in _SIDES.items()}
    a, b = (EpisodeRecord.read(audit.record) for audit in audits.values())
    both = standing(a, b)
    found = [side + line for side, audit in audits.items() for line in audit.discrepancies]
    found += [
        f"The {key} is recorded as {stored.get(key)!r:.80}, but comes out as {both[key]!r}."
        for key in ("seed", "winner")
        if stored.get(key) != both[key]
    ]
    if (a.episode_id, a.max_turns) != (b.episode_id, b.max_turns):
        found.append("The two sides did not play the same problem.")
    notes = [side + line for side, audit in audits.items() for line in audit.notes]
    unchecked = {"reason", *(field for audit in audits.values() for field in audit.unchecked)}
    return Audit(both, found, notes, sorted(unchecked)), dict(zip(audits, (a, b), strict=True))
