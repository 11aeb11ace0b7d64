"""Other laws for the same data, and whether the data can tell them from the chosen one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from physix.equations import same_form
from physix.numerics import Law, Trajectory, refit
from physix.search.residuals import independence

MAX_RIVALS = 4
# On Kass and Raftery's scale, a difference in BIC of 6 is where evidence becomes strong.
_DECISIVE = 6.0
# A smooth residual still says something. As in the search, it counts as this many samples.
_FEWEST_SAMPLES = 12
# A law with under this share of the chosen one's match is no rival, and is slow to fit.
_HOPELESS = 0.5


@dataclass(frozen=True, eq=False)
class Candidate:
    law: Law
    may_tie: bool = True
    """False for a form that the search has already found too far-fetched for what it gains."""


@dataclass(frozen=True, eq=False)
class Rival:
    law: Law
    tied: bool


def refitted(law: Law, run: Trajectory) -> Law:
    """The same form with its constants and start fitted to `run`."""
    return law if np.array_equal(law.curves[0].t, run.t) else refit(law, [run])


def rank_rivals(law: Law, run: Trajectory, candidates: Sequence[Candidate]) -> tuple[Rival, ...]:
    """The first few distinct `candidates`, fitted to `run` as `law` was, ties first."""
    rivals: list[Rival] = []
    for candidate in (c for c in candidates if c.law.match > _HOPELESS * law.match):
        known = (law, *(rival.law for rival in rivals))
        if len(rivals) < MAX_RIVALS and not any(_alike(candidate.law, other) for other in known):
            fitted = refitted(candidate.law, run)
            if fitted.match > 0:
                rivals.append(Rival(fitted, candidate.may_tie and _ties(law, fitted, run)))
    return tuple(sorted(rivals, key=lambda rival: (not rival.tied, -rival.law.match)))


def _ties(law: Law, rival: Law, run: Trajectory) -> bool:
    """A longer law that does no better has lost, and one that does far better is a refinement."""
    if law.match == 0:
        return False
    ahead = lead(law, rival, run)
    return -_DECISIVE < ahead < 0 if unknowns(rival) > unknowns(law) else ahead < _DECISIVE


def _alike(a: Law, b: Law) -> bool:
    variables = a.equation.variables
    if a.equation == b.equation:
        return True
    return variables == b.equation.variables and same_form(
        a.equation.filled(a.params), b.equation.filled(b.params), variables
    )


def lead(law: Law, rival: Law, run: Trajectory) -> float:
    """How much lower the BIC of `law` is, counting only samples whose errors are independent."""
    gain = samples = 0.0
    for name, y in run.values.items():
        own, other = ((y - each.curves[0].values[name]) / y.std() for each in (law, rival))
        closer = min(own, other, key=lambda residual: residual @ residual)
        count = max(len(y) * independence(closer), min(len(y), _FEWEST_SAMPLES))
        # No curve is taken to be closer than the solver's own error.
        gain += count * np.log((np.mean(other**2) + 1e-10) / (np.mean(own**2) + 1e-10))
        samples += count
    return float(gain + (unknowns(rival) - unknowns(law)) * np.log(samples))


def unknowns(law: Law) -> int:
    return len(law.params) + len(law.initial)
