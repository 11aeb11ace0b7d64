"""Finds the law of a visitor's files in a background task, and shows its progress and result.

A visitor has at most one such task, kept in `LoadedFiles.search`. The last finding is kept too, so
that another field only ranks it again, and a named law is shown beside it.
"""

import asyncio
from dataclasses import replace
from typing import NamedTuple

import gradio as gr

from physix.errors import InputError, PlayerError
from physix.lab.discover_options import FIT, Options
from physix.lab.finding import Finding
from physix.lab.measuring.measurements import Measurements
from physix.lab.measuring.reading import measure
from physix.lab.pipeline import Progress, best_so_far, find_law
from physix.lab.revising import Beside, beside, reranked
from physix.lab.typed.formula import is_formula
from physix.players.cards import SEARCH
from physix.players.player import Player, writing_of
from physix.players.request import DEFAULT_TEMPERATURE
from physix.plots.report import export_files
from physix.ui import sessions, views
from physix.ui.loaded_files import LoadedFiles
from physix.ui.runs import POLL_S
from physix.ui.sessions import Session
from physix.ui.site import Site
from physix.ui.tabs.your_data.examples import Example
from physix.ui.tabs.your_data.layout import Layout
from physix.ui.tabs.your_data.loading import Loader, current_files, require_files
from physix.ui.views.notes import for_page, related_labels
from physix.ui.wiring import Values

STOPPING = "Stopping, and checking the best law so far"


class _Query(NamedTuple):
    """The arguments of `find_law`."""

    measurements: Measurements
    options: Options
    player: Player | None
    """None where no model takes part."""


