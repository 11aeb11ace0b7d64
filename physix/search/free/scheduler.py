"""Sharing the search's work between laws of first and of second order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError

import numpy as np

from physix.search.free.explorer import ASTRAY, Explorer
from physix.search.free.forms import FittedForm, Frame
from physix.search.free.pool import Pool, best_scores
from physix.search.free.trials import Trials, allowed_work
from physix.selection.dataset import Dataset

# A further share for each of the three last stages, so that none is starved.
_CONCLUDING = 0.2
# The second order is given up this many nats behind a law that leaves only noise.
_ORDER_MARGIN = 15.0
# No second-order law betters a first-order one that fits at under this many nats a rate.
_PLAIN_RATE = 9.0

Progress = Callable[[float, str], None]
"""Told the share of the work allowed that is spent, and what is going on."""


class Scheduler:
    """Most of the work goes to the order that is ahead."""

    def __init__(
        self,
        dataset: Dataset,
        effort: float,
        progress: Progress,
        cancelled: Callable[[], bool],
        earlier: Sequence[FittedForm] = (),
    ) -> None:
        self.dataset, self.earlier = dataset, earlier
        self.progress, self.cancelled = progress, cancelled
        work = self.work = allowed_work(dataset, effort)
        self.allowed = self.limit = work
        self.explorers: list[Explorer] = []

    @property
    def spent(self) -> float:
        return sum(explorer.trials.work for explorer in self.explorers)

    def allow(self) -> bool:
        if self.cancelled():
            raise CancelledError
        return self.spent < self.limit

    def _report(self, activity: str) -> None:
        self.progress(min(1.0, self.spent / self.allowed), activity)

    def _enter(self, frame: Frame) -> Explorer:
        explorer = Explorer(Trials(self.dataset, frame, self.work, self.allow))
        self.explorers.append(explorer)
        explorer.start(self.earlier)
        return explorer

    def run(self, frames: Sequence[Frame]) -> list[Pool]:
        self._report("Looking for terms along a smooth curve")
        simplest, *longer = frames
        first, n = self._enter(simplest), len(self.dataset.measured)
        for _ in range(
            n * (1 + first.trials.kinetic) if n > 1 or _unexplained(first) < ASTRAY else 0
        ):
            first.advance(hurry=False)
        plain = n > 2 or first.trials.kinetic or first.pool.best.form_cost < _PLAIN_RATE * n
        followed = first.trials.kinetic and _unexplained(first) < ASTRAY / 5
        if longer and not (followed or (plain and first.pool.only_noise_left)) and self.allow():
            self._enter(*longer)

        running = self.explorers
        while self.allow():
            running, turn = self._next_turn(running)
            if turn is None:
                break
            self._report(f"Simulated {sum(e.trials.count for e in self.explorers)} forms")
            turn.advance(hurry=self.spent > self.allowed / 2)
        self._report("Fitting the best forms")
        for explorer in running:
            for stage in (explorer.approximate, explorer.trials.make_whole, explorer.approximate):
                self.limit = self.spent + _CONCLUDING * self.allowed / len(running)
                stage()
        return [explorer.pool for explorer in running]

    def _next_turn(self, running: list[Explorer]) -> tuple[list[Explorer], Explorer | None]:
        """Those that have not lost, and the one to advance."""
        scores, first = best_scores([explorer.pool for explorer in running]), self.explorers[0]
        lead = min(scores, key=scores.__getitem__)
        behind = {pool: score - scores[lead] for pool, score in scores.items()}
        limit = max(ASTRAY, 10 * lead.best.unexplained.mean())
        running = [e for e in running if e.pool is lead or _unexplained(e) <= limit]
        # Any first-order law can be differentiated, so a second-order one proves less by leading.
        settled = lead is first.pool and lead.only_noise_left
        margin = _ORDER_MARGIN if settled else np.inf
        waiting = [e for e in running if not e.finished and behind[e.pool] <= margin]

        def handicap(explorer: Explorer) -> float:
            return 1 if explorer.pool is lead or explorer is first else 4

        return running, min(waiting, key=lambda e: e.trials.work * handicap(e), default=None)


def _unexplained(explorer: Explorer) -> float:
    return float(explorer.pool.best.unexplained.mean())
