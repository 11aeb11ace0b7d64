"""What speaks against a law, and the steps that led to it, in sentences."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from physix.equations.equation import Equation
from physix.equations.printing import to_text
from physix.equations.tree import Expr, substitute
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory
from physix.selection.evidence import Evidence
from physix.selection.prior import Prior
from physix.selection.simplify import Remainder, tidied
from physix.selection.structure import Kind, structure_of
from physix.signals.noise import is_white, noise_level

ADEQUATE_MATCH = 0.99
# A misfit matters once it is this share of the variance: a tenth of the signal's spread.
_MATTERS = 0.01
_CHAOTIC = "It follows the data over short stretches, but no single curve follows all of it."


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
    law: Law, trajectories: Sequence[Trajectory], expected: bool = True
) -> tuple[str, ...]:
    """Whatever its rivals: that it fits poorly, or leaves a pattern far above the noise.

    No apparatus follows its law exactly. So of a form that was `expected`, by its name or by its
    user, the pattern must also matter beside the signal.
    """
    if stopped := next((curve for curve in law.curves if not curve.ok), None):
        return (f"The law cannot be simulated to the end: {stopped.status}.",)
    prior = Prior()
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
        tolerated = max(tolerated, _MATTERS)
    return not left.white and left.share - left.noise > max(prior.pattern * left.noise, tolerated)


def percent(share: float) -> str:
    left = 100 * share
    return "none" if left < 1e-6 else f"{left:.0f}%" if left >= 10 else f"{left:.2g}%"


def _share(law: Law) -> str:
    return percent(1 - law.match)


@dataclass(frozen=True, eq=False)
class Step:
    law: Law
    reason: str
    """What changed since the step before, and what that gained."""


def steps(law: Law, parts: Sequence[tuple[Remainder, Law]]) -> tuple[Step, ...]:
    """From the smallest of `parts` to the whole `law`, by those that each fit better."""
    found, after, added = [], law, []
    for part, before in parts:
        added.append(_described(part, law))
        if all(curve.ok for curve in before.curves) and before.match < after.match:
            change = f"from {_share(before)} to {_share(after)}"
            reason = f"Adding {' and '.join(added)} cuts the unexplained variance {change}."
            found.append(Step(after, reason))
            after, added = before, []
    opening = "The strongest effects first, with the weaker ones left out."
    if not found:
        opening = f"The simplest law that follows the data leaves {_share(law)} of its variance."
    return Step(after, opening), *reversed(found)


def _described(part: Remainder, law: Law) -> str:
    roles = structure_of(law.equation).roles
    ones = {name: 1.0 for name, role in roles.items() if role.kind == Kind.COEFFICIENT}
    return _addition(law.equation, part.variable, tidied(substitute(part.dropped, ones)))


def _addition(equation: Equation, variable: str, term: Expr) -> str:
    text = to_text(term).removeprefix("-")
    position = next((x for x, v in equation.rate_of.items() if v == variable), None)
    rate = f"d2{position}/dt2" if position else f"d{variable}/dt"
    return f"{'a constant' if text == '1' else f'a term in {text}'} to {rate}"


def note(law: Law, white: bool, tied: Sequence[Law]) -> str:
    """`white`: whether the law leaves only noise. `tied` has the closest rival first."""
    if _is_chaotic(law, white):
        text = _CHAOTIC
    elif white:
        text = "Only noise is left."
    elif law.match > ADEQUATE_MATCH:
        text = "It follows the data closely, though what is left is more than noise."
    else:
        text = f"No law found fits well: the best explains {law.match:.0%} of the variance."
    return " ".join([text, *ties(tied)])


def doubts(law: Law, white: bool, tied: Sequence[Law], evidence: Evidence) -> tuple[str, ...]:
    prior, count = evidence.prior, len(evidence.samples.t)
    found = [*doubts_about(law, evidence.trajectories, expected=False), *ties(tied)]
    if _is_chaotic(law, white):
        found = [_CHAOTIC, *ties(tied)]
    unknowns = len(law.params) + len(law.initial) * len(law.initials)
    traced = count * len(evidence.measured) < prior.samples_an_unknown * unknowns
    close = prior.clean if traced else prior.loose
    if not found and count < prior.few_samples and 1 - law.match > close:
        found = [f"With only {count} samples and {_share(law)} left over, other laws may fit too."]
    return tuple(found)


def open_term(equation: Equation, variable: str, term: Expr) -> str:
    return (
        f"The data covers too few states to rule out adding {_addition(equation, variable, term)}, "
        "which would matter from other starts."
    )


def _is_chaotic(law: Law, white: bool) -> bool:
    return white and not law.ok and law.match < 0.5 and bool(law.params)


def ties(tied: Sequence[Law]) -> list[str]:
    if not tied:
        return []
    closest = tied[0].equation.filled(tied[0].params).shown(digits=3)
    more = f" (or {len(tied) - 1} more)" if tied[1:] else ""
    return [f"The data cannot tell it from {closest}{more}; another start may."]


def set_aside(glitches: Mapping[str, Sequence[float]]) -> str:
    counts = ", ".join(f"{len(times)} of {name}" for name, times in glitches.items())
    return f"Stray readings were left out: {counts}."