class Searcher:
    """Its public methods are listeners. One serves all visitors."""

    def __init__(self, site: Site, layout: Layout, loader: Loader) -> None:
        self._site = site
        self._layout = layout
        self._loader = loader

    async def find(self, visitor: Session, values: Values, request: gr.Request) -> None:
        try:
            loaded = require_files(visitor)
            # The event of an option that was just typed may not have arrived yet.
            await self._loader.apply_choices(visitor, loaded, values)
            if loaded.error:
                # A file with no time column fails to read, but a formula needs no time.
                equation = values[self._layout.fit_options.equation] or ""
                if not (loaded.document and is_formula(equation)):
                    raise loaded.error
            self._layout.file_options.check_complete(loaded, values)
            self._start_search(visitor, loaded, values, request)
        except InputError as error:
            self._show_error(visitor, error)

    async def try_example(
        self, example: Example, visitor: Session, values: Values, request: gr.Request
    ) -> None:
        filled = self._layout.fit_options.filled_with(example.typed)
        loaded = await self._loader.load(visitor, [example.read()])
        self._start_search(visitor, loaded, {**values, **filled}, request)

    async def fit_named_law(self, visitor: Session, values: Values, request: gr.Request) -> None:
        law_list = self._layout.fit_options.law
        # Emptied, so that Find the law does not go on fitting this one.
        visitor.show({law_list: None})
        if not values[law_list]:
            return
        loaded = current_files(visitor)
        if loaded:
            loaded.cancel_search()
        await self.find(visitor, values, request)

    async def change_field(self, visitor: Session, values: Values, _: gr.Request) -> None:
        """Rank the last finding again. A search that is running uses the field when it ends."""
        loaded = current_files(visitor)
        if not loaded:
            return
        loaded.field = values[self._layout.fit_options.field] or None
        if loaded.finding and not loaded.search and loaded.finding.options.field != loaded.field:
            loaded.search = visitor.start(self._rerank(visitor, loaded))

    async def stop(self, visitor: Session, *_: object) -> None:
        loaded = current_files(visitor)
        if loaded:
            loaded.stop.set()
            return
        visitor.show({self._layout.result: "", **self._layout.buttons(running=False)})
        self._show_error(visitor, InputError(sessions.GONE))

    def _start_search(
        self, visitor: Session, loaded: LoadedFiles, values: Values, request: gr.Request
    ) -> None:
        if current_files(visitor) is loaded and not loaded.search:
            loaded.stop.clear()
            loaded.search = visitor.start(self._search(visitor, loaded, values, request))

    async def _search(
        self, visitor: Session, loaded: LoadedFiles, values: Values, request: gr.Request
    ) -> None:
        layout = self._layout
        visitor.show({layout.error: "", layout.result: "", **layout.buttons(running=True)})
        try:
            with self._site.slot():
                query = await asyncio.to_thread(self._read_query, loaded, values, request)
                await self._answer(visitor, loaded, query)
        except (InputError, PlayerError) as error:
            self._show_error(visitor, error)
        except Exception:
            visitor.show({layout.result: ""})
            raise
        finally:
            # If this search was cancelled, the buttons may already belong to another.
            if loaded.search is asyncio.current_task():
                loaded.search = None
                visitor.show(layout.buttons(running=False))

    async def _rerank(self, visitor: Session, loaded: LoadedFiles) -> None:
        try:
            await self._show_for_latest_field(visitor, loaded)
        finally:
            if loaded.search is asyncio.current_task():
                loaded.search = None

    def _read_query(self, loaded: LoadedFiles, values: Values, request: gr.Request) -> _Query:
        assert loaded.document
        options = replace(loaded.options, **self._layout.fit_options.typed(values))
        measurements = loaded.measurements
        # These options may name columns that the first reading did not pick.
        may_name_columns = options.equation or options.known or options.group or options.law
        if may_name_columns or not measurements:
            measurements = measure(loaded.document, options)
        if options.equation or options.law:
            return _Query(measurements, options, player=None)
        player = self._layout.picker.player(values, DEFAULT_TEMPERATURE, request)
        return _Query(measurements, options, None if player.name == SEARCH else player)

    async def _answer(self, visitor: Session, loaded: LoadedFiles, query: _Query) -> None:
        options = query.options
        if loaded.error:  # The file has no time, so show how it was read for the formula.
            view = await asyncio.to_thread(views.file_view, loaded, query.measurements)
            visitor.show({self._layout.file_view: view})
        loaded.field = options.field
        if options.law and loaded.finding and not options.per_run:
            pair = await asyncio.to_thread(beside, loaded.finding, options)
            await self._show_finding(visitor, pair.picked, pair)
            return

        loaded.finding = None
        finding = await self._find_with_progress(visitor, query, loaded.stop)
        if finding is None:
            notice = views.notice("No law had been found yet.", title="Stopped")
            visitor.show({self._layout.result: notice})
        elif finding.was_asked:  # The visitor gave the law, so there is nothing to rank again.
            await self._show_finding(visitor, finding)
        else:
            loaded.finding = finding
            await self._show_for_latest_field(visitor, loaded)

    async def _find_with_progress(
        self, visitor: Session, query: _Query, stop: asyncio.Event
    ) -> Finding | None:
        """Run `find_law` and poll its progress. If stopped, give the best law so far, if any."""
        measurements, options, player = query
        progress = Progress()
        shown = ""
        task = asyncio.create_task(find_law(measurements, options, player, progress))
        try:
            while not (task.done() or stop.is_set()):
                writing = writing_of(player) if player and player.activity else None
                view = views.progress_view(
                    progress.activity, progress.turns, writing, progress.first
                )
                if view != shown:
                    shown = view
                    visitor.show({self._layout.result: view})
                # Spend no tokens on a visitor who has left. A search with no model may finish.
                if writing is not None and visitor.away_s > sessions.GRACE_S:
                    break
                await asyncio.wait([task], timeout=POLL_S)
            if task.done():
                return task.result()
        finally:
            task.cancel()
        view = views.progress_view(STOPPING, progress.turns, None, progress.first)
        visitor.show({self._layout.result: view})
        return await best_so_far(measurements, options, progress)

    async def _show_for_latest_field(self, visitor: Session, loaded: LoadedFiles) -> None:
        """Rank and show `loaded.finding`, and do so again if the field changes meanwhile."""
        shown: Finding | None = None
        while loaded.finding:
            is_for_field = loaded.finding.options.field == loaded.field
            if is_for_field and loaded.finding is shown:
                return
            if not is_for_field:
                loaded.finding = await asyncio.to_thread(reranked, loaded.finding, loaded.field)
            shown = loaded.finding
            await self._show_finding(visitor, shown)

    async def _show_finding(
        self, visitor: Session, finding: Finding, pair: Beside | None = None
    ) -> None:
        """Show the law at once, and again with its downloads, which are slow to make."""
        view = await asyncio.to_thread(views.finding_view, finding, {}, pair)
        visitor.show({self._layout.result: view})
        files = await asyncio.to_thread(export_files, finding)
        view = await asyncio.to_thread(views.finding_view, finding, files, pair)
        visitor.show({self._layout.result: view})

    def _show_error(self, visitor: Session, error: InputError | PlayerError) -> None:
        layout = self._layout
        if not isinstance(error, InputError):
            error = InputError(str(error))
        # The result is cleared, since an earlier law would be taken for the answer.
        visitor.show({layout.error: views.error_row(for_page(error)), layout.result: ""})
        if related_labels(error, FIT):
            visitor.show({layout.fit_options.fold: gr.update(open=True)})
