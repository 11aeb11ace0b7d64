"""A finding as the JSON of `physix discover --json` and of the API."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from physix.lab.report.quantities import Quantity
from physix.lab.report.rows import Row
from physix.numerics.error_propagation import ERRORS_METHOD
from physix.selection.discovery import Rival
from physix.wording import Note

if TYPE_CHECKING:
    # `finding.py` imports this module.
    from physix.lab.finding import Finding

Json = dict[str, Any]


def finding_as_json(finding: Finding, note_to_text: Callable[[Note], str]) -> Json:
    measurements = finding.measurements
    suggested = measurements.suggested
    next_experiment = finding.next_experiment
    # The check may hold out the last of the fitted runs, or a run that the law never saw.
    was_fitted_on_checked_run = finding.check.is_of_another_run and not measurements.held_out
    return {
        "rows": measurements.rows,
        "columns": {symbol: column.name for symbol, column in measurements.columns.items()},
        "inputs": {symbol: column.name for symbol, column in measurements.inputs.items()},
        "notes": [note_to_text(note) for note in (*measurements.notes, *finding.notes)],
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
        "stretches": [[run, window.start, window.end] for run, window in measurements.stretches],
        "fitted_on_check": was_fitted_on_checked_run,
        "window": [measurements.window.start, measurements.window.end],
        "suggested_window": [suggested.start, suggested.end] if suggested else None,
        "points": measurements.points,
        "player": finding.record["player"],
        "verdict": _verdict(finding),
        "checked": finding.checked,
        "cannot_tell": finding.tied,
        "doubts": list(finding.doubts),
        "next_experiment": None if next_experiment is None else dict(next_experiment),
        "conclusion": finding.conclusion,
        "rivals": [_rival(rival) for rival in finding.rivals],
    }


def _law(finding: Finding) -> Json:
    law = finding.law
    # An audit recomputes the errors, but cannot include those that the user stated with a value.
    # Under another method's name, it takes the errors as recorded.
    errors_method = ERRORS_METHOD
    if finding.form and finding.form.knowledge.errors:
        errors_method += "+stated"
    return law.to_dict() | {
        "errors_method": errors_method,
        "units": {constant.name: constant.unit for constant in finding.constants},
        "status": law.status,
        "source": finding.discovery.source,
        "name": finding.discovery.name,
        "id": finding.discovery.id,
        "probability": finding.discovery.probability,
        "also_known_as": [candidate.id for candidate in finding.discovery.also_known_as],
        "undetermined": law.undetermined,
    }


def _derived(finding: Finding) -> Json:
    """By name. A quantity that differs between the runs has the first run's value."""
    derived: Json = {}
    for quantity in finding.derived:
        entry = {"value": _finite_value(quantity), "error": quantity.error, "unit": quantity.unit}
        if not quantity.determined:
            entry["undetermined"] = True
        derived.setdefault(quantity.name, entry)
    return derived


def _in_si(finding: Finding) -> Json:
    """The shared quantities that have awkward units, such as cm/ms², in SI units."""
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
        "values": {quantity.name: _finite_value(quantity) for quantity in row.quantities},
        "errors": {quantity.name: quantity.error for quantity in row.quantities},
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


def _finite_value(quantity: Quantity) -> float | None:
    """None in place of NaN or infinity, which JSON lacks."""
    return quantity.value if math.isfinite(quantity.value) else None
