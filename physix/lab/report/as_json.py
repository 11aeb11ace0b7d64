"""A finding as the JSON of `physix discover --json` and of the API."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from physix.lab.report.quantities import Quantity, Row
from physix.numerics.uncertainty import ERRORS_METHOD
from physix.selection.discovery import Rival
from physix.wording import Note

if TYPE_CHECKING:
    from physix.lab.finding import Finding

Json = dict[str, Any]


def finding_as_json(finding: Finding, word: Callable[[Note], str]) -> Json:
    """`word` puts a note into words."""
    measurements = finding.measurements
    suggested = measurements.suggested
    return {
        "rows": measurements.rows,
        "columns": {symbol: column.name for symbol, column in measurements.columns.items()},
        "inputs": {symbol: column.name for symbol, column in measurements.inputs.items()},
        "notes": [word(note) for note in (*measurements.notes, *finding.notes)],
        "law": _law(finding),
        "field": finding.discovery.field,
        "derived": _derived(finding),
        "si": _in_si(finding),
        "by_run": [_row(row) for row in finding.by_run],
        **finding.comparison.to_dict(),
        "time": measurements.time.name,
        "units": dict(measurements.units),
        "run": measurements.run,
        "runs": len(measurements.runs),
        "fitted_runs": measurements.fitted_runs,
        "stretches": [[run, each.start, each.end] for run, each in measurements.stretches],
        "fitted_on_check": finding.check.is_of_another_run and not measurements.held_out,
        "window": [measurements.window.start, measurements.window.end],
        "suggested_window": suggested and [suggested.start, suggested.end],
        "points": measurements.points,
        "player": finding.record["player"],
        "verdict": _verdict(finding),
        "checked": finding.checked,
        "cannot_tell": finding.tied,
        "doubts": list(finding.doubts),
        "next_experiment": finding.next_experiment and dict(finding.next_experiment),
        "conclusion": finding.conclusion,
        "rivals": [_rival(rival) for rival in finding.rivals],
    }


def _law(finding: Finding) -> Json:
    law = finding.law
    # The audit cannot know of stated errors, and then takes the errors as recorded.
    has_stated_errors = finding.form and finding.form.knowledge.errors
    return law.to_dict() | {
        "errors_method": ERRORS_METHOD + ("+stated" if has_stated_errors else ""),
        "units": {each.name: each.unit for each in finding.constants},
        "status": law.status,
        "source": finding.discovery.source,
        "name": finding.discovery.name,
        "id": finding.discovery.id,
        "probability": finding.discovery.probability,
        "also_known_as": [each.id for each in finding.discovery.also_known_as],
        "undetermined": law.undetermined,
    }


def _derived(finding: Finding) -> Json:
    """Of a quantity that differs between runs, the first run's."""
    derived: Json = {}
    for each in finding.derived:
        entry = {"value": _finite(each), "error": each.error, "unit": each.unit}
        if not each.determined:
            entry["undetermined"] = True
        derived.setdefault(each.name, entry)
    return derived


def _in_si(finding: Finding) -> Json:
    converted: Json = {}
    for quantity in (*finding.constants, *finding.derived):
        in_si = None if quantity.run else quantity.in_si
        if in_si:
            converted[in_si.name] = {"value": in_si.value, "error": in_si.error, "unit": in_si.unit}
    return converted


def _row(row: Row) -> Json:
    return {
        "run": row.number,
        "label": row.run,
        "values": {each.name: _finite(each) for each in row.quantities},
        "errors": {each.name: each.error for each in row.quantities},
        "match": row.match,
        "fault": row.fault or None,
    }


def _verdict(finding: Finding) -> Json:
    verdict = finding.verdict
    return {
        "label": finding.check.label,
        "held_out_match": verdict.held_out_match if verdict.held_out else None,
        "meaning": finding.check.sentence,
        "weak": verdict.weak,
    }


def _rival(rival: Rival) -> Json:
    return rival.law.to_dict() | {
        "tied": rival.tied,
        "source": rival.source,
        "name": rival.name,
        "id": rival.id,
        "probability": rival.probability,
        "behind": rival.behind,
    }


def _finite(quantity: Quantity) -> float | None:
    """JSON has no NaN."""
    return quantity.value if math.isfinite(quantity.value) else None
