"""The floor of a benchmark: what the baseline `template`, which reads no samples, recovers.

A model must beat that to have shown anything. It is looked up in the results that ship with PhysiX.
"""

from collections.abc import Collection, Mapping
from typing import Any

from physix.bench.folder import SHIPPED, read_json
from physix.bench.intervals import rate
from physix.bench.summary import Summary, verdicts
from physix.verifier.verdict_types import RECOVERED

FLOOR = "template"
_SETTINGS_THAT_MUST_AGREE = ("suite", "rules", "noise", "blind", "max_turns", "scoring_version")


def floor_rate(settings: Mapping[str, Any], systems: Collection[str]) -> dict[str, float] | None:
    """The share of `systems` that the baseline recovers. None if no results fit these settings."""
    shipped = read_json(SHIPPED / str(settings["suite"]) / "summary.json")
    if not shipped:
        return None
    if any(shipped[key] != settings.get(key) for key in _SETTINGS_THAT_MUST_AGREE):
        return None
    baseline = _baseline_in(shipped)
    if not baseline:
        return None
    recovered = [
        label == RECOVERED
        for (system_id, _seed), label in verdicts(baseline).items()
        if system_id in systems
    ]
    return rate(recovered)


def floor_note(summary: Summary) -> str:
    """The floor in words. Empty if the summary holds the baseline itself, or it is unknown."""
    if _baseline_in(summary):
        return ""
    floor = floor_rate(summary, summary["systems"])
    if not floor:
        return ""
    return (
        f"The baseline {FLOOR}, which reads no samples, recovers {floor['value']:.0%} of these "
        "problems. A model must beat that to have shown anything."
    )


def _baseline_in(summary: Summary) -> Mapping[str, Any] | None:
    return next((player for player in summary["players"] if player["model"] == FLOOR), None)
