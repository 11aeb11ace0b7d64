"""Other laws for the same data, and whether the data can tell them from the chosen one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from physix.equations import same_form
from physix.numerics import Law, Trajectory, fit_trajectories
from physix.search import Discovery
from physix.search.residuals import independence

MAX_RIVALS = 4
# On Kass and Raftery's scale, a difference in BIC of 6 is where evidence becomes strong.
_DECISIVE = 6.0
# A smooth residual still says something. As in the search, it counts as this many samples.
_FEWEST_SAMPLES = 12


@dataclass(frozen=True, eq=False)
class Rival:
    law: Law
    tied: bool


def refitted(law: Law, run: Trajectory) -> Law:
    """The same form with its constants and start fitted to `run`."""
    if np.array_equal(law.curves[0].t, run.t):
        return law
    return fit_trajectories(law.equation, [run], guess=law.params)


def rank_rivals(
    law: Law, run: Trajectory, found: Discovery | None, played: Sequence[Law]
) -> tuple[Rival, ...]:
    """The search's runners-up, or else the laws `played`, fitted to `run` as `law` was.

    The search has weighed each form's plausibility, so only its own ties can tie. All of `run`,
    which it may not have seen, can still break them.
    """
    margins = [(candidate, _margin(law, candidate)) for candidate in played]
    if found:
        # What a simpler law would lose says more than what a longer one gains.
        closest = sorted(
            found.rivals, key=lambda r: (_unknowns(r.law) > _unknowns(law), not r.tied, r.behind)
        )
        margins = [(found, _margin(law, found))]
        margins += [(r.law, _margin(law, r.law) if r.tied else -np.inf) for r in closest]
    rivals: list[Rival] = []
    for candidate, margin in margins:
        known = (law, *(rival.law for rival in rivals))
        if len(rivals) < MAX_RIVALS and not any(_alike(candidate, other) for other in known):
            fitted = refitted(candidate, run)
            if fitted.match > 0:
                rivals.append(Rival(fitted, law.match > 0 and _lead(law, fitted, run) < margin))
    return tuple(sorted(rivals, key=lambda rival: (not rival.tied, -rival.law.match)))


def _margin(law: Law, rival: Law) -> float:
    """A rival that needs more constants to do no better is no tie: the simpler law stands."""
    return 0.0 if _unknowns(rival) > _unknowns(law) else _DECISIVE


def _alike(a: Law, b: Law) -> bool:
    variables = a.equation.variables
    if a.equation == b.equation:
        return True
    return variables == b.equation.variables and same_form(
        a.equation.filled(a.params), b.equation.filled(b.params), variables
    )


def _lead(law: Law, rival: Law, run: Trajectory) -> float:
    """How much lower the BIC of `law` is, counting only samples whose errors are independent."""
    lead = samples = 0.0
    for name, y in run.values.items():
        own, other = ((y - each.curves[0].values[name]) / y.std() for each in (law, rival))
        closer = min(own, other, key=lambda residual: residual @ residual)
        count = max(len(y) * independence(closer), min(len(y), _FEWEST_SAMPLES))
        # No curve is taken to be closer than the solver's own error.
        lead += count * np.log((np.mean(other**2) + 1e-10) / (np.mean(own**2) + 1e-10))
        samples += count
    return float(lead + (_unknowns(rival) - _unknowns(law)) * np.log(samples))


def _unknowns(law: Law) -> int:
    return len(law.params) + len(law.initial)
