"""Choosing among laws that are already fitted, under constraints that only their author knows."""

from collections.abc import Sequence

import numpy as np

from physix.numerics import Law, Trajectory
from physix.selection.anatomy import anatomy_of
from physix.selection.doubts import Leftover
from physix.selection.pricing import Pricing
from physix.selection.prior import Prior


@np.errstate(all="ignore")
def best_of(laws: Sequence[Law], trajectories: Sequence[Trajectory]) -> Law:
    """The one with the shortest description as an approximation, or the first of equals."""
    prior, measured = Prior(), trajectories[0].values
    simulated = [law for law in laws if all(curve.ok for curve in law.curves)]
    leftovers = {law: [Leftover.of(law, trajectories, x) for x in measured] for law in simulated}
    levels = [[left.noise for left in each] for each in leftovers.values()]
    noise = np.min(levels or [[0.0]], axis=0)

    def score(law: Law) -> float:
        equation, anatomy = law.equation, anatomy_of(law.equation)
        hidden = frozenset(equation.variables) - set(measured)
        pricing = Pricing(prior, equation.variables, equation.inputs, equation.rate_of, hidden)
        unknowns = len(law.params) + len(law.initial) * len(law.initials)
        left = np.array([leftover.share for leftover in leftovers[law]])
        return pricing.form_cost(anatomy) + prior.rough_cost(left, prior.tolerated(noise), unknowns)

    return min(simulated, key=score, default=laws[0])
