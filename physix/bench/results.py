"""A folder of benchmark results, which a later run takes up where an earlier one stopped.

bench.json                                the settings
records/<player>/<system>-<seed>.json     one record for each episode
summary.json, summary.png                 written at the end
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from physix.bench.plan import Job, Plan
from physix.episode import Record, dump_record
from physix.errors import InputError

RESULTS_FORMAT = 1


class Results:
    def __init__(self, folder: Path, plan: Plan) -> None:
        self.folder = folder
        self.settings = {"format": RESULTS_FORMAT, **plan.settings()}
        earlier = _read(folder / "bench.json") or self.settings
        if changed := [key for key, value in self.settings.items() if earlier.get(key) != value]:
            key = changed[0]
            raise InputError(
                f"{folder} holds results with {key} {earlier.get(key)}, not {self.settings[key]}. "
                "Choose another --out."
            )
        self.write("bench.json", self.settings)

    def load(self, job: Job) -> Record | None:
        """The finished record of `job`. One that its endpoint failed is to be played again."""
        record = _read(self.folder / _name(job))
        return record if record and record.get("verdict") and record.get("bench") else None

    def save(self, job: Job, record: Record) -> None:
        self.write(_name(job), record)

    def write(self, name: str, content: Mapping[str, Any]) -> None:
        """Whole or not at all, whenever the process is killed."""
        path = self.folder / name
        partial = path.with_suffix(".partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("w", encoding="utf-8") as file:
                file.write(dump_record(content))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _name(job: Job) -> str:
    player = quote(job.model, safe="").replace("..", "%2E%2E")
    return f"records/{player}/{job.system_id}-{job.seed}.json"


def _read(path: Path) -> dict[str, Any] | None:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return content if isinstance(content, dict) else None
