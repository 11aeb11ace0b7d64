"""What a visitor has on a tab that plays: the runs on show, and those that came before them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from physix.episode import EpisodeRecord
from physix.numerics import compiling
from physix.ui.driver import COMPILING, Seat
from physix.ui.views import RunView, error_row


@dataclass(frozen=True)
class Showing:
    """A view for each side, and what their figures need besides the records."""

    views: Sequence[RunView]
    context: Any = None

    @property
    def records(self) -> list[EpisodeRecord]:
        return [EpisodeRecord.read(view.record) for view in self.views if view.record]

    @property
    def in_play(self) -> bool:
        return any(view.busy or (view.record and not view.over) for view in self.views)


class Table:
    """Runs that are over leave their seats, so that their records are kept and no token is."""

    def __init__(self, sides: int) -> None:
        self.seats: list[Seat] = []
        self.earlier: Showing | None = None
        self.changed = asyncio.Event()
        self._idle = self._resting = Showing([RunView()] * sides)
        self._starting = self._clear_when_over = False

    @property
    def size(self) -> int:
        shown = (self.showing(), self.earlier or self._idle)
        return sum(record_size(record) for showing in shown for record in showing.records)

    def showing(self) -> Showing:
        if self._starting:
            view = RunView("starting", activity=COMPILING if compiling() else "")
            return Showing([view for _ in self._idle.views])
        if self.seats:
            return Showing([seat.view() for seat in self.seats], self._resting.context)
        return self._resting

    def prepare(self) -> None:
        self._starting, self._clear_when_over = True, False
        self.changed.set()

    def refuse(self, side: int, message: str) -> None:
        """No run could be set up. What was on show stays."""
        views = [replace(view, error_row="") for view in self._resting.views]
        phase = views[side].phase if views[side].record else "error"
        views[side] = replace(views[side], phase=phase, error_row=error_row(message))
        self._starting, self._resting = False, replace(self._resting, views=views)
        self.changed.set()

    def seat(self, seats: Sequence[Seat], context: Any) -> None:
        self._put_aside()
        self._starting, self.seats = False, list(seats)
        self._resting = replace(self._idle, context=context)
        for seat in seats:
            seat.play()
        if self._clear_when_over:
            self.clear()

    def clear(self) -> None:
        """End what is in play, and put it aside."""
        self._clear_when_over = True
        for seat in self.seats:
            seat.end()
        if not (self.seats or self._starting):
            self._put_aside()
        self.changed.set()

    def bring_back(self) -> None:
        if self.earlier and not (self.seats or self._starting):
            wanted, self.earlier = self.earlier, None
            self._put_aside()
            self._resting = wanted
            self.changed.set()

    async def tidy(self) -> None:
        """Once every run is over, give up the seats."""
        if self.seats and not (showing := self.showing()).in_play:
            self._resting = showing
            if self._clear_when_over:
                self._put_aside()
            await self.close()

    async def close(self) -> None:
        seats, self.seats = self.seats, []
        await asyncio.gather(*(seat.close() for seat in seats))

    def _put_aside(self) -> None:
        # A run that never got a reply does not push out one that did.
        records = self._resting.records
        if any(record.turns for record in records) or (records and not self.earlier):
            self.earlier = self._resting
        self._resting = self._idle


def record_size(record: EpisodeRecord) -> int:
    """Roughly, in bytes: its samples as Python's floats, and what the player wrote."""
    experiments = [
        *record.problem.experiments,
        *(record.verdict.experiments if record.verdict else ()),
    ]
    samples = sum(len(run.t) * (2 * len(run.values) + 1) for run in experiments)
    return 32 * samples + sum(len(t.raw_completion) + len(t.reasoning) for t in record.turns)
