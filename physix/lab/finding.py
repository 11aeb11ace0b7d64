"""What came of a measured file: the law, its rivals and its check."""

from dataclasses import dataclass
from typing import Any

from physix.episode import Record
from physix.equations import to_latex
from physix.lab.measuring import Measurements
from physix.numerics import Law
from physix.selection import Rival
from physix.verifier import Verdict


@dataclass(frozen=True, eq=False)
class Finding:
    measurements: Measurements
    law: Law
    """Fitted to, and scored on, all of `measurements.trajectory`."""
    rivals: tuple[Rival, ...]
    verdict: Verdict
    """Of the law that was chosen and fitted without the held-out data."""
    record: Record
    remarks: tuple[str, ...] = ()
    """On the law, as `measurements.notes` are on the file."""
    revised: bool = False
    """Whether that law has another form than `law`."""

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
        if self.revised and not self.tied:
            return "This law needed all of the data, so nothing was left to check it on."
        if not self.tied:
            return self.verdict.meaning
        count = 1 + sum(rival.tied for rival in self.rivals)
        return (
            f"Cannot tell: {count} laws fit this data equally well, so none is established. "
            "A longer recording, or one from another start, may decide."
        )

    def to_dict(self) -> dict[str, Any]:
        measurements, verdict = self.measurements, self.verdict
        window, suggested = measurements.window, measurements.suggested
        return {
            "rows": measurements.rows,
            "columns": {symbol: column.name for symbol, column in measurements.columns.items()},
            "notes": [*measurements.notes, *self.remarks],
            "law": _law_to_dict(self.law),
            "time": measurements.series.time.name,
            "units": {"t": measurements.series.time.unit}
            | {symbol: column.unit for symbol, column in measurements.columns.items()},
            "run": measurements.run,
            "runs": len(measurements.runs),
            "window": [window.start, window.end],
            "suggested_window": suggested and [suggested.start, suggested.end],
            "points": len(measurements.trajectory.t),
            "player": self.record["player"],
            "verdict": {
                "label": verdict.label,
                "held_out_match": verdict.held_out_match if verdict.held_out else None,
                "meaning": verdict.meaning,
                "weak": self.weakly_checked,
            },
            "checked": self.checked,
            "cannot_tell": self.tied,
            "conclusion": self.conclusion,
            "rivals": [_law_to_dict(rival.law) | {"tied": rival.tied} for rival in self.rivals],
        }


def _law_to_dict(law: Law) -> dict[str, Any]:
    return {
        "rhs": law.rhs,
        "params": dict(law.params),
        "initial": dict(law.initial),
        "match": law.match,
        "equation": law.equation.text(),
        "latex": to_latex(law.equation),
        "errors": dict(law.errors),
    }
