"""The Your data tab: load files, check what was read, find their law."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import gradio as gr

from physix.errors import InputError, PlayerError
from physix.lab import Finding, Inquiry
from physix.lab.measuring import Selection
from physix.players.cards import SEARCH
from physix.players.player import Player, writing_of
from physix.players.sampling import DEFAULT_TEMPERATURE
from physix.plots.measured import export_files
from physix.tables import MAX_BYTES, Format
from physix.ui import views, visitors
from physix.ui.driver import POLL_S
from physix.ui.picker import Picker, enable_when_ready
from physix.ui.site import Site, Values, html, in_browser
from physix.ui.visitors import Visitor
from physix.ui.your_data.asking import Asking
from physix.ui.your_data.choices import Choices
from physix.ui.your_data.desk import Desk
from physix.ui.your_data.examples import EXAMPLES, Example
from physix.ui.your_data.file_view import file_view
from physix.ui.your_data.finding_view import finding_view, progress_view
from physix.ui.your_data.folded import FIT_OPTIONS, for_page, is_named_in
from physix.ui.your_data.uploads import take_uploads

INVITATION = (
    "Drop in the file that your instrument saved, or try an example. "
    "PhysiX shows what it read, and then finds the equation behind it."
)
PRIVACY = (
    f"CSV, text, logs, Excel, ODS, JSON or MATLAB, up to {MAX_BYTES // 10**6} MB. Several files "
    "are runs of one system. They stay in memory only, and no model sees them unless you pick one."
)
NO_DATA = "There is no data here. Load a file, paste a table or try an example."
DESK = "desk"

Change = Callable[[Desk, Selection], Selection]


def your_data_tab(site: Site) -> None:
    _Tab(site)


class _Tab:
    def __init__(self, site: Site) -> None:
        self._site = site
        with gr.Row(elem_classes="px-layout"):
            with gr.Column(elem_classes="px-side"):
                self._add_sources()
                self._choices = Choices()
                self._add_picker()
            with gr.Column(elem_classes="px-main"):
                self._add_toolbar()
                self._error = html()
                self._result = html(elem_id="finding")
                self._data = html(views.placeholder(INVITATION), elem_id="file-read")
        self._connect()

    def _add_sources(self) -> None:
        with gr.Column(min_width=0, elem_classes="px-sources"):
            self._upload = gr.File(
                label="Your file",
                file_count="multiple",
                show_label=False,
                height=104,
                elem_classes="px-upload",
            )
            html(f'<p class="px-note">{PRIVACY}</p>')
            with gr.Accordion("Paste a table", open=False, elem_classes="px-fold"):
                self._pasted = gr.Textbox(
                    label="Table", show_label=False, lines=5, max_lines=10,
                    elem_classes="px-typed", placeholder="t\tx\n0.0\t1.50\n0.1\t1.34",
                )  # fmt: skip
                self._read_pasted = gr.Button("Read this table", size="md")
            html("<h4>Simulated examples</h4>")
            with gr.Row(elem_classes="px-examples"):
                self._examples = {
                    gr.Button(text, size="sm", min_width=0): example
                    for text, example in EXAMPLES.items()
                }

    def _add_picker(self) -> None:
        with gr.Accordion("Let a language model search", open=False, elem_classes="px-fold"):
            html(
                '<p class="px-note">It is sent a sample of the data and its headers. '
                "Its forms join those of the search, and the data decides among them.</p>"
            )
            self._picker = Picker(self._site, default=SEARCH)

    def _add_toolbar(self) -> None:
        with gr.Row(elem_classes="px-toolbar"):
            self._asking = Asking()
            with gr.Row(elem_classes="px-buttons"):
                self._find = gr.Button("Find the law", variant="primary")
                self._stop = gr.Button("Stop", variant="stop", visible=False)
        self._asking.add_options(self._choices.uncertainties)

    def _connect(self) -> None:
        site, choices, asking = self._site, self._choices, self._asking
        site.keep(self._pasted, *asking.boxes.values())
        enable_when_ready(site, self._find, [self._picker], unless=asking.equation)

        # Unprocessed: Gradio would leave a copy of an upload behind, and would check a choice
        # against lists that it has not seen.
        on = partial(site.on, preprocess=False, trigger_mode="multiple")
        on([self._upload.upload], self._load_upload, [self._upload])
        on([self._read_pasted.click], self._load_pasted, [self._pasted])
        for button, example in self._examples.items():
            typed = asking.filled_with(example.typed)
            in_browser([button.click], f"() => {json.dumps([*typed.values()])}", None, [*typed])
            on([button.click], partial(self._try, example), self._picker.inputs)
        on(choices.triggers, partial(self._choose, _as_chosen), choices.inputs)
        on([choices.suggested.click], partial(self._choose, _suggested), choices.inputs)
        on([choices.whole.click], partial(self._choose, _whole), choices.inputs)
        asked = [self._find.click, *(box.submit for box in asking.texts)]
        on(asked, self._ask, [*choices.inputs, *asking.boxes.values(), *self._picker.inputs])
        on([self._stop.click], self._interrupt)

        loaded = [self._upload.upload, self._read_pasted.click]
        in_browser(loaded, "() => physix.bringUp('file-read')")
        # What an example typed is of no use for a visitor's own file.
        theirs = json.dumps([text for each in EXAMPLES.values() for text in each.typed.values()])
        cleared = f"(...texts) => texts.map((text) => ({theirs}.includes(text) ? '' : text))"
        in_browser(loaded, cleared, asking.texts, asking.texts)
        tried = [button.click for button in self._examples]
        in_browser([*asked, *tried], "() => physix.bringUp('finding')")

    async def _load_upload(self, visitor: Visitor, values: Values, _: gr.Request) -> None:
        visitor.show({self._upload: None})
        try:
            await self._load(visitor, await asyncio.to_thread(take_uploads, values[self._upload]))
        except InputError as error:
            self._refuse(visitor, error)

    async def _load_pasted(self, visitor: Visitor, values: Values, _: gr.Request) -> None:
        text = str(values[self._pasted] or "")
        await self._load(visitor, [(text.encode(errors="replace"), "The pasted table")])

    async def _try(
        self, example: Example, visitor: Visitor, values: Values, request: gr.Request
    ) -> None:
        typed = self._asking.filled_with(example.typed)
        desk = await self._load(visitor, [example.read()])
        self._begin(visitor, desk, {**values, **typed}, request)

    async def _load(self, visitor: Visitor, files: Sequence[tuple[bytes, str]]) -> Desk:
        if DESK in visitor.work:
            visitor.work[DESK].abandon()
        desk = visitor.work[DESK] = Desk(files)
        visitor.show({self._data: views.placeholder("Reading…", busy=True), self._result: ""})
        async with desk.lock:
            await self._read(visitor, desk, Format(), Selection(), {})
        return desk

    async def _choose(
        self, change: Change, visitor: Visitor, values: Values, _: gr.Request
    ) -> None:
        try:
            await self._take_up(visitor, _desk_of(visitor), values, change)
            visitor.show({self._choices.refusal: ""})
        except InputError as error:
            visitor.show({self._choices.refusal: views.notice(for_page(error.args[0]), "bad")})

    async def _take_up(self, visitor: Visitor, desk: Desk, values: Values, change: Change) -> None:
        async with desk.lock:
            format, selection = self._choices.chosen(desk, values)
            selection = change(desk, selection)
            if (format, selection) != (desk.format, desk.selection):
                held = self._choices.held(desk).items()
                untouched = {box: value for box, value in held if value == values[box]}
                await self._read(visitor, desk, format, selection, untouched)

    async def _read(
        self, visitor: Visitor, desk: Desk, format: Format, selection: Selection, untouched: Values
    ) -> None:
        desk.abandon()
        await asyncio.to_thread(desk.read, format, selection)
        view = await asyncio.to_thread(file_view, desk)
        if visitor.work.get(DESK) is desk:
            shown = {self._data: view, self._result: "", self._error: ""}
            visitor.show(
                {**self._choices.show(desk, untouched), **shown, **self._buttons(running=False)}
            )

    async def _ask(self, visitor: Visitor, values: Values, request: gr.Request) -> None:
        try:
            desk = _desk_of(visitor)
            # What was just typed may not have arrived by itself yet.
            await self._take_up(visitor, desk, values, _as_chosen)
            if desk.measurements is None:
                raise InputError(desk.error)
            self._choices.check_complete(desk, values)
            self._begin(visitor, desk, values, request)
        except InputError as error:
            self._refuse(visitor, error)

    def _begin(self, visitor: Visitor, desk: Desk, values: Values, request: gr.Request) -> None:
        if visitor.work.get(DESK) is desk and not desk.search:
            desk.stop.clear()
            desk.search = visitor.start(self._search(visitor, desk, values, request))

    async def _search(
        self, visitor: Visitor, desk: Desk, values: Values, request: gr.Request
    ) -> None:
        """Cancelled once the desk moves on, when another search may already be on show."""
        visitor.show({self._error: "", **self._buttons(running=True)})
        try:
            with self._site.slot():
                inquiry, player = await asyncio.to_thread(self._inquiry, desk, values, request)
                finding = await self._follow(visitor, desk.stop, inquiry, player)
                await self._present(visitor, finding)
        except (InputError, PlayerError) as error:
            self._refuse(visitor, error)
        finally:
            if desk.search is asyncio.current_task():
                desk.search = None
                visitor.show(self._buttons(running=False))

    def _inquiry(
        self, desk: Desk, values: Values, request: gr.Request
    ) -> tuple[Inquiry, Player | None]:
        assert desk.measurements
        question, player = self._asking.question(values), None
        if not question.equation:
            player = self._picker.player(values, DEFAULT_TEMPERATURE, request)
        return Inquiry(desk.measurements, player, question=question), player

    async def _follow(
        self, visitor: Visitor, stop: asyncio.Event, inquiry: Inquiry, player: Player | None
    ) -> Finding | None:
        work, shown = asyncio.create_task(inquiry.conclude()), ""
        # Tokens are not spent on a visitor who has left. The search may as well finish.
        spends = player is not None and player.name != SEARCH
        try:
            while not (work.done() or stop.is_set()):
                writing = writing_of(player) if player and player.activity else None
                if shown != (shown := progress_view(inquiry.activity, inquiry.turns, writing)):
                    visitor.show({self._result: shown})
                if spends and writing is not None and visitor.away_s > visitors.GRACE_S:
                    break
                await asyncio.wait([work], timeout=POLL_S)
            if work.done():
                return work.result()
        except Exception:
            visitor.show({self._result: ""})
            raise
        finally:
            work.cancel()
        return await inquiry.so_far(stopped=True) if any(t.law for t in inquiry.turns) else None

    async def _present(self, visitor: Visitor, finding: Finding | None) -> None:
        """The law first, since the downloads take a figure and a fit for each run."""
        if finding is None:
            visitor.show(
                {self._result: views.notice("No law had been found yet.", title="Stopped")}
            )
            return
        visitor.show({self._result: await asyncio.to_thread(finding_view, finding, {})})
        files = await asyncio.to_thread(export_files, finding)
        visitor.show({self._result: await asyncio.to_thread(finding_view, finding, files)})

    async def _interrupt(self, visitor: Visitor, *_: object) -> None:
        if desk := visitor.work.get(DESK):
            desk.stop.set()
        else:
            visitor.show({self._result: "", **self._buttons(running=False)})
            self._refuse(visitor, InputError(visitors.GONE))

    def _refuse(self, visitor: Visitor, error: Exception) -> None:
        visitor.show({self._error: views.error_row(for_page(error.args[0]))})
        if is_named_in(error.args[0], FIT_OPTIONS):
            visitor.show({self._asking.fold: gr.update(open=True)})

    def _buttons(self, running: bool) -> dict[Any, Any]:
        return {self._find: gr.update(visible=not running), self._stop: gr.update(visible=running)}


def _desk_of(visitor: Visitor) -> Desk:
    if desk := visitor.work.get(DESK):
        return desk
    raise InputError(NO_DATA)


def _as_chosen(_: Desk, selection: Selection) -> Selection:
    return selection


def _suggested(desk: Desk, selection: Selection) -> Selection:
    window = desk.measurements and desk.measurements.suggested
    start, end = (window.start, window.end) if window else (None, None)
    return replace(selection, start=start, end=end, whole=False)


def _whole(_: Desk, selection: Selection) -> Selection:
    return replace(selection, start=None, end=None, whole=True)
