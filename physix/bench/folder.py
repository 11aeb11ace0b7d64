"""A folder of benchmark results, which a later run takes up where an earlier one stopped.

bench.json                                the settings
records/<player>/<system>-<seed>.json     one record for each episode
summary.json, results.csv                 of all the records, written at the end of each run
"""

import csv
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from physix.bench.plan import Job, Plan, digest
from physix.bench.summary import Outcome, Summary, summary_of
from physix.episode.record import Record, dump_record
from physix.errors import InputError
from physix.files import PRESETS, check_replaceable, write_whole
from physix.players.factory import BUILT_IN_PLAYERS
from physix.verifier.rules import SCORING_VERSION
from physix.wording import as_cell

RESULTS = "PHYSIX_RESULTS"
"""The environment variable that names the bench folders that the page shows to everyone."""
SHIPPED = PRESETS / "results"
"""Summaries without their records, which players that need no token can make again."""
RESULTS_FORMAT = 1
DEFAULT_ROOT = Path("out")
_OWN_FILES = ("bench.json", "summary.json", "summary.png", "results.csv")


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def settings(self) -> dict[str, Any]:
        return read_json(self.path / "bench.json") or {}

    @property
    def scoring_version(self) -> int:
        """That of its records. Only a folder of today's takes new ones."""
        return min(self.settings.get("scoring_version", SCORING_VERSION), SCORING_VERSION)

    def claim(self, plan: Plan, endpoints: Mapping[str, str | None]) -> None:
        """Raises `InputError` if it holds results that must not be mixed with these."""
        if self.scoring_version < SCORING_VERSION:
            raise InputError(
                f"{self.path} holds scores of version {self.scoring_version}, and new ones have "
                f"{SCORING_VERSION}. Run `physix rescore {self.path} --out NEW`, and go on in NEW."
            )
        if not self.settings:
            check_replaceable(self.path / name for name in _OWN_FILES)
        settings = {"format": RESULTS_FORMAT, **plan.settings()}
        earlier = self.settings or settings
        for key in settings | earlier:
            if (old := earlier.get(key)) != (new := settings.get(key)):
                raise InputError(
                    f"{self.path} holds results with {key} {old}, not {new}. Choose another --out."
                )
        for outcome in (each for each in self.outcomes() if not each.error):
            old = outcome.facts.get("endpoint", new := endpoints.get(outcome.model))
            if outcome.model in endpoints and old != new:
                raise InputError(
                    f"{self.path} holds results of {outcome.model} from another --base-url. "
                    "Choose another --out."
                )
        self.write_json("bench.json", settings)

    def record(self, model: str, system_id: str, seed: int) -> Path:
        player = quote(model, safe="").replace("..", "%2E%2E")
        return self.path / f"records/{player}/{system_id}-{seed}.json"

    def finished(self, job: Job) -> Outcome | None:
        """None if `job` is still to be played, as it is after its endpoint failed."""
        path = self.record(job.model, job.system_id, job.seed)
        outcome = _outcome(path, path.stat().st_mtime_ns) if path.is_file() else None
        return outcome if outcome and outcome.label else None

    def save(self, record: Record) -> None:
        path = self.record(record["bench"]["model"], record["system_id"], record["seed"])
        write_whole(path, dump_record(record))

    def outcomes(self) -> list[Outcome]:
        paths, version = sorted(self.path.glob("records/*/*.json")), self.scoring_version
        found = (_outcome(path, path.stat().st_mtime_ns) for path in paths)
        return [outcome for outcome in found if outcome and outcome.scoring_version == version]

    def summary(self) -> Summary:
        """Of all its records, which may come from several commands. Failing that, as stored."""
        if (outcomes := self.outcomes()) and (settings := self.settings):
            return summary_of(settings, outcomes, sorted({o.model for o in outcomes}, key=_order))
        if stored := read_json(self.path / "summary.json"):
            return stored
        raise InputError(f"{self.path.name} holds no finished episode yet.")

    def write_summary(self) -> None:
        self.write_json("summary.json", self.summary())
        rows, table = [outcome.row() for outcome in self.outcomes()], io.StringIO()
        writer = csv.DictWriter(
            table, [*{key: 0 for row in rows for key in row}], lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows({key: as_cell(value) for key, value in row.items()} for row in rows)
        write_whole(self.path / "results.csv", table.getvalue())

    def write_json(self, name: str, content: Mapping[str, Any]) -> None:
        write_whole(self.path / name, dump_record(content))


def default_folder(plan: Plan, *more: object) -> Path:
    """One for each choice of settings, so that the same command resumes itself."""
    return DEFAULT_ROOT / f"bench-{digest(repr([plan.settings(), *more]).encode())[:8]}"


def read_json(path: Path) -> dict[str, Any] | None:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return content if isinstance(content, dict) else None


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
