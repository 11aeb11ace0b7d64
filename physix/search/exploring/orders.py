"""First order against second order, within the work allowed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError

import numpy as np

from physix.search.budget import Budget
from physix.search.exploring.explorer import Explorer
from physix.search.exploring.trials import Trials
from physix.search.terms.forms import Frame
from physix.selection.evidence import Evidence
from physix.selection.pool import Pool
from physix.selection.standings import as_exact

Progress = Callable[[float, str], None]
"""Told the share of the work allowed that is spent, and what is going on."""


class Race:
    """Most of the work goes to the order that is ahead."""

    def __init__(
        self,
        evidence: Evidence,
        budget: Budget,
        progress: Progress,
        cancelled: Callable[[], bool],
    ) -> None:
        self.evidence, self.budget = evidence, budget
        self.progress, self.cancelled = progress, cancelled
        work = budget.work(len(evidence.measured), evidence.samples.observed.size)
        self.allowed = self.limit = work
        self.entrants: list[Explorer] = []

    @property
    def spent(self) -> float:
        return sum(explorer.trials.work for explorer in self.entrants)

    def allow(self) -> bool:
        if self.cancelled():
            raise CancelledError
        return self.spent < self.limit

    def _report(self, activity: str) -> None:
        self.progress(min(1.0, self.spent / self.allowed), activity)

    def _enter(self, frame: Frame) -> Explorer:
        explorer = Explorer(Trials(self.evidence, frame, self.budget, self.allow))
        self.entrants.append(explorer)
        explorer.start()
        return explorer

    def run(self, frames: Sequence[Frame]) -> list[Pool]:
        self._report("Looking for terms along a smooth curve")
        (simplest, *longer), budget = frames, self.budget
        first, n = self._enter(simplest), len(self.evidence.measured)
        for _ in range(
            n * (1 + first.trials.kinetic) if n > 1 or _unexplained(first) < budget.astray else 0
        ):
            first.advance(hurry=False)
        plain = n > 2 or first.trials.kinetic or first.pool.best.form_cost < budget.plain_rate * n
        followed = first.trials.kinetic and _unexplained(first) < budget.astray / 5
        if longer and not (followed or (plain and first.pool.only_noise_left)) and self.allow():
            self._enter(*longer)

        running = self.entrants
        while self.allow():
            running, turn = self._next_turn(running)
            if turn is None:
                break
            self._report(f"Simulated {sum(e.trials.count for e in self.entrants)} forms")
            turn.advance(hurry=self.spent > self.allowed / 2)
        self._report("Fitting the best forms")
        for explorer in running:
            for stage in (explorer.approximate, explorer.trials.make_whole, explorer.approximate):
                self.limit = self.spent + budget.concluding * self.allowed / len(running)
                stage()
        return [explorer.pool for explorer in running]

    def _next_turn(self, running: list[Explorer]) -> tuple[list[Explorer], Explorer | None]:
        """Those that have not lost, and the one to advance."""
        ranked, first = as_exact([explorer.pool for explorer in running]), self.entrants[0]
        lead = ranked[0]
        behind = {standing.pool: standing.score - lead.score for standing in reversed(ranked)}
        limit = max(self.budget.astray, 10 * lead.fit.unexplained.mean())
        running = [e for e in running if e.pool is lead.pool or _unexplained(e) <= limit]
        # Any first-order law can be differentiated, so a second-order one proves less by leading.
        settled = lead.pool is first.pool and lead.pool.only_noise_left
        margin = self.budget.order_margin if settled else np.inf
        waiting = [e for e in running if not e.finished and behind[e.pool] <= margin]

        def handicap(explorer: Explorer) -> float:
            return 1 if explorer.pool is lead.pool or explorer is first else 4

        return running, min(waiting, key=lambda e: e.trials.work * handicap(e), default=None)


def _unexplained(explorer: Explorer) -> float:
    return float(explorer.pool.best.unexplained.mean())
