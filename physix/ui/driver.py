"""Runs under a visitor's control: played, paused, stepped and ended. Nothing here knows Gradio."""

import asyncio
import logging
import math
from collections.abc import AsyncGenerator, Coroutine, Sequence
from contextlib import suppress

from physix.runs import Run
from physix.ui.views import Phase, RunView, error_row

# A paused run holds a place, and its visitor may never come back.
PAUSE_LIMIT_S = 15 * 60.0
# How often a player is asked what it is doing.
POLL_S = 0.5
# Gradio notices a lost connection only when a generator yields.
KEEP_ALIVE_S = 5.0

BUG = "Something went wrong inside PhysiX, and the server's log has the details. Try again."

log = logging.getLogger(__name__)


class Seat:
    """One run, played as far as its visitor has asked."""

    def __init__(self, run: Run, changed: asyncio.Event) -> None:
        self.run = run
        self._changed = changed
        self._record = run.record
        self._turns_wanted = 0.0
        self._task: asyncio.Task[None] | None = None
        self._ending = False
        self._error = ""

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    @property
    def waiting(self) -> bool:
        """Paused, or stopped by an error."""
        return not (self.busy or self.run.over or self._ending)

    def view(self) -> RunView:
        phase, activity = self._phase(), ""
        if self.busy:
            activity = "Ending" if self._ending else self.run.player.activity
            activity = activity or f"Waiting for {self.run.player.name}"
        pausing = self.busy and not self._ending and self._turns_wanted <= 1
        return RunView(phase, self._record, activity, pausing, self._error)

    def play(self, turns: float = math.inf) -> None:
        if self.run.over or self._ending:
            return
        self._turns_wanted, self._error = turns, ""
        if not self.busy:
            self._start(self._play())
        self._changed.set()

    def pause(self) -> None:
        """After the turn in flight."""
        self._turns_wanted = min(self._turns_wanted, 1)
        self._changed.set()

    def end(self) -> None:
        """At once, dropping the request in flight."""
        if not (self.run.over or self._ending):
            self._ending, self._error = True, ""
            self._start(self._end(self._task))

    def fail(self, message: str) -> None:
        self._error = error_row(message)
        self._changed.set()

    async def close(self) -> None:
        await _stop(self._task)
        await self.run.player.close()

    def _phase(self) -> Phase:
        if self.busy:
            return "running"
        if self.waiting:
            return "error" if self._error else "paused"
        return "converged" if self._record.status == "converged" else "done"

    def _start(self, work: Coroutine[None, None, None]) -> None:
        self._task = asyncio.create_task(work)
        self._task.add_done_callback(self._settle)
        self._changed.set()

    def _settle(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            log.error("A run failed", exc_info=error)
            self.fail(BUG)
        self._changed.set()

    async def _play(self) -> None:
        while self._turns_wanted > 0 and not self.run.over:
            await self.run.advance()
            self._turns_wanted -= 1
            if self.run.status == "error":
                self._turns_wanted = 0
                self.fail(self.run.error or BUG)
            elif self._turns_wanted <= 0 and not self.run.over:
                self.run.pause()
            self._record = self.run.record
            self._changed.set()

    async def _end(self, playing: asyncio.Task[None] | None) -> None:
        await _stop(playing)
        await self.run.end()
        self._record = self.run.record


async def _stop(task: asyncio.Task[None] | None) -> None:
    if task:
        task.cancel()
        await asyncio.wait([task])


class Table:
    """The one or two runs that a visitor has going on one tab."""

    def __init__(self) -> None:
        self.seats: list[Seat] = []
        self.cleared = False
        self._changed = asyncio.Event()

    @property
    def busy(self) -> bool:
        return not self.seats or any(seat.busy for seat in self.seats)

    def clear(self) -> None:
        self.cleared = True
        self._changed.set()

    async def play(self, runs: Sequence[Run]) -> AsyncGenerator[list[RunView], None]:
        """Start `runs`, and report on them until all are over or the table is cleared."""
        self.seats = [Seat(run, self._changed) for run in runs]
        clock = asyncio.get_running_loop().time
        shown: list[RunView] = []
        shown_at = active_at = clock()
        try:
            for seat in self.seats:
                seat.play()
            while not self.cleared:
                self._changed.clear()
                views = [seat.view() for seat in self.seats]
                if views != shown or clock() - shown_at > KEEP_ALIVE_S:
                    shown, shown_at = views, clock()
                    yield views
                if all(view.over for view in views):
                    return
                if self.busy:
                    active_at = clock()
                elif clock() - active_at > PAUSE_LIMIT_S:
                    self._give_up()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), POLL_S)
        finally:
            await asyncio.gather(*(seat.close() for seat in self.seats))

    def _give_up(self) -> None:
        for seat in self.seats:
            if seat.waiting:
                seat.end()
                seat.fail(f"The run ended after {PAUSE_LIMIT_S / 60:g} minutes without a move.")
