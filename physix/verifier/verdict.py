"""The judgement on a finished episode."""

import math
from dataclasses import dataclass
from typing import Any

from physix.numerics import Simulation, Trajectory

RECOVERED = "recovered"
RIGHT_FORM = "right_form"
PREDICTS = "predicts"
FITS_ONLY = "fits_only"
MISSED = "missed"

LABELS = (RECOVERED, RIGHT_FORM, PREDICTS, FITS_ONLY, MISSED)
"""Best first."""

WORTH = dict(zip(LABELS, (1.0, 0.5, 0.25, 0.0, 0.0), strict=True))
"""What an episode earns under experiment rules. Fitting what one chose to see earns nothing."""


@dataclass(frozen=True, eq=False)
class Verdict:
    label: str
    meaning: str
    """What the label means, in a sentence."""
    same_form: bool | None
    """None where there is no true law to compare."""
    held_out_match: float
    held_out: tuple[Trajectory, ...]
    predicted: tuple[Simulation, ...] = ()
    """At the times of each of `held_out`. Empty if there was no law to try."""
    weak: bool = False
    """Whether a forecast held only over a stretch that has next to no motion."""

    def to_dict(self) -> dict[str, Any]:
        experiments: list[dict[str, Any]] = [
            run.to_dict() | {"predicted": {}} for run in self.held_out
        ]
        for experiment, curve in zip(experiments, self.predicted, strict=False):
            for name in experiment["values"]:
                values = curve.values[name].tolist()
                experiment["predicted"][name] = [y if math.isfinite(y) else None for y in values]
        return {
            "label": self.label,
            "same_form": self.same_form,
            "held_out_match": self.held_out_match,
            "meaning": self.meaning,
            "experiments": experiments,
        }
