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

from physix.bench.outcome import Outcome
from physix.bench.plan import Job, Plan, digest
from physix.bench.summary import Summary, summary_of
from physix.episode.record import Record
from physix.episode.record_file import dump_record
from physix.errors import InputError
from physix.files import PRESETS, check_replaceable, write_whole
from physix.players.factory import BUILT_IN_PLAYERS
from physix.verifier.rules import SCORING_VERSION
from physix.wording import as_cell

RESULTS = "PHYSIX_RESULTS"
"""The environment variable that names the bench folders that the page shows to everyone."""
SHIPPED = PRESETS / "results"
"""The results that come with PhysiX: only summaries, of players that need no token."""
RESULTS_FORMAT = 1
DEFAULT_ROOT = Path("out")
_OUTPUT_FILES = ("bench.json", "summary.json", "summary.png", "results.csv")


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def settings(self) -> dict[str, Any]:
        return read_json(self.path / "bench.json") or {}

    @property
    def scoring_version(self) -> int:
        """The version of its records, and at most today's."""
        return min(self.settings.get("scoring_version", SCORING_VERSION), SCORING_VERSION)

    def claim(self, plan: Plan, endpoints: Mapping[str, str | None]) -> None:
        """Write the plan's settings. `endpoints` holds a digest of each model's base URL.

        Raises `InputError` if the folder holds results that must not be mixed with the new ones.
        """
        if self.scoring_version < SCORING_VERSION:
            raise InputError(
                f"{self.path} holds scores of version {self.scoring_version}, and new ones have "
                f"{SCORING_VERSION}. Run `physix rescore {self.path} --out NEW`, and go on in NEW."
            )
        if not self.settings:
            check_replaceable(self.path / name for name in _OUTPUT_FILES)
        settings = {"format": RESULTS_FORMAT, **plan.settings()}
        self._check_same_settings(settings)
        self._check_same_endpoints(endpoints)
        self.write_json("bench.json", settings)

    def _check_same_settings(self, settings: dict[str, Any]) -> None:
        earlier = self.settings
        if not earlier:
            return
        for key in settings | earlier:
            old = earlier.get(key)
            new = settings.get(key)
            if old != new:
                raise InputError(
                    f"{self.path} holds results with {key} {old}, not {new}. Choose another --out."
                )

    def _check_same_endpoints(self, endpoints: Mapping[str, str | None]) -> None:
        for outcome in self.outcomes():
            # A failed episode is played again, and an older record does not name its endpoint.
            if outcome.error or "endpoint" not in outcome.facts:
                continue
            if outcome.model in endpoints and outcome.facts["endpoint"] != endpoints[outcome.model]:
                raise InputError(
                    f"{self.path} holds results of {outcome.model} from another --base-url. "
                    "Choose another --out."
                )

    def record(self, model: str, system_id: str, seed: int) -> Path:
        """The path of an episode's record."""
        # Percent-encoded, so that no model's name can lead out of the folder.
        player = quote(model, safe="").replace("..", "%2E%2E")
        return self.path / f"records/{player}/{system_id}-{seed}.json"

    def finished(self, job: Job) -> Outcome | None:
        """The job's outcome. None if it is still to be played, as after its endpoint failed."""
        path = self.record(job.model, job.system_id, job.seed)
        if not path.is_file():
            return None
        outcome = _read_outcome(path)
        return outcome if outcome and outcome.label else None

    def save(self, record: Record) -> None:
        path = self.record(record["bench"]["model"], record["system_id"], record["seed"])
        write_whole(path, dump_record(record))

    def outcomes(self) -> list[Outcome]:
        """Records that are damaged, or of another scoring version, are left out."""
        version = self.scoring_version
        outcomes = [_read_outcome(path) for path in sorted(self.path.glob("records/*/*.json"))]
        return [outcome for outcome in outcomes if outcome and outcome.scoring_version == version]

    def summary(self) -> Summary:
        """The summary of all its records, from whichever command. With none, the stored summary."""
        outcomes = self.outcomes()
        settings = self.settings
        if outcomes and settings:
            models = sorted({outcome.model for outcome in outcomes}, key=_display_order)
            return summary_of(settings, outcomes, models)
        stored = read_json(self.path / "summary.json")
        if not stored:
            raise InputError(f"{self.path.name} holds no finished episode yet.")
        return stored

    def write_summary(self) -> None:
        """Write summary.json and results.csv."""
        self.write_json("summary.json", self.summary())
        rows = [outcome.row() for outcome in self.outcomes()]
        write_whole(self.path / "results.csv", _as_csv(rows))

    def write_json(self, name: str, content: Mapping[str, Any]) -> None:
        write_whole(self.path / name, dump_record(content))


def default_folder(plan: Plan, *more: object) -> Path:
    """Named by a hash of the settings and of `more`, so that the same command resumes itself."""
    identity = repr([plan.settings(), *more])
    return DEFAULT_ROOT / f"bench-{digest(identity.encode())[:8]}"


def read_json(path: Path) -> dict[str, Any] | None:
    """None unless the file can be read and holds a JSON object."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return content if isinstance(content, dict) else None


def folders_in(root: Path) -> list[Folder]:
    """`root` if it is a bench folder, and those directly in it. The latest comes first."""
    paths: set[Path] = set()
    for pattern in ("bench.json", "*/bench.json", "summary.json", "*/summary.json"):
        paths.update(file.parent for file in root.glob(pattern))
    latest_first = sorted(paths, key=lambda path: -path.stat().st_mtime)
    return [Folder(path) for path in latest_first]


def _read_outcome(path: Path) -> Outcome | None:
    """None for a damaged record. A file is parsed again only after it has changed."""
    return _cached_outcome(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=50_000)
def _cached_outcome(path: Path, _modified_ns: int) -> Outcome | None:
    try:
        return Outcome.of(read_json(path) or {})
    except InputError:
        return None


def _display_order(model: str) -> tuple[int, str]:
    """The built-in players come first, from the simplest on, and then the models by name."""
    built_in = list(BUILT_IN_PLAYERS)
    position = built_in.index(model) if model in built_in else len(built_in)
    return position, model


def _as_csv(rows: list[dict[str, Any]]) -> str:
    columns = dict.fromkeys(column for row in rows for column in row)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({column: as_cell(value) for column, value in row.items()})
    return text.getvalue()
