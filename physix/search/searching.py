"""Finding a law from times and values alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError

import numpy as np

from physix.equations import read_equation
from physix.errors import InputError, check_number
from physix.numerics import Trajectory
from physix.numerics import warm_up as warm_up_numerics
from physix.numerics.checks import Observed, Times, as_trajectories
from physix.search.conclusion import conclude, standings
from physix.search.discovery import Discovery
from physix.search.explorer import Explorer
from physix.search.preparation import first_order, measured_rates, second_order, thinned
from physix.search.prior import Prior

Progress = Callable[[float, str], None]
"""Told the share of the work allowed that is spent, and what is going on."""

# The work allowed, in the units of `Shooter.work`. Most searches end long before.
_WORK_A_VARIABLE, _WORK_A_VALUE, _MOST_WORK = 1.2e6, 1000, 8e6
# An order this many nats behind a law that leaves only noise is given up.
_ORDER_MARGIN = 15.0


def discover(
    t: Times,
    observed: Observed,
    *,
    initial: Mapping[str, float] | Sequence[Mapping[str, float] | None] | None = None,
    effort: float = 1.0,
    progress: Progress | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Discovery:
    """The simplest differential equation that explains `observed`, such as {"x": array}.

    For several experiments, give lists of `t` and `observed`. NaN marks a missing value. `effort`
    scales the work allowed. Raises `concurrent.futures.CancelledError` once `cancelled()` is true.
    """
    trajectories = as_trajectories(t, observed, initial)
    for name in trajectories[0].values:
        try:
            readable = read_equation(f"d{name}/dt = {name}", [name]).variables == (name,)
        except InputError:
            readable = False
        if not readable:
            raise InputError(f"{name!r:.40} cannot name a variable. Use a name like x or theta_1.")
    effort = check_number(effort, "effort", 0.01, 100)
    return search(trajectories, effort=effort, progress=progress, cancelled=cancelled)


def search(
    trajectories: Sequence[Trajectory],
    *,
    effort: float = 1.0,
    progress: Progress | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Discovery:
    """`discover`, for checked input."""

    def tick() -> None:
        if cancelled and cancelled():
            raise CancelledError

    with np.errstate(all="ignore"):
        samples = first_order(thinned(trajectories))
        rates = measured_rates(samples)
        explorers = [Explorer(samples, Prior(len(samples.variables), rates), tick)]
        if longer := second_order(samples, rates):
            prior = Prior(len(longer.variables), {**rates, **longer.rate_of})
            explorers.append(Explorer(longer, prior, tick))
        allowed = _WORK_A_VARIABLE * len(samples.variables) + _WORK_A_VALUE * samples.observed.size
        started = _race(explorers, effort * min(allowed, _MOST_WORK), progress or (lambda *_: None))
        tick()
        return conclude([explorer.pool for explorer in started], trajectories)


def _race(explorers: list[Explorer], allowed: float, progress: Progress) -> list[Explorer]:
    """Give most of the work to the order that is ahead."""
    progress(0.0, "Looking for terms along a smooth curve")
    first = explorers[0]
    first.start()
    if len(first.samples.variables) > 2 and first.pool.only_noise_left:
        explorers = [first]
    for explorer in explorers[1:]:
        explorer.start()

    while (spent := sum(explorer.work for explorer in explorers)) < allowed:
        ranked = standings([explorer.pool for explorer in explorers])
        lead = ranked[0]
        places = {f.pool: f.score - lead.score for f in reversed(ranked)}
        settled = lead.pool.only_noise_left
        waiting = [
            e for e in explorers if not (e.finished or (settled and places[e.pool] > _ORDER_MARGIN))
        ]
        if not waiting:
            break
        tried = sum(explorer.tried for explorer in explorers)
        progress(spent / allowed, f"Simulated {tried} forms")
        turn = min(waiting, key=lambda e: e.work * (1 if e.pool is lead.pool else 4))
        turn.advance(hurry=spent > allowed / 2)
    progress(1.0, "Fitting the best forms")
    for explorer in explorers:
        explorer.conclude()
    return explorers


def warm_up() -> None:
    """Compile all that simulating, fitting and searching need. Meant for a background thread."""
    warm_up_numerics()
    t = np.linspace(0, 1, 12)
    discover(t, {"x": np.exp(-t)}, effort=0.01)
