"""The runs that a tab shows together, such as the two of a comparison, and the ones before them.

A group is idle, starting, playing or finished. Runs that are cleared from the page are saved in a
`History`, from which the visitor can bring them back.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from physix.episode import EpisodeRecord
from physix.numerics import compiling
from physix.ui import views
from physix.ui.runs import COMPILING, ControlledRun
from physix.ui.views.status import RunView

# A Python float, and the pointer to it in a list.
_BYTES_PER_SAMPLE = 32


@dataclass(frozen=True)
class Snapshot:
    """A view for each side, and what their figures need besides the records."""

    views: Sequence[RunView]
    context: Any = None

    @property
    def records(self) -> list[EpisodeRecord]:
        return [view.record for view in self.views if view.record]

    @property
    def busy(self) -> bool:
        return any(view.busy for view in self.views)

    @property
    def in_play(self) -> bool:
        """Whether a side is working, or has a run that can be resumed."""
        return self.busy or any(view.record and not view.over for view in self.views)


@dataclass
class History:
    """Holds the last runs that were cleared from the page."""

    earlier: Snapshot | None = None


class RunGroup:
    """Once its runs are over it keeps only their records, and so no player and no token."""

    def __init__(self, sides: int) -> None:
        self.runs: list[ControlledRun] = []
        self.changed = asyncio.Event()
        """Set whenever there is something new to show."""
        self._idle = Snapshot([RunView()] * sides)
        self._at_rest = self._idle
        """What is shown while there are no `runs`."""
        self._history = History()
        self._history_of_shown = self._history
        """Where the runs on show will be saved. It lags behind `_history` after `use_history`."""
        self._starting = False
        self._clear_when_over = False

    @property
    def earlier(self) -> Snapshot | None:
        return self._history.earlier

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        records = self.snapshot().records
        if self.earlier:
            records += self.earlier.records
        return sum(record_size(record) for record in records)

    def snapshot(self) -> Snapshot:
        if self._starting:
            view = RunView("starting", activity=COMPILING if compiling() else "")
            return Snapshot([view] * len(self._idle.views))
        if self.runs:
            return Snapshot([run.view() for run in self.runs], self._at_rest.context)
        return self._at_rest

    def use_history(self, history: History) -> None:
        """Clear, and save later runs in `history`. The runs on show go to the previous one."""
        self.clear()
        self._history = history

    def prepare(self) -> None:
        """Show that runs are being set up. Either `begin` or `refuse` follows."""
        self._starting = True
        self._clear_when_over = False
        self._history_of_shown = self._history
        self.changed.set()

    def refuse(self, side: int, message: str) -> None:
        """Show on `side` why no run could be set up. What was on show stays."""
        sides = [replace(view, error_row="") for view in self._at_rest.views]
        phase = sides[side].phase if sides[side].record else "error"
        sides[side] = replace(sides[side], phase=phase, error_row=views.error_row(message))
        self._starting = False
        self._at_rest = replace(self._at_rest, views=sides)
        self.changed.set()

    def begin(self, runs: Sequence[ControlledRun], context: Any) -> None:
        self._move_to_history()
        self._starting = False
        self.runs = list(runs)
        self._at_rest = replace(self._idle, context=context)
        for run in runs:
            run.play()
        if self._clear_when_over:  # `clear` was called while they were being set up.
            self.clear()

    def clear(self) -> None:
        """End the runs, and move them to the history once they are over."""
        self._clear_when_over = True
        for run in self.runs:
            run.end()
        if not (self.runs or self._starting):
            self._move_to_history()
        self.changed.set()

    def bring_back(self) -> None:
        """Swap what is on show with what the history holds."""
        earlier = self.earlier
        if not earlier or self.runs or self._starting:
            return
        self._history.earlier = None
        self._move_to_history()
        self._at_rest = earlier
        self._history_of_shown = self._history
        self.changed.set()

    async def release_if_over(self) -> None:
        """Once every run is over, close the runs and keep only their snapshot."""
        if not self.runs:
            return
        snapshot = self.snapshot()
        if snapshot.in_play:
            return
        self._at_rest = snapshot
        if self._clear_when_over:
            self._move_to_history()
        await self.close()

    async def close(self) -> None:
        runs = self.runs
        self.runs = []
        await asyncio.gather(*(run.close() for run in runs))

    def _move_to_history(self) -> None:
        records = self._at_rest.records
        history = self._history_of_shown
        # A run that never got a reply does not replace an earlier one.
        has_turns = any(record.turns for record in records)
        if has_turns or (records and not history.earlier):
            history.earlier = self._at_rest
        self._at_rest = self._idle


def record_size(record: EpisodeRecord) -> int:
    """A record's rough size in bytes: its samples, and the text that the player wrote."""
    experiments = list(record.problem.experiments)
    if record.verdict:
        experiments += record.verdict.experiments
    # A row is counted as a time and two values, measured and predicted, for each variable.
    samples = sum(len(run.t) * (2 * len(run.values) + 1) for run in experiments)
    characters = sum(len(turn.raw_completion) + len(turn.reasoning) for turn in record.turns)
    return _BYTES_PER_SAMPLE * samples + characters
