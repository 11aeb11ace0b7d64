"""The Your data tab: load a file, check what was read, find its law."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any

import gradio as gr

from physix.errors import InputError, PlayerError
from physix.lab import Finding, Inquiry
from physix.lab.measuring import Selection
from physix.players import DEFAULT_TEMPERATURE, SEARCH
from physix.resources import PRESETS
from physix.tables import MAX_BYTES, Format
from physix.ui import views
from physix.ui.driver import POLL_S
from physix.ui.picker import Picker, Values, enable_when_ready
from physix.ui.site import Site, html, in_browser, listen, session_of
from physix.ui.your_data.choices import Change, Choices
from physix.ui.your_data.desk import READERS, Desk, Desks
from physix.ui.your_data.uploads import take_upload
from physix.ui.your_data.views import data_view, finding_view, for_page, progress_view

EXAMPLES = {
    "Pendulum": "pendulum.txt",
    "Cooling tea": "cooling_tea.csv",
    "Ringing circuit": "ringing_circuit.csv",
    "Hares and foxes": "hares_and_foxes.csv",
}
INVITATION = (
    "Drop in the file that your instrument saved, or try an example. "
    "PhysiX shows what it read, and then finds the equation behind it."
)
PRIVACY = (
    f"CSV, text, logs, xlsx or xls, up to {MAX_BYTES // 10**6} MB. The file is deleted once read, "
    "and no model sees it unless you pick one."
)
# On a phone the result lies below the choices, which take a moment to appear.
_SHOW_RESULT = """() => {
  const show = () => document.querySelector("#your-data .px-main").scrollIntoView();
  if (matchMedia("(max-width: 860px)").matches) setTimeout(show, 800);
}"""

Updates = dict[Any, Any]


def your_data_tab(site: Site) -> None:
    _Tab(site)


class _Tab:
    def __init__(self, site: Site) -> None:
        self._site, self._desks = site, Desks()
        with gr.Row(elem_classes="px-layout"):
            with gr.Column(elem_classes="px-side"):
                self._add_sources()
                self._choices = Choices()
                self._add_picker()
            with gr.Column(elem_classes="px-main"):
                self._add_toolbar()
                self._result = html()
                self._data = html(views.placeholder(INVITATION))
        self._shown = [*self._choices.outputs, self._data, self._result]
        self._connect()
        enable_when_ready(site, self._find, [self._picker])
        site.on_leave.append(self._desks.drop)

    def _add_sources(self) -> None:
        self._upload = gr.File(
            label="Your file", show_label=False, height=104, elem_classes="px-upload"
        )
        html(f'<p class="px-note">{PRIVACY}</p>')
        with gr.Accordion("Paste a table", open=False, elem_classes="px-fold"):
            self._pasted = gr.Textbox(
                label="Table", show_label=False, lines=5, max_lines=10, elem_classes="px-typed",
                placeholder="t\tx\n0.0\t1.50\n0.1\t1.34",
            )  # fmt: skip
            self._read_pasted = gr.Button("Read this table", size="md")
        html("<h4>Simulated examples</h4>")
        with gr.Row(elem_classes="px-examples"):
            self._examples = {
                gr.Button(text, size="sm", min_width=0): f for text, f in EXAMPLES.items()
            }

    def _add_toolbar(self) -> None:
        with gr.Row(elem_classes="px-toolbar"):
            self._equation = gr.Textbox(
                label="Your own equation, to have its constants fitted",
                placeholder="Optional, like x'' = -k*x - b*x'",
                max_lines=1,
                elem_classes="px-typed",
            )
            with gr.Row(elem_classes="px-buttons"):
                self._find = gr.Button("Find the law", variant="primary")
                self._stop = gr.Button("Stop", variant="stop", visible=False)

    def _add_picker(self) -> None:
        with gr.Accordion("Let a language model search", open=False, elem_classes="px-fold"):
            html('<p class="px-note">A model is sent a sample of the data and its headers.</p>')
            self._picker = Picker(self._site, default=SEARCH)

    def _connect(self) -> None:
        reading = {"queue": True, "concurrency_limit": READERS, "concurrency_id": "reading"}
        busy = reading | {"show_progress": "minimal", "show_progress_on": self._data}
        # Unprocessed, since Gradio would leave a temporary file of its own behind.
        outputs = [*self._shown, self._upload]
        listen(
            [self._upload.upload],
            self._load_upload,
            self._upload,
            outputs,
            preprocess=False,
            **busy,
        )
        listen([self._read_pasted.click], self._load_pasted, self._pasted, self._shown, **busy)
        # Unprocessed, since Gradio checks a choice against lists that it forgets in a crowd.
        for triggers, change in self._choices.changes():
            listen(
                triggers, self._changing(change), set(self._choices.inputs), self._shown,
                preprocess=False, trigger_mode="always_last", **reading,
            )  # fmt: skip
        loaded = [
            listen([button.click], self._loading(name), None, [*self._shown, self._equation]).then
            for button, name in self._examples.items()
        ]
        inputs: set[Any] = {self._equation, *self._choices.ends, *self._picker.inputs}
        outputs = [*self._shown, self._find, self._stop]
        for trigger in (self._find.click, self._equation.submit, *loaded):
            trigger(
                self._search, inputs, outputs,
                api_visibility="private", concurrency_limit=None, show_progress="hidden",
            )  # fmt: skip
        in_browser([button.click for button in self._examples], _SHOW_RESULT)
        listen([self._stop.click], self._interrupt)

    async def _load_upload(self, file: object, request: gr.Request) -> Updates:
        try:
            shown = await self._load(*await asyncio.to_thread(take_upload, file), request)
        except InputError as error:
            shown = {self._result: _error(error)}
        return shown | {self._upload: None}

    async def _load_pasted(self, text: str, request: gr.Request) -> Updates:
        return await self._load((text or "").encode(errors="replace"), "The pasted table", request)

    def _loading(self, example: str) -> Any:
        async def load(request: gr.Request) -> Updates:
            data = (PRESETS / "examples" / example).read_bytes()
            return await self._load(data, f"{example} (simulated)", request) | {self._equation: ""}

        return load

    async def _load(self, data: bytes, name: str, request: gr.Request) -> Updates:
        desk = Desk(data, name)
        shown = await self._reread(desk, Format(), Selection())
        self._desks.put(session_of(request), desk)
        return shown

    def _changing(self, change: Change) -> Any:
        async def apply(values: Values, request: gr.Request) -> Any:
            try:
                desk = self._desk(request)
                async with desk.lock:
                    chosen = self._choices.format(values), change(desk, values)
                    if chosen == (desk.format, desk.selection):
                        return gr.skip()
                    return await self._reread(desk, *chosen)
            except InputError as error:
                return {self._result: _error(error)}

        return apply

    async def _reread(self, desk: Desk, format: Format, selection: Selection) -> Updates:
        desk.abandon()
        await asyncio.to_thread(desk.read, format, selection)
        view = await asyncio.to_thread(data_view, desk)
        return self._choices.show(desk) | {self._data: view, self._result: ""}

    def _desk(self, request: gr.Request) -> Desk:
        if desk := self._desks.get(session_of(request)):
            return desk
        raise InputError("There is no data here. Load a file, paste a table or try an example.")

    async def _search(self, values: Values, request: gr.Request) -> AsyncIterator[Updates]:
        try:
            desk = self._desk(request)
            # A window that was just typed may not have arrived by itself yet.
            async with desk.lock:
                selection = self._choices.window(desk, values)
                if selection != desk.selection:
                    yield await self._reread(desk, desk.format, selection)
            with self._site.slot():
                inquiry = await asyncio.to_thread(self._inquiry, desk, values, request)
                yield self._running(True)
                async with aclosing(_follow(desk, inquiry)) as markup:
                    async for view in markup:
                        yield {self._result: view}
        except (InputError, PlayerError) as error:
            yield {self._result: _error(error)}
        except Exception:
            yield self._running(False) | {self._result: ""}
            raise
        current = self._desks.get(session_of(request))
        yield self._running(bool(current and current.work))

    def _inquiry(self, desk: Desk, values: Values, request: gr.Request) -> Inquiry:
        if desk.measurements is None:
            raise InputError("There are no measurements yet. The message below says why.")
        if equation := (values[self._equation] or "").strip():
            return Inquiry.of_form(desk.measurements, equation)
        return Inquiry(desk.measurements, self._picker.player(values, DEFAULT_TEMPERATURE, request))

    def _running(self, running: bool) -> Updates:
        return {self._find: gr.update(visible=not running), self._stop: gr.update(visible=running)}

    async def _interrupt(self, request: gr.Request) -> None:
        desk = self._desks.get(session_of(request))
        if desk and desk.work:
            desk.work.cancel()


async def _follow(desk: Desk, inquiry: Inquiry) -> AsyncGenerator[str, None]:
    """Progress, then the finding. Ends in silence if the desk moves on to something else."""
    desk.abandon()
    work = desk.work = asyncio.create_task(inquiry.conclude())
    try:
        while not work.done():
            yield progress_view(inquiry.activity, inquiry.turns)
            await asyncio.wait([work], timeout=POLL_S)
        if desk.work is not work:
            return
        if work.cancelled() and not any(turn.law for turn in inquiry.turns):
            yield views.notice("No law had been found yet.", title="Stopped")
            return
        finding: Finding = await inquiry.so_far(stopped=True) if work.cancelled() else work.result()
        view = await asyncio.to_thread(finding_view, finding)
        if desk.work is work:
            yield view
    finally:
        work.cancel()
        if desk.work is work:
            desk.work = None


def _error(error: Exception) -> str:
    return views.error_row(for_page(error.args[0]))
