"""The cost of explaining a recording by a law on some of its samples. Lower is better.

Each way to cut the runs is a hypothesis about all the samples: the law holds inside the stretches,
and the curve may do anything outside them. The cost is minus the log likelihood per sample, which
for Gaussian noise is the log of the typical residual, up to a constant. A sample that is left out
counts as a large residual, so leaving out what the law explains raises the cost.
"""

import numpy as np

from physix.lab.measuring.measurements import Measurements
from physix.lab.run_matches import MIN_RUN_MATCH, matches_of
from physix.numerics.law import Law
from physix.selection.discovery import Discovery
from physix.selection.doubts import OtherField, TimeScaleUnseen, Undetermined
from physix.selection.evidence import EFFECT_SIZE

CUT_PENALTY = np.log(1.25)
"""For cutting at all. It weighs as much as a residual that is 1.25 times as large."""
# For a law that may only mimic an event.
_MIMICRY_PENALTY = np.log(2.0)
# A floor on the residual, as a share of the data's spread. Without it, a few samples that happen
# to be fitted exactly would outweigh all the rest.
_MIN_RESIDUAL = 1e-3
# A cut must keep this many points, or else half of all the points.
_MIN_POINTS = 12


def cost_of_cut(found: Discovery | None, part: Measurements, whole: Measurements) -> float:
    """The misfit plus penalties, for a law that was fitted to `part`, which is cut from `whole`.

    It is infinite if there is no law, or if the cut keeps too little or is not explained.
    """
    if not found:
        return np.inf
    is_cut = part is not whole
    if is_cut and np.median(matches_of(found.law, part.experiments)) < MIN_RUN_MATCH:
        return np.inf
    if part.points < min(_MIN_POINTS, whole.points / 2):
        return np.inf

    penalty = 0.0
    if is_cut:
        penalty += CUT_PENALTY
    if may_mimic_an_event(found):
        penalty += _MIMICRY_PENALTY
    return misfit(found.law, part, whole) + penalty


def misfit(law: Law, part: Measurements, whole: Measurements) -> float:
    """The log of the typical residual over `whole`, averaged over the measured variables."""
    if not all(curve.ok for curve in law.curves):
        return np.inf
    return float(np.mean([_misfit_of_variable(name, law, part, whole) for name in whole.columns]))


def _misfit_of_variable(name: str, law: Law, part: Measurements, whole: Measurements) -> float:
    all_values = np.concatenate([run.values[name] for run in whole.experiments])
    kept_values = np.concatenate([run.values[name] for run in part.experiments])
    residuals = kept_values - np.concatenate([curve.values[name] for curve in law.curves])
    kept_count = np.isfinite(residuals).sum()
    spread = np.nanstd(all_values)

    # The unknowns are the free constants and the starts. The variables share them equally.
    unknowns = len(law.params) - len(law.held) + len(law.curves) * len(law.initial)
    degrees_of_freedom = max(kept_count - unknowns / len(whole.columns), 1)
    rms_residual = np.sqrt(np.nansum(residuals**2) / degrees_of_freedom)
    error_inside = np.hypot(rms_residual, _MIN_RESIDUAL * spread)
    # A sample that is left out is taken to be off by as much as one unknown may move a curve.
    error_outside = np.hypot(error_inside, EFFECT_SIZE * spread)

    # The kept share is that of the rows times that of the range of the values. By rows alone, a
    # long, flat tail would outweigh the motion before it.
    share_of_rows = min(kept_count / np.isfinite(all_values).sum(), 1.0)
    kept_share = share_of_rows * _range(kept_values) / _range(all_values)
    return kept_share * np.log(error_inside) + (1 - kept_share) * np.log(error_outside)


def _range(values: np.ndarray) -> float:
    """The largest value less the smallest, or 1 if they are equal."""
    return float(np.nanmax(values) - np.nanmin(values)) or 1.0


def may_mimic_an_event(found: Discovery) -> bool:
    """Whether it shows a sign of following an event, which a smooth law can do in three ways.

    A jump leaves a constant undetermined, or a time scale too short for the samples to show. Two
    stages, such as filling and draining, are followed by a law of another field that has two.
    """
    for doubt in found.reasons_for_doubt:
        if isinstance(doubt, Undetermined | OtherField):
            return True
        if isinstance(doubt, TimeScaleUnseen) and doubt.is_too_short:
            return True
    return False
