"""Shows a `RunGroup` on the page. One task does it all, so that no update overtakes another."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import gradio as gr

from physix.episode import EpisodeRecord
from physix.ui import sessions, views
from physix.ui.controls.run_widgets import RunWidgets
from physix.ui.run_group import RunGroup, Snapshot
from physix.ui.runs import POLL_S
from physix.ui.sessions import BUG, Session, Updates

AWAY = "It paused itself while this page was closed or offline."

DrawFigure = Callable[[Sequence[EpisodeRecord], Any], str]
"""Makes markup from each pane's record and the snapshot's context. Runs in a thread, each turn."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunDisplay:
    panes: Sequence[RunWidgets]
    figures: Mapping[gr.HTML, DrawFigure]
    starts: Sequence[gr.Button]
    """Hidden while a run is in play."""
    back: gr.Button
    reset: gr.Button | None
    settings: Sequence[Any]
    """Locked until the runs are over."""
    temperature: gr.Slider | None
    """Locked only while a player is working, as the pickers are."""
    area: gr.Column | None
    """Hidden while there is nothing to show."""
    idle: gr.Column | None
    """Shown only while there is no run."""

    async def follow(self, visitor: Session, group: RunGroup) -> None:
        """Show each change to `group` until cancelled. Pause its runs if the visitor has left."""
        shown: dict[Any, Any] = {}
        # The controls and the figures are made again only when what they depend on changes.
        last_for_controls: object = None
        last_for_figures: object = None
        try:
            while True:
                group.changed.clear()
                await group.release_if_over()
                snapshot = group.snapshot()
                updates = self._live_cards(group)

                has_earlier = group.earlier is not None
                if (snapshot, has_earlier) != last_for_controls:
                    updates |= self._status(snapshot)
                    updates |= self._visibility(snapshot, has_earlier)
                    updates |= self._locks(snapshot)
                last_for_controls = (snapshot, has_earlier)

                is_starting = snapshot.busy and not snapshot.records
                if (snapshot.records, is_starting) != last_for_figures:
                    updates |= await asyncio.to_thread(self._figures_and_transcripts, snapshot)
                last_for_figures = (snapshot.records, is_starting)

                visitor.show({part: new for part, new in updates.items() if shown.get(part) != new})
                shown |= updates
                if visitor.away_s > sessions.GRACE_S:
                    for run in group.runs:
                        run.suspend(AWAY)
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_S if snapshot.busy else None):
                        await group.changed.wait()
        finally:
            await group.close()

    def _live_cards(self, group: RunGroup) -> dict[Any, Any]:
        """The reply that each player is writing."""
        cards = {pane.live: "" for pane in self.panes}
        for pane, run in zip(self.panes, group.runs, strict=False):
            writing = run.writing()
            if writing is not None:
                turn = len(run.record.turns) + 1
                cards[pane.live] = views.live_card(turn, writing, pane.side)
        return cards

    def _figures_and_transcripts(self, snapshot: Snapshot) -> Updates:
        records = snapshot.records
        no_transcripts = {pane.transcript: "" for pane in self.panes}
        if not records:
            initial = {figure: figure.value or "" for figure in self.figures}
            if snapshot.in_play:
                first_figure = next(iter(initial))
                initial[first_figure] = views.placeholder("Starting…", busy=True)
            return no_transcripts | initial

        updates = {}
        try:
            for pane, record in zip(self.panes, records, strict=True):
                updates[pane.transcript] = views.transcript(record, pane.side)
            for figure, draw in self.figures.items():
                updates[figure] = draw(records, snapshot.context)
        except Exception:
            # The run itself can go on, and its record can still be downloaded.
            log.exception("A run could not be drawn")
            return no_transcripts | {self.panes[0].transcript: views.error_row(BUG)}
        return updates

    def _status(self, snapshot: Snapshot) -> Updates:
        updates = {}
        for pane, view in zip(self.panes, snapshot.views, strict=True):
            updates[pane.status] = views.status_strip(view, pane.side)
            updates[pane.error] = view.error_row
        return updates

    def _visibility(self, snapshot: Snapshot, has_earlier: bool) -> Updates:
        in_play = snapshot.in_play
        has_runs = in_play or bool(snapshot.records)
        visible: dict[Any, bool] = dict.fromkeys(self.starts, not in_play)
        if self.idle:
            visible[self.idle] = not has_runs
        visible[self.back] = has_earlier and not in_play
        if self.reset:
            visible[self.reset] = has_runs
        if self.area:
            visible[self.area] = any(view.phase != "idle" for view in snapshot.views)
        for pane, view in zip(self.panes, snapshot.views, strict=True):
            visible |= pane.button_visibility(view)
        return {part: gr.update(visible=is_visible) for part, is_visible in visible.items()}

    def _locks(self, snapshot: Snapshot) -> Updates:
        locked = dict.fromkeys(self.settings, snapshot.in_play)
        if self.temperature:
            locked[self.temperature] = snapshot.busy
        # One side can be given a new token while the other plays on.
        for pane, view in zip(self.panes, snapshot.views, strict=True):
            locked |= dict.fromkeys(pane.picker.inputs, view.busy)
        return {part: gr.update(interactive=not is_locked) for part, is_locked in locked.items()}
