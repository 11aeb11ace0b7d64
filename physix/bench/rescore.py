"""`physix rescore`: the replies in a bench folder, judged under today's scoring version."""

from pathlib import Path

from physix.bench.folder import Folder, read_json
from physix.episode.audit import audit_record
from physix.errors import InputError
from physix.verifier.rules import SCORING_VERSION


def rescore_folder(folder: Folder, out: Path) -> Folder:
    """Write the rescored records to a new folder at `out`. The old one stays as it is."""
    outcomes = folder.outcomes()
    if not outcomes:
        raise InputError(f"{folder.path} holds no records of `physix bench`.")
    if any(out.glob("*")):
        raise InputError(f"{out} is not empty. Choose another --out.")

    copy = Folder(out)
    copy.write_json("bench.json", folder.settings | {"scoring_version": SCORING_VERSION})
    for outcome in outcomes:
        stored = read_json(folder.record(outcome.model, outcome.system_id, outcome.seed))
        copy.save(audit_record(stored, SCORING_VERSION).record)
    copy.write_summary()
    return copy
