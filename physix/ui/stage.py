"""Ties buttons, pickers and displays to the runs behind them. Every tab that plays uses this."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

import gradio as gr

from physix.episode import Episode, Record
from physix.errors import InputError
from physix.players import DEFAULT_TEMPERATURE, SEARCH, Player
from physix.runs import Run
from physix.ui import views
from physix.ui.driver import BUG, Seat, Table
from physix.ui.pane import Pane
from physix.ui.picker import Values, enable_when_ready
from physix.ui.site import Site, in_browser, listen, session_of
from physix.ui.views import RunView


@dataclass(frozen=True)
class Posed:
    episodes: Sequence[Episode]
    """One for each pane."""
    context: Any = None
    """Handed to the figures."""


Figure = Callable[[Sequence[Record], Any], str]
"""Markup from the record of each pane and the context. Runs in a thread, once a turn."""


class Stage:
    """One stream carries every update of a tab, so that none can overtake another.

    `pose` runs in a thread on the values of `settings`, and may raise `InputError`. `settings`
    and `also_lock` are locked while a run is starting or running. Each of `figures` goes back to
    its first value when the stage is cleared, which `reset` and picking another card do.
    """

    def __init__(
        self,
        site: Site,
        start: gr.Button,
        panes: Sequence[Pane],
        *,
        settings: Sequence[Any],
        pose: Callable[[Values, gr.Request], Posed],
        figures: Mapping[gr.HTML, Figure],
        temperature: gr.Slider | None = None,
        reset: gr.Button | None = None,
        also_lock: Sequence[Any] = (),
    ) -> None:
        self._site, self._start, self._panes, self._reset = site, start, panes, reset
        self._pose, self._figures, self._temperature = pose, figures, temperature
        self._tables: dict[str, Table] = {}
        self._shared = [*settings, *([temperature] if temperature else [])]
        self._lockable = [*self._shared, *also_lock]

        # Gradio rebuilds a component on the server for each update of it, even an empty one.
        # So buttons and locks travel as one string, which the browser applies.
        idle = [RunView()] * len(panes)
        switches = gr.Textbox(self._encoded_switches(idle), visible="hidden")
        in_browser([switches.change], "JSON.parse", switches, list(self._switches(idle)))
        self._outputs = [
            switches,
            *(part for pane in panes for part in (pane.status, pane.error)),
            *(pane.transcript for pane in panes),
            *figures,
        ]
        self._connect_start()
        for side, pane in enumerate(panes):
            self._connect(side, pane)
        self.clear_on([pane.picker.cards.input for pane in panes])
        if reset:
            listen([reset.click], self._clear, None, self._outputs)
        site.on_leave.append(self._drop)

    def clear_on(self, triggers: Sequence[Any]) -> None:
        """End and clear a run that is paused or over."""

        async def clear(request: gr.Request) -> Any:
            table = self._tables.get(session_of(request))
            # A click just before Run can arrive just after it.
            return gr.skip() if table and table.busy else await self._clear(request)

        listen(triggers, clear, None, self._outputs)

    def _connect_start(self) -> None:
        pickers = [pane.picker for pane in self._panes]
        enable_when_ready(self._site, self._start, pickers)
        inputs = {*self._shared, *(box for picker in pickers for box in picker.inputs)}
        stream = listen(
            [self._start.click], self._play, inputs, self._outputs, queue=True, postprocess=False
        )
        # If the stream itself fails, nothing else would unlock the page. The transcript stays.
        failed = [RunView("error", error_row=views.error_row(BUG)) for _ in self._panes]
        strips = self._strips(failed)
        script = f"() => {json.dumps(strips)}"
        stream.failure(
            None, None, self._outputs[: len(strips)], js=script, api_visibility="private"
        )

    def _connect(self, side: int, pane: Pane) -> None:
        def control(button: gr.Button, act: Callable[[Seat], None], go_on: bool = False) -> None:
            async def handle(values: Values, request: gr.Request) -> None:
                table = self._tables.get(session_of(request))
                if not (table and table.seats):
                    return
                seat = table.seats[side]
                try:
                    if go_on and seat.waiting:
                        await self._renew_player(seat, pane, values, request)
                    act(seat)
                except InputError as error:
                    seat.fail(str(error))

            inputs = {pane.picker.cards, *([self._temperature] if self._temperature else [])}
            listen([button.click], handle, inputs.union(pane.picker.inputs if go_on else ()))

        control(pane.pause, Seat.pause)
        control(pane.end, Seat.end)
        control(pane.resume, Seat.play, go_on=True)
        control(pane.step, lambda seat: seat.play(turns=1), go_on=True)

    async def _play(self, values: Values, request: gr.Request) -> AsyncIterator[list[str]]:
        session = session_of(request)
        self._drop(session)
        table = self._tables[session] = Table()
        try:
            with self._site.slot():
                yield self._without_runs("starting")
                posed, runs = await asyncio.to_thread(self._set_up, values, request)
                drawn_for, drawings = None, []
                async with aclosing(table.play(runs)) as reports:
                    async for shown in reports:
                        records = [view.record for view in shown if view.record]
                        if records != drawn_for:
                            drawn_for = records
                            drawings = await asyncio.to_thread(self._draw, records, posed.context)
                        yield [*self._strips(shown), *drawings]
            if table.cleared:
                yield self._without_runs()
        except InputError as error:
            yield self._without_runs("error", str(error))
        finally:
            if self._tables.get(session) is table:
                del self._tables[session]

    def _set_up(self, values: Values, request: gr.Request) -> tuple[Posed, list[Run]]:
        posed = self._pose(values, request)
        players = [self._player(pane, values, request) for pane in self._panes]
        return posed, [Run(*pair) for pair in zip(posed.episodes, players, strict=True)]

    def _player(self, pane: Pane, values: Values, request: gr.Request) -> Player:
        temperature = values[self._temperature] if self._temperature else DEFAULT_TEMPERATURE
        return pane.picker.player(values, temperature, request)

    async def _renew_player(
        self, seat: Seat, pane: Pane, values: Values, request: gr.Request
    ) -> None:
        """After a failure, take up a token, address or name that the visitor has put right."""
        if seat.view().phase != "error" or seat.run.player.name == SEARCH:
            return
        spare = await asyncio.to_thread(self._player, pane, values, request)
        if spare.name != seat.run.player.name and seat.run.episode.turns:
            await spare.close()
            raise InputError(f"This episode belongs to {seat.run.player.name}. End it first.")
        seat.run.player, spare = spare, seat.run.player
        await spare.close()

    async def _clear(self, request: gr.Request) -> list[str]:
        self._drop(session_of(request))
        return self._without_runs()

    def _drop(self, session: str) -> None:
        if table := self._tables.pop(session, None):
            table.clear()

    def _draw(self, records: Sequence[Record], context: Any) -> list[str]:
        figures = [draw(records, context) for draw in self._figures.values()]
        return [*map(views.transcript, records), *figures]

    def _without_runs(self, phase: views.Phase = "idle", error: str = "") -> list[str]:
        first = RunView(phase, error_row=error and views.error_row(error))
        shown = [first, *[RunView("idle" if error else phase)] * (len(self._panes) - 1)]
        figures = [figure.value or "" for figure in self._figures]
        if phase == "starting":
            figures = [figure and views.placeholder("Starting…", busy=True) for figure in figures]
        return [*self._strips(shown), *[""] * len(shown), *figures]

    def _strips(self, shown: Sequence[RunView]) -> list[str]:
        strips = (part for view in shown for part in (views.status_strip(view), view.error_row))
        return [self._encoded_switches(shown), *strips]

    def _encoded_switches(self, shown: Sequence[RunView]) -> str:
        return json.dumps(list(self._switches(shown).values()))

    def _switches(self, shown: Sequence[RunView]) -> dict[Any, dict[str, Any]]:
        any_busy = any(view.busy for view in shown)
        in_play = any(view.busy or (view.record and not view.over) for view in shown)
        visible = {self._start: not in_play}
        unlocked = dict.fromkeys(self._lockable, not any_busy)
        if self._reset:
            visible[self._reset] = any(view.busy or view.record for view in shown)
        for pane, view in zip(self._panes, shown, strict=True):
            visible |= pane.offered(view)
            # One side can be given a new token while the other plays on.
            unlocked |= dict.fromkeys(pane.picker.inputs, not view.busy)
            unlocked[pane.picker.cards] = not any_busy
        return {
            **{part: gr.update(visible=bool(on)) for part, on in visible.items()},
            **{part: gr.update(interactive=on) for part, on in unlocked.items()},
        }
