"""The Your data tab: load files, choose what to fit, and show the finding."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import gradio as gr

from physix.errors import InputError, PlayerError
from physix.files import PRESETS
from physix.lab.finding import Finding
from physix.lab.measuring.measurements import Measurements
from physix.lab.measuring.reading import measure
from physix.lab.options import FIT, Options
from physix.lab.pipeline import Progress, best_so_far, find_law
from physix.lab.revising import Beside, beside, reranked
from physix.lab.typed.formula import is_formula
from physix.players.cards import SEARCH
from physix.players.player import Player, writing_of
from physix.players.request import DEFAULT_TEMPERATURE
from physix.plots.report import export_files
from physix.tables.sheet import MAX_BYTES
from physix.ui import sessions, views
from physix.ui.api.serving import take_uploads
from physix.ui.controls.advice import training_warning
from physix.ui.controls.file_options import FileOptions
from physix.ui.controls.fit_options import FitOptions
from physix.ui.controls.picker import Picker, enable_when_ready
from physix.ui.loaded_files import LoadedFiles
from physix.ui.runs import POLL_S
from physix.ui.sessions import Session
from physix.ui.site import Site, Values, html, in_browser
from physix.ui.views import concerns, for_page
from physix.wording import quoted


@dataclass(frozen=True)
class Example:
    """A simulated file to try the tab with. presets/examples/generate.py writes them."""

    file: str
    typed: Mapping[str, str] = field(default_factory=dict)
    """Options, for one that the search alone cannot answer."""

    def read(self) -> tuple[bytes, str]:
        return (PRESETS / "examples" / self.file).read_bytes(), f"{self.file} (simulated)"


EXAMPLES = {
    "Pendulum": Example("pendulum.txt"),
    "Cooling tea": Example("cooling_tea.csv"),
    "Ringing circuit": Example("ringing_circuit.csv"),
    "Hares and foxes": Example("hares_and_foxes.csv"),
    "Driven motor": Example("driven_motor.csv"),
    "Outbreak": Example(
        "outbreak.csv", {"equation": "S' = -b*S*I; I' = b*S*I - g*I", "derive": "R0 = b*S/g"}
    ),
}
_TYPED_BY_EXAMPLES = [text for each in EXAMPLES.values() for text in each.typed.values()]

INVITATION = (
    "Drop in the file that your instrument saved, or try an example. "
    "PhysiX shows what it read, and then finds the equation behind it."
)
PRIVACY = (
    f"CSV, text, logs, Excel, ODS, JSON or MATLAB, up to {MAX_BYTES // 10**6} MB. Several files "
    "are runs of one system. They stay in memory only, and no model sees them unless you pick one."
)
NO_DATA = "There is no data here. Load a file, paste a table or try an example."
STILL_TYPED = "Your equation {} will be fitted to this file too. Clear its box to search instead."
LOADED = "loaded"

Change = Callable[[LoadedFiles, Options], Options]


def your_data_tab(site: Site) -> None:
    _Tab(site)


class _Tab:
    def __init__(self, site: Site) -> None:
        self._site = site
        with gr.Row(elem_classes="px-layout"):
            with gr.Column(elem_classes="px-side"):
                self._add_sources()
                self._choices = FileOptions()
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
            training_warning(self._site, [self._picker], None)

    def _add_toolbar(self) -> None:
        with gr.Row(elem_classes="px-toolbar"):
            self._fit_options = FitOptions()
            with gr.Row(elem_classes="px-buttons"):
                self._find = gr.Button("Find the law", variant="primary")
                self._stop = gr.Button("Stop", variant="stop", visible=False)
        self._reason = html()
        self._fit_options.add_options(self._choices.uncertainties)

    def _connect(self) -> None:
        site, choices, asking = self._site, self._choices, self._fit_options
        site.keep(self._pasted, *asking.boxes.values())
        enable_when_ready(site, [self._find], self._reason, [self._picker], unless=asking.equation)

        # Unprocessed: Gradio would leave a copy of an upload behind, and would check a choice
        # against lists that it has not seen.
        on = partial(site.on, preprocess=False, trigger_mode="multiple")
        on([self._upload.upload], self._load_upload, [self._upload, asking.equation])
        on([self._read_pasted.click], self._load_pasted, [self._pasted, asking.equation])
        for button, example in self._examples.items():
            typed = asking.filled_with(example.typed)
            in_browser([button.click], f"() => {json.dumps([*typed.values()])}", None, [*typed])
            on([button.click], partial(self._try, example), self._picker.inputs)
        on(choices.triggers, partial(self._choose, _as_chosen), choices.inputs)
        on([choices.suggested.click], partial(self._choose, _suggested), choices.inputs)
        on([choices.whole.click], partial(self._choose, _whole), choices.inputs)
        asked = [self._find.click, *(box.submit for box in asking.texts)]
        given = [*choices.inputs, *asking.boxes.values(), *self._picker.inputs]
        on(asked, self._ask, given)
        on([asking.law.input], self._ask_for_law, [*given, asking.law])
        on([asking.field.input], self._rerank, [*asking.boxes.values()])
        on([self._stop.click], self._interrupt)

        loaded = [self._upload.upload, self._read_pasted.click]
        in_browser(loaded, "() => physix.bringUp('file-read')")
        # What an example typed is of no use for a visitor's own file.
        theirs = json.dumps(_TYPED_BY_EXAMPLES)
        cleared = f"(...texts) => texts.map((text) => ({theirs}.includes(text) ? '' : text))"
        in_browser(loaded, cleared, asking.texts, asking.texts)
        tried = [button.click for button in self._examples]
        in_browser([*asked, *tried, asking.law.input], "() => physix.bringUp('finding')")

    async def _load_upload(self, visitor: Session, values: Values, _: gr.Request) -> None:
        visitor.show({self._upload: None})
        try:
            await self._load(visitor, await asyncio.to_thread(take_uploads, values[self._upload]))
            self._recall_equation(visitor, values)
        except InputError as error:
            visitor.show({self._error: views.error_row(for_page(error))})

    async def _load_pasted(self, visitor: Session, values: Values, _: gr.Request) -> None:
        if not (text := str(values[self._pasted] or "")).strip():
            visitor.show({self._error: views.error_row("Paste a table into the box first.")})
            return
        await self._load(visitor, [(text.encode(errors="replace"), "The pasted table")])
        self._recall_equation(visitor, values)

    def _recall_equation(self, visitor: Session, values: Values) -> None:
        """It stays in its box, since one form is often fitted to file after file."""
        typed = str(values[self._fit_options.equation] or "").strip()
        if typed and typed not in _TYPED_BY_EXAMPLES:
            visitor.show({self._result: views.notice(STILL_TYPED.format(quoted(typed, 80)))})

    async def _try(
        self, example: Example, visitor: Session, values: Values, request: gr.Request
    ) -> None:
        typed = self._fit_options.filled_with(example.typed)
        loaded = await self._load(visitor, [example.read()])
        self._begin(visitor, loaded, {**values, **typed}, request)

    async def _load(self, visitor: Session, files: Sequence[tuple[bytes, str]]) -> LoadedFiles:
        if LOADED in visitor.work:
            visitor.work[LOADED].abandon()
        loaded = visitor.work[LOADED] = LoadedFiles(files)
        visitor.show({self._data: views.placeholder("Reading…", busy=True), self._result: ""})
        async with loaded.lock:
            await self._read(visitor, loaded, Options(), {})
        return loaded

    async def _choose(
        self, change: Change, visitor: Session, values: Values, _: gr.Request
    ) -> None:
        try:
            await self._take_up(visitor, _loaded_by(visitor), values, change)
            visitor.show({self._choices.refusal: ""})
        except InputError as error:
            visitor.show({self._choices.refusal: views.notice(for_page(error), "bad")})

    async def _take_up(
        self, visitor: Session, loaded: LoadedFiles, values: Values, change: Change
    ) -> None:
        async with loaded.lock:
            options = change(loaded, self._choices.chosen(loaded, values))
            if options != loaded.options:
                held = self._choices.held(loaded).items()
                untouched = {box: value for box, value in held if value == values[box]}
                await self._read(visitor, loaded, options, untouched)

    async def _read(
        self, visitor: Session, loaded: LoadedFiles, options: Options, untouched: Values
    ) -> None:
        loaded.abandon()
        await asyncio.to_thread(loaded.read, options)
        view = await asyncio.to_thread(views.file_view, loaded)
        if visitor.work.get(LOADED) is loaded:
            shown = {self._data: view, self._result: "", self._error: ""}
            visitor.show(
                {**self._choices.show(loaded, untouched), **shown, **self._buttons(running=False)}
            )

    async def _ask(self, visitor: Session, values: Values, request: gr.Request) -> None:
        try:
            loaded = _loaded_by(visitor)
            # What was just typed may not have arrived by itself yet.
            await self._take_up(visitor, loaded, values, _as_chosen)
            # A formula may be of a column that is no time, in a file that has none.
            if loaded.error and not (
                loaded.document and is_formula(values[self._fit_options.equation] or "")
            ):
                raise loaded.error
            self._choices.check_complete(loaded, values)
            self._begin(visitor, loaded, values, request)
        except InputError as error:
            self._refuse(visitor, error)

    async def _ask_for_law(self, visitor: Session, values: Values, request: gr.Request) -> None:
        """The list is emptied, so that Find the law does not go on fitting this one."""
        visitor.show({self._fit_options.law: None})
        if values[self._fit_options.law]:
            if loaded := visitor.work.get(LOADED):
                loaded.abandon()
            await self._ask(visitor, values, request)

    async def _rerank(self, visitor: Session, values: Values, _: gr.Request) -> None:
        """A search that is still running takes the field up when it ends."""
        loaded = visitor.work.get(LOADED)
        if not loaded:
            return
        loaded.field = values[self._fit_options.field] or None
        if loaded.finding and not loaded.search and loaded.finding.options.field != loaded.field:
            loaded.search = visitor.start(self._show_reranked(visitor, loaded))

    async def _show_reranked(self, visitor: Session, loaded: LoadedFiles) -> None:
        try:
            await self._present_under_field(visitor, loaded)
        finally:
            if loaded.search is asyncio.current_task():
                loaded.search = None

    async def _present_under_field(self, visitor: Session, loaded: LoadedFiles) -> None:
        """Goes on until the finding on show is for the field that was chosen last."""
        shown = None
        while loaded.finding and (
            loaded.finding is not shown or shown.options.field != loaded.field
        ):
            if loaded.finding.options.field != loaded.field:
                loaded.finding = await asyncio.to_thread(reranked, loaded.finding, loaded.field)
            shown = loaded.finding
            await self._present(visitor, shown)

    def _begin(
        self, visitor: Session, loaded: LoadedFiles, values: Values, request: gr.Request
    ) -> None:
        if visitor.work.get(LOADED) is loaded and not loaded.search:
            loaded.stop.clear()
            loaded.search = visitor.start(self._search(visitor, loaded, values, request))

    async def _search(
        self, visitor: Session, loaded: LoadedFiles, values: Values, request: gr.Request
    ) -> None:
        """Cancelled once the visitor moves on, when another search may already be on show."""
        visitor.show({self._error: "", self._result: "", **self._buttons(running=True)})
        try:
            with self._site.slot():
                asked = await asyncio.to_thread(self._asked, loaded, values, request)
                await self._answer(visitor, loaded, *asked)
        except (InputError, PlayerError) as error:
            self._refuse(visitor, error)
        except Exception:
            visitor.show({self._result: ""})
            raise
        finally:
            if loaded.search is asyncio.current_task():
                loaded.search = None
                visitor.show(self._buttons(running=False))

    async def _answer(
        self,
        visitor: Session,
        loaded: LoadedFiles,
        read: Measurements,
        options: Options,
        player: Player | None,
    ) -> None:
        if loaded.error:  # The file has no time, and the formula needs none.
            visitor.show({self._data: await asyncio.to_thread(views.file_view, loaded, read)})
        loaded.field = options.field
        if options.law and loaded.finding and not options.per_run:
            pair = await asyncio.to_thread(beside, loaded.finding, options)
            await self._present(visitor, pair.picked, pair)
            return
        loaded.finding = None
        finding = await self._follow(visitor, loaded.stop, read, options, player)
        if finding is None or finding.was_asked:
            await self._present(visitor, finding)
            return
        loaded.finding = finding
        await self._present_under_field(visitor, loaded)

    def _asked(
        self, loaded: LoadedFiles, values: Values, request: gr.Request
    ) -> tuple[Measurements, Options, Player | None]:
        assert loaded.document
        options = replace(loaded.options, **self._fit_options.typed(values))
        # A form may name columns that the guess passed over.
        names_columns = options.equation or options.known or options.group or options.law
        read = loaded.measurements
        read = measure(loaded.document, options) if names_columns or not read else read
        if options.equation or options.law:
            return read, options, None
        player = self._picker.player(values, DEFAULT_TEMPERATURE, request)
        return read, options, None if player.name == SEARCH else player

    async def _follow(
        self,
        visitor: Session,
        stop: asyncio.Event,
        read: Measurements,
        options: Options,
        player: Player | None,
    ) -> Finding | None:
        progress, shown = Progress(), ""
        work = asyncio.create_task(find_law(read, options, player, progress))
        try:
            while not (work.done() or stop.is_set()):
                writing = writing_of(player) if player and player.activity else None
                now = progress.activity, progress.turns, writing, progress.first
                if shown != (shown := views.progress_view(*now)):
                    visitor.show({self._result: shown})
                # Tokens are not spent on a visitor who has left. The search may as well finish.
                if writing is not None and visitor.away_s > sessions.GRACE_S:
                    break
                await asyncio.wait([work], timeout=POLL_S)
            if work.done():
                return work.result()
        finally:
            work.cancel()
        stopping = "Stopping, and checking the best law so far"
        visitor.show(
            {self._result: views.progress_view(stopping, progress.turns, None, progress.first)}
        )
        return await best_so_far(read, options, progress)

    async def _present(
        self, visitor: Session, finding: Finding | None, pair: Beside | None = None
    ) -> None:
        """The law first, since the downloads take a figure and a fit for each run."""
        if finding is None:
            visitor.show(
                {self._result: views.notice("No law had been found yet.", title="Stopped")}
            )
            return
        visitor.show({self._result: await asyncio.to_thread(views.finding_view, finding, {}, pair)})
        files = await asyncio.to_thread(export_files, finding)
        visitor.show(
            {self._result: await asyncio.to_thread(views.finding_view, finding, files, pair)}
        )

    async def _interrupt(self, visitor: Session, *_: object) -> None:
        if loaded := visitor.work.get(LOADED):
            loaded.stop.set()
        else:
            visitor.show({self._result: "", **self._buttons(running=False)})
            self._refuse(visitor, InputError(sessions.GONE))

    def _refuse(self, visitor: Session, error: InputError | PlayerError) -> None:
        said = error if isinstance(error, InputError) else InputError(str(error))
        # An earlier law would be taken for the answer.
        visitor.show({self._error: views.error_row(for_page(said)), self._result: ""})
        if concerns(said, FIT):
            visitor.show({self._fit_options.fold: gr.update(open=True)})

    def _buttons(self, running: bool) -> dict[Any, Any]:
        return {self._find: gr.update(visible=not running), self._stop: gr.update(visible=running)}


def _loaded_by(visitor: Session) -> LoadedFiles:
    if loaded := visitor.work.get(LOADED):
        return loaded
    raise InputError(NO_DATA)


def _as_chosen(_: LoadedFiles, selection: Options) -> Options:
    return selection


def _suggested(loaded: LoadedFiles, selection: Options) -> Options:
    window = loaded.measurements and loaded.measurements.suggested
    start, end = (window.start, window.end) if window else (None, None)
    return replace(selection, start=start, end=end, whole=False)


def _whole(_: LoadedFiles, selection: Options) -> Options:
    return replace(selection, start=None, end=None, whole=True)
