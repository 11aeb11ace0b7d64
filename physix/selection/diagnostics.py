"""Finding the doubts on a fitted law: from its residual, its errors and its time scales."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from physix.numerics.law import CHAOTIC, Law
from physix.numerics.samples import NOISE_FLOOR
from physix.numerics.time_scales import fastest_change, fastest_rate, is_too_fast
from physix.numerics.trajectory import Trajectory
from physix.selection.doubts import (
    POOR_SHARE,
    Chaotic,
    Doubt,
    FitFailed,
    LargeDiscrepancy,
    TimeScaleUnseen,
    Undetermined,
)
from physix.signals.noise import is_noise, noise_level

LARGE_DISCREPANCY = 0.01
"""A pattern in the residual matters if it is more than this share of a variable's variance."""
# A free form claims to follow the data, so for it a smaller pattern matters.
_LARGE_FOR_FREE_FORM = 3e-4
# A time scale this many times the record's length hardly bends the curve.
_BEYOND_THE_RECORD = 10.0


@dataclass(frozen=True)
class Residual:
    """What a law leaves of one variable, in shares of that variable's variance."""

    name: str
    share: float
    noise: float
    """The part that changes from one sample to the next, which no law could follow."""
    is_noise: bool
    """Whether it shows no pattern."""

    @classmethod
    def of(cls, law: Law, runs: Sequence[Trajectory], name: str) -> Residual:
        times = []
        values = []
        residuals = []
        for run, curve in zip(runs, law.curves, strict=True):
            y = run.values.get(name, np.nan * run.t)
            kept = np.isfinite(y)
            if kept.any():
                times.append(run.t[kept])
                values.append(y[kept])
                residuals.append((y - curve.values[name])[kept])

        observed = np.concatenate(values)
        size = np.abs(observed).max() or 1.0
        spread = size * (np.std(observed / size) or 1.0)
        by_run = [residual / spread for residual in residuals]
        joined = np.concatenate(by_run)
        noise = sum(len(t) * noise_level(t, y) ** 2 for t, y in zip(times, by_run, strict=True))
        share = float(np.mean(joined**2))
        return cls(name, share, noise / len(joined), share < NOISE_FLOOR**2 or is_noise(joined))


@np.errstate(all="ignore")
def misfit_doubt(law: Law, runs: Sequence[Trajectory], is_free: bool = False) -> Doubt | None:
    """That the law fits poorly, or leaves a pattern far above the noise."""
    for curve in law.curves:
        if not curve.ok:
            return FitFailed(f"The law cannot be simulated to the end: {curve.status}.")
    if law.status == CHAOTIC:
        return Chaotic()

    residuals = [Residual.of(law, runs, name) for name in runs[0].values]
    # Beside one that is followed, a variable that only jitters about its level is no fault.
    moving = [each for each in residuals if not each.is_noise or each.share < POOR_SHARE]
    tolerated = _LARGE_FOR_FREE_FORM if is_free else LARGE_DISCREPANCY

    def matters(residual: Residual) -> bool:
        pattern = residual.share - residual.noise
        is_clear = not residual.is_noise and pattern > max(residual.noise, tolerated)
        return is_clear or residual.share > POOR_SHARE

    worst = max(filter(matters, moving or residuals), key=lambda each: each.share, default=None)
    return LargeDiscrepancy(worst.name, worst.share) if worst else None


def doubts_on_constants(law: Law, runs: Sequence[Trajectory], is_chosen: bool) -> Iterator[Doubt]:
    """That a constant is undetermined, or a time scale too short or too long for the samples.

    A long time scale is a doubt only where the law `is_chosen` from the data, and not typed.
    """
    if law.undetermined:
        yield Undetermined(tuple(law.undetermined))
        return
    if not all(curve.ok for curve in law.curves):
        return
    if is_too_fast(law, runs):
        yield TimeScaleUnseen(1 / fastest_rate(law), is_too_short=True)
    elif is_chosen:
        rate = fastest_change(law)
        duration = max(np.ptp(run.t) for run in runs)
        if 0 < rate * duration < 1 / _BEYOND_THE_RECORD:
            yield TimeScaleUnseen(1 / rate, is_too_short=False)
