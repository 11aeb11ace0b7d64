"""A folder of benchmark results, which a later run takes up where an earlier one stopped.

bench.json                                the settings
records/<player>/<system>-<seed>.json     one record for each episode
summary.json, summary.png                 written at the end
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from physix.bench.plan import Job, Plan
from physix.bench.summary import Outcome
from physix.episode import Record, dump_record
from physix.errors import InputError
from physix.files import write_whole

RESULTS_FORMAT = 1
DEFAULT_ROOT = Path("out")


class Results:
    def __init__(self, folder: Path, plan: Plan) -> None:
        self.folder = folder
        self.settings = {"format": RESULTS_FORMAT, **plan.settings()}
        earlier = read_json(folder / "bench.json") or self.settings
        for key in self.settings | earlier:
            if (old := earlier.get(key)) != (new := self.settings.get(key)):
                raise InputError(
                    f"{folder} holds results with {key} {old}, not {new}. Choose another --out."
                )
        self.write("bench.json", self.settings)

    def load(self, job: Job) -> Record | None:
        """The finished record of `job`. One that its endpoint failed is to be played again."""
        record = read_json(self.folder / record_name(job.model, job.system_id, job.seed))
        try:
            return record if record and not Outcome.of(record).error and record["verdict"] else None
        except InputError:
            return None

    def save(self, job: Job, record: Record) -> None:
        self.write(record_name(job.model, job.system_id, job.seed), record)

    def write(self, name: str, content: Mapping[str, Any]) -> None:
        write_whole(self.folder / name, dump_record(content))


def record_name(model: str, system_id: str, seed: int | None) -> str:
    player = quote(model, safe="").replace("..", "%2E%2E")
    return f"records/{player}/{system_id}-{seed}.json"


def read_json(path: Path) -> dict[str, Any] | None:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return content if isinstance(content, dict) else None
