"""What speaks against a law, in sentences."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from physix.numerics import Law, Trajectory
from physix.selection.prior import Prior
from physix.signals.noise import is_white, noise_level


@dataclass(frozen=True)
class Leftover:
    """What a law leaves of one variable, in shares of its variance."""

    name: str
    share: float
    noise: float
    """The part that changes from one sample to the next, which no law could follow."""
    white: bool
    samples: int

    @classmethod
    def of(cls, law: Law, trajectories: Sequence[Trajectory], name: str) -> Leftover:
        pieces = []
        for run, curve in zip(trajectories, law.curves, strict=True):
            y = run.values.get(name, np.nan * run.t)
            if (kept := np.isfinite(y)).any():
                pieces.append((run.t[kept], y[kept], (y - curve.values[name])[kept]))
        _, observed, residual = map(np.concatenate, zip(*pieces, strict=True))
        size = np.abs(observed).max() or 1.0
        spread = size * (np.std(observed / size) or 1.0)
        noise = sum(len(t) * noise_level(t, left / spread) ** 2 for t, _, left in pieces)
        share = float(np.mean((residual / spread) ** 2))
        return cls(name, share, noise / len(residual), is_white(residual / spread), len(residual))


@np.errstate(all="ignore")
def doubts_about(
    law: Law, trajectories: Sequence[Trajectory], prior: Prior | None = None, expected: bool = True
) -> tuple[str, ...]:
    """Whatever its rivals: that it fits poorly, or leaves a pattern far above the noise.

    A form that was `expected`, by a textbook or its user, is forgiven a little more than one that
    was picked from thousands to fit.
    """
    if stopped := next((curve for curve in law.curves if not curve.ok), None):
        return (f"The law cannot be simulated to the end: {stopped.status}.",)
    prior = prior or Prior()
    leftovers = [Leftover.of(law, trajectories, name) for name in trajectories[0].values]
    # Beside one that is followed, a variable that only jitters about its level is no fault.
    moving = [left for left in leftovers if not left.white or left.share < prior.poor]
    if (worst := max(moving or leftovers, key=lambda left: left.share)).share > prior.poor:
        explained = max(0.0, 1 - worst.share)
        return (
            f"The law fits poorly: it explains {explained:.0%} of the variance of {worst.name}.",
        )
    if patterned := [left for left in leftovers if _is_patterned(left, prior, expected)]:
        worst = max(patterned, key=lambda left: left.share)
        return (
            f"What the law leaves of {worst.name}, {percent(worst.share)} of its variance, is a "
            "pattern well above the noise. A term, a state or an input may be missing.",
        )
    return ()


def _is_patterned(left: Leftover, prior: Prior, expected: bool) -> bool:
    tolerated = max(float(prior.tolerated(left.noise)), prior.clean)
    if expected:
        tolerated = max(tolerated, float(np.clip(prior.faint_pattern * left.noise, *prior.faint)))
    return not left.white and left.share - left.noise > max(prior.pattern * left.noise, tolerated)


def percent(share: float) -> str:
    left = 100 * share
    return "none" if left < 1e-6 else f"{left:.0f}%" if left >= 10 else f"{left:.2g}%"
