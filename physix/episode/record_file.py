"""A record as a file: its JSON text, its name, and reading it back."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from physix.episode.record import EpisodeRecord, RecordPart
from physix.errors import InputError

MAX_RECORD_BYTES = 50_000_000


def dump_record(record: EpisodeRecord | Mapping[str, Any]) -> str:
    """Strict JSON: no NaN, so that any language can read it."""
    return json.dumps(record, allow_nan=False, default=RecordPart.to_dict)


def file_name(record: EpisodeRecord) -> str:
    """The name for a download. Two episodes, or two stages of one, get different names."""
    system = "blind" if record.hides_its_system else record.system_id
    seed = "" if record.seed is None else f"seed{record.seed}"
    stage = f"{record.status}{len(record.turns)}"
    parts = (system, seed, record.rules, record.player, stage, record.episode_id)
    # For example, the player "org/my model" becomes "org_my_model".
    safe_parts = [re.sub(r"[^A-Za-z0-9.]+", "_", part)[:40] for part in parts if part]
    return f"physix-{'-'.join(safe_parts)}.json"


def load_json(source: Path | str | bytes) -> Any:
    """Parse JSON text, or the file that `source` names. Raises `InputError` if that fails."""
    content = _content(source)
    if len(content) > MAX_RECORD_BYTES:
        raise InputError(f"The record is larger than {MAX_RECORD_BYTES // 10**6} MB.")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The record is damaged: it is not whole JSON ({error}).") from None


def _content(source: Path | str | bytes) -> bytes:
    """Text and files are cut just past the size limit, which is enough to refuse them."""
    if isinstance(source, bytes):
        return source
    if isinstance(source, str) and source.lstrip().startswith(("{", "[")):
        return source[: MAX_RECORD_BYTES + 1].encode(errors="replace")
    try:
        with Path(source).open("rb") as file:
            return file.read(MAX_RECORD_BYTES + 1)
    except OSError as error:
        raise InputError(f"The record cannot be opened: {error.strerror}.") from None
