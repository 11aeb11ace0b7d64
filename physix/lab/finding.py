"""What came of measured files: the law, its rivals, its doubts and its check."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from physix.episode import Record
from physix.equations import Expr, to_latex
from physix.lab.measuring import Measurements
from physix.lab.quantities import Quantity, constants_of, derived_of, starts_of
from physix.lab.tabulating import Row, tabulate
from physix.numerics import ERRORS_METHOD, Knowledge, Law
from physix.selection import Rival
from physix.verifier import Verdict


@dataclass(frozen=True, eq=False)
class Finding:
    measurements: Measurements
    law: Law
    """Chosen on, fitted to and scored on all of `measurements.experiments`."""
    rivals: tuple[Rival, ...]
    verdict: Verdict
    """Of the law that was chosen and fitted without the held-out data."""
    record: Record
    """Of that law and its forecast."""
    remarks: tuple[str, ...] = ()
    """On the law, as `measurements.notes` are on the file."""
    revised: bool = False
    """Whether the law that made the forecast has another form."""
    _: KW_ONLY
    source: str = ""
    """Who suggested the form."""
    doubts: tuple[str, ...] = ()
    next_experiment: Mapping[str, float] | None = None
    """The start that would best settle a tie, in the units of the file."""
    advice: str = ""
    formulas: Mapping[str, Expr] = field(default_factory=dict)
    knowledge: Knowledge = field(default_factory=Knowledge)
    stated_units: Mapping[str, str] = field(default_factory=dict)
    transcript: Record | None = None
    """The episode in which a language model suggested its forms."""

    @property
    def checked(self) -> bool:
        """Whether `verdict` is a forecast by the form of `law`."""
        return bool(self.verdict.held_out) and not self.revised

    @property
    def weakly_checked(self) -> bool:
        """Whether the forecast held only over a stretch that has next to no motion."""
        return self.verdict.weak

    @property
    def tied(self) -> bool:
        return any(rival.tied for rival in self.rivals)

    @property
    def conclusion(self) -> str:
        """A sentence or two for people."""
        if self.tied:
            count = 1 + sum(rival.tied for rival in self.rivals)
            tie = f"Cannot tell: {count} laws fit this data equally well, so none is established."
            return f"{tie} {self.advice}".strip()
        if self.revised:
            return "This law needed all of the data, so nothing was left to check it on."
        return self.verdict.meaning

    @property
    def _units(self) -> dict[str, str]:
        return {**self.measurements.units, **self.stated_units}

    @cached_property
    def constants(self) -> tuple[Quantity, ...]:
        return tuple(constants_of(self.law, self._units, self.measurements.run_labels))

    @cached_property
    def starts(self) -> tuple[Quantity, ...]:
        return tuple(starts_of(self.law, self._units, self.measurements.run_labels))

    @cached_property
    def derived(self) -> tuple[Quantity, ...]:
        return tuple(derived_of(self.law, self.formulas, self._units, self.measurements.run_labels))

    @cached_property
    def table(self) -> tuple[Row, ...]:
        """The constants of each run alone, which takes a fit for each."""
        rows = tabulate(self.law, self.measurements, self.knowledge, self.formulas, self._units)
        return tuple(rows)

    def to_dict(self) -> dict[str, Any]:
        measurements, verdict = self.measurements, self.verdict
        window, suggested = measurements.window, measurements.suggested
        derived: dict[str, Any] = {}
        for each in self.derived:
            value = each.value if math.isfinite(each.value) else None
            derived.setdefault(each.name, {"value": value, "error": each.error, "unit": each.unit})
        return {
            "rows": measurements.rows,
            "columns": {symbol: column.name for symbol, column in measurements.columns.items()},
            "inputs": {symbol: column.name for symbol, column in measurements.inputs.items()},
            "notes": [*measurements.notes, *self.remarks],
            "law": _law_to_dict(self.law)
            | {
                "errors_method": ERRORS_METHOD,
                "units": {each.name: each.unit for each in self.constants},
                "status": self.law.status,
                "source": self.source,
            },
            "derived": derived,
            "time": measurements.series.time.name,
            "units": dict(measurements.units),
            "run": measurements.run,
            "runs": len(measurements.runs),
            "fitted_runs": list(measurements.run_numbers),
            "fitted_on_check": measurements.other is None and len(measurements.experiments) > 1,
            "window": [window.start, window.end],
            "suggested_window": suggested and [suggested.start, suggested.end],
            "points": sum(len(run.t) for run in measurements.experiments),
            "player": self.record["player"],
            "verdict": {
                "label": verdict.label,
                "held_out_match": verdict.held_out_match if verdict.held_out else None,
                "meaning": verdict.meaning,
                "weak": self.weakly_checked,
            },
            "checked": self.checked,
            "cannot_tell": self.tied,
            "doubts": list(self.doubts),
            "next_experiment": self.next_experiment and dict(self.next_experiment),
            "conclusion": self.conclusion,
            "rivals": [
                _law_to_dict(rival.law) | {"tied": rival.tied, "source": rival.source}
                for rival in self.rivals
            ],
        }


def _law_to_dict(law: Law) -> dict[str, Any]:
    return {
        "rhs": law.rhs,
        "params": dict(law.params),
        "initial": dict(law.initial),
        "initials": [dict(start) for start in law.initials],
        "match": law.match,
        "equation": law.equation.text(),
        "latex": to_latex(law.equation),
        "errors": {name: error for name, error in law.errors.items() if math.isfinite(error)},
        "held": list(law.held),
        "per_run": {name: list(values) for name, values in law.per_run.items()},
    }
