"""The listeners that start, pause, step and end a tab's runs.

They only change the visitor's `RunGroup`. A `RunDisplay` shows it.
"""

import asyncio
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import gradio as gr

from physix.episode.episode import Episode
from physix.errors import InputError
from physix.players.cards import SEARCH
from physix.players.player import Player
from physix.players.request import DEFAULT_TEMPERATURE
from physix.players.run import Run
from physix.ui.controls.picker import enable_when_ready
from physix.ui.controls.run_display import DrawFigure, RunDisplay
from physix.ui.controls.run_widgets import RunWidgets
from physix.ui.run_group import RunGroup
from physix.ui.runs import ControlledRun
from physix.ui.sessions import BUG, GONE, Session
from physix.ui.site import Site
from physix.ui.wiring import Values, in_browser

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Posed:
    """The episodes to play, one for each pane."""

    episodes: Sequence[Episode]
    context: Any = None
    """Passed on to the functions that draw the figures."""


class RunPanel:
    """Connects components that a tab has already placed. A `side` is an index into `panes`.

    Args:
        reason: Says why `start` is disabled.
        anchor: The id of the element to scroll to when a run starts or resumes.
        settings: The controls whose values `pose` reads.
        pose: Makes the episodes. It runs in a thread, and may raise `InputError`.
        shortcuts: Further start buttons, each with the settings that it overrides.

    `RunDisplay` describes the other arguments.
    """

    def __init__(
        self,
        site: Site,
        start: gr.Button,
        back: gr.Button,
        panes: Sequence[RunWidgets],
        *,
        reason: gr.HTML,
        anchor: str,
        settings: Sequence[Any],
        pose: Callable[[Session, Values], Posed],
        figures: Mapping[gr.HTML, DrawFigure],
        temperature: gr.Slider | None = None,
        reset: gr.Button | None = None,
        area: gr.Column | None = None,
        idle: gr.Column | None = None,
        shortcuts: Mapping[gr.Button, Values] = {},
    ) -> None:
        self._site = site
        self._panes = panes
        self._pose = pose
        self._temperature = temperature
        starts = [start, *shortcuts]
        self._display = RunDisplay(
            panes=panes,
            figures=figures,
            starts=starts,
            back=back,
            reset=reset,
            settings=settings,
            temperature=temperature,
            area=area,
            idle=idle,
        )
        pickers = [pane.picker for pane in panes]
        enable_when_ready(site, starts, reason, pickers)

        # Starting.
        inputs = list(settings)
        for side in range(len(panes)):
            inputs += self._player_controls(side)
        site.on([start.click], partial(self._start, {}), inputs)
        for button, overrides in shortcuts.items():
            site.on([button.click], partial(self._start, overrides), inputs)
            show_overrides = f"() => {json.dumps(list(overrides.values()))}"
            in_browser([button.click], show_overrides, outputs=list(overrides))
        play_buttons = starts + [pane.resume for pane in panes]
        in_browser([button.click for button in play_buttons], f"() => physix.showRun('{anchor}')")

        # Clearing, and bringing back.
        if settings:
            site.on_link.append(self._clear_for_link)
        self._on_group([back.click], RunGroup.bring_back)
        self._on_group([picker.cards.input for picker in pickers], _clear_if_over)
        if reset:
            self._on_group([reset.click], RunGroup.clear)

        # Each run's own buttons.
        for side, pane in enumerate(panes):
            self._on_run(side, pane.pause, ControlledRun.pause)
            self._on_run(side, pane.end, ControlledRun.end)
            self._on_run(side, pane.resume, ControlledRun.play, updates_player=True)
            self._on_run(side, pane.step, ControlledRun.step, updates_player=True)

    def group(self, visitor: Session) -> RunGroup:
        """The visitor's group for this panel. The first call makes it, and starts to show it."""
        if self not in visitor.work:
            group = RunGroup(len(self._panes))
            visitor.work[self] = group
            visitor.start(self._display.follow(visitor, group))
        return visitor.work[self]

    def _clear_for_link(self, visitor: Session) -> None:
        """A link's settings must not be shown above the run of another problem."""
        if self in visitor.work:
            self.group(visitor).clear()

    def _on_group(self, triggers: Sequence[Any], change: Callable[[RunGroup], None]) -> None:
        async def act(visitor: Session, *_: object) -> None:
            change(self.group(visitor))

        self._site.on(triggers, act)

    def _on_run(
        self,
        side: int,
        button: gr.Button,
        change: Callable[[ControlledRun], None],
        updates_player: bool = False,
    ) -> None:
        async def act(visitor: Session, values: Values, request: gr.Request) -> None:
            was_forgotten = self not in visitor.work
            group = self.group(visitor)
            if was_forgotten:
                group.refuse(side, GONE)
                return
            if not group.runs:
                return
            controlled = group.runs[side]
            try:
                if updates_player:
                    await self._update_player(controlled, side, values, request)
                change(controlled)
            except InputError as error:
                controlled.fail(str(error))

        inputs = self._player_controls(side) if updates_player else []
        self._site.on([button.click], act, inputs, trigger_mode="multiple")

    async def _start(
        self, overrides: Values, visitor: Session, values: Values, request: gr.Request
    ) -> None:
        group = self.group(visitor)
        await group.release_if_over()
        if not group.snapshot().in_play:
            group.prepare()
            visitor.start(self._set_up(visitor, group, {**values, **overrides}, request))

    async def _set_up(
        self, visitor: Session, group: RunGroup, values: Values, request: gr.Request
    ) -> None:
        players: list[Player] = []
        # A player's error is shown on its own side, and any other on the first.
        side = 0
        try:
            for side in range(len(self._panes)):
                players.append(await self._make_player(side, values, request))
            side = 0
            with self._site.slot():
                posed = await asyncio.to_thread(self._pose, visitor, values)
                runs = await asyncio.to_thread(_make_runs, posed.episodes, players)
        except Exception as error:
            if isinstance(error, InputError):
                group.refuse(side, str(error))
            else:
                log.exception("A run could not be set up")
                group.refuse(side, BUG)
            await asyncio.gather(*(player.close() for player in players))
            return
        controlled_runs = [ControlledRun(run, group.changed, self._site.slot) for run in runs]
        for side, controlled in enumerate(controlled_runs):
            controlled.player_choices = self._player_choices(side, values)
        group.begin(controlled_runs, posed.context)

    def _player_controls(self, side: int) -> list[Any]:
        controls = list(self._panes[side].picker.inputs)
        if self._temperature:
            controls.append(self._temperature)
        return controls

    def _player_choices(self, side: int, values: Values) -> list[object]:
        """All the values that the player of `side` is made from."""
        keys = [*self._player_controls(side), gr.OAuthToken]
        return [values[key] for key in keys]

    async def _make_player(self, side: int, values: Values, request: gr.Request) -> Player:
        picker = self._panes[side].picker
        temperature = values.get(self._temperature, DEFAULT_TEMPERATURE)
        return await asyncio.to_thread(picker.player, values, temperature, request)

    async def _update_player(
        self, controlled: ControlledRun, side: int, values: Values, request: gr.Request
    ) -> None:
        """Give a waiting run a new player, if its card, token or settings have changed."""
        choices = self._player_choices(side, values)
        if not controlled.waiting or controlled.player_choices == choices:
            return
        new_player = await self._make_player(side, values, request)
        old_player = controlled.run.player
        # The search is not replaced by another search, which would lose its progress.
        both_search = new_player.name == SEARCH and old_player.name == SEARCH
        # The run may also have been resumed or ended while the player was being made.
        if both_search or not controlled.waiting:
            await new_player.close()
            return
        controlled.run.hand_over(new_player)
        controlled.record = controlled.run.record
        controlled.player_choices = choices
        await old_player.close()


def _make_runs(episodes: Sequence[Episode], players: Sequence[Player]) -> list[Run]:
    return [Run(episode, player) for episode, player in zip(episodes, players, strict=True)]


def _clear_if_over(group: RunGroup) -> None:
    """A click on a card just before Run can arrive just after it, and must not end that run."""
    if not group.snapshot().in_play:
        group.clear()
