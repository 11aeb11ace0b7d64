"""A run under a visitor's control: played, paused, stepped and ended, in a background task."""

import asyncio
import logging
import math
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager

from physix.errors import InputError
from physix.numerics import compiling
from physix.players.player import Writing, writing_of
from physix.players.run import Run
from physix.ui import views
from physix.ui.sessions import BUG
from physix.ui.views.status import Phase, RunView

# How often a player is asked what it has written. More often reads no better, and costs more.
POLL_S = 0.2

COMPILING = "Waiting for the simulator to compile, which it does once"

log = logging.getLogger(__name__)


class ControlledRun:
    """One run, played as far as its visitor has asked.

    It sets `changed` whenever there is something new to show, and holds one of the server's
    slots, from `slot()`, only while it plays.
    """

    def __init__(
        self, run: Run, changed: asyncio.Event, slot: Callable[[], AbstractContextManager]
    ) -> None:
        self.run = run
        self.record = run.record
        self.player_choices: object = None
        """The values of the controls that its player was made from."""
        self._changed = changed
        self._slot = slot
        self._turns_wanted = 0.0
        """How many turns to play before pausing, with the one in flight. Infinite after `play`."""
        self._task: asyncio.Task[None] | None = None
        self._ending = False
        self._stepping = False
        self._has_written = False
        self._error_row = ""
        self._why_paused = ""

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    @property
    def waiting(self) -> bool:
        """Whether it is paused, or stopped by an error."""
        return not (self.busy or self.run.over or self._ending)

    @property
    def _playing(self) -> bool:
        return self.busy and not self._ending

    def view(self) -> RunView:
        return RunView(
            phase=self._phase(),
            record=self.record,
            activity=self._activity(),
            pausing=self._playing and self._turns_wanted < math.inf,
            error_row=self._error_row,
            stepping=self._playing and self._stepping,
            why_paused=self._why_paused,
        )

    def writing(self) -> Writing | None:
        """What the player has written of the turn in flight, or None if there is no card to show.

        Once a player has written anything, this is blank and not None between its turns, so that
        the card stays and the page does not jump.
        """
        writing = writing_of(self.run.player)
        if writing:
            self._has_written = True
        return writing if self._has_written and self._playing else None

    def play(self) -> None:
        self._request_turns(math.inf)

    def step(self) -> None:
        """Play one turn more than was already asked for."""
        self._request_turns(self._turns_wanted + 1 if self.busy else 1)

    def pause(self) -> None:
        """Pause after the turn in flight, or at once if the model has not written a word yet."""
        player = self.run.player
        streams_text = isinstance(getattr(player, "writing", None), Writing)
        if streams_text and not writing_of(player):
            self.suspend()
        self._turns_wanted = min(self._turns_wanted, 1)
        self._changed.set()

    def suspend(self, why: str = "") -> None:
        """Pause at once, dropping the request in flight."""
        if self._task and self._playing:
            self._why_paused = why
            self._task.cancel()
            self.run.pause()

    def end(self) -> None:
        """End at once, dropping the request in flight. An endpoint's failure stays on show."""
        if self.run.over or self._ending:
            return
        self._ending = True
        if not self.run.error:
            self._error_row = ""
        self._start(self._end(self._task))

    def fail(self, message: str) -> None:
        self._error_row = views.error_row(message)
        self._changed.set()

    async def close(self) -> None:
        await _cancel_and_wait(self._task)
        await self.run.player.close()

    def _phase(self) -> Phase:
        if self.busy:
            return "running"
        if self.waiting:
            return "error" if self._error_row else "paused"
        return "converged" if self.record.status == "converged" else "done"

    def _activity(self) -> str:
        if not self.busy:
            return ""
        if compiling():
            return COMPILING
        if self._ending:
            return "Ending"
        return self.run.player.activity or f"Waiting for {self.run.player.name}"

    def _request_turns(self, turns: float) -> None:
        if self.run.over or self._ending:
            return
        self._turns_wanted = turns
        self._stepping = turns < math.inf
        self._error_row = ""
        self._why_paused = ""
        if not self.busy:
            self._start(self._play())
        self._changed.set()

    def _start(self, work: Coroutine[None, None, None]) -> None:
        self._task = asyncio.create_task(work)
        self._task.add_done_callback(self._on_task_done)
        self._changed.set()

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if isinstance(error, InputError):
            self.fail(str(error))
        elif error:
            log.error("A run failed", exc_info=error)
            self.fail(BUG)
        self._changed.set()

    async def _play(self) -> None:
        with self._slot():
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
        await _cancel_and_wait(playing)
        await self.run.end()
        self.record = self.run.record


async def _cancel_and_wait(task: asyncio.Task[None] | None) -> None:
    if task:
        task.cancel()
        await asyncio.wait([task])
