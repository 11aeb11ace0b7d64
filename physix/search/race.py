"""First order against second order, within the work allowed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError

import numpy as np

from physix.numerics.samples import Samples
from physix.search.explorer import Explorer
from physix.search.pool import Pool
from physix.search.preparation import measured_rates, second_order
from physix.search.prior import Prior
from physix.search.standings import as_exact

Progress = Callable[[float, str], None]
"""Told the share of the work allowed that is spent, and what is going on."""

# The work allowed, in the units of `Shooter.work`. Most searches end long before.
_WORK_A_VARIABLE, _WORK_A_VALUE, _MOST_WORK = 1.2e6, 1000, 4.5e6
# A further share for each of the three last stages.
_CONCLUDING = 0.2
# The second order is given up this many nats behind a law that leaves only noise.
_ORDER_MARGIN = 15.0
# No second-order law betters a first-order one that fits at under this many nats a variable.
_PLAIN_RATE = 9.0
# An order that leaves this share of the variance, and ten times what the other does, has lost.
_LOST = 0.05


class Race:
    """Most of the work goes to the order that is ahead."""

    def __init__(
        self,
        samples: Samples,
        effort: float,
        progress: Progress | None,
        cancelled: Callable[[], bool] | None,
    ) -> None:
        self.samples, self.progress, self.cancelled = samples, progress, cancelled
        work = _WORK_A_VARIABLE * len(samples.variables) + _WORK_A_VALUE * samples.observed.size
        self.allowed = self.limit = effort * min(work, _MOST_WORK)
        self.entrants: list[Explorer] = []

    @property
    def spent(self) -> float:
        return sum(explorer.trials.work for explorer in self.entrants)

    def _allow(self) -> bool:
        if self.cancelled and self.cancelled():
            raise CancelledError
        return self.spent < self.limit

    def _report(self, activity: str) -> None:
        if self.progress:
            self.progress(min(1.0, self.spent / self.allowed), activity)

    def _enter(self, samples: Samples, rates: Mapping[int, int]) -> Explorer:
        prior = Prior(len(samples.variables), {**rates, **samples.rate_of})
        self.entrants.append(explorer := Explorer(samples, prior, self._allow))
        explorer.start()
        return explorer

    def run(self) -> list[Pool]:
        self._report("Looking for terms along a smooth curve")
        rates, n = measured_rates(self.samples), len(self.samples.variables)
        first = self._enter(self.samples, rates)
        for _ in range(n if n > 1 or _unexplained(first) < _LOST else 0):
            first.advance(hurry=False)
        plain = n > 2 or first.pool.best.form_cost < _PLAIN_RATE * n
        longer = second_order(self.samples, rates)
        if longer and not (plain and first.pool.only_noise_left) and self._allow():
            self._enter(longer, rates)

        running = self.entrants
        while self._allow():
            running, turn = _next_turn(running, first)
            if turn is None:
                break
            self._report(f"Simulated {sum(e.trials.count for e in self.entrants)} forms")
            turn.advance(hurry=self.spent > self.allowed / 2)
        self._report("Fitting the best forms")
        for explorer in running:
            for stage in (explorer.approximate, explorer.trials.make_whole, explorer.approximate):
                self.limit = self.spent + _CONCLUDING * self.allowed / len(running)
                stage()
        self._allow()
        return [explorer.pool for explorer in running]


def _next_turn(running: list[Explorer], first: Explorer) -> tuple[list[Explorer], Explorer | None]:
    """Those that have not lost, and the one to advance."""
    ranked = as_exact([explorer.pool for explorer in running])
    lead = ranked[0]
    behind = {standing.pool: standing.score - lead.score for standing in reversed(ranked)}
    limit = max(_LOST, 10 * lead.candidate.unexplained.mean())
    running = [e for e in running if e.pool is lead.pool or _unexplained(e) <= limit]
    # Any first-order law can be differentiated, so a second-order one proves less by leading.
    margin = _ORDER_MARGIN if lead.pool is first.pool and lead.pool.only_noise_left else np.inf
    waiting = [e for e in running if not e.finished and behind[e.pool] <= margin]

    def handicap(explorer: Explorer) -> float:
        return 1 if explorer.pool is lead.pool or explorer is first else 4

    return running, min(waiting, key=lambda e: e.trials.work * handicap(e), default=None)


def _unexplained(explorer: Explorer) -> float:
    return float(explorer.pool.best.unexplained.mean())
