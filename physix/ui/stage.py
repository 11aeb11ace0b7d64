"""Ties buttons, pickers and displays to the runs behind them. Every tab that plays uses this."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import gradio as gr

from physix.episode import Episode, EpisodeRecord
from physix.errors import InputError
from physix.players.cards import SEARCH
from physix.players.player import Player
from physix.players.run import Run
from physix.players.sampling import DEFAULT_TEMPERATURE
from physix.ui import views, visitors
from physix.ui.driver import POLL_S, Seat
from physix.ui.pane import Pane
from physix.ui.picker import enable_when_ready
from physix.ui.site import Site, Values
from physix.ui.table import Showing, Table
from physix.ui.views.transcript import live_card
from physix.ui.visitors import BUG, Updates, Visitor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Posed:
    episodes: Sequence[Episode]
    """One for each pane."""
    context: Any = None
    """Handed to the figures."""


Figure = Callable[[Sequence[EpisodeRecord], Any], str]
"""Markup from the record of each pane and the context. Runs in a thread, once a turn."""


class Stage:
    """Listeners only change a visitor's `Table`. One task shows it, so no update overtakes another.

    `pose` runs in a thread on the values of `settings`, and may raise `InputError`. `settings` are
    locked until a run is over. What belongs to the player is locked only while it plays, and is
    taken up on Resume. `area` is hidden while there is nothing to show.
    """

    def __init__(
        self,
        site: Site,
        start: gr.Button,
        back: gr.Button,
        panes: Sequence[Pane],
        *,
        settings: Sequence[Any],
        pose: Callable[[Visitor, Values], Posed],
        figures: Mapping[gr.HTML, Figure],
        temperature: gr.Slider | None = None,
        reset: gr.Button | None = None,
        area: gr.Column | None = None,
    ) -> None:
        self._site, self._panes, self._pose, self._figures = site, panes, pose, figures
        self._start, self._back, self._reset, self._area = start, back, reset, area
        self._settings, self._temperature = settings, temperature

        pickers = [pane.picker for pane in panes]
        enable_when_ready(site, start, pickers)
        inputs = {*settings, *(box for pane in panes for box in self._choices(pane))}
        site.on([start.click], self._run, inputs)
        self._on([back.click], Table.bring_back)
        # A click just before Run can arrive just after it.
        self._on([picker.cards.input for picker in pickers], _clear_if_over)
        if reset:
            self._on([reset.click], Table.clear)
        for side, pane in enumerate(panes):
            self._control(side, pane.pause, Seat.pause)
            self._control(side, pane.end, Seat.end)
            self._control(side, pane.resume, Seat.play, self._choices(pane))
            self._control(side, pane.step, Seat.step, self._choices(pane))

    def table(self, visitor: Visitor) -> Table:
        if self not in visitor.work:
            visitor.work[self] = Table(len(self._panes))
            visitor.start(self._follow(visitor, visitor.work[self]))
        return visitor.work[self]

    def _choices(self, pane: Pane) -> list[Any]:
        """All that makes the pane's player."""
        return [*pane.picker.inputs, *filter(None, [self._temperature])]

    def _on(self, triggers: Sequence[Any], change: Callable[[Table], None]) -> None:
        async def act(visitor: Visitor, *_: object) -> None:
            change(self.table(visitor))

        self._site.on(triggers, act)

    def _control(
        self, side: int, button: gr.Button, change: Callable[[Seat], None], choices: Sequence = ()
    ) -> None:
        async def act(visitor: Visitor, values: Values, request: gr.Request) -> None:
            if self not in visitor.work:
                return self.table(visitor).refuse(side, visitors.GONE)
            for seat in self.table(visitor).seats[side : side + 1]:
                try:
                    if choices and seat.waiting and seat.made_from != self._chosen(side, values):
                        await self._renew_player(seat, side, values, request)
                    change(seat)
                except InputError as error:
                    seat.fail(str(error))
            return None

        self._site.on([button.click], act, choices, trigger_mode="multiple")

    async def _run(self, visitor: Visitor, values: Values, request: gr.Request) -> None:
        table = self.table(visitor)
        await table.tidy()
        if not table.showing().in_play:
            table.prepare()
            visitor.start(self._set_up(visitor, table, values, request))

    async def _set_up(
        self, visitor: Visitor, table: Table, values: Values, request: gr.Request
    ) -> None:
        players: list[Player] = []
        try:
            for side in range(len(self._panes)):
                players.append(await self._player(side, values, request))
            side = 0
            with self._site.slot():
                posed = await asyncio.to_thread(self._pose, visitor, values)
                runs = await asyncio.to_thread(list, map(Run, posed.episodes, players))
        except Exception as error:
            if not isinstance(error, InputError):
                log.exception("A run could not be set up")
            table.refuse(side, str(error) if isinstance(error, InputError) else BUG)
            await asyncio.gather(*(player.close() for player in players))
        else:
            seats = [Seat(run, table.changed, self._site.slot) for run in runs]
            for side, seat in enumerate(seats):
                seat.made_from = self._chosen(side, values)
            table.seat(seats, posed.context)

    def _chosen(self, side: int, values: Values) -> list[object]:
        return [values[box] for box in (*self._choices(self._panes[side]), gr.OAuthToken)]

    async def _player(self, side: int, values: Values, request: gr.Request) -> Player:
        temperature = values.get(self._temperature, DEFAULT_TEMPERATURE)
        make = self._panes[side].picker.player
        return await asyncio.to_thread(make, values, temperature, request)

    async def _renew_player(
        self, seat: Seat, side: int, values: Values, request: gr.Request
    ) -> None:
        """Take up the card, token and settings as they are now. The search keeps its progress."""
        spare = await self._player(side, values, request)
        if seat.waiting and not spare.name == seat.run.player.name == SEARCH:
            spare, player = seat.run.player, spare
            seat.run.hand_over(player)
            seat.record, seat.made_from = seat.run.record, self._chosen(side, values)
        await spare.close()

    async def _follow(self, visitor: Visitor, table: Table) -> None:
        shown: dict[Any, Any] = {}
        described: tuple[Showing, bool] | None = None
        drawn: tuple[list[EpisodeRecord], bool] | None = None
        try:
            while True:
                table.changed.clear()
                await table.tidy()
                showing, updates = table.showing(), self._writing(table)
                busy = any(view.busy for view in showing.views)
                if described != (described := (showing, table.earlier is not None)):
                    updates |= self._controls(*described)
                if drawn != (drawn := (showing.records, busy and not showing.records)):
                    updates |= await asyncio.to_thread(self._draw, showing)
                visitor.show({k: v for k, v in updates.items() if shown.get(k) != v})
                shown |= updates
                if visitor.away_s > visitors.GRACE_S:
                    for seat in table.seats:
                        seat.suspend()
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_S if busy else None):
                        await table.changed.wait()
        finally:
            await table.close()

    def _writing(self, table: Table) -> dict[Any, Any]:
        cards = {pane.live: "" for pane in self._panes}
        for pane, seat in zip(self._panes, table.seats, strict=False):
            if (writing := seat.writing()) is not None:
                cards[pane.live] = live_card(len(seat.record.turns) + 1, writing, pane.side)
        return cards

    def _draw(self, showing: Showing) -> Updates:
        records = showing.records
        blank = {pane.transcript: "" for pane in self._panes}
        if not records:
            starting = showing.in_play and views.placeholder("Starting…", busy=True)
            return blank | {part: part.value and (starting or part.value) for part in self._figures}
        try:
            return {
                pane.transcript: views.transcript(record, pane.side)
                for pane, record in zip(self._panes, records, strict=True)
            } | {part: draw(records, showing.context) for part, draw in self._figures.items()}
        except Exception:
            # The run itself is sound, and its record can still be taken.
            log.exception("A run could not be drawn")
            return blank | {self._panes[0].transcript: views.error_row(BUG)}

    def _controls(self, showing: Showing, has_earlier: bool) -> Updates:
        in_play = showing.in_play
        strips: dict[gr.HTML, str] = {}
        visible: dict[Any, Any] = {
            self._start: not in_play,
            self._back: has_earlier and not in_play,
            self._reset: in_play or showing.records,
            self._area: any(view.phase != "idle" for view in showing.views),
        }
        unlocked = dict.fromkeys(self._settings, not in_play)
        unlocked[self._temperature] = not any(view.busy for view in showing.views)
        for pane, view in zip(self._panes, showing.views, strict=True):
            strips |= {pane.status: views.status_strip(view, pane.side), pane.error: view.error_row}
            visible |= pane.offered(view)
            # One side can be given a new token while the other plays on.
            unlocked |= dict.fromkeys(pane.picker.inputs, not view.busy)
        return {
            **strips,
            **{part: gr.update(visible=bool(on)) for part, on in visible.items() if part},
            **{part: gr.update(interactive=on) for part, on in unlocked.items() if part},
        }


def _clear_if_over(table: Table) -> None:
    if not table.showing().in_play:
        table.clear()
