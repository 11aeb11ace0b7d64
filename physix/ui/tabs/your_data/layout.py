"""The components of the Your data tab. They are built here, and given listeners in `tab`."""

import gradio as gr

from physix.players.cards import SEARCH
from physix.tables.limits import MAX_BYTES
from physix.ui import views
from physix.ui.controls.advice import training_warning
from physix.ui.controls.file_options import FileOptions
from physix.ui.controls.fit_options import FitOptions
from physix.ui.controls.picker import Picker
from physix.ui.sessions import Updates
from physix.ui.site import Site
from physix.ui.tabs.your_data.examples import EXAMPLES
from physix.ui.wiring import html

INVITATION = (
    "Drop in the file that your instrument saved, or try an example. "
    "PhysiX shows what it read, and then finds the equation behind it."
)
PRIVACY = (
    f"CSV, text, logs, Excel, ODS, JSON or MATLAB, up to {MAX_BYTES // 10**6} MB. Several files "
    "are runs of one system. They stay in memory only, and no model sees them unless you pick one."
)


class Layout:
    """A side column for the data and the player, and a main column for the fit and its result."""

    def __init__(self, site: Site) -> None:
        with gr.Row(elem_classes="px-layout"):
            with gr.Column(elem_classes="px-side"):
                self._add_sources()
                self.file_options = FileOptions()
                self._add_picker(site)
            with gr.Column(elem_classes="px-main"):
                self._add_toolbar()
                self.error = html()
                self.result = html(elem_id="finding")
                self.file_view = html(views.placeholder(INVITATION), elem_id="file-read")

    def buttons(self, running: bool) -> Updates:
        """Updates that show Stop while a search is running, and Find the law otherwise."""
        return {self.find: gr.update(visible=not running), self.stop: gr.update(visible=running)}

    def _add_sources(self) -> None:
        with gr.Column(min_width=0, elem_classes="px-sources"):
            self.upload = gr.File(
                label="Your file",
                file_count="multiple",
                show_label=False,
                height=104,
                elem_classes="px-upload",
            )
            html(f'<p class="px-note">{PRIVACY}</p>')
            with gr.Accordion("Paste a table", open=False, elem_classes="px-fold"):
                self.pasted = gr.Textbox(
                    label="Table",
                    show_label=False,
                    lines=5,
                    max_lines=10,
                    elem_classes="px-typed",
                    placeholder="t\tx\n0.0\t1.50\n0.1\t1.34",
                )
                self.read_pasted = gr.Button("Read this table", size="md")
            html("<h4>Simulated examples</h4>")
            with gr.Row(elem_classes="px-examples"):
                self.examples = {
                    gr.Button(label, size="sm", min_width=0): example
                    for label, example in EXAMPLES.items()
                }

    def _add_picker(self, site: Site) -> None:
        with gr.Accordion("Let a language model search", open=False, elem_classes="px-fold"):
            html(
                '<p class="px-note">It is sent a sample of the data and its headers. '
                "Its forms join those of the search, and the data decides among them.</p>"
            )
            self.picker = Picker(site, default=SEARCH)
            training_warning(site, [self.picker], settings=None)

    def _add_toolbar(self) -> None:
        with gr.Row(elem_classes="px-toolbar"):
            self.fit_options = FitOptions()
            with gr.Row(elem_classes="px-buttons"):
                self.find = gr.Button("Find the law", variant="primary")
                self.stop = gr.Button("Stop", variant="stop", visible=False)
        self.why_disabled = html()
        self.fit_options.add_options(self.file_options.uncertainties)
