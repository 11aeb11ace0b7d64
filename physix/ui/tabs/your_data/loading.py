"""Reads a visitor's files and shows what was read, again after each change to the file options."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

import gradio as gr

from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.ui import views
from physix.ui.loaded_files import LoadedFiles
from physix.ui.sessions import Session
from physix.ui.tabs.your_data.examples import TYPED_BY_EXAMPLES
from physix.ui.tabs.your_data.layout import Layout
from physix.ui.uploads import take_uploads
from physix.ui.views.notes import for_page
from physix.ui.wiring import Values
from physix.wording import quoted

NO_DATA = "There is no data here. Load a file, paste a table or try an example."
STILL_TYPED = "Your equation {} will be fitted to this file too. Clear its box to search instead."
# The key of a visitor's `LoadedFiles` in `Session.work`.
_LOADED = "loaded"

Adjustment = Callable[[LoadedFiles, Options], Options]
"""What a button changes in the options that the controls hold."""


def current_files(visitor: Session) -> LoadedFiles | None:
    return visitor.work.get(_LOADED)


def require_files(visitor: Session) -> LoadedFiles:
    loaded = current_files(visitor)
    if not loaded:
        raise InputError(NO_DATA)
    return loaded


def with_suggested_window(loaded: LoadedFiles, options: Options) -> Options:
    window = loaded.measurements.suggested if loaded.measurements else None
    if not window:
        return replace(options, start=None, end=None, whole=False)
    return replace(options, start=window.start, end=window.end, whole=False)


def with_whole_run(_: LoadedFiles, options: Options) -> Options:
    return replace(options, start=None, end=None, whole=True)


class Loader:
    """One serves all visitors, each of whom has their files in their own `Session`."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    async def load_upload(self, visitor: Session, values: Values, _: gr.Request) -> None:
        layout = self._layout
        visitor.show({layout.upload: None})
        try:
            files = await asyncio.to_thread(take_uploads, values[layout.upload])
            await self.load(visitor, files)
            self._mention_typed_equation(visitor, values)
        except InputError as error:
            visitor.show({layout.error: views.error_row(for_page(error))})

    async def load_pasted(self, visitor: Session, values: Values, _: gr.Request) -> None:
        layout = self._layout
        text = str(values[layout.pasted] or "")
        if not text.strip():
            visitor.show({layout.error: views.error_row("Paste a table into the box first.")})
            return
        await self.load(visitor, [(text.encode(errors="replace"), "The pasted table")])
        self._mention_typed_equation(visitor, values)

    async def load(self, visitor: Session, files: Sequence[tuple[bytes, str]]) -> LoadedFiles:
        """Replace the visitor's files with `files`, each given as its content and its name."""
        layout = self._layout
        previous = current_files(visitor)
        if previous:
            previous.cancel_search()
        loaded = LoadedFiles(files)
        visitor.work[_LOADED] = loaded
        reading = views.placeholder("Reading…", busy=True)
        visitor.show({layout.file_view: reading, layout.result: ""})
        async with loaded.lock:
            await self._read(visitor, loaded, Options(), untouched={})
        return loaded

    async def choose(
        self, visitor: Session, values: Values, _: gr.Request, adjust: Adjustment | None = None
    ) -> None:
        """The listener of the file options. A choice that is refused is explained beside them."""
        refusal = self._layout.file_options.refusal
        try:
            await self.apply_choices(visitor, require_files(visitor), values, adjust)
            visitor.show({refusal: ""})
        except InputError as error:
            visitor.show({refusal: views.notice(for_page(error), "bad")})

    async def apply_choices(
        self,
        visitor: Session,
        loaded: LoadedFiles,
        values: Values,
        adjust: Adjustment | None = None,
    ) -> None:
        """Read the files again, if `values` ask for other options than those last used."""
        file_options = self._layout.file_options
        async with loaded.lock:
            options = file_options.chosen(loaded, values)
            if adjust:
                options = adjust(loaded, options)
            if options == loaded.options:
                return
            as_read = file_options.values_for(loaded)
            untouched = {box: value for box, value in as_read.items() if value == values[box]}
            await self._read(visitor, loaded, options, untouched)

    async def _read(
        self, visitor: Session, loaded: LoadedFiles, options: Options, untouched: Values
    ) -> None:
        layout = self._layout
        loaded.cancel_search()
        await asyncio.to_thread(loaded.read, options)
        view = await asyncio.to_thread(views.file_view, loaded)
        if current_files(visitor) is not loaded:  # Other files were loaded meanwhile.
            return
        visitor.show(
            {
                **layout.file_options.show(loaded, untouched),
                layout.file_view: view,
                layout.result: "",
                layout.error: "",
                **layout.buttons(running=False),
            }
        )

    def _mention_typed_equation(self, visitor: Session, values: Values) -> None:
        """An equation stays in its box, since one form is often fitted to file after file."""
        typed = str(values[self._layout.fit_options.equation] or "").strip()
        if typed and typed not in TYPED_BY_EXAMPLES:
            reminder = views.notice(STILL_TYPED.format(quoted(typed, 80)))
            visitor.show({self._layout.result: reminder})
