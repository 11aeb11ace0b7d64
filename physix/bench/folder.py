"""A folder of benchmark results, which a later run takes up where an earlier one stopped.

bench.json                                the settings
records/<player>/<system>-<seed>.json     one record for each episode
summary.json, summary.png                 written at the end
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from physix.bench.plan import Job, Plan
from physix.bench.summary import Outcome, Summary, summary_of
from physix.episode.record import Record, dump_record
from physix.errors import InputError
from physix.files import PRESETS, write_whole
from physix.players.factory import BUILT_IN_PLAYERS

RESULTS = "PHYSIX_RESULTS"
"""The environment variable that names the bench folders that the page shows to everyone."""
SHIPPED = PRESETS / "results"
"""Summaries without their records, which the built-in players can make again."""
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


@dataclass(frozen=True)
class Folder:
    path: Path

    def summary(self) -> Summary:
        """Of all its records, which may come from several commands. Failing that, as stored."""
        paths = sorted(self.path.glob("records/*/*.json"))
        outcomes = [o for path in paths if (o := _outcome(path, path.stat().st_mtime_ns))]
        if outcomes and (settings := read_json(self.path / "bench.json")):
            return summary_of(settings, outcomes, sorted({o.model for o in outcomes}, key=_order))
        if stored := read_json(self.path / "summary.json"):
            return stored
        raise InputError(f"{self.path.name} holds no finished episode yet.")

    def record(self, model: str, system_id: str, seed: int) -> Path:
        return self.path / record_name(model, system_id, seed)


def folders_in(root: Path) -> list[Folder]:
    """`root` if it is a bench folder, and those directly in it. The latest comes first."""
    marks = ("bench.json", "summary.json")
    found = {path.parent for mark in marks for at in ("", "*/") for path in root.glob(at + mark)}
    return [Folder(path) for path in sorted(found, key=lambda path: -path.stat().st_mtime)]


@lru_cache(maxsize=50_000)
def _outcome(path: Path, _modified: int) -> Outcome | None:
    try:
        return Outcome.of(read_json(path) or {})
    except InputError:
        return None


def _order(model: str) -> tuple[int, str]:
    """Baselines from the simplest on, and then models."""
    return [*BUILT_IN_PLAYERS, model].index(model), model
