"""The verdict on a finished episode's law, and the labels that it can carry.

`decide_verdict.py` makes one where the true law is known, and `forecast.py` where it is not.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from physix.numerics.simulation import Simulation
from physix.numerics.trajectory import Trajectory

RECOVERED = "recovered"
"""The true form, with constants close enough to predict new experiments."""
RIGHT_FORM = "right_form"
"""The true form, with constants that are too far off."""
PREDICTS = "predicts"
"""It predicts data that the player never saw, but is not known to be the true form."""
FITS_ONLY = "fits_only"
"""It fits only the data that the player saw."""
MISSED = "missed"
"""It does not fit even that."""

LABELS = (RECOVERED, RIGHT_FORM, PREDICTS, FITS_ONLY, MISSED)
"""Best first."""

WORTH = {RECOVERED: 1.0, RIGHT_FORM: 0.5, PREDICTS: 0.25, FITS_ONLY: 0.0, MISSED: 0.0}
"""What an episode earns under experiment rules. Fitting what one chose to see earns nothing."""

GRADED = ("extrapolation_error", "term_precision", "term_recall")
"""The fields of `Verdict` that are None without a true law, and under scoring version 1."""

NO_READABLE_LAW = "No turn held a readable law."


@dataclass(frozen=True, eq=False)
class Verdict:
    label: str
    meaning: str
    """What the label means, in a sentence."""
    same_form: bool | None
    """Whether the law has the true form. None where there is no true law to compare."""
    held_out_match: float
    """R² of the law's prediction of `held_out`."""
    held_out: tuple[Trajectory, ...]
    """The experiments that the player never saw."""
    predicted: tuple[Simulation, ...] = ()
    """The law's curve for each of `held_out`. Empty if there was no law to try."""
    weak: bool = False
    """Whether a forecast held only over a stretch that has almost no motion."""
    extrapolation_error: float | None = None
    """The root mean square error on `held_out`, as a share of each curve's spread, up to 10."""
    term_precision: float | None = None
    """The share of the law's terms that are true ones."""
    term_recall: float | None = None
    """The share of the true terms that the law has."""

    def to_dict(self) -> dict[str, Any]:
        experiments: list[dict[str, Any]] = [
            run.to_dict() | {"predicted": {}} for run in self.held_out
        ]
        for experiment, curve in zip(experiments, self.predicted, strict=False):
            for name in experiment["values"]:
                experiment["predicted"][name] = _as_json_list(curve.values[name])

        result = {
            "label": self.label,
            "same_form": self.same_form,
            "held_out_match": self.held_out_match,
            "meaning": self.meaning,
            "experiments": experiments,
        }
        for name in GRADED:
            value = getattr(self, name)
            if value is not None:
                result[name] = value
        return result


def _as_json_list(values: np.ndarray) -> list[float | None]:
    """With None for NaN and infinity, which JSON lacks."""
    return [y if math.isfinite(y) else None for y in values.tolist()]
