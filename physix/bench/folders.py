"""Reading the folders that `physix bench` has written, finished or not."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from physix.bench.results import read_json, record_name
from physix.bench.summary import Outcome, Summary, summary_of
from physix.errors import InputError
from physix.players import BUILT_IN_PLAYERS
from physix.resources import PRESETS

RESULTS = "PHYSIX_RESULTS"
"""The environment variable that names the bench folders that the page shows to everyone."""
SHIPPED = PRESETS / "results"
"""Summaries without their records, which the built-in players can make again."""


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
