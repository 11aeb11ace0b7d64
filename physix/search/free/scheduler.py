"""Sharing the search's work between laws of first and of second order.

Each order has a `LocalSearch` of its own. They take turns, most of the work goes to the one that is
ahead, and one that has clearly lost is dropped.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError

import numpy as np

from physix.search.free.form_fitter import FormFitter, allowed_work
from physix.search.free.forms import FittedForm
from physix.search.free.local_search import POOR_FIT, LocalSearch
from physix.search.free.pool import Pool, best_scores
from physix.search.free.space import SearchSpace
from physix.selection.dataset import Dataset

# Each of the three last stages gets this further share of the work, so that none is starved.
_SHARE_PER_LAST_STAGE = 0.2
# The second order is given up this many nats behind a first-order law that leaves only noise.
_ORDER_MARGIN = 15.0
# A first-order law is simple if its form costs under this many nats for each rate.
_SIMPLE_RATE = 9.0
# While the second order is behind, its work counts this many times.
_HANDICAP = 4

Progress = Callable[[float, str], None]
"""Is told the share of the allowed work that is spent, and what is going on."""


class Scheduler:
    """`earlier` holds the forms of an earlier search, from which this one goes on."""

    def __init__(
        self,
        dataset: Dataset,
        effort: float,
        progress: Progress,
        cancelled: Callable[[], bool],
        earlier: Sequence[FittedForm] = (),
    ) -> None:
        self.dataset = dataset
        self.earlier = earlier
        self.progress = progress
        self.cancelled = cancelled
        self.allowed = allowed_work(dataset, effort)
        self.limit = self.allowed
        self.searches: list[LocalSearch] = []

    @property
    def spent(self) -> float:
        return sum(search.fitter.work for search in self.searches)

    def has_work_left(self) -> bool:
        """Raises `CancelledError` if the caller has cancelled."""
        if self.cancelled():
            raise CancelledError
        return self.spent < self.limit

    def run(self, spaces: Sequence[SearchSpace]) -> list[Pool]:
        """The pool of each order that has not lost. The first space is the one of first order."""
        self._report("Looking for terms along a smooth curve")
        first_order = self._begin(spaces[0])
        self._give_head_start(first_order)
        if len(spaces) > 1 and not self._suffices(first_order) and self.has_work_left():
            self._begin(spaces[1])

        running = self.searches
        while self.has_work_left():
            running, search = self._next_turn(running)
            if search is None:
                break
            forms = sum(each.fitter.forms_fitted for each in self.searches)
            self._report(f"Simulated {forms} forms")
            search.advance(hurry=self.spent > self.allowed / 2)

        self._report("Fitting the best forms")
        for search in running:
            for stage in (search.approximate, search.fitter.move_to_whole_runs, search.approximate):
                self.limit = self.spent + _SHARE_PER_LAST_STAGE * self.allowed / len(running)
                stage()
        return [search.pool for search in running]

    def _report(self, activity: str) -> None:
        self.progress(min(1.0, self.spent / self.allowed), activity)

    def _begin(self, space: SearchSpace) -> LocalSearch:
        search = LocalSearch(FormFitter(self.dataset, space, self.allowed, self.has_work_left))
        self.searches.append(search)
        search.start(self.earlier)
        return search

    def _give_head_start(self, first_order: LocalSearch) -> None:
        """One round of moves, or two for kinetic data, whose laws are mostly of first order.

        A lone variable that first order cannot follow probably oscillates, and gets no head start.
        """
        variables = len(self.dataset.measured)
        if variables == 1 and not _unexplained(first_order) < POOR_FIT:
            return
        rounds = 2 if first_order.fitter.kinetic else 1
        for _ in range(rounds * variables):
            first_order.advance(hurry=False)

    def _suffices(self, first_order: LocalSearch) -> bool:
        """Whether the second order is not worth trying."""
        variables = len(self.dataset.measured)
        kinetic = first_order.fitter.kinetic
        # With three variables or more, a second-order law would be far longer than any of first.
        is_simple = (
            variables > 2 or kinetic or first_order.pool.best.form_cost < _SIMPLE_RATE * variables
        )
        if kinetic and _unexplained(first_order) < POOR_FIT / 5:
            return True
        return is_simple and first_order.pool.only_noise_left

    def _next_turn(
        self, running: list[LocalSearch]
    ) -> tuple[list[LocalSearch], LocalSearch | None]:
        """The searches that have not lost, and the one to advance, if any."""
        first_order = self.searches[0]
        scores = best_scores([search.pool for search in running])
        lead = min(scores, key=scores.__getitem__)
        worst_kept = max(POOR_FIT, 10 * lead.best.unexplained.mean())
        running = [
            each for each in running if each.pool is lead or _unexplained(each) <= worst_kept
        ]

        # Any first-order law can be differentiated, so a second-order one proves less by leading.
        is_settled = lead is first_order.pool and lead.only_noise_left
        margin = _ORDER_MARGIN if is_settled else np.inf
        waiting = [
            each
            for each in running
            if not each.finished and scores[each.pool] - scores[lead] <= margin
        ]

        def counted_work(search: LocalSearch) -> float:
            is_favoured = search.pool is lead or search is first_order
            return search.fitter.work * (1 if is_favoured else _HANDICAP)

        return running, min(waiting, key=counted_work, default=None)


def _unexplained(search: LocalSearch) -> float:
    return float(search.pool.best.unexplained.mean())
