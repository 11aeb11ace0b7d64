"""Runs under a visitor's control: played, paused, stepped and ended. Nothing here knows Gradio."""

import asyncio
import logging
import math
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager

from physix.errors import InputError
from physix.numerics import compiling
from physix.players.player import Writing, writing_of
from physix.players.run import Run
from physix.ui.views import Phase, RunView, error_row
from physix.ui.visitors import BUG

# How often a player is asked what it has written. More often reads no better, and costs more.
POLL_S = 0.2

COMPILING = "Waiting for the simulator to compile, which it does once"

log = logging.getLogger(__name__)


class Seat:
    """One run, played as far as its visitor has asked. It holds a `place` only while it plays."""

    def __init__(
        self, run: Run, changed: asyncio.Event, place: Callable[[], AbstractContextManager]
    ) -> None:
        self.run, self.record = run, run.record
        self.made_from: object = None
        """What its player was made from. A player that is kept keeps what it has learnt."""
        self._changed, self._place = changed, place
        self._turns_wanted = 0.0
        self._task: asyncio.Task[None] | None = None
        self._ending = self._stepping = self._writes = False
        self._error = ""

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    @property
    def waiting(self) -> bool:
        """Paused, or stopped by an error."""
        return not (self.busy or self.run.over or self._ending)

    def view(self) -> RunView:
        activity, playing = "", self.busy and not self._ending
        if self.busy:
            activity = self.run.player.activity if playing else "Ending"
            activity = COMPILING if compiling() else activity
            activity = activity or f"Waiting for {self.run.player.name}"
        pausing, stepping = playing and self._turns_wanted < math.inf, playing and self._stepping
        return RunView(self._phase(), self.record, activity, pausing, self._error, stepping)

    def writing(self) -> Writing | None:
        """The turn in flight. Blank between a writer's turns, so that the page stands still."""
        writing = writing_of(self.run.player)
        self._writes |= bool(writing)
        return writing if self._writes and self.busy and not self._ending else None

    def play(self) -> None:
        self._go(math.inf)

    def step(self) -> None:
        """One turn more."""
        self._go(self._turns_wanted + 1 if self.busy else 1)

    def pause(self) -> None:
        """After the turn in flight."""
        self._turns_wanted = min(self._turns_wanted, 1)
        self._changed.set()

    def suspend(self) -> None:
        """Pause at once, dropping the request in flight."""
        if self._task and not self._ending:
            self._task.cancel()
            self.run.pause()

    def end(self) -> None:
        """At once, dropping the request in flight. An endpoint's failure stays on show."""
        if not (self.run.over or self._ending):
            self._ending, self._error = True, self._error if self.run.error else ""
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
        return "converged" if self.record.status == "converged" else "done"

    def _go(self, turns: float) -> None:
        if self.run.over or self._ending:
            return
        self._turns_wanted, self._stepping, self._error = turns, turns < math.inf, ""
        if not self.busy:
            self._start(self._play())
        self._changed.set()

    def _start(self, work: Coroutine[None, None, None]) -> None:
        self._task = asyncio.create_task(work)
        self._task.add_done_callback(self._settle)
        self._changed.set()

    def _settle(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if isinstance(error, InputError):
            self.fail(str(error))
        elif error:
            log.error("A run failed", exc_info=error)
            self.fail(BUG)
        self._changed.set()

    async def _play(self) -> None:
        with self._place():
            while self._turns_wanted > 0 and not self.run.over:
                await self.run.advance()
                self._turns_wanted -= 1
                if self.run.status == "error":
                    self._turns_wanted = 0
                    self.fail(self.run.error or BUG)
                elif self._turns_wanted <= 0 and not self.run.over:
                    self.run.pause()
                self.record = self.run.record
                self._changed.set()

    async def _end(self, playing: asyncio.Task[None] | None) -> None:
        await _stop(playing)
        await self.run.end()
        self.record = self.run.record


async def _stop(task: asyncio.Task[None] | None) -> None:
    if task:
        task.cancel()
        await asyncio.wait([task])
